//! How a sampler is told of quantiles, and asked about them.

use ciss_plan::Interval;

use super::{QuantileSeries, ValueFacts};
use crate::certified::Sampler;

impl Sampler {
    /// Starts the quantile that has a `share` of one group's values below it before the first round, and returns its number.
    pub fn track_quantile(&mut self, share: f64, is_whole: bool, facts: &[ValueFacts]) -> usize {
        self.quantiles.push(QuantileSeries::new(share, is_whole, facts, &self.strata));
        self.quantiles.len() - 1
    }

    /// Stops following a quantile.
    pub fn retire_quantile(&mut self, quantile: usize) {
        self.quantiles[quantile].is_retired = true;
    }

    /// How many quantiles there are.
    pub fn quantile_count(&self) -> usize {
        self.quantiles.len()
    }

    /// Whether a quantile needs the values of a stratum's rows, and not just their number.
    pub fn wants_values(&self, quantile: usize, stratum: usize) -> bool {
        self.quantiles[quantile].parts[stratum].reaches(self.quantiles[quantile].interval)
    }

    /// Reports how many rows some layers have in all.
    pub fn record_rows(&mut self, quantile: usize, stratum: usize, rows: u64) {
        self.quantiles[quantile].parts[stratum].record_rows(rows as f64);
    }

    /// Reports rows of its group whose values it does not want.
    pub fn record_count(&mut self, quantile: usize, stratum: usize, count: u64) {
        self.quantiles[quantile].parts[stratum].record_count(count as f64);
    }

    /// Reports one row of its group.
    #[inline]
    pub fn record_value(&mut self, quantile: usize, stratum: usize, value: f64) {
        let quantile = &mut self.quantiles[quantile];
        quantile.parts[stratum].record_value(value, quantile.interval);
    }

    /// A quantile's interval, which holds if its group has rows.
    pub fn quantile_interval(&self, quantile: usize) -> Interval {
        self.quantiles[quantile].interval
    }

    /// Its estimate, which is NaN until its group is known to have rows.
    pub fn quantile_estimate(&self, quantile: usize) -> f64 {
        self.quantiles[quantile].estimate
    }
}
