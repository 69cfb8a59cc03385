//! The vector kernels, written once and compiled for each instruction set.

use ciss_block_store::{BLOCK_ROWS, Block, LANES};
use ciss_plan::{Comparison, KeySet};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8, i64x8, mask32x16, mask64x8, u32x16, u64x8};

use crate::Tally;
use crate::mask::Mask;

/// A value for each row of a block: keys, exact numbers, or the bits of floats.
pub(crate) type Lanes = [i64; BLOCK_ROWS];

/// A small number for each row of a block: a group, or an offset.
pub(crate) type Codes = [u32; BLOCK_ROWS];

/// Beyond this many runs of keys, looking each row up is faster than comparing with each run.
const MAX_COMPARED_RUNS: usize = 8;

/// Keys that span up to this many are tested against a bit for each, however many runs they make.
const MAX_BITMAP_KEYS: u64 = 256;

/// The vector instructions that a scan uses.
#[derive(Debug, Clone, Copy)]
pub struct InstructionSet(pub(crate) Level);

impl InstructionSet {
    /// The widest that this processor has.
    pub fn best() -> Self {
        Self(Level::new())
    }

    /// All that this processor has, widest first. They give the same answers.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let narrower = [best.as_avx2().map(Simd::level), best.as_sse4_2().map(Simd::level)];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let narrower: [Option<Level>; 0] = [];
        let mut levels: Vec<Level> = [best].into_iter().chain(narrower.into_iter().flatten()).collect();
        levels.push(Level::baseline());
        levels.dedup_by_key(|level| std::mem::discriminant(level));
        levels.into_iter().map(Self).collect()
    }

    /// Runs a plain loop that the compiler vectorises. `work` must be marked `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn run<T>(self, work: impl FnOnce() -> T) -> T {
        dispatch!(self.0, _simd => work())
    }

    /// Keeps the rows whose key is in the set, working on the packed offsets. Declines blocks that are too wide.
    pub(crate) fn test_packed(self, block: &Block<'_>, keys: &KeySet, mask: &mut Mask) -> bool {
        let runs = keys.runs_in(block.range).len();
        let feasible = block.high.is_none() && (runs <= MAX_COMPARED_RUNS || block.range.span() <= MAX_BITMAP_KEYS);
        if feasible {
            dispatch!(self.0, simd => test_packed(simd, block, keys, mask));
        }
        feasible
    }

    /// Keeps the rows where `left` compares so with `right`.
    pub(crate) fn compare(self, comparison: Comparison, left: &Lanes, right: &Lanes, mask: &mut Mask) {
        dispatch!(self.0, simd => {
            for half in 2 * mask.vectors().start..2 * mask.vectors().end {
                let (left, right) = (eight(simd, left, half), eight(simd, right, half));
                let passes = if comparison == Comparison::Less { left.simd_lt(right) } else { left.simd_eq(right) };
                bytemuck::cast_slice_mut::<u16, u8>(mask.lanes_mut())[half] &= passes.to_bitmask() as u8;
            }
        });
    }

    /// The count, sum and, if asked, sum of squares of the selected keys of a block of at most 32 bits.
    pub(crate) fn sum_packed(self, block: &Block<'_>, mask: &Mask, squares: bool) -> Tally {
        if squares {
            dispatch!(self.0, simd => sum_packed::<_, true>(simd, block, mask))
        } else {
            dispatch!(self.0, simd => sum_packed::<_, false>(simd, block, mask))
        }
    }

    /// Writes the offsets of the selected rows' keys from `first`, or `last` where that is less. It takes 32 bits.
    pub(crate) fn unpack_offsets(self, block: &Block<'_>, first: i64, last: u32, mask: &Mask, offsets: &mut Codes) {
        let (plane, shift, vectors) = (block.low, block.range.min.wrapping_sub(first) as u32, mask.vectors());
        dispatch!(self.0, simd => {
            for (vector, out) in vectors.clone().zip(&mut offsets.as_chunks_mut::<LANES>().0[vectors]) {
                (plane.get(simd, vector) + shift).min(u32x16::splat(simd, last)).store_slice(out);
            }
        });
    }

    /// The tally of the selected values, with their products with `controls`, which are floats.
    pub(crate) fn sum(self, values: &Lanes, float: bool, controls: Option<&Lanes>, mask: &Mask) -> Tally {
        if float {
            dispatch!(self.0, simd => sum::<_, true>(simd, values, controls, mask))
        } else {
            dispatch!(self.0, simd => sum::<_, false>(simd, values, controls, mask))
        }
    }
}

impl std::fmt::Display for InstructionSet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(format!("{:?}", self.0).split('(').next().unwrap_or_default())
    }
}

#[inline(always)]
fn eight<S: Simd>(simd: S, values: &Lanes, half: usize) -> i64x8<S> {
    i64x8::from_slice(simd, &values.as_chunks::<{ LANES / 2 }>().0[half % (BLOCK_ROWS / 8)])
}

#[inline(always)]
fn test_packed<S: Simd>(simd: S, block: &Block<'_>, keys: &KeySet, mask: &mut Mask) {
    let mut runs =
        keys.clipped(block.range).map(|(low, high)| (low.abs_diff(block.range.min) as u32, high.abs_diff(low) as u32));
    let before = *mask;
    match keys.runs_in(block.range).len() {
        0 => *mask = Mask::NONE,
        1 => {
            let (start, length) = runs.next().unwrap_or_default();
            let length = u32x16::splat(simd, length);
            keep(
                simd,
                block,
                mask,
                #[inline(always)]
                |offsets| (offsets - start).simd_le(length),
            );
        }
        _ if block.range.span() <= 32 => {
            let members =
                u32x16::splat(simd, runs.fold(0, |bits, (start, length)| bits | u32::MAX >> (31 - length) << start));
            keep(
                simd,
                block,
                mask,
                #[inline(always)]
                |offsets| (members >> (offsets & 31) & 1).simd_eq(1),
            );
        }
        count if count > MAX_COMPARED_RUNS || count as u64 > block.range.span().div_ceil(32) + 1 => {
            let mut words = [0u32; MAX_BITMAP_KEYS as usize / 32];
            for offset in runs.flat_map(|(start, length)| start..=start + length) {
                words[offset as usize / 32] |= 1 << (offset % 32);
            }
            let words = &words[..block.range.span().div_ceil(32) as usize];
            keep(
                simd,
                block,
                mask,
                #[inline(always)]
                |offsets| {
                    let mut members = u32x16::splat(simd, words[0]);
                    for (index, &word) in (1u32..).zip(&words[1..]) {
                        members = (offsets >> 5).simd_eq(index).select(u32x16::splat(simd, word), members);
                    }
                    (members >> (offsets & 31) & 1).simd_eq(1)
                },
            );
        }
        count => {
            let mut listed = [(0, 0); MAX_COMPARED_RUNS];
            listed.iter_mut().zip(runs).for_each(|(slot, run)| *slot = run);
            keep(
                simd,
                block,
                mask,
                #[inline(always)]
                |offsets| {
                    let mut passes = mask32x16::splat(simd, false);
                    for &(start, length) in &listed[..count] {
                        passes |= (offsets - start).simd_le(length);
                    }
                    passes
                },
            );
        }
    }
    if let Some(present) = block.validity {
        let nulls_pass = if keys.has_null() { u16::MAX } else { 0 };
        for ((bits, before), present) in mask.lanes_mut().iter_mut().zip(before.lanes()).zip(present) {
            *bits = (*bits & present) | (before & !present & nulls_pass);
        }
    }
}

#[inline(always)]
fn keep<S: Simd>(simd: S, block: &Block<'_>, mask: &mut Mask, passes: impl Fn(u32x16<S>) -> mask32x16<S>) {
    let (vectors, plane) = (mask.vectors(), block.low);
    for (vector, bits) in vectors.clone().zip(&mut mask.lanes_mut()[vectors]) {
        *bits &= passes(plane.get(simd, vector)).to_bitmask() as u16;
    }
}

#[inline(always)]
fn sum_packed<S: Simd, const SQUARES: bool>(simd: S, block: &Block<'_>, mask: &Mask) -> Tally {
    // Under this exponent a 32-bit number is the low end of a float's digits, which converts it on any processor.
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    let (zero, plane, vectors) = (u32x16::splat(simd, 0), block.low, mask.vectors());
    let (mut offsets, mut squares) = (u64x8::splat(simd, 0), [f64x8::splat(simd, 0.0); 2]);
    for (vector, &bits) in vectors.clone().zip(&mask.lanes()[vectors]) {
        let pairs: u64x8<S> =
            mask32x16::from_bitmask(simd, bits.into()).select(plane.get(simd, vector), zero).bitcast();
        let halves = [pairs & u64::from(u32::MAX), pairs >> 32];
        offsets += halves[0] + halves[1];
        if SQUARES {
            for (squares, half) in squares.iter_mut().zip(halves) {
                let float = (half | TWO_TO_52.to_bits()).bitcast::<f64x8<S>>() - TWO_TO_52;
                *squares += float * float;
            }
        }
    }
    let (count, least, offsets) = (mask.count() as u64, block.range.min, offsets.to_array().iter().sum::<u64>());
    let exact = i128::from(least) * i128::from(count) + i128::from(offsets);
    let (least, offset_squares) = (least as f64, (squares[0] + squares[1]).to_array().iter().sum::<f64>());
    // Where the terms cancel, the rounding of the larger ones is added back, so that the result never falls short.
    let outer = count as f64 * least * least + offset_squares;
    let squares = (outer + 2.0 * least * offsets as f64).max(0.0) + 1e-14 * outer;
    Tally { count, exact, squares, ..Tally::default() }
}

#[inline(always)]
fn sum<S: Simd, const FLOAT: bool>(simd: S, values: &Lanes, controls: Option<&Lanes>, mask: &Mask) -> Tally {
    let zero = i64x8::splat(simd, 0);
    let (mut low, mut high) = (zero, zero);
    let [mut total, mut squares, mut cross] = [f64x8::splat(simd, 0.0); 3];
    for half in 2 * mask.vectors().start..2 * mask.vectors().end {
        let selected = mask64x8::from_bitmask(simd, bytemuck::cast_slice::<u16, u8>(mask.lanes())[half].into());
        let value = selected.select(eight(simd, values, half), zero);
        let float: f64x8<S> = if FLOAT { value.bitcast() } else { simd.cvt_f64_i64x8(value) };
        if FLOAT {
            total += float;
        } else {
            (low, high) = (low + (value & i64::from(u32::MAX)), high + (value >> 32));
        }
        squares += float * float;
        if let Some(controls) = controls {
            cross += float * selected.select(eight(simd, controls, half), zero).bitcast::<f64x8<S>>();
        }
    }
    let [low, high] = [low, high].map(|lanes| i128::from(lanes.to_array().iter().sum::<i64>()));
    let [float, squares, cross] = [total, squares, cross].map(|lanes| lanes.to_array().iter().sum());
    Tally { count: mask.count() as u64, exact: (high << 32) + low, float, squares, cross }
}
