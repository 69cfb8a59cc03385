//! The work on one block at a time.

mod columns;
mod filter;
mod grouping;
mod numbers;
mod sums;

use std::ops::Range;

use ciss_block_store::{BLOCK_ROWS, Chunk, Run, TableDictionary};
use ciss_plan::{Term, Verdict};

use crate::kernels::Lanes;
use crate::mask::Mask;
use crate::{Effort, Partial, Result, Scan, Tally};

/// Up to this many groups, it is cheaper to look at all tallies afterwards than to note which were used.
const FEW_GROUPS: usize = 1024;

/// What a thread keeps from one task to the next.
#[derive(Default)]
pub(crate) struct Scratch {
    buffers: Vec<Box<Buffer>>,
    /// By group, then sum. All zero between tasks.
    tallies: Vec<Tally>,
    /// Whether each group has been used, when there are many.
    used: Vec<bool>,
    used_groups: Vec<u32>,
}

#[repr(align(64))]
struct Buffer(Lanes);

/// Reads blocks of one stratum.
struct Reader<'a> {
    scan: &'a Scan,
    scratch: &'a mut Scratch,
    /// Which sums to work out.
    wanted: &'a [bool],
    /// Whether the estimator wants Σt² and Σtx too.
    sampling: bool,
    run: &'a Run,
    /// For each field of the scanned table: its chunk, and its dictionary if this segment's codes are not its keys.
    chunks: Vec<Option<(Chunk<'a>, Option<&'a TableDictionary>)>>,
    block: usize,
    /// The rows of the block that the run covers.
    rows: Range<usize>,
    /// Whether the block's column data has been used.
    touched: bool,
}

/// The sums that `wanted` marks, over some runs of one stratum.
pub(crate) fn read(
    scan: &Scan,
    scratch: &mut Scratch,
    runs: &[Run],
    wanted: &[bool],
    sampling: bool,
) -> Result<Partial> {
    let Some(run) = runs.first() else { return Ok(Partial::default()) };
    let mut reader =
        Reader { scan, scratch, wanted, sampling, run, chunks: Vec::new(), block: 0, rows: 0..0, touched: false };
    reader.make_room(scan.groups.dense_count().unwrap_or(0));
    let mut effort = Effort::default();
    for run in runs {
        reader.open(run)?;
        for (block, rows) in run.blocks() {
            // A block that spans two layers counts in the round that reaches it first.
            let first_visit = u64::from(rows.start == 0);
            (reader.block, reader.rows, reader.touched) = (block, rows, false);
            reader.read_block()?;
            if reader.touched {
                effort.rows_read += reader.rows.len() as u64;
                effort.blocks_read += first_visit;
            } else {
                effort.blocks_skipped += first_visit;
            }
        }
    }
    Ok(Partial { effort, ..reader.take_tallies() })
}

impl<'a> Reader<'a> {
    fn open(&mut self, run: &'a Run) -> Result<()> {
        let table = self.scan.table();
        self.run = run;
        self.chunks.clear();
        for field in &self.scan.request().fields {
            self.chunks.push(match field.join {
                Some(_) => None,
                None => Some((
                    table.segments()[run.segment].chunk(run.piece, field.column)?,
                    table.column(field.column)?.dictionary.as_ref().filter(|text| text.recodes(run.segment)),
                )),
            });
        }
        Ok(())
    }

    fn read_block(&mut self) -> Result<()> {
        let request = self.scan.request();
        let verdict = request.filter.verdict(&|field| self.range(field));
        if verdict == Verdict::None {
            return Ok(());
        }
        let group = self.scan.groups.constant(&request.groups, &|field| self.range(field));
        let adds = |(index, sum): (usize, &ciss_plan::Sum)| {
            let witnessed =
                sum.term == Term::Witness && group.is_some_and(|group| self.tally_of(group, index).count > 0);
            self.wanted[index] && !witnessed && sum.condition.verdict(&|field| self.range(field)) != Verdict::None
        };
        if !request.sums.iter().enumerate().any(adds) {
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

    fn has_many_groups(&self) -> bool {
        self.scan.groups.dense_count().is_none_or(|count| count > FEW_GROUPS)
    }

    fn make_room(&mut self, groups: usize) {
        let scratch = &mut *self.scratch;
        if scratch.used.is_empty() {
            // Zeroed memory is not even mapped until it is used.
            (scratch.tallies, scratch.used) = (bytemuck::zeroed_vec(groups * self.wanted.len()), vec![false; groups]);
        } else if scratch.used.len() < groups {
            scratch.tallies.resize(groups * self.wanted.len(), Tally::default());
            scratch.used.resize(groups, false);
        }
    }

    #[inline]
    fn note_used(&mut self, group: u32) {
        if !std::mem::replace(&mut self.scratch.used[group as usize], true) {
            self.scratch.used_groups.push(group);
        }
    }

    fn take_tallies(&mut self) -> Partial {
        let (sums, many) = (self.wanted.len(), self.has_many_groups());
        let Scratch { tallies, used, used_groups, .. } = &mut *self.scratch;
        if !many {
            used_groups.clear();
            used_groups.extend(0..used.len() as u32);
        }
        let mut partial = Partial::default();
        for group in used_groups.drain(..) {
            used[group as usize] = false;
            let found = &mut tallies[group as usize * sums..][..sums];
            if found.iter().any(|tally| tally.count > 0) {
                partial.groups.push(group);
                partial.tallies.extend(found.iter_mut().map(std::mem::take));
            }
        }
        partial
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
