//! Subqueries as joins.
//!
//! DataFusion runs a subquery that uses the outer row in a few forms only, and gets some of those wrong. So it is left
//! the plainest, and any other is answered once for each distinct set of the outer values that it uses, and joined
//! back on them. The method is from Neumann and Kemper, "Unnesting Arbitrary Queries" (2015).

mod domain;
mod outer;

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, Result, plan_err};
use datafusion::logical_expr::expr::{Exists, InSubquery, SetComparison};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{
    Aggregate, Distinct, DistinctOn, Expr, ExprSchemable, Filter, Join, JoinType, LogicalPlan, Sort, lit,
};

use self::domain::{Domain, outer_columns, refuse};
use self::outer::{Outer, compared_values};
use super::order::with_sort_keys;
use super::plans::{FreshNames, all_columns, filtered, keep_columns, project, sorted};
use crate::dialect::GROUP_BY_ALL;

/// Rewrites the innermost subqueries first, so that each refers only to its own parent and to those further out.
pub(super) fn unnest(plan: LogicalPlan, names: &FreshNames) -> Result<LogicalPlan> {
    let rewritten = plan.transform_up_with_subqueries(|node| {
        let has_subqueries = node.expressions().iter().any(has_subquery);
        Ok(Transformed::yes(match node {
            LogicalPlan::Join(join) if has_subqueries || is_lateral(&join.right) => unnest_join(join, names)?,
            LogicalPlan::Filter(filter) if has_subqueries => unnest_filter(filter, names)?,
            LogicalPlan::Sort(sort) if has_subqueries => unnest_sort(sort, names)?,
            LogicalPlan::Aggregate(aggregate) if has_idle_keys(&aggregate) => unnest_total(aggregate, names)?,
            _ if has_subqueries && node.inputs().len() == 1 => unnest_expressions(node, names)?,
            _ => return Ok(Transformed::no(node)),
        }))
    })?;
    match outer_columns(&rewritten.data).first() {
        Some(column) => {
            plan_err!("a subquery uses {:?} where it is out of reach; select it, or group by it", column.name)
        }
        None => Ok(rewritten.data),
    }
}

fn subquery_of(node: &Expr) -> Option<&LogicalPlan> {
    match node {
        Expr::ScalarSubquery(subquery)
        | Expr::Exists(Exists { subquery, .. })
        | Expr::InSubquery(InSubquery { subquery, .. })
        | Expr::SetComparison(SetComparison { subquery, .. }) => Some(&subquery.subquery),
        _ => None,
    }
}

fn has_subquery(expr: &Expr) -> bool {
    expr.exists(|node| Ok(subquery_of(node).is_some())).unwrap_or(true)
}

/// The outer columns that an expression's subqueries use.
fn columns_used_by_subqueries(expr: &Expr) -> Vec<Column> {
    let mut columns = Vec::new();
    let _ = expr.apply(|node| {
        columns.extend(subquery_of(node).into_iter().flat_map(outer_columns));
        Ok(TreeNodeRecursion::Continue)
    });
    columns
}

fn is_lateral(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::SubqueryAlias(alias) => is_lateral(&alias.input),
        _ => matches!(plan, LogicalPlan::Subquery(_)),
    }
}

/// Whether a condition of WHERE is one that DataFusion rightly makes a semi-join or an anti-join of.
fn is_semi_join(condition: &Expr, outer: &DFSchema) -> bool {
    let (subquery, is_not_in) = match condition {
        Expr::Exists(Exists { subquery, .. }) => (&*subquery.subquery, false),
        Expr::InSubquery(InSubquery { expr, subquery, negated })
            if !has_subquery(expr) && are_alike(expr, &subquery.subquery, outer) =>
        {
            (&*subquery.subquery, *negated)
        }
        _ => return false,
    };
    let used = outer_columns(subquery);
    let LogicalPlan::Projection(projection) = subquery else { return used.is_empty() };
    let LogicalPlan::Filter(filter) = &*projection.input else { return used.is_empty() };
    let is_listing = |plan: &LogicalPlan| !matches!(plan, LogicalPlan::Aggregate(_) | LogicalPlan::Window(_));
    let only_where_is_correlated = is_listing(&filter.input)
        && outer_columns(&filter.input).is_empty()
        && !projection.expr.iter().any(|expr| expr.contains_outer() || has_subquery(expr))
        && !has_subquery(&filter.predicate)
        && used.iter().all(|column| outer.has_column(column));
    used.is_empty() || (only_where_is_correlated && !is_not_in)
}

/// Whether a value is of a type that DataFusion rightly compares with a subquery's.
fn are_alike(value: &Expr, subquery: &LogicalPlan, outer: &DFSchema) -> bool {
    let is_exact = |kind: &DataType| kind.is_integer() || kind.is_decimal();
    let is_like = |value: &DataType, item: &DataType| {
        value == item || (value.is_string() && item.is_string()) || (is_exact(value) && is_exact(item))
    };
    compared_values(value, subquery).is_ok_and(|values| {
        let mut pairs = values.iter().zip(subquery.schema().fields());
        pairs.all(|(value, item)| value.get_type(outer).is_ok_and(|value| is_like(&value, item.data_type())))
    })
}

fn unnest_filter(filter: Filter, names: &FreshNames) -> Result<LogicalPlan> {
    let schema = filter.input.schema().clone();
    let (mut plain, mut semi_joins, mut rest) = (Vec::new(), Vec::new(), Vec::new());
    for condition in split_conjunction_owned(filter.predicate) {
        match condition {
            _ if !has_subquery(&condition) && !condition.is_volatile() => plain.push(condition),
            _ if is_semi_join(&condition, &schema) => semi_joins.push(condition),
            _ => rest.push(condition),
        }
    }
    let (rows, order) = with_sort_keys(&filter.input, names)?;
    // The fewer outer rows are left, the fewer values the subqueries are answered for.
    let mut outer = Outer::new(filtered(rows, plain)?, names);
    outer.joined = filtered(outer.joined, semi_joins)?;
    let rest = rest.into_iter().map(|condition| Ok(outer.rewrite(condition)?.data)).collect::<Result<_>>()?;
    keep_columns(sorted(filtered(outer.joined, rest)?, order), &schema)
}

/// Joins lose the order of the node's input, so that is sorted again.
fn unnest_expressions(node: LogicalPlan, names: &FreshNames) -> Result<LogicalPlan> {
    let (rows, order) = with_sort_keys(node.inputs()[0], names)?;
    let mut outer = Outer::new(rows, names);
    let preserver = NamePreserver::new(&node);
    let mut expressions = Vec::new();
    for expr in node.expressions() {
        let name = preserver.save(&expr);
        expressions.push(name.restore(outer.rewrite(expr)?.data));
    }
    if expressions == node.expressions() {
        return Ok(node);
    }
    keep_columns(rebuilt(&node, expressions, sorted(outer.joined, order))?, node.schema())
}

/// A node with other expressions and another input. DataFusion's own way panics on DISTINCT ON with an ORDER BY.
fn rebuilt(node: &LogicalPlan, mut expressions: Vec<Expr>, input: LogicalPlan) -> Result<LogicalPlan> {
    let LogicalPlan::Distinct(Distinct::On(old)) = node else { return node.with_new_exprs(expressions, vec![input]) };
    let sort_keys = expressions.split_off(old.on_expr.len() + old.select_expr.len());
    let selected = expressions.split_off(old.on_expr.len());
    let order =
        old.sort_expr.as_ref().map(|order| order.iter().zip(sort_keys).map(|(old, key)| old.with_expr(key)).collect());
    Ok(LogicalPlan::Distinct(Distinct::On(DistinctOn::try_new(expressions, selected, order, Arc::new(input))?)))
}

/// The binder selects the columns that ORDER BY needs, but not those that its subqueries do.
fn unnest_sort(mut sort: Sort, names: &FreshNames) -> Result<LogicalPlan> {
    let schema = sort.input.schema().clone();
    if let LogicalPlan::Projection(selection) = &*sort.input {
        let mut columns = selection.expr.clone();
        for column in sort.expr.iter().flat_map(|key| columns_used_by_subqueries(&key.expr)) {
            let is_missing = !schema.has_column(&column) && selection.input.schema().has_column(&column);
            let column = Expr::Column(column);
            if is_missing && !columns.contains(&column) {
                columns.push(column);
            }
        }
        sort.input = Arc::new(project((*selection.input).clone(), columns)?);
    }
    keep_columns(unnest_expressions(LogicalPlan::Sort(sort), names)?, &schema)
}

/// Whether GROUP BY ALL has found only subqueries that are the same for every row.
fn has_idle_keys(aggregate: &Aggregate) -> bool {
    let mut used = aggregate.group_expr.iter().flat_map(columns_used_by_subqueries);
    aggregate.group_expr.contains(&lit(GROUP_BY_ALL))
        && !used.any(|column| aggregate.input.schema().has_column(&column))
}

/// The one row of an aggregation without its keys, with their values beside it.
fn unnest_total(aggregate: Aggregate, names: &FreshNames) -> Result<LogicalPlan> {
    let total = LogicalPlan::Aggregate(Aggregate::try_new(aggregate.input, Vec::new(), aggregate.aggr_expr)?);
    let total = unnest_expressions(total, names)?;
    let keys = aggregate.group_expr.into_iter().zip(aggregate.schema.columns());
    let keys = keys.map(|(key, column)| key.unalias().alias(column.name));
    let columns = keys.chain(all_columns(&total)).collect();
    unnest_expressions(project(total, columns)?, names)
}

fn unnest_join(mut join: Join, names: &FreshNames) -> Result<LogicalPlan> {
    let schema = join.schema.clone();
    let is_inner = join.join_type == JoinType::Inner;
    let late_condition = join.filter.take_if(|condition| is_inner && has_subquery(condition));
    if let Some(condition) = join.filter.take_if(|condition| has_subquery(condition)) {
        join.filter = Some(unnest_outer_join_condition(&mut join, condition, names)?);
    }
    if is_lateral(&join.right) {
        if !is_inner && join.join_type != JoinType::Left {
            return refuse("is LATERAL in a join that is neither inner nor left");
        }
        let domain = Domain::of(&join.right, &join.left, names)?;
        let dependent = domain.push_into(&join.right)?;
        join.filter = conjunction(join.filter.take().into_iter().chain(domain.matches(&dependent.keys)));
        join.right = Arc::new(dependent.plan);
    }
    let joined = keep_columns(LogicalPlan::Join(join).recompute_schema()?, &schema)?;
    match late_condition {
        Some(condition) => unnest_filter(Filter::try_new(condition, Arc::new(joined))?, names),
        None => Ok(joined),
    }
}

/// Each subquery in the condition is joined to the side that it refers to.
fn unnest_outer_join_condition(join: &mut Join, condition: Expr, names: &FreshNames) -> Result<Expr> {
    let rewritten = condition.transform_up(|node| {
        let Some(subquery) = subquery_of(&node) else { return Ok(Transformed::no(node)) };
        let used: Vec<Column> =
            outer_columns(subquery).into_iter().chain(node.column_refs().into_iter().cloned()).collect();
        let refers_to = |side: &LogicalPlan| used.iter().any(|column| side.schema().has_column(column));
        let side = match (refers_to(&join.left), refers_to(&join.right)) {
            (true, true) => return refuse("is in the condition of an outer join, and uses both its sides"),
            (_, true) => &mut join.right,
            _ => &mut join.left,
        };
        let mut outer = Outer::new((**side).clone(), names);
        let replaced = outer.replace(node)?;
        *side = Arc::new(outer.joined);
        Ok(replaced)
    });
    Ok(rewritten?.data)
}
