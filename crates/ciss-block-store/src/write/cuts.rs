//! Where a large load is cut into bodies.
//!
//! Ledgers arrive in date order. If each body holds one stretch of the load, then a period's rows lie in one or two of
//! them and the head, and restating it leaves the other files alone. So at a cut every cell is written out, except the
//! deepest, which are *held* for the head to the end.

use ciss_plan::LEVELS;

use super::cells::Cells;
use crate::strata::STRATA;

/// With this many, a day that straddles two bodies still costs under a sixth of the table to restate.
const BODIES: u64 = 20;
/// Fewer rows are written again in a moment.
const LEAST_ROWS: u64 = 1 << 22;
/// A stream of unknown length is cut as if it had this many rows, or twice as many as it has had.
const SUPPOSED_ROWS: u64 = 100_000_000;

pub(super) struct Cuts {
    pub expected: Option<u64>,
    rows: u64,
    rows_at_cut: u64,
    is_held: Vec<bool>,
    /// For each stratum, the levels below this have gone to a body, so holding them would gain nothing.
    floors: Vec<usize>,
}

impl Cuts {
    pub fn new() -> Self {
        let (is_held, floors) = (vec![false; STRATA * LEVELS], vec![0; STRATA]);
        Self { expected: None, rows: 0, rows_at_cut: 0, is_held, floors }
    }

    pub fn count(&mut self, rows: usize) {
        self.rows += rows as u64;
    }

    fn all_rows(&self) -> u64 {
        self.expected.map_or(SUPPOSED_ROWS.max(2 * self.rows), |expected| expected.max(self.rows))
    }

    pub fn has_cut(&self) -> bool {
        self.rows_at_cut > 0
    }

    /// Whether there are known to be several bodies.
    pub fn are_certain(&self) -> bool {
        self.has_cut() || self.expected.is_some_and(|expected| expected >= 2 * LEAST_ROWS)
    }

    /// Whether the body has enough rows, and enough are to come for another.
    pub fn is_due(&self) -> bool {
        let size = LEAST_ROWS.max(self.all_rows() / BODIES);
        let may_cut = self.expected.is_none() || self.are_certain();
        may_cut && self.rows - self.rows_at_cut >= size && self.all_rows() - self.rows >= size / 2
    }

    pub fn is_held(&self, place: usize) -> bool {
        self.is_held[place]
    }

    /// The cells to write now. Those that are left will grow to about `head_rows` in each stratum.
    pub fn cut(&mut self, cells: &Cells, head_rows: usize) -> Vec<usize> {
        let allowed = (head_rows as f64 * self.rows as f64 / self.all_rows() as f64) as usize;
        let mut leaving = Vec::new();
        for (stratum, floor) in self.floors.iter_mut().enumerate() {
            let mut rows = 0;
            for level in (0..LEVELS).rev() {
                let place = stratum * LEVELS + level;
                let Some(cell) = cells.get(place) else { continue };
                rows += cell.rows();
                self.is_held[place] |= level >= *floor && rows <= allowed;
                if !self.is_held[place] {
                    *floor = (*floor).max(level + 1);
                    leaving.push(place);
                }
            }
        }
        self.rows_at_cut = self.rows;
        leaving
    }
}
