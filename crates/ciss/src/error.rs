//! The library's one error type.

use arrow::error::ArrowError;
use ciss_block_store::StoreError;
use ciss_ingest::IngestError;
use ciss_scan::ScanError;
use ciss_sql::SqlError;

/// The result of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A failed change leaves its table as it was, unless the message says that it was made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option or name has no meaning, or none for this table.
    #[error("{0}")]
    Invalid(String),
    /// The statement is malformed, names what does not exist, or is not a query.
    #[error("{0}")]
    Sql(String),
    /// An expression failed on the data, or a sum overflowed.
    #[error("{0}")]
    Evaluation(String),
    /// A limit of length, nesting, memory or result size was passed.
    #[error("{0}")]
    Limit(String),
    /// There is no database at this place.
    #[error("there is no database at {0}; `ciss load` makes one")]
    NoDatabase(String),
    /// There is no table of this name.
    #[error("there is no table {0:?}")]
    NoTable(String),
    /// The load does not fit what the table already holds.
    #[error("{0}")]
    Conflict(String),
    /// Another writer has the table.
    #[error("another writer is changing table {0:?}; try again when it has finished")]
    Busy(String),
    /// The rows to load could not be read.
    #[error(transparent)]
    Input(#[from] IngestError),
    /// Arrow data, given or made, is unusable.
    #[error(transparent)]
    Arrow(#[from] ArrowError),
    /// A stored file could not be read or written, or is damaged.
    #[error(transparent)]
    Store(StoreError),
    /// A file outside the database could not be written.
    #[error("cannot write {path}: {reason}")]
    Output {
        /// The file.
        path: String,
        /// Why not.
        reason: String,
    },
    /// The call was cancelled, and had no estimate to give.
    #[error("cancelled")]
    Cancelled,
    /// The time limit passed, and the query cannot be estimated.
    #[error("the time limit passed, and this query has no estimate: {0}")]
    TimeLimit(String),
    /// [`crate::QueryOptions::bounded_only`] was set, and the query may take any memory or time.
    #[error("the query's memory and time have no known bound")]
    Unbounded {
        /// Its own limit, from the options or the statement.
        time_limit: Option<std::time::Duration>,
    },
    /// A fault in CISS.
    #[error("internal error: {0}")]
    Internal(String),
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::NoTable(name) => Self::NoTable(name),
            StoreError::Busy(name) => Self::Busy(name),
            StoreError::Invalid(reason) => Self::Invalid(reason),
            other => Self::Store(other),
        }
    }
}

impl From<ScanError> for Error {
    fn from(error: ScanError) -> Self {
        match error {
            ScanError::Store(error) => error.into(),
            ScanError::Expression(_) | ScanError::Overflow => Self::Evaluation(error.to_string()),
            ScanError::Declined(_) => Self::Limit(error.to_string()),
            ScanError::Interrupted => Self::Cancelled,
            ScanError::Internal(reason) => Self::Internal(reason),
        }
    }
}

impl From<SqlError> for Error {
    fn from(error: SqlError) -> Self {
        match error {
            SqlError::Invalid(reason) => Self::Sql(reason),
            SqlError::Limit(reason) => Self::Limit(reason),
            SqlError::Unbounded => Self::Unbounded { time_limit: None },
            SqlError::Scan(error) => error.into(),
        }
    }
}
