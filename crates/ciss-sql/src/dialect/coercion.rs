//! How the operands of an expression come to have one type.

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue, plan_err};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Between, BinaryExpr, Case, Expr, LogicalPlan, cast};
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::{TypeCoercion, TypeCoercionRewriter};

use super::compatibility::{Meeting, check_cast, check_meeting};
use super::types::{INTERVAL, common_timestamp, type_of};
use super::{casts, frames, lengths, tuples};

/// How the operands of a function meet, if they and its result have one type.
pub(super) fn meeting_in(function: &str) -> Option<Meeting> {
    match function {
        "coalesce" | "least" | "greatest" => Some(Meeting::Ordered),
        "nullif" => Some(Meeting::Equated),
        _ => None,
    }
}

/// Checks that operands of these types may meet, and casts them where DataFusion would choose badly or not at all.
///
/// It would cast floats to decimals, which fails on NaN, and dates to nanoseconds, which fails on the year 9999.
pub(crate) fn unify_typed(meeting: Meeting, operands: Vec<&mut Expr>, types: &[DataType]) -> Result<bool> {
    check_meeting(meeting, operands.iter().map(|operand| &**operand).zip(types))?;
    if types.iter().all(|kind| *kind == types[0]) {
        return Ok(false);
    }
    let timestamp = common_timestamp(types);
    let has_float = types.contains(&DataType::Float64);
    let has_number = types.iter().any(DataType::is_numeric);
    let text_stands_for = types.iter().find_map(|kind| match kind {
        DataType::Date32 | DataType::Boolean => Some(kind.clone()),
        DataType::Interval(_) | DataType::Duration(_) => Some(INTERVAL),
        &DataType::Decimal128(_, scale) if !has_float => Some(DataType::Decimal128(38, scale)),
        _ => None,
    });
    let has_interval = types.iter().any(|kind| *kind == INTERVAL || kind.is_string());
    let target = |kind: &DataType| match kind {
        DataType::Duration(_) if has_interval => Some(INTERVAL),
        DataType::Decimal128(..) if has_float => Some(DataType::Float64),
        DataType::Boolean if has_number => Some(DataType::Int64),
        DataType::Date32 | DataType::Timestamp(..) => timestamp.clone(),
        DataType::Utf8 | DataType::Utf8View => timestamp.clone().or(text_stands_for.clone()),
        _ => None,
    };
    let mut changed = false;
    for (operand, kind) in operands.into_iter().zip(types) {
        if let Some(target) = target(kind).filter(|target| target != kind) {
            let value = std::mem::take(operand);
            *operand = match kind {
                DataType::Duration(_) => lengths::in_days_and_time(value),
                _ => casts::implicit(value, target)?,
            };
            changed = true;
        }
    }
    Ok(changed)
}

/// The same for operands that `schema` gives the types of. It says whether any was cast.
pub(super) fn unify(meeting: Meeting, mut operands: Vec<&mut Expr>, schema: &DFSchema) -> Result<bool> {
    if let Some(places) = tuples::by_place(&mut operands) {
        let mut changed = false;
        for items in places {
            changed |= unify(meeting, items, schema)?;
        }
        return Ok(changed);
    }
    let types: Vec<_> = operands.iter().map(|operand| type_of(operand, schema)).collect();
    unify_typed(meeting, operands, &types)
}

/// The same for operands that are compared.
fn unify_compared(meeting: Meeting, mut operands: Vec<&mut Expr>, schema: &DFSchema) -> Result<bool> {
    let is_cast = unify(meeting, operands.iter_mut().map(|operand| &mut **operand).collect(), schema)?;
    let is_measured = !matches!(meeting, Meeting::Computed(_)) && lengths::compare_by_length(&mut operands, schema);
    let is_reordered = meeting == Meeting::Ordered && tuples::put_nulls_last(&mut operands);
    Ok(is_cast || is_reordered || is_measured)
}

/// Casts the default of `lag` or `lead` to the type of its value.
fn cast_default(operands: &mut [Expr], schema: &DFSchema) -> Result<bool> {
    if operands.get(1).and_then(Expr::as_literal).is_some_and(ScalarValue::is_null) {
        return plan_err!("the offset of lag or lead cannot be NULL");
    }
    let [value, _, default] = operands else { return Ok(false) };
    let (from, to) = (type_of(default, schema), type_of(value, schema));
    if from == to || from.is_null() || to.is_null() {
        return Ok(false);
    }
    check_cast(default, &from, &to)?;
    *default = casts::implicit(std::mem::take(default), to)?;
    Ok(true)
}

/// The operand of a sum or average.
fn summed(expr: &mut Expr) -> Option<&mut Expr> {
    let (name, operands) = match expr {
        Expr::AggregateFunction(call) => (call.func.name(), &mut call.params.args),
        Expr::WindowFunction(call) => (call.fun.name(), &mut call.params.args),
        _ => return None,
    };
    if matches!(name, "sum" | "avg") { operands.first_mut() } else { None }
}

/// Applies [`unify`] to the operands of one node, and makes a condition that is summed an integer.
pub(crate) fn unified(mut expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    if let Some(condition) = summed(&mut expr).filter(|term| type_of(term, schema) == DataType::Boolean) {
        *condition = cast(std::mem::take(condition), DataType::Int64);
        return Ok(Transformed::yes(expr));
    }
    let changed = match &mut expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match Meeting::of(*op) {
            Some(meeting) => unify_compared(meeting, vec![left, right], schema)?,
            None => false,
        },
        Expr::Between(Between { expr, low, high, .. }) => {
            unify_compared(Meeting::Ordered, vec![expr, low, high], schema)?
        }
        Expr::WindowFunction(call) => {
            let is_cast = matches!(call.fun.name(), "lag" | "lead") && cast_default(&mut call.params.args, schema)?;
            is_cast | frames::fit_offsets(&mut call.params, schema)? | lengths::window_by_length(call, schema)
        }
        Expr::InSubquery(test) => lengths::members_by_length(test, schema)?,
        Expr::AggregateFunction(call) => lengths::aggregate_by_length(call, schema),
        Expr::InList(InList { expr, list, .. }) => {
            unify_compared(Meeting::Equated, [&mut **expr].into_iter().chain(list).collect(), schema)?
        }
        Expr::Case(Case { expr: subject, when_then_expr, else_expr }) => {
            let (mut whens, mut thens): (Vec<_>, Vec<_>) =
                when_then_expr.iter_mut().map(|(when, then)| (&mut **when, &mut **then)).unzip();
            thens.extend(else_expr.as_deref_mut());
            match subject {
                Some(subject) => whens.insert(0, subject),
                None => whens.clear(),
            }
            unify_compared(Meeting::Equated, whens, schema)? | unify(Meeting::Ordered, thens, schema)?
        }
        Expr::ScalarFunction(call) => {
            let is_cast = match meeting_in(call.name()) {
                Some(meeting) => unify(meeting, call.args.iter_mut().collect(), schema)?,
                None => false,
            };
            is_cast | lengths::function_by_length(call, schema)
        }
        _ => false,
    };
    Ok(Transformed::new_transformed(expr, changed))
}

/// Adds the casts that one expression needs.
pub(crate) fn coerce(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    if matches!(expr, Expr::Column(_) | Expr::Literal(..)) {
        return Ok(expr);
    }
    let expr = expr.transform_up(|node| unified(node, schema))?.data;
    Ok(expr.rewrite(&mut TypeCoercionRewriter::new(schema))?.data)
}

/// Adds the casts that a whole plan needs, which settles the types of its columns.
pub(crate) fn coerce_plan(plan: LogicalPlan) -> Result<LogicalPlan> {
    let options = ConfigOptions::default();
    TypeCoercion::new().analyze(Rewrite("unify_operands", unified).analyze(plan, &options)?, &options)
}

/// Applies a rewrite of single nodes to every expression of a plan.
#[derive(Debug)]
pub(crate) struct Rewrite(pub &'static str, pub fn(Expr, &DFSchema) -> Result<Transformed<Expr>>);

impl AnalyzerRule for Rewrite {
    fn name(&self) -> &str {
        self.0
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let rewritten = plan.transform_up_with_subqueries(|plan| {
            let (schema, names) = (merge_schema(&plan.inputs()), NamePreserver::new(&plan));
            let rewrite = |expr: Expr| {
                let name = names.save(&expr);
                Ok(expr.transform_up(|node| self.1(node, &schema))?.update_data(|expr| name.restore(expr)))
            };
            // Each key of a grouping set is a column, and keeps its own name.
            let rewritten = plan.map_expressions(|expr| match expr {
                Expr::GroupingSet(_) => expr.map_children(rewrite),
                _ => rewrite(expr),
            })?;
            rewritten.map_data(LogicalPlan::recompute_schema)
        })?;
        Ok(rewritten.data)
    }
}
