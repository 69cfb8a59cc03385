//! The bookkeeping between a leaf's groups and its sampler's series.

mod families;
mod following;
mod group;
mod leaf;
mod quantiles;
mod reading;

pub(crate) use self::families::Families;
pub use self::following::MOST_COMBINED;
pub(crate) use self::following::Start;
pub(crate) use self::group::Group;
pub(crate) use self::leaf::SumState;
pub use self::leaf::{Leaf, StratumProgress};
pub(crate) use self::reading::TOO_MANY_GROUPS;
