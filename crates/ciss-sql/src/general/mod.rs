//! Any query, run exactly by DataFusion.

mod provider;
mod repairs;

use std::sync::Arc;
use std::time::Duration;

use arrow::array::RecordBatch;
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

/// A session and the threads that run it.
#[derive(Debug)]
pub(crate) struct General {
    state: SessionState,
    runtime: Option<Runtime>,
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
        let mut runtime = Builder::new_multi_thread();
        runtime.worker_threads(resources.threads).thread_name("ciss-exact").thread_stack_size(64 << 20).enable_time();
        let runtime = runtime.build().map_err(|error| ScanError::Internal(format!("cannot start threads: {error}")))?;
        Ok(Self { state, runtime: Some(runtime) })
    }

    /// Runs a plan on its own threads, so that the caller may itself be inside an async runtime.
    pub fn run(&self, plan: LogicalPlan, max_rows: usize, interrupt: &Interrupt) -> Result<Vec<RecordBatch>> {
        let (mut state, (done, result)) = (self.state.clone(), bounded(1));
        state.mark_start_execution();
        let collect = async move {
            let mut stream = execute_stream(state.create_physical_plan(&plan).await?, state.task_ctx())?;
            let (mut batches, mut rows) = (Vec::new(), 0);
            while let Some(batch) = stream.try_next().await? {
                rows += batch.num_rows();
                if rows > max_rows {
                    return Err(SqlError::too_many_rows(max_rows));
                }
                batches.push(batch);
            }
            Ok(batches)
        };
        let stopped = || ScanError::Internal("the query stopped without a result".into());
        let task = self.runtime.as_ref().ok_or_else(stopped)?.spawn(async move { drop(done.send(collect.await)) });
        loop {
            match result.recv_timeout(Duration::from_millis(2)) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Disconnected) => return Err(stopped().into()),
                Err(RecvTimeoutError::Timeout) if interrupt.is_due() => {
                    task.abort();
                    return Err(ScanError::Interrupted.into());
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }
}

impl Drop for General {
    fn drop(&mut self) {
        // Dropping a runtime waits for it, which is forbidden inside another.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
