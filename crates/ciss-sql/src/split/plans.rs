//! Questions about the shape of a logical plan.

use std::ops::Range;

use datafusion::common::DFSchema;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{BinaryExpr, Expr, FetchType, Join, Limit, LogicalPlan, Operator, SkipType};

use crate::declared::Declared;
use crate::fit::{Fit, unfit};

/// Whether a subtree, with its subqueries, has a node that passes a test.
pub(super) fn has_node(plan: &LogicalPlan, test: impl Fn(&LogicalPlan) -> bool) -> bool {
    let found = plan.apply_with_subqueries(|node| {
        Ok(if test(node) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    });
    found.is_ok_and(|ending| ending == TreeNodeRecursion::Stop)
}

pub(super) fn reads_table(plan: &LogicalPlan) -> bool {
    has_node(plan, |node| matches!(node, LogicalPlan::TableScan(_)))
}

/// Whether a subtree has the same rows wherever and whenever it is worked out.
pub(super) fn stands_alone(plan: &LogicalPlan) -> bool {
    let is_dependent = |step: &Expr| Ok(matches!(step, Expr::OuterReferenceColumn(..)) || step.is_volatile_node());
    !has_node(plan, |node| match node {
        LogicalPlan::TableScan(scan) => Declared::of(scan).is_none(),
        other => other.expressions().iter().any(|expr| expr.exists(is_dependent).unwrap_or(true)),
    })
}

/// Whether a plan is stored tables and conditions, without saying which.
pub(super) fn is_flat(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::TableScan(_) => true,
        LogicalPlan::SubqueryAlias(_) | LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::Join(_) => {
            plan.inputs().into_iter().all(is_flat)
        }
        _ => false,
    }
}

pub(super) fn kept_by(limit: &Limit) -> Fit<Range<usize>> {
    match (limit.get_skip_type()?, limit.get_fetch_type()?) {
        (SkipType::Literal(skip), FetchType::Literal(fetch)) => {
            Ok(skip..fetch.map_or(usize::MAX, |fetch| fetch.saturating_add(skip)))
        }
        _ => unfit("its LIMIT is not a plain number"),
    }
}

/// The conditions of a join's ON, one by one.
pub(super) fn conditions_of(join: &Join) -> Vec<Expr> {
    let equalities = join.on.iter().map(|(left, right)| left.clone().eq(right.clone()));
    equalities.chain(join.filter.clone()).flat_map(split_conjunction_owned).collect()
}

/// The two sides of an equality, if the first uses only columns of the first schema and the second of the second.
pub(super) fn sides_of<'a>(condition: &'a Expr, schemas: [&DFSchema; 2]) -> Option<[&'a Expr; 2]> {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = condition else { return None };
    let is_of = |side: &Expr, schema: &DFSchema| {
        side.any_column_refs() && side.column_refs().iter().all(|column| schema.has_column(column))
    };
    [[&**left, &**right], [&**right, &**left]]
        .into_iter()
        .find(|sides| is_of(sides[0], schemas[0]) && is_of(sides[1], schemas[1]))
}
