//! Approximate Bayesian computation by rejection: draw parameters from the prior, simulate data from them, and keep
//! the draws whose data look like what was seen. The kept draws are a sample of the posterior.
//!
//! ```
//! use ciss_estimator::abc::Rejection;
//! use rand::RngExt;
//!
//! // A coin fell heads 8 times in 10. The exact posterior is Beta(9, 3), with mean 0.75.
//! let kept = Rejection { draws: 50_000, seed: 1, threads: 2 }.run(
//!     |random| random.random::<f64>(),
//!     |&bias, random| (0..10).filter(|_| random.random_bool(bias)).count(),
//!     |&heads| heads == 8,
//! );
//! let mean = kept.iter().map(|draw| draw.parameters).sum::<f64>() / kept.len() as f64;
//! assert!((mean - 0.75).abs() < 0.01);
//! ```

use rand::{Rng, SeedableRng};

/// The generator handed to priors and simulators.
pub type Random = rand::rngs::Xoshiro256PlusPlus;

/// Draws come in runs of this many, each seeded on its own, so that threads can share them out in any way.
const RUN: u64 = 1_024;

/// The settings of a rejection sampler. Its result depends on `draws` and `seed` alone.
#[derive(Debug, Clone, Copy)]
pub struct Rejection {
    /// How many times to simulate.
    pub draws: u64,
    /// Equal seeds give equal results.
    pub seed: u64,
    /// The most threads to use. With 0 or 1 the work stays on the calling thread.
    pub threads: usize,
}

/// One accepted simulation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Kept<P, D> {
    /// What the prior gave.
    pub parameters: P,
    /// What the simulator made of it.
    pub data: D,
}

impl Rejection {
    /// Returns the accepted simulations, in the order drawn.
    pub fn run<P: Send, D: Send>(
        &self,
        prior: impl Fn(&mut Random) -> P + Sync,
        simulate: impl Fn(&P, &mut Random) -> D + Sync,
        accept: impl Fn(&D) -> bool + Sync,
    ) -> Vec<Kept<P, D>> {
        let runs = self.draws.div_ceil(RUN);
        let threads = (self.threads as u64).min(runs).max(1);
        // Mixed first, so that neighbouring seeds share no run.
        let base = Random::seed_from_u64(self.seed).next_u64();
        let work = |thread: u64| {
            let mut kept = Vec::new();
            for run in runs * thread / threads..runs * (thread + 1) / threads {
                let random = &mut Random::seed_from_u64(base ^ run);
                for _ in 0..RUN.min(self.draws - run * RUN) {
                    let parameters = prior(random);
                    let data = simulate(&parameters, random);
                    if accept(&data) {
                        kept.push(Kept { parameters, data });
                    }
                }
            }
            kept
        };
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|thread| scope.spawn(move || work(thread))).collect();
            let mut kept = work(0);
            for other in others {
                kept.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            kept
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use statrs::distribution::{Beta, ContinuousCDF};

    use super::*;

    fn coin(draws: u64, seed: u64, threads: usize) -> Vec<f64> {
        let toss = |bias: &f64, random: &mut Random| (0..10).filter(|_| random.random_bool(*bias)).count();
        let kept = Rejection { draws, seed, threads }.run(|random| random.random(), toss, |&heads| heads == 3);
        kept.into_iter().map(|draw| draw.parameters).collect()
    }

    #[test]
    fn kept_draws_follow_the_conjugate_posterior() {
        let mut kept = coin(110_000, 1, 2);
        assert!((9_700..10_300).contains(&kept.len()), "each count of heads has prior chance 1/11");
        kept.sort_by(f64::total_cmp);
        let exact = Beta::new(4.0, 8.0).unwrap();
        for (rank, &bias) in kept.iter().enumerate() {
            assert!((exact.cdf(bias) - rank as f64 / kept.len() as f64).abs() < 0.02);
        }
    }

    #[test]
    fn the_seed_decides_the_result_and_the_thread_count_does_not() {
        for threads in [0, 2, 3, 64] {
            assert_eq!(coin(5_000, 1, threads), coin(5_000, 1, 1));
        }
        assert_ne!(coin(5_000, 2, 1), coin(5_000, 1, 1));
    }

    #[test]
    fn it_simulates_exactly_as_often_as_asked() {
        for draws in [0, 1, RUN, 3 * RUN + 5] {
            let kept = Rejection { draws, seed: 0, threads: 2 }.run(|_| (), |_, _| (), |_| true);
            assert_eq!(kept.len() as u64, draws);
        }
    }
}
