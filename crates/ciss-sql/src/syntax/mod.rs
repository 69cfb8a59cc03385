//! What every step that works on a syntax tree needs.

pub(crate) mod at;
pub(crate) mod grammar;
pub(crate) mod scopes;
pub(crate) mod tables;
pub(crate) mod tree;

/// The longest statement that is accepted.
pub const MAX_SQL_BYTES: usize = 1 << 20;
