//! A leaf's quantiles while they are sampled.

use std::ops::Range;

use ciss_sampler::certified::{Layers, Sampler};

use crate::{Distribution, ExecError, Result, Statistics, ValuesRead};

/// The sampler's numbers for each open distribution: by group, then quantile.
#[derive(Debug, Default)]
pub(super) struct FollowedQuantiles(Vec<Range<usize>>);

impl FollowedQuantiles {
    pub fn start(statistics: &dyn Statistics, sampler: &mut Sampler) -> Self {
        let track = |distribution: &Distribution| {
            let first = sampler.quantile_count();
            for facts in &distribution.facts {
                for (_, quantile) in &distribution.quantiles {
                    sampler.track_quantile(quantile.share_below(), distribution.is_whole, facts);
                }
            }
            first..sampler.quantile_count()
        };
        Self(statistics.open().iter().map(track).collect())
    }

    pub fn retire(&self, sampler: &mut Sampler) {
        for quantile in self.0.iter().cloned().flatten() {
            sampler.retire_quantile(quantile);
        }
    }

    /// The number of a statistic in a group, if it is open there.
    pub fn number(&self, statistics: &dyn Statistics, statistic: usize, group: u32) -> Option<usize> {
        statistics.open().iter().zip(&self.0).find_map(|(distribution, numbers)| {
            let offset = distribution.quantiles.iter().position(|quantile| quantile.0 == statistic)?;
            Some(of_group(distribution, numbers, group)?.start + offset)
        })
    }

    pub fn read(
        &self,
        statistics: &mut dyn Statistics,
        layers: &[Layers],
        sampler: &Sampler,
        is_pilot: bool,
    ) -> Result<Vec<ValuesRead>> {
        let strata = layers.iter().map(|layers| layers.stratum + 1).max().unwrap_or(0);
        let read = |(distribution, numbers): (usize, &Range<usize>)| {
            let is_wanted = |stratum| numbers.clone().any(|quantile| sampler.wants_values(quantile, stratum));
            statistics.read_layers(distribution, layers, &(0..strata).map(is_wanted).collect::<Vec<_>>(), is_pilot)
        };
        self.0.iter().enumerate().map(read).collect()
    }

    pub fn report(
        &self,
        statistics: &dyn Statistics,
        layers: &[Layers],
        reads: &[ValuesRead],
        sampler: &mut Sampler,
    ) -> Result<()> {
        for ((distribution, numbers), read) in statistics.open().iter().zip(&self.0).zip(reads) {
            let own = |group| {
                of_group(distribution, numbers, group)
                    .ok_or(ExecError::Internal("a group was found that the statistics rule out"))
            };
            for (layers, &rows) in layers.iter().zip(&read.rows) {
                numbers.clone().for_each(|quantile| sampler.record_rows(quantile, layers.stratum, rows));
            }
            for &(stratum, group, count) in &read.counts {
                own(group)?.for_each(|quantile| sampler.record_count(quantile, stratum, count));
            }
            for (stratum, values) in &read.values {
                for &(group, value) in values {
                    own(group)?.for_each(|quantile| sampler.record_value(quantile, *stratum, value));
                }
            }
        }
        Ok(())
    }
}

#[inline]
fn of_group(distribution: &Distribution, numbers: &Range<usize>, group: u32) -> Option<Range<usize>> {
    let width = distribution.quantiles.len();
    let first = numbers.start + width * distribution.groups.binary_search(&group).ok()?;
    Some(first..first + width)
}
