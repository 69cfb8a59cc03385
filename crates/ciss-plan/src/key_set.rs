//! Sets of keys, and what a range of keys proves about them.

use std::sync::OnceLock;

use crate::NULL_KEY;

/// What statistics prove about a condition over a set of rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// No row passes.
    None,
    /// The rows have to be read.
    Some,
    /// Every row passes.
    All,
}

impl Verdict {
    /// The verdict given what is still possible.
    #[inline]
    pub fn of(may_pass: bool, may_fail: bool) -> Self {
        match (may_pass, may_fail) {
            (false, _) => Self::None,
            (true, true) => Self::Some,
            (true, false) => Self::All,
        }
    }

    /// The verdict on the opposite condition.
    #[inline]
    pub fn opposite(self) -> Self {
        Self::of(self != Self::All, self != Self::None)
    }
}

/// The keys that a column may have in some set of rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KeyRange {
    /// The least key; above `max` if every row is NULL.
    pub min: i64,
    /// The greatest key.
    pub max: i64,
    /// Whether a row may be NULL.
    pub nulls: bool,
}

impl KeyRange {
    /// No rows at all.
    pub const EMPTY: Self = Self { min: i64::MAX, max: NULL_KEY, nulls: false };

    /// The keys from `min` to `max`, without NULL.
    #[inline]
    pub const fn of(min: i64, max: i64) -> Self {
        Self { min, max, nulls: false }
    }

    /// Whether a row may be other than NULL.
    #[inline]
    pub fn has_values(self) -> bool {
        self.min <= self.max
    }

    /// How many keys lie between the ends, saturating.
    #[inline]
    pub fn span(self) -> u64 {
        if self.has_values() { self.max.abs_diff(self.min).saturating_add(1) } else { 0 }
    }

    /// The key that every row has, if there is one.
    #[inline]
    pub fn constant(self) -> Option<i64> {
        match self.span() {
            0 => Some(NULL_KEY),
            1 if !self.nulls => Some(self.min),
            _ => None,
        }
    }

    /// The range of both sets of rows together.
    #[inline]
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max), nulls: self.nulls || other.nulls }
    }
}

/// A set of keys, which may include [`NULL_KEY`].
#[derive(Debug, Clone, Default)]
pub struct KeySet {
    /// Inclusive, ascending, and never touching.
    runs: Vec<(i64, i64)>,
    null: bool,
    bitmap: OnceLock<Vec<u64>>,
}

impl PartialEq for KeySet {
    fn eq(&self, other: &Self) -> bool {
        self.runs == other.runs && self.null == other.null
    }
}

impl KeySet {
    const MAX_BITMAP_KEYS: u64 = 1 << 24;

    /// The union of inclusive runs of keys, with NULL if `null`.
    pub fn new(runs: impl IntoIterator<Item = (i64, i64)>, null: bool) -> Self {
        let mut runs: Vec<_> = runs
            .into_iter()
            .map(|(low, high)| (low.max(NULL_KEY + 1), high))
            .filter(|(low, high)| low <= high)
            .collect();
        runs.sort_unstable();
        runs.dedup_by(|next, kept| {
            let touches = next.0 - 1 <= kept.1;
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self { runs, null, bitmap: OnceLock::new() }
    }

    /// The keys from `low` to `high`, without NULL.
    pub fn between(low: i64, high: i64) -> Self {
        Self::new([(low, high)], false)
    }

    /// Every key but NULL.
    pub fn not_null() -> Self {
        Self::between(NULL_KEY, i64::MAX)
    }

    /// Every key that is not in the set, NULL included.
    #[must_use]
    pub fn complement(&self) -> Self {
        let starts = std::iter::once(Some(NULL_KEY)).chain(self.runs.iter().map(|run| run.1.checked_add(1)));
        let ends = self.runs.iter().map(|run| run.0 - 1).chain([i64::MAX]);
        Self::new(starts.zip(ends).filter_map(|(start, end)| Some((start?, end))), !self.null)
    }

    /// The keys in either set.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        Self::new(self.runs.iter().chain(&other.runs).copied(), self.null || other.null)
    }

    /// The keys in both sets.
    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        self.complement().union(&other.complement()).complement()
    }

    /// Whether NULL is in the set.
    #[inline]
    pub fn has_null(&self) -> bool {
        self.null
    }

    /// The inclusive runs that overlap `range`.
    #[inline]
    pub fn runs_in(&self, range: KeyRange) -> &[(i64, i64)] {
        let from = &self.runs[self.runs.partition_point(|run| run.1 < range.min)..];
        &from[..from.partition_point(|run| run.0 <= range.max && range.has_values())]
    }

    /// The inclusive runs, cut to `range`.
    pub fn clipped(&self, range: KeyRange) -> impl Iterator<Item = (i64, i64)> {
        self.runs_in(range).iter().map(move |&(low, high)| (low.max(range.min), high.min(range.max)))
    }

    /// How many of its keys lie in `range`, saturating. NULL is not counted.
    pub fn count_in(&self, range: KeyRange) -> u64 {
        self.clipped(range).map(|(low, high)| KeyRange::of(low, high).span()).fold(0, u64::saturating_add)
    }

    /// Whether rows with keys in `range` are in the set.
    #[inline(always)]
    pub fn verdict(&self, range: KeyRange) -> Verdict {
        if let (&[(low, high)], false) = (&self.runs[..], range.nulls) {
            return Verdict::of((low <= range.max) & (range.min <= high), (range.min < low) | (high < range.max));
        }
        let runs = self.runs_in(range);
        let covered = !range.has_values() || runs.first().is_some_and(|run| run.0 <= range.min && range.max <= run.1);
        Verdict::of(!runs.is_empty() || (range.nulls && self.null), !covered || (range.nulls && !self.null))
    }

    /// A test of membership, for calling on many keys.
    pub fn matcher(&self) -> impl Fn(i64) -> bool {
        // The outer runs may reach to infinity, so the bitmap covers only what lies between them.
        let (start, end) = match self.runs[..] {
            [first, _, .., last] if last.0.abs_diff(first.1) < Self::MAX_BITMAP_KEYS => (first.1, last.0),
            _ => (0, 0),
        };
        let bitmap = self.bitmap.get_or_init(|| {
            let mut words = vec![0u64; end.abs_diff(start).div_ceil(64) as usize];
            for (low, high) in self.clipped(KeyRange::of(start, end - 1)) {
                for key in low..=high {
                    let bit = key.abs_diff(start) as usize;
                    words[bit / 64] |= 1 << (bit % 64);
                }
            }
            words
        });
        move |key| {
            if (start..end).contains(&key) {
                let bit = key.abs_diff(start) as usize;
                bitmap[bit / 64] >> (bit % 64) & 1 == 1
            } else {
                self.contains(key)
            }
        }
    }

    /// Whether `key` is in the set.
    #[inline]
    pub fn contains(&self, key: i64) -> bool {
        if key == NULL_KEY { self.null } else { !self.runs_in(KeyRange::of(key, key)).is_empty() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: [i64; 7] = [NULL_KEY, -2, -1, 0, 1, 2, 3];

    fn set(bits: u32) -> KeySet {
        let members = (1..7).filter(|at| bits >> at & 1 == 1).map(|at| (KEYS[at], KEYS[at]));
        KeySet::new(members, bits & 1 == 1)
    }

    #[test]
    fn set_algebra_matches_bit_algebra() {
        for (a, b) in (0..128).flat_map(|a| (0..128).map(move |b| (a, b))) {
            assert_eq!(set(a).union(&set(b)), set(a | b));
            assert_eq!(set(a).intersection(&set(b).complement()), set(a & !b));
        }
    }

    #[test]
    fn verdicts_and_matchers_agree_with_membership() {
        for bits in 0..128 {
            let set = set(bits).complement();
            let member = |at: usize| bits >> at & 1 == 0;
            assert!((0..7).all(|at| set.matcher()(KEYS[at]) == member(at)));
            for (low, high, nulls) in (1..7).flat_map(|l| (l..7).flat_map(move |h| [(l, h, false), (l, h, true)])) {
                let rows: Vec<bool> = (low..=high).chain(nulls.then_some(0)).map(member).collect();
                let expected = Verdict::of(rows.contains(&true), rows.contains(&false));
                assert_eq!(set.verdict(KeyRange { min: KEYS[low], max: KEYS[high], nulls }), expected);
            }
        }
    }
}
