//! What every step that works on a syntax tree needs.

mod grammar;
pub(crate) mod scopes;
pub(crate) mod tables;
pub(crate) mod tree;

pub(crate) use self::grammar::Grammar;
