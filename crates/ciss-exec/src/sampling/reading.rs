//! Reading a leaf: a round at a time, or to the end.

use ciss_plan::{LEVELS, level_bands};
use ciss_sampler::certified::{Layers, Sampler};

use super::following::{Following, Start};
use super::quantiles::FollowedQuantiles;
use crate::{ExecError, LayersRead, Leaf, Result, ValuesRead};

pub(crate) const TOO_MANY_GROUPS: &str = "it has too many groups for sampling to pay";
/// A leaf that only lists its groups stops once it has seen all that can exist, if they are no more than this.
const MOST_AWAITED: usize = 1 << 16;

/// What a leaf found in a round.
pub(crate) struct RoundRead {
    sums: LayersRead,
    values: Vec<ValuesRead>,
}

impl Leaf {
    /// Whether a sample could spare it any reading.
    pub(crate) fn may_be_sampled(&self) -> bool {
        !self.is_exact && !self.source.is_looked_up()
    }

    pub(crate) fn follow(&mut self, mut start: Start<'_>) -> Result<()> {
        self.following = Following::start(&mut *self.source, &mut self.totals, &mut start)?;
        match (&mut self.following, &self.statistics) {
            (None, _) => self.reason_for_exact = Some(TOO_MANY_GROUPS),
            (Some(following), Some(statistics)) => {
                following.quantiles = FollowedQuantiles::start(&**statistics, start.sampler)
            }
            (Some(_), None) => {}
        }
        Ok(())
    }

    /// Stops estimating it, so that the next step reads it to the end.
    pub(crate) fn give_up(&mut self, reason: Option<&'static str>, samplers: &mut [Sampler]) {
        if let Some(following) = self.following.take() {
            let sampler = &mut samplers[following.table];
            for estimated in following.sums.iter().filter_map(|sum| sum.estimated) {
                sampler.retire(estimated.number);
            }
            following.quantiles.retire(sampler);
        }
        self.reason_for_exact = self.reason_for_exact.or(reason);
    }

    pub(crate) fn read_round(&mut self, layers: &[Layers], sampler: &Sampler, is_pilot: bool) -> Result<RoundRead> {
        let sums = self.source.read_layers(layers, is_pilot)?;
        let values = match (&self.following, &mut self.statistics) {
            (Some(following), Some(statistics)) => {
                following.quantiles.read(&mut **statistics, layers, sampler, is_pilot)?
            }
            _ => Vec::new(),
        };
        Ok(RoundRead { sums, values })
    }

    /// Books a round of its table.
    pub(crate) fn absorb(&mut self, layers: &[Layers], read: &RoundRead, samplers: &mut [Sampler]) -> Result<()> {
        for layers in layers {
            self.levels[layers.stratum] = layers.levels.start;
        }
        for partial in &read.sums.partials {
            self.efforts[partial.stratum] += partial.effort;
            self.totals.add(partial)?;
        }
        let Some(following) = &mut self.following else { return Ok(()) };
        let sampler = &mut samplers[following.table];
        if let Some(statistics) = &self.statistics {
            following.quantiles.report(&**statistics, layers, &read.values, sampler)?;
        }

        let can_follow = following.report(&*self.source, &self.totals, layers, &read.sums, sampler)?;
        if !can_follow {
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
        let outcome = self.read_rest();
        if outcome.is_err()
            && let Some(before) = before
        {
            self.totals = before;
        }
        self.has_failed = outcome.is_err();
        outcome?;
        self.give_up(None, samplers);
        self.is_exact = true;
        Ok(())
    }

    fn read_rest(&mut self) -> Result<()> {
        if let Some(statistics) = self.statistics.as_mut().filter(|statistics| !statistics.open().is_empty()) {
            statistics.finish()?;
            for group in statistics.groups() {
                self.totals.note_seen(group);
            }
        }
        let Some(awaited) = self.awaited_groups()? else { return self.read_unread(0..LEVELS) };
        // A random part of the rows finds the groups sooner than any other.
        for band in level_bands(self.source.table().stratum_rows.iter().sum()) {
            let is_seen = |&group: &u32| self.totals.place_of(group).is_some_and(|place| self.totals.is_seen(place));
            if awaited.iter().all(is_seen) {
                break;
            }
            self.read_unread(band)?;
        }
        Ok(())
    }

    /// The groups that can exist, if all that is left to find is which of them do.
    fn awaited_groups(&mut self) -> Result<Option<Vec<u32>>> {
        let is_open = |sum: usize| (0..self.levels.len()).any(|stratum| self.source.is_open(sum, stratum));
        let only_lists = self.totals.is_grouped() && is_open(0) && !(1..self.totals.sums()).any(is_open);
        Ok(if only_lists { self.source.bounds(MOST_AWAITED)?.groups } else { None })
    }

    /// Reads those of these levels that no round has.
    fn read_unread(&mut self, band: std::ops::Range<usize>) -> Result<()> {
        let levels = self.levels.iter().enumerate();
        let unread = levels.map(|(stratum, &level)| Layers { stratum, levels: band.start..band.end.min(level) });
        let unread: Vec<Layers> = unread.filter(|layers| !layers.levels.is_empty()).collect();
        let begun = self.totals.groups().to_vec();
        self.source.read_exactly(&unread, &begun, &mut |partial| {
            self.efforts[partial.stratum] += partial.effort;
            Ok(self.totals.add(&partial)?)
        })
    }
}
