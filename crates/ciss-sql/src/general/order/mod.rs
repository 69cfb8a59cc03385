//! Keeping the sample out of results.
//!
//! Rows are stored in the order of their random levels. Whoever learnt that order could write a filter that picks out
//! the sample, for which no interval holds. So wherever SQL leaves an order open, the rows' contents settle it.

mod by_round;
mod by_stratum;
mod leading;
mod slices;
mod streamed;
mod ties;

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, Result};
use datafusion::logical_expr::{
    Expr, FetchType, Limit, LogicalPlan, LogicalPlanBuilder, SkipType, Sort, SortExpr, Window,
};

use self::by_round::{in_rounds, lists_recursion};
pub(super) use self::by_stratum::in_strata;
pub(crate) use self::by_stratum::{Pace, steps};
use self::streamed::stands_alone;
use super::plans::{ENDLESS, FreshNames, all_columns, project};
use super::running::Context;

/// The rows of one branch of a result.
pub(super) struct Branch {
    pub plan: LogicalPlan,
    /// Whether they are yet to be sorted by their columns. That waits until they are known not to be too many.
    pub needs_sorting: bool,
}

/// An analysed plan as branches that are run in turn, with every choice of rows made by their contents.
pub(super) fn settle(plan: LogicalPlan, names: &FreshNames, context: &Context) -> Result<Vec<Branch>> {
    let plan = plan.transform_down_with_subqueries(limit_before_numbering)?.data;
    let plan = plan.transform_up_with_subqueries(|node| match node {
        LogicalPlan::Limit(limit) if !is_endless(&limit) => settle_limit(limit, context).map(Transformed::yes),
        other => ties::break_ties(other, names),
    })?;
    let mut branches = Vec::new();
    add_branches(plan.data, &mut branches)?;
    Ok(branches)
}

/// Whether a plan only filters and lists the rows of a file, whose own order gives no sample away.
pub(super) fn lists_file(plan: &LogicalPlan) -> Result<bool> {
    let mut step = plan;
    while keeps_order(step) {
        step = step.inputs()[0];
    }
    Ok(matches!(step, LogicalPlan::TableScan(scan) if super::FeedProvider::of(scan).is_some()) && !reads_table(plan)?)
}

fn add_branches(plan: LogicalPlan, branches: &mut Vec<Branch>) -> Result<()> {
    match plan {
        LogicalPlan::Union(union) => {
            union.inputs.into_iter().try_for_each(|branch| add_branches(Arc::unwrap_or_clone(branch), branches))?
        }
        _ => branches.push(match in_full_order(&plan)? {
            Some(plan) => Branch { plan, needs_sorting: false },
            None => Branch { plan, needs_sorting: true },
        }),
    }
    Ok(())
}

fn is_endless(limit: &Limit) -> bool {
    matches!(limit.get_fetch_type(), Ok(FetchType::Literal(Some(ENDLESS))))
}

/// How many rows of its input a LIMIT reads, if that is known.
fn rows_wanted(limit: &Limit) -> Result<Option<usize>> {
    Ok(match (limit.get_skip_type()?, limit.get_fetch_type()?) {
        (SkipType::Literal(skip), FetchType::Literal(fetch)) => fetch.map(|fetch| fetch.saturating_add(skip)),
        _ => None,
    })
}

/// Whether a window is only `row_number() OVER ()`.
fn only_numbers(window: &Window) -> bool {
    window.window_expr.iter().all(|call| match call.clone().unalias_nested().data {
        Expr::WindowFunction(call) => {
            call.fun.name() == "row_number" && call.params.partition_by.is_empty() && call.params.order_by.is_empty()
        }
        _ => false,
    })
}

/// Whether a window only numbers the rows of a LIMIT, whose order is settled.
fn numbers_a_limit(window: &Window) -> bool {
    matches!(&*window.input, LogicalPlan::Limit(limit) if !is_endless(limit)) && only_numbers(window)
}

/// Under a bare LIMIT, numbers just the rows that it reads, so that the rest need no sorting.
fn limit_before_numbering(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    if let LogicalPlan::Limit(limit) = &node
        && let LogicalPlan::Projection(selection) = &*limit.input
        && let LogicalPlan::Window(window) = &*selection.input
        && let Some(wanted) = rows_wanted(limit)?
        && wanted < ENDLESS
        && only_numbers(window)
    {
        let rows = LogicalPlanBuilder::from(window.input.clone()).limit(0, Some(wanted))?.build()?;
        let numbered = LogicalPlan::Window(Window { input: Arc::new(rows), ..window.clone() });
        let input = Arc::new(project(numbered, selection.expr.clone())?);
        return Ok(Transformed::yes(LogicalPlan::Limit(Limit { input, ..limit.clone() })));
    }
    Ok(Transformed::no(node))
}

fn settle_limit(limit: Limit, context: &Context) -> Result<LogicalPlan> {
    let wanted = rows_wanted(&limit)?;
    let rows = (*limit.input).clone();
    let input = match in_full_order(&rows)? {
        Some(input) => input,
        None if lists_recursion(&rows) && stands_alone(&rows)? => in_rounds(rows, wanted, context)?,
        None => in_strata(rows, Pace::UpTo(wanted), context)?,
    };
    Ok(LogicalPlan::Limit(Limit { input: Arc::new(input), ..limit }))
}

/// The plan with the ties of its ORDER BY broken, if it has an order that does not come from the stored one.
fn in_full_order(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    Ok(match plan {
        LogicalPlan::Sort(sort) => {
            let mut keys = sort.expr.clone();
            add_tie_breakers(&mut keys, all_columns(&sort.input));
            Some(LogicalPlan::Sort(Sort { expr: keys, ..sort.clone() }))
        }
        LogicalPlan::Limit(limit) if !is_endless(limit) => Some(plan.clone()),
        LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty() => Some(plan.clone()),
        LogicalPlan::Window(window) if numbers_a_limit(window) => Some(plan.clone()),
        _ if keeps_order(plan) => match in_full_order(plan.inputs()[0])? {
            Some(input) => Some(plan.clone().map_children(|_| Ok(Transformed::yes(input.clone())))?.data),
            None => None,
        },
        LogicalPlan::Values(_) | LogicalPlan::EmptyRelation(_) => Some(plan.clone()),
        LogicalPlan::RecursiveQuery(_) | LogicalPlan::Union(_) if !reads_table(plan)? => Some(plan.clone()),
        _ => None,
    })
}

/// Whether a node gives rows in the order of its one input. IN and EXISTS become joins, which do not.
fn keeps_order(node: &LogicalPlan) -> bool {
    let is_join = |expr: &Expr| Ok(matches!(expr, Expr::InSubquery(_) | Expr::Exists(_)));
    match node {
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) => {
            !node.expressions().iter().any(|expr| expr.exists(is_join).unwrap_or(true))
        }
        _ => matches!(node, LogicalPlan::SubqueryAlias(_) | LogicalPlan::Limit(_)),
    }
}

fn reads_table(plan: &LogicalPlan) -> Result<bool> {
    let found = plan.apply_with_subqueries(|node| match node {
        LogicalPlan::TableScan(scan) if super::Provider::of(scan).is_some() => Ok(TreeNodeRecursion::Stop),
        _ => Ok(TreeNodeRecursion::Continue),
    })?;
    Ok(found == TreeNodeRecursion::Stop)
}

fn add_tie_breakers(keys: &mut Vec<SortExpr>, values: impl IntoIterator<Item = Expr>) {
    for value in values {
        if !matches!(value, Expr::Literal(..)) && keys.iter().all(|key| key.expr != value) {
            keys.push(value.sort(true, false));
        }
    }
}

fn sorted_by_columns(input: LogicalPlan, fetch: Option<usize>) -> LogicalPlan {
    let mut keys = Vec::new();
    add_tie_breakers(&mut keys, all_columns(&input));
    if keys.is_empty() { input } else { LogicalPlan::Sort(Sort { expr: keys, input: Arc::new(input), fetch }) }
}

/// The plan with the keys of its ORDER BY as further columns, and the order by those. Without one, that is empty.
pub(super) fn with_sort_keys(plan: &LogicalPlan, names: &FreshNames) -> Result<(LogicalPlan, Vec<SortExpr>)> {
    let input = match plan {
        LogicalPlan::Sort(sort) => {
            let added: Vec<Column> = sort.expr.iter().map(|_| names.fresh()).collect();
            let values = sort.expr.iter().zip(&added).map(|(key, column)| key.expr.clone().alias(&column.name));
            let columns = all_columns(plan).into_iter().chain(values).collect();
            let keys = sort.expr.iter().zip(added).map(|(key, column)| key.with_expr(Expr::Column(column)));
            return Ok((project(plan.clone(), columns)?, keys.collect()));
        }
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_) | LogicalPlan::Limit(_) => {
            plan.inputs()[0]
        }
        _ => return Ok((plan.clone(), Vec::new())),
    };
    let (input, mut keys) = with_sort_keys(input, names)?;
    if keys.is_empty() {
        return Ok((plan.clone(), keys));
    }
    let mut expressions = plan.expressions();
    for key in &mut keys {
        match (plan, &mut key.expr) {
            (LogicalPlan::Projection(_), column) => expressions.push(column.clone()),
            (LogicalPlan::SubqueryAlias(alias), Expr::Column(column)) => column.relation = Some(alias.alias.clone()),
            _ => {}
        }
    }
    Ok((plan.with_new_exprs(expressions, vec![input])?, keys))
}
