//! The work on one block at a time.

mod columns;
mod filter;
mod grouping;
mod numbers;
mod scratch;
mod sieve;
mod sums;

use std::ops::Range;

use ciss_block_store::{BLOCK_ROWS, Run};
use ciss_plan::{Term, Verdict};

use self::scratch::Buffer;
pub(crate) use self::scratch::Scratch;
use self::sieve::{Candidate, OpenRun, sieve};
use crate::mask::Mask;
use crate::{Effort, Partial, Reading, Result, Scan, Tally};

/// How many blocks before its turn a block is sent for.
const BLOCKS_AHEAD: usize = 2;

/// Reads one block after another.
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

/// Whether tallies stay in each thread's scratch to the end of the scan, and not just to the end of a reading.
///
/// With very many groups, handing them over costs more than finding them. Only floats need it, to be added in one order.
pub(crate) fn holds_tallies(scan: &Scan, sampling: bool) -> bool {
    !sampling && scan.groups.are_many() && !scan.request().sums.iter().any(|sum| sum.term.is_float())
}

/// What each of some readings holds.
///
/// Waiting for memory takes longer than the kernels do. So all the blocks that need reading are listed first, and
/// each is on its way to the cache while those before it are worked on.
pub(crate) fn read(scan: &Scan, scratch: &mut Scratch, readings: &[Reading], sampling: bool) -> Result<Vec<Partial>> {
    let chunks = scan.table().chunks();
    let runs = OpenRun::all(scan, &chunks, readings)?;
    let blocks = sieve(scan, readings, &runs);
    sieve::prefetch(&blocks)?;
    let Some(run) = runs.first() else { return Ok(Vec::new()) };
    let wanted = &readings[0].wanted;
    let mut reader = Reader { scan, scratch, sampling, stratum: 0, wanted, run, block: 0, rows: 0..0, touched: false };
    reader.scratch.make_room(scan.groups.dense_count().unwrap_or(0), wanted.len());

    let (mut partials, mut next) = (Vec::with_capacity(readings.len()), 0);
    blocks.iter().take(BLOCKS_AHEAD).for_each(Candidate::warm);
    for (index, reading) in readings.iter().enumerate() {
        (reader.stratum, reader.wanted) = (reading.stratum, &reading.wanted);
        // A block that spans two layers counts in the round that reaches it first.
        let begun = |run: &Run| run.rows.end.div_ceil(BLOCK_ROWS) - run.rows.start.div_ceil(BLOCK_ROWS);
        let mut effort =
            Effort { blocks_skipped: reading.runs.iter().map(begun).sum::<usize>() as u64, ..Effort::default() };
        while let Some(candidate) = blocks.get(next).filter(|candidate| candidate.run.reading == index) {
            blocks.get(next + BLOCKS_AHEAD).into_iter().for_each(Candidate::warm);
            next += 1;
            reader.read_block(candidate)?;
            if reader.touched {
                let first_visit = u64::from(reader.rows.start == 0);
                effort.rows_read += reader.rows.len() as u64;
                effort.blocks_read += first_visit;
                effort.blocks_skipped -= first_visit;
            }
        }
        let found = if holds_tallies(scan, sampling) { Partial::default() } else { reader.scratch.take_tallies(scan) };
        partials.push(Partial { stratum: reading.stratum, effort, ..found });
    }
    Ok(partials)
}

impl<'a> Reader<'a> {
    fn read_block(&mut self, candidate: &Candidate<'a>) -> Result<()> {
        let (request, &Candidate { run, block, verdict, group, .. }) = (self.scan.request(), candidate);
        (self.run, self.block, self.rows, self.touched) = (run, block, run.run.rows_of(block), false);
        let witnessed = |group: u32| {
            let pending = |sum: usize| {
                self.wanted[sum] && request.sums[sum].term == Term::Witness && self.tally_of(group, sum).count == 0
            };
            !(0..self.wanted.len()).any(pending)
        };
        if candidate.only_witnesses && group.is_some_and(witnessed) {
            return Ok(());
        }
        let mut mask = Mask::of(self.rows.clone());
        if verdict == Verdict::Some {
            self.filter(&request.filter, &mut mask)?;
        }
        match group {
            _ if mask.is_empty() => Ok(()),
            Some(group) => self.sum_one_group(group, &mask),
            None => self.sum_by_group(&mask),
        }
    }

    #[inline]
    fn tally_of(&self, group: u32, sum: usize) -> &Tally {
        &self.scratch.tallies[group as usize * self.wanted.len() + sum]
    }

    /// A buffer with whatever it last held.
    #[inline]
    fn buffer(&mut self) -> Box<Buffer> {
        self.scratch.buffers.pop().unwrap_or_else(|| Box::new(Buffer([0; BLOCK_ROWS])))
    }

    #[inline]
    fn recycle(&mut self, buffer: Box<Buffer>) {
        self.scratch.buffers.push(buffer);
    }
}
