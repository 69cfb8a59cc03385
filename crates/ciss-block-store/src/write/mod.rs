//! Turns a stream of rows into segment files, in one pass and bounded memory.
//!
//! Rows are dealt into *cells*, one for each stratum and level. A cell that grows large is sorted, packed and written
//! as a piece of the *body* file at once. The thin cells stay in memory to the end, and become the *head* file.

mod cell;
mod directory;
mod encoders;
mod file;
mod keys;
mod order;
mod piece;
mod value_totals;

use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use ciss_plan::LEVELS;

use self::cell::Cell;
use self::directory::SegmentBuilder;
use self::encoders::Encoders;
use self::keys::{Coder, Keyed};
pub use self::order::clustered_order;
pub(crate) use self::piece::range_of;
use crate::store::Folder;
use crate::strata::STRATA;
use crate::{Layout, MAX_TOTALLED_KEYS, Result, SegmentRef, StoreError, Table};

/// Rows dealt at a time: enough to give most cells several, few enough to stay in the processor's cache.
const DEAL_ROWS: usize = 1 << 16;
/// A cell is written when it reaches this size.
const PIECE_ROWS: usize = 1 << 17;
/// Past this, the largest cells are written early.
const CELL_MEMORY: usize = 640 << 20;
/// A head holds about this many of each stratum's deepest rows.
const HEAD_ROWS: usize = 1 << 16;
/// Fewer rows than this are not worth a body of their own.
const LEAST_BODY_ROWS: usize = 1 << 20;

/// The level of each row in turn: a [`crate::Draw`] for new rows, or the level that a stored row already has.
pub trait Levels {
    /// The next row's level.
    fn next_level(&mut self) -> u8;
}

impl Levels for std::vec::IntoIter<u8> {
    fn next_level(&mut self) -> u8 {
        self.next().unwrap_or_default()
    }
}

/// Writes rows as one or two new segments.
pub struct SegmentWriter {
    folder: Folder,
    layout: Arc<Layout>,
    coders: Vec<Coder>,
    /// By stratum, then level.
    cells: Vec<Option<Box<Cell>>>,
    cell_bytes: usize,
    /// Scratch: how many rows of a batch go to each cell.
    counts: Vec<u32>,
    encoders: Encoders,
    body: Option<SegmentBuilder>,
    head_rows: usize,
}

impl SegmentWriter {
    pub(crate) fn new(folder: Folder, layout: &Layout, beside: Option<&Table>) -> Result<Self> {
        if !layout.is_consistent() {
            return Err(StoreError::Invalid("measures must be numeric columns of the table".into()));
        }
        let mut coders: Vec<Coder> = layout.columns.iter().map(Coder::new).collect();
        for (column, coder) in coders.iter_mut().enumerate() {
            let known =
                beside.map(|table| table.column(column)).transpose()?.and_then(|summary| summary.dictionary.as_ref());
            if let Some(known) = known.filter(|known| known.values().len() as u64 <= MAX_TOTALLED_KEYS) {
                known.values().iter().flatten().for_each(|value| _ = coder.dictionary.code(value));
            }
        }
        let layout = Arc::new(layout.clone());
        let (cells, counts) = ((0..STRATA * LEVELS).map(|_| None).collect(), vec![0; STRATA * LEVELS]);
        Ok(Self {
            folder,
            encoders: Encoders::new(layout.clone()),
            layout,
            coders,
            cells,
            cell_bytes: 0,
            counts,
            body: None,
            head_rows: HEAD_ROWS,
        })
    }

    /// A writer that is one of many: its dictionaries begin with these words, and its head, soon merged, is thin.
    pub(crate) fn for_task(mut self, words: &[Vec<String>]) -> Self {
        for (coder, words) in self.coders.iter_mut().zip(words) {
            words.iter().for_each(|word| _ = coder.dictionary.code(word));
        }
        Self { head_rows: HEAD_ROWS / 16, ..self }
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
        for start in (0..batch.num_rows()).step_by(DEAL_ROWS) {
            let part = batch.slice(start, DEAL_ROWS.min(batch.num_rows() - start));
            let columns = self.coders.iter_mut().zip(part.columns()).map(|(coder, array)| coder.keys(array));
            let columns = columns.collect::<Result<Vec<_>>>()?;
            let places = self.places(&columns, part.num_rows(), levels);
            self.deal(&columns, &places)?;
            self.coders.iter_mut().zip(columns).for_each(|(coder, column)| coder.recycle(column));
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

    /// Appends each row to its cell, by a counting sort.
    fn deal(&mut self, columns: &[Keyed], places: &[u32]) -> Result<()> {
        let mut shares: Vec<(usize, std::ops::Range<usize>)> = Vec::new();
        for &place in places {
            let count = &mut self.counts[place as usize];
            if *count == 0 {
                shares.push((place as usize, 0..0));
            }
            *count += 1;
        }
        let mut start = 0;
        for (place, share) in &mut shares {
            *share = start..start + self.counts[*place] as usize;
            (self.counts[*place], start) = (start as u32, share.end);
        }
        let mut order = vec![0u32; places.len()];
        for (row, &place) in places.iter().enumerate() {
            order[self.counts[place as usize] as usize] = row as u32;
            self.counts[place as usize] += 1;
        }

        for (index, (column, coder)) in columns.iter().zip(&self.coders).enumerate() {
            for (place, share) in &shares {
                let cell = self.cells[*place].get_or_insert_with(|| Box::new(Cell::new(columns.len())));
                self.cell_bytes += cell.append(index, column, &order[share.clone()], coder);
            }
        }
        for (place, share) in shares {
            self.counts[place] = 0;
            let rows = self.cells[place].as_mut().map_or(0, |cell| cell.count(share.len()));
            if rows >= PIECE_ROWS {
                self.write_cell(place)?;
            }
        }
        while self.cell_bytes > CELL_MEMORY {
            let size = |&place: &usize| self.cells[place].as_ref().map_or(0, |cell| cell.bytes());
            self.write_cell((0..self.cells.len()).max_by_key(size).unwrap_or_default())?;
        }
        Ok(())
    }

    /// Hands these cells of one stratum, deepest first, to the encoders as one piece.
    fn encode(&mut self, places: &[usize]) {
        let take = |&place: &usize| Some(((place % LEVELS) as u8, *self.cells[place].take()?));
        let mut cells: Vec<_> = places.iter().filter_map(take).collect();
        self.cell_bytes -= cells.iter().map(|(_, cell)| cell.bytes()).sum::<usize>();
        cell::settle(&mut cells, &self.coders);
        self.encoders.submit((places[0] / LEVELS) as u32, cells);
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
        let Some(piece) = self.encoders.next()? else { return Ok(false) };
        let body = match &mut self.body {
            Some(body) => body,
            none => none.insert(SegmentBuilder::create(&self.folder, &self.layout)?),
        };
        body.add(vec![piece]).map(|()| true)
    }

    /// Writes what is left, and makes the files durable. No rows give no segments.
    pub fn finish(mut self) -> Result<Vec<SegmentRef>> {
        let (mut thin, mut thick) = (vec![Vec::new(); STRATA], Vec::new());
        for (stratum, thin) in thin.iter_mut().enumerate() {
            let mut rows = 0;
            for place in (stratum * LEVELS..(stratum + 1) * LEVELS).rev() {
                let Some(cell) = &self.cells[place] else { continue };
                rows += cell.rows();
                if rows <= self.head_rows { thin.push(place) } else { thick.push((place, cell.rows())) }
            }
        }
        let apart = self.body.is_some() || thick.iter().map(|cell| cell.1).sum::<usize>() >= LEAST_BODY_ROWS;
        thick.into_iter().try_for_each(|(place, _)| self.write_cell(place))?;
        while self.write_next()? {}

        let mut pieces = Vec::new();
        for places in thin.iter().filter(|places| !places.is_empty()) {
            self.encode(places);
            if self.encoders.is_full() {
                pieces.extend(self.encoders.next()?);
            }
        }
        while let Some(piece) = self.encoders.next()? {
            pieces.push(piece);
        }

        let mut segments = Vec::new();
        if let Some(body) = self.body.take_if(|_| apart) {
            segments.push(body.finish(&self.coders, false)?);
        }
        if self.body.is_some() || !pieces.is_empty() {
            let mut head = self.body.take().map_or_else(|| SegmentBuilder::create(&self.folder, &self.layout), Ok)?;
            head.add(pieces)?;
            segments.push(head.finish(&self.coders, true)?);
        }
        Ok(segments)
    }
}
