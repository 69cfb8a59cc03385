//! The stamps that a segment does not store, as columns of constant blocks.

use std::sync::OnceLock;

use super::format::{BlockEntry, PieceEntry};
use super::{Chunk, Segment};
use crate::{BLOCK_ROWS, Layout, Result, SegmentRef, Stamp};

#[derive(Debug)]
pub(super) struct Constants {
    first_column: usize,
    /// Each stamp's key, with the entries of the blocks of the longest piece.
    stamps: [(i64, OnceLock<Vec<BlockEntry>>); 2],
}

impl Constants {
    pub fn new(reference: &SegmentRef, layout: &Layout) -> Self {
        let versions = [reference.added, reference.removed.unwrap_or(Stamp::NEVER)];
        let stamps = versions.map(|version| (version.min(Stamp::NEVER) as i64, OnceLock::new()));
        Self { first_column: layout.own_columns(), stamps }
    }

    /// Whether a file with so many columns has the table's own, and after them at most the stamps.
    pub fn complete(&self, columns: usize) -> bool {
        (self.first_column..=self.first_column + self.stamps.len()).contains(&columns)
    }

    pub fn key(&self, column: usize) -> i64 {
        self.stamps[column - self.first_column].0
    }
}

impl Segment {
    pub(super) fn constant_chunk(&self, rows: usize, column: usize) -> Result<Chunk<'_>> {
        let (key, entries) = &self.constants.stamps[column - self.constants.first_column];
        let entries = match entries.get() {
            Some(entries) => entries,
            None => {
                let pieces: &[PieceEntry] = self.file.all(self.footer.pieces)?;
                let longest = pieces.iter().map(|piece| piece.rows as usize).max().unwrap_or(0);
                let entry = BlockEntry { min: *key, max: *key, ..BlockEntry::default() };
                entries.get_or_init(|| vec![entry; longest.div_ceil(BLOCK_ROWS)])
            }
        };
        Ok(Chunk::constant(&self.file, rows, &entries[..rows.div_ceil(BLOCK_ROWS)]))
    }
}
