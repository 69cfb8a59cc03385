//! The row model: within a magnitude 2^k, a row is +2^k with probability θλ, −2^k with θ(1 − λ), and else 0.
//!
//! It takes the rows of a block to be independent and θ to be known, and both make its intervals too narrow.

use super::{Block, Evidence, Forecast, HitRate, Model, Stratum};

/// The strata of one magnitude, both signs together.
#[derive(Default)]
pub(super) struct Magnitude {
    /// All their rows.
    pub rows: f64,
    /// The misses found so far.
    pub misses: f64,
    /// A stored block has one sign, so the next three scale each sign's sample up to its stratum. Otherwise the
    /// luck of which sign was read would pass for the share of that sign.
    sampled_rows: f64,
    hits: f64,
    positive_hits: f64,
}

impl Magnitude {
    fn add(&mut self, evidence: &Evidence) {
        let rows = evidence.stratum.rows as f64;
        self.rows += rows;
        self.misses += evidence.misses() as f64;
        if evidence.seen.rows > 0 {
            let scale = rows / evidence.seen.rows as f64;
            self.sampled_rows += rows;
            self.hits += scale * evidence.seen.hits as f64;
            self.positive_hits += scale * evidence.seen.positive_hits as f64;
        }
    }

    /// λ, or one half before any hit.
    fn positive_share(&self) -> f64 {
        if self.hits > 0.0 { self.positive_hits / self.hits } else { 0.5 }
    }
}

/// The point estimate of θ.
pub(super) fn observed_hit_rate(magnitude: &Magnitude) -> HitRate {
    HitRate { mean: magnitude.hits / magnitude.sampled_rows, variance: 0.0 }
}

pub(super) struct RowModel {
    /// Each modelled stratum's 2^k: the first power of two that holds both its bounds.
    sizes: Vec<Option<f64>>,
    hit_rate: fn(&Magnitude) -> HitRate,
}

impl RowModel {
    pub fn new(strata: &[Stratum], hit_rate: fn(&Magnitude) -> HitRate) -> Self {
        let size = |stratum: &Stratum| stratum.low.abs().max(stratum.high.abs()).log2().ceil().exp2();
        Self { sizes: strata.iter().map(|stratum| stratum.is_modelled().then(|| size(stratum))).collect(), hit_rate }
    }
}

impl Model for RowModel {
    fn update(&mut self, strata: &[Evidence], read: usize, _: &Block, forecasts: &mut [Forecast]) {
        let Some(size) = self.sizes[read] else { return };
        let members = || (0..strata.len()).filter(|&index| self.sizes[index] == Some(size));
        let mut magnitude = Magnitude::default();
        for index in members() {
            magnitude.add(&strata[index]);
        }
        let hit_rate = (self.hit_rate)(&magnitude);
        let noise = row_variance(size, hit_rate.mean, magnitude.positive_share());
        for index in members().filter(|&index| strata[index].seen.rows > 0) {
            forecasts[index] = Forecast::sample_mean(&strata[index], noise, hit_rate);
        }
    }
}

/// σ² = μ² + 2θ(1 − 2λ) μ 2^k + θ 2^2k, where μ = 2^k θ (2λ − 1). The middle term is −2μ².
fn row_variance(size: f64, theta: f64, lambda: f64) -> f64 {
    let mean = size * theta * (2.0 * lambda - 1.0);
    (theta * size * size - mean * mean).max(0.0)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::super::ModelKind;
    use super::super::testing::{assert_close, block, forecasts, moments, stratum};
    use super::*;
    use crate::abc::Random;

    #[test]
    fn the_variance_matches_simulated_rows() {
        let random = &mut Random::seed_from_u64(1);
        for (theta, lambda) in [(0.3, 0.8), (0.9, 0.1), (1.0, 0.5)] {
            let rows = (0..400_000).map(|_| match (random.random_bool(theta), random.random_bool(lambda)) {
                (false, _) => 0.0,
                (true, true) => 16.0,
                (true, false) => -16.0,
            });
            assert_close(row_variance(16.0, theta, lambda), moments(rows).1, 0.01);
        }
    }

    #[test]
    fn the_two_signs_of_a_magnitude_share_one_variance() {
        let negative = Stratum { low: -7.9, high: -4.0, ..stratum(1_000) };
        let larger = Stratum { low: 8.1, high: 16.0, ..stratum(1_000) };
        let debits = Block { positive_hits: 0, sum: -360.0, ..block(100, 60) };
        let reads = [(0, debits), (1, block(100, 20))];
        let found = forecasts(ModelKind::Row, &[negative, stratum(3_000), larger], &reads);
        // 600 hits are expected of each sign, among 4,000 rows.
        assert_close(found[0].noise, 0.3 * 64.0, 1e-12);
        assert_eq!(found[1].noise, found[0].noise);
        assert_eq!((found[0].mean, found[1].mean), (-3.6, 1.2));
        assert_eq!(found[2], Forecast::ignorant(&larger));
    }
}
