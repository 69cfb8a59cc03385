//! Row counts and sums for each key of a column that has few.

use ciss_plan::{ColumnType, KeyRange, NULL_KEY, key_float};
use foldhash::HashMap;

use super::cell::Cell;
use crate::segment::format::ValueEntry;
use crate::{Layout, MAX_TOTALLED_KEYS, Total};

/// The totals of one piece: a slot for each key from the least on, then one for NULL.
pub(super) struct KeyTotals {
    least: i64,
    rows: Vec<u32>,
    /// By measure, then slot.
    totals: Vec<Vec<Total>>,
}

impl KeyTotals {
    #[inline(always)]
    pub fn of(layout: &Layout, cells: &[(u8, Cell)], column: usize, range: KeyRange) -> Option<Self> {
        if range.span() > MAX_TOTALLED_KEYS {
            return None;
        }
        let null_slot = range.span() as usize;
        let slot = |key: i64| if key == NULL_KEY { null_slot } else { key.wrapping_sub(range.min) as usize };
        let mut rows = vec![0u32; null_slot + 1];
        cells.iter().flat_map(|(_, cell)| &cell.columns[column].keys).for_each(|&key| rows[slot(key)] += 1);

        let mut totals = Vec::new();
        for &measure in &layout.measures {
            let pairs =
                cells.iter().flat_map(|(_, cell)| cell.columns[column].keys.iter().zip(&cell.columns[measure].keys));
            let pairs = pairs.map(|(&key, &value)| (slot(key), if value == NULL_KEY { 0 } else { value }));
            totals.push(if layout.columns[measure].kind == ColumnType::Float {
                let mut sums = vec![0f64; rows.len()];
                pairs.for_each(|(slot, value)| sums[slot] += key_float(value));
                sums.into_iter().map(|sum| Total::new(0, sum)).collect()
            } else {
                let mut sums = vec![0i128; rows.len()];
                pairs.for_each(|(slot, value)| sums[slot] += i128::from(value));
                sums.into_iter().map(|sum| Total::new(sum, 0.0)).collect()
            });
        }
        Some(Self { least: range.min, rows, totals })
    }
}

/// The totals of one column of a segment, as its pieces arrive.
#[derive(Default)]
pub(super) struct SegmentTotals {
    places: HashMap<(i64, u32), usize>,
    entries: Vec<ValueEntry>,
    /// By entry, then measure.
    totals: Vec<Total>,
}

impl SegmentTotals {
    pub fn add(&mut self, stratum: u32, piece: &KeyTotals) {
        let measures = piece.totals.len();
        for (slot, &rows) in piece.rows.iter().enumerate().filter(|(_, rows)| **rows > 0) {
            let key = if slot + 1 == piece.rows.len() { NULL_KEY } else { piece.least + slot as i64 };
            let place = *self.places.entry((key, stratum)).or_insert_with(|| {
                self.entries.push(ValueEntry { key, stratum: stratum.into(), rows: 0 });
                self.totals.resize(self.entries.len() * measures, Total::default());
                self.entries.len() - 1
            });
            self.entries[place].rows += u64::from(rows);
            self.totals[place * measures..].iter_mut().zip(&piece.totals).for_each(|(all, some)| *all += some[slot]);
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.entries[..]) + size_of_val(&self.totals[..])
    }

    /// The entries and their totals, sorted by key and stratum.
    pub fn sorted(&self, measures: usize) -> (Vec<ValueEntry>, Vec<Total>) {
        let mut order: Vec<usize> = (0..self.entries.len()).collect();
        order.sort_unstable_by_key(|&at| (self.entries[at].key, self.entries[at].stratum));
        let totals = order.iter().flat_map(|&at| &self.totals[at * measures..][..measures]);
        let with_float = |total: &Total| Total::new(total.exact(), total.float + total.exact() as f64);
        (order.iter().map(|&at| self.entries[at]).collect(), totals.map(with_float).collect())
    }
}
