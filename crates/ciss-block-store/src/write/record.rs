//! The keys of a row as bit fields of a few words, so that dealing and sorting move a fraction of the bytes.

use ciss_plan::{KeyRange, NULL_KEY};

/// A field has this many more bits than its keys so far need, so that it seldom has to grow.
const SPARE_BITS: u32 = 3;

/// Where one column's keys lie in a record, as offsets from `base`. NULL is offset zero.
#[derive(Clone, Copy)]
struct BitField {
    word: usize,
    shift: u32,
    bits: u32,
    base: i64,
}

impl BitField {
    fn mask(&self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    fn holds(&self, range: KeyRange) -> bool {
        !range.has_values() || range.min > self.base && range.max.abs_diff(self.base) <= self.mask()
    }
}

/// The fields of a record. Records are held word by word: all the first words, then all the second.
pub(super) struct RecordLayout {
    fields: Vec<BitField>,
    pub words: usize,
}

impl RecordLayout {
    /// A layout with room for keys in these ranges, and on either side of them.
    pub fn new(ranges: &[KeyRange]) -> Self {
        let mut used_bits: Vec<u32> = Vec::new();
        let mut fields = Vec::new();
        for range in ranges {
            let (least, most) = if range.has_values() { (range.min, range.max) } else { (0, 0) };
            let bits = (64 - most.abs_diff(least).leading_zeros() + SPARE_BITS).min(64);
            // Keys more often grow than shrink, so a quarter of the room lies below them.
            let base = if bits == 64 { NULL_KEY } else { least.saturating_sub(1 << (bits - 2)) };
            let word = used_bits.iter().position(|used| used + bits <= 64).unwrap_or(used_bits.len());
            used_bits.resize(used_bits.len().max(word + 1), 0);
            fields.push(BitField { word, shift: used_bits[word], bits, base });
            used_bits[word] += bits;
        }
        Self { fields, words: used_bits.len() }
    }

    pub fn holds(&self, ranges: &[KeyRange]) -> bool {
        self.fields.iter().zip(ranges).all(|(field, range)| field.holds(*range))
    }

    /// Writes one column's keys into records whose field for it is zero.
    #[inline(always)]
    pub fn put(&self, column: usize, keys: &[i64], records: &mut [Vec<u64>]) {
        let BitField { word, shift, base, .. } = self.fields[column];
        for (word, &key) in records[word].iter_mut().zip(keys) {
            *word |= if key == NULL_KEY { 0 } else { key.wrapping_sub(base) as u64 } << shift;
        }
    }

    /// Replaces `keys` with those of one column, from row `first` on.
    #[inline(always)]
    pub fn get(&self, column: usize, records: &[Vec<u64>], first: usize, keys: &mut Vec<i64>) {
        let field = self.fields[column];
        let mask = field.mask();
        let words = &records[field.word][first..];
        keys.resize(words.len(), 0);
        for (key, &word) in keys.iter_mut().zip(words) {
            let offset = word >> field.shift & mask;
            *key = if offset == 0 { NULL_KEY } else { field.base.wrapping_add(offset as i64) };
        }
    }

    /// Records of this layout in another.
    pub fn convert(&self, records: &[Vec<u64>], to: &Self) -> Vec<Vec<u64>> {
        let mut converted = vec![vec![0; records[0].len()]; to.words];
        let mut keys = Vec::new();
        for column in 0..self.fields.len() {
            self.get(column, records, 0, &mut keys);
            to.put(column, &keys, &mut converted);
        }
        converted
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::packing::range_of;

    #[test]
    fn keys_of_any_range_come_back_from_their_records() {
        let columns = [
            [NULL_KEY, NULL_KEY, NULL_KEY],
            [NULL_KEY + 1, i64::MAX, NULL_KEY],
            [NULL_KEY + 1, NULL_KEY + 2, NULL_KEY],
            [i64::MAX, i64::MAX - 9, NULL_KEY],
            [-(1 << 59), 1 << 59, 0],
            [7, 7, 7],
            [-3, 1000, NULL_KEY],
        ];
        let ranges = columns.map(|keys| range_of(&keys));
        let layout = RecordLayout::new(&ranges);
        assert!(layout.holds(&ranges) && !layout.holds(&[ranges[1]]));
        let mut records = vec![vec![0; 3]; layout.words];
        columns.iter().enumerate().for_each(|(column, keys)| layout.put(column, keys, &mut records));
        let wider = RecordLayout::new(&ranges.map(|range| range.union(KeyRange::of(0, 1 << 20))));
        let records = layout.convert(&records, &wider);
        let mut found = Vec::new();
        for (column, keys) in columns.iter().enumerate() {
            wider.get(column, &records, 0, &mut found);
            assert_eq!(found, keys);
        }
    }
}
