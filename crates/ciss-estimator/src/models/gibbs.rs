//! A Gibbs sampler for a chain of hit rates in which neighbours resemble each other.
//!
//! Between two strata sits a hidden count of `c` imagined rows: z ~ Binomial(c, θ_k), and then
//! θ_k+1 ~ Beta(a + z, b + c − z). Every θ keeps the prior Beta(a, b), and given the counts each is again a Beta.

use rand::RngExt;
use rand_distr::Beta;
use statrs::function::beta::ln_beta;
use statrs::function::factorial::ln_binomial;

use super::{HitRate, Prior};
use crate::abc::Random;

const BURN_IN: u32 = 8;

/// The rows read in one stratum.
#[derive(Debug, Clone, Copy)]
pub(super) struct Counts {
    pub hits: f64,
    pub misses: f64,
}

/// The evidence that a stratum's neighbours lend it: the hidden counts on either side, over the sampler's sweeps.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Loan {
    rows: f64,
    mean_hits: f64,
    hits_variance: f64,
}

pub(super) struct Gibbs {
    prior: Prior,
    /// For each z, the logarithm of the factor in its conditional law that does not depend on the hit rates.
    ln_weights: Vec<f64>,
}

impl Gibbs {
    pub fn new(prior: Prior) -> Self {
        let c = u64::from(prior.coupling);
        let ln_weight = |z| ln_binomial(c, z) - ln_beta(prior.hits + z as f64, prior.misses + (c - z) as f64);
        Self { prior, ln_weights: (0..=c).map(ln_weight).collect() }
    }

    /// Samples the chain's posterior, and returns what stratum `centre` borrows.
    pub fn loan(&self, chain: &[Counts], centre: usize, sweeps: u32, random: &mut Random) -> Loan {
        let coupling = f64::from(self.prior.coupling);
        let mut links = vec![coupling / 2.0; chain.len() - 1];
        let borrowed = |links: &[f64], k: usize| {
            let sides = &links[k.saturating_sub(1)..links.len().min(k + 1)];
            (sides.iter().sum::<f64>(), coupling * sides.len() as f64)
        };
        let mut log_odds = vec![0.0; chain.len()];
        let mut weights = Vec::new();
        let (mut sum, mut sum_of_squares) = (0.0, 0.0);
        for sweep in 0..BURN_IN + sweeps {
            for (k, own) in chain.iter().enumerate() {
                let (hits, rows) = borrowed(&links, k);
                let law = Beta::new(self.prior.hits + own.hits + hits, self.prior.misses + own.misses + (rows - hits));
                let theta = random.sample(law.expect("a prior's counts are positive")).clamp(1e-15, 1.0 - 1e-15);
                log_odds[k] = (theta / (1.0 - theta)).ln();
            }
            for (k, link) in links.iter_mut().enumerate() {
                *link = self.draw_link(log_odds[k] + log_odds[k + 1], &mut weights, random);
            }
            if sweep >= BURN_IN {
                let hits = borrowed(&links, centre).0;
                sum += hits;
                sum_of_squares += hits * hits;
            }
        }
        let mean_hits = sum / f64::from(sweeps);
        let hits_variance = (sum_of_squares / f64::from(sweeps) - mean_hits * mean_hits).max(0.0);
        Loan { rows: borrowed(&links, centre).1, mean_hits, hits_variance }
    }

    fn draw_link(&self, log_odds: f64, weights: &mut Vec<f64>, random: &mut Random) -> f64 {
        weights.clear();
        weights.extend(self.ln_weights.iter().enumerate().map(|(z, weight)| weight + z as f64 * log_odds));
        let greatest = weights.iter().copied().fold(f64::MIN, f64::max);
        let mut total = 0.0;
        for weight in weights.iter_mut() {
            total += (*weight - greatest).exp();
            *weight = total;
        }
        let target = random.random::<f64>() * total;
        weights.partition_point(|&so_far| so_far < target) as f64
    }

    /// The moments of θ: those of its conditional Beta, averaged over the sweeps. That is far less noisy than the
    /// moments of the draws of θ themselves.
    pub fn posterior(&self, own: Counts, loan: Loan) -> HitRate {
        let count = self.prior.hits + self.prior.misses + own.hits + own.misses + loan.rows;
        let mean = (self.prior.hits + own.hits + loan.mean_hits) / count;
        let between = loan.hits_variance / (count * count);
        HitRate { mean, variance: between + (mean * (1.0 - mean) - between) / (count + 1.0) }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use statrs::distribution::{Beta, Binomial, Continuous, Discrete};

    use super::super::testing::{assert_close, integrate};
    use super::*;

    /// Integrates the model as the module's comment states it, using none of the sampler's conditionals.
    fn exact_middle(prior: Prior, [left, middle, right]: [Counts; 3]) -> HitRate {
        let c = u64::from(prior.coupling);
        let likelihood = |seen: Counts, theta: f64| theta.powf(seen.hits) * (1.0 - theta).powf(seen.misses);
        let given = |z: u64| Beta::new(prior.hits + z as f64, prior.misses + (c - z) as f64).unwrap();
        let link = |theta, z| Binomial::new(theta, c).unwrap().pmf(z);
        let first = Beta::new(prior.hits, prior.misses).unwrap();
        let from_left: Vec<_> =
            (0..=c).map(|z| integrate(1_000, |t| first.pdf(t) * likelihood(left, t) * link(t, z))).collect();
        let from_right: Vec<_> =
            (0..=c).map(|z| integrate(1_000, |t| given(z).pdf(t) * likelihood(right, t))).collect();
        let [mass, mean, square] = [0, 1, 2].map(|power| {
            integrate(1_000, |t| {
                let before: f64 = (0..=c).map(|z| from_left[z as usize] * given(z).pdf(t)).sum();
                let after: f64 = (0..=c).map(|z| link(t, z) * from_right[z as usize]).sum();
                t.powi(power) * before * likelihood(middle, t) * after
            })
        });
        HitRate { mean: mean / mass, variance: square / mass - (mean / mass).powi(2) }
    }

    #[test]
    fn it_matches_the_exact_posterior_of_three_strata() {
        let chain = [(9.0, 1.0), (1.0, 2.0), (4.0, 3.0)].map(|(hits, misses)| Counts { hits, misses });
        for prior in [Prior::UNIFORM, Prior::try_new(2.0, 5.0, 3).unwrap(), Prior::try_new(1.0, 2.0, 0).unwrap()] {
            let gibbs = Gibbs::new(prior);
            let found = gibbs.posterior(chain[1], gibbs.loan(&chain, 1, 100_000, &mut Random::seed_from_u64(1)));
            let exact = exact_middle(prior, chain);
            assert_close(found.mean, exact.mean, 0.005);
            assert_close(found.variance, exact.variance, 0.015);
        }
    }
}
