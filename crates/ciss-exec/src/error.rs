//! Why an execution stops short.

use arrow::error::ArrowError;
use ciss_plan::Overflow;

/// The result of a step.
pub type Result<T, E = ExecError> = std::result::Result<T, E>;

/// Why an execution gave no result.
#[derive(Debug, thiserror::Error)]
pub enum ExecError {
    /// A [`crate::Source`] failed, for a reason of its own.
    #[error(transparent)]
    Source(Box<dyn std::error::Error + Send + Sync>),
    /// The caller cancelled, or its time ran out, before there was an estimate.
    #[error("the query was interrupted")]
    Interrupted,
    /// An expression failed on some row.
    #[error("{0}")]
    Expression(String),
    /// An exact total is too large.
    #[error("the sum overflows")]
    Overflow,
    /// The remainder would go past its [`crate::Allowance`].
    #[error("there are too many groups to work on in memory")]
    TooLarge,
    /// The sums do not give a result to enough digits. The general engine can.
    #[error("{0}")]
    Declined(&'static str),
    /// The remainder needs some leaves to be exact. An execution sees to that itself.
    #[error("{reason}")]
    NeedsExact {
        /// The leaves.
        leaves: Vec<usize>,
        /// Why, in words for the user.
        reason: &'static str,
    },
    /// A fault in CISS.
    #[error("internal error: {0}")]
    Internal(&'static str),
}

impl From<ArrowError> for ExecError {
    fn from(error: ArrowError) -> Self {
        Self::Expression(error.to_string())
    }
}

impl From<Overflow> for ExecError {
    fn from(_: Overflow) -> Self {
        Self::Overflow
    }
}
