//! Numbers for groups.

use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::take;
use arrow::row::{RowConverter, Rows, SortField};
use ciss_plan::{GroupKey, KeyRange, NULL_KEY, ScanRequest, Verdict};
use hashbrown::HashTable;

use crate::{Result, ScanError};

/// The most tallies, over all groups and sums, that one thread keeps.
const MAX_TALLIES: usize = 1 << 23;
/// The most bytes that the keys of all groups may take.
const MAX_KEY_BYTES: usize = 1 << 29;

/// How a request's groups are numbered.
#[derive(Debug)]
pub(crate) enum Groups {
    /// By the places of their values, as the digits of one number.
    Dense {
        /// What each key's place is multiplied by.
        strides: Vec<u32>,
        count: usize,
        /// For each coded key, a number for each entry that changes whenever the code does.
        stretches: Vec<Vec<u32>>,
    },
    /// In order of arrival.
    Interned { seen: Mutex<Option<Box<Interner>>>, most: usize },
}

#[derive(Debug)]
pub(crate) struct Interner {
    converter: RowConverter,
    rows: Rows,
    numbers: HashTable<(u32, u32)>,
    hasher: foldhash::fast::RandomState,
}

impl Interner {
    /// An empty one, for keys with the types of these columns.
    fn new(columns: &[ArrayRef]) -> Result<Self> {
        let fields = columns.iter().map(|column| SortField::new(column.data_type().clone()));
        let converter = RowConverter::new(fields.collect())?;
        let rows = converter.empty_rows(0, 0);
        Ok(Self { converter, rows, numbers: HashTable::new(), hasher: Default::default() })
    }
}

/// The place in a coded key's table of the entry for `key`. The last entry serves NULL.
#[inline(always)]
pub(crate) fn entry_of(key: i64, first: i64, entries: usize) -> usize {
    if key == NULL_KEY { entries - 1 } else { (key.wrapping_sub(first) as usize).min(entries - 1) }
}

/// The place among a coded key's values of the one that a field's `key` gives.
pub(crate) fn code_of(group_key: &GroupKey, key: i64) -> u32 {
    match group_key {
        GroupKey::Coded { first, codes: Some(codes), .. } => codes[entry_of(key, *first, codes.len())],
        GroupKey::Coded { first, values, .. } => entry_of(key, *first, values.len()) as u32,
        _ => 0,
    }
}

/// For each entry, how many times the code has changed up to it.
fn stretch_numbers(codes: &[u32]) -> Vec<u32> {
    let mut numbers = vec![0; codes.len().max(1)];
    for entry in 1..codes.len() {
        numbers[entry] = numbers[entry - 1] + u32::from(codes[entry] != codes[entry - 1]);
    }
    numbers
}

impl Groups {
    pub fn new(request: &ScanRequest) -> Self {
        let most = MAX_TALLIES / request.sums.len().max(1);
        let mut strides = vec![0; request.groups.len()];
        let mut count = 1usize;
        for (stride, key) in strides.iter_mut().zip(&request.groups).rev() {
            *stride = count as u32;
            count = count.saturating_mul(key.values().map_or(usize::MAX, |values| values.len()));
        }
        if count > most {
            return Self::Interned { seen: Mutex::new(None), most };
        }
        let stretches = request.groups.iter().map(|key| match key {
            GroupKey::Coded { codes: Some(codes), .. } => stretch_numbers(codes),
            _ => Vec::new(),
        });
        Self::Dense { strides, count, stretches: stretches.collect() }
    }

    /// How many numbers there are, if that is known beforehand.
    pub fn dense_count(&self) -> Option<usize> {
        if let Self::Dense { count, .. } = self { Some(*count) } else { None }
    }

    /// One more than any number has been so far.
    pub fn count(&self) -> usize {
        match self {
            Self::Dense { count, .. } => *count,
            Self::Interned { seen, .. } => {
                seen.lock().unwrap_or_else(PoisonError::into_inner).as_ref().map_or(0, |seen| seen.rows.num_rows())
            }
        }
    }

    /// One more than any number can be.
    pub fn capacity(&self) -> usize {
        match self {
            Self::Dense { count, .. } => *count,
            Self::Interned { most, .. } => *most,
        }
    }

    /// Whether there can be so many that it pays to note which are used, and not look through them all.
    #[inline]
    pub fn are_many(&self) -> bool {
        self.dense_count().is_none_or(|count| count > 1024)
    }

    /// How many threads can each have a tally for every group and sum.
    pub fn most_threads(&self, sums: usize) -> usize {
        self.dense_count().map_or(2, |count| 2 * MAX_TALLIES / (count * sums).max(1)).max(1)
    }

    /// The place of the one value that key `index` has on rows in these ranges, if it has only one.
    #[inline]
    pub fn constant_code(&self, keys: &[GroupKey], index: usize, ranges: &impl Fn(usize) -> KeyRange) -> Option<u32> {
        match (&keys[index], self) {
            (GroupKey::Coded { field, first, codes, .. }, Self::Dense { stretches, .. }) => {
                let range = ranges(*field);
                // Keys outside the table of codes belong to rows that the filter drops.
                let stretch = |key: i64| stretches[index].get(key.checked_sub(*first)? as usize);
                let one_stretch = || {
                    let inside = range.max.abs_diff(*first) < codes.as_ref()?.len() as u64 - 1;
                    (inside && !range.nulls && stretch(range.min)? == stretch(range.max)?).then_some(range.min)
                };
                Some(code_of(&keys[index], range.constant().or_else(one_stretch)?))
            }
            (GroupKey::Cases { cases, .. }, _) => {
                let mut verdicts = cases.iter().map(|(condition, code)| (condition.verdict(ranges), *code));
                let (verdict, code) = verdicts.find(|(verdict, _)| *verdict != Verdict::None)?;
                (verdict == Verdict::All).then_some(code)
            }
            _ => None,
        }
    }

    /// The one group of all rows in these ranges, if they share one.
    #[inline]
    pub fn constant(&self, keys: &[GroupKey], ranges: &impl Fn(usize) -> KeyRange) -> Option<u32> {
        let Self::Dense { strides, .. } = self else { return None };
        strides.iter().enumerate().map(|(index, stride)| Some(self.constant_code(keys, index, ranges)? * stride)).sum()
    }

    /// The numbers of the groups with these keys: places for keys whose values are known, else the values.
    pub fn intern(&self, columns: &[ArrayRef]) -> Result<Vec<u32>> {
        let Self::Interned { seen, most } = self else { return Ok(Vec::new()) };
        let mut seen = seen.lock().unwrap_or_else(PoisonError::into_inner);
        let interner = match &mut *seen {
            Some(interner) => interner,
            none => none.insert(Box::new(Interner::new(columns)?)),
        };
        let Interner { converter, rows, numbers, hasher } = &mut **interner;
        // Half of each hash is kept beside its number, so that most probes and all growth leave the rows alone.
        let spread = |short: u32| u64::from(short).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut found = Vec::with_capacity(columns[0].len());
        for row in &converter.convert_columns(columns)? {
            let short = hasher.hash_one(row.data()) as u32;
            let same = |&(hash, number): &(u32, u32)| hash == short && rows.row(number as usize) == row;
            let entry = numbers.entry(spread(short), same, |entry| spread(entry.0));
            let number = entry.or_insert((short, rows.num_rows() as u32)).get().1;
            if number as usize == rows.num_rows() {
                rows.push(row);
            }
            found.push(number);
        }
        if rows.num_rows() > *most || rows.size() > MAX_KEY_BYTES { Err(ScanError::TOO_MANY_GROUPS) } else { Ok(found) }
    }

    /// The place of key `index`'s value in a densely numbered group.
    pub fn code_in(&self, keys: &[GroupKey], index: usize, group: u32) -> u32 {
        match (self, keys[index].values()) {
            (Self::Dense { strides, .. }, Some(values)) => group / strides[index] % values.len() as u32,
            _ => 0,
        }
    }

    /// The values of each key in these groups. No groups may give no arrays.
    pub fn values(&self, keys: &[GroupKey], groups: &[u32]) -> Result<Vec<ArrayRef>> {
        let columns = match self {
            Self::Dense { .. } => {
                let codes =
                    |index| UInt32Array::from_iter_values(groups.iter().map(|&group| self.code_in(keys, index, group)));
                (0..keys.len()).map(|index| std::sync::Arc::new(codes(index)) as _).collect()
            }
            Self::Interned { seen, .. } => match &*seen.lock().unwrap_or_else(PoisonError::into_inner) {
                Some(seen) => seen.converter.convert_rows(groups.iter().map(|&group| seen.rows.row(group as usize)))?,
                None => Vec::new(),
            },
        };
        let decode = |(key, column): (&GroupKey, ArrayRef)| {
            key.values().map_or(Ok(column.clone()), |values| take(values, &column, None))
        };
        Ok(keys.iter().zip(columns).map(decode).collect::<Result<_, _>>()?)
    }
}
