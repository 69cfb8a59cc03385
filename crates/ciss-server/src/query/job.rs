//! One query, from admission to the bytes of its answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use ciss::{CancelToken, QueryOptions, Rounds, Stop};
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::{UnboundedSender, WeakUnboundedSender};
use tokio::time::Instant;

use super::Event;
use super::lanes::Attempt;
use super::reply::Reply;
use super::request::QueryRequest;
use crate::refusal::{Code, Refusal};
use crate::routes::Service;

/// Keeps the sum of a time and a limit from overflowing.
const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

pub(super) struct Job {
    service: Arc<Service>,
    request: QueryRequest,
    options: QueryOptions,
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
        let options = QueryOptions { max_rows: service.config.limits.rows, ..request.options()? };
        let ticket = Arc::new(service.lanes.admit()?);
        Ok(Self { service, request, options, arrived: Instant::now(), ticket, watcher: None })
    }

    pub fn watched_by(self, events: UnboundedSender<Event>) -> Self {
        let watcher = Watcher { events: events.downgrade(), rounds_sent: 0.into(), bytes_sent: 0.into() };
        Self { watcher: Some(watcher), ..self }
    }

    /// The last answer, as JSON.
    ///
    /// The server's limit on time works by cancelling: as the library's `time_limit` it would allow an estimate.
    pub async fn answer(self) -> Result<Bytes, Refusal> {
        let (service, arrived, deadline) = (self.service.clone(), self.arrived, self.deadline(None));
        let job = Arc::new(self);
        let json = service.lanes.run(deadline, move |cancel| job.attempt(cancel)).await?;
        let json = json.unwrap_or_else(|| Err(out_of_time(deadline - arrived)))?;
        service.metrics.query_seconds.observe(arrived.elapsed().as_secs_f64());
        Ok(json)
    }

    fn deadline(&self, own_limit: Option<Duration>) -> Instant {
        self.arrived + self.service.config.limits.query_time.min(own_limit.unwrap_or(A_YEAR)).min(A_YEAR)
    }

    fn attempt(&self, cancel: CancelToken) -> Attempt<Result<Bytes, Refusal>> {
        let options = QueryOptions { cancel, ..self.options.clone() };
        let rounds = match self.service.database.rounds(&self.request.sql, &options) {
            Ok(rounds) => rounds,
            Err(error) => return Attempt::Finished(Err(error.into())),
        };
        let give_up_at = self.deadline(rounds.options().time_limit);
        let mut reply = match self.read(rounds) {
            Ok(reply) => reply,
            Err(ciss::Error::Cancelled) => {
                let result = Err(out_of_time(give_up_at - self.arrived));
                return Attempt::Stopped { progress: 0, result, give_up_at };
            }
            Err(error) => return Attempt::Finished(Err(error.into())),
        };
        self.service.metrics.rows_read.inc_by(reply.answer.rows_read);
        if reply.answer.stop != Some(Stop::Cancelled) {
            return Attempt::Finished(self.encode(reply));
        }
        // A client gets this only if its time runs out before a later attempt does better.
        reply.answer.stop = Some(Stop::TimeLimit);
        Attempt::Stopped { progress: 1 + reply.answer.rows_read, result: self.encode(reply), give_up_at }
    }

    fn read(&self, mut rounds: Rounds) -> ciss::Result<Reply> {
        if self.watcher.is_none() && !self.request.explain {
            return rounds.finish().map(Reply::plain);
        }
        let mut round = 0;
        while let Some(answer) = rounds.next().transpose()? {
            let reply = if self.request.explain { rounds.explain(answer)?.into() } else { Reply::plain(answer) };
            if reply.answer.stop.is_some() {
                return Ok(reply);
            }
            round += 1;
            self.send(round, reply);
        }
        Err(ciss::Error::Internal("the query ended without an answer".into()))
    }

    /// Sends rounds until together they are as long as one answer may be, which bounds what a slow reader can pile up.
    fn send(&self, round: u64, reply: Reply) {
        if let Some(watcher) = &self.watcher
            && watcher.bytes_sent.load(Relaxed) < self.service.config.limits.answer_bytes
            && watcher.rounds_sent.fetch_max(round, Relaxed) < round
            && let (Some(events), Ok(json)) = (watcher.events.upgrade(), self.encode(reply))
        {
            watcher.bytes_sent.fetch_add(json.len(), Relaxed);
            let _ = events.send(Event::Round(json));
        }
    }

    fn encode(&self, reply: Reply) -> Result<Bytes, Refusal> {
        reply.encode(self.service.config.limits.answer_bytes, self.ticket.clone())
    }
}

fn out_of_time(limit: Duration) -> Refusal {
    Refusal::new(Code::TimeLimit, format!("the query had no answer within {limit:?}; narrow it, or allow an estimate"))
}
