//! The vector kernels, written once and compiled for each instruction set.

mod membership;

use ciss_block_store::{BLOCK_ROWS, Block, LANES};
use ciss_plan::Comparison;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, f64x8, i32x16, i64x8, mask32x16, mask64x8, u32x16, u64x8};

use crate::Tally;
use crate::mask::Mask;

/// A value for each row of a block: keys, exact numbers, or the bits of floats.
pub(crate) type Lanes = [i64; BLOCK_ROWS];

/// A small number for each row of a block: a group, or an offset.
pub(crate) type Codes = [u32; BLOCK_ROWS];

/// A block of offsets below this adds up within 32 bits in each lane.
const NARROW_SPAN: u64 = 1 << 26;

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
        let (least, greatest) = (i32::try_from(block.range.min), i32::try_from(block.range.max));
        let is_narrow = block.range.span() <= NARROW_SPAN && (!squares || (least.is_ok() && greatest.is_ok()));
        match (is_narrow, squares) {
            (true, true) => dispatch!(self.0, simd => sum_narrow::<_, true>(simd, block, mask)),
            (true, false) => dispatch!(self.0, simd => sum_narrow::<_, false>(simd, block, mask)),
            (false, _) => dispatch!(self.0, simd => sum_wide(simd, block, mask)),
        }
    }

    /// Writes the offsets of the selected rows' keys from `first`, or `last` where that is less. It takes 32 bits.
    pub(crate) fn unpack_offsets(self, block: &Block<'_>, first: i64, last: u32, mask: &Mask, offsets: &mut Codes) {
        let plane = block.low;
        let shift = block.range.min.wrapping_sub(first) as u32;
        let vectors = mask.vectors();
        let offsets = offsets.as_chunks_mut::<LANES>().0;
        dispatch!(self.0, simd => plane.for_each(simd, vectors, #[inline(always)] |vector, rows| {
            (rows + shift).min(u32x16::splat(simd, last)).store_slice(&mut offsets[vector]);
        }));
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
fn sum_narrow<S: Simd, const SQUARES: bool>(simd: S, block: &Block<'_>, mask: &Mask) -> Tally {
    let zero = u32x16::splat(simd, 0);
    let least = block.range.min;
    let lanes = mask.lanes();
    let mut offsets = zero;
    let mut squares = f32x16::splat(simd, 0.0);
    block.low.for_each(
        simd,
        mask.vectors(),
        #[inline(always)]
        |vector, rows| {
            let selected = mask32x16::from_bitmask(simd, lanes[vector].into());
            offsets += selected.select(rows, zero);
            if SQUARES {
                let values = simd.cvt_f32_i32x16(selected.select(rows + least as u32, zero).bitcast::<i32x16<S>>());
                squares += values * values;
            }
        },
    );
    let count = mask.count() as u64;
    let offsets = simd.reduce_sum_u64x8(offsets.pairwise_widening_add());
    let exact = i128::from(least) * i128::from(count) + i128::from(offsets);
    Tally { count, exact, squares: simd.reduce_sum_f32x16(squares).into(), ..Tally::default() }
}

#[inline(always)]
fn sum_wide<S: Simd>(simd: S, block: &Block<'_>, mask: &Mask) -> Tally {
    // Under this exponent a 32-bit number is the low end of a float's digits, which converts it on any processor.
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    let zero = u32x16::splat(simd, 0);
    let lanes = mask.lanes();
    let mut offsets = u64x8::splat(simd, 0);
    let mut squares = [f64x8::splat(simd, 0.0); 2];
    block.low.for_each(
        simd,
        mask.vectors(),
        #[inline(always)]
        |vector, rows| {
            let pairs: u64x8<S> = mask32x16::from_bitmask(simd, lanes[vector].into()).select(rows, zero).bitcast();
            let halves = [pairs & u64::from(u32::MAX), pairs >> 32];
            offsets += halves[0] + halves[1];
            for (squares, half) in squares.iter_mut().zip(halves) {
                let float = (half | TWO_TO_52.to_bits()).bitcast::<f64x8<S>>() - TWO_TO_52;
                *squares += float * float;
            }
        },
    );
    let count = mask.count() as u64;
    let least = block.range.min;
    let offsets: u64 = offsets.to_array().iter().sum();
    let exact = i128::from(least) * i128::from(count) + i128::from(offsets);
    let least = least as f64;
    let offset_squares: f64 = (squares[0] + squares[1]).to_array().iter().sum();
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
