//! Why a scan stops short.

use arrow::error::ArrowError;
use ciss_block_store::StoreError;

/// The result of a scan.
pub type Result<T, E = ScanError> = std::result::Result<T, E>;

/// Why a scan gave no result.
#[derive(Debug, thiserror::Error)]
pub enum ScanError {
    /// A file could not be read.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// An expression failed on some row.
    #[error("{0}")]
    Expression(String),
    /// An exact total is too large.
    #[error("the sum overflows 38 digits; sum it as DOUBLE instead")]
    Overflow,
    /// The groups do not fit in the memory that a scan allows itself.
    #[error("there are too many groups for a scan")]
    TooManyGroups,
    /// The caller cancelled, or its time ran out.
    #[error("the scan was interrupted")]
    Interrupted,
    /// A fault in CISS.
    #[error("internal error: {0}")]
    Internal(String),
}

impl From<ArrowError> for ScanError {
    fn from(error: ArrowError) -> Self {
        Self::Internal(error.to_string())
    }
}
