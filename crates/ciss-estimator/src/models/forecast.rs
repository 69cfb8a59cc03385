//! A model's prediction for a stratum's unread rows, and what follows from it.

use super::evidence::{Evidence, HitValue, Stratum};

/// Beliefs about a hit rate θ.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct HitRate {
    /// E(θ).
    pub mean: f64,
    /// Var(θ), which is 0 for a point estimate.
    pub variance: f64,
}

impl HitRate {
    /// The moments of Beta(`hits`, `misses`). With no misses it is the point 1, and with no hits the point 0.
    pub fn beta(hits: f64, misses: f64) -> Self {
        let count = hits + misses;
        let mean = hits / count;
        Self { mean, variance: mean * (1.0 - mean) / (count + 1.0) }
    }

    /// E(θ²).
    pub(super) fn second_moment(self) -> f64 {
        self.variance + self.mean * self.mean
    }
}

/// The sum of `U` unread rows has mean `U · mean` and variance `U · noise + U² · doubt`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Forecast {
    /// What an unread row is expected to add.
    pub mean: f64,
    /// The variance that each row would add if `mean` were known, any likeness within blocks included.
    pub noise: f64,
    /// The variance of the belief in `mean`.
    pub doubt: f64,
    /// The hit rate behind the forecast, for display.
    pub hit_rate: HitRate,
}

impl Forecast {
    /// Before any evidence: the middle of what the rows could add, with the greatest variance that range allows.
    /// A stratum too small to matter is thus never read.
    pub fn ignorant(stratum: &Stratum) -> Self {
        let (least, most) = stratum.reach();
        let (mean, variance) = if stratum.is_bounded() {
            ((least + most) / 2.0, (most - least).powi(2) / 4.0)
        } else {
            (0.0, f64::INFINITY)
        };
        Self { mean, noise: variance, doubt: variance, hit_rate: HitRate { mean: 0.5, variance: 0.25 } }
    }

    /// The sample mean, with the doubt that a model's `noise` implies. At least one row must have been read.
    pub(super) fn sample_mean(evidence: &Evidence, noise: f64, hit_rate: HitRate) -> Self {
        let rows = evidence.seen.rows as f64;
        Self { mean: evidence.seen.sum / rows, noise, doubt: noise / rows, hit_rate }
    }

    /// Integrates over an uncertain hit rate and an uncertain mean value, by the law of total variance.
    /// `hit_noise` is the variance that each row adds to the count of hits: E(θ(1 − θ)) if rows are independent.
    pub(super) fn integrated(hit_rate: HitRate, hit_noise: f64, value: &HitValue) -> Self {
        let value_squared = value.mean * value.mean + value.doubt;
        Self {
            mean: hit_rate.mean * value.mean,
            noise: hit_rate.mean * value.variance + hit_noise * value_squared,
            doubt: hit_rate.variance * value_squared + hit_rate.mean.powi(2) * value.doubt,
            hit_rate,
        }
    }

    /// The expected sum of the whole stratum.
    pub fn total(&self, evidence: &Evidence) -> f64 {
        evidence.seen.sum + evidence.unread_rows() as f64 * self.mean
    }

    /// The variance of that sum.
    pub fn variance(&self, evidence: &Evidence) -> f64 {
        sum_variance(evidence.unread_rows() as f64, self.noise, self.doubt)
    }

    /// How much one more block is expected to cut [`Self::variance`]: it leaves fewer rows to predict, and its rows
    /// add their precision to the belief in the mean.
    pub fn variance_reduction(&self, evidence: &Evidence) -> f64 {
        let now = self.variance(evidence);
        if now == 0.0 || !now.is_finite() {
            return now;
        }
        let unread = evidence.unread_rows() as f64;
        let block = unread / evidence.unread_blocks() as f64;
        let doubt = 1.0 / (1.0 / self.doubt + block / self.noise);
        now - sum_variance(unread - block, self.noise, doubt)
    }
}

fn sum_variance(rows: f64, noise: f64, doubt: f64) -> f64 {
    if rows > 0.0 { rows * (noise + rows * doubt) } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};
    use rand_distr::{Beta, Normal};
    use statrs::function::gamma::ln_gamma;

    use super::super::testing::{assert_close, block, evidence, integrate_beta, moments};
    use super::*;
    use crate::abc::Random;

    #[test]
    fn beta_moments_match_integration() {
        let rate = HitRate::beta(3.0, 7.5);
        assert_close(rate.mean, integrate_beta(3.0, 7.5, |theta| theta), 1e-6);
        assert_close(rate.variance, integrate_beta(3.0, 7.5, |theta| (theta - rate.mean).powi(2)), 1e-6);
    }

    #[test]
    fn the_sample_mean_has_the_error_of_sampling_without_replacement() {
        let random = &mut Random::seed_from_u64(1);
        let rows: Vec<f64> = (0..200).map(|_| random.random_range(0.0..8.0)).collect();
        let (total, noise) = (rows.iter().sum::<f64>(), moments(rows.iter().copied()).1);
        let forecast_from = |sum| {
            let evidence = evidence(200, &[super::super::Block { sum, ..block(50, 50) }]);
            let forecast = Forecast::sample_mean(&evidence, noise, HitRate::beta(1.0, 0.0));
            (forecast.total(&evidence), forecast.variance(&evidence))
        };
        let (mean, variance) = moments((0..50_000).map(|_| forecast_from(rows.sample(random, 50).sum()).0));
        assert_close(mean, total, 0.002);
        assert_close(variance, forecast_from(0.0).1, 0.03);
    }

    #[test]
    fn the_integrated_forecast_matches_simulation() {
        let random = &mut Random::seed_from_u64(2);
        let rate = HitRate::beta(4.0, 9.0);
        let value = HitValue { mean: 6.0, variance: 4.0, doubt: 1.0 };
        let forecast = Forecast::integrated(rate, rate.mean - rate.second_moment(), &value);
        let (mean, variance) = moments((0..200_000).map(|_| {
            let theta = random.sample(Beta::new(4.0, 9.0).unwrap());
            let values = Normal::new(random.sample(Normal::new(6.0, 1.0).unwrap()), 2.0).unwrap();
            (0..20).map(|_| if random.random_bool(theta) { random.sample(values) } else { 0.0 }).sum()
        }));
        assert_close(mean, 20.0 * forecast.mean, 0.005);
        assert_close(variance, sum_variance(20.0, forecast.noise, forecast.doubt), 0.015);
    }

    #[test]
    fn the_variance_reduction_is_what_the_next_block_brings() {
        let variance_and_reduction = |blocks| {
            let evidence = evidence(400, &vec![block(100, 30); blocks]);
            let forecast = Forecast::sample_mean(&evidence, 5.0, HitRate::beta(3.0, 7.0));
            (forecast.variance(&evidence), forecast.variance_reduction(&evidence))
        };
        for blocks in 1..4 {
            let (now, reduction) = variance_and_reduction(blocks);
            assert_close(reduction, now - variance_and_reduction(blocks + 1).0, 1e-12);
        }
        assert_eq!(variance_and_reduction(4), (0.0, 0.0));
    }

    /// The errors are those of Γ itself, relative: an error of 10⁻⁶ is six digits.
    #[test]
    fn ln_gamma_agrees_with_nemes_as_far_as_that_formula_goes() {
        let nemes = |z: f64| {
            (std::f64::consts::TAU.ln() - z.ln()) / 2.0 + z * ((z + 1.0 / (12.0 * z - 1.0 / (10.0 * z))).ln() - 1.0)
        };
        for (z, digits) in [(1.5, 4), (2.0, 4), (3.0, 5), (4.0, 6), (10.0, 8), (50.0, 11)] {
            let error: f64 = (nemes(z) - ln_gamma(z)).abs();
            assert_eq!((-error.log10()).floor() as i32, digits, "z = {z}: {error:e}");
        }
        // The differences are Nemes's: statrs matches the factorials.
        let mut ln_factorial = 0.0;
        for n in 2..100 {
            ln_factorial += f64::from(n).ln();
            assert_close(ln_gamma(f64::from(n + 1)), ln_factorial, 1e-13);
        }
    }
}
