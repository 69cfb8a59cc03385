//! From a dimension's key to its slot.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::AsArray;
use ciss_block_store::{Rows, Run, Table};
use ciss_plan::{ColumnType, NULL_KEY};
use hashbrown::{HashMap, HashTable};

use super::{Builder, Dimension, Gradual};
use crate::Result;

/// A larger table is not held in memory for look-ups.
const MAX_DIMENSION_ROWS: u64 = 1 << 26;
/// A step reads pieces until it has this many rows, which takes about a millisecond.
pub(super) const STEP_ROWS: usize = 1 << 16;

#[derive(Debug)]
pub(super) enum Index {
    /// A key's slot is its offset from the least, so that a look-up is one memory access.
    Dense {
        least: i64,
        taken: Vec<u64>,
        count: u64,
    },
    /// Otherwise slots are row numbers.
    Sparse(HashMap<i64, u32>),
    Text(TextIndex),
}

#[derive(Debug, Default)]
pub(super) struct TextIndex {
    text: String,
    /// Where each row's key begins in `text`, and where the last ends.
    bounds: Vec<usize>,
    rows: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
}

impl TextIndex {
    fn with_capacity(rows: usize) -> Self {
        Self { bounds: vec![0], rows: HashTable::with_capacity(rows), ..Self::default() }
    }

    #[inline]
    pub fn row_of(&self, key: &str) -> Option<u32> {
        self.rows.find(self.hasher.hash_one(key), |&row| key_at(&self.text, &self.bounds, row) == key).copied()
    }

    /// Adds the next row, and says whether its key is new or NULL.
    fn push(&mut self, key: Option<&str>) -> bool {
        let row = self.bounds.len() as u32 - 1;
        let is_new = key.is_none_or(|key| self.row_of(key).is_none());
        let Self { text, bounds, rows, hasher } = self;
        text.push_str(key.unwrap_or_default());
        bounds.push(text.len());
        if let Some(key) = key {
            rows.insert_unique(hasher.hash_one(key), row, |&other| hasher.hash_one(key_at(text, bounds, other)));
        }
        is_new
    }
}

#[inline]
fn key_at<'a>(text: &'a str, bounds: &[usize], row: u32) -> &'a str {
    &text[bounds[row as usize]..bounds[row as usize + 1]]
}

#[derive(Debug)]
pub(crate) struct IndexBuilder {
    table: Arc<Table>,
    key_column: usize,
    pieces: Vec<Run>,
    pieces_read: usize,
    rows_read: usize,
    /// `None` once the column is known not to serve as a key.
    index: Option<Index>,
}

impl IndexBuilder {
    pub fn new(table: &Arc<Table>, key_column: usize) -> Result<Self> {
        let summary = table.column(key_column)?;
        let range = summary.range;
        let rows = table.rows();
        let too_few_keys = summary.keyed && !range.nulls && range.span() < rows;
        let index = match table.layout().columns[key_column].kind {
            _ if rows > MAX_DIMENSION_ROWS || too_few_keys => None,
            ColumnType::Float => None,
            ColumnType::Text => Some(Index::Text(TextIndex::with_capacity(rows as usize))),
            _ if !summary.keyed => None,
            _ if range.span() <= 8 * rows => {
                Some(Index::Dense { least: range.min, taken: vec![0; range.span() as usize / 64 + 1], count: 0 })
            }
            _ => Some(Index::Sparse(HashMap::with_capacity(rows as usize))),
        };
        let pieces = if index.is_some() { table.pieces()? } else { Vec::new() };
        table.prefetch(pieces.iter(), &[key_column])?;
        Ok(Self { table: table.clone(), key_column, pieces, pieces_read: 0, rows_read: 0, index })
    }

    /// Adds the keys of the next piece, and says whether they are all new.
    fn add_piece(&mut self) -> Result<bool> {
        let rows = Rows(&self.table);
        let run = &self.pieces[self.pieces_read];
        let mut are_new = true;
        match &mut self.index {
            Some(Index::Text(index)) => {
                are_new = rows.array(run, self.key_column)?.as_string_view().iter().all(|key| index.push(key));
            }
            Some(Index::Dense { least, taken, count }) => {
                let range = self.table.column(self.key_column)?.range;
                let keys = rows.keys(run, self.key_column)?;
                for key in keys.into_iter().filter(|key| (range.min..=range.max).contains(key)) {
                    let slot = key.abs_diff(*least) as usize;
                    are_new &= taken[slot / 64] >> (slot % 64) & 1 == 0;
                    taken[slot / 64] |= 1 << (slot % 64);
                    *count += 1;
                }
            }
            Some(Index::Sparse(slots)) => {
                for (row, key) in (self.rows_read as u32..).zip(rows.keys(run, self.key_column)?) {
                    are_new &= key == NULL_KEY || slots.insert(key, row).is_none();
                }
            }
            None => {}
        }
        self.rows_read += run.rows.len();
        self.pieces_read += 1;
        Ok(are_new)
    }

    fn is_unfinished(&self) -> bool {
        self.index.is_some() && self.pieces_read < self.pieces.len()
    }
}

impl Builder for IndexBuilder {
    type Built = Option<Arc<Dimension>>;

    fn step(&mut self) -> Result<bool> {
        let enough = self.rows_read + STEP_ROWS;
        while self.is_unfinished() && self.rows_read < enough {
            if !self.add_piece()? {
                self.index = None;
            }
        }
        Ok(self.is_unfinished())
    }

    fn finish(self) -> Result<Self::Built> {
        let Self { table, key_column, pieces, index: Some(index), .. } = self else { return Ok(None) };
        let slots =
            if matches!(index, Index::Dense { .. }) { table.column(key_column)?.range.span() } else { table.rows() };
        let columns = table.layout().columns.iter().map(|_| Gradual::default()).collect();
        let keyed = Arc::new(super::KeyedTable { table, pieces, key_column, index, missing: slots as u32 });
        Ok(Some(Arc::new(Dimension { keyed, columns })))
    }
}
