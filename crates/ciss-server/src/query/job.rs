//! One query, from admission to the bytes of its answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use ciss::CancelToken;
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::{UnboundedSender, WeakUnboundedSender};
use tokio::time::Instant;

use super::Event;
use super::evaluation::Evaluation;
use super::request::QueryRequest;
use crate::lanes::Attempt;
use crate::refusal::{Code, Refusal};
use crate::service::Service;
use crate::work::{Outcome, Trial, Work};

/// Keeps the sum of a time and a limit from overflowing.
const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

pub(crate) struct Job<W = Evaluation> {
    service: Arc<Service>,
    work: W,
    arrived: Instant,
    ticket: Arc<OwnedSemaphorePermit>,
    watcher: Option<Watcher>,
}

/// A client that wants every round.
struct Watcher {
    /// Weak, so that the stream ends with its last event even if a cancelled thread lingers.
    events: WeakUnboundedSender<Event>,
    /// A query that starts again repeats its rounds, and these have been sent.
    rounds_sent: AtomicU64,
    bytes_sent: AtomicUsize,
}

impl Job {
    pub fn admit(service: Arc<Service>, request: QueryRequest) -> Result<Self, Refusal> {
        let limits = service.config.limits;
        let evaluation = Evaluation {
            request,
            max_rows: limits.rows,
            max_bytes: limits.answer_bytes,
            is_watched: false,
            as_arrow: false,
        };
        Self::admit_work(service, evaluation)
    }

    pub(super) fn watched_by(self, events: UnboundedSender<Event>) -> Self {
        let watcher = Watcher { events: events.downgrade(), rounds_sent: 0.into(), bytes_sent: 0.into() };
        Self { watcher: Some(watcher), work: Evaluation { is_watched: true, ..self.work }, ..self }
    }

    pub fn for_arrow(self) -> Self {
        Self { work: Evaluation { as_arrow: true, ..self.work }, ..self }
    }
}

impl<W: Work> Job<W> {
    pub fn admit_work(service: Arc<Service>, work: W) -> Result<Self, Refusal> {
        let ticket = Arc::new(service.lanes.admit()?);
        Ok(Self { service, work, arrived: Instant::now(), ticket, watcher: None })
    }

    /// The last answer, as the work encodes it.
    ///
    /// The server's limit on time works by cancelling: as the library's `time_limit` it would allow an estimate.
    pub async fn answer(self) -> Result<Bytes, Refusal> {
        let service = self.service.clone();
        let arrived = self.arrived;
        let deadline = self.deadline(None);
        let job = Arc::new(self);
        let bytes = service.lanes.run(deadline, move |cancel| job.attempt(cancel)).await?;
        let bytes = bytes.unwrap_or_else(|| Err(out_of_time(deadline - arrived)))?;
        service.metrics.query_seconds.observe(arrived.elapsed().as_secs_f64());
        Ok(bytes)
    }

    fn deadline(&self, own_limit: Option<Duration>) -> Instant {
        self.arrived + self.service.config.limits.query_time.min(own_limit.unwrap_or(A_YEAR)).min(A_YEAR)
    }

    fn attempt(&self, cancel: CancelToken) -> Attempt<Result<Bytes, Refusal>> {
        let Service { database, workers, metrics, .. } = &*self.service;
        let Trial { outcome, time_limit } =
            self.work.try_with(database, cancel.clone(), workers.is_some(), &mut self.round_sender());
        let outcome = match (outcome, workers) {
            (Some(outcome), _) => outcome,
            (None, Some(workers)) => workers.run(&self.work, &cancel, time_limit, &mut self.round_sender()),
            (None, None) => Outcome::Cancelled,
        };
        let give_up_at = self.deadline(time_limit);
        match outcome {
            Outcome::Refused(refusal) => Attempt::Finished(Err(refusal)),
            Outcome::Failed(bytes) => Attempt::Finished(Ok(bytes.into())),
            Outcome::Cancelled => {
                Attempt::Stopped { progress: 0, result: Err(out_of_time(give_up_at - self.arrived)), give_up_at }
            }
            Outcome::Answer { bytes, rows_read, was_cancelled } => {
                metrics.rows_read.inc_by(rows_read);
                let result = Ok(self.in_flight(bytes));
                if was_cancelled {
                    Attempt::Stopped { progress: 1 + rows_read, result, give_up_at }
                } else {
                    Attempt::Finished(result)
                }
            }
        }
    }

    /// Sends rounds until together they are as long as one answer may be, which bounds what a slow reader can pile up.
    fn round_sender(&self) -> impl FnMut(Vec<u8>) {
        let mut round = 0;
        move |json| {
            round += 1;
            let Some(watcher) = &self.watcher else { return };
            if watcher.bytes_sent.load(Relaxed) >= self.service.config.limits.answer_bytes {
                return;
            }
            let sent_before = watcher.rounds_sent.fetch_max(round, Relaxed);
            if sent_before < round
                && let Some(events) = watcher.events.upgrade()
            {
                watcher.bytes_sent.fetch_add(json.len(), Relaxed);
                let _ = events.send(Event::Round(self.in_flight(json)));
            }
        }
    }

    fn in_flight(&self, bytes: Vec<u8>) -> Bytes {
        Bytes::from_owner(InFlight { bytes, _ticket: self.ticket.clone() })
    }
}

/// An answer that holds its query's ticket, so that the query counts as in flight until it has been sent.
struct InFlight {
    bytes: Vec<u8>,
    _ticket: Arc<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for InFlight {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

fn out_of_time(limit: Duration) -> Refusal {
    Refusal::new(Code::TimeLimit, format!("the query had no answer within {limit:?}; narrow it, or allow an estimate"))
}
