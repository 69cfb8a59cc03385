//! The rows of one stratum and level that are still in memory.

use ciss_plan::{ColumnType, NULL_KEY};

use super::keys::{Coder, Keyed, Plain};

pub(super) struct Cell {
    pub columns: Vec<CellColumn>,
    rows: usize,
    bytes: usize,
}

#[derive(Default)]
pub(super) struct CellColumn {
    pub keys: Vec<i64>,
    /// Every row's value, from the moment that one row has no key.
    pub plain: Option<PlainValues>,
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

impl CellColumn {
    fn bytes(&self) -> usize {
        8 * self.keys.capacity()
            + self.plain.as_ref().map_or(0, |plain| 8 * plain.ends.capacity() + plain.bytes.capacity())
    }

    /// Spells out the values of the rows that so far have only keys.
    fn spell_out(&mut self, coder: &Coder) -> &mut PlainValues {
        let plain = self.plain.get_or_insert_default();
        for &key in &self.keys[plain.ends.len()..] {
            match coder.column.kind {
                ColumnType::Text if key == NULL_KEY => plain.push(&[]),
                ColumnType::Text => plain.push(coder.dictionary.bytes_of(key as u32)),
                _ => plain.push(&i128::from(key).to_le_bytes()),
            }
        }
        plain
    }
}

impl Cell {
    pub fn new(columns: usize) -> Self {
        Self { columns: (0..columns).map(|_| CellColumn::default()).collect(), rows: 0, bytes: 0 }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Notes that every column has gained `rows` rows, and returns how many there now are.
    pub fn count(&mut self, rows: usize) -> usize {
        self.rows += rows;
        self.rows
    }

    /// Appends these rows of one column, and returns how many bytes that took.
    #[inline]
    pub fn append(&mut self, index: usize, from: &Keyed, rows: &[u32], coder: &Coder) -> usize {
        let column = &mut self.columns[index];
        let before = column.bytes();
        if let Some(values) = &from.plain {
            let plain = column.spell_out(coder);
            for row in rows.iter().map(|&row| row as usize) {
                match values {
                    Plain::Text(_) if from.keys[row] == NULL_KEY => plain.push(&[]),
                    Plain::Text(text) => plain.push(text.value(row).as_bytes()),
                    Plain::Numbers(numbers) => plain.push(&numbers.value(row).to_le_bytes()),
                }
            }
        }
        column.keys.extend(rows.iter().map(|&row| from.keys[row as usize]));
        let grown = column.bytes() - before;
        self.bytes += grown;
        grown
    }
}

/// Makes each column wholly keyed or wholly plain across the cells of one piece.
pub(super) fn settle(cells: &mut [(u8, Cell)], coders: &[Coder]) {
    for (index, coder) in coders.iter().enumerate() {
        if cells.iter().any(|(_, cell)| cell.columns[index].plain.is_some()) {
            cells.iter_mut().for_each(|(_, cell)| _ = cell.columns[index].spell_out(coder));
        }
    }
}
