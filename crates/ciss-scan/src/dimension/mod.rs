//! Tables that are looked up by a unique key.

mod gradual;
mod index;
mod slots;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use ciss_block_store::{Rows, Run, Table};
use ciss_plan::{KeyRange, NULL_KEY};

pub(crate) use self::gradual::{Builder, Gradual};
use self::index::Index;
pub(crate) use self::index::IndexBuilder;
use self::slots::{Slots, SlotsBuilder};
use crate::{Interrupt, Result};

/// A table with a *slot* for each key, and its columns by slot. The last slot stands for a key with no row.
#[derive(Debug)]
pub struct Dimension {
    keyed: Arc<KeyedTable>,
    columns: Vec<Gradual<SlotsBuilder>>,
}

/// A table and the index of its key.
#[derive(Debug)]
struct KeyedTable {
    table: Arc<Table>,
    pieces: Vec<Run>,
    key_column: usize,
    index: Index,
    missing: u32,
}

impl KeyedTable {
    #[inline(always)]
    fn slot_of_key(&self, key: i64) -> u32 {
        match &self.index {
            Index::Dense { least, .. } if key >= *least => key.abs_diff(*least).min(self.missing.into()) as u32,
            Index::Sparse(rows) => rows.get(&key).copied().unwrap_or(self.missing),
            _ => self.missing,
        }
    }
}

impl Dimension {
    /// The table.
    pub fn table(&self) -> &Table {
        &self.keyed.table
    }

    /// Whether every key in `range` has a row.
    pub(crate) fn has_all(&self, range: KeyRange) -> bool {
        let Index::Dense { least, count, .. } = self.keyed.index else { return false };
        let has_no_gaps = count == u64::from(self.keyed.missing);
        has_no_gaps && !range.nulls && range.min >= least && range.max.abs_diff(least) < count
    }

    pub(crate) fn has_text_key(&self) -> bool {
        matches!(self.keyed.index, Index::Text(_))
    }

    #[inline(always)]
    pub(crate) fn slot_of_key(&self, key: i64) -> u32 {
        self.keyed.slot_of_key(key)
    }

    pub(crate) fn slot_of_text(&self, key: Option<&str>) -> u32 {
        let Index::Text(index) = &self.keyed.index else { return self.keyed.missing };
        key.and_then(|key| index.row_of(key)).unwrap_or(self.keyed.missing)
    }

    /// Replaces each slot with the key that a column has there.
    #[inline(always)]
    pub(crate) fn keys(&self, column: usize, slots: &mut [i64]) -> Result<()> {
        let widen = |least: i64, stored: u16| if stored == 0 { NULL_KEY } else { least + i64::from(stored - 1) };
        if let Index::Dense { least, taken, .. } = &self.keyed.index
            && column == self.keyed.key_column
        {
            let key =
                |slot: usize| if taken[slot / 64] >> (slot % 64) & 1 == 1 { least + slot as i64 } else { NULL_KEY };
            slots.iter_mut().for_each(|slot| *slot = key(*slot as usize));
            return Ok(());
        }
        match self.column(column)? {
            Slots::Bytes(least, stored) => {
                slots.iter_mut().for_each(|slot| *slot = widen(*least, stored[*slot as usize].into()))
            }
            Slots::Shorts(least, stored) => {
                slots.iter_mut().for_each(|slot| *slot = widen(*least, stored[*slot as usize]))
            }
            Slots::Keys(keys) => slots.iter_mut().for_each(|slot| *slot = keys[*slot as usize]),
            // Such a column is only ever tested for NULL.
            Slots::Plain(values, rows) => {
                slots
                    .iter_mut()
                    .for_each(|slot| *slot = if values.is_null(rows[*slot as usize] as usize) { NULL_KEY } else { 0 });
            }
        }
        Ok(())
    }

    /// The values that a column has in these slots.
    pub(crate) fn values(&self, column: usize, mut slots: Vec<i64>) -> Result<ArrayRef> {
        if !self.table().column(column)?.keyed
            && let Slots::Plain(values, rows) = self.column(column)?
        {
            let rows: arrow::array::UInt32Array = slots.iter().map(|&slot| rows[slot as usize]).collect();
            return Ok(arrow::compute::take(values, &rows, None)?);
        }
        self.keys(column, &mut slots)?;
        Ok(Rows(self.table()).values(column, slots)?)
    }

    /// Reads a column into its slots, unless a slot is all that it takes to know the value.
    pub(crate) fn load(&self, column: usize, interrupt: &Interrupt) -> Result<()> {
        if matches!(self.keyed.index, Index::Dense { .. }) && column == self.keyed.key_column {
            return Ok(());
        }
        self.built(column, interrupt).map(drop)
    }

    #[inline]
    fn column(&self, column: usize) -> Result<&Slots> {
        self.columns[column].get().map_or_else(|| self.built(column, &Interrupt::default()), Ok)
    }

    fn built(&self, column: usize, interrupt: &Interrupt) -> Result<&Slots> {
        self.columns[column].build(|| SlotsBuilder::new(&self.keyed, column), interrupt)
    }
}
