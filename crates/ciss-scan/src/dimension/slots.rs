//! One column of a dimension, by slot.

use std::sync::Arc;

use arrow::array::{ArrayRef, new_null_array};
use arrow::compute::concat;
use ciss_block_store::Rows;
use ciss_plan::NULL_KEY;

use super::index::{Index, STEP_ROWS};
use super::{Builder, KeyedTable};
use crate::Result;

#[derive(Debug)]
pub(super) enum Slots {
    /// One more than the offset from the least key, or zero for NULL. The narrower, the more stays in the cache.
    Bytes(i64, Vec<u8>),
    Shorts(i64, Vec<u16>),
    Keys(Vec<i64>),
    /// Values without keys, by row and then one NULL, and the row of each slot.
    Plain(ArrayRef, Vec<u32>),
}

#[derive(Debug)]
pub(super) struct SlotsBuilder {
    keyed: Arc<KeyedTable>,
    column: usize,
    slots: Slots,
    /// The values of each piece, if they have no keys.
    plain_parts: Vec<ArrayRef>,
    pieces_read: usize,
    rows_read: usize,
}

impl SlotsBuilder {
    pub fn new(keyed: &Arc<KeyedTable>, column: usize) -> Result<Self> {
        let table = &keyed.table;
        table.prefetch(keyed.pieces.iter(), &[column])?;
        let summary = table.column(column)?;
        let count = keyed.missing as usize + 1;
        let slots = match summary.range.span() {
            _ if !summary.keyed => Slots::Plain(
                new_null_array(table.schema().field(column).data_type(), 1),
                vec![table.rows() as u32; count],
            ),
            ..0x100 => Slots::Bytes(summary.range.min, vec![0; count]),
            0x100..0x10000 => Slots::Shorts(summary.range.min, vec![0; count]),
            _ => Slots::Keys(vec![NULL_KEY; count]),
        };
        Ok(Self { keyed: keyed.clone(), column, slots, plain_parts: Vec::new(), pieces_read: 0, rows_read: 0 })
    }

    fn add_piece(&mut self) -> Result<()> {
        let keyed = &*self.keyed;
        let rows = Rows(&keyed.table);
        let run = &keyed.pieces[self.pieces_read];
        let numbers = self.rows_read as u32..(self.rows_read + run.rows.len()) as u32;
        let places: Vec<u32> = match keyed.index {
            Index::Dense { .. } => {
                rows.keys(run, keyed.key_column)?.into_iter().map(|key| keyed.slot_of_key(key)).collect()
            }
            _ => numbers.clone().collect(),
        };
        let keys = || rows.keys(run, self.column).map(Vec::into_iter);
        let narrow = |least: i64, key: i64| if key == NULL_KEY { 0 } else { key.wrapping_sub(least).wrapping_add(1) };
        match &mut self.slots {
            Slots::Bytes(least, slots) => place(slots, &places, keys()?.map(|key| narrow(*least, key) as u8)),
            Slots::Shorts(least, slots) => place(slots, &places, keys()?.map(|key| narrow(*least, key) as u16)),
            Slots::Keys(slots) => place(slots, &places, keys()?),
            Slots::Plain(_, slots) => {
                self.plain_parts.push(rows.array(run, self.column)?);
                place(slots, &places, numbers);
            }
        }
        self.rows_read += run.rows.len();
        self.pieces_read += 1;
        Ok(())
    }
}

/// Puts each value in its slot. The last slot stays empty, though rows whose key is NULL point to it.
fn place<T: Copy>(slots: &mut [T], places: &[u32], values: impl Iterator<Item = T>) {
    let last = slots.len() - 1;
    let absent = slots[last];
    places.iter().zip(values).for_each(|(&place, value)| slots[place as usize] = value);
    slots[last] = absent;
}

impl Builder for SlotsBuilder {
    type Built = Slots;

    fn step(&mut self) -> Result<bool> {
        let enough = self.rows_read + STEP_ROWS;
        while self.pieces_read < self.keyed.pieces.len() && self.rows_read < enough {
            self.add_piece()?;
        }
        Ok(self.pieces_read < self.keyed.pieces.len())
    }

    fn finish(self) -> Result<Slots> {
        let Slots::Plain(null, rows) = self.slots else { return Ok(self.slots) };
        let parts: Vec<_> = self.plain_parts.iter().chain([&null]).map(AsRef::as_ref).collect();
        Ok(Slots::Plain(concat(&parts)?, rows))
    }
}
