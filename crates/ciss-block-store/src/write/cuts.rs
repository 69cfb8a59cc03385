//! Where a large load is cut into bodies.
//!
//! Ledgers arrive in date order. If each body holds one stretch of the load, then a period's rows lie in few files, and
//! restating it leaves the others alone. But a thin layer in twenty parts could skip no blocks, so the deeper a cell is,
//! the longer it is *held*: the deepest to the end, for the head, and the next for several cuts.

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Date32Type;
use ciss_plan::LEVELS;

use super::cells::Cells;
use crate::strata::STRATA;

/// With this many, a day's files are about an eighth of a large table.
const BODIES: u64 = 20;
/// Fewer rows are written again in a moment.
const LEAST_ROWS: u64 = 1 << 22;
/// A stream of unknown length is cut as if it had this many rows, or twice as many as it has had.
const SUPPOSED_ROWS: u64 = 100_000_000;
/// The middle layers reach to this many times a head's rows, and get a body of their own at one in so many cuts.
const MIDDLE_DEPTH: usize = 4;
const MIDDLE_CUTS: u64 = 5;

/// Which files a cell's rows go to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    Thick,
    Middle,
    Head,
}

pub(super) struct Cuts {
    pub expected: Option<u64>,
    rows: u64,
    rows_at_cut: u64,
    cuts: u64,
    /// The date of the last row, if rows have one.
    last_day: Option<i32>,
    /// For each place, from the first cut that found rows there.
    tiers: Vec<Option<Tier>>,
}

fn days_of(batch: &RecordBatch) -> Option<&[i32]> {
    batch.columns().iter().find_map(|column| Some(&column.as_primitive_opt::<Date32Type>()?.values()[..]))
}

impl Cuts {
    pub fn new() -> Self {
        Self { expected: None, rows: 0, rows_at_cut: 0, cuts: 0, last_day: None, tiers: vec![None; STRATA * LEVELS] }
    }

    pub fn count(&mut self, batch: &RecordBatch) {
        self.rows += batch.num_rows() as u64;
        self.last_day = days_of(batch).and_then(|days| days.last().copied());
    }

    fn all_rows(&self) -> u64 {
        self.expected.map_or(SUPPOSED_ROWS.max(2 * self.rows), |expected| expected.max(self.rows))
    }

    fn body_rows(&self) -> u64 {
        LEAST_ROWS.max(self.all_rows() / BODIES)
    }

    pub fn rows_since_cut(&self) -> u64 {
        self.rows - self.rows_at_cut
    }

    /// Whether there are known to be several bodies.
    pub fn are_certain(&self) -> bool {
        self.cuts > 0 || self.expected.is_some_and(|expected| expected >= 2 * LEAST_ROWS)
    }

    /// Whether the body has enough rows, and enough are to come for another.
    pub fn is_due(&self) -> bool {
        let may_cut = self.expected.is_none() || self.are_certain();
        may_cut && self.rows_since_cut() >= self.body_rows() && self.all_rows() - self.rows >= self.body_rows() / 2
    }

    /// How many of the next rows come before a cut, if one falls among them. It waits a little for a day to end.
    pub fn rows_before_cut(&self, next: &RecordBatch) -> Option<usize> {
        let can_wait = self.rows_since_cut() < self.body_rows() + self.body_rows() / 4;
        match days_of(next) {
            _ if !self.is_due() => None,
            Some(days) if can_wait => days.iter().position(|&day| Some(day) != self.last_day),
            _ => Some(0),
        }
    }

    pub fn tier(&self, place: usize) -> Tier {
        self.tiers[place].unwrap_or(Tier::Thick)
    }

    /// Gives each new cell its tier, so that the head will have about `head_rows` of each stratum. It returns the tiers
    /// that are to be written now.
    pub fn cut(&mut self, cells: &Cells, head_rows: usize) -> &'static [Tier] {
        let allowed = (head_rows as f64 * self.rows as f64 / self.all_rows() as f64) as usize;
        for stratum in 0..STRATA {
            let mut rows = 0;
            let mut deeper = Tier::Head;
            for place in (stratum * LEVELS..(stratum + 1) * LEVELS).rev() {
                if let Some(cell) = cells.get(place) {
                    rows += cell.rows();
                    let by_rows = match rows {
                        _ if rows <= allowed => Tier::Head,
                        _ if rows <= MIDDLE_DEPTH * allowed => Tier::Middle,
                        _ => Tier::Thick,
                    };
                    self.tiers[place].get_or_insert(by_rows.min(deeper));
                }
                deeper = self.tiers[place].map_or(deeper, |tier| tier.min(deeper));
            }
        }
        self.rows_at_cut = self.rows;
        self.cuts += 1;
        if self.cuts.is_multiple_of(MIDDLE_CUTS) { &[Tier::Thick, Tier::Middle] } else { &[Tier::Thick] }
    }
}
