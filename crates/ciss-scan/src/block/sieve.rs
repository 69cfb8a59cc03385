//! Which blocks need reading, by their statistics alone.

use ciss_block_store::{Chunk, Chunks, Run, TableDictionary};
use ciss_plan::{KeyRange, Predicate, Verdict};

use crate::{Reading, Result, Scan};

/// A run with its chunks.
pub(super) struct OpenRun<'a> {
    /// The place of the reading that it is part of.
    pub reading: usize,
    pub run: &'a Run,
    /// For each field of the scanned table: its chunk, and its dictionary if this segment's codes are not its keys.
    pub chunks: Vec<Option<(Chunk<'a>, Option<&'a TableDictionary>)>>,
}

/// A block that may have rows that pass.
pub(super) struct Candidate<'a> {
    pub run: &'a OpenRun<'a>,
    pub block: usize,
    /// The verdict on the filter.
    pub verdict: Verdict,
    /// The group that all its rows share, if they do.
    pub group: Option<u32>,
    pub need: Need,
    /// A bit for each of the first fields whose test some rows may fail.
    tested: u64,
    /// The same for those whose keys are likely to be read.
    needed: u64,
}

/// What a block that the filter does not rule out is needed for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Nothing,
    /// All that it can show is that some row exists.
    Witnesses,
    StoredSums,
    Rows,
}

impl<'a> OpenRun<'a> {
    /// The runs of some readings, with the chunks of the fields that `is_wanted` accepts.
    pub fn all(
        scan: &'a Scan,
        source: &'a Chunks<'_>,
        readings: &'a [Reading],
        is_wanted: impl Fn(usize) -> bool,
    ) -> Result<Vec<Self>> {
        let table = scan.table();
        let fields = &scan.request().fields;
        let mut wanted = Vec::new();
        for (place, field) in fields.iter().enumerate() {
            if field.join.is_none() && is_wanted(place) {
                wanted.push((place, field.column, table.column(field.column)?.dictionary.as_ref()));
            }
        }
        let mut runs = Vec::with_capacity(readings.iter().map(|reading| reading.runs.len()).sum());
        for (reading, Reading { runs: own_runs, .. }) in readings.iter().enumerate() {
            for run in own_runs {
                let mut chunks = vec![None; fields.len()];
                for &(place, column, text) in &wanted {
                    let chunk = source.get(run, column)?;
                    chunk.warm_statistics(run.block_numbers());
                    chunks[place] = Some((chunk, text.filter(|text| text.recodes(run.segment))));
                }
                runs.push(Self { reading, run, chunks });
            }
        }
        Ok(runs)
    }

    /// The chunks of the fields that have a bit set.
    #[inline(always)]
    fn chunks_among(&self, mut fields: u64) -> impl Iterator<Item = &Chunk<'a>> {
        let next = move || {
            let field = (fields != 0).then(|| fields.trailing_zeros() as usize)?;
            fields &= fields - 1;
            Some(field)
        };
        std::iter::from_fn(next).filter_map(|field| Some(&self.chunks[field].as_ref()?.0))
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
        if self.need == Need::StoredSums {
            return self.run.chunks.iter().flatten().for_each(|(chunk, _)| chunk.warm_moments(self.block));
        }
        let rows = self.run.run.rows_of(self.block);
        self.run.chunks_among(self.needed).for_each(|chunk| chunk.warm(self.block, rows.clone()));
    }

    /// Whether all its rows are known to pass the filter's test of a field.
    #[inline]
    pub fn passes_test_of(&self, field: usize) -> bool {
        field < u64::BITS as usize && self.tested >> field & 1 == 0
    }
}

/// A block that the conditions so far have not ruled out.
#[derive(Clone, Copy)]
struct Survivor {
    block: usize,
    verdict: Verdict,
    /// As in [`Candidate`].
    tested: u64,
}

/// The blocks of these runs that statistics do not rule out, in order.
pub(super) fn sieve<'a>(
    scan: &Scan,
    runs: &'a [OpenRun<'a>],
    need_of: impl Fn(&Candidate<'a>) -> Need,
) -> Vec<Candidate<'a>> {
    let request = scan.request();
    let bit = |field: usize| 1u64.unbounded_shl(field as u32);
    let summed = (0..request.fields.len()).filter(|&field| scan.uses[field].is_read).map(bit).sum::<u64>();
    let mut candidates = Vec::new();
    let mut left: Vec<Survivor> = Vec::new();
    for run in runs {
        // One condition at a time over all blocks is a tight loop, and most blocks leave at the first.
        left.clear();
        left.extend(run.run.block_numbers().map(|block| Survivor { block, verdict: Verdict::All, tested: 0 }));
        for condition in request.filter.conjuncts() {
            let mut kept = 0;
            for index in 0..left.len() {
                let Survivor { block, verdict: so_far, tested } = left[index];
                let (verdict, field) = match condition {
                    Predicate::Test(field, keys) => (keys.verdict(run.range(scan, block, *field)), bit(*field)),
                    other => (other.verdict(&|field| run.range(scan, block, field)), 0),
                };
                let tested = tested | if verdict == Verdict::Some { field } else { 0 };
                left[kept] = Survivor { block, verdict: so_far.min(verdict), tested };
                kept += usize::from(verdict != Verdict::None);
            }
            left.truncate(kept);
        }
        for &Survivor { block, verdict, tested } in &left {
            let group = scan.groups.constant(&request.groups, &|field| run.range(scan, block, field));
            let candidate = Candidate { run, block, verdict, group, need: Need::Rows, tested, needed: tested | summed };
            match need_of(&candidate) {
                Need::Nothing => {}
                Need::Rows => candidates.push(candidate),
                need => candidates.push(Candidate { need, needed: 0, ..candidate }),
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
