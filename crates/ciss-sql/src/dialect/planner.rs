//! Operators and calls whose meaning depends on the columns and types that the binder finds.

use std::mem::take;

use arrow::datatypes::DataType;
use datafusion::common::{Column, DFSchema, Result};
use datafusion::logical_expr::planner::{
    ExprPlanner, PlannerResult, RawAggregateExpr, RawBinaryExpr, RawScalarExpr, RawWindowExpr,
};
use datafusion::logical_expr::{Cast, Expr, Operator, TryCast, cast, lit};
use datafusion::sql::sqlparser::ast::BinaryOperator;

use super::calls::tell_apart;
use super::casts::as_any_decimal;
use super::coercion::{meeting_in, unify};
use super::compatibility::{Meeting, check_cast, is_whole};
use super::intervals::{repeat_interval, scale_interval};
use super::lengths::in_days_and_time;
use super::markers::{
    AS_ANY_DECIMAL, AT_TIME_ZONE, COLUMN_OR, IN_LONG_LIST, IN_PLACE_OF, INNERMOST, LEFTMOST, NAMED_CAST,
    SHARED_OUTSIDE, STORED_OR, TIME_BUCKET, TIMESTAMP_BESIDE,
};
use super::sharing::{leftmost, shared_outside};
use super::types::{INTERVAL, TIMESTAMP, type_of};
use super::unknowns::settle_arithmetic;
use super::zones::shifted;
use super::{sets, times};

#[derive(Debug)]
pub(super) struct Planner;

/// DataFusion leaves casts out of names, and would then take `SUM(x)` and `SUM(x::INT)` for one column.
fn named(expr: Expr, suffix: impl std::fmt::Display) -> Expr {
    let name = format!("({}){suffix}", expr.schema_name());
    expr.alias(name)
}

fn meeting_at(operator: &BinaryOperator) -> Option<Meeting> {
    Meeting::of(match operator {
        BinaryOperator::Plus => Operator::Plus,
        BinaryOperator::Minus => Operator::Minus,
        BinaryOperator::Multiply => Operator::Multiply,
        BinaryOperator::Divide | BinaryOperator::DuckIntegerDivide => Operator::Divide,
        BinaryOperator::Modulo => Operator::Modulo,
        BinaryOperator::Eq | BinaryOperator::NotEq => Operator::Eq,
        BinaryOperator::Lt | BinaryOperator::LtEq | BinaryOperator::Gt | BinaryOperator::GtEq => Operator::Lt,
        _ => return None,
    })
}

impl ExprPlanner for Planner {
    fn plan_binary_op(&self, raw: RawBinaryExpr, schema: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        use BinaryOperator::*;
        use DataType::{Date32, Duration, Float64, Int64, Interval, Timestamp};
        let Some(meeting) = meeting_at(&raw.op) else { return Ok(PlannerResult::Original(raw)) };
        let RawBinaryExpr { op, mut left, mut right } = raw;
        if let Meeting::Computed(operator) = meeting {
            settle_arithmetic(operator, [&mut left, &mut right], schema);
        }
        let mut types = [type_of(&left, schema), type_of(&right, schema)];
        for (operand, kind) in [&mut left, &mut right].into_iter().zip(&mut types) {
            if matches!((&op, &kind), (Multiply | Divide, Duration(_))) {
                (*operand, *kind) = (in_days_and_time(take(operand)), INTERVAL);
            }
            // Ranks are unsigned, but their difference may be negative.
            if matches!((meeting, &kind), (Meeting::Computed(_), DataType::UInt64)) {
                (*operand, *kind) = (cast(take(operand), Int64), Int64);
            }
        }
        let all = |wanted: fn(&DataType) -> bool| types.iter().all(|kind| kind.is_null() || wanted(kind));
        Ok(PlannerResult::Planned(match (&op, &types) {
            (DuckIntegerDivide, _) if all(is_whole) => named(cast(left, Int64) / cast(right, Int64), "//"),
            (Divide | DuckIntegerDivide, _) if all(DataType::is_numeric) => cast(left, Float64) / cast(right, Float64),
            (Plus, [Date32, Interval(_) | Duration(_)]) => cast(left, TIMESTAMP) + right,
            (Plus, [Interval(_) | Duration(_), Date32]) => cast(right, TIMESTAMP) + left,
            (Minus, [Date32, Interval(_) | Duration(_)]) => cast(left, TIMESTAMP) - right,
            (Plus, [zoned @ Timestamp(_, Some(_)), Interval(_)]) => shifted(left, zoned, right),
            (Plus, [Interval(_), zoned @ Timestamp(_, Some(_))]) => shifted(right, zoned, left),
            (Minus, [zoned @ Timestamp(_, Some(_)), Interval(_)]) => shifted(left, zoned, -right),
            (Multiply, [Interval(_), count]) if is_whole(count) => repeat_interval(left, right),
            (Multiply, [count, Interval(_)]) if is_whole(count) => repeat_interval(right, left),
            (Multiply, [Interval(_), factor]) if factor.is_numeric() => scale_interval(left, right),
            (Multiply, [factor, Interval(_)]) if factor.is_numeric() => scale_interval(right, left),
            (Divide, [Interval(_), divisor]) if divisor.is_numeric() => {
                scale_interval(left, lit(1.0) / cast(right, Float64))
            }
            _ => {
                unify(meeting, vec![&mut left, &mut right], schema)?;
                return Ok(PlannerResult::Original(RawBinaryExpr { op, left, right }));
            }
        }))
    }

    fn plan_scalar(&self, mut raw: RawScalarExpr, schema: &DFSchema) -> Result<PlannerResult<RawScalarExpr>> {
        let planned = match (raw.func.name(), &mut raw.args[..]) {
            (marker @ (COLUMN_OR | STORED_OR), [Expr::Column(column), meaning]) => {
                match &stored_columns(column, schema)[..] {
                    [only] => only.clone(),
                    [] if marker == STORED_OR || !schema.has_column(column) => take(meaning),
                    _ => Expr::Column(column.clone()),
                }
            }
            (COLUMN_OR | STORED_OR, [Expr::OuterReferenceColumn(..), meaning]) => take(meaning),
            (INNERMOST, [Expr::OuterReferenceColumn(_, outer)])
                if schema.has_column_with_unqualified_name(&outer.name) =>
            {
                Column::from_name(&outer.name).into()
            }
            (LEFTMOST, [Expr::Column(column), tables @ ..]) => leftmost(column, tables, schema).into(),
            (SHARED_OUTSIDE, [name, others @ ..]) => shared_outside(name, others, schema).clone(),
            (COLUMN_OR | STORED_OR | INNERMOST | LEFTMOST, [bound, ..]) => take(bound),
            (IN_PLACE_OF, [Expr::Column(column), _]) if !schema.has_column(column) => Expr::Column(column.clone()),
            (IN_PLACE_OF, [_, value]) => take(value),
            (NAMED_CAST, [whole]) => match &*whole {
                Expr::Cast(Cast { expr, field }) | Expr::TryCast(TryCast { expr, field }) => {
                    check_cast(expr, &type_of(expr, schema), field.data_type())?;
                    let suffix = format!("::{}", field.data_type());
                    named(take(whole), suffix)
                }
                _ => take(whole),
            },
            (AS_ANY_DECIMAL, [operand]) => named(as_any_decimal(take(operand), schema)?, "::decimal"),
            (AT_TIME_ZONE, [zone, time, now]) => {
                let suffix = format!(" AT TIME ZONE {zone}");
                named(times::at_time_zone(zone, take(time), type_of(now, schema), schema)?, suffix)
            }
            (TIMESTAMP_BESIDE, [time, other, unit @ ..]) => {
                times::timestamp_beside(take(time), other, unit.first().cloned(), schema)
            }
            (TIME_BUCKET, [width, time, zone @ ..]) if zone.len() < 2 => {
                let suffix = format!(" in {}", zone.first().map_or(String::new(), Expr::to_string));
                named(times::time_bucket(take(width), take(time), zone.first(), schema)?, suffix)
            }
            (IN_LONG_LIST, [value, Expr::Literal(list, _)]) => {
                sets::membership(take(value), list.try_as_str().flatten().unwrap_or_default(), schema)?
            }
            ("date_trunc", [unit, time]) => times::truncated(take(unit), take(time), schema),
            ("now", []) => {
                let now = raw.func.call(Vec::new());
                let kind = times::in_microseconds(&type_of(&now, schema));
                cast(now, kind)
            }
            ("to_timestamp", [seconds]) if type_of(seconds, schema).is_numeric() => {
                times::after_epoch(seconds.clone(), &type_of(&raw.func.call(vec![take(seconds)]), schema))
            }
            (name, operands) => {
                if let Some(meeting) = meeting_in(name) {
                    unify(meeting, operands.iter_mut().collect(), schema)?;
                }
                return Ok(PlannerResult::Original(raw));
            }
        };
        Ok(PlannerResult::Planned(planned))
    }

    fn plan_aggregate(&self, mut raw: RawAggregateExpr) -> Result<PlannerResult<RawAggregateExpr>> {
        tell_apart(raw.args.iter_mut().chain(raw.filter.as_deref_mut()))?;
        Ok(PlannerResult::Original(raw))
    }

    fn plan_window(&self, mut raw: RawWindowExpr) -> Result<PlannerResult<RawWindowExpr>> {
        tell_apart(raw.args.iter_mut().chain(raw.filter.as_deref_mut()))?;
        Ok(PlannerResult::Original(raw))
    }
}

/// The columns of tables and subqueries, as opposed to aliases, that have a column's name.
fn stored_columns(column: &Column, schema: &DFSchema) -> Vec<Expr> {
    schema.iter().filter(|(table, field)| table.is_some() && *field.name() == column.name).map(Expr::from).collect()
}
