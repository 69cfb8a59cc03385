//! Which blocks need reading, by their statistics alone.

use ciss_block_store::{Chunk, Chunks, Run, TableDictionary};
use ciss_plan::{KeyRange, Predicate, Term, Verdict};

use crate::{Reading, Result, Scan};

/// A run with its chunks.
pub(super) struct OpenRun<'a> {
    /// The place of the reading that it is part of.
    pub reading: usize,
    pub run: &'a Run,
    /// For each field of the scanned table: its chunk, and its dictionary if this segment's codes are not its keys.
    pub chunks: Vec<Option<(Chunk<'a>, Option<&'a TableDictionary>)>>,
}

/// A block that may add to a sum.
pub(super) struct Candidate<'a> {
    pub run: &'a OpenRun<'a>,
    pub block: usize,
    /// The verdict on the filter.
    pub verdict: Verdict,
    /// The group that all its rows share, if they do.
    pub group: Option<u32>,
    /// Whether all that it can show is that some row exists.
    pub only_witnesses: bool,
    /// A bit for each of the first fields whose keys are likely to be read.
    needed: u64,
}

impl<'a> OpenRun<'a> {
    pub fn all(scan: &'a Scan, source: &'a Chunks<'_>, readings: &'a [Reading]) -> Result<Vec<Self>> {
        let (table, fields) = (scan.table(), &scan.request().fields);
        let mut runs = Vec::with_capacity(readings.len());
        for (reading, run) in
            readings.iter().enumerate().flat_map(|(at, reading)| reading.runs.iter().map(move |run| (at, run)))
        {
            let mut chunks = vec![None; fields.len()];
            for (slot, field) in chunks.iter_mut().zip(fields).filter(|(_, field)| field.join.is_none()) {
                let chunk = source.get(run, field.column)?;
                chunk.warm_statistics(run.block_numbers());
                *slot = Some((
                    chunk,
                    table.column(field.column)?.dictionary.as_ref().filter(|text| text.recodes(run.segment)),
                ));
            }
            runs.push(Self { reading, run, chunks });
        }
        Ok(runs)
    }

    /// The chunks of the fields that have a bit set.
    #[inline(always)]
    fn chunks_among(&self, fields: u64) -> impl Iterator<Item = &Chunk<'a>> {
        let wanted = self.chunks.iter().zip(0..u64::BITS).filter(move |(_, field)| fields >> field & 1 == 1);
        wanted.filter_map(|(chunk, _)| chunk.as_ref().map(|(chunk, _)| chunk))
    }

    /// The keys that a field may have in a block.
    #[inline(always)]
    pub fn range(&self, scan: &Scan, block: usize, field: usize) -> KeyRange {
        match &self.chunks[field] {
            Some((chunk, None)) => chunk.range(block),
            Some((chunk, Some(text))) => text.recode_range(self.run.segment, chunk.range(block)),
            None => scan.ranges[field],
        }
    }
}

impl Candidate<'_> {
    /// Sends for the block's data.
    #[inline]
    pub fn warm(&self) {
        self.run.chunks_among(self.needed).for_each(|chunk| chunk.warm(self.block, self.run.run.rows_of(self.block)));
    }
}

/// The blocks of these runs that statistics do not rule out, in order.
pub(super) fn sieve<'a>(scan: &Scan, readings: &[Reading], runs: &'a [OpenRun<'a>]) -> Vec<Candidate<'a>> {
    let request = scan.request();
    let bit = |field: usize| 1u64.unbounded_shl(field as u32);
    let summed = (0..request.fields.len()).filter(|&field| !scan.only_tested[field]).map(bit).sum::<u64>();
    let (mut candidates, mut left) = (Vec::new(), Vec::<(usize, Verdict, u64)>::new());
    for run in runs {
        // One condition at a time over all blocks is a tight loop, and most blocks leave at the first.
        left.clear();
        left.extend(run.run.block_numbers().map(|block| (block, Verdict::All, 0)));
        for condition in request.filter.conjuncts() {
            let mut kept = 0;
            for index in 0..left.len() {
                let (block, so_far, tested) = left[index];
                let (verdict, field) = match condition {
                    Predicate::Test(field, keys) => (keys.verdict(run.range(scan, block, *field)), bit(*field)),
                    other => (other.verdict(&|field| run.range(scan, block, field)), 0),
                };
                left[kept] = (block, so_far.min(verdict), tested | if verdict == Verdict::Some { field } else { 0 });
                kept += usize::from(verdict != Verdict::None);
            }
            left.truncate(kept);
        }
        let reading = &readings[run.reading];
        for &(block, verdict, tested) in &left {
            let ranges = |field| run.range(scan, block, field);
            let group = scan.groups.constant(&request.groups, &ranges);
            let (mut witnesses, mut adds) = (false, false);
            let mut stored = verdict == Verdict::All
                && group.is_some()
                && run.run.rows_of(block).len() == ciss_block_store::BLOCK_ROWS;
            for (index, sum) in request.sums.iter().enumerate().filter(|(index, _)| reading.wanted[*index]) {
                match (sum.condition.verdict(&ranges), &sum.term) {
                    (Verdict::None, _) => {}
                    (_, Term::Witness) => witnesses = true,
                    (passes, term) => {
                        adds = true;
                        stored &= passes == Verdict::All
                            && (matches!(term, Term::One) || scan.factor(index, reading.stratum).is_some());
                    }
                }
            }
            if adds || witnesses {
                let needed = if adds && !stored { tested | summed } else { 0 };
                candidates.push(Candidate { run, block, verdict, group, only_witnesses: !adds, needed });
            }
        }
    }
    candidates
}

/// Starts bringing in from the disk what the candidates of long runs need. Short runs have been asked for whole.
pub(super) fn prefetch(candidates: &[Candidate<'_>]) -> Result<()> {
    let adjacent = |a: &Candidate<'_>, b: &Candidate<'_>| std::ptr::eq(a.run, b.run) && a.block + 1 == b.block;
    for stretch in candidates.chunk_by(adjacent).filter(|stretch| stretch[0].run.run.is_long()) {
        let needed = stretch.iter().fold(0, |all, candidate| all | candidate.needed);
        for chunk in stretch[0].run.chunks_among(needed) {
            chunk.prefetch(stretch[0].block..stretch[0].block + stretch.len())?;
        }
    }
    Ok(())
}
