//! Plans to which DataFusion would give a wrong result, rewritten so that it does not.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{NullEquality, Result};
use datafusion::logical_expr::{
    Distinct, Expr, ExprSchemable, JoinType, LogicalPlan, LogicalPlanBuilder, MaterializedCte, MaterializedCteId,
    MaterializedCtePlan, MaterializedCteScan, RecursiveQuery, Union, Window, lit,
};

use super::interval_keys::group_by_length;
use super::plans::{ENDLESS, FreshNames, all_columns, is_work_table, numbering, project};
use super::subqueries;
use crate::dialect::{Meeting, by_length, sort_by_length, sorted_after, unify_typed};

/// A bound plan, ready to be analysed.
pub(super) fn repair(plan: LogicalPlan, names: &FreshNames) -> Result<LogicalPlan> {
    let plan = plan.transform_up_with_subqueries(|node| {
        unify_matched_columns(node).and_then(settle_order).and_then(count_copies)
    })?;
    let plan = subqueries::unnest(plan.data, names)?;
    let plan = plan.transform_up_with_subqueries(|node| {
        group_by_length(node, names).and_then(share_work_table).and_then(unsign_zeros).and_then(shield_totals)
    })?;
    Ok(plan.data)
}

/// Gives the columns that USING and the set operations match one type, or refuses them.
fn unify_matched_columns(node: LogicalPlan) -> Result<LogicalPlan> {
    match node {
        LogicalPlan::Join(mut join) => {
            for (left, right) in &mut join.on {
                let types = [left.get_type(join.left.schema())?, right.get_type(join.right.schema())?];
                unify_typed(Meeting::Equated, vec![left, right], &types)?;
                by_length([left], join.left.schema());
                by_length([right], join.right.schema());
            }
            Ok(LogicalPlan::Join(join))
        }
        LogicalPlan::Union(union) => unify_branches(union),
        other => Ok(other),
    }
}

/// Gives DISTINCT ON its order, and sorts intervals by their length.
fn settle_order(node: LogicalPlan) -> Result<LogicalPlan> {
    match node {
        LogicalPlan::Distinct(Distinct::On(distinct)) => sorted_after(distinct),
        LogicalPlan::Sort(mut sort) => {
            sort_by_length(&mut sort.expr, sort.input.schema());
            Ok(LogicalPlan::Sort(sort))
        }
        other => Ok(other),
    }
}

fn unify_branches(union: Union) -> Result<LogicalPlan> {
    let mut columns: Vec<Vec<Expr>> = union.inputs.iter().map(|branch| all_columns(branch)).collect();
    let mut is_cast = false;
    for place in 0..union.schema.fields().len() {
        let types: Vec<_> =
            union.inputs.iter().map(|branch| branch.schema().field(place).data_type().clone()).collect();
        // Beside text, everything becomes text.
        if !types.iter().any(DataType::is_string) {
            is_cast |= unify_typed(Meeting::Equated, columns.iter_mut().map(|all| &mut all[place]).collect(), &types)?;
        }
    }
    if !is_cast {
        return Ok(LogicalPlan::Union(union));
    }
    let branch = |(branch, columns): (Arc<LogicalPlan>, Vec<Expr>)| {
        let named = columns.into_iter().zip(branch.schema().columns());
        let columns = named.map(|(column, name)| column.alias_qualified(name.relation, name.name)).collect();
        project(Arc::unwrap_or_clone(branch), columns).map(Arc::new)
    };
    let branches = union.inputs.into_iter().zip(columns).map(branch).collect::<Result<_>>()?;
    Union::try_new_with_loose_types(branches).map(LogicalPlan::Union)
}

/// A step of WITH RECURSIVE can read the last round only once, so one that needs it more often gets a copy to share.
fn share_work_table(node: LogicalPlan) -> Result<LogicalPlan> {
    let LogicalPlan::RecursiveQuery(query) = &node else { return Ok(node) };
    let id = MaterializedCteId::next();
    let mut reads = Vec::new();
    let step = (*query.recursive_term).clone().transform_up_with_subqueries(|read| match &read {
        LogicalPlan::TableScan(scan) if is_work_table(scan, &query.name) => {
            let shared = MaterializedCteScan::new(id, &query.name, read.schema().clone());
            reads.push(read);
            Ok(Transformed::yes(LogicalPlan::MaterializedCte(MaterializedCtePlan::Scan(shared))))
        }
        _ => Ok(Transformed::no(read)),
    })?;
    if reads.len() < 2 {
        return Ok(node);
    }
    let step = MaterializedCte::try_new(id, &query.name, Arc::new(reads.remove(0)), Arc::new(step.data))?;
    let recursive_term = Arc::new(LogicalPlan::MaterializedCte(MaterializedCtePlan::Cte(step)));
    Ok(LogicalPlan::RecursiveQuery(RecursiveQuery { recursive_term, ..query.clone() }))
}

/// A window would take -0.0 and 0.0 for two keys. Adding zero makes them one.
fn unsign_zeros(node: LogicalPlan) -> Result<LogicalPlan> {
    let LogicalPlan::Window(Window { window_expr, input, .. }) = &node else { return Ok(node) };
    let mut has_floats = false;
    let mut with_plain_zeros = |part: Expr| {
        let Expr::WindowFunction(mut call) = part else { return Ok(Transformed::no(part)) };
        let sorts = call.params.order_by.iter_mut().map(|sort| &mut sort.expr);
        for key in call.params.partition_by.iter_mut().chain(sorts) {
            if key.get_type(input.schema())?.is_floating() {
                *key = std::mem::take(key) + lit(0.0);
                has_floats = true;
            }
        }
        Ok(Transformed::yes(Expr::WindowFunction(call)))
    };
    let named =
        |call: &Expr| call.clone().transform_up(&mut with_plain_zeros)?.data.alias_if_changed(call.name_for_alias()?);
    let calls = window_expr.iter().map(named).collect::<Result<_>>()?;
    if has_floats { Window::try_new(calls, input.clone()).map(LogicalPlan::Window) } else { Ok(node) }
}

/// A condition on a constant beside a grand total would be pushed below the aggregation, which then still gives its
/// row. No condition is pushed below a LIMIT.
fn shield_totals(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Projection(projection) = &plan else { return Ok(Transformed::no(plan)) };
    let below = if let LogicalPlan::Filter(having) = &*projection.input { &having.input } else { &projection.input };
    let has_total = matches!(&**below, LogicalPlan::Aggregate(aggregate)
        if matches!(aggregate.group_expr[..], [] | [Expr::GroupingSet(_)]));
    if !has_total {
        return Ok(Transformed::no(plan));
    }
    LogicalPlanBuilder::from(plan).limit(0, Some(ENDLESS))?.build().map(Transformed::yes)
}

/// For EXCEPT ALL and INTERSECT ALL, numbers the copies of each row on both sides, so that each matches one at most.
fn count_copies(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    match plan {
        // The binder makes such joins for set operations alone.
        LogicalPlan::Join(join)
            if matches!(join.join_type, JoinType::LeftAnti | JoinType::LeftSemi)
                && join.null_equality == NullEquality::NullEqualsNull
                && !matches!(*join.left, LogicalPlan::Distinct(_)) =>
        {
            let (left, right) = (numbered(&join.left, "#left_copy")?, numbered(&join.right, "#right_copy")?);
            let keys = (left.schema().columns(), right.schema().columns());
            let joined = left.join_detailed(right.build()?, join.join_type, keys, None, join.null_equality)?;
            let joined = unify_matched_columns(joined.build()?)?;
            project(joined, join.schema.iter().map(Expr::from).collect()).map(Transformed::yes)
        }
        other => Ok(Transformed::no(other)),
    }
}

fn numbered(side: &Arc<LogicalPlan>, name: &str) -> Result<LogicalPlanBuilder> {
    let columns = all_columns(side);
    LogicalPlanBuilder::from(side.clone()).window([numbering(columns, Vec::new())?.alias(name)])
}
