//! What one query's reads came to.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ciss_scan::{Effort, ScanError};
use datafusion::common::DataFusionError;

use crate::SqlError;

#[derive(Debug, Default)]
pub(crate) struct Usage {
    effort: Mutex<Effort>,
    /// The first failure to read, which DataFusion would turn into text.
    failure: Mutex<Option<ScanError>>,
}

impl Usage {
    /// What has been read so far.
    pub fn effort(&self) -> MutexGuard<'_, Effort> {
        self.effort.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The failure to read that is behind an error, if one is.
    pub fn cause_of(&self, error: SqlError) -> SqlError {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(error, SqlError::Scan)
    }

    pub(super) fn fail(&self, error: ScanError) -> DataFusionError {
        let message = error.to_string();
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        DataFusionError::Execution(message)
    }
}
