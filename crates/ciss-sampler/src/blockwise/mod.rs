//! The loop of the Bayesian models: read one random block at a time, from the stratum where it is expected to cut
//! the variance most, until the normal interval is narrow enough. The caller does the reading.
//!
//! ```
//! use ciss_estimator::models::{Block, ModelKind, Stratum};
//! use ciss_sampler::blockwise::{BlockSampler, Target};
//!
//! let strata = [Stratum { low: 4.0, high: 8.0, rows: 100_000, blocks: 1_000 }];
//! let target = Target::try_new(0.0, 0.05, 0.95)?;
//! let mut sampler = BlockSampler::new(&strata, ModelKind::Row.build(&strata, 7), target, 7);
//! while let Some(pick) = sampler.pick() {
//!     // Scan block `pick.block` of stratum `pick.stratum` here.
//!     sampler.record(pick, &Block { rows: 100, hits: 50, positive_hits: 50, sum: 300.0, sum_of_squares: 1_850.0 });
//! }
//! assert_eq!(sampler.interval().estimate, 300_000.0);
//! assert!(!sampler.is_exact());
//! # Ok::<(), ciss_sampler::blockwise::TargetError>(())
//! ```

mod shuffle;
mod target;
#[cfg(test)]
mod tests;

use ciss_estimator::abc::Random;
use ciss_estimator::models::{Block, Evidence, Forecast, Model, Stratum};
use rand::SeedableRng;

pub use shuffle::Shuffle;
pub use target::{NormalInterval, Target, TargetError};

/// The block to read next. Only [`BlockSampler::pick`] makes one, and recording it uses it up.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pick {
    /// Its stratum's place in the list given to [`BlockSampler::new`].
    pub stratum: usize,
    /// Its place within the stratum, from 0.
    pub block: u64,
}

/// One run of one model on one sum.
pub struct BlockSampler {
    model: Box<dyn Model>,
    target: Target,
    random: Random,
    evidence: Vec<Evidence>,
    forecasts: Vec<Forecast>,
    orders: Vec<Shuffle>,
    known: f64,
    has_hit: bool,
}

impl BlockSampler {
    /// Starts a run with a model built for the same `strata`. `seed` decides which blocks are drawn.
    pub fn new(strata: &[Stratum], model: Box<dyn Model>, target: Target, seed: u64) -> Self {
        Self {
            model,
            target,
            // Inverted, so that a model given the same seed draws other numbers.
            random: Random::seed_from_u64(!seed),
            evidence: strata.iter().copied().map(Evidence::new).collect(),
            forecasts: strata.iter().map(Forecast::ignorant).collect(),
            orders: strata.iter().map(|stratum| Shuffle::new(stratum.blocks)).collect(),
            known: 0.0,
            has_hit: false,
        }
    }

    /// Counts towards the total `hits` rows outside the strata, whose `sum` is known without reading.
    pub fn add_known(&mut self, sum: f64, hits: u64) {
        self.known += sum;
        self.has_hit |= hits > 0;
    }

    /// The next block, or `None` when the run is over. Record each pick before asking for another.
    ///
    /// A run goes on until some row has matched, because a sum of no rows is NULL and not an estimate of zero.
    pub fn pick(&mut self) -> Option<Pick> {
        if self.is_exact() || self.has_hit && self.target.is_met(&self.interval()) {
            return None;
        }
        let unfinished = self.strata().enumerate().filter(|(_, (evidence, _))| evidence.unread_blocks() > 0);
        let worth = unfinished.map(|(index, (evidence, forecast))| {
            // Zeros and NULLs come last, even after strata that a model believes it knows for certain.
            (index, if can_add(evidence) { forecast.variance_reduction(evidence) } else { f64::NEG_INFINITY })
        });
        let (stratum, _) = worth.max_by(|a, b| a.1.total_cmp(&b.1))?;
        let block = self.orders[stratum].draw(&mut self.random)?;
        Some(Pick { stratum, block })
    }

    /// Takes in what the picked block held. A block that could be skipped is one with no hits.
    pub fn record(&mut self, pick: Pick, block: &Block) {
        let evidence = &mut self.evidence[pick.stratum];
        evidence.add(block);
        self.has_hit |= block.hits > 0;
        if evidence.stratum.is_modelled() && block.rows > 0 {
            self.model.update(&self.evidence, pick.stratum, block, &mut self.forecasts);
        }
    }

    /// The total as it now stands, from the strata's summed means and variances.
    pub fn interval(&self) -> NormalInterval {
        let (mut estimate, mut variance) = (self.known, 0.0);
        for (evidence, forecast) in self.strata() {
            estimate += forecast.total(evidence);
            variance += forecast.variance(evidence);
        }
        self.target.interval(estimate, variance)
    }

    /// Whether no unread block could change the answer.
    pub fn is_exact(&self) -> bool {
        self.evidence.iter().all(|evidence| evidence.unread_blocks() == 0 || self.has_hit && !can_add(evidence))
    }

    /// What has been read of each stratum, and what the model makes of it.
    pub fn strata(&self) -> impl Iterator<Item = (&Evidence, &Forecast)> {
        self.evidence.iter().zip(&self.forecasts)
    }
}

fn can_add(evidence: &Evidence) -> bool {
    evidence.stratum.low != 0.0 || evidence.stratum.high != 0.0
}
