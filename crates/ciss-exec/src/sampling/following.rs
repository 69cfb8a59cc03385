//! A leaf while it is sampled.

use ciss_plan::{Partial, Totals};
use ciss_sampler::certified::{Layers, Sampler, SumLinks};

use super::quantiles::FollowedQuantiles;
use super::{Families, Group};
use crate::{ExecError, LayersRead, Result, Source, SumKind};

/// Following one sum of one group through one stratum pays only if it can spare this many rows.
const ROWS_PER_PART: f64 = 2000.0;
/// This many such parts are always followed, and no more than this many.
const CHEAP_PARTS: usize = 1 << 12;
const MAX_PARTS: usize = 1 << 20;
/// Up to this many possible groups are followed one by one from the start.
const MOST_LISTED: usize = 512;
/// So are this many if the statement combines them. More than that are read exactly then.
pub const MOST_COMBINED: usize = 1 << 14;

#[derive(Debug)]
pub(super) struct Following {
    /// Its sampler.
    pub table: usize,
    pub sums: Vec<FollowedSum>,
    pub quantiles: FollowedQuantiles,
    /// The first series of the group at each place. A group's series are next to each other.
    first_series: Vec<usize>,
    /// The same for the groups that have not been seen, unless all that can exist are listed.
    phantom: Option<usize>,
    /// How many series a group has.
    width: usize,
    most_groups: usize,
}

#[derive(Debug)]
pub(super) struct FollowedSum {
    pub kind: SumKind,
    /// Where its estimates are, unless it needs none.
    pub estimated: Option<EstimatedSum>,
    /// The strata that stored totals leave open.
    pub open: Vec<usize>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct EstimatedSum {
    /// Its number in the sampler.
    pub number: usize,
    /// Its place among a group's series.
    offset: usize,
}

/// What a leaf is to be followed with.
pub(crate) struct Start<'a> {
    pub table: usize,
    pub sampler: &'a mut Sampler,
    pub families: &'a mut Families,
    /// Whether the remainder combines its groups with each other.
    pub combines_groups: bool,
    /// Whether an estimate is wanted even if the exact answer would cost less.
    pub is_hurried: bool,
}

impl Following {
    /// Starts following the groups that are known, unless there are too many.
    pub fn start(source: &mut dyn Source, totals: &mut Totals, start: &mut Start<'_>) -> Result<Option<Self>> {
        let Start { table, ref mut sampler, ref mut families, combines_groups, is_hurried } = *start;
        let stratum_rows = source.table().stratum_rows;
        let bounds = source.bounds(if combines_groups { MOST_COMBINED } else { MOST_LISTED })?;
        let open =
            |sum: usize| (0..stratum_rows.len()).filter(|&stratum| source.is_open(sum, stratum)).collect::<Vec<_>>();
        let mut sums: Vec<FollowedSum> = (bounds.sums.iter().enumerate())
            .map(|(sum, about)| FollowedSum { kind: about.kind, estimated: None, open: open(sum) })
            .collect();
        let needs_estimate = |sum: &usize| sums[*sum].kind != SumKind::Witness && !sums[*sum].open.is_empty();
        let estimated: Vec<usize> = (0..sums.len()).filter(needs_estimate).collect();

        let affordable = (bounds.exact_rows / ROWS_PER_PART) as usize;
        let most_parts = if is_hurried { MAX_PARTS } else { affordable.clamp(CHEAP_PARTS, MAX_PARTS) };
        // A settled stratum still takes memory.
        let parts_of = |&sum: &usize| sums[sum].open.len().max(stratum_rows.len() / 4);
        let most_groups = most_parts / estimated.iter().map(parts_of).sum::<usize>().max(1);
        if bounds.groups.as_ref().map_or(totals.groups().len(), Vec::len) > most_groups {
            return Ok(None);
        }

        let offset_of = |sum: usize| estimated.iter().position(|&other| other == sum);
        for (sum, about) in bounds.sums.into_iter().enumerate() {
            let Some(offset) = offset_of(sum) else { continue };
            let count_offset = about.counted_by.and_then(offset_of).map(|count| count as isize - offset as isize);
            let links =
                SumLinks { family: families.add(&about), has_control: about.control.measure.is_some(), count_offset };
            let number = sampler.add_sum(about.facts, links);
            sums[sum].estimated = Some(EstimatedSum { number, offset });
        }
        let numbers = || sums.iter().enumerate().filter_map(|(sum, followed)| Some((sum, followed.estimated?.number)));
        let phantom = bounds.groups.is_none().then(|| sampler.series_count());
        match &bounds.groups {
            Some(listed) => {
                for &group in listed {
                    totals.place(group);
                }
            }
            None => {
                for (sum, number) in numbers() {
                    sampler.track_phantom(number, bounds.most_groups, source.caps(sum, None));
                }
            }
        }
        let mut first_series = Vec::new();
        for (place, &group) in totals.groups().iter().enumerate() {
            first_series.push(sampler.series_count());
            for (sum, number) in numbers() {
                let known = source.term_sums(sum, &totals.at(place)[sum]).total;
                sampler.track(number, known, source.caps(sum, phantom.is_none().then_some(group)));
            }
        }
        Ok(Some(Self {
            table,
            sums,
            quantiles: FollowedQuantiles::default(),
            first_series,
            phantom,
            width: estimated.len(),
            most_groups,
        }))
    }

    pub fn has_phantom(&self) -> bool {
        self.phantom.is_some()
    }

    /// All the series of a group.
    pub fn series_of(&self, group: Group) -> std::ops::Range<usize> {
        let first = match group {
            Group::At(place) => self.first_series[place],
            Group::Unseen => self.phantom.unwrap_or(0),
        };
        first..first + self.width
    }

    pub fn series(&self, group: Group, sum: usize) -> Option<usize> {
        Some(self.series_of(group).start + self.sums[sum].estimated?.offset)
    }

    /// Reports a round that has been added to `totals`, unless it has found too many groups to follow.
    pub fn report(
        &mut self,
        source: &dyn Source,
        totals: &Totals,
        layers: &[Layers],
        read: &LayersRead,
        sampler: &mut Sampler,
    ) -> Result<bool> {
        if totals.groups().len() > self.most_groups {
            return Ok(false);
        }
        while self.first_series.len() < totals.groups().len() {
            if !self.has_phantom() {
                return Err(ExecError::Internal("a group was found that the statistics rule out"));
            }
            self.first_series.push(sampler.series_count());
            for phantom in self.series_of(Group::Unseen) {
                sampler.fork(phantom);
            }
        }
        for partial in &read.partials {
            self.report_terms(source, totals, partial, sampler);
        }
        for (layers, controls) in layers.iter().zip(read.controls.chunks(self.sums.len().max(1))) {
            for (followed, &control) in self.sums.iter().zip(controls) {
                if let Some(estimated) = followed.estimated {
                    sampler.record_control(estimated.number, layers.stratum, control);
                }
            }
        }
        Ok(true)
    }

    fn report_terms(&self, source: &dyn Source, totals: &Totals, partial: &Partial, sampler: &mut Sampler) {
        for (group, tallies) in partial.groups() {
            let Some(place) = totals.place_of(group) else { continue };
            for (sum, tally) in tallies.iter().enumerate() {
                if let Some(series) = self.series(Group::At(place), sum) {
                    sampler.record(series, partial.stratum, source.term_sums(sum, tally));
                }
            }
        }
    }
}
