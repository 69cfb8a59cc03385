//! Deals rows into cells, one for each stratum and level.

use std::ops::Range;
use std::sync::Arc;

use ciss_plan::{KeyRange, LEVELS};
use fearless_simd::{Level, dispatch};

use super::cell::Cell;
use super::keys::{Coder, Keyed};
use super::record::RecordLayout;
use crate::packing::range_of;
use crate::strata::STRATA;

/// A cell's *place* is its stratum times the number of levels, plus its level.
pub(super) struct Cells {
    cells: Vec<Option<Box<Cell>>>,
    /// The bytes of each cell, which are quicker to search than the cells.
    sizes: Vec<usize>,
    bytes: usize,
    /// The keys that each column has had, and a layout that holds them.
    ranges: Vec<KeyRange>,
    pub layout: Arc<RecordLayout>,
    /// The places that have had rows.
    used: Vec<usize>,
    is_used: Vec<bool>,
    /// The places whose cells have outlasted a cut, and should outlast the body too.
    is_held: Vec<bool>,
    /// Scratch: a batch's records, its rows in the order of their cells, and how many go to each.
    records: Vec<Vec<u64>>,
    order: Vec<u32>,
    counts: Vec<u32>,
}

impl Cells {
    pub fn new(columns: usize) -> Self {
        let ranges = vec![KeyRange::EMPTY; columns];
        Self {
            cells: (0..STRATA * LEVELS).map(|_| None).collect(),
            sizes: vec![0; STRATA * LEVELS],
            bytes: 0,
            layout: Arc::new(RecordLayout::new(&ranges)),
            ranges,
            used: Vec::new(),
            is_used: vec![false; STRATA * LEVELS],
            is_held: vec![false; STRATA * LEVELS],
            records: Vec::new(),
            order: Vec::new(),
            counts: vec![0; STRATA * LEVELS],
        }
    }

    /// Has the records hold these keys too, from the next rows on.
    pub fn make_room(&mut self, column: usize, keys: KeyRange) {
        self.ranges[column] = self.ranges[column].union(keys);
    }

    pub fn get(&self, place: usize) -> Option<&Cell> {
        self.cells[place].as_deref()
    }

    pub fn take(&mut self, place: usize) -> Option<Cell> {
        self.bytes -= std::mem::take(&mut self.sizes[place]);
        self.cells[place].take().map(|cell| *cell)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The places that have rows now.
    pub fn places(&self) -> Vec<usize> {
        self.used.iter().copied().filter(|&place| self.sizes[place] > 0).collect()
    }

    /// The rows of the cells at these places.
    pub fn rows_at(&self, places: &[usize]) -> usize {
        places.iter().filter_map(|&place| self.get(place)).map(Cell::rows).sum()
    }

    pub fn hold_all(&mut self) {
        for place in self.places() {
            self.is_held[place] = true;
        }
    }

    /// The largest cell, where a held one counts for an eighth.
    pub fn largest(&self) -> usize {
        let weight = |&place: &usize| self.sizes[place] * if self.is_held[place] { 1 } else { 8 };
        self.used.iter().copied().max_by_key(weight).unwrap_or_default()
    }

    /// How many strata have had rows.
    pub fn strata(&self) -> usize {
        self.is_used.chunks(LEVELS).filter(|levels| levels.contains(&true)).count()
    }

    /// Appends each row to the cell at its place, and returns the places that have grown.
    pub fn deal(&mut self, columns: &[Keyed], coders: &[Coder], places: &[u32]) -> Vec<usize> {
        dispatch!(Level::new(), _simd => self.make_records(columns));
        let shares = self.sort(places);
        let plain_columns: Vec<usize> = (0..columns.len()).filter(|&column| columns[column].plain.is_some()).collect();
        for (place, share) in &shares {
            let cell = self.cells[*place].get_or_insert_with(|| Box::new(Cell::new(&self.layout, columns.len())));
            for &column in &plain_columns {
                cell.append_plain(column, &columns[column], &self.order[share.clone()], &self.layout, &coders[column]);
            }
        }
        for (word, source) in self.records.iter().enumerate() {
            for (place, share) in &shares {
                let Some(cell) = &mut self.cells[*place] else { continue };
                cell.records[word].extend(self.order[share.clone()].iter().map(|&row| source[row as usize]));
            }
        }
        for &(place, _) in &shares {
            let size = self.get(place).map_or(0, if self.is_held[place] { Cell::packed_bytes } else { Cell::bytes });
            self.bytes = self.bytes + size - self.sizes[place];
            self.sizes[place] = size;
            if !self.is_used[place] {
                self.is_used[place] = true;
                self.used.push(place);
            }
        }
        shares.into_iter().map(|(place, _)| place).collect()
    }

    #[inline(always)]
    fn make_records(&mut self, columns: &[Keyed]) {
        for (range, column) in self.ranges.iter_mut().zip(columns) {
            *range = range.union(range_of(&column.keys));
        }
        if !self.layout.holds(&self.ranges) {
            let wider = RecordLayout::new(&self.ranges);
            for cell in self.cells.iter_mut().flatten() {
                cell.records = self.layout.convert(&cell.records, &wider);
            }
            self.layout = Arc::new(wider);
        }
        self.records.resize(self.layout.words, Vec::new());
        for words in &mut self.records {
            words.clear();
            words.resize(columns[0].keys.len(), 0);
        }
        for (index, column) in columns.iter().enumerate() {
            self.layout.put(index, &column.keys, &mut self.records);
        }
    }

    /// Orders the rows by place, with a counting sort, and returns each place's share of that order.
    fn sort(&mut self, places: &[u32]) -> Vec<(usize, Range<usize>)> {
        let mut shares = Vec::new();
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
            self.counts[*place] = start as u32;
            start = share.end;
        }
        self.order.resize(places.len(), 0);
        for (row, &place) in places.iter().enumerate() {
            let next = &mut self.counts[place as usize];
            self.order[*next as usize] = row as u32;
            *next += 1;
        }
        for (place, _) in &shares {
            self.counts[*place] = 0;
        }
        shares
    }
}
