//! The pass that adds up a request's sums.

use ciss_block_store::BLOCK_ROWS;
use ciss_plan::{Term, Verdict};

use super::sums::RowGroups;
use super::{Candidate, Keeping, Need, Pass, Reader, Scratch};
use crate::{Effort, Partial, Reading, Result, Scan};

/// Whether tallies stay in each thread's scratch to the end of the scan, and not just to the end of a reading.
///
/// With very many groups, handing them over costs more than finding them. Only floats need it, to be added in one order.
pub(crate) fn holds_tallies(scan: &Scan, sampling: bool) -> bool {
    !sampling && scan.groups.are_many() && !scan.request().sums.iter().any(|sum| sum.term.is_float())
}

/// What each of some readings holds.
pub(crate) fn read(
    scan: &Scan,
    scratch: &mut Scratch,
    readings: &[Reading],
    sampling: bool,
    keeping: Keeping,
) -> Result<Vec<Partial>> {
    scratch.prepare(scan, keeping);
    let mut summing =
        Summing { holds_tallies: holds_tallies(scan, sampling), partials: Vec::with_capacity(readings.len()) };
    super::run(scan, scratch, readings, sampling, &mut summing)?;
    Ok(summing.partials)
}

struct Summing {
    holds_tallies: bool,
    partials: Vec<Partial>,
}

impl Pass for Summing {
    #[inline]
    fn need_of(&self, scan: &Scan, reading: &Reading, candidate: &Candidate<'_>) -> Need {
        let &Candidate { run, block, verdict, group, .. } = candidate;
        let is_whole = verdict == Verdict::All && group.is_some() && run.run.rows_of(block).len() == BLOCK_ROWS;
        let need_of_sum = |(index, sum): (usize, &ciss_plan::Sum)| {
            let is_stored = || sum.term == Term::One || scan.factor(index, reading.stratum).is_some();
            match (sum.condition.verdict(&|field| run.range(scan, block, field)), &sum.term) {
                (Verdict::None, _) => Need::Nothing,
                (_, Term::Witness) => Need::Witnesses,
                (Verdict::All, _) if is_whole && is_stored() => Need::StoredSums,
                _ => Need::Rows,
            }
        };
        let wanted = scan.request().sums.iter().enumerate().filter(|(index, _)| reading.wanted[*index]);
        wanted.map(need_of_sum).max().unwrap_or(Need::Nothing)
    }

    #[inline]
    fn read(&mut self, reader: &mut Reader<'_>, candidate: &Candidate<'_>) -> Result<()> {
        if candidate.need == Need::Witnesses && candidate.group.is_some_and(|group| reader.is_witnessed(group)) {
            return Ok(());
        }
        let mask = reader.passing_rows(candidate)?;
        match candidate.group {
            _ if mask.is_empty() => Ok(()),
            Some(group) => reader.sum_all(RowGroups::One(group), &mask),
            None => reader.sum_by_group(&mask),
        }
    }

    fn end(&mut self, scan: &Scan, scratch: &mut Scratch, stratum: usize, effort: Effort) -> Result<()> {
        scratch.empty_cells(scan)?;
        let found = if self.holds_tallies { Partial::default() } else { scratch.take_tallies(scan) };
        self.partials.push(Partial { stratum, effort, ..found });
        Ok(())
    }
}

impl Reader<'_> {
    /// Whether each sum that only asks for a row has found one in this group.
    fn is_witnessed(&self, group: u32) -> bool {
        let sums = &self.scan.request().sums;
        let is_pending = |sum: usize| {
            self.wanted[sum] && sums[sum].term == Term::Witness && !self.scratch.has_rows(group, sum, sums.len())
        };
        !(0..sums.len()).any(is_pending)
    }
}
