//! What lanes and workers run, whichever protocol asked for it.

use std::time::Duration;

use ciss::{CancelToken, Database};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::refusal::Refusal;

/// How a piece of work ended.
pub enum Outcome {
    /// With an answer.
    Answer {
        /// The answer, as its protocol encodes it.
        bytes: Vec<u8>,
        /// The rows that were read for it.
        rows_read: u64,
        /// Whether it is only the estimate that had been reached when the work was cancelled.
        was_cancelled: bool,
    },
    /// It was cancelled, and had no estimate.
    Cancelled,
    /// With one of the service's refusals.
    Refused(Refusal),
    /// With an error, as its protocol encodes that.
    Failed(Vec<u8>),
}

/// An attempt that may have been allowed bounded work only.
pub struct Trial {
    /// `None` if the work has to go to a worker.
    pub outcome: Option<Outcome>,
    /// The limit that the request or its SQL sets.
    pub time_limit: Option<Duration>,
}

/// What the server tells a worker.
#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    /// Answer a query that came over HTTP.
    Evaluate(Box<RawValue>),
    /// Do the task of another protocol.
    Perform(Box<RawValue>),
    /// Stop the query, and give the interval reached.
    Cancel,
}

pub(crate) type RoundSender<'a> = &'a mut dyn FnMut(Vec<u8>);

pub(crate) trait Work: Send + Sync + 'static {
    fn try_with(
        &self,
        database: &Database,
        cancel: CancelToken,
        bounded_only: bool,
        send_round: RoundSender<'_>,
    ) -> Trial;

    /// What has a worker do it.
    fn order(&self) -> serde_json::Result<Order>;

    /// Does it, whatever that takes.
    fn run(&self, database: &Database, cancel: CancelToken, send_round: RoundSender<'_>) -> Outcome {
        let outcome = self.try_with(database, cancel, false, send_round).outcome;
        outcome.unwrap_or_else(|| Outcome::Refused(Refusal::internal("a query asked for a worker in a worker")))
    }
}
