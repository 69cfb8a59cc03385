//! Tables that are looked up by a unique key.

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray, new_null_array};
use arrow::compute::concat;
use ciss_block_store::{Rows, Run, Table};
use ciss_plan::{ColumnType, KeyRange, NULL_KEY};
use hashbrown::{HashMap, HashTable};

use crate::Result;

/// A larger table is not held in memory for look-ups.
const MAX_DIMENSION_ROWS: u64 = 1 << 26;

/// One snapshot of a table, with the indexes that joins have built on it.
#[derive(Debug)]
pub struct Snapshot {
    table: Arc<Table>,
    dimensions: Vec<OnceLock<Option<Arc<Dimension>>>>,
}

impl Snapshot {
    /// Wraps a table.
    pub fn new(table: Table) -> Self {
        Self { dimensions: table.layout().columns.iter().map(|_| OnceLock::new()).collect(), table: Arc::new(table) }
    }

    /// The table.
    pub fn table(&self) -> &Arc<Table> {
        &self.table
    }

    /// The table indexed by a column, if reading all of it shows that no key occurs twice.
    pub fn dimension(&self, key_column: usize) -> Result<Option<Arc<Dimension>>> {
        cached(&self.dimensions[key_column], || Ok(Dimension::build(&self.table, key_column)?.map(Arc::new))).cloned()
    }
}

fn cached<T>(cell: &OnceLock<T>, build: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => build().map(|value| cell.get_or_init(|| value)),
    }
}

/// A table with a *slot* for each key, and its columns by slot. The last slot stands for a key with no row.
#[derive(Debug)]
pub struct Dimension {
    table: Arc<Table>,
    pieces: Vec<Run>,
    key_column: usize,
    index: Index,
    missing: u32,
    columns: Vec<OnceLock<Slots>>,
}

#[derive(Debug)]
enum Index {
    /// A key's slot is its offset from the least, so that a look-up is one memory access.
    Dense {
        least: i64,
        taken: Vec<u64>,
        full: bool,
    },
    /// Otherwise slots are row numbers.
    Sparse(HashMap<i64, u32>),
    Text {
        keys: StringViewArray,
        rows: HashTable<u32>,
        hasher: foldhash::fast::RandomState,
    },
}

/// One column's values by slot.
#[derive(Debug)]
enum Slots {
    /// One more than the offset from the least key, or zero for NULL. The narrower, the more stays in the cache.
    Bytes(i64, Vec<u8>),
    Shorts(i64, Vec<u16>),
    Keys(Vec<i64>),
    /// Values without keys, by row, and the row of each slot.
    Plain(ArrayRef, Vec<u32>),
}

impl Dimension {
    fn build(table: &Arc<Table>, key_column: usize) -> Result<Option<Self>> {
        let (summary, kind) = (table.column(key_column)?, &table.layout().columns[key_column].kind);
        let (range, rows, pieces) = (summary.range, table.rows(), table.pieces()?);
        let too_few_keys = summary.keyed && !range.nulls && range.span() < rows;
        if rows > MAX_DIMENSION_ROWS || too_few_keys || *kind == ColumnType::Float {
            return Ok(None);
        }
        table.prefetch(pieces.iter(), &[key_column])?;
        let mut unique = true;
        let (index, missing) = if *kind == ColumnType::Text {
            let keys = whole_column(table, &pieces, key_column)?.as_string_view().clone();
            let (mut found, hasher) = (HashTable::with_capacity(keys.len()), foldhash::fast::RandomState::default());
            for (row, key) in keys.iter().enumerate().filter_map(|(row, key)| Some((row as u32, key?))) {
                unique &= found.find(hasher.hash_one(key), |&other| keys.value(other as usize) == key).is_none();
                if !unique {
                    break;
                }
                found.insert_unique(hasher.hash_one(key), row, |&other| hasher.hash_one(keys.value(other as usize)));
            }
            (Index::Text { keys, rows: found, hasher }, rows)
        } else if !summary.keyed {
            return Ok(None);
        } else if range.span() <= 8 * rows {
            let (mut taken, mut count) = (vec![0u64; range.span() as usize / 64 + 1], 0);
            for run in &pieces {
                for key in
                    Rows(table).keys(run, key_column)?.into_iter().filter(|key| (range.min..=range.max).contains(key))
                {
                    let slot = key.abs_diff(range.min) as usize;
                    unique &= taken[slot / 64] >> (slot % 64) & 1 == 0;
                    taken[slot / 64] |= 1 << (slot % 64);
                    count += 1;
                }
            }
            (Index::Dense { least: range.min, taken, full: count == range.span() }, range.span())
        } else {
            let (mut found, mut row) = (HashMap::with_capacity(rows as usize), 0);
            for run in &pieces {
                for key in Rows(table).keys(run, key_column)? {
                    unique &= key == NULL_KEY || found.insert(key, row).is_none();
                    row += 1;
                }
            }
            (Index::Sparse(found), rows)
        };
        let columns = table.layout().columns.iter().map(|_| OnceLock::new()).collect();
        Ok(unique.then(|| Self { table: table.clone(), pieces, key_column, index, missing: missing as u32, columns }))
    }

    /// The table.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// Whether every key in `range` has a row.
    pub(crate) fn has_all(&self, range: KeyRange) -> bool {
        matches!(self.index, Index::Dense { least, full: true, .. }
            if !range.nulls && range.min >= least && range.max.abs_diff(least) < self.missing.into())
    }

    pub(crate) fn has_text_key(&self) -> bool {
        matches!(self.index, Index::Text { .. })
    }

    #[inline(always)]
    pub(crate) fn slot_of_key(&self, key: i64) -> u32 {
        match &self.index {
            Index::Dense { least, .. } if key >= *least => key.abs_diff(*least).min(self.missing.into()) as u32,
            Index::Sparse(rows) => rows.get(&key).copied().unwrap_or(self.missing),
            _ => self.missing,
        }
    }

    pub(crate) fn slot_of_text(&self, key: Option<&str>) -> u32 {
        let (Index::Text { keys, rows, hasher }, Some(key)) = (&self.index, key) else { return self.missing };
        rows.find(hasher.hash_one(key), |&row| keys.value(row as usize) == key).copied().unwrap_or(self.missing)
    }

    /// Replaces each slot with the key that a column has there.
    #[inline(always)]
    pub(crate) fn keys(&self, column: usize, slots: &mut [i64]) -> Result<()> {
        let widen = |least: i64, stored: u16| if stored == 0 { NULL_KEY } else { least + i64::from(stored - 1) };
        if let (Index::Dense { least, taken, .. }, true) = (&self.index, column == self.key_column) {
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
        if !self.table.column(column)?.keyed
            && let Slots::Plain(values, rows) = self.column(column)?
        {
            let rows: arrow::array::UInt32Array = slots.iter().map(|&slot| rows[slot as usize]).collect();
            return Ok(arrow::compute::take(values, &rows, None)?);
        }
        self.keys(column, &mut slots)?;
        Ok(Rows(&self.table).values(column, slots)?)
    }

    fn column(&self, column: usize) -> Result<&Slots> {
        cached(&self.columns[column], || {
            self.table.prefetch(self.pieces.iter(), &[column])?;
            let summary = self.table.column(column)?;
            let (least, keys) = (summary.range.min, |run: &Run, _| Ok(Rows(&self.table).keys(run, column)?));
            let narrow = |key: i64| if key == NULL_KEY { 0 } else { key.wrapping_sub(least).wrapping_add(1) };
            Ok(match summary.range.span() {
                _ if !summary.keyed => {
                    let numbered = |run: &Run, first: i64| Ok((first..first + run.rows.len() as i64).collect());
                    let rows = self.by_slot(self.table.rows() as u32, numbered, |row| row as u32)?;
                    Slots::Plain(whole_column(&self.table, &self.pieces, column)?, rows)
                }
                ..0x100 => Slots::Bytes(least, self.by_slot(0, keys, |key| narrow(key) as u8)?),
                0x100..0x10000 => Slots::Shorts(least, self.by_slot(0, keys, |key| narrow(key) as u16)?),
                _ => Slots::Keys(self.by_slot(NULL_KEY, keys, |key| key)?),
            })
        })
    }

    /// Puts each row's value in its slot. `read` gives those of a piece, whose first row's number it is told.
    fn by_slot<T: Copy>(
        &self,
        absent: T,
        read: impl Fn(&Run, i64) -> Result<Vec<i64>>,
        store: impl Fn(i64) -> T,
    ) -> Result<Vec<T>> {
        let (mut slots, mut first) = (vec![absent; self.missing as usize + 1], 0);
        for run in &self.pieces {
            let values = read(run, first as i64)?.into_iter().map(&store);
            if matches!(self.index, Index::Dense { .. }) {
                let keys = Rows(&self.table).keys(run, self.key_column)?;
                keys.into_iter().zip(values).for_each(|(key, value)| slots[self.slot_of_key(key) as usize] = value);
            } else {
                slots.iter_mut().skip(first).zip(values).for_each(|(slot, value)| *slot = value);
            }
            first += run.rows.len();
        }
        slots[self.missing as usize] = absent;
        Ok(slots)
    }
}

/// All of a column, and one NULL after it.
fn whole_column(table: &Table, pieces: &[Run], column: usize) -> Result<ArrayRef> {
    let mut parts = pieces.iter().map(|run| Rows(table).array(run, column)).collect::<Result<Vec<_>, _>>()?;
    parts.push(new_null_array(table.schema().field(column).data_type(), 1));
    Ok(concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}
