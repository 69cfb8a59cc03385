//! The pooled model: independent rows with values uniform between the stratum's bounds, and a hit rate whose
//! posterior draws on the next smaller and the next larger stratum of the same sign.

use rand::SeedableRng;

use super::gibbs::{Counts, Gibbs, Loan};
use super::{Block, Evidence, Forecast, Model, Prior, Stratum};
use crate::abc::Random;

const SWEEPS: u32 = 48;

pub(super) struct Pooled {
    gibbs: Gibbs,
    random: Random,
    /// For each stratum, itself and its neighbours in order of value.
    windows: Vec<Vec<usize>>,
    loans: Vec<Loan>,
}

impl Pooled {
    pub fn new(strata: &[Stratum], prior: Prior, seed: u64) -> Self {
        let middle = |index: usize| strata[index].low + strata[index].high;
        let mut order: Vec<_> = (0..strata.len()).filter(|&index| strata[index].is_modelled()).collect();
        order.sort_by(|&a, &b| middle(a).total_cmp(&middle(b)));
        let mut windows = vec![Vec::new(); strata.len()];
        // Credits and debits are different kinds of entry, so nothing is lent across zero.
        for side in order.chunk_by(|&a, &b| (middle(a) > 0.0) == (middle(b) > 0.0)) {
            for (place, &index) in side.iter().enumerate() {
                windows[index] = side[place.saturating_sub(1)..side.len().min(place + 2)].to_vec();
            }
        }
        let loans = vec![Loan::default(); strata.len()];
        Self { gibbs: Gibbs::new(prior), random: Random::seed_from_u64(seed), windows, loans }
    }

    fn forecast(&self, evidence: &Evidence, loan: Loan) -> Forecast {
        let rate = self.gibbs.posterior(counts(evidence), loan);
        Forecast::integrated(rate, rate.mean - rate.second_moment(), &evidence.uniform_hit_value())
    }
}

impl Model for Pooled {
    fn update(&mut self, strata: &[Evidence], read: usize, _: &Block, forecasts: &mut [Forecast]) {
        // A loan is worth a few rows and hardly moves once blocks are in, so it is redrawn as the evidence doubles.
        if strata[read].blocks_read.is_power_of_two() {
            for &index in &self.windows[read] {
                let window = &self.windows[index];
                let chain: Vec<_> = window.iter().map(|&member| counts(&strata[member])).collect();
                let centre = usize::from(window[0] != index);
                self.loans[index] = self.gibbs.loan(&chain, centre, SWEEPS, &mut self.random);
                forecasts[index] = self.forecast(&strata[index], self.loans[index]);
            }
        }
        forecasts[read] = self.forecast(&strata[read], self.loans[read]);
    }
}

fn counts(evidence: &Evidence) -> Counts {
    Counts { hits: evidence.seen.hits as f64, misses: evidence.misses() as f64 }
}

#[cfg(test)]
mod tests {
    use super::super::ModelKind;
    use super::super::testing::{assert_close, block, forecasts, stratum};
    use super::*;

    fn strata() -> [Stratum; 5] {
        [(16.0, 32.0), (4.0, 8.0), (-8.0, -4.0), (0.0, 0.0), (8.0, 16.0)].map(|(low, high)| Stratum {
            low,
            high,
            ..stratum(1_000)
        })
    }

    #[test]
    fn a_block_informs_only_its_neighbours_of_the_same_sign() {
        let found = forecasts(ModelKind::Pooled(Prior::JEFFREYS), &strata(), &[(1, block(100, 95))]);
        assert_close(found[1].hit_rate.mean, 0.95, 0.02);
        assert!(found[4].hit_rate.mean > 0.75 && found[4].hit_rate.variance > 5.0 * found[1].hit_rate.variance);
        for apart in [0, 2, 3] {
            assert_eq!(found[apart], Forecast::ignorant(&strata()[apart]));
        }
    }

    #[test]
    fn the_prior_can_be_swapped() {
        let sceptical = Prior::try_new(1.0, 99.0, 0).unwrap();
        let found = forecasts(ModelKind::Pooled(sceptical), &strata(), &[(1, block(100, 95))]);
        assert_close(found[1].hit_rate.mean, 96.0 / 200.0, 1e-12);
        assert_close(found[4].hit_rate.mean, 0.01, 1e-12);
    }
}
