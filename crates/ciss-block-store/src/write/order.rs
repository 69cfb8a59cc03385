//! The order of a cell's rows.

use ciss_plan::NULL_KEY;

use super::cell::Cell;
use super::record::RecordLayout;
use crate::Clustering;
use crate::packing::range_of;

/// The bits of a sort key. A cell has far fewer blocks than even this could tell apart.
const KEY_BITS: u32 = 32;

/// The cell's rows, sorted by the cluster columns.
#[inline(always)]
pub(super) fn sorted_rows(cell: &Cell, layout: &RecordLayout, clustering: &Clustering) -> Vec<u32> {
    let mut columns = Vec::new();
    for &column in clustering.columns.iter().filter(|column| !cell.plain.contains_key(column)) {
        let mut keys = Vec::new();
        layout.get(column, &cell.records, 0, &mut keys);
        columns.push(keys);
    }
    clustered_order(columns.iter().map(Vec::as_slice), cell.rows(), clustering.interleaved)
}

/// A column to sort by, whose keys count as offsets from `least`.
struct SortColumn<'a> {
    keys: &'a [i64],
    /// The least key, or one below that if NULL needs a place.
    least: i64,
    /// The bits of an offset.
    width: u32,
}

/// The order that a layer of `rows` rows gets from these columns of keys.
#[inline(always)]
pub fn clustered_order<'a>(keys: impl Iterator<Item = &'a [i64]>, rows: usize, interleaved: bool) -> Vec<u32> {
    let mut columns = Vec::new();
    for keys in keys {
        let range = range_of(keys);
        let least = range.min.saturating_sub(range.nulls.into());
        if range.constant().is_none() {
            columns.push(SortColumn { keys, least, width: 64 - range.max.abs_diff(least).leading_zeros() });
        }
    }
    let mut keys = vec![0u32; rows];
    let mut used = 0;
    // Appends `count` bits of a column to every sort key, starting `skip` bits below its highest.
    let mut append = |&SortColumn { keys: values, least, width }: &SortColumn<'_>, skip: u32, count: u32| {
        let count = count.min(width.saturating_sub(skip)).min(KEY_BITS - used);
        if count > 0 {
            let shift = width - skip - count;
            let mask = u64::MAX >> (64 - count);
            for (key, &value) in keys.iter_mut().zip(values) {
                let offset = if value == NULL_KEY { 0 } else { value.wrapping_sub(least) as u64 };
                *key = (u64::from(*key) << count | offset >> shift & mask) as u32;
            }
            used += count;
        }
    };
    if interleaved {
        let turns = (rows.max(1).ilog2() + 1).div_ceil(columns.len().max(1) as u32) + 2;
        for turn in 0..turns {
            for column in &columns {
                append(column, turn, 1);
            }
        }
    } else {
        for column in &columns {
            append(column, 0, KEY_BITS);
        }
    }
    radix_order(&keys, used)
}

/// The stable order of `keys`, which are below 2^`bits`.
fn radix_order(keys: &[u32], bits: u32) -> Vec<u32> {
    let mut order: Vec<u32> = (0..keys.len() as u32).collect();
    if keys.len() < 512 {
        order.sort_by_key(|&row| keys[row as usize]);
        return order;
    }
    let passes = bits.div_ceil(11);
    let digit_bits = bits.div_ceil(passes.max(1));
    let mut next = vec![0; keys.len()];
    for pass in 0..passes {
        let digit = |key: u32| (key >> (pass * digit_bits)) as usize & ((1 << digit_bits) - 1);
        let mut starts = vec![0u32; 1 << digit_bits];
        keys.iter().for_each(|&key| starts[digit(key)] += 1);
        let mut before = 0;
        for start in &mut starts {
            let count = *start;
            *start = before;
            before += count;
        }
        for &row in &order {
            let start = &mut starts[digit(keys[row as usize])];
            next[*start as usize] = row;
            *start += 1;
        }
        std::mem::swap(&mut order, &mut next);
    }
    order
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    #[test]
    fn radix_order_is_the_stable_sort() {
        let mut random = StdRng::seed_from_u64(3);
        for bits in [0, 1, 11, 12, 23, 32] {
            let keys: Vec<u32> = (0..3000).map(|_| (random.next_u64() % (1 << bits)) as u32).collect();
            let mut expected: Vec<u32> = (0..3000).collect();
            expected.sort_by_key(|&row| keys[row as usize]);
            assert_eq!(super::radix_order(&keys, bits), expected);
        }
    }
}
