//! What a load adds or removes.

use arrow::array::RecordBatch;
use ciss_block_store::Layout;

use crate::history::RunningTotal;
use crate::{MeasureTotal, Result};

/// A count of rows, and their sum of each measure.
pub(super) struct RowTotals {
    pub rows: u64,
    totals: Vec<RunningTotal>,
}

impl RowTotals {
    pub fn new(layout: &Layout) -> Self {
        Self { rows: 0, totals: vec![RunningTotal::ZERO; layout.measures.len()] }
    }

    pub fn add(&mut self, layout: &Layout, batch: &RecordBatch) -> Result<()> {
        self.rows += batch.num_rows() as u64;
        for (total, &column) in self.totals.iter_mut().zip(&layout.measures) {
            total.add(batch.column(column))?;
        }
        Ok(())
    }

    pub fn totals(&self, layout: &Layout) -> Vec<MeasureTotal> {
        self.totals.iter().zip(&layout.measures).map(|(total, &column)| total.of(&layout.columns[column])).collect()
    }
}
