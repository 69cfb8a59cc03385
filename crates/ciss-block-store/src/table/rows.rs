//! Stored rows as Arrow arrays.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Decimal128Array, Int64Array, RecordBatch, RecordBatchOptions, StringViewArray};
use arrow::compute::{concat, take};
use ciss_plan::{ColumnType, NULL_KEY};
use fearless_simd::{Level, dispatch};

use crate::segment::chunk::{PlainBlock, strings};
use crate::{BLOCK_ROWS, Chunk, LANES, Result, Run, StoreError, Table};

/// Reads whole rows of a table.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a>(pub &'a Table);

impl Rows<'_> {
    /// These columns of a run.
    pub fn batch(self, run: &Run, columns: &[usize]) -> Result<RecordBatch> {
        let arrays = columns.iter().map(|&column| self.array(run, column)).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(run.rows.len()));
        let schema = self.0.schema().project(columns).map_err(|error| StoreError::Invalid(error.to_string()))?;
        RecordBatch::try_new_with_options(Arc::new(schema), arrays, &options).map_err(|error| self.damaged(run, error))
    }

    /// One column of a run.
    pub fn array(self, run: &Run, column: usize) -> Result<ArrayRef> {
        let chunks = self.0.chunks();
        let chunk = chunks.get(run, column)?;
        if !run.blocks().any(|(block, _)| chunk.is_plain(block)) {
            return self.values(column, self.keys(run, column)?);
        }
        let kind = &self.0.layout().columns[column].kind;
        let parts = run.blocks().map(|(block, rows)| {
            if chunk.is_plain(block) {
                let values =
                    plain_values(&chunk, block, kind)?.ok_or_else(|| self.damaged(run, "a block is malformed"))?;
                return Ok(values.slice(rows.start, rows.len()));
            }
            let first = block * BLOCK_ROWS;
            self.values(column, self.keys(&Run { rows: first + rows.start..first + rows.end, ..run.clone() }, column)?)
        });
        let parts = parts.collect::<Result<Vec<_>>>()?;
        concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>()).map_err(|error| self.damaged(run, error))
    }

    /// The keys of one column of a run, which must have them.
    pub fn keys(self, run: &Run, column: usize) -> Result<Vec<i64>> {
        let chunks = self.0.chunks();
        let chunk = chunks.get(run, column)?;
        let mut keys = Vec::with_capacity(run.rows.len());
        let mut unpacked = [0; BLOCK_ROWS];
        for (block, rows) in run.blocks() {
            let block = chunk.block(block)?;
            let vectors = rows.start / LANES..rows.end.div_ceil(LANES);
            dispatch!(Level::new(), simd => block.unpack(simd, vectors, &mut unpacked));
            keys.extend_from_slice(&unpacked[rows]);
        }
        if let Some(text) = &self.0.column(column)?.dictionary {
            text.recode(run.segment, &mut keys);
        }
        Ok(keys)
    }

    /// The values that these keys of a column stand for.
    pub fn values(self, column: usize, mut keys: Vec<i64>) -> Result<ArrayRef> {
        let kind = &self.0.layout().columns[column].kind;
        let Some(dictionary) = &self.0.column(column)?.dictionary else { return Ok(kind.array(keys)) };
        let known = 0..dictionary.values().len() as i64;
        keys.iter_mut().for_each(|key| *key = if known.contains(key) { *key } else { NULL_KEY });
        if known.is_empty() {
            return Ok(Arc::new(StringViewArray::new_null(keys.len())));
        }
        take(dictionary.values(), &kind.array(keys), None).map_err(|error| StoreError::Invalid(error.to_string()))
    }

    fn damaged(self, run: &Run, reason: impl ToString) -> StoreError {
        self.0.segments()[run.segment].file.damaged(reason.to_string())
    }
}

fn plain_values(chunk: &Chunk<'_>, block: usize, kind: &ColumnType) -> Result<Option<ArrayRef>> {
    let PlainBlock { ends, bytes, nulls } = chunk.plain(block)?;
    if *kind == ColumnType::Text {
        return Ok(strings(&ends, bytes, nulls).map(|text| Arc::new(StringViewArray::from(&text)) as _));
    }
    let numbers = bytes.as_chunks().0.iter().map(|&number| i128::from_le_bytes(number));
    Ok(match kind {
        _ if numbers.len() != ends.len() => None,
        ColumnType::Decimal { .. } => {
            Some(Arc::new(Decimal128Array::new(numbers.collect(), nulls).with_data_type(kind.arrow())))
        }
        ColumnType::Integer => Some(Arc::new(Int64Array::new(numbers.map(|number| number as i64).collect(), nulls))),
        _ => None,
    })
}
