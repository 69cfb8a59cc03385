//! Listing rows a few strata at a time, sorted by their columns, so that a LIMIT need not read the whole table.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use datafusion::catalog::streaming::StreamingTable;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, Result};
use datafusion::datasource::provider_as_source;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, LogicalPlanBuilder, TableScan};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use futures::{StreamExt, TryStreamExt, stream};

use super::sorted_by_columns;
use crate::general::Provider;
use crate::general::plans::{all_columns, project};
use crate::general::running::Context;

/// How many strata are sorted at a time.
#[derive(Debug, Clone, Copy)]
pub(in crate::general) enum Pace {
    /// At most this many rows are wanted. Each step takes more strata, so that a rare match costs few steps.
    UpTo(Option<usize>),
    /// All the rows are wanted, so steps stay small.
    Throughout,
}

/// A table of up to this many rows is sorted as one.
const LEAST_STEP_ROWS: u64 = 1 << 14;
const STEP_GROWTH: u64 = 3;

/// The plan's rows in an order that only strata and contents decide.
pub(in crate::general) fn in_strata(plan: LogicalPlan, pace: Pace, context: &Context) -> Result<LogicalPlan> {
    let fetch = if let Pace::UpTo(wanted) = pace { wanted } else { None };
    let steps = leading_table(&plan).map(|provider| steps(provider, pace)).unwrap_or_default();
    if steps.len() < 2 {
        return Ok(sorted_by_columns(plan, fetch));
    }
    let step = |strata| Ok(sorted_by_columns(restricted(plan.clone(), &strata)?.data, fetch));
    let plans = steps.into_iter().map(step).collect::<Result<_>>()?;
    let placed = |(place, field): (usize, &FieldRef)| Field::new(place.to_string(), field.data_type().clone(), true);
    let schema = Arc::new(Schema::new(plan.schema().fields().iter().enumerate().map(placed).collect::<Vec<_>>()));
    let steps = InTurn { plans, schema: schema.clone(), context: context.clone() };
    let source = provider_as_source(Arc::new(StreamingTable::try_new(schema, vec![Arc::new(steps)])?));
    let scan = LogicalPlanBuilder::scan("#strata", source, None)?.build()?;
    let named = |(column, name): (Expr, Column)| column.alias_qualified(name.relation, name.name);
    let columns = all_columns(&scan).into_iter().zip(plan.schema().columns()).map(named).collect();
    project(scan, columns)
}

fn steps(provider: &Provider, pace: Pace) -> Vec<Range<usize>> {
    let strata = provider.snapshot().table().strata();
    let mut steps = Vec::new();
    let (mut start, mut rows, mut step_end) = (0, 0, LEAST_STEP_ROWS);
    for (index, stratum) in strata.iter().enumerate() {
        rows += stratum.rows;
        if rows >= step_end || index + 1 == strata.len() {
            steps.push(start..index + 1);
            start = index + 1;
            step_end = match pace {
                Pace::UpTo(_) => STEP_GROWTH * rows,
                Pace::Throughout => rows + LEAST_STEP_ROWS,
            };
        }
    }
    steps
}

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

fn leading_table(plan: &LogicalPlan) -> Option<&Provider> {
    match plan {
        LogicalPlan::TableScan(scan) => Provider::of(scan),
        LogicalPlan::Join(join) if join.join_type == JoinType::Inner => {
            let tables = [&join.right, &join.left].into_iter().filter_map(|side| leading_table(side));
            tables.max_by_key(|provider| provider.snapshot().table().rows())
        }
        _ => leading_table(plan.inputs()[leading_input(plan)?]),
    }
}

/// The rows of a plan that come from these strata of its leading table.
fn restricted(plan: LogicalPlan, strata: &Range<usize>) -> Result<Transformed<LogicalPlan>> {
    if let LogicalPlan::TableScan(scan) = &plan
        && let Some(provider) = Provider::of(scan)
    {
        let source = provider_as_source(Arc::new(provider.only(strata.clone())));
        return Ok(Transformed::yes(LogicalPlan::TableScan(TableScan { source, ..scan.clone() })));
    }
    let leading = leading_input(&plan);
    let mut places = 0..;
    plan.map_children(
        |input| if places.next() == leading { restricted(input, strata) } else { Ok(Transformed::no(input)) },
    )
}

/// The rows of one plan after another. Each is started only when the rows before it have all been taken.
#[derive(Debug)]
struct InTurn {
    plans: Vec<LogicalPlan>,
    schema: SchemaRef,
    context: Context,
}

impl PartitionStream for InTurn {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let context = self.context.clone();
        let batches = stream::iter(self.plans.clone()).then(move |plan| context.clone().start(plan)).try_flatten();
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches))
    }
}
