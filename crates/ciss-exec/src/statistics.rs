//! All that the executor may learn of a leaf's aggregates that are not sums.

use std::fmt::Debug;

use arrow::array::ArrayRef;
use ciss_plan::{Effort, Quantile};
use ciss_sampler::certified::{Layers, ValueFacts};

use crate::Result;

/// The extremes, quantiles and distinct counts of one leaf.
///
/// Only what is read of layers, and the effort, may depend on which rows lie in which layer.
pub trait Statistics: Debug + Send + Sync {
    /// The quantiles that are left to sampling. All else is known exactly.
    fn open(&self) -> &[Distribution];

    /// Reads these layers for one of those. `wants_values` says of each stratum whether counts are not enough.
    fn read_layers(
        &mut self,
        distribution: usize,
        layers: &[Layers],
        wants_values: &[bool],
        is_pilot: bool,
    ) -> Result<ValuesRead>;

    /// Works out the open quantiles exactly.
    fn finish(&mut self) -> Result<()>;

    /// The groups that have a value of some exact statistic, some perhaps twice.
    fn groups(&self) -> Box<dyn Iterator<Item = u32> + '_>;

    /// An exact statistic over each set of groups. Only MIN and MAX can be asked of more than one.
    fn values(&self, statistic: usize, rows: &[&[u32]]) -> Result<ArrayRef>;

    /// What all its reading has taken.
    fn effort(&self) -> Effort;
}

/// Quantiles of the same values.
#[derive(Debug)]
pub struct Distribution {
    /// Each with its place among the statistics.
    pub quantiles: Vec<(usize, Quantile)>,
    /// Every group that can have values, in order.
    pub groups: Vec<u32>,
    /// For each of those, then each stratum.
    pub facts: Vec<Vec<ValueFacts>>,
    /// Whether the values are whole numbers of units.
    pub is_whole: bool,
}

/// What some layers held of a distribution.
#[derive(Debug, Default)]
pub struct ValuesRead {
    /// How many rows each entry of the layers has in all.
    pub rows: Vec<u64>,
    /// A stratum, a group, and how many of its rows were only counted.
    pub counts: Vec<(usize, u32, u64)>,
    /// A stratum, and the group and the value of some rows.
    pub values: Vec<(usize, Vec<(u32, f64)>)>,
}
