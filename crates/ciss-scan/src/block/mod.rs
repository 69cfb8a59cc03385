//! The work on one block at a time.

mod buffers;
mod columns;
mod filter;
mod gathering;
mod grouping;
mod numbers;
mod packed;
mod row_groups;
mod scratch;
mod selection;
mod sieve;
mod summing;
mod sums;
mod wide;

use std::ops::Range;

use ciss_block_store::BLOCK_ROWS;
use ciss_plan::{Predicate, Verdict};

use self::buffers::{Buffer, CodeBuffer};
pub(crate) use self::gathering::{Picked, gather};
pub(crate) use self::scratch::{Keeping, Scratch};
pub(crate) use self::selection::{Selection, Visitor, visit};
use self::sieve::{Candidate, Need, OpenRun, sieve};
pub(crate) use self::summing::{holds_tallies, read};
use crate::mask::Mask;
use crate::{Effort, Reading, Result, Scan};

/// How many blocks before its turn a block is sent for.
const BLOCKS_AHEAD: usize = 2;

/// Reads one block.
struct Reader<'a> {
    scan: &'a Scan,
    scratch: &'a mut Scratch,
    /// Whether the estimator wants Σt² and Σtx too.
    sampling: bool,
    stratum: usize,
    /// Which sums to work out.
    wanted: &'a [bool],
    run: &'a OpenRun<'a>,
    block: usize,
    /// The rows of the block that the run covers.
    rows: Range<usize>,
    /// Whether the block's column data has been used.
    touched: bool,
}

/// Something that is done with the blocks of some readings.
trait Pass {
    fn need_of(&self, scan: &Scan, reading: &Reading, candidate: &Candidate<'_>) -> Need;

    /// Reads the block that `reader` is at.
    fn read(&mut self, reader: &mut Reader<'_>, candidate: &Candidate<'_>) -> Result<()>;

    /// Ends a reading.
    fn end(&mut self, scan: &Scan, scratch: &mut Scratch, stratum: usize, effort: Effort) -> Result<()>;
}

/// Waiting for memory takes longer than the kernels do. So all the blocks that need reading are listed first, and
/// each is on its way to the cache while those before it are worked on.
fn run(scan: &Scan, scratch: &mut Scratch, readings: &[Reading], sampling: bool, pass: &mut impl Pass) -> Result<()> {
    let chunks = scan.table().chunks();
    let runs = OpenRun::all(scan, &chunks, readings, |field| scan.uses[field].is_any())?;
    let blocks = sieve(scan, &runs, |candidate| pass.need_of(scan, &readings[candidate.run.reading], candidate));
    sieve::prefetch(&blocks)?;
    blocks.iter().take(BLOCKS_AHEAD).for_each(Candidate::warm);
    let mut next = 0;
    for (index, reading) in readings.iter().enumerate() {
        let mut effort = Effort { blocks_skipped: reading.blocks() + reading.dropped_blocks, ..Effort::default() };
        while let Some(candidate) = blocks.get(next).filter(|candidate| candidate.run.reading == index) {
            if let Some(ahead) = blocks.get(next + BLOCKS_AHEAD) {
                ahead.warm();
            }
            next += 1;
            let mut reader = Reader { sampling, ..Reader::at(scan, scratch, reading, candidate.run, candidate.block) };
            pass.read(&mut reader, candidate)?;
            if reader.touched {
                let first_visit = u64::from(reader.rows.start == 0);
                effort.rows_read += reader.rows.len() as u64;
                effort.blocks_read += first_visit;
                effort.blocks_skipped -= first_visit;
            }
        }
        pass.end(scan, scratch, reading.stratum, effort)?;
    }
    Ok(())
}

impl<'a> Reader<'a> {
    #[inline]
    fn at(scan: &'a Scan, scratch: &'a mut Scratch, reading: &'a Reading, run: &'a OpenRun<'a>, block: usize) -> Self {
        let Reading { stratum, ref wanted, .. } = *reading;
        Self {
            scan,
            scratch,
            sampling: false,
            stratum,
            wanted,
            run,
            block,
            rows: run.run.rows_of(block),
            touched: false,
        }
    }

    /// The rows that pass the filter, given what statistics say of it.
    #[inline]
    fn passing_rows(&mut self, candidate: &Candidate<'_>) -> Result<Mask> {
        let mut mask = Mask::of(self.rows.clone());
        if candidate.verdict == Verdict::All {
            return Ok(mask);
        }
        for condition in self.scan.request().filter.conjuncts() {
            match condition {
                Predicate::Test(field, _) if candidate.passes_test_of(*field) => continue,
                Predicate::Test(field, keys) => self.test(*field, keys, &mut mask)?,
                other => self.filter(other, &mut mask)?,
            }
            if mask.is_empty() {
                break;
            }
        }
        Ok(mask)
    }

    /// A buffer with whatever it last held.
    #[inline]
    fn buffer(&mut self) -> Box<Buffer> {
        self.scratch.buffers.pop().unwrap_or_else(|| Box::new(Buffer([0; BLOCK_ROWS])))
    }

    #[inline]
    fn code_buffer(&mut self) -> Box<CodeBuffer> {
        self.scratch.code_buffers.pop().unwrap_or_else(|| Box::new(CodeBuffer([0; BLOCK_ROWS])))
    }

    #[inline]
    fn recycle(&mut self, buffer: Box<Buffer>) {
        self.scratch.buffers.push(buffer);
    }
}
