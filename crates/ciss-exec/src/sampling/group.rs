//! How a leaf's groups are named.

/// One of a leaf's groups.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Group {
    /// The one at this place in the totals.
    At(usize),
    /// The phantom, which stands for all that have no place yet.
    Unseen,
}
