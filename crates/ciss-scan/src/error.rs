//! Why a scan stops short.

use arrow::error::ArrowError;
use ciss_block_store::StoreError;
use ciss_exec::ExecError;
use ciss_plan::Overflow;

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
    /// A scan would need more memory than it allows itself, or lose digits. The general engine can still answer.
    #[error("{0}")]
    Declined(&'static str),
    /// The caller cancelled, or its time ran out.
    #[error("the scan was interrupted")]
    Interrupted,
    /// A fault in CISS.
    #[error("internal error: {0}")]
    Internal(String),
}

impl ScanError {
    pub(crate) const TOO_MANY_GROUPS: Self = Self::Declined("it has too many groups to keep in memory");
    pub(crate) const TOO_MANY_ROWS: Self = Self::Declined("it lists very many rows");
}

impl From<ArrowError> for ScanError {
    fn from(error: ArrowError) -> Self {
        Self::Internal(error.to_string())
    }
}

impl From<Overflow> for ScanError {
    fn from(_: Overflow) -> Self {
        Self::Overflow
    }
}

impl From<ScanError> for ExecError {
    fn from(error: ScanError) -> Self {
        match error {
            ScanError::Interrupted => Self::Interrupted,
            other => Self::Source(Box::new(other)),
        }
    }
}

impl From<ExecError> for ScanError {
    fn from(error: ExecError) -> Self {
        match error {
            ExecError::Source(own) => own.downcast().map_or_else(|other| Self::Internal(other.to_string()), |own| *own),
            ExecError::Interrupted => Self::Interrupted,
            ExecError::Expression(reason) => Self::Expression(reason),
            ExecError::Overflow => Self::Overflow,
            ExecError::TooLarge => Self::TOO_MANY_GROUPS,
            ExecError::Declined(reason) => Self::Declined(reason),
            ExecError::NeedsExact { reason, .. } | ExecError::Internal(reason) => Self::Internal(reason.into()),
        }
    }
}
