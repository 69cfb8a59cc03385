//! The library's one error type.

use arrow::error::ArrowError;
use ciss_block_store::StoreError;
use ciss_ingest::IngestError;
use ciss_scan::ScanError;
use ciss_sql::{Mistake, Problem, SqlError, problem_in};
use serde::{Deserialize, Serialize};

/// The result of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A failed change leaves its table as it was, unless the message says that it was made.
///
/// A message may point to an option, as in `‹skip_lines 7›`. [`crate::spell_hints`] puts those in a front end's terms.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option or name has no meaning, or none for this table.
    #[error("{0}")]
    Invalid(String),
    /// The statement is malformed, names what does not exist, or is not a query.
    #[error("{0}")]
    Sql(Problem),
    /// An expression failed on the data, or a sum overflowed.
    #[error("{0}")]
    Evaluation(Problem),
    /// A limit of length, nesting, memory or result size was passed.
    #[error("{0}")]
    Limit(String),
    /// There is no database at this place.
    #[error("there is no database at {0}; ‹load()› makes one")]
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
    #[error("{}", problem_in(&.0.to_string(), Mistake::BadValue))]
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

/// The kind of an [`Error`], for a front end to give its own code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// The statement is wrong, or failed on the data.
    Sql(Mistake),
    /// An option or name has no meaning.
    Option,
    /// The rows to load cannot be read.
    Input,
    /// There is no database at this place.
    NoDatabase,
    /// A change does not fit what the table holds.
    Conflict,
    /// A limit of length, nesting, memory or result size was passed.
    Limit,
    /// The time limit passed.
    TimeLimit,
    /// The caller cancelled.
    Cancelled,
    /// Another writer has the table.
    Busy,
    /// A file or bucket cannot be reached, or needs a later release.
    Io,
    /// A stored file is gone, or is not as it was written.
    Damage,
    /// A fault in CISS.
    Bug,
}

/// Who can mend an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    /// The caller, by asking for something else.
    Mistake,
    /// Perhaps no one need: the same call may work later, or with more room.
    Circumstance,
    /// The operator, by restoring files.
    Damage,
    /// The makers of CISS.
    Bug,
}

impl ErrorKind {
    /// Who can mend it.
    pub fn blame(self) -> Blame {
        match self {
            Self::Sql(_) | Self::Option | Self::Input | Self::NoDatabase | Self::Conflict => Blame::Mistake,
            Self::Limit | Self::TimeLimit | Self::Cancelled | Self::Busy | Self::Io => Blame::Circumstance,
            Self::Damage => Blame::Damage,
            Self::Bug => Blame::Bug,
        }
    }
}

impl Error {
    /// Its kind.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Sql(problem) | Self::Evaluation(problem) => ErrorKind::Sql(problem.mistake),
            Self::NoTable(_) => ErrorKind::Sql(Mistake::UnknownTable),
            Self::Invalid(_) => ErrorKind::Option,
            Self::Input(_) | Self::Arrow(_) => ErrorKind::Input,
            Self::NoDatabase(_) => ErrorKind::NoDatabase,
            Self::Conflict(_) => ErrorKind::Conflict,
            Self::Limit(_) | Self::Unbounded { .. } => ErrorKind::Limit,
            Self::TimeLimit(_) => ErrorKind::TimeLimit,
            Self::Cancelled => ErrorKind::Cancelled,
            Self::Busy(_) => ErrorKind::Busy,
            Self::Store(error) if error.is_damage() => ErrorKind::Damage,
            Self::Store(_) | Self::Output { .. } => ErrorKind::Io,
            Self::Internal(_) => ErrorKind::Bug,
        }
    }

    /// A statement that is wrong in a way that has no kind of its own.
    pub(crate) fn sql(reason: impl Into<String>) -> Self {
        Self::Sql(reason.into().into())
    }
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
            ScanError::Expression(message) => Self::Evaluation(problem_in(&message, Mistake::BadValue)),
            ScanError::Overflow => Self::Evaluation(Mistake::Overflow.saying(error.to_string())),
            ScanError::Declined(_) => Self::Limit(error.to_string()),
            ScanError::Interrupted => Self::Cancelled,
            ScanError::Internal(reason) => Self::Internal(reason),
        }
    }
}

impl From<SqlError> for Error {
    fn from(error: SqlError) -> Self {
        match error {
            SqlError::Mistaken(problem) => Self::Sql(problem),
            SqlError::Invalid(reason) => Self::Sql(reason.into()),
            SqlError::Limit(reason) => Self::Limit(reason),
            SqlError::Unbounded => Self::Unbounded { time_limit: None },
            SqlError::Scan(error) => error.into(),
        }
    }
}
