//! Plans to which DataFusion would give a wrong result, rewritten so that it does not.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, NullEquality, Result};
use datafusion::config::ConfigOptions;
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{Expr, ExprFunctionExt, JoinType, LogicalPlan, LogicalPlanBuilder};
use datafusion::optimizer::AnalyzerRule;

#[derive(Debug)]
pub(super) struct Repairs;

impl AnalyzerRule for Repairs {
    fn name(&self) -> &str {
        "repairs"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        Ok(plan.transform_up_with_subqueries(count_copies)?.data.transform_up(shield_totals)?.data)
    }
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
    LogicalPlanBuilder::from(plan).limit(0, Some(i64::MAX as usize))?.build().map(Transformed::yes)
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
            joined.project(join.schema.columns().into_iter().map(Expr::Column))?.build().map(Transformed::yes)
        }
        other => Ok(Transformed::no(other)),
    }
}

fn numbered(side: &Arc<LogicalPlan>, name: &str) -> Result<LogicalPlanBuilder> {
    let columns = side.schema().columns().into_iter().map(<Expr as From<Column>>::from).collect();
    LogicalPlanBuilder::from(side.clone()).window([row_number().partition_by(columns).build()?.alias(name)])
}
