//! Testing packed keys against a set.

use ciss_block_store::Block;
use ciss_plan::KeySet;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, i32x16, mask32x16, u32x16};

use super::InstructionSet;
use crate::mask::Mask;

/// Beyond this many runs of keys, looking each row up is faster than comparing with each run.
const MAX_COMPARED_RUNS: usize = 8;
/// Keys that span up to this many are tested against a bit for each, however many runs they make.
const MAX_BITMAP_KEYS: u64 = 256;

/// A run of keys as offsets in a block: the first, and how many more there are.
type OffsetRun = (u32, u32);

impl InstructionSet {
    /// Keeps the rows whose key is in the set, working on the packed offsets. Declines blocks that are too wide.
    #[inline]
    pub(crate) fn test_packed(self, block: &Block<'_>, keys: &KeySet, mask: &mut Mask) -> bool {
        let range = block.range;
        let runs = keys.runs_in(range);
        if block.high.is_some() || (runs.len() > MAX_COMPARED_RUNS && range.span() > MAX_BITMAP_KEYS) {
            return false;
        }
        let offsets = |&(low, high): &(i64, i64)| {
            let first = low.max(range.min);
            let last = high.min(range.max);
            (first.abs_diff(range.min) as u32, last.abs_diff(first) as u32)
        };
        let nulls = block.validity.map(|bits| {
            let mut nulls = *mask;
            nulls.remove(&Mask::of_validity(bits));
            nulls
        });
        match runs {
            [] => *mask = Mask::NONE,
            [only] => self.keep_run(block, offsets(only), mask),
            _ if runs.len() > MAX_COMPARED_RUNS || runs.len() as u64 > range.span().div_ceil(32) => {
                self.keep_bits(block, runs.iter().map(offsets), mask)
            }
            _ => self.keep_runs(block, runs.iter().map(offsets), mask),
        }
        match nulls {
            Some(nulls) if keys.has_null() => mask.add(&nulls),
            Some(nulls) => mask.remove(&nulls),
            None => {}
        }
        true
    }

    /// Keeps the rows whose offset is in a run. The block has 32 bits at most.
    pub(crate) fn keep_run(self, block: &Block<'_>, run: OffsetRun, mask: &mut Mask) {
        dispatch!(self.0, simd => keep(simd, block, mask, #[inline(always)] |offsets| !is_outside(offsets, run)));
    }

    fn keep_runs(self, block: &Block<'_>, runs: impl ExactSizeIterator<Item = OffsetRun>, mask: &mut Mask) {
        let count = runs.len();
        let mut listed = [(0, 0); MAX_COMPARED_RUNS];
        listed.iter_mut().zip(runs).for_each(|(slot, run)| *slot = run);
        dispatch!(self.0, simd => keep(simd, block, mask, #[inline(always)] |offsets| {
            let mut fails = is_outside(offsets, listed[0]);
            for &run in &listed[1..count] {
                fails &= is_outside(offsets, run);
            }
            !fails
        }));
    }

    fn keep_bits(self, block: &Block<'_>, runs: impl Iterator<Item = OffsetRun>, mask: &mut Mask) {
        let mut words = [0u32; MAX_BITMAP_KEYS as usize / 32];
        for offset in runs.flat_map(|(start, more)| start..=start + more) {
            words[offset as usize / 32] |= 1 << (offset % 32);
        }
        let others = &words[1..block.range.span().div_ceil(32) as usize];
        dispatch!(self.0, simd => keep(simd, block, mask, #[inline(always)] |offsets| {
            let mut members = u32x16::splat(simd, words[0]);
            for (index, &word) in (1u32..).zip(others) {
                members = (offsets >> 5).simd_eq(index).select(u32x16::splat(simd, word), members);
            }
            (members >> (offsets & 31) & 1).simd_eq(1)
        }));
    }
}

/// Not every processor compares without signs, so both sides are moved to where a signed comparison does.
#[inline(always)]
fn is_outside<S: Simd>(offsets: u32x16<S>, (start, more): OffsetRun) -> mask32x16<S> {
    const SIGN: u32 = 1 << 31;
    (offsets + SIGN.wrapping_sub(start)).bitcast::<i32x16<S>>().simd_gt((more ^ SIGN) as i32)
}

#[inline(always)]
fn keep<S: Simd>(simd: S, block: &Block<'_>, mask: &mut Mask, passes: impl Fn(u32x16<S>) -> mask32x16<S>) {
    let vectors = mask.vectors();
    let lanes = mask.lanes_mut();
    block.low.for_each(
        simd,
        vectors,
        #[inline(always)]
        |vector, offsets| lanes[vector] &= passes(offsets).to_bitmask() as u16,
    );
}
