//! Listing the rows of WITH RECURSIVE a round at a time, each sorted by its columns, so that a LIMIT can end it.

use std::sync::Arc;

use arrow::compute::SortOptions;
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::recursive_query::RecursiveQueryExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use futures::{StreamExt, TryFutureExt};

use super::keeps_order;
use super::streamed::streamed;
use crate::general::running::Context;

/// Whether a plan's rows come in the order in which a recursion gives them.
pub(super) fn lists_recursion(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::RecursiveQuery(_)) || (keeps_order(plan) && lists_recursion(plan.inputs()[0]))
}

/// The first rows of such a plan.
pub(super) fn in_rounds(plan: LogicalPlan, wanted: Option<usize>, context: &Context) -> Result<LogicalPlan> {
    let schema = plan.schema().clone();
    // A filter that is not told of the limit waits for a full batch.
    let plan = LogicalPlanBuilder::from(plan).limit(0, wanted)?.build()?;
    let mut context = context.clone();
    // Dealing the rounds out to threads would mix them.
    Arc::make_mut(&mut context.state).config_mut().options_mut().optimizer.enable_round_robin_repartition = false;
    streamed(&schema, move || start(plan.clone(), context.clone()).try_flatten_stream().boxed())
}

/// The sorts go in last, since the optimiser would drop them.
async fn start(plan: LogicalPlan, context: Context) -> Result<SendableRecordBatchStream> {
    let plan = context.prepare(plan).await?.transform_up(|node| match node.downcast_ref::<RecursiveQueryExec>() {
        Some(_) => node.map_children(|term| Ok(sorted(term))),
        None => Ok(Transformed::no(node)),
    })?;
    context.execute(plan.data)
}

fn sorted(term: Arc<dyn ExecutionPlan>) -> Transformed<Arc<dyn ExecutionPlan>> {
    let schema = term.schema();
    let keys = schema.fields().iter().enumerate().map(|(place, field)| {
        PhysicalSortExpr::new(Arc::new(Column::new(field.name(), place)), SortOptions::default().nulls_last())
    });
    match LexOrdering::new(keys) {
        Some(order) => Transformed::yes(Arc::new(SortExec::new(order, term))),
        None => Transformed::no(term),
    }
}
