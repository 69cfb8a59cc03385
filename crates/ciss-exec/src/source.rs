//! All that the executor may learn of a table.

use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::ArrayRef;
use ciss_estimator::hit_rate::{ControlSums, TermSums};
use ciss_plan::{Interval, KeySet, Partial, Tally};
use ciss_sampler::certified::{Layers, TermFacts};

use crate::Result;

/// The sums by group of one leaf.
///
/// Only the two methods that read may depend on which rows lie in which layer.
pub trait Source: Debug + Send + Sync {
    /// The table that it reads.
    fn table(&self) -> TableFacts;

    /// Whether an index finds its rows, so that it is not sampled.
    fn is_looked_up(&self) -> bool;

    /// Whether a sum needs the rows of a stratum, since stored totals do not answer for it.
    fn is_open(&self, sum: usize, stratum: usize) -> bool;

    /// What whole-stratum statistics say of its sums. Possible groups are listed if they are `most_listed` or fewer.
    fn bounds(&mut self, most_listed: usize) -> Result<StratumBounds>;

    /// Bounds on a sum's open total in each stratum, for one listed group or else for any group.
    fn caps(&self, sum: usize, group: Option<u32>) -> Option<Vec<Interval>>;

    /// Reads these layers. Only cancelling stops the pilot, since without it there is hardly an answer.
    fn read_layers(&self, layers: &[Layers], is_pilot: bool) -> Result<LayersRead>;

    /// Reads these layers for the exact answer. Other rows have added to the `begun` groups.
    fn read_exactly(
        &self,
        layers: &[Layers],
        begun: &[u32],
        found: &mut dyn FnMut(Partial) -> Result<()>,
    ) -> Result<()>;

    /// A tally of a sum as the estimator wants it.
    fn term_sums(&self, sum: usize, tally: &Tally) -> TermSums;

    /// The value of each key in these groups. No groups may give no arrays.
    fn keys(&self, groups: &[u32]) -> Result<Vec<ArrayRef>>;
}

/// What is known of a table as a whole.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TableFacts {
    /// The same for all leaves that read the same rows, and for no others.
    pub identity: usize,
    /// The seed of its sample.
    pub seed: u64,
    /// The rows of each stratum.
    pub stratum_rows: Vec<u64>,
}

/// Bounds that hold whatever the sample is.
#[derive(Debug)]
pub struct StratumBounds {
    /// For each sum.
    pub sums: Vec<SumBounds>,
    /// Every group that can exist, if there are few.
    pub groups: Option<Vec<u32>>,
    /// An upper bound on the number of groups.
    pub most_groups: f64,
    /// About how many rows the exact answer reads.
    pub exact_rows: f64,
}

/// What is known of one sum beforehand.
#[derive(Debug)]
pub struct SumBounds {
    /// What its rows add.
    pub kind: SumKind,
    /// For each stratum.
    pub facts: Vec<TermFacts>,
    /// What its terms are compared with.
    pub control: Control,
    /// Columns of the table, each with the keys that a row must have there to add to it.
    pub tests: Vec<(usize, Arc<KeySet>)>,
    /// The sum that counts the same rows, if its term is its control or that is 1.
    pub counted_by: Option<usize>,
}

/// A value of each row whose total over each stratum is known.
#[derive(Debug, Clone, PartialEq)]
pub struct Control {
    /// The measure that it is, unless it is 1.
    pub measure: Option<usize>,
    /// A column, if it is zero but on the rows that have these keys there.
    pub test: Option<(usize, Arc<KeySet>)>,
}

/// What a row adds to a sum.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SumKind {
    /// Nothing: all that matters is whether any row passes.
    Witness,
    /// One.
    Count,
    /// Anything else.
    Total,
}

/// What some layers held.
#[derive(Debug, Default)]
pub struct LayersRead {
    /// The tallies.
    pub partials: Vec<Partial>,
    /// For each entry of the layers and then each sum: the control over all its rows.
    pub controls: Vec<ControlSums>,
}
