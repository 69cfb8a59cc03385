//! Cutting a join that has too many rows to sort into slices, by the rows of its leading table.
//!
//! Only counts and contents decide the cuts, so they are the same for every sample and every LIMIT.

use std::ops::Range;

use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, lit};
use futures::{StreamExt, TryFutureExt, TryStreamExt, future, stream};

use super::leading::{leading_table, with_leading_scan};
use super::sorted_by_columns;
use super::streamed::Batches;
use crate::general::Provider;
use crate::general::running::Context;

/// A slice is sorted whole if it has at most this many rows more than went into it.
const MOST_GAINED_ROWS: usize = 1 << 20;
/// Each cut is this many times as far into a slice as the last.
const CUT_GROWTH: usize = 16;

/// The rows of a plan that come from some rows of its leading table.
#[derive(Debug, Clone)]
pub(super) struct Slice {
    plan: LogicalPlan,
    /// How many rows are read from that table.
    table_rows: usize,
    /// The places of the slice's own among those, in the order of their columns.
    places: Range<usize>,
}

/// Whether a plan joins tables that are large enough for it to need cutting.
pub(super) fn may_multiply(plan: &LogicalPlan) -> Result<bool> {
    let (mut tables, mut combinations) = (0, 1u64);
    plan.apply(|node| {
        if let LogicalPlan::TableScan(scan) = node
            && let Some(provider) = Provider::of(scan)
        {
            tables += 1;
            combinations = combinations.saturating_mul(provider.snapshot().table().rows());
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(tables > 1 && combinations > MOST_GAINED_ROWS as u64)
}

impl Slice {
    pub fn whole(plan: LogicalPlan, table_rows: usize) -> Self {
        Self { plan, table_rows, places: 0..table_rows }
    }

    /// Its rows, of which at most `wanted` are read. A part is started only when those before it have been taken.
    pub fn list(self, wanted: Option<usize>, context: Context) -> Batches {
        let listing = async move {
            let plan = self.narrowed()?;
            let parts = self.parts(&plan);
            if parts.is_empty() || has_at_most(&plan, self.places.len() + MOST_GAINED_ROWS, &context).await? {
                return Result::Ok(context.start(sorted_by_columns(plan, wanted)).await?.boxed());
            }
            Ok(stream::iter(parts).flat_map(move |part| part.list(wanted, context.clone())).boxed())
        };
        listing.try_flatten_stream().boxed()
    }

    /// A single row is always put under a LIMIT, so that its table leads no more.
    fn narrowed(&self) -> Result<LogicalPlan> {
        let Range { start, end } = self.places;
        if self.places.len() == self.table_rows && self.table_rows != 1 {
            return Ok(self.plan.clone());
        }
        with_leading_scan(self.plan.clone(), &|scan| {
            let first_rows = sorted_by_columns(LogicalPlan::TableScan(scan), Some(end));
            LogicalPlanBuilder::from(first_rows).limit(start, Some(end - start))?.build()
        })
    }

    /// The slice of a single row is cut by the next table, if there is one.
    fn parts(&self, narrowed: &LogicalPlan) -> Vec<Self> {
        let Range { start, end } = self.places;
        match self.places.len() {
            0 => Vec::new(),
            1 => {
                let rows = leading_table(narrowed).map(|provider| provider.snapshot().table().rows() as usize);
                rows.map(|rows| Self::whole(narrowed.clone(), rows)).into_iter().collect()
            }
            length => {
                let distances = std::iter::successors(Some(1usize), |distance| distance.checked_mul(CUT_GROWTH));
                let cuts = distances.take_while(|distance| *distance < length).map(|distance| start + distance);
                let ends: Vec<usize> = [start].into_iter().chain(cuts).chain([end]).collect();
                ends.windows(2).map(|ends| Self { places: ends[0]..ends[1], ..self.clone() }).collect()
            }
        }
    }
}

async fn has_at_most(plan: &LogicalPlan, most: usize, context: &Context) -> Result<bool> {
    let rows = LogicalPlanBuilder::from(plan.clone()).limit(0, Some(most + 1))?.project([lit(true)])?.build()?;
    let batches = context.clone().start(rows).await?;
    Ok(batches.try_fold(0, |rows, batch| future::ok(rows + batch.num_rows())).await? <= most)
}
