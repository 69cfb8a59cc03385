//! The outcome of trying to run part of a query natively.

use crate::SqlError;

/// Why part of a query does not run natively.
#[derive(Debug)]
pub(crate) enum Unfit {
    /// It is valid, and runs on DataFusion, for this reason.
    Because(String),
    /// It cannot run at all.
    Failed(SqlError),
}

impl<E: Into<SqlError>> From<E> for Unfit {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub(crate) type Fit<T> = Result<T, Unfit>;

pub(crate) fn unfit<T>(reason: impl Into<String>) -> Fit<T> {
    Err(Unfit::Because(reason.into()))
}
