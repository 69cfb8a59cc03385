//! Record batches that know their count of rows, even if they have no columns.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema, SchemaRef};
use arrow::error::ArrowError;

use crate::Result;
use crate::places::slot_name;

/// Columns as a batch with this schema.
pub(crate) fn batch_in(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch, ArrowError> {
    RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(rows)))
}

/// Columns as a batch, named by their places.
pub fn batch_of(columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let fields = columns
        .iter()
        .enumerate()
        .map(|(place, column)| Field::new(slot_name(place), column.data_type().clone(), true));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    Ok(batch_in(schema, columns, rows)?)
}
