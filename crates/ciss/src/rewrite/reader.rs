//! Reading whole pieces in order to write them again.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, DictionaryArray, Int32Array, RecordBatch};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use ciss_block_store::{Rows, Run, Table};

use crate::Result;

/// It leaves text in its codes, so that a writer looks each word up once and not for every row.
pub(super) struct PieceReader<'a> {
    table: &'a Table,
    columns: Vec<usize>,
    /// The dictionary of each column whose values all have codes.
    words: Vec<Option<ArrayRef>>,
}

impl<'a> PieceReader<'a> {
    /// One of the table's first `width` columns.
    pub fn new(table: &'a Table, width: usize) -> Result<Self> {
        let words_of = |column| {
            let summary = table.column(column)?;
            match &summary.dictionary {
                Some(dictionary) if summary.keyed => Ok(Some(cast(dictionary.values(), &DataType::Utf8)?)),
                _ => Ok(None),
            }
        };
        Ok(Self { table, columns: (0..width).collect(), words: (0..width).map(words_of).collect::<Result<_>>()? })
    }

    pub fn read(&self, run: &Run) -> Result<RecordBatch> {
        self.table.read_ahead(run, &self.columns)?;
        self.table.prefetch([run].into_iter(), &self.columns)?;
        let named = |&column: &usize| Ok((&self.table.layout().columns[column].name, self.array(run, column)?));
        let arrays = self.columns.iter().map(named).collect::<Result<Vec<_>>>()?;
        self.table.release(run)?;
        Ok(RecordBatch::try_from_iter(arrays)?)
    }

    fn array(&self, run: &Run, column: usize) -> Result<ArrayRef> {
        let Some(words) = &self.words[column] else { return Ok(Rows(self.table).array(run, column)?) };
        let keys = Rows(self.table).keys(run, column)?;
        let known = 0..words.len() as i64;
        let present = NullBuffer::new(BooleanBuffer::collect_bool(keys.len(), |row| known.contains(&keys[row])));
        let nulls = Some(present).filter(|present| present.null_count() > 0);
        let codes = Int32Array::new(keys.iter().map(|&key| key as i32).collect(), nulls);
        Ok(Arc::new(DictionaryArray::try_new(codes, words.clone())?))
    }
}
