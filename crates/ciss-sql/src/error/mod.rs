//! Why a statement has no answer.

mod foreign;
mod mistake;
mod phrases;

use arrow::error::ArrowError;
use ciss_block_store::StoreError;
use ciss_exec::ExecError;
use ciss_scan::ScanError;
use datafusion::common::SchemaError;
use datafusion::error::DataFusionError;
use datafusion::sql::sqlparser::parser::ParserError;

pub use self::foreign::problem_in;
pub use self::mistake::{Mistake, Problem};
pub(crate) use self::mistake::{UNSHOWN, UNSHOWN_SCHEMA};

/// The result of planning or running a statement.
pub type Result<T, E = SqlError> = std::result::Result<T, E>;

/// A failure to plan or run a statement.
#[derive(Debug, thiserror::Error)]
pub enum SqlError {
    /// The statement has a mistake of a known kind.
    #[error(transparent)]
    Mistaken(#[from] Problem),
    /// It is wrong in some other way.
    #[error("{0}")]
    Invalid(String),
    /// It is past a limit of length, nesting, memory or result size.
    #[error("{0}")]
    Limit(String),
    /// It needs work whose memory and time have no known bound, which its caller does not allow.
    #[error("the query's memory and time have no known bound")]
    Unbounded,
    /// It failed on the data, or was interrupted.
    #[error(transparent)]
    Scan(#[from] ScanError),
}

impl SqlError {
    pub(crate) fn syntax(reason: impl std::fmt::Display) -> Self {
        Mistake::Syntax.saying(format!("bad SQL: {reason}")).into()
    }

    pub(crate) fn unsupported(what: impl std::fmt::Display) -> Self {
        Mistake::Unsupported.saying(format!("not supported: {what}")).into()
    }

    fn out_of_memory() -> Self {
        Self::Limit("the query needs more memory than it is allowed".into())
    }

    /// The error for a result with more rows than `limit`.
    pub fn too_many_rows(limit: usize) -> Self {
        Self::Limit(format!("the result has more than {limit} rows; add a LIMIT, or export the table"))
    }
}

impl From<StoreError> for SqlError {
    fn from(error: StoreError) -> Self {
        Self::Scan(error.into())
    }
}

impl From<ExecError> for SqlError {
    fn from(error: ExecError) -> Self {
        Self::Scan(error.into())
    }
}

impl From<ArrowError> for SqlError {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::MemoryError(_) => Self::out_of_memory(),
            other => Self::Scan(ScanError::Expression(other.to_string())),
        }
    }
}

impl From<ParserError> for SqlError {
    fn from(error: ParserError) -> Self {
        match error {
            ParserError::RecursionLimitExceeded => too_deep(),
            ParserError::TokenizerError(reason) | ParserError::ParserError(reason) => Self::syntax(reason),
        }
    }
}

impl From<DataFusionError> for SqlError {
    fn from(error: DataFusionError) -> Self {
        match error.find_root() {
            DataFusionError::SchemaError(schema, _) => Self::Mistaken(match &**schema {
                SchemaError::FieldNotFound { field, valid_fields } => {
                    let known = valid_fields.iter().map(|valid| valid.name.as_str());
                    Mistake::UnknownColumn.saying(no_such("column", &field.name, known))
                }
                other => problem_in(&other.to_string(), Mistake::AmbiguousName),
            }),
            DataFusionError::Plan(message) | DataFusionError::Internal(message) => {
                problem_in(message, Mistake::Statement).into()
            }
            DataFusionError::NotImplemented(message) => problem_in(message, Mistake::Unsupported).into(),
            DataFusionError::SQL(parser, _) => (**parser).clone().into(),
            DataFusionError::ResourcesExhausted(_) => Self::out_of_memory(),
            DataFusionError::ArrowError(cause, _) if matches!(**cause, ArrowError::MemoryError(_)) => {
                Self::out_of_memory()
            }
            // It comes through Arrow and DataFusion as text.
            other if other.message().contains(&NoRoom.to_string()) => Self::Limit(NoRoom.to_string()),
            other => Self::Scan(ScanError::Expression(other.message().into_owned())),
        }
    }
}

/// Says that `name` does not exist, and names the likeliest one that does.
pub(crate) fn no_such<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 12;
    let mut known: Vec<&str> = known.filter(|known| !known.starts_with('#')).collect();
    known.dedup();
    let likeness = |known: &str| strsim::normalized_damerau_levenshtein(known, name);
    let hint = match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(&nearest) if nearest == name => "; check its table's name, and that it is grouped by".to_owned(),
        Some(nearest) if likeness(nearest) > 0.5 => format!("; did you mean {nearest:?}?"),
        Some(_) if known.len() <= MOST_LISTED => format!("; there are: {}", known.join(", ")),
        _ => String::new(),
    };
    format!("there is no {what} {name:?}{hint}")
}

/// The deepest nesting of expressions, subqueries, joins and set operations.
pub(crate) const MAX_DEPTH: usize = 128;

pub(crate) fn too_deep() -> SqlError {
    SqlError::Limit(format!("the statement is nested more than {MAX_DEPTH} deep"))
}

/// The temporary files would hold more than they may.
#[derive(Debug, thiserror::Error)]
#[error("the query needs more memory and temporary files than it is allowed")]
pub(crate) struct NoRoom;
