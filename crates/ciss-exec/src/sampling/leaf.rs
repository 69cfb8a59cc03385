//! One scan of a statement, and what it has found so far.

use arrow::array::ArrayRef;
use ciss_estimator::hit_rate::Posterior;
use ciss_plan::{Effort, LEVELS, Tally, Totals, Verdict, rate};
use ciss_sampler::certified::{Layers, Sampler};

use super::following::{Following, Start};
use crate::value::{Call, Decision, Quantity, Samples};
use crate::{ExecError, LayersRead, Result, Source, SumKind};

const TOO_MANY_GROUPS: &str = "it has too many groups for sampling to pay";

/// One of a leaf's groups.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Group {
    /// The one at this place in the totals.
    At(usize),
    /// The phantom, which stands for all that have no place yet.
    Unseen,
}

/// What is known of one sum over some groups.
#[derive(Debug, Clone)]
pub(crate) struct SumState {
    pub value: Quantity,
    pub has_rows: Decision,
    /// Whether the tallies so far give its value.
    pub is_exact: bool,
}

/// Sums by group over one table: a source, and how far it has been read.
#[derive(Debug)]
pub struct Leaf {
    source: Box<dyn Source>,
    /// What stored totals and finished rounds have given.
    totals: Totals,
    /// The level that each stratum has been read up to.
    levels: Vec<usize>,
    efforts: Vec<Effort>,
    following: Option<Following>,
    is_exact: bool,
    /// Whether reading the rest stopped short, so that it is not tried again.
    has_failed: bool,
    reason_for_exact: Option<&'static str>,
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
        let (levels, efforts) = (vec![LEVELS; strata], vec![Effort::default(); strata]);
        let mut leaf = Self {
            source,
            totals: stored,
            levels,
            efforts,
            following: None,
            is_exact: false,
            has_failed: false,
            reason_for_exact: None,
        };
        leaf.is_exact = leaf.is_stored();

        leaf
    }

    /// Whether stored totals answer it.
    pub fn is_stored(&self) -> bool {
        (0..self.levels.len()).all(|stratum| self.is_settled(stratum))
    }

    fn is_settled(&self, stratum: usize) -> bool {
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

    pub(crate) fn follow(&mut self, start: Start<'_>) -> Result<()> {
        self.following = Following::start(&mut *self.source, &mut self.totals, start)?;
        self.reason_for_exact = self.following.is_none().then_some(TOO_MANY_GROUPS);
        Ok(())
    }

    /// Stops estimating it, so that the next step reads it to the end.
    pub(crate) fn give_up(&mut self, reason: Option<&'static str>, samplers: &mut [Sampler]) {
        if let Some(following) = self.following.take() {
            let numbers = following.sums.iter().filter_map(|sum| sum.estimated);
            numbers.for_each(|(number, _)| samplers[following.table].retire(number));
        }
        self.reason_for_exact = self.reason_for_exact.or(reason);
    }

    /// Books a round of its table.
    pub(crate) fn absorb(&mut self, layers: &[Layers], read: &LayersRead, samplers: &mut [Sampler]) -> Result<()> {
        layers.iter().for_each(|layers| self.levels[layers.stratum] = layers.levels.start);
        for partial in &read.partials {
            self.efforts[partial.stratum] += partial.effort;
            self.totals.add(partial)?;
        }
        let Some(following) = &mut self.following else { return Ok(()) };
        if !following.report(&*self.source, &self.totals, layers, read, &mut samplers[following.table])? {
            self.give_up(Some(TOO_MANY_GROUPS), samplers);
        }
        Ok(())
    }

    /// Reads all that is left. If that is interrupted, the estimates stay as they were.
    pub(crate) fn finish(&mut self, samplers: &mut [Sampler]) -> Result<()> {
        if self.is_exact {
            return Ok(());
        }
        if self.has_failed {
            return Err(ExecError::TooLarge);
        }
        let before = self.following.is_some().then(|| self.totals.clone());
        let outcome = self.source.read_rest(&self.levels, &mut |partial| {
            self.efforts[partial.stratum] += partial.effort;
            Ok(self.totals.add(&partial)?)
        });
        if let (Err(_), Some(before)) = (&outcome, before) {
            self.totals = before;
        }
        self.has_failed = outcome.is_err();
        outcome?;
        self.give_up(None, samplers);
        self.is_exact = true;
        Ok(())
    }

    pub(crate) fn is_seen(&self, group: Group) -> bool {
        matches!(group, Group::At(place) if self.totals.is_seen(place))
    }

    /// The groups that may have rows, with the phantom last.
    pub(crate) fn possible_groups(&self, samples: Samples<'_>) -> Vec<Group> {
        let phantom = self.following.as_ref().filter(|following| following.has_phantom()).map(|_| Group::Unseen);
        let all = (0..self.totals.groups().len()).map(Group::At).chain(phantom);
        all.filter(|&group| self.is_seen(group) || self.existence(group, samples).is_open()).collect()
    }

    pub(crate) fn existence(&self, group: Group, samples: Samples<'_>) -> Decision {
        // With groups, the first sum is the witness of their rows.
        if self.is_seen(group) { Decision::known(true) } else { self.has_rows(0, group, samples) }
    }

    /// The value of each key in these groups, but for the phantom.
    pub(crate) fn keys(&self, groups: &[Group]) -> Result<Vec<ArrayRef>> {
        let number =
            |group: &Group| if let Group::At(place) = group { Some(self.totals.groups()[*place]) } else { None };
        self.source.keys(&groups.iter().filter_map(number).collect::<Vec<_>>())
    }

    #[inline]
    fn tally_of(&self, sum: usize, group: Group) -> Tally {
        if let Group::At(place) = group { self.totals.at(place)[sum] } else { Tally::default() }
    }

    /// The tally so far of a sum over some groups.
    #[inline]
    pub(crate) fn tally(&self, sum: usize, groups: &[Group]) -> Result<Tally> {
        let mut all = Tally::default();
        groups.iter().try_for_each(|&group| all.add(&self.tally_of(sum, group)))?;
        Ok(all)
    }

    /// The sampler of a sum that is estimated, and its number there.
    pub(crate) fn sampled_sum(&self, sum: usize) -> Option<(usize, usize)> {
        let following = self.following.as_ref()?;
        Some((following.table, following.sums[sum].estimated?.0))
    }

    /// The series of a sum in a group, while unread rows can change it.
    fn open_series(&self, sum: usize, group: Group, samples: Samples<'_>) -> Option<(usize, usize)> {
        let following = self.following.as_ref()?;
        let series = following.series(group, sum)?;
        (!samples.samplers[following.table].is_exact(series)).then_some((following.table, series))
    }

    fn has_rows(&self, sum: usize, group: Group, samples: Samples<'_>) -> Decision {
        let is_found = self.tally_of(sum, group).count > 0;
        let Some(following) = self.following.as_ref().filter(|_| !is_found) else { return Decision::known(is_found) };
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

    pub(crate) fn efforts(&self) -> &[Effort] {
        &self.efforts
    }

    pub(crate) fn progress(&self, stratum: usize, samplers: &[Sampler]) -> StratumProgress {
        let is_settled = self.is_settled(stratum);
        let rate = if self.is_exact { f64::from(!is_settled) } else { rate(self.levels[stratum]) };
        let posterior = self.following.as_ref().filter(|_| 0.0 < rate && rate < 1.0).and_then(|following| {
            let sum = following.sums.iter().position(|sum| sum.estimated.is_some())?;
            let seen = (0..self.totals.groups().len()).map(Group::At).filter(|&group| self.is_seen(group));
            let mut all = Posterior::default();
            for series in seen.filter_map(|group| following.series(group, sum)) {
                let one = samplers[following.table].outlooks(series)[stratum].posterior;
                all.slope += one.slope;
                all.unread_squares += one.unread_squares;
            }
            Some((sum, all))
        });
        StratumProgress { is_settled, rate, posterior, effort: self.efforts[stratum] }
    }
}
