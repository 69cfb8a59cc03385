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

mod bind;
mod binding;
mod catalog;
mod dialect;
mod engine;
mod error;
mod general;
mod lineage;
mod lower;
mod parameters;
mod parse;
mod remainder;
mod resolve;
mod row_filter;
mod split;
mod statement;
mod syntax;
mod versions;
mod views;
mod weight;

pub use catalog::{Catalog, Found};
/// The release of DataFusion that [`table_provider`] belongs to.
pub use datafusion;
pub use dialect::{ANY_DECIMAL, list_of};
pub use engine::Engine;
pub use error::{Mistake, Problem, Result, SqlError, problem_in};
pub use parameters::{Parameters, Slots, Value};
pub use resolve::Resolved;
pub use row_filter::RowFilter;
pub use split::{Answerer, LeafPlan, Part, Split};
pub use statement::{Query, ResultColumn, Statement, batch_of};
pub use versions::{Dated, Moment};

pub use general::{FedBatches, Feed, Resources, table_provider};
pub use parse::{
    Clauses, Form, Lister, MAX_SQL_BYTES, Parsed, Request, ViewChange, is_complete, parameter_names, split_statements,
    with_stack_for,
};
