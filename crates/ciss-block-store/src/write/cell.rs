//! The rows of one stratum and level that are still in memory.

use std::collections::BTreeMap;

use ciss_plan::{ColumnType, NULL_KEY};

use super::keys::{Coder, Keyed, Plain};
use super::record::RecordLayout;

pub(super) struct Cell {
    pub records: Vec<Vec<u64>>,
    /// Every row's value in some columns, from the moment that one row has no key there.
    pub plain: BTreeMap<usize, PlainValues>,
    columns: usize,
}

#[derive(Default)]
pub(super) struct PlainValues {
    ends: Vec<usize>,
    bytes: Vec<u8>,
}

impl PlainValues {
    fn push(&mut self, value: &[u8]) {
        self.bytes.extend_from_slice(value);
        self.ends.push(self.bytes.len());
    }

    pub fn get(&self, row: usize) -> &[u8] {
        &self.bytes[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }
}

impl Cell {
    pub fn new(layout: &RecordLayout, columns: usize) -> Self {
        Self { records: vec![Vec::new(); layout.words], plain: BTreeMap::new(), columns }
    }

    pub fn rows(&self) -> usize {
        self.records[0].len()
    }

    /// About the most memory that the rows take, however well their keys pack.
    pub fn bytes(&self) -> usize {
        8 * self.columns * self.rows() + self.other_bytes()
    }

    /// The memory that they take as they are packed now.
    pub fn packed_bytes(&self) -> usize {
        8 * self.records.len() * self.rows() + self.other_bytes()
    }

    fn other_bytes(&self) -> usize {
        let spelled = self.plain.values().map(|plain| 8 * plain.ends.capacity() + plain.bytes.capacity());
        size_of_val(&self.records[..]) + spelled.sum::<usize>()
    }

    /// The bytes of the values that have no key.
    pub fn plain_bytes(&self) -> usize {
        self.plain.values().map(|plain| plain.bytes.len()).sum()
    }

    /// Spells out the values of the rows that so far have only keys.
    fn spell_out(&mut self, column: usize, layout: &RecordLayout, coder: &Coder) -> &mut PlainValues {
        let plain = self.plain.entry(column).or_default();
        let mut keys = Vec::new();
        layout.get(column, &self.records, plain.ends.len(), &mut keys);
        for key in keys {
            match coder.column.kind {
                ColumnType::Text if key == NULL_KEY => plain.push(&[]),
                ColumnType::Text => plain.push(coder.dictionary.bytes_of(key as u32)),
                _ => plain.push(&i128::from(key).to_le_bytes()),
            }
        }
        plain
    }

    /// Appends these rows of a column that has no keys. Their records must follow.
    pub fn append_plain(&mut self, column: usize, from: &Keyed, rows: &[u32], layout: &RecordLayout, coder: &Coder) {
        let Some(values) = &from.plain else { return };
        let plain = self.spell_out(column, layout, coder);
        for row in rows.iter().map(|&row| row as usize) {
            match values {
                Plain::Text(_) if from.keys[row] == NULL_KEY => plain.push(&[]),
                Plain::Text(text) => plain.push(text.value(row).as_bytes()),
                Plain::Numbers(numbers) => plain.push(&numbers.value(row).to_le_bytes()),
            }
        }
    }
}

/// Makes each column wholly keyed or wholly plain across the cells of one piece.
pub(super) fn settle(cells: &mut [(u8, Cell)], layout: &RecordLayout, coders: &[Coder]) {
    for (column, coder) in coders.iter().enumerate() {
        if cells.iter().any(|(_, cell)| cell.plain.contains_key(&column)) {
            for (_, cell) in cells.iter_mut() {
                cell.spell_out(column, layout, coder);
            }
        }
    }
}
