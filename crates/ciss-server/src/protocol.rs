//! What another protocol needs in order to share the service's lanes, limits and workers.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use ciss::{CancelToken, Database, QueryOptions};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::to_raw_value;
use tokio::net::TcpStream;
use tokio::sync::watch;

use crate::query::Job;
use crate::service::Service;
use crate::work::{Order, RoundSender, Trial, Work};
use crate::{Limits, Refusal};

/// A protocol that a server can [also speak](crate::Server::also_speak).
pub trait Protocol: Send + Sync + 'static {
    /// Serves one client. The sender of `closing` is dropped when the server begins to shut down.
    fn serve(&self, stream: TcpStream, desk: Desk, closing: watch::Receiver<()>) -> impl Future<Output = ()> + Send;
}

/// A protocol's query. It may be attempted several times, and is serialised if it has to go to a worker.
pub trait Task: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Runs it, on a thread that may block.
    fn attempt(&self, database: &Database, allowance: Allowance) -> Trial;
}

/// What one attempt may do.
#[non_exhaustive]
pub struct Allowance {
    /// Tells it to stop.
    pub cancel: CancelToken,
    /// Whether work whose cost has no known bound must be left to a worker.
    pub bounded_only: bool,
    /// The rows of its answer.
    pub max_rows: usize,
    /// The bytes of its answer.
    pub max_bytes: usize,
}

impl Allowance {
    /// A query's options, within it.
    pub fn apply_to(&self, options: QueryOptions) -> QueryOptions {
        QueryOptions {
            cancel: self.cancel.clone(),
            bounded_only: self.bounded_only,
            max_rows: self.max_rows,
            ..options
        }
    }
}

/// Where a protocol hands in its tasks.
#[derive(Clone)]
pub struct Desk(pub(crate) Arc<Service>);

impl Desk {
    /// The database that is served.
    pub fn database(&self) -> &Database {
        &self.0.database
    }

    /// How much clients may ask for.
    pub fn limits(&self) -> Limits {
        self.0.config.limits
    }

    /// The bytes of a task's answer or error. It counts as in flight while they are held. Dropping the future cancels it.
    pub async fn run(&self, task: impl Task) -> Result<Bytes, Refusal> {
        let errand = Errand { task, max_rows: self.limits().rows, max_bytes: self.limits().answer_bytes };
        Job::admit_work(self.0.clone(), errand)?.answer().await
    }

    /// Counts and logs a request that has ended.
    pub fn record(&self, route: &str, status: &str, started: Instant) {
        self.0.metrics.count(route, status);
        tracing::info!(route, status, ms = crate::metrics::milliseconds_since(started), "request");
    }
}

/// A task, with the limits of its answer.
#[derive(Serialize, Deserialize)]
pub(crate) struct Errand<T> {
    task: T,
    max_rows: usize,
    max_bytes: usize,
}

impl<T: Task> Work for Errand<T> {
    fn try_with(&self, database: &Database, cancel: CancelToken, bounded_only: bool, _: RoundSender<'_>) -> Trial {
        let Self { max_rows, max_bytes, .. } = *self;
        self.task.attempt(database, Allowance { cancel, bounded_only, max_rows, max_bytes })
    }

    fn order(&self) -> serde_json::Result<Order> {
        to_raw_value(self).map(Order::Perform)
    }
}

/// The tasks of a server that speaks only HTTP.
#[derive(Serialize, Deserialize)]
pub(crate) enum NoTask {}

impl Task for NoTask {
    fn attempt(&self, _: &Database, _: Allowance) -> Trial {
        match *self {}
    }
}
