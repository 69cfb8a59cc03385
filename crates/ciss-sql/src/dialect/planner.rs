//! Operators and calls whose meaning depends on the columns and types that the binder finds.

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::{Column, DFSchema, Result, ScalarValue};
use datafusion::functions::expr_fn::{coalesce, date_bin};
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr, RawScalarExpr};
use datafusion::logical_expr::{Cast, Expr, ExprSchemable, TryCast, cast, lit};
use datafusion::sql::sqlparser::ast::BinaryOperator;

use super::coercion::{UNIFYING_FUNCTIONS, unify};
use super::functions::repeat_interval;

/// `COLUMN_OR(name, meaning)` is the column of that name if there is one, and else the meaning of the alias.
pub(super) const COLUMN_OR: &str = "#column_or";
/// `LEFTMOST(name)` is the first column of that name.
pub(super) const LEFTMOST: &str = "#leftmost";
/// `FIRST_PRESENT(name)` is the first column of that name that is not NULL.
pub(super) const FIRST_PRESENT: &str = "#first_present";
/// `NAMED_CAST(cast)` is the cast, under a name that says so.
pub(super) const NAMED_CAST: &str = "#named_cast";
pub(super) const TIME_BUCKET: &str = "time_bucket";

pub(super) const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);

#[derive(Debug)]
pub(super) struct Planner;

/// A name that is not bound yet has no type.
pub(super) fn type_of(expr: &Expr, schema: &DFSchema) -> DataType {
    expr.get_type(schema).unwrap_or(DataType::Null)
}

/// DataFusion leaves casts out of names, and would then take `SUM(x)` and `SUM(x::INT)` for one column.
fn named(expr: Expr, suffix: impl std::fmt::Display) -> Expr {
    let name = format!("({}){suffix}", expr.schema_name());
    expr.alias(name)
}

/// Sums of integers are wide decimals without a fraction.
fn is_whole(kind: &DataType) -> bool {
    kind.is_integer() || matches!(kind, DataType::Decimal128(20.., 0))
}

impl ExprPlanner for Planner {
    fn plan_binary_op(&self, raw: RawBinaryExpr, schema: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        use BinaryOperator::*;
        use DataType::{Date32, Float64, Int64, Interval};
        if !matches!(raw.op, Plus | Minus | Multiply | Divide | DuckIntegerDivide | Modulo)
            && !matches!(raw.op, Eq | NotEq | Lt | LtEq | Gt | GtEq)
        {
            return Ok(PlannerResult::Original(raw));
        }
        let RawBinaryExpr { op, mut left, mut right } = raw;
        let types = [type_of(&left, schema), type_of(&right, schema)];
        let all = |wanted: fn(&DataType) -> bool| types.iter().all(|kind| kind.is_null() || wanted(kind));
        Ok(PlannerResult::Planned(match (&op, &types) {
            (DuckIntegerDivide, _) if all(is_whole) => named(cast(left, Int64) / cast(right, Int64), "//"),
            (Divide | DuckIntegerDivide, _) if all(DataType::is_numeric) => cast(left, Float64) / cast(right, Float64),
            (Plus, [Date32, Interval(_)]) => cast(left, TIMESTAMP) + right,
            (Plus, [Interval(_), Date32]) => cast(right, TIMESTAMP) + left,
            (Minus, [Date32, Interval(_)]) => cast(left, TIMESTAMP) - right,
            (Multiply, [Interval(_), count]) if is_whole(count) => repeat_interval(left, right),
            (Multiply, [count, Interval(_)]) if is_whole(count) => repeat_interval(right, left),
            _ => {
                unify(vec![&mut left, &mut right], &types);
                return Ok(PlannerResult::Original(RawBinaryExpr { op, left, right }));
            }
        }))
    }

    fn plan_scalar(&self, mut raw: RawScalarExpr, schema: &DFSchema) -> Result<PlannerResult<RawScalarExpr>> {
        let planned = match (raw.func.name(), &mut raw.args[..]) {
            (COLUMN_OR, [Expr::Column(column), meaning]) => match &stored_columns(column, schema)[..] {
                [only] => only.clone(),
                [] if !schema.has_column(column) => std::mem::take(meaning),
                _ => Expr::Column(column.clone()),
            },
            (name @ (LEFTMOST | FIRST_PRESENT), [Expr::Column(column)]) => match &stored_columns(column, schema)[..] {
                [] => Expr::Column(column.clone()),
                [first, ..] if name == LEFTMOST => first.clone(),
                all => coalesce(all.to_vec()),
            },
            (COLUMN_OR | LEFTMOST | FIRST_PRESENT, [outer, ..]) => std::mem::take(outer),
            (NAMED_CAST, [whole]) => match &*whole {
                Expr::Cast(Cast { field, .. }) | Expr::TryCast(TryCast { field, .. }) => {
                    let suffix = format!("::{}", field.data_type());
                    named(std::mem::take(whole), suffix)
                }
                _ => std::mem::take(whole),
            },
            (TIME_BUCKET, [width, time]) => time_bucket(std::mem::take(width), std::mem::take(time), schema),
            ("now", []) => cast(raw.func.call(Vec::new()), TIMESTAMP),
            (name, arguments) => {
                match (name, arguments) {
                    ("date_trunc", [_, date]) if type_of(date, schema) == DataType::Date32 => {
                        *date = cast(std::mem::take(date), TIMESTAMP);
                    }
                    (name, operands) if UNIFYING_FUNCTIONS.contains(&name) => {
                        let types: Vec<_> = operands.iter().map(|operand| type_of(operand, schema)).collect();
                        unify(operands.iter_mut().collect(), &types);
                    }
                    _ => {}
                }
                return Ok(PlannerResult::Original(raw));
            }
        };
        Ok(PlannerResult::Planned(planned))
    }
}

/// Buckets of months count from the start of 2000, and others from its first Monday.
fn time_bucket(width: Expr, time: Expr, schema: &DFSchema) -> Expr {
    let months =
        matches!(&width, Expr::Literal(ScalarValue::IntervalMonthDayNano(Some(width)), _) if width.months != 0);
    let (kind, origin) = (type_of(&time, schema), lit(if months { "2000-01-01" } else { "2000-01-03" }));
    cast(date_bin(width, cast(time, TIMESTAMP), cast(origin, TIMESTAMP)), kind)
}

/// The columns of tables and subqueries, as opposed to aliases, that have a column's name.
fn stored_columns(column: &Column, schema: &DFSchema) -> Vec<Expr> {
    schema.iter().filter(|(table, field)| table.is_some() && *field.name() == column.name).map(Expr::from).collect()
}
