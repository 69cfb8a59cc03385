//! Seeded random streams, and weighted choice by table look-up.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// A named algorithm, so that a seed means the same ledger on every platform.
pub(crate) type Random = Xoshiro256PlusPlus;

/// A family of unrelated generators, one for each index.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Streams(u64);

impl Streams {
    /// The family that `seed` gives to `purpose`.
    pub fn new(seed: u64, purpose: u64) -> Self {
        let purposes = Self(Random::seed_from_u64(seed).next_u64());
        Self(purposes.get(purpose).next_u64())
    }

    pub fn get(self, index: u64) -> Random {
        Random::seed_from_u64(self.0 ^ index)
    }
}

/// The logarithm of a log-normal variable with mean 1.
pub(crate) fn ln_unit_log_normal(sigma: f64, random: &mut Random) -> f64 {
    sigma * (random.sample::<f64, _>(StandardNormal) - sigma / 2.0)
}

/// Picks an index in proportion to its weight, to one part in 65,536, without a search.
pub(crate) struct Weighted(Vec<u16>);

impl Weighted {
    const SLOTS: usize = 1 << 16;

    pub fn new(weights: impl Iterator<Item = f64> + Clone) -> Self {
        let total: f64 = weights.clone().sum();
        let mut slots = Vec::with_capacity(Self::SLOTS);
        let mut so_far = 0.0;
        for (index, weight) in weights.enumerate() {
            so_far += weight;
            slots.resize((so_far / total * Self::SLOTS as f64).round() as usize, index as u16);
        }
        Self(slots)
    }

    /// Weights that fall as a power of the rank.
    pub fn zipf(count: usize, exponent: f64) -> Self {
        Self::new((1..=count).map(|rank| (rank as f64).powf(-exponent)))
    }

    pub fn pick(&self, random: &mut Random) -> usize {
        self.0[usize::from(random.random::<u16>())].into()
    }
}
