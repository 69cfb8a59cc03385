//! Keeping a query's faults from its caller.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ciss_sql::{SqlSize, with_stack_for};

use crate::{Error, Result};

/// Runs part of a query with enough stack, and so that a fault in it cannot take the caller down.
pub(crate) fn guarded<T>(size: SqlSize, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = with_stack_for(size, || catch_unwind(AssertUnwindSafe(work)));
    outcome.unwrap_or_else(|_| Err(Error::Internal("the query failed unexpectedly".into())))
}
