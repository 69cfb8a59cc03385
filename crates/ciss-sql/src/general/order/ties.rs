//! Aggregates and windows whose values depend on the order of equal rows.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::expr::{AggregateFunction, WindowFunction};
use datafusion::logical_expr::{
    Aggregate, Distinct, DistinctOn, Expr, Filter, LogicalPlan, Window, WindowFrameUnits, lit,
};

use super::{add_tie_breakers, numbers_a_limit, with_sort_keys};
use crate::dialect::columns_of;
use crate::general::plans::{FreshNames, keep_columns, numbering};

const ORDERED_AGGREGATES: [&str; 4] = ["first_value", "last_value", "nth_value", "array_agg"];
const ORDERED_WINDOWS: [&str; 4] = ["row_number", "ntile", "lag", "lead"];

/// Has the rows' contents break the ties in one node, and in the windows straight below it.
pub(super) fn break_ties(node: LogicalPlan, names: &FreshNames) -> Result<Transformed<LogicalPlan>> {
    let node = match node {
        LogicalPlan::Projection(_) | LogicalPlan::Distinct(Distinct::On(_)) => {
            let used = columns_in(&node.expressions());
            node.map_children(|input| settle_windows(input, used.clone(), names))?
        }
        other => Transformed::no(other),
    };
    node.transform_data(|node| match node {
        LogicalPlan::Aggregate(aggregate) if aggregate.aggr_expr.iter().any(|call| ordered_call(call).is_some()) => {
            settle_aggregate(aggregate, names).map(Transformed::yes)
        }
        LogicalPlan::Distinct(Distinct::On(distinct)) => settle_distinct(distinct, names).map(Transformed::yes),
        other => Ok(Transformed::no(other)),
    })
}

fn columns_in(expressions: &[Expr]) -> Vec<Expr> {
    expressions.iter().flat_map(columns_of).cloned().map(Expr::Column).collect()
}

fn ordered_call(expr: &Expr) -> Option<&AggregateFunction> {
    match expr {
        Expr::Alias(alias) => ordered_call(&alias.expr),
        Expr::AggregateFunction(call) if ORDERED_AGGREGATES.contains(&call.func.name()) => Some(call),
        _ => None,
    }
}

/// All the calls break their ties alike, so that `first(a)` and `first(b)` come from one row.
fn settle_aggregate(aggregate: Aggregate, names: &FreshNames) -> Result<LogicalPlan> {
    let (input, input_order) = with_sort_keys(&aggregate.input, names)?;
    let operands = aggregate.aggr_expr.iter().filter_map(ordered_call).flat_map(|call| call.params.args.clone());
    let operands: Vec<Expr> = operands.collect();
    let settled = |expr: &Expr| {
        let Some(mut call) = ordered_call(expr).cloned() else { return Ok(expr.clone()) };
        if call.params.distinct {
            add_tie_breakers(&mut call.params.order_by, call.params.args.clone());
        } else {
            call.params.order_by.extend(input_order.iter().cloned());
            add_tie_breakers(&mut call.params.order_by, operands.iter().cloned());
        }
        Ok(Expr::AggregateFunction(call).alias(expr.name_for_alias()?))
    };
    let calls = aggregate.aggr_expr.iter().map(settled).collect::<Result<_>>()?;
    Aggregate::try_new(Arc::new(input), aggregate.group_expr, calls).map(LogicalPlan::Aggregate)
}

/// The keys that come before the tie-breakers must be those of DISTINCT ON, which are equal within a group.
fn settle_distinct(distinct: DistinctOn, names: &FreshNames) -> Result<LogicalPlan> {
    let (input, input_order) = with_sort_keys(&distinct.input, names)?;
    let mut order = distinct.sort_expr.clone().unwrap_or_default();
    add_tie_breakers(&mut order, distinct.on_expr.clone());
    order.extend(input_order);
    add_tie_breakers(&mut order, columns_in(&distinct.select_expr));
    Ok(LogicalPlan::Distinct(Distinct::On(DistinctOn { sort_expr: Some(order), input: Arc::new(input), ..distinct })))
}

fn ordered_window(expr: &Expr) -> Option<&WindowFunction> {
    let call = match expr {
        Expr::Alias(alias) => return ordered_window(&alias.expr),
        Expr::WindowFunction(call) => call,
        _ => return None,
    };
    let frame = &call.params.window_frame;
    let counts_rows =
        frame.units == WindowFrameUnits::Rows && !(frame.start_bound.is_unbounded() && frame.end_bound.is_unbounded());
    let name = call.fun.name();
    (counts_rows || ORDERED_WINDOWS.contains(&name) || ORDERED_AGGREGATES.contains(&name)).then_some(call)
}

/// Settles the windows of one SELECT. `used` are the columns that the steps above them use.
fn settle_windows(node: LogicalPlan, mut used: Vec<Expr>, names: &FreshNames) -> Result<Transformed<LogicalPlan>> {
    if !matches!(node, LogicalPlan::Filter(_) | LogicalPlan::Window(_)) {
        return Ok(Transformed::no(node));
    }
    used.extend(columns_in(&node.expressions()));
    let node = node.map_children(|input| settle_windows(input, used.clone(), names))?;
    node.transform_data(|node| match &node {
        LogicalPlan::Window(window) if !numbers_a_limit(window) => {
            match window.window_expr.iter().find_map(ordered_window) {
                Some(call) => sorted_first(window, call, used, names).map(Transformed::yes),
                None => Ok(Transformed::no(node)),
            }
        }
        _ => Ok(Transformed::no(node)),
    })
}

/// More keys in the window itself would change which rows are peers. So the rows are numbered in the full order
/// beforehand, which leaves them sorted so, and a test of the numbers keeps the optimiser from dropping that step.
fn sorted_first(
    window: &Window,
    call: &WindowFunction,
    mut used: Vec<Expr>,
    names: &FreshNames,
) -> Result<LogicalPlan> {
    let (input, input_order) = with_sort_keys(&window.input, names)?;
    used.retain(|expr| expr.try_as_col().is_some_and(|column| input.schema().has_column(column)));
    let mut order = call.params.order_by.clone();
    order.extend(input_order);
    add_tie_breakers(&mut order, used);
    let number = names.fresh();
    let numbering = numbering(call.params.partition_by.clone(), order)?;
    let numbered = Window::try_new(vec![numbering.alias(&number.name)], Arc::new(input))?;
    let worked_out = Window::try_new(window.window_expr.clone(), Arc::new(LogicalPlan::Window(numbered)))?;
    let tested = Filter::try_new(Expr::Column(number).not_eq(lit(0u64)), Arc::new(LogicalPlan::Window(worked_out)))?;
    keep_columns(LogicalPlan::Filter(tested), &window.schema)
}
