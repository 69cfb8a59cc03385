//! Filters, sums, other statistics and listings over runs of stored blocks.
//!
//! A [`Scan`] binds a request to its tables, and [`Workers::read`] reads its rows. A [`LeafScan`] offers it to the
//! executor: its [`StoredAnswers`], bounds on the rest from whole-stratum statistics, and the layers that are asked for.
//! [`LeafStatistics`] does the same for extremes, quantiles and distinct counts, and [`Scan::list`] gives whole rows.

mod bars;
mod block;
mod bounds;
mod cancel;
mod dimension;
mod error;
mod groups;
mod interrupt;
mod kernels;
mod leaf;
mod listing;
mod lookup;
mod mask;
mod narrowing;
mod passes;
mod population;
mod reading;
mod scan;
mod skipping;
mod snapshot;
mod sources;
mod statistics;
mod stored;
#[cfg(test)]
mod tests;
mod uses;
mod workers;

pub use cancel::{CancelOnDrop, CancelToken};
pub use ciss_plan::{Effort, Partial, Tally, Totals};
pub use dimension::Dimension;
pub use error::{Result, ScanError};
pub use interrupt::Interrupt;
pub use kernels::InstructionSet;
pub use leaf::LeafScan;
pub use listing::{Batch, Wanted};
pub use passes::Passes;
pub use reading::Reading;
pub use scan::Scan;
pub use skipping::unskipped;
pub use snapshot::Snapshot;
pub use sources::Sources;
pub use statistics::LeafStatistics;
pub use stored::StoredAnswers;
pub use workers::Workers;
