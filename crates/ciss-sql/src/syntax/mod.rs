//! What every step that works on a syntax tree needs.

pub(crate) mod grammar;
pub(crate) mod scopes;
pub(crate) mod tables;
pub(crate) mod tree;
