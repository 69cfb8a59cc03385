//! Synthetic insurance ledgers: date-ordered, signed and heavy-tailed, with a table of the policies behind them.
//!
//! The rows depend on the seed, the shape and the row count alone, never on the number of threads.
//!
//! ```
//! use ciss_synth::{Ledger, Shape};
//!
//! let ledger = Ledger { rows: 100_000, seed: 7, shape: Shape::Pareto };
//! assert_eq!(ledger.batches().map(|batch| batch.num_rows()).sum::<usize>(), 100_000);
//! ```

#![forbid(unsafe_code)]

mod columns;
mod entries;
mod kind;
mod policy;
mod random;
mod shape;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use ciss_threads::Pool;

pub use shape::{Shape, UnknownShape};

const BATCH_ROWS: u64 = 1 << 16;
const ENTRIES_PER_POLICY: u64 = 25;

/// A recipe for one ledger.
#[derive(Debug, Clone)]
pub struct Ledger {
    /// How many entries it has.
    pub rows: u64,
    /// Equal seeds give equal ledgers.
    pub seed: u64,
    /// How the amounts are distributed.
    pub shape: Shape,
}

impl Ledger {
    /// The columns of [`batches`](Self::batches).
    pub fn schema() -> SchemaRef {
        entries::schema()
    }

    /// The entries in date order, 65,536 a batch, made a few batches ahead on worker threads.
    pub fn batches(&self) -> impl Iterator<Item = RecordBatch> + Send + 'static + use<> {
        let entries = entries::Entries::new(self);
        batches_in_order(self.rows, move |rows| entries.batch(rows))
    }

    /// The columns of [`policies`](Self::policies).
    pub fn policy_schema() -> SchemaRef {
        policy::schema()
    }

    /// The dimension table: one row for each `policy_id` that an entry can name, in order from 1.
    pub fn policies(&self) -> impl Iterator<Item = RecordBatch> + Send + 'static + use<> {
        let book = policy::Book::new(self);
        batches_in_order(self.policy_count(), move |rows| book.batch(rows))
    }

    /// The number of policies: one for every 25 entries.
    pub fn policy_count(&self) -> u64 {
        self.rows.div_ceil(ENTRIES_PER_POLICY)
    }
}

/// Calls `make` on each batch's range of `0..rows`.
fn batches_in_order<F>(rows: u64, make: F) -> impl Iterator<Item = RecordBatch> + Send + use<F>
where
    F: Fn(Range<u64>) -> RecordBatch + Send + Sync + 'static,
{
    let make = Arc::new(make);
    Pool::default().flatten((0..rows).step_by(BATCH_ROWS as usize).map(move |start| {
        let make = make.clone();
        std::iter::once_with(move || make(start..start.saturating_add(BATCH_ROWS).min(rows)))
    }))
}
