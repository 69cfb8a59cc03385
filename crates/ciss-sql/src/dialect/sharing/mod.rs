//! The columns that a join with USING or NATURAL shares.
//!
//! DataFusion takes the left table's copy for the shared column, which is NULL on the rows that a right or full join
//! adds. It also forgets, after two joins, that all the copies are one column. Such joins are planned here.

mod brackets;
mod joins;
mod names;
mod stars;

pub(super) use self::brackets::bracket_joins;
pub(crate) use self::joins::{SharingJoins, without_links};
pub(super) use self::names::{Sharers, leftmost, shared_outside};
pub(crate) use self::stars::{OrderedTables, TableOrder};
