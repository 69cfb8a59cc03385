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

mod entries;
mod kind;
mod policy;
mod random;
mod shape;
#[cfg(test)]
mod tests;
mod workers;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

pub use shape::{Shape, UnknownShape};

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
        workers::batches_in_order(self.rows, move |rows| entries.batch(rows))
    }

    /// The columns of [`policies`](Self::policies).
    pub fn policy_schema() -> SchemaRef {
        policy::schema()
    }

    /// The dimension table: one row for each `policy_id` that an entry can name, in order from 1.
    pub fn policies(&self) -> impl Iterator<Item = RecordBatch> + Send + 'static + use<> {
        let book = policy::Book::new(self);
        workers::batches_in_order(self.policy_count(), move |rows| book.batch(rows))
    }

    /// The number of policies: one for every 25 entries.
    pub fn policy_count(&self) -> u64 {
        self.rows.div_ceil(ENTRIES_PER_POLICY)
    }
}
