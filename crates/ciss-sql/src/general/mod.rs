//! Any query, run exactly by DataFusion.

mod feed;
mod interval_keys;
mod order;
mod plans;
mod provider;
mod repairs;
mod results;
mod running;
mod spill;
mod stopping;
mod subqueries;
mod usage;

use std::sync::Arc;

use arrow::array::RecordBatch;
use ciss_scan::{Interrupt, Snapshot};
use datafusion::datasource::provider_as_source;
use datafusion::execution::disk_manager::DiskManagerBuilder;
use datafusion::execution::memory_pool::FairSpillPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder, SessionStateDefaults};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion::optimizer::{Analyzer, AnalyzerRule};
use futures::{TryFutureExt, TryStreamExt, stream};

pub(crate) use self::feed::FeedProvider;
pub(crate) use self::order::{Pace, steps};
pub(crate) use self::provider::Provider;
pub use self::provider::table_provider;
use self::results::collect;
pub(crate) use self::results::sorted_by_columns;
use self::running::{Context, Runtimes};
pub(crate) use self::usage::Usage;
use crate::Result;
use crate::dialect::{self, Rewrite};

/// What queries that run on DataFusion may use between them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Resources {
    /// Threads.
    pub threads: usize,
    /// Bytes for sorts, joins and groups. Sorts and groups go to temporary files past it.
    pub memory: usize,
    /// Bytes for those files.
    pub spill: u64,
}

/// However little memory is allowed, a result may hold this much text.
const LEAST_RESULT_TEXT: usize = 1 << 28;

/// A session and the threads that run it.
#[derive(Debug)]
pub(crate) struct General {
    state: SessionState,
    runtimes: Runtimes,
    /// The most bytes of text in one result.
    max_text: usize,
}

impl General {
    pub fn new(resources: Resources) -> Result<Self> {
        let environment = RuntimeEnvBuilder::new()
            .with_memory_pool(Arc::new(FairSpillPool::new(resources.memory)))
            .with_disk_manager_builder(
                DiskManagerBuilder::default()
                    .with_temp_file_factory(Arc::new(spill::UnnamedFiles::new(resources.spill))),
            )
            .build_arc()?;
        let mut rules: Vec<Arc<dyn AnalyzerRule + Send + Sync>> =
            vec![Arc::new(Rewrite("unify_operands", dialect::unified))];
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
        Ok(Self {
            state,
            runtimes: Runtimes::new(resources.threads),
            max_text: (resources.memory / 4).max(LEAST_RESULT_TEXT),
        })
    }

    fn context(&self) -> Context {
        let mut state = self.state.clone();
        state.mark_start_execution();
        Context { state: Arc::new(state), over: Arc::default() }
    }

    /// The whole result of a bound plan.
    pub fn run(&self, plan: LogicalPlan, max_rows: usize, interrupt: &Interrupt) -> Result<RecordBatch> {
        let mut context = self.context();
        if order::lists_file(&plan)? {
            // One partition keeps the order.
            Arc::make_mut(&mut context.state).config_mut().options_mut().execution.target_partitions = 1;
        }
        let over = context.over.clone();
        let result = stream::once(collect(plan, context, max_rows, self.max_text));
        Ok(self.runtimes.run(result, over, interrupt)?.collect::<Result<Vec<_>>>()?.remove(0))
    }

    /// Every row of a table, in the order of its strata and then of its columns.
    pub fn list<'a>(
        &'a self,
        snapshot: Arc<Snapshot>,
        usage: Arc<Usage>,
        interrupt: &'a Interrupt,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + 'a> {
        let context = self.context();
        let source = provider_as_source(Arc::new(Provider::in_lower_case(snapshot, usage)));
        let plan =
            order::in_strata(LogicalPlanBuilder::scan("rows", source, None)?.build()?, Pace::Throughout, &context)?;
        let over = context.over.clone();
        self.runtimes.run(context.start(plan).try_flatten_stream().err_into(), over, interrupt)
    }
}
