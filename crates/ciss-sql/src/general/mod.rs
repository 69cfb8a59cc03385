//! Any query, run exactly by DataFusion.

mod provider;
mod repairs;
mod stopping;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::kernels::length::length;
use arrow::compute::{cast, sum};
use arrow::datatypes::{DataType, Int64Type};
use ciss_scan::{Interrupt, ScanError};
use crossbeam::channel::{RecvTimeoutError, bounded};
use datafusion::execution::memory_pool::FairSpillPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder, SessionStateDefaults};
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::{Analyzer, AnalyzerRule};
use datafusion::physical_plan::execute_stream;
use futures::TryStreamExt;
use tokio::runtime::{Builder, Runtime};

pub use self::provider::table_provider;
pub(crate) use self::provider::{Provider, Usage};
use crate::dialect::{self, Rewrite};
use crate::{Result, SqlError};

/// What queries that run on DataFusion may use between them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Resources {
    /// Threads.
    pub threads: usize,
    /// Bytes for sorts, joins and groups. Sorts and groups go to temporary files past it.
    pub memory: usize,
}

/// However little memory is allowed, a result may hold this much text.
const LEAST_RESULT_TEXT: usize = 1 << 28;
const MOST_IDLE_RUNTIMES: usize = 4;

/// A session and the threads that run it.
#[derive(Debug)]
pub(crate) struct General {
    state: SessionState,
    resources: Resources,
    /// Each running query has a runtime to itself, so that the system shares the cores and no query waits for another.
    idle: Mutex<Vec<Runtime>>,
}

impl General {
    pub fn new(resources: Resources) -> Result<Self> {
        let environment =
            RuntimeEnvBuilder::new().with_memory_pool(Arc::new(FairSpillPool::new(resources.memory))).build_arc()?;
        let mut rules: Vec<Arc<dyn AnalyzerRule + Send + Sync>> =
            vec![Arc::new(Rewrite("unify_operands", dialect::unified)), Arc::new(repairs::Repairs)];
        rules.extend(Analyzer::new().rules);
        rules.push(Arc::new(Rewrite("checked_arithmetic", dialect::checked)));
        let state = SessionStateBuilder::new()
            .with_config(dialect::config().with_target_partitions(resources.threads))
            .with_runtime_env(environment)
            .with_scalar_functions(dialect::scalar_functions())
            // Plans come bound. These serve the optimizer, which adds up counts and needs an integer back.
            .with_aggregate_functions(SessionStateDefaults::default_aggregate_functions())
            .with_expr_planners(dialect::planners())
            .with_analyzer_rules(rules)
            .build();
        Ok(Self { state, resources, idle: Mutex::default() })
    }

    fn start_runtime(&self) -> Result<Runtime> {
        let mut runtime = Builder::new_multi_thread();
        runtime.worker_threads(self.resources.threads).thread_name("ciss-exact").thread_stack_size(64 << 20);
        Ok(runtime
            .enable_time()
            .build()
            .map_err(|error| ScanError::Internal(format!("cannot start threads: {error}")))?)
    }

    /// Runs a plan on its own threads, so that the caller may itself be inside an async runtime.
    pub fn run(&self, plan: LogicalPlan, max_rows: usize, interrupt: &Interrupt) -> Result<Vec<RecordBatch>> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let (runtime, over) = (spare.map_or_else(|| self.start_runtime(), Ok)?, Arc::<AtomicBool>::default());
        let (mut state, (done, result)) = (self.state.clone(), bounded(1));
        state.mark_start_execution();
        let max_text = (self.resources.memory / 4).max(LEAST_RESULT_TEXT);
        let batches = collect(state, plan, over.clone(), max_rows, max_text);
        runtime.spawn(async move { drop(done.send(batches.await)) });
        let outcome = loop {
            match result.recv_timeout(Duration::from_millis(2)) {
                Ok(outcome) => break outcome,
                Err(RecvTimeoutError::Disconnected) => {
                    break Err(ScanError::Internal("the query stopped without a result".into()).into());
                }
                Err(RecvTimeoutError::Timeout) if interrupt.is_due() => break Err(ScanError::Interrupted.into()),
                Err(RecvTimeoutError::Timeout) => {}
            }
        };
        over.store(true, Ordering::Relaxed);
        match idle() {
            mut idle if outcome.is_ok() && idle.len() < MOST_IDLE_RUNTIMES => idle.push(runtime),
            _ => runtime.shutdown_background(),
        }
        outcome
    }
}

async fn collect(
    state: SessionState,
    plan: LogicalPlan,
    over: Arc<AtomicBool>,
    max_rows: usize,
    max_text: usize,
) -> Result<Vec<RecordBatch>> {
    let plan = stopping::stoppable(state.create_physical_plan(&plan).await?, &over)?;
    let mut stream = execute_stream(plan, state.task_ctx())?;
    let (mut batches, mut rows, mut text) = (Vec::new(), 0, 0);
    while let Some(batch) = stream.try_next().await? {
        (rows, text) = (rows + batch.num_rows(), text + text_bytes(&batch)?);
        if rows > max_rows {
            return Err(SqlError::too_many_rows(max_rows));
        } else if text > max_text {
            return Err(SqlError::Limit(format!(
                "the result has more than {max_text} bytes of text; add a LIMIT, or allow more memory"
            )));
        }
        batches.push(batch);
    }
    Ok(batches)
}

/// The limit on rows bounds every other type.
fn text_bytes(batch: &RecordBatch) -> Result<usize> {
    let bytes = batch.columns().iter().filter(|column| column.data_type().is_string()).map(|column| {
        let lengths = cast(&length(column)?, &DataType::Int64)?;
        Ok(sum(lengths.as_primitive::<Int64Type>()).unwrap_or(0) as usize)
    });
    bytes.sum()
}

impl Drop for General {
    fn drop(&mut self) {
        // Dropping a runtime waits for it, which is forbidden inside another.
        self.idle.get_mut().unwrap_or_else(PoisonError::into_inner).drain(..).for_each(Runtime::shutdown_background);
    }
}
