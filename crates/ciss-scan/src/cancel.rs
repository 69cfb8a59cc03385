//! Stopping a call before its end.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Stops a call from another thread. Clones share one state, and once cancelled it stays so.
#[derive(Clone, Default)]
pub struct CancelToken {
    cancelled: Arc<AtomicBool>,
    probe: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl CancelToken {
    /// A token that is also cancelled once `probe` says so, for callers that learn of an interrupt only by asking.
    ///
    /// The calling thread and the call's workers all ask, every few milliseconds or more often.
    pub fn probing(probe: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { cancelled: Arc::default(), probe: Some(Arc::new(probe)) }
    }

    /// Asks the calls that hold this token to stop.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether that has been asked.
    pub fn is_cancelled(&self) -> bool {
        if self.probe.as_ref().is_some_and(|probe| probe()) {
            self.cancel();
        }
        self.cancelled.load(Ordering::Relaxed)
    }

    /// A guard that cancels this token when it is dropped. Held in a future, it stops the call when that is abandoned.
    pub fn cancel_on_drop(&self) -> CancelOnDrop {
        CancelOnDrop(self.clone())
    }
}

impl fmt::Debug for CancelToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CancelToken").field(&self.cancelled).finish()
    }
}

/// Cancels its [`CancelToken`] when it is dropped.
#[derive(Debug)]
#[must_use = "dropping it cancels at once"]
pub struct CancelOnDrop(CancelToken);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
