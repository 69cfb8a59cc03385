//! Text as codes.

use std::hash::BuildHasher;

use arrow::array::{Array, StringViewArray};
use ciss_plan::{KeyRange, NULL_KEY};
use hashbrown::HashTable;

/// Distinct strings, numbered in order of arrival.
#[derive(Debug, Default)]
pub(crate) struct Interner {
    pub ends: Vec<u32>,
    pub text: String,
    codes: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
}

impl Interner {
    #[inline]
    pub fn code(&mut self, value: &str) -> u32 {
        let Self { ends, text, codes, hasher } = self;
        let hash = hasher.hash_one(value.as_bytes());
        if let Some(&code) = codes.find(hash, |&code| entry(ends, text, code) == value.as_bytes()) {
            return code;
        }
        let code = ends.len() as u32;
        text.push_str(value);
        ends.push(text.len() as u32);
        codes.insert_unique(hash, code, |&code| hasher.hash_one(entry(ends, text, code)));
        code
    }

    /// Gives each word a code, unless it has one.
    pub fn add_all<'a>(&mut self, words: impl Iterator<Item = &'a str>) {
        for word in words {
            self.code(word);
        }
    }

    pub fn bytes_of(&self, code: u32) -> &[u8] {
        entry(&self.ends, &self.text, code)
    }

    /// The bytes of the longest entry.
    pub fn longest(&self) -> usize {
        (0..self.ends.len() as u32).map(|code| self.bytes_of(code).len()).max().unwrap_or(0)
    }

    pub fn values(&self) -> StringViewArray {
        let starts = std::iter::once(&0).chain(&self.ends);
        StringViewArray::from_iter_values(
            starts.zip(&self.ends).map(|(&start, &end)| &self.text[start as usize..end as usize]),
        )
    }
}

#[inline]
fn entry<'a>(ends: &[u32], text: &'a str, code: u32) -> &'a [u8] {
    let start = code.checked_sub(1).map_or(0, |before| ends[before as usize]);
    &text.as_bytes()[start as usize..ends[code as usize] as usize]
}

/// The dictionaries of a column's segments as one. Its codes are the column's keys.
#[derive(Debug)]
pub struct TableDictionary {
    values: StringViewArray,
    /// For each segment whose codes differ, the key of each code.
    recodings: Vec<Option<Vec<u32>>>,
}

impl TableDictionary {
    /// Merges the segments' dictionaries. The one at `largest` keeps its codes.
    pub(crate) fn merge(parts: Vec<StringViewArray>, largest: usize) -> Self {
        let Some(longest) = parts.iter().max_by_key(|part| part.len()) else {
            return Self { values: StringViewArray::new_null(0), recodings: Vec::new() };
        };
        let begins_longest = |part: &StringViewArray| {
            let same_text = |(a, b): (&arrow::buffer::Buffer, &arrow::buffer::Buffer)| b.starts_with(a);
            longest.views().starts_with(part.views())
                && part.data_buffers().iter().zip(longest.data_buffers().iter()).all(same_text)
        };
        if parts.iter().all(|part| std::ptr::eq(part, longest) || begins_longest(part)) {
            return Self { values: longest.clone(), recodings: vec![None; parts.len()] };
        }
        let mut interner = Interner::default();
        interner.add_all(parts[largest].iter().flatten());
        let recode = |part: &StringViewArray| {
            let keys: Vec<u32> = part.iter().flatten().map(|value| interner.code(value)).collect();
            let keeps_codes = keys.iter().copied().eq(0..keys.len() as u32);
            if keeps_codes { None } else { Some(keys) }
        };
        let recodings = parts.iter().map(recode).collect();
        Self { values: interner.values(), recodings }
    }

    /// The text of each key.
    pub fn values(&self) -> &StringViewArray {
        &self.values
    }

    /// Whether a segment's codes are other than the column's keys.
    #[inline]
    pub fn recodes(&self, segment: usize) -> bool {
        self.recodings[segment].is_some()
    }

    /// Turns a segment's codes into keys.
    #[inline]
    pub fn recode(&self, segment: usize, codes: &mut [i64]) {
        if let Some(keys) = &self.recodings[segment] {
            codes.iter_mut().for_each(|code| *code = keys.get(*code as usize).map_or(NULL_KEY, |&key| key.into()));
        }
    }

    /// A segment's codes for those of these ascending keys that it may have.
    pub(crate) fn codes_in(&self, segment: usize, keys: &[i64]) -> Vec<i64> {
        let Some(of_codes) = &self.recodings[segment] else { return keys.to_vec() };
        let sought = (0..).zip(of_codes).filter(|(_, key)| keys.binary_search(&i64::from(**key)).is_ok());
        sought.map(|(code, _)| code).collect()
    }

    /// The keys that a range of a segment's codes may stand for.
    #[inline]
    pub fn recode_range(&self, segment: usize, codes: KeyRange) -> KeyRange {
        const WORTH_LISTING: u64 = 64;
        let Some(keys) = &self.recodings[segment] else { return codes };
        if !codes.has_values() {
            return codes;
        }
        let range = match keys.get(codes.min as usize..=codes.max as usize) {
            Some(keys) if codes.span() <= WORTH_LISTING => {
                keys.iter().fold(KeyRange::EMPTY, |all, &key| all.union(KeyRange::of(key.into(), key.into())))
            }
            _ => KeyRange::of(0, self.values.len() as i64 - 1),
        };
        KeyRange { nulls: codes.nulls, ..range }
    }
}
