//! Makes batches, of so few rows that neither many columns nor long text makes one large.

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions},
    datatypes::{DataType, Field, Schema},
};

use crate::error::{IngestError, Result};

pub(crate) const BATCH_BYTES: usize = 32 << 20;

/// Rows in a batch: 65,536, or fewer in a wide table.
pub fn batch_rows(columns: usize) -> usize {
    ((1 << 20) / columns.max(1)).clamp(256, 65_536)
}

/// A batch that has `rows` rows even if it has no column.
pub(crate) fn new_batch(fields: Vec<Field>, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), columns, &options).map_err(IngestError::decoder)
}

/// About how many bytes a batch's own rows take, leaving out what it shares with other slices.
pub fn batch_bytes(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|column| 8 * column.len() + text_bytes(column)).sum()
}

fn text_bytes(column: &dyn Array) -> usize {
    match column.data_type() {
        DataType::Utf8View => column.as_string_view().lengths().map(|length| length as usize).sum(),
        DataType::Dictionary(..) => {
            let values = column.as_any_dictionary().values();
            text_bytes(values) / values.len().max(1) * column.len()
        }
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Binary | DataType::LargeBinary => {
            column.to_data().get_slice_memory_size().unwrap_or_default()
        }
        _ => 0,
    }
}

/// The same rows in batches of a bounded size and at most `rows` rows, none of them empty.
pub fn slices_of<E>(
    batches: impl Iterator<Item = Result<RecordBatch, E>>,
    rows: usize,
) -> impl Iterator<Item = Result<RecordBatch, E>> {
    batches.flat_map(move |batch| match batch {
        Ok(batch) => cut(&batch, rows).into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    })
}

fn cut(batch: &RecordBatch, rows: usize) -> Vec<RecordBatch> {
    let parts = (0..batch.num_rows()).step_by(rows).map(|start| batch.slice(start, rows.min(batch.num_rows() - start)));
    let halved_if_large = |part: RecordBatch| match part.num_rows() {
        rows @ 2.. if batch_bytes(&part) > BATCH_BYTES => cut(&part, rows.div_ceil(2)),
        _ => vec![part],
    };
    parts.flat_map(halved_if_large).collect()
}
