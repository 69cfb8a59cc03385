//! Listing rows a few strata at a time, sorted by their columns, so that a LIMIT need not read the whole table.

use std::ops::Range;
use std::sync::Arc;

use ciss_block_store::Table;
use datafusion::common::Result;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{LogicalPlan, TableScan};
use futures::{StreamExt, TryFutureExt, stream};

use super::leading::{leading_table, with_leading_scan};
use super::slices::{Slice, may_multiply};
use super::sorted_by_columns;
use super::streamed::{stands_alone, streamed};
use crate::general::Provider;
use crate::general::running::Context;

/// How many strata are sorted at a time.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Pace {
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
    let Some(provider) = leading_table(&plan) else { return Ok(sorted_by_columns(plan, fetch)) };
    let steps = steps(provider.snapshot().table(), pace);
    let may_multiply = may_multiply(&plan)?;
    if (steps.len() < 2 && !may_multiply) || !stands_alone(&plan)? {
        return Ok(sorted_by_columns(plan, fetch));
    }
    let step = |strata: Range<usize>| {
        let rows: u64 = provider.snapshot().table().strata()[strata.clone()].iter().map(|stratum| stratum.rows).sum();
        Ok((restricted(&plan, provider, strata)?, rows as usize))
    };
    let steps: Vec<_> = steps.into_iter().map(step).collect::<Result<_>>()?;
    let context = context.clone();
    // Each step is started only when the rows before it have all been taken.
    streamed(plan.schema(), move || {
        let context = context.clone();
        let list = move |(plan, rows)| match may_multiply {
            true => Slice::whole(plan, rows).list(fetch, context.clone()),
            false => context.clone().start(sorted_by_columns(plan, fetch)).try_flatten_stream().boxed(),
        };
        stream::iter(steps.clone()).flat_map(list).boxed()
    })
}

/// The strata whose rows are sorted together, in turn.
pub(crate) fn steps(table: &Table, pace: Pace) -> Vec<Range<usize>> {
    let strata = table.strata();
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

/// The rows of a plan that come from these strata of its leading table.
fn restricted(plan: &LogicalPlan, provider: &Provider, strata: Range<usize>) -> Result<LogicalPlan> {
    let source = provider_as_source(Arc::new(provider.only(strata)));
    with_leading_scan(plan.clone(), &|scan| Ok(LogicalPlan::TableScan(TableScan { source: source.clone(), ..scan })))
}
