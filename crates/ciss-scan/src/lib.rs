//! Filters and sums over runs of stored blocks.
//!
//! A [`Scan`] binds a request to its tables. Its [`Settlement`] is what stored totals answer without reading, its
//! [`Prospects`] are what the sampler may know of the rest, and [`Workers::read`] reads rows.
//!
//! ```no_run
//! # fn sum(request: ciss_plan::ScanRequest, sources: ciss_scan::Sources) -> ciss_scan::Result<()> {
//! use ciss_scan::{InstructionSet, Scan, Settlement, Totals};
//!
//! let scan = Scan::new(request, sources, InstructionSet::best())?;
//! let mut totals = Totals::new(&scan);
//! let settlement = Settlement::new(&scan, false, &mut totals)?;
//! let unread = (0..scan.table().strata().len()).filter(|&stratum| !settlement.covers(stratum));
//! println!("{} strata need reading", unread.count());
//! # Ok(()) }
//! ```

mod block;
mod cancel;
mod dimension;
mod error;
mod groups;
mod kernels;
mod mask;
mod prospects;
mod scan;
mod settlement;
mod skipping;
mod snapshot;
mod sources;
mod tally;
mod workers;

pub use cancel::{CancelOnDrop, CancelToken};
pub use dimension::Dimension;
pub use error::{Result, ScanError};
pub use kernels::InstructionSet;
pub use prospects::Prospects;
pub use scan::Scan;
pub use settlement::Settlement;
pub use skipping::unskipped;
pub use snapshot::Snapshot;
pub use sources::Sources;
pub use tally::{Effort, Partial, Tally, Totals};
pub use workers::{Interrupt, Reading, Workers};
