//! Bit-packing in sixteen lanes.
//!
//! Row `r` is entry `r / 16` of lane `r % 16`. Each lane is a stream of bits in 32-bit words, and the lanes' words lie
//! side by side, so that one shift unpacks sixteen neighbouring rows at any width and from any position.

use std::ops::Range;

use ciss_plan::{KeyRange, NULL_KEY};
use fearless_simd::prelude::*;
use fearless_simd::u32x16;

/// Rows in a full block.
pub const BLOCK_ROWS: usize = 1024;
/// Rows in one vector.
pub const LANES: usize = 16;
/// Vectors in a full block.
pub const VECTORS: usize = BLOCK_ROWS / LANES;

pub(crate) type Word = [u32; LANES];

/// Up to 32 bits of each row of a block.
#[derive(Debug, Clone, Copy)]
pub struct Plane<'a> {
    words: &'a [Word],
    width: u32,
}

impl<'a> Plane<'a> {
    pub(crate) fn new(words: &'a [Word], width: u32) -> Self {
        Self { words, width }
    }

    /// Calls `visit` with each of these vectors of sixteen rows, and its number.
    #[inline(always)]
    pub fn for_each<S: Simd>(&self, simd: S, vectors: Range<usize>, mut visit: impl FnMut(usize, u32x16<S>)) {
        let width = self.width;
        let first_bit = vectors.start * width as usize;
        let mut words = self.words.get(first_bit / 32..).unwrap_or_default().iter();
        let low_bits = u32x16::splat(simd, ((1u64 << width) - 1) as u32);
        // The bits of the latest word that have not been used, and how many they are.
        let mut held = u32x16::from_slice(simd, words.next().unwrap_or(&[0; LANES])) >> (first_bit % 32) as u32;
        let mut count = 32 - (first_bit % 32) as u32;
        for vector in vectors.start..vectors.end.min(VECTORS) {
            let mut rows = held;
            if width < count {
                held >>= width;
                count -= width;
            } else {
                let next = u32x16::from_slice(simd, words.next().unwrap_or(&[0; LANES]));
                if width > count {
                    rows |= next << count;
                }
                held = next >> (width - count);
                count += 32 - width;
            }
            visit(vector, rows & low_bits);
        }
    }
}

/// How many words hold `rows` rows of `width` bits.
#[inline]
pub(crate) fn words_for(rows: usize, width: u32) -> usize {
    (rows.div_ceil(LANES) * width as usize).div_ceil(32)
}

/// Appends the plane of `rows` offsets, each below 2^`width`. Offsets past `rows` must be zero.
#[inline(always)]
pub(crate) fn pack(offsets: &[u32; BLOCK_ROWS], rows: usize, width: u32, out: &mut Vec<u8>) {
    let mut word: Word = [0; LANES];
    let mut filled = 0;
    for vector in &offsets.as_chunks::<LANES>().0[..rows.div_ceil(LANES)] {
        for lane in 0..LANES {
            word[lane] |= vector[lane] << filled;
        }
        filled += width;
        if filled >= 32 {
            out.extend_from_slice(bytemuck::bytes_of(&word));
            filled -= 32;
            for lane in 0..LANES {
                word[lane] = vector[lane] >> 1 >> (width - filled - 1);
            }
        }
    }
    if filled > 0 {
        out.extend_from_slice(bytemuck::bytes_of(&word));
    }
}

/// The least and greatest of some keys, and whether any is NULL.
#[inline(always)]
pub(crate) fn range_of(keys: &[i64]) -> KeyRange {
    // Taking one off sends NULL from the bottom to the top, so one branch-free pass finds everything.
    let mut lowest = i64::MAX;
    let mut below_min = i64::MAX;
    let mut max = NULL_KEY;
    for &key in keys {
        lowest = lowest.min(key);
        below_min = below_min.min(key.wrapping_sub(1));
        max = max.max(key);
    }
    KeyRange { min: below_min.saturating_add(1), max, nulls: lowest == NULL_KEY }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use rand::prelude::*;

    use super::*;

    #[test]
    fn every_width_and_length_round_trips() {
        let mut random = StdRng::seed_from_u64(1);
        for (width, rows) in (0..=32).flat_map(|width| [1, 16, 17, 333, 1024].map(|rows| (width, rows))) {
            let mut offsets = [0; BLOCK_ROWS];
            offsets[..rows].fill_with(|| (random.next_u64() % (1 << width)) as u32);
            let mut bytes = Vec::new();
            pack(&offsets, rows, width, &mut bytes);
            let words: Vec<Word> = bytemuck::pod_collect_to_vec(&bytes);
            assert_eq!(words.len(), words_for(rows, width));
            let plane = Plane::new(&words, width);
            let first = (rows / 3) / LANES;
            let mut unpacked = offsets[..first * LANES].to_vec();
            dispatch!(Level::new(), simd => {
                plane.for_each(simd, first..rows.div_ceil(LANES), |_, rows| unpacked.extend(rows.to_array()));
            });
            assert_eq!(unpacked[..rows], offsets[..rows], "{rows} rows of {width} bits");
        }
    }
}
