//! The bookkeeping between a leaf's groups and its sampler's series.

mod families;
mod following;
mod leaf;
mod quantiles;
mod reading;

pub(crate) use self::families::Families;
pub use self::following::MOST_COMBINED;
pub(crate) use self::following::Start;
pub(crate) use self::leaf::{Group, SumState};
pub use self::leaf::{Leaf, StratumProgress};
