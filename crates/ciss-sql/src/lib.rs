//! Turns SQL into a CISS scan, or else runs it exactly on DataFusion. No other crate names DataFusion.
//!
//! An [`Engine`] parses and binds a statement. If it is sums, counts and averages over one table and its
//! dimensions, the [`Query`] has a [`ScanPlan`], which can be sampled. Any query can be run by [`Engine::run`].
//!
//! ```
//! let script = "SELECT ';' FROM ledger; -- a comment\nSELECT 2";
//! assert_eq!(ciss_sql::split_statements(script), ["SELECT ';' FROM ledger", "SELECT 2"]);
//! ```

mod bind;
mod compile;
mod dialect;
mod engine;
mod error;
mod finish;
mod general;
mod lower;
mod parse;
mod shape;
mod weight;

pub use bind::Catalog;
/// The release of DataFusion that [`table_provider`] belongs to.
pub use datafusion;
pub use engine::{Engine, Query, ResultColumn, RowFilter, ScanPlan};
pub use error::{Result, SqlError};
pub use finish::{Finish, Formula, Output, SumState};
pub use general::{Resources, table_provider};
pub use parse::{Clauses, MAX_SQL_BYTES, Parsed, is_complete, split_statements, with_stack_for};
