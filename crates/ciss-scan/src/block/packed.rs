//! Adding rows to their groups with one addition each.
//!
//! A *cell* is a word with a count in its high bits, and in its low ones a sum of offsets from the stratum's least
//! value. For a sample, the next word has the sum of the squares. Cells are emptied into tallies before they overflow.

use ciss_block_store::{BLOCK_ROWS, LANES};
use ciss_plan::{GroupKey, Term};
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, mask32x16, u32x16};

use super::scratch::{Keeping, Scratch};
use super::{CodeBuffer, Reader};
use crate::kernels::Codes;
use crate::mask::Mask;
use crate::{Result, Scan, Tally};

const OFFSET_BITS: u32 = 26;
const COUNT_BITS: u32 = 19;
const ONE_ROW: u64 = 1 << (OFFSET_BITS + COUNT_BITS);
/// Neighbouring rows of one group would wait for each other, so up to this many groups have several cells each.
const MOST_COPIED_GROUPS: usize = 256;
const COPY_BITS: u32 = 2;
/// Below this share of the rows that it spans, a selection is quicker to pick out row by row.
const SPARSE_SHARE: usize = 3;

/// How the rows of one stratum add to a sum's cells.
#[derive(Debug, Clone, Copy)]
pub(super) enum Packing {
    Count,
    /// They add `factor` times a field, whose keys are at least `least`.
    /// Their count goes to the sum `counter` as well.
    Field {
        field: usize,
        factor: i64,
        least: i64,
        counter: Option<usize>,
    },
}

#[derive(Debug, Default)]
pub(super) struct PackedCells {
    /// For each sum. The first cells take the rows that are not selected.
    sums: Vec<SumCells>,
    copy_bits: u32,
    /// The rows of the blocks since the cells were emptied.
    rows: usize,
}

#[derive(Debug, Default)]
struct SumCells {
    words: Vec<u64>,
    /// How it has been added to since it was emptied, and whether with squares.
    pending: Option<(Packing, bool)>,
}

impl Reader<'_> {
    /// How a sum can be packed in this stratum, if it can.
    #[inline]
    pub(super) fn packing(&self, sum: usize) -> Option<Packing> {
        let number = match &self.scan.request().sums[sum].term {
            _ if self.scratch.keeping != Keeping::Packed => return None,
            Term::Witness | Term::One => return Some(Packing::Count),
            Term::Number(number) if !number.is_float() => number,
            _ => return None,
        };
        let (field, factor) = self.multiple_of_field(sum, number)?;
        let range = self.scan.ranges_in(self.stratum)(field);
        let fits = self.run.chunks[field].is_some() && range.span() <= 1 << OFFSET_BITS;
        let counter = self.scan.counters[sum].filter(|&counter| self.wanted[counter]);
        fits.then_some(Packing::Field { field, factor, least: range.min, counter })
    }

    /// Adds the selected rows to a sum.
    pub(super) fn add_packed(&mut self, sum: usize, packing: Packing, groups: &CodeBuffer, mask: &Mask) -> Result<()> {
        let scan = self.scan;
        let has_squares = self.sampling && matches!(packing, Packing::Field { .. });
        let (mut places, mut offsets) = (self.code_buffer(), self.code_buffer());
        let mut least = 0;
        if let Packing::Field { field, least: first, .. } = packing
            && let Some(block) = self.packed(field)?
        {
            scan.instructions.unpack_offsets(&block, first, u32::MAX, mask, &mut offsets.0);
            least = first;
        }
        let (words, copy_bits) = self.scratch.packed.of(scan, sum, packing, has_squares);
        dispatch!(scan.instructions.0, simd => cells_of(simd, &groups.0, copy_bits, mask, &mut places.0));
        let (cells, offsets_of) = (&places.0, &offsets.0);
        scan.instructions.run(
            #[inline(always)]
            || match (packing, has_squares) {
                (Packing::Count, _) => each_row(mask, |row| words[cells[row] as usize] += ONE_ROW),
                (_, false) => each_row(mask, |row| {
                    let word = &mut words[cells[row] as usize];
                    *word = word.wrapping_add(ONE_ROW | u64::from(offsets_of[row]));
                }),
                (_, true) => {
                    let pairs = words.as_chunks_mut::<2>().0;
                    each_row(mask, |row| {
                        let [word, squares] = &mut pairs[cells[row] as usize];
                        let value = least.wrapping_add(offsets_of[row].into()) as f64;
                        *word = word.wrapping_add(ONE_ROW | u64::from(offsets_of[row]));
                        *squares = (f64::from_bits(*squares) + value * value).to_bits();
                    });
                }
            },
        );
        self.scratch.code_buffers.extend([places, offsets]);
        Ok(())
    }
}

/// The cell of each row. One that is not selected goes to a cell that nothing reads.
#[inline(always)]
fn cells_of<S: Simd>(simd: S, groups: &Codes, copy_bits: u32, mask: &Mask, cells: &mut Codes) {
    let lanes = u32x16::from_slice(simd, &std::array::from_fn::<u32, LANES, _>(|lane| lane as u32));
    let copies = (lanes & ((1 << copy_bits) - 1)) + LANES as u32;
    for vector in mask.vectors() {
        let own = (u32x16::from_slice(simd, &groups.as_chunks::<LANES>().0[vector]) << copy_bits) + copies;
        let selected = mask32x16::from_bitmask(simd, mask.lanes()[vector].into());
        selected.select(own, lanes).store_slice(&mut cells.as_chunks_mut::<LANES>().0[vector]);
    }
}

/// Calls `add` with each selected row, and if they are many with the others among them too.
#[inline(always)]
fn each_row(mask: &Mask, mut add: impl FnMut(usize)) {
    if SPARSE_SHARE * mask.count() < mask.span().len() {
        return mask.for_each(add);
    }
    for vector in mask.vectors() {
        for lane in 0..LANES {
            add((vector * LANES + lane) % BLOCK_ROWS);
        }
    }
}

impl PackedCells {
    fn of(&mut self, scan: &Scan, sum: usize, packing: Packing, has_squares: bool) -> (&mut [u64], u32) {
        let groups = scan.groups.capacity();
        if self.sums.is_empty() {
            self.sums.resize_with(scan.request().sums.len(), SumCells::default);
            self.copy_bits = if groups <= MOST_COPIED_GROUPS || has_sorted_key(scan) { COPY_BITS } else { 0 };
        }
        let cells = &mut self.sums[sum];
        cells.words.resize((LANES + (groups << self.copy_bits)) << u32::from(has_squares), 0);
        cells.pending = Some((packing, has_squares));
        (&mut cells.words, self.copy_bits)
    }
}

fn has_sorted_key(scan: &Scan) -> bool {
    scan.request().groups.iter().any(|key| matches!(key, GroupKey::Coded { field, .. } if scan.is_clustered(*field)))
}

impl Scratch {
    /// Makes sure that the cells can take one more block.
    #[inline]
    pub(super) fn make_room_in_cells(&mut self, scan: &Scan) -> Result<()> {
        if self.packed.rows + BLOCK_ROWS >= 1 << COUNT_BITS {
            self.empty_cells(scan)?;
        }
        self.packed.rows += BLOCK_ROWS;
        Ok(())
    }

    /// Moves what the cells hold to the tallies.
    pub(super) fn empty_cells(&mut self, scan: &Scan) -> Result<()> {
        if std::mem::take(&mut self.packed.rows) == 0 {
            return Ok(());
        }
        let mut all = std::mem::take(&mut self.packed.sums);
        let sums = scan.request().sums.len();
        for (sum, cells) in all.iter_mut().enumerate() {
            let Some((packing, has_squares)) = cells.pending.take() else { continue };
            let width = 1 + usize::from(has_squares);
            let by_group = cells.words[LANES * width..].chunks_exact(width << self.packed.copy_bits);
            for (group, copies) in (0..).zip(by_group) {
                let word: u64 = copies.iter().step_by(width).sum();
                if word == 0 {
                    continue;
                }
                let mut tally = Tally::rows(word / ONE_ROW);
                if let Packing::Field { factor, least, counter, .. } = packing {
                    if let Some(counter) = counter {
                        self.add(group, counter, sums, &tally)?;
                    }
                    tally.exact = i128::from(least) * i128::from(tally.count) + i128::from(word % ONE_ROW);
                    let with_squares = if has_squares { copies } else { &[] };
                    tally.squares = with_squares.chunks_exact(2).map(|pair| f64::from_bits(pair[1])).sum();
                    tally = tally.times(factor);
                }
                self.add(group, sum, sums, &tally)?;
            }
            cells.words.fill(0);
        }
        self.packed.sums = all;
        Ok(())
    }
}
