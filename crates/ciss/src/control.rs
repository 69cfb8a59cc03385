//! Watching and stopping long work.

use std::fmt;
use std::sync::Arc;

use crate::{CancelToken, Error, Result};

/// How far a long call has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    /// What it is doing, such as `loading`.
    pub stage: &'static str,
    /// The rows done in this stage.
    pub rows: u64,
    /// The rows in all, if known.
    pub total: Option<u64>,
}

/// The caller's hold on a load, compaction, check or export.
#[derive(Clone, Default)]
pub struct Control {
    /// Stops the call, which then changes nothing.
    pub cancel: CancelToken,
    /// Is told of progress, on the calling thread.
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Control {
    /// A counter of the rows done in one stage. Each step reports progress, and fails once the call is cancelled.
    pub fn stage(&self, stage: &'static str, total: Option<u64>) -> impl FnMut(usize) -> Result<()> {
        let mut rows = 0;
        move |more| {
            rows += more as u64;
            if let Some(report) = &self.progress {
                report(Progress { stage, rows, total });
            }
            if self.cancel.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
        }
    }

    /// Reports a stage that counts no rows, and fails if the call is cancelled.
    pub(crate) fn checkpoint(&self, stage: &'static str) -> Result<()> {
        self.stage(stage, None)(0)
    }
}

impl fmt::Debug for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Control").field("cancel", &self.cancel).finish_non_exhaustive()
    }
}
