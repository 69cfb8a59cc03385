//! How many socks are in the wash, if the first eleven out of it are all different?
//!
//! The problem is from Rasmus Bååth's "Tiny Data, Approximate Bayesian Computation and the Socks of Karl Broman".
//! `cargo run --release --example socks [PLOT.svg]` prints the posterior medians and plots priors beside posteriors.

use ciss_estimator::abc::{Random, Rejection};
use ciss_plot::{Histogram, grid};
use rand::RngExt;
use rand_distr::{Beta, Gamma, Poisson};

const DRAWS: u64 = 100_000;
const PICKED: usize = 11;
const TRUTH: Laundry = Laundry { pairs: 21, odd: 3 };

#[derive(Clone, Copy)]
struct Laundry {
    pairs: usize,
    odd: usize,
}

/// Each quantity's name, its value, and the end of its plot's axis.
type Quantity = (&'static str, fn(&Laundry) -> usize, usize);
const QUANTITIES: [Quantity; 3] =
    [("pairs", |wash| wash.pairs, 50), ("odd socks", |wash| wash.odd, 30), ("socks", Laundry::socks, 100)];

impl Laundry {
    /// The number of socks is negative binomial (a Poisson whose mean is a Gamma), with mean 30 and standard
    /// deviation 15. The share of them in pairs is Beta(15, 2).
    fn from_prior(random: &mut Random) -> Self {
        let (mean, deviation) = (30.0, 15.0);
        let size = mean * mean / (deviation * deviation - mean);
        let rate = random.sample(Gamma::new(size, mean / size).expect("both are positive"));
        let socks: f64 = random.sample(Poisson::new(rate).expect("a Gamma variable is positive"));
        let share = random.sample(Beta::new(15.0, 2.0).expect("both are positive"));
        let pairs = ((socks / 2.0).floor() * share).round() as usize;
        Self { pairs, odd: socks as usize - 2 * pairs }
    }

    fn socks(&self) -> usize {
        2 * self.pairs + self.odd
    }

    /// Picks eleven socks, or all if there are fewer, and counts those whose partner was not picked.
    fn singletons(&self, random: &mut Random) -> usize {
        let picked = rand::seq::index::sample(random, self.socks(), PICKED.min(self.socks())).into_vec();
        // Socks 0 and 1 are a pair, then 2 and 3, and so on. The odd ones come last.
        picked.iter().filter(|&&sock| sock >= 2 * self.pairs || !picked.contains(&(sock ^ 1))).count()
    }
}

fn simulate(accept: fn(&usize) -> bool) -> Vec<Laundry> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let kept = Rejection { draws: DRAWS, seed: 1, threads }.run(Laundry::from_prior, Laundry::singletons, accept);
    kept.into_iter().map(|draw| draw.parameters).collect()
}

fn posterior() -> Vec<Laundry> {
    simulate(|&singletons| singletons == PICKED)
}

fn median(draws: &[Laundry], value: fn(&Laundry) -> usize) -> usize {
    *draws.iter().map(value).collect::<Vec<_>>().select_nth_unstable(draws.len() / 2).1
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).unwrap_or_else(|| "socks.svg".into());
    let (prior, posterior) = (simulate(|_| true), posterior());
    println!("kept {} of {DRAWS} draws", posterior.len());
    let mut panels = Vec::new();
    for (name, value, end) in QUANTITIES {
        println!("{name:>9}: posterior median {}, truth {}", median(&posterior, value), value(&TRUTH));
        for (stage, draws) in [("prior", &prior), ("posterior", &posterior)] {
            panels.push(Histogram {
                title: format!("{name}: {stage}, median {}", median(draws, value)),
                values: draws.iter().map(|wash| value(wash) as f64).collect(),
                range: -0.5..end as f64 - 0.5,
                bins: end.min(50),
                mark: Some(value(&TRUTH) as f64),
            });
        }
    }
    std::fs::write(&path, grid(&panels, 2, (380, 200))?)
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("plotted in {}, with the truth as a line", path.display());
    Ok(())
}

#[test]
fn it_reproduces_the_published_result() {
    let kept = posterior();
    assert!(kept.len().abs_diff(11_506) <= 400, "{}", kept.len());
    for ((name, value, _), published) in QUANTITIES.into_iter().zip([19, 6, 44]) {
        assert!(median(&kept, value).abs_diff(published) <= 1, "{name}: {}", median(&kept, value));
    }
}
