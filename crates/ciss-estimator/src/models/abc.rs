//! The ABC model: each block has a hit rate of its own, scattered about the stratum's θ so that two of its rows have
//! correlation ρ. Rejection sampling finds the (θ, ρ) that reproduce the first few blocks.
//!
//! Simulation is for while the blocks are too few to show their own variance. Later, that variance takes over.

use rand::{Rng, RngExt, SeedableRng};
use rand_distr::{Beta, Binomial};

use super::{Block, Evidence, Forecast, HitRate, Model, Stratum};
use crate::abc::{Random, Rejection};

/// The fit is redone each time the blocks read double, up to this many.
const SIMULATED_BLOCKS: u64 = 16;
const DRAWS: u64 = 512;
/// The tolerance is widened until this many draws are kept.
const ENOUGH_KEPT: usize = 16;
/// How far a simulation may lie from what was seen, in [`Summary::angle`].
const ANGLE_TOLERANCE: f64 = 0.15;
/// The same in [`Summary::ln_spread`].
const SPREAD_TOLERANCE: f64 = 0.7;

#[derive(Debug, Clone, Copy)]
struct Parameters {
    hit_rate: f64,
    correlation: f64,
}

impl Parameters {
    /// θ has Jeffreys's prior. The log-odds of ρ are uniform, from rows as good as independent to blocks that are
    /// all hits or all misses.
    fn from_prior(random: &mut Random) -> Self {
        let hit_rate = random.random_range(0.001..std::f64::consts::FRAC_PI_2 - 0.001).sin().powi(2);
        Self { hit_rate, correlation: 1.0 / (1.0 + random.random_range(-4.0..9.0_f64).exp()) }
    }

    /// Draws the hits in blocks of these sizes, which are beta-binomial.
    fn simulate(self, sizes: impl Iterator<Item = u64>, random: &mut Random) -> impl Iterator<Item = (u64, u64)> {
        let weight = 1.0 / self.correlation - 1.0;
        let rates = Beta::new(self.hit_rate * weight, (1.0 - self.hit_rate) * weight).expect("θ and ρ are in (0, 1)");
        sizes.map(move |rows| {
            let hits = Binomial::new(rows, random.sample(rates)).expect("a Beta variable is a probability");
            (rows, random.sample(hits))
        })
    }

    /// The variance of the hits in a block of `rows`, for each row.
    fn hit_noise(self, rows: f64) -> f64 {
        self.hit_rate * (1.0 - self.hit_rate) * (1.0 + (rows - 1.0) * self.correlation)
    }
}

/// What a simulation has to reproduce.
#[derive(Debug, Clone, Copy)]
struct Summary {
    share: f64,
    /// The arcsine of the share's root, on which scale sampling error is the same at any share.
    angle: f64,
    /// The logarithm of how much more the blocks differ than independent rows would make them.
    ln_spread: f64,
}

impl Summary {
    fn of(blocks: impl Iterator<Item = (u64, u64)>) -> Self {
        let (mut count, mut rows, mut hits, mut squares) = (0.0, 0.0, 0.0, 0.0);
        for (block_rows, block_hits) in blocks {
            count += 1.0;
            rows += block_rows as f64;
            hits += block_hits as f64;
            squares += (block_hits as f64).powi(2) / block_rows as f64;
        }
        let share = hits / rows;
        let chi_squared = (squares - hits * share).max(0.0) / (share * (1.0 - share)).max(1.0 / rows);
        Self { share, angle: share.sqrt().asin(), ln_spread: (1.0 + chi_squared / count).ln() / 2.0 }
    }
}

/// The posterior, as what it says about the share of hits among the rows read.
#[derive(Debug, Clone, Copy, Default)]
struct Fit {
    /// How many rows had been read.
    rows: f64,
    /// The mean and variance of θ less that share. Measuring each kept θ from its own simulation's share keeps the
    /// tolerance from widening the posterior.
    shift: f64,
    variance: f64,
    hit_noise: f64,
}

impl Fit {
    fn new(blocks: &[(u64, u64)], block_rows: f64, seed: u64) -> Self {
        let seen = Summary::of(blocks.iter().copied());
        let mut slack = 1.0;
        let kept = loop {
            let kept = Rejection { draws: DRAWS, seed, threads: 1 }.run(
                Parameters::from_prior,
                |parameters, random| Summary::of(parameters.simulate(blocks.iter().map(|block| block.0), random)),
                |simulated| {
                    (simulated.angle - seen.angle).abs() <= slack * ANGLE_TOLERANCE
                        && (simulated.ln_spread - seen.ln_spread).abs() <= slack * SPREAD_TOLERANCE
                },
            );
            if kept.len() >= ENOUGH_KEPT {
                break kept;
            }
            slack *= 1.5;
        };
        let mut fit = Self { rows: blocks.iter().map(|block| block.0 as f64).sum(), ..Self::default() };
        let weight = 1.0 / kept.len() as f64;
        for draw in &kept {
            let error = draw.parameters.hit_rate - draw.data.share;
            fit.shift += weight * error;
            fit.variance += weight * error * error;
            fit.hit_noise += weight * draw.parameters.hit_noise(block_rows);
        }
        fit.variance -= fit.shift * fit.shift;
        fit
    }

    /// Carries the fit forward to all the rows read since.
    fn forecast(&self, evidence: &Evidence) -> Forecast {
        let rows = evidence.seen.rows as f64;
        let fading = self.rows / rows;
        let mean = (evidence.seen.hits as f64 / rows + self.shift * fading).clamp(0.0, 1.0);
        let hit_rate = HitRate { mean, variance: self.variance * fading };
        Forecast::integrated(hit_rate, self.hit_noise, &evidence.observed_hit_value())
    }
}

#[derive(Debug, Clone, Default)]
struct State {
    /// The rows and hits of the first blocks.
    first_blocks: Vec<(u64, u64)>,
    fit: Fit,
    /// Σ sum² over all blocks.
    sum_squares: f64,
    /// Σ sum · rows.
    cross: f64,
    /// Σ rows².
    row_squares: f64,
}

impl State {
    /// The variance that the blocks' sums show about the mean row, for each row.
    fn observed_noise(&self, evidence: &Evidence) -> f64 {
        let rows = evidence.seen.rows as f64;
        let blocks = evidence.blocks_read as f64;
        let mean = evidence.seen.sum / rows;
        let scatter = self.sum_squares - 2.0 * mean * self.cross + mean * mean * self.row_squares;
        scatter.max(0.0) / rows * blocks / (blocks - 1.0)
    }
}

pub(super) struct Abc {
    states: Vec<State>,
    seeds: Random,
}

impl Abc {
    pub fn new(strata: &[Stratum], seed: u64) -> Self {
        Self { states: vec![State::default(); strata.len()], seeds: Random::seed_from_u64(seed) }
    }
}

impl Model for Abc {
    fn update(&mut self, strata: &[Evidence], read: usize, block: &Block, forecasts: &mut [Forecast]) {
        let evidence = &strata[read];
        let state = &mut self.states[read];
        let rows = block.rows as f64;
        state.sum_squares += block.sum * block.sum;
        state.cross += block.sum * rows;
        state.row_squares += rows * rows;
        if (state.first_blocks.len() as u64) < SIMULATED_BLOCKS {
            state.first_blocks.push((block.rows, block.hits.min(block.rows)));
            if state.first_blocks.len().is_power_of_two() && evidence.unread_blocks() > 0 {
                state.fit = Fit::new(&state.first_blocks, evidence.stratum.block_rows(), self.seeds.next_u64());
            }
        }
        let mut forecast = state.fit.forecast(evidence);
        if evidence.blocks_read > SIMULATED_BLOCKS {
            let fitted = SIMULATED_BLOCKS as f64 / evidence.blocks_read as f64;
            let observed = (1.0 - fitted) * state.observed_noise(evidence);
            forecast.noise = fitted * forecast.noise + observed;
            forecast.doubt = fitted * forecast.doubt + observed / evidence.seen.rows as f64;
        }
        forecasts[read] = forecast;
    }
}

#[cfg(test)]
mod tests {
    use super::super::ModelKind;
    use super::super::testing::{assert_close, block, forecasts, moments, stratum};
    use super::*;

    fn after(hits: impl Iterator<Item = u64>) -> Forecast {
        let reads: Vec<_> = hits.map(|hits| (0, block(100, hits))).collect();
        forecasts(ModelKind::Abc, &[stratum(1_000_000)], &reads)[0]
    }

    #[test]
    fn the_noise_formula_matches_the_simulator() {
        let random = &mut Random::seed_from_u64(1);
        for correlation in [0.001, 0.2, 0.95] {
            let parameters = Parameters { hit_rate: 0.3, correlation };
            let blocks = parameters.simulate(std::iter::repeat_n(100, 100_000), random);
            let (mean, variance) = moments(blocks.map(|(_, hits)| hits as f64));
            assert_close(mean, 30.0, 0.02);
            assert_close(variance, 100.0 * parameters.hit_noise(100.0), 0.02);
        }
    }

    #[test]
    fn it_tells_blocks_that_differ_from_blocks_that_agree() {
        let agreeing = after([22, 27, 25, 30, 19, 26, 24, 27].into_iter());
        let differing = after([0, 100, 0, 0, 0, 0, 100, 0].into_iter());
        assert_close(agreeing.hit_rate.mean, 0.25, 0.06);
        // 800 independent rows would leave a standard deviation of 0.015, and 8 of 0.14.
        assert!((0.008..0.035).contains(&agreeing.hit_rate.variance.sqrt()), "{agreeing:?}");
        assert!((0.07..0.25).contains(&differing.hit_rate.variance.sqrt()), "{differing:?}");
    }

    #[test]
    fn a_few_empty_blocks_do_not_rule_out_hits() {
        let forecast = after([0, 0].into_iter());
        assert!(forecast.mean > 0.0 && forecast.hit_rate.variance.sqrt() > 0.05, "{forecast:?}");
    }

    #[test]
    fn many_blocks_give_their_own_variance() {
        let forecast = after([0, 100, 0, 0].into_iter().cycle().take(2_000));
        assert_close(forecast.mean, 1.5, 0.01);
        assert_close(100.0 * forecast.noise, 600.0 * 600.0 * 0.25 * 0.75, 0.02);
    }
}
