//! The *leading table* of a plan: the largest one that each of its rows comes from one row of.

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{JoinType, LogicalPlan, TableScan};

use crate::general::Provider;

/// The input of a node that each of its rows comes from one row of, with the largest table below it.
fn leading_input(node: &LogicalPlan) -> Option<usize> {
    let rows = |side: &LogicalPlan| leading_table(side).map(|provider| provider.snapshot().table().rows());
    match node {
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_) => Some(0),
        LogicalPlan::Join(join) => match join.join_type {
            JoinType::Inner => Some(usize::from(rows(&join.right) > rows(&join.left))),
            JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti => Some(0),
            JoinType::Right => Some(1),
            _ => None,
        },
        _ => None,
    }
}

pub(super) fn leading_table(plan: &LogicalPlan) -> Option<&Provider> {
    match plan {
        LogicalPlan::TableScan(scan) => Provider::of(scan),
        LogicalPlan::Join(join) if join.join_type == JoinType::Inner => {
            let tables = [&join.right, &join.left].into_iter().filter_map(|side| leading_table(side));
            tables.max_by_key(|provider| provider.snapshot().table().rows())
        }
        _ => leading_table(plan.inputs()[leading_input(plan)?]),
    }
}

/// The plan with something else in place of the scan of its leading table.
pub(super) fn with_leading_scan(
    plan: LogicalPlan,
    replacement: &dyn Fn(TableScan) -> Result<LogicalPlan>,
) -> Result<LogicalPlan> {
    if let LogicalPlan::TableScan(scan) = plan {
        return replacement(scan);
    }
    let leading = leading_input(&plan);
    let mut places = 0..;
    let replaced = plan.map_children(|input| match places.next() == leading {
        true => with_leading_scan(input, replacement).map(Transformed::yes),
        false => Ok(Transformed::no(input)),
    });
    Ok(replaced?.data)
}
