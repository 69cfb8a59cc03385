//! Uniform sampling of rows and of blocks, with the textbook normal interval.

use ciss_plot::Step;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::population::Moments;

/// A way to sample without strata.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Baseline {
    pub name: &'static str,
    /// The consecutive rows that are drawn together.
    unit: usize,
    /// No interval is trusted before this many draws.
    least_draws: f64,
}

pub(crate) const BASELINES: [Baseline; 2] = [
    Baseline { name: "uniform-rows", unit: 1, least_draws: 1_000.0 },
    Baseline { name: "uniform-blocks", unit: 1_024, least_draws: 30.0 },
];

/// The bits of a float below its exponent and the first four of its fraction.
const FINE_BITS: u32 = 48;
const ONE: usize = (1f64.to_bits() >> FINE_BITS) as usize;

impl Baseline {
    /// The intervals of an ever larger sample, of which the last is the exact total.
    ///
    /// Each unit draws a uniform number, and the sample grows in the order of those. Binning them by their leading
    /// bits gives sixteen steps for each doubling, in one pass and without a shuffle.
    pub fn path(&self, terms: &[f64], z: f64, seed: u64) -> Vec<Step> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut bins = vec![Moments::default(); ONE];
        for unit in terms.chunks(self.unit) {
            let bin = (random.random::<f64>().to_bits() >> FINE_BITS) as usize;
            bins[bin].add(unit.iter().sum());
        }
        let units = terms.len().div_ceil(self.unit) as f64;
        let mut sample = Moments::default();
        let mut steps = Vec::new();
        for bin in bins.into_iter().filter(|bin| bin.count > 0.0) {
            sample.merge(bin);
            if sample.count == units || sample.count >= self.least_draws && sample.squares > 0.0 {
                let estimate = sample.sum * (units / sample.count);
                let reach = z * (sample.variance() * units * (units / sample.count - 1.0)).sqrt();
                let read = (sample.count * (terms.len() as f64 / units)).round() as u64;
                steps.push(Step { read, estimate, low: estimate - reach, high: estimate + reach });
            }
        }
        steps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_cover_at_their_level_on_light_tails_and_end_exact() {
        // Runs of equal terms, which block sampling must allow for.
        let terms: Vec<f64> = (0..200_000).map(|row| f64::from(row / 700 % 5)).collect();
        let total: f64 = terms.iter().sum();
        for baseline in BASELINES {
            let covers = |&seed: &u64| {
                let path = baseline.path(&terms, 1.96, seed);
                assert_eq!(path.last(), Some(&Step { read: 200_000, estimate: total, low: total, high: total }));
                let half = path.iter().find(|step| step.read >= 100_000).unwrap();
                (half.low..=half.high).contains(&total)
            };
            let covered = (0..400).filter(covers).count();
            assert!((366..=392).contains(&covered), "{}: {covered}", baseline.name);
        }
    }
}
