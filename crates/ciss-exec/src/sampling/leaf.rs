//! One scan of a statement, and what it has found so far.

use arrow::array::ArrayRef;
use ciss_estimator::hit_rate::Posterior;
use ciss_plan::{Effort, LEVELS, Tally, Totals, Verdict, rate};
use ciss_sampler::certified::Sampler;

use super::Group;
use super::following::Following;
use crate::value::{Call, Decision, Quantity, Samples};
use crate::{ExecError, Result, Source, Statistics, SumKind};

/// What is known of one sum over some groups.
#[derive(Debug, Clone)]
pub(crate) struct SumState {
    pub value: Quantity,
    pub has_rows: Decision,
    /// Whether the tallies so far give its value.
    pub is_exact: bool,
}

/// Aggregates by group over one table: a source, and how far it has been read.
#[derive(Debug)]
pub struct Leaf {
    pub(super) source: Box<dyn Source>,
    pub(super) statistics: Option<Box<dyn Statistics>>,
    /// What stored totals and finished rounds have given.
    pub(super) totals: Totals,
    /// The level that each stratum has been read up to.
    pub(super) levels: Vec<usize>,
    pub(super) efforts: Vec<Effort>,
    pub(super) following: Option<Following>,
    pub(super) is_exact: bool,
    /// Whether reading the rest stopped short, so that it is not tried again.
    pub(super) has_failed: bool,
    pub(super) reason_for_exact: Option<&'static str>,
}

/// One stratum's part in a leaf.
#[derive(Debug, Clone, Copy)]
pub struct StratumProgress {
    /// Whether stored totals answered for it.
    pub is_settled: bool,
    /// The share of its rows that the layers read stand for.
    pub rate: f64,
    /// The first estimated sum, with its posterior over all groups, while the stratum is partly read.
    pub posterior: Option<(usize, Posterior)>,
    /// What reading it took.
    pub effort: Effort,
}

impl Leaf {
    /// A leaf of which only `stored` is known.
    pub fn new(source: Box<dyn Source>, stored: Totals) -> Self {
        let strata = source.table().stratum_rows.len();
        let mut leaf = Self {
            source,
            statistics: None,
            totals: stored,
            levels: vec![LEVELS; strata],
            efforts: vec![Effort::default(); strata],
            following: None,
            is_exact: false,
            has_failed: false,
            reason_for_exact: None,
        };
        leaf.is_exact = leaf.is_stored();
        leaf
    }

    /// The same with its aggregates that are not sums.
    #[must_use]
    pub fn with_statistics(mut self, statistics: Box<dyn Statistics>) -> Self {
        for group in statistics.groups() {
            self.totals.note_seen(group);
        }
        for &group in statistics.open().iter().flat_map(|open| &open.groups) {
            self.totals.place(group);
        }
        self.is_exact &= statistics.open().is_empty();
        self.statistics = Some(statistics);
        self
    }

    /// Whether stored totals answer it.
    pub fn is_stored(&self) -> bool {
        self.statistics.is_none() && (0..self.levels.len()).all(|stratum| self.is_settled(stratum))
    }

    /// Whether it has no sum but the witness of its groups, and no quantile that was left to sampling.
    pub(crate) fn has_nothing_to_estimate(&self) -> bool {
        self.totals.sums() == usize::from(self.totals.is_grouped())
            && self.statistics.as_ref().is_none_or(|all| all.open().is_empty())
    }

    pub(super) fn is_settled(&self, stratum: usize) -> bool {
        (0..self.totals.sums()).all(|sum| !self.source.is_open(sum, stratum))
    }

    pub(crate) fn source(&self) -> &dyn Source {
        &*self.source
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.is_exact
    }

    pub(crate) fn reason_for_exact(&self) -> Option<&'static str> {
        self.reason_for_exact
    }

    /// The sampler that it is followed by.
    pub(crate) fn table(&self) -> Option<usize> {
        self.following.as_ref().map(|following| following.table)
    }

    pub(crate) fn is_seen(&self, group: Group) -> bool {
        matches!(group, Group::At(place) if self.totals.is_seen(place))
    }

    /// The groups that may have rows, with the phantom last.
    pub(crate) fn possible_groups(&self, samples: Samples<'_>) -> Vec<Group> {
        let phantom = self.following.as_ref().is_some_and(Following::has_phantom).then_some(Group::Unseen);
        let all = (0..self.totals.groups().len()).map(Group::At).chain(phantom);
        all.filter(|&group| self.is_seen(group) || self.existence(group, samples).is_open()).collect()
    }

    pub(crate) fn existence(&self, group: Group, samples: Samples<'_>) -> Decision {
        // With groups, the first sum is the witness of their rows.
        if self.is_seen(group) { Decision::known(true) } else { self.has_rows(0, group, samples) }
    }

    /// The value of each key in these groups, but for the phantom.
    pub(crate) fn keys(&self, groups: &[Group]) -> Result<Vec<ArrayRef>> {
        self.source.keys(&groups.iter().filter_map(|&group| self.number_of(group)).collect::<Vec<_>>())
    }

    /// The source's number for a group.
    fn number_of(&self, group: Group) -> Option<u32> {
        if let Group::At(place) = group { Some(self.totals.groups()[place]) } else { None }
    }

    /// An exact statistic over each set of groups.
    pub(crate) fn statistic<'g>(&self, statistic: usize, rows: impl Iterator<Item = &'g [Group]>) -> Result<ArrayRef> {
        let statistics = self.statistics.as_ref().ok_or(ExecError::Internal("a leaf lacks its statistics"))?;
        let mut numbers = Vec::new();
        let mut ends = vec![0];
        for groups in rows {
            numbers.extend(groups.iter().filter_map(|&group| self.number_of(group)));
            ends.push(numbers.len());
        }
        statistics.values(statistic, &ends.windows(2).map(|ends| &numbers[ends[0]..ends[1]]).collect::<Vec<_>>())
    }

    /// The sampler of a statistic that is estimated in a group, and its number there.
    pub(crate) fn open_quantile(&self, statistic: usize, group: Group) -> Option<(usize, usize)> {
        let following = self.following.as_ref()?;
        let quantile = following.quantiles.number(self.statistics.as_deref()?, statistic, self.number_of(group)?)?;
        Some((following.table, quantile))
    }

    #[inline]
    fn tally_of(&self, sum: usize, group: Group) -> Tally {
        if let Group::At(place) = group { self.totals.at(place)[sum] } else { Tally::default() }
    }

    /// The tally so far of a sum over some groups.
    #[inline]
    pub(crate) fn tally(&self, sum: usize, groups: &[Group]) -> Result<Tally> {
        let mut all = Tally::default();
        for &group in groups {
            all.add(&self.tally_of(sum, group))?;
        }
        Ok(all)
    }

    /// The sampler of a sum that is estimated, and its number there.
    pub(crate) fn sampled_sum(&self, sum: usize) -> Option<(usize, usize)> {
        let following = self.following.as_ref()?;
        Some((following.table, following.sums[sum].estimated?.number))
    }

    /// The series of a sum in a group, while unread rows can change it.
    fn open_series(&self, sum: usize, group: Group, samples: Samples<'_>) -> Option<(usize, usize)> {
        let following = self.following.as_ref()?;
        let series = following.series(group, sum)?;
        (!samples.samplers[following.table].is_exact(series)).then_some((following.table, series))
    }

    fn has_rows(&self, sum: usize, group: Group, samples: Samples<'_>) -> Decision {
        if self.tally_of(sum, group).count > 0 {
            return Decision::known(true);
        }
        let Some(following) = &self.following else { return Decision::known(false) };
        let about = &following.sums[sum];
        let is_all_read = about.open.iter().all(|&stratum| self.levels[stratum] == 0);
        let is_all_counted = about.kind == SumKind::Count && self.open_series(sum, group, samples).is_none();
        let verdict = Verdict::of(!is_all_read && !is_all_counted, true);
        Decision::of(verdict, false, || {
            let own = following.series(group, sum).map(|series| series..series + 1);
            let all = own.unwrap_or_else(|| following.series_of(group));
            all.map(|series| Call::Find { table: following.table, series }).collect()
        })
    }

    pub(crate) fn state(&self, sum: usize, groups: &[Group], samples: Samples<'_>) -> SumState {
        let value_in = |&group: &Group| match self.open_series(sum, group, samples) {
            Some((table, series)) => Quantity::series(table, series, samples),
            None => Quantity::constant(self.source.term_sums(sum, &self.tally_of(sum, group)).total),
        };
        let value = match groups {
            [only] => value_in(only),
            _ => Quantity::sum(&groups.iter().map(value_in).collect::<Vec<_>>(), samples),
        };
        SumState {
            value,
            has_rows: groups
                .iter()
                .map(|&group| self.has_rows(sum, group, samples))
                .fold(Decision::known(false), Decision::or),
            is_exact: groups.iter().all(|&group| self.open_series(sum, group, samples).is_none()),
        }
    }

    pub(crate) fn effort(&self) -> Effort {
        self.efforts.iter().copied().chain(self.statistics.as_ref().map(|statistics| statistics.effort())).sum()
    }

    pub(crate) fn progress(&self, stratum: usize, samplers: &[Sampler]) -> StratumProgress {
        let is_settled = self.is_settled(stratum);
        let rate = if self.is_exact { f64::from(!is_settled) } else { rate(self.levels[stratum]) };
        let is_partly_read = 0.0 < rate && rate < 1.0;
        let posterior = if is_partly_read { self.posterior(stratum, samplers) } else { None };
        StratumProgress { is_settled, rate, posterior, effort: self.efforts[stratum] }
    }

    /// The first estimated sum, with its posterior in a stratum over all the groups that have been seen.
    fn posterior(&self, stratum: usize, samplers: &[Sampler]) -> Option<(usize, Posterior)> {
        let following = self.following.as_ref()?;
        let sum = following.sums.iter().position(|sum| sum.estimated.is_some())?;
        let seen = (0..self.totals.groups().len()).map(Group::At).filter(|&group| self.is_seen(group));
        let mut all = Posterior::default();
        for series in seen.filter_map(|group| following.series(group, sum)) {
            let one = samplers[following.table].outlooks(series)[stratum].posterior;
            all.slope += one.slope;
            all.unread_squares += one.unread_squares;
        }
        Some((sum, all))
    }
}
