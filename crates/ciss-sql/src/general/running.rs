//! A query on threads of its own, so that the caller may itself be inside an async runtime.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use arrow::array::RecordBatch;
use ciss_scan::{Interrupt, ScanError};
use datafusion::execution::{SendableRecordBatchStream, SessionState};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use futures::{Stream, StreamExt};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

use super::stopping::stoppable;
use crate::Result;

const MOST_IDLE_RUNTIMES: usize = 4;
/// How many batches may wait for their reader.
const BATCHES_AHEAD: usize = 8;

/// What the plans of one query are run in.
#[derive(Debug, Clone)]
pub(super) struct Context {
    pub state: Arc<SessionState>,
    /// Set once nobody waits for the result.
    pub over: Arc<AtomicBool>,
}

impl Context {
    /// Optimises and starts a plan that has been analysed.
    pub async fn start(self, plan: LogicalPlan) -> datafusion::common::Result<SendableRecordBatchStream> {
        self.execute(self.prepare(plan).await?)
    }

    pub async fn prepare(&self, plan: LogicalPlan) -> datafusion::common::Result<Arc<dyn ExecutionPlan>> {
        let state = &*self.state;
        let plan = state.optimizer().optimize(plan, state, |_, _| {})?;
        state.query_planner().create_physical_plan(&plan, state).await
    }

    pub fn execute(&self, plan: Arc<dyn ExecutionPlan>) -> datafusion::common::Result<SendableRecordBatchStream> {
        execute_stream(stoppable(plan, &self.over)?, self.state.task_ctx())
    }
}

/// Each running query has a runtime to itself, so that the system shares the cores and no query waits for another.
#[derive(Debug)]
pub(super) struct Runtimes {
    threads: usize,
    idle: Mutex<Vec<Runtime>>,
}

impl Runtimes {
    pub fn new(threads: usize) -> Self {
        Self { threads, idle: Mutex::default() }
    }

    /// Starts making batches. `over` is set when the result is dropped.
    pub fn run<'a>(
        &'a self,
        batches: impl Stream<Item = Result<RecordBatch>> + Send + 'static,
        over: Arc<AtomicBool>,
        interrupt: &'a Interrupt,
    ) -> Result<Running<'a>> {
        let spare = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let runtime = spare.map_or_else(|| self.start(), Ok)?;
        let (sender, arrivals) = crossbeam::channel::unbounded();
        let room = Arc::new(Semaphore::new(BATCHES_AHEAD));
        let free_room = room.clone();
        runtime.spawn(async move {
            let mut batches = Box::pin(batches);
            while let Ok(place) = free_room.acquire().await {
                place.forget();
                let batch = batches.next().await;
                let is_last = !matches!(batch, Some(Ok(_)));
                if sender.send(batch).is_err() || is_last {
                    break;
                }
            }
        });
        Ok(Running { pool: self, runtime: Some(runtime), arrivals, room, over, interrupt, finished: false })
    }

    fn start(&self) -> Result<Runtime> {
        let mut runtime = Builder::new_multi_thread();
        runtime.worker_threads(self.threads).thread_name("ciss-exact").thread_stack_size(64 << 20).enable_time();
        Ok(runtime.build().map_err(|error| ScanError::Internal(format!("cannot start threads: {error}")))?)
    }
}

impl Drop for Runtimes {
    fn drop(&mut self) {
        // Dropping a runtime waits for it, which is forbidden inside another.
        self.idle.get_mut().unwrap_or_else(PoisonError::into_inner).drain(..).for_each(Runtime::shutdown_background);
    }
}

/// The batches of a query that is under way. Dropping it stops the query.
pub(super) struct Running<'a> {
    pool: &'a Runtimes,
    runtime: Option<Runtime>,
    /// `None` ends them.
    arrivals: crossbeam::channel::Receiver<Option<Result<RecordBatch>>>,
    room: Arc<Semaphore>,
    over: Arc<AtomicBool>,
    interrupt: &'a Interrupt,
    finished: bool,
}

impl Iterator for Running<'_> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.finished {
            if self.interrupt.is_due() {
                return Some(Err(ScanError::Interrupted.into()));
            }
            match self.arrivals.recv_timeout(Duration::from_millis(2)) {
                Ok(Some(batch)) => {
                    self.room.add_permits(1);
                    return Some(batch);
                }
                Ok(None) => self.finished = true,
                Err(error) if error.is_timeout() => {}
                Err(_) => return Some(Err(ScanError::Internal("the query stopped without a result".into()).into())),
            }
        }
        None
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.over.store(true, Ordering::Relaxed);
        let mut idle = self.pool.idle.lock().unwrap_or_else(PoisonError::into_inner);
        match self.runtime.take() {
            Some(runtime) if self.finished && idle.len() < MOST_IDLE_RUNTIMES => idle.push(runtime),
            Some(runtime) => runtime.shutdown_background(),
            None => {}
        }
    }
}
