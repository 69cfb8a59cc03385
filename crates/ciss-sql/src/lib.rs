//! Turns SQL into native scans and a remainder, or else runs it exactly on DataFusion.
//!
//! An [`Engine`] parses a statement and prepares it against schemas. A [`Query`] is that with snapshots of its tables.
//! Its [`Split`] has a leaf for each aggregation of sums, counts and averages, and the executor's nodes for the rest.
//! Any query, or any rest, can be run by [`Engine::run`].
//!
//! ```
//! let script = "SELECT ';' FROM ledger; -- a comment\nSELECT 2";
//! assert_eq!(ciss_sql::split_statements(script), ["SELECT ';' FROM ledger", "SELECT 2"]);
//! ```

mod batches;
mod bind;
mod catalog;
mod declared;
mod dialect;
mod engine;
mod error;
mod feed;
mod fit;
mod general;
mod lineage;
mod lower;
mod normalize;
mod parameters;
mod parse;
mod places;
mod prepare;
mod resolve;
mod row_filter;
mod runnable;
mod split;
mod stack;
mod statement;
mod syntax;
mod versions;
mod views;
mod weight;

pub use batches::batch_of;
pub use catalog::{Catalog, Found};
/// The release of DataFusion that [`table_provider`] belongs to.
pub use datafusion;
pub use dialect::{ANY_DECIMAL, list_of};
pub use engine::Engine;
pub use error::{Mistake, Problem, Result, SqlError, problem_in};
pub use feed::{FedBatches, Feed};
pub use general::{Resources, table_provider};
pub use lower::LeafPlan;
pub use parameters::{Parameters, Slots, Value};
pub use parse::{Clauses, Form, Lister, Parsed, Request, ViewChange, is_complete, parameter_names, split_statements};
pub use resolve::Resolved;
pub use row_filter::RowFilter;
pub use split::{Answerer, Part, Split};
pub use stack::{SqlSize, with_stack_for};
pub use statement::{Query, ResultColumn, Statement};
pub use syntax::MAX_SQL_BYTES;
pub use versions::{Dated, Moment};
