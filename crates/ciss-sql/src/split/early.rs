//! Aggregating before a join that only picks groups, such as one to the ten largest products.
//!
//! Both sides are then leaves of one sample, and the remainder joins them. Otherwise the ten would be found exactly first.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, NullEquality};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, Expr, Filter, Join, JoinConstraint, JoinType, LogicalPlan, Operator, binary_expr,
};

use super::plans::{conditions_of, has_node, is_flat};

/// The plan with each such join as a semi-join of the groups, if it has any.
pub(crate) fn aggregated_early(plan: &LogicalPlan) -> Option<LogicalPlan> {
    if !has_node(plan, |node| matches!(node, LogicalPlan::Join(join) if !is_flat(&join.right))) {
        return None;
    }
    let rewritten = plan.clone().transform_up(|node| match &node {
        LogicalPlan::Aggregate(aggregate) if let Some(join) = swapped(aggregate) => Ok(Transformed::yes(join)),
        _ => Ok(Transformed::no(node)),
    });
    rewritten.ok().filter(|outcome| outcome.transformed).map(|outcome| outcome.data)
}

fn swapped(aggregate: &Aggregate) -> Option<LogicalPlan> {
    let (filter, rows) = match &*aggregate.input {
        LogicalPlan::Filter(filter) => (Some(&filter.predicate), &*filter.input),
        other => (None, other),
    };
    let LogicalPlan::Join(join) = rows else { return None };
    let keys = &aggregate.group_expr;
    let is_plain = |expr: &Expr| uses_only(expr, join.left.schema()) && !matches!(expr, Expr::GroupingSet(_));
    if join.join_type != JoinType::Inner
        || !is_flat(&join.left)
        || !keys.iter().chain(&aggregate.aggr_expr).chain(filter).all(is_plain)
    {
        return None;
    }

    let bare = |expr: &Expr| expr.clone().unalias_nested().data;
    let mut conditions = Vec::new();
    for Equality { own, operator, other } in equalities_of(join)? {
        let place = keys.iter().position(|key| bare(key) == bare(&own))?;
        conditions.push(binary_expr(Expr::from(aggregate.schema.qualified_field(place)), operator, other));
    }
    let rows = match filter {
        Some(condition) => Arc::new(LogicalPlan::Filter(Filter::try_new(condition.clone(), join.left.clone()).ok()?)),
        None => join.left.clone(),
    };
    let groups = Aggregate::try_new(rows, keys.clone(), aggregate.aggr_expr.clone()).ok()?;
    let semi = Join::try_new(
        Arc::new(LogicalPlan::Aggregate(groups)),
        join.right.clone(),
        Vec::new(),
        conjunction(conditions),
        JoinType::LeftSemi,
        JoinConstraint::On,
        NullEquality::NullEqualsNothing,
        false,
    );
    semi.ok().filter(has_one_partner_at_most).map(LogicalPlan::Join)
}

fn uses_only(expr: &Expr, schema: &DFSchema) -> bool {
    let is_foreign = |step: &Expr| match step {
        Expr::Column(column) => Ok(!schema.has_column(column)),
        Expr::ScalarSubquery(_) | Expr::InSubquery(_) | Expr::Exists(_) | Expr::OuterReferenceColumn(..) => Ok(true),
        _ => Ok(step.is_volatile_node()),
    };
    !expr.exists(is_foreign).unwrap_or(true)
}

/// `=` or `IS NOT DISTINCT FROM` between the sides of a join.
struct Equality {
    /// The left side's operand.
    own: Expr,
    operator: Operator,
    other: Expr,
}

/// A join's conditions, if each is an equality.
fn equalities_of(join: &Join) -> Option<Vec<Equality>> {
    let equality = |condition: Expr| {
        let Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::Eq | Operator::IsNotDistinctFrom), right }) =
            condition
        else {
            return None;
        };
        let (own, other) = if uses_only(&left, join.left.schema()) { (left, right) } else { (right, left) };
        let is_between_sides = uses_only(&own, join.left.schema()) && uses_only(&other, join.right.schema());
        is_between_sides.then_some(Equality { own: *own, operator: op, other: *other })
    };
    conditions_of(join).into_iter().map(equality).collect()
}

/// Whether the right side is an aggregation, and the join equates each of its keys with a value of the same type.
pub(super) fn has_one_partner_at_most(join: &Join) -> bool {
    let column = |Equality { own, other, .. }| {
        let place = join.right.schema().index_of_column(other.try_as_col()?).ok()?;
        let own = crate::dialect::try_type_of(&own, join.left.schema()).ok()?;
        let other = join.right.schema().field(place).data_type();
        (own == *other || own.is_string() && other.is_string()).then_some(place)
    };
    let columns = equalities_of(join).and_then(|all| all.into_iter().map(column).collect::<Option<Vec<_>>>());
    columns.is_some_and(|columns| are_unique(&join.right, columns))
}

fn are_unique(plan: &LogicalPlan, columns: Vec<usize>) -> bool {
    match plan {
        LogicalPlan::SubqueryAlias(_) | LogicalPlan::Limit(_) | LogicalPlan::Sort(_) | LogicalPlan::Filter(_) => {
            are_unique(plan.inputs()[0], columns)
        }
        LogicalPlan::Projection(projection) => {
            let source = |place: usize| {
                let bare = projection.expr[place].clone().unalias_nested().data;
                projection.input.schema().index_of_column(bare.try_as_col()?).ok()
            };
            are_unique(&projection.input, columns.into_iter().filter_map(source).collect())
        }
        LogicalPlan::Aggregate(Aggregate { group_expr: keys, .. }) => {
            !matches!(keys[..], [Expr::GroupingSet(_)]) && (0..keys.len()).all(|key| columns.contains(&key))
        }
        _ => false,
    }
}
