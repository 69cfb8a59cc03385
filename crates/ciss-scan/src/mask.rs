//! A selection of a block's rows.

use std::ops::Range;

use ciss_block_store::{BLOCK_ROWS, LANES, VECTORS};

const WORDS: usize = BLOCK_ROWS / 64;

/// One bit for each row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(align(64))]
pub(crate) struct Mask([u64; WORDS]);

impl Mask {
    pub const NONE: Self = Self([0; WORDS]);

    #[inline]
    pub fn of(rows: Range<usize>) -> Self {
        if rows.len() == BLOCK_ROWS {
            return Self([u64::MAX; WORDS]);
        }
        let below = |row: usize, word: usize| !u64::MAX.unbounded_shl(row.saturating_sub(64 * word) as u32);
        Self(std::array::from_fn(|word| below(rows.end, word) & !below(rows.start, word)))
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The vectors from the first selected row to the last. Blocks are sorted, so this is often a small part.
    #[inline(always)]
    pub fn vectors(&self) -> Range<usize> {
        let occupied = self.0.iter().enumerate().fold(0u32, |bits, (at, &word)| bits | u32::from(word != 0) << at);
        if occupied == 0 {
            return 0..0;
        }
        let (first, last) = (occupied.trailing_zeros() as usize, occupied.ilog2() as usize);
        let start = 64 * first + self.0[first].trailing_zeros() as usize;
        let end = 64 * last + self.0[last].ilog2() as usize + 1;
        start / LANES..end.div_ceil(LANES).min(VECTORS)
    }

    /// The rows of [`Self::vectors`].
    #[inline(always)]
    pub fn span(&self) -> Range<usize> {
        let vectors = self.vectors();
        vectors.start * LANES..vectors.end * LANES
    }

    /// The rows of a block that have a value, given its validity bits.
    #[inline]
    pub fn of_validity(bits: &[u16; VECTORS]) -> Self {
        Self(bytemuck::pod_read_unaligned(bytemuck::bytes_of(bits)))
    }

    #[inline(always)]
    pub fn lanes(&self) -> &[u16; VECTORS] {
        bytemuck::cast_ref(&self.0)
    }

    #[inline(always)]
    pub fn lanes_mut(&mut self) -> &mut [u16; VECTORS] {
        bytemuck::cast_mut(&mut self.0)
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }

    #[inline]
    pub fn remove(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word &= !other);
    }

    /// Calls `visit` with each selected row, in order.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize)) {
        for (at, mut word) in self.0.into_iter().enumerate() {
            if word == u64::MAX {
                for row in 64 * at..64 * at + 64 {
                    visit(row % BLOCK_ROWS);
                }
                continue;
            }
            while word != 0 {
                visit((64 * at + word.trailing_zeros() as usize) % BLOCK_ROWS);
                word &= word - 1;
            }
        }
    }

    /// Keeps the selected rows that `keep` accepts, asking in order.
    #[inline(always)]
    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        for (at, word) in self.0.iter_mut().enumerate() {
            let mut left = std::mem::take(word);
            while left != 0 {
                let bit = left.trailing_zeros();
                *word |= u64::from(keep((64 * at + bit as usize) % BLOCK_ROWS)) << bit;
                left &= left - 1;
            }
        }
    }

    /// The selected rows, in order.
    pub fn rows(&self) -> Vec<usize> {
        let mut rows = Vec::with_capacity(self.count());
        self.for_each(|row| rows.push(row));
        rows
    }
}
