//! When a scan must stop.

use std::time::Instant;

use crate::CancelToken;

/// Tells a scan when to stop.
#[derive(Debug, Clone, Default)]
pub struct Interrupt {
    /// The caller's way to stop it.
    pub cancel: CancelToken,
    /// When its time is up.
    pub deadline: Option<Instant>,
}

impl Interrupt {
    /// That of a round. Only cancelling stops the pilot, since without it there is hardly an answer.
    pub(crate) fn for_round(&self, is_pilot: bool) -> Self {
        let deadline = if is_pilot { None } else { self.deadline };
        Self { deadline, ..self.clone() }
    }

    /// Whether it should stop now.
    pub fn is_due(&self) -> bool {
        self.cancel.is_cancelled() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}
