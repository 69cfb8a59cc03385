//! Turns a stream of rows into segment files, in one pass and bounded memory.
//!
//! Rows are dealt into *cells*, one for each stratum and level. A cell that grows large is sorted, packed and written
//! as a piece of a *body* file at once. The thin cells stay in memory to the end, and become the *head* file.

mod bodies;
mod cell;
mod cells;
mod cuts;
mod directory;
mod encoders;
mod ending;
mod file;
mod files;
mod indexing;
mod keeper;
mod keys;
mod order;
mod piece;
mod record;

use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use ciss_plan::LEVELS;

use self::cell::Cell;
use self::cells::Cells;
use self::cuts::Cuts;
use self::encoders::Encoders;
use self::files::{Files, TotalsGo};
pub(crate) use self::keeper::write_keeper;
use self::keys::{Coder, Keyed};
pub use self::order::clustered_order;
use self::piece::PieceRows;
use crate::folder::Folder;
use crate::{Layout, Levels, MAX_TOTALLED_KEYS, Result, Stamp, StoreError, Table, UnusedWords};

/// Rows dealt at a time: enough to give most cells several, few enough to stay in the processor's cache.
const DEAL_ROWS: usize = 1 << 15;
/// In a wide table, only as many as have this many values.
const DEAL_VALUES: usize = 1 << 22;
/// A cell is written when it has this many rows, or this many bytes of values without keys.
const PIECE_ROWS: usize = 1 << 17;
const PIECE_PLAIN_BYTES: usize = 32 << 20;
/// Past this, the largest cells are written early.
const CELL_MEMORY: usize = 512 << 20;
/// A head holds about this many of each stratum's deepest rows.
const HEAD_ROWS: usize = 1 << 16;

/// Writes rows as new segments: a head, and for many rows a body or several.
pub struct SegmentWriter {
    layout: Arc<Layout>,
    coders: Vec<Coder>,
    cells: Cells,
    encoders: Encoders,
    files: Files,
    cuts: Cuts,
    /// Whether rows come in the order of their load, so that a body may end at any of them.
    cuts_anywhere: bool,
    /// Where totals go, if that does not follow from the cuts.
    totals_go: Option<TotalsGo>,
    head_rows: usize,
    /// The rows of the table that these will be part of, as far as they are known, and its least number of strata.
    table_rows: u64,
    table_strata: usize,
    /// Totals are kept for the columns whose keys span no more than this.
    totalled_span: u64,
    /// The columns whose dictionaries have been seen to be full.
    has_overflowed: Vec<bool>,
}

impl SegmentWriter {
    pub(crate) fn new(folder: Folder, layout: &Layout, beside: Option<&Table>) -> Result<Self> {
        if layout.columns.is_empty() {
            return Err(StoreError::Invalid("a table needs a column".into()));
        }
        if !layout.is_consistent() {
            return Err(StoreError::Invalid("measures must be numeric columns of the table".into()));
        }
        let mut coders = Coder::for_columns(&layout.columns);
        for (column, coder) in coders.iter_mut().enumerate().take(layout.own_columns()) {
            if let Some(table) = beside
                && let Some(known) = &table.column(column)?.dictionary
                && known.values().len() as u64 <= MAX_TOTALLED_KEYS
            {
                coder.dictionary.add_all(known.values().iter().flatten());
            }
        }
        let layout = Arc::new(layout.clone());
        Ok(Self {
            encoders: Encoders::new(layout.clone(), &folder.pool),
            files: Files::new(folder, layout.clone()),
            cells: Cells::new(coders.len()),
            has_overflowed: vec![false; coders.len()],
            layout,
            coders,
            cuts: Cuts::new(),
            cuts_anywhere: true,
            totals_go: None,
            head_rows: HEAD_ROWS,
            table_rows: beside.map_or(0, Table::rows),
            table_strata: beside.map_or(0, |table| table.strata().len()),
            totalled_span: MAX_TOTALLED_KEYS,
        })
    }

    /// A writer that is one of many: its dictionaries begin with these words, and its head, soon merged, is thin.
    pub(crate) fn for_task(mut self, words: &[Vec<String>]) -> Self {
        for (coder, words) in self.coders.iter_mut().zip(words) {
            coder.dictionary.add_all(words.iter().map(String::as_str));
        }
        // A task cannot know how large the table will be, so it keeps every total.
        Self { head_rows: HEAD_ROWS / 16, table_rows: u64::MAX, ..self }
    }

    /// A writer of rows from this table. They come stratum by stratum, so their records would otherwise keep growing.
    pub fn with_room_for(mut self, source: &Table) -> Result<Self> {
        for column in 0..self.coders.len() {
            let summary = source.column(column)?;
            // That a live row is never removed says nothing of the versions that removed others.
            if summary.keyed && column != self.layout.column_of(Stamp::Removed) {
                self.cells.make_room(column, summary.range);
            }
        }
        Ok(self)
    }

    /// A writer whose dictionaries do not begin with these words.
    #[must_use]
    pub fn without(mut self, unused: &UnusedWords) -> Self {
        for (column, coder) in self.coders.iter_mut().enumerate() {
            let known = std::mem::take(&mut coder.dictionary).values();
            let used = known.iter().flatten().filter(|word| !unused.has(column, word));
            coder.dictionary.add_all(used);
        }
        self
    }

    /// Adds rows. Their columns must have the layout's types, except that text may be in any of Arrow's forms.
    pub fn push(&mut self, batch: &RecordBatch, levels: &mut impl Levels) -> Result<()> {
        if batch.num_columns() != self.coders.len() {
            return Err(StoreError::Invalid(format!(
                "the rows have {} columns, not {}",
                batch.num_columns(),
                self.coders.len()
            )));
        }
        self.table_rows = self.table_rows.saturating_add(batch.num_rows() as u64);
        let step = DEAL_ROWS.min(DEAL_VALUES / self.coders.len().max(1));
        let mut start = 0;
        while start < batch.num_rows() {
            let mut part = batch.slice(start, step.min(batch.num_rows() - start));
            if self.cuts_anywhere {
                match self.cuts.rows_before_cut(&part) {
                    Some(0) => self.cut(self.head_rows)?,
                    Some(rows) => part = part.slice(0, rows),
                    None => {}
                }
            }
            self.write_before_overflow()?;
            let columns = self.coders.iter_mut().zip(part.columns()).map(|(coder, array)| coder.keys(array));
            let columns = columns.collect::<Result<Vec<_>>>()?;
            let places = self.places(&columns, part.num_rows(), levels);
            self.deal(&columns, &places)?;
            for (coder, column) in self.coders.iter_mut().zip(columns) {
                coder.recycle(column);
            }
            self.cuts.count(&part);
            start += part.num_rows();
        }
        Ok(())
    }

    /// Once a dictionary is full, its column is spelled out in the cells. Rows for which that is too much go out first.
    fn write_before_overflow(&mut self) -> Result<()> {
        let mut longest = 0;
        for (coder, has_overflowed) in self.coders.iter().zip(&mut self.has_overflowed) {
            if !*has_overflowed && coder.is_full() {
                *has_overflowed = true;
                longest += coder.dictionary.longest();
            }
        }
        if longest > 0 && longest * self.cells.rows_at(&self.cells.places()) > CELL_MEMORY {
            self.cells.places().into_iter().try_for_each(|place| self.write_cell(place))?;
        }
        Ok(())
    }

    /// The cell of each row.
    fn places(&self, columns: &[Keyed], rows: usize, levels: &mut impl Levels) -> Vec<u32> {
        let layout = &self.layout;
        let measures: Vec<_> =
            layout.measures.iter().map(|&at| columns[at].numbers(&layout.columns[at].kind)).collect();
        let place =
            |stratum: u16, level: u8| (usize::from(stratum) * LEVELS + usize::from(level).min(LEVELS - 1)) as u32;
        match &measures[..] {
            [only] => {
                (0..rows).map(|row| place(layout.strata.of([only(row)].into_iter()), levels.next_level())).collect()
            }
            all => (0..rows)
                .map(|row| place(layout.strata.of(all.iter().map(|one| one(row))), levels.next_level()))
                .collect(),
        }
    }

    /// Appends each row to its cell, and writes the cells that are full.
    fn deal(&mut self, columns: &[Keyed], places: &[u32]) -> Result<()> {
        let is_full = |cell: &Cell| cell.rows() >= PIECE_ROWS || cell.plain_bytes() > PIECE_PLAIN_BYTES;
        for place in self.cells.deal(columns, &self.coders, places) {
            if self.cells.get(place).is_some_and(is_full) {
                self.write_cell(place)?;
            }
        }
        while self.cells.bytes() > CELL_MEMORY {
            self.write_cell(self.cells.largest())?;
        }
        Ok(())
    }

    /// Hands these cells of one stratum, deepest first, to the encoders as one piece.
    fn encode(&mut self, places: &[usize]) {
        let take = |&place: &usize| Some(((place % LEVELS) as u8, self.cells.take(place)?));
        let mut cells: Vec<_> = places.iter().filter_map(take).collect();
        let records = self.cells.layout.clone();
        cell::settle(&mut cells, &records, &self.coders);
        let stratum = (places[0] / LEVELS) as u32;
        self.encoders.submit(PieceRows { stratum, cells, records, totalled_span: self.totalled_span });
    }

    fn write_cell(&mut self, place: usize) -> Result<()> {
        self.encode(&[place]);
        while self.encoders.is_full() {
            self.write_next()?;
        }
        Ok(())
    }

    /// Writes the oldest piece in the making to the body, and says whether there was one.
    fn write_next(&mut self) -> Result<bool> {
        let Some(mut piece) = self.encoders.next() else { return Ok(false) };
        if self.files.is_full() {
            self.files.end(&self.coders, false, self.totalled_span)?;
        }
        let by_cuts = if self.cuts.are_certain() { TotalsGo::InAKeeper } else { TotalsGo::InTheFile };
        self.files.add_totals(&mut piece, self.totals_go.unwrap_or(by_cuts))?;
        self.files.add_to_body(piece)?;
        Ok(true)
    }

    /// Writes each of these cells as a piece, and waits for all that are in the making.
    fn write_cells(&mut self, places: Vec<usize>) -> Result<()> {
        places.into_iter().try_for_each(|place| self.write_cell(place))?;
        while self.write_next()? {}
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::{ArrayRef, Int64Array, StringArray};
    use ciss_plan::{Column, ColumnType};

    use super::*;
    use crate::{LocalStorage, Manifest, Store};

    #[test]
    fn a_full_body_is_ended_and_another_begun() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(Arc::new(LocalStorage::new(folder.path())));
        let columns = [("amount", ColumnType::Integer), ("shop", ColumnType::Text)]
            .map(|(name, kind)| Column { name: name.into(), kind });
        let mut manifest = Manifest::new("t", Layout::new(columns.into(), vec![0], 7));
        let transaction = store.begin("t", std::time::Duration::ZERO).unwrap();
        let mut writer = transaction.writer(&manifest.layout, None).unwrap();
        writer.files.body_bytes = 100_000;
        let amounts: ArrayRef = Arc::new(Int64Array::from_iter_values((0..2_000_000).map(|row| 1024 + row % 1000)));
        // New words keep coming after the first bodies have been ended.
        let shops = Arc::new(StringArray::from_iter_values((0..2_000_000).map(|row| format!("shop {}", row / 10_000))));
        let batch = RecordBatch::try_from_iter([("amount", amounts), ("shop", shops)]).unwrap();
        writer.push(&batch, &mut manifest.layout.draw(1, 0)).unwrap();
        manifest.segments = writer.finish().unwrap();
        transaction.commit(&manifest).unwrap();

        let table = store.open("t").unwrap();
        assert!(manifest.segments.len() > 4, "{}", manifest.segments.len());
        assert_eq!(table.rows(), 2_000_000);
        table.verify(&mut |_| Ok::<(), StoreError>(())).unwrap();
    }
}
