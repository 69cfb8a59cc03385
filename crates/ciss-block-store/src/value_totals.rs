//! Row counts and sums for each key of a column that has few, and when they are worth their bytes.

use ciss_plan::{KeyRange, NULL_KEY, key_float};

use crate::Total;
use crate::moments::add_each;
use crate::segment::format::ValueEntry;

/// No column whose keys span more than this has totals for each key.
pub const MAX_TOTALLED_KEYS: u64 = 4096;
/// Any table may have this many totals, shared among its columns.
const FREE_TOTALS: u64 = 1 << 15;
/// A larger table may have one in each column for this many rows, which is at most 1.5 bytes a row.
const ROWS_PER_TOTAL: u64 = 32;
/// Fewer rows than this are scanned in a moment.
const LEAST_LARGE_ROWS: u64 = 1 << 16;

/// How many keys a column of such a table may span and have totals. Nothing here depends on the sample.
pub(crate) fn totalled_span(rows: u64, strata: usize, columns: usize) -> u64 {
    let earned = if rows < LEAST_LARGE_ROWS { 0 } else { rows / ROWS_PER_TOTAL };
    let totals = earned.max(FREE_TOTALS / columns.max(1) as u64);
    MAX_TOTALLED_KEYS.min(totals / strata.max(1) as u64)
}

/// One measure of some rows.
pub(crate) struct Measure<'a> {
    pub keys: &'a [i64],
    pub is_float: bool,
}

/// Some rows, and the sums of the two halves of their values, which cannot overflow in a piece.
#[derive(Clone, Copy, Default)]
struct SlotTally {
    rows: i64,
    low: i64,
    high: i64,
}

impl SlotTally {
    #[inline(always)]
    fn of(values: &[i64]) -> Self {
        let mut tally = Self { rows: values.len() as i64, low: 0, high: 0 };
        for &value in values {
            let value = if value == NULL_KEY { 0 } else { value };
            tally.low += value & 0xffff_ffff;
            tally.high += value >> 32;
        }
        tally
    }

    #[inline(always)]
    fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.low += other.low;
        self.high += other.high;
    }

    fn sum(&self) -> i128 {
        (i128::from(self.high) << 32) + i128::from(self.low)
    }
}

#[inline(always)]
fn tally(keys: &[i64], values: &[i64], slots: usize, slot: impl Fn(i64) -> usize) -> Vec<SlotTally> {
    const RUN: usize = 32;
    let mut tallies = vec![SlotTally::default(); slots];
    for (keys, values) in keys.chunks(RUN).zip(values.chunks(RUN)) {
        // A sorted column repeats its key, and each addition would wait for the one before.
        if keys[0] == keys[keys.len() - 1] && keys.iter().fold(true, |same, &key| same & (key == keys[0])) {
            tallies[slot(keys[0])].add(SlotTally::of(values));
        } else {
            keys.iter().zip(values).for_each(|(&key, &value)| tallies[slot(key)].add(SlotTally::of(&[value])));
        }
    }
    tallies
}

/// The totals of some rows of one stratum, in the order of their keys.
#[derive(Debug, Default)]
pub(crate) struct KeyTotals {
    rows: Vec<(i64, u64)>,
    /// By key, then measure.
    totals: Vec<Total>,
}

impl KeyTotals {
    /// Adds up the rows whose keys these are. All of them lie in `range`, which is narrow.
    #[inline(always)]
    pub fn of(keys: &[i64], range: KeyRange, measures: &[Measure<'_>]) -> Self {
        let slots = range.span() as usize + 1;
        // NULL comes first, and is below every key.
        let before_least = range.min.wrapping_sub(1);
        let slot = |key: i64| if key == NULL_KEY { 0 } else { key.wrapping_sub(before_least) as usize };
        let mut tallies = Vec::new();
        for measure in measures {
            tallies.push(tally(keys, if measure.is_float { keys } else { measure.keys }, slots, slot));
        }
        if tallies.is_empty() {
            tallies.push(tally(keys, keys, slots, slot));
        }
        let used: Vec<usize> = (0..slots).filter(|&slot| tallies[0][slot].rows > 0).collect();

        let mut totals = vec![Total::default(); used.len() * measures.len()];
        for (index, measure) in measures.iter().enumerate() {
            let totals = totals.iter_mut().skip(index).step_by(measures.len()).zip(&used);
            if measure.is_float {
                let mut sums = vec![0f64; slots];
                let pairs = keys.iter().zip(measure.keys).filter(|(_, value)| **value != NULL_KEY);
                pairs.for_each(|(&key, &value)| sums[slot(key)] += key_float(value));
                totals.for_each(|(total, &slot)| *total = Total::new(0, sums[slot]));
            } else {
                totals.for_each(|(total, &slot)| *total = Total::new(tallies[index][slot].sum(), 0.0));
            }
        }
        let key = |slot: usize| if slot == 0 { NULL_KEY } else { before_least.wrapping_add(slot as i64) };
        Self { rows: used.iter().map(|&slot| (key(slot), tallies[0][slot].rows as u64)).collect(), totals }
    }

    fn add(&mut self, other: &Self, measures: usize) {
        let mut place = 0;
        let mut added = Vec::new();
        for (index, &(key, rows)) in other.rows.iter().enumerate() {
            place += self.rows[place..].iter().take_while(|(known, _)| *known < key).count();
            match self.rows.get_mut(place).filter(|(known, _)| *known == key) {
                Some((_, all)) => *all += rows,
                None => {
                    added.push(index);
                    continue;
                }
            }
            let some = &other.totals[index * measures..][..measures];
            add_each(&mut self.totals[place * measures..], some);
        }
        if added.is_empty() {
            return;
        }
        let old = std::mem::take(self);
        let known = (0..old.rows.len()).map(|index| (&old, index));
        let mut all: Vec<_> = known.chain(added.into_iter().map(|index| (other, index))).collect();
        all.sort_by_key(|(from, index)| from.rows[*index].0);
        self.rows = all.iter().map(|(from, index)| from.rows[*index]).collect();
        self.totals = Vec::with_capacity(all.len() * measures);
        for (from, index) in all {
            self.totals.extend_from_slice(&from.totals[index * measures..][..measures]);
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + size_of_val(&self.totals[..])
    }
}

/// The totals of one column in every stratum, as its pieces arrive.
#[derive(Debug, Default)]
pub(crate) struct ColumnTotals {
    strata: std::collections::BTreeMap<u32, KeyTotals>,
    bytes: usize,
}

impl ColumnTotals {
    pub fn add(&mut self, stratum: u32, piece: &KeyTotals) {
        let all = self.strata.entry(stratum).or_default();
        self.bytes -= all.bytes();
        all.add(piece, piece.totals.len() / piece.rows.len().max(1));
        self.bytes += all.bytes();
    }

    /// Adds an entry whose key is above all others of its stratum.
    pub fn push(&mut self, entry: &ValueEntry, totals: &[Total]) {
        let all = self.strata.entry(entry.stratum as u32).or_default();
        all.rows.push((entry.key, entry.rows));
        all.totals.extend_from_slice(totals);
        self.bytes += size_of::<(i64, u64)>() + size_of_val(totals);
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The entries and their totals, sorted by key and stratum.
    pub fn sorted(&self, measures: usize) -> (Vec<ValueEntry>, Vec<Total>) {
        let mut all = Vec::new();
        for (&stratum, some) in &self.strata {
            for (index, &(key, rows)) in some.rows.iter().enumerate() {
                let entry = ValueEntry { key, stratum: stratum.into(), rows };
                all.push((entry, &some.totals[index * measures..][..measures]));
            }
        }
        all.sort_by_key(|(entry, _)| entry.key);
        let with_float = |total: &Total| Total::new(total.exact(), total.float + total.exact() as f64);
        let entries = all.iter().map(|(entry, _)| *entry).collect();
        let totals = all.iter().flat_map(|(_, totals)| *totals).map(with_float).collect();
        (entries, totals)
    }
}
