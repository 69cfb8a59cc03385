//! Bayesian models of a stratum as a bag of blocks. Their intervals hold only as far as the model does.
//!
//! A [`Model`] turns the blocks read into a [`Forecast`] for each stratum. Everything else (the total, its variance,
//! the worth of one more block) follows from the forecasts in the same way for every model. To add a method, write
//! a file with its `Model` and name it in [`ModelKind`].

mod abc;
mod block_sum;
mod evidence;
mod forecast;
mod gibbs;
mod pooled;
mod prior;
mod replacing_beta;
mod row;
#[cfg(test)]
mod testing;

pub use evidence::{Block, Evidence, Stratum};
pub use forecast::{Forecast, HitRate};
pub use prior::{Prior, PriorError};

/// A way to predict unread rows from the blocks read.
pub trait Model: Send + Sync {
    /// Learns from `block`, which came from stratum `read` and is already counted in `strata[read]`, by overwriting
    /// the forecasts that it changes. Forecasts start as [`Forecast::ignorant`].
    ///
    /// It is called only for strata whose bounds are finite and not both zero.
    fn update(&mut self, strata: &[Evidence], read: usize, block: &Block, forecasts: &mut [Forecast]);
}

/// The models that CISS ships.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ModelKind {
    /// Independent rows, with point estimates of the hit rate and the positive share.
    Row,
    /// The row model, with every unread row counted as a hit.
    ReplacingBeta,
    /// Independent rows, with a posterior for the hit rate that borrows from the neighbouring strata.
    Pooled(Prior),
    /// Whole blocks that are empty or else uniform up to their greatest possible sum.
    BlockSum,
    /// Correlated rows, fitted by approximate Bayesian computation.
    Abc,
}

impl ModelKind {
    /// Every model, with default settings.
    pub const ALL: [Self; 5] =
        [Self::Row, Self::ReplacingBeta, Self::Pooled(Prior::JEFFREYS), Self::BlockSum, Self::Abc];

    /// The name that `--method` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Row => "row",
            Self::ReplacingBeta => "replacing-beta",
            Self::Pooled(_) => "pooled",
            Self::BlockSum => "block-sum",
            Self::Abc => "abc",
        }
    }

    /// A model of these strata that has seen nothing yet. `seed` drives any simulation it does.
    pub fn build(self, strata: &[Stratum], seed: u64) -> Box<dyn Model> {
        match self {
            Self::Row => Box::new(row::RowModel::new(strata, row::observed_hit_rate)),
            Self::ReplacingBeta => Box::new(row::RowModel::new(strata, replacing_beta::hit_rate)),
            Self::Pooled(prior) => Box::new(pooled::Pooled::new(strata, prior, seed)),
            Self::BlockSum => Box::new(block_sum::BlockSum),
            Self::Abc => Box::new(abc::Abc::new(strata, seed)),
        }
    }
}
