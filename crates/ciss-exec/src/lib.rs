//! Runs what a statement does with its sums, exactly or on intervals, and decides what to read next.
//!
//! A statement is some *leaves*, which are sums by group over stored tables, and a *remainder*: a tree of [`Node`]s. An
//! [`Execution`] reads its leaves round by round. After each it works out the remainder on cells that are formulas over
//! the sums, and the cells that are too wide, or too close to compare, give the aims of the next round.
//!
//! This crate cannot name a table. All that it learns of one comes through [`Source`], which tells of a layer only
//! once that has been read. So nothing here can break the one rule of the interval's proof.

mod aggregate;
mod aims;
mod error;
mod exact;
mod execution;
mod frame;
mod grid;
mod operators;
mod plan;
mod result;
mod sampling;
mod source;
mod statistics;
#[cfg(test)]
mod tests;
mod value;

pub use aggregate::{Aggregate, Spread, Summed, SummedKind};
pub use error::{ExecError, Result};
pub use exact::average;
pub use execution::{Accuracy, Execution, Progress};
pub use grid::{Figure, Grid, Tolerance};
pub use operators::{Allowance, SEVERAL_ROWS};
pub use plan::{
    Computed, Expression, Extent, Formula, Grouping, Join, Node, Order, RankKind, Reducer, Reduction, ReductionKind,
    Regroup, SortKey, Sums, UnseenGroups, Window, WindowFunction,
};
pub use result::{Bounds, Cells, ResultColumn};
pub use sampling::{Leaf, MOST_COMBINED, StratumProgress};
pub use source::{Control, LayersRead, Source, StratumBounds, SumBounds, SumKind, TableFacts};
pub use statistics::{Distribution, Statistics, ValuesRead};
