//! A table that is read afresh by each query, such as a file that has not been loaded.

use std::fmt::Debug;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

/// Batches, or why there are no more.
pub type FedBatches = Box<dyn Iterator<Item = Result<RecordBatch, String>> + Send>;

/// Rows that have no sample, and can only be read from first to last.
pub trait Feed: Debug + Send + Sync {
    /// Its columns, in the types that a stored table would have.
    fn schema(&self) -> SchemaRef;

    /// How many rows it has.
    fn rows(&self) -> u64;

    /// These columns of every row, in order. Text may come in any of Arrow's forms.
    fn read(&self, columns: &[usize]) -> FedBatches;
}
