//! Any query, run exactly by DataFusion.

mod feed;
mod order;
mod plans;
mod provider;
mod repairs;
mod running;
mod spill;
mod stopping;
mod subqueries;

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, RecordBatchOptions};
use arrow::compute::kernels::length::length;
use arrow::compute::{SortColumn, SortOptions, cast, concat_batches, lexsort_to_indices, sum, take_record_batch};
use arrow::datatypes::{DataType, Field, Int64Type, Schema};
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
pub use self::feed::{FedBatches, Feed};
use self::order::Part;
pub(crate) use self::order::{Pace, steps};
use self::plans::Names;
pub use self::provider::table_provider;
pub(crate) use self::provider::{Provider, Usage, lower_case_schema};
use self::running::{Context, Runtimes};
use crate::dialect::{self, Rewrite};
use crate::{Result, SqlError};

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

fn parts_of(plan: LogicalPlan, context: &Context) -> Result<Vec<Part>> {
    let names = Names::default();
    let is_in_order = order::lists_file(&plan)?;
    let plan = repairs::repair(plan, &names)?;
    let plan = context.state.analyzer().execute_and_check(plan, context.state.config_options(), |_, _| {})?;
    Ok(if is_in_order { vec![Part { plan, needs_sorting: false }] } else { order::settle(plan, &names, context)? })
}

async fn collect(plan: LogicalPlan, context: Context, max_rows: usize, max_text: usize) -> Result<RecordBatch> {
    let mut results = Vec::new();
    let mut rows = 0;
    let mut text = 0;
    for Part { plan, needs_sorting } in parts_of(plan, &context)? {
        let mut stream = context.clone().start(plan).await?;
        let mut batches = Vec::new();
        while let Some(batch) = stream.try_next().await? {
            rows += batch.num_rows();
            if rows > max_rows {
                return Err(SqlError::too_many_rows(max_rows));
            }
            text += text_bytes(&batch)?;
            if text > max_text {
                let advice = "add a LIMIT, or allow more memory";
                return Err(SqlError::Limit(format!("the result has more than {max_text} bytes of text; {advice}")));
            }
            batches.push(batch);
        }
        let whole = concatenated(&batches.first().map_or_else(|| stream.schema(), RecordBatch::schema), &batches)?;
        results.push(if needs_sorting { sorted_by_columns(&whole, None)? } else { whole });
    }
    concatenated(&results[0].schema(), &results)
}

/// The limit on rows bounds every other type.
fn text_bytes(batch: &RecordBatch) -> Result<usize> {
    let bytes = batch.columns().iter().filter(|column| column.data_type().is_string()).map(|column| {
        let lengths = cast(&length(column)?, &DataType::Int64)?;
        Ok(sum(lengths.as_primitive::<Int64Type>()).unwrap_or(0) as usize)
    });
    bytes.sum()
}

/// Batches that differ in their columns' names, and in which of those may be NULL.
fn concatenated(schema: &Schema, batches: &[RecordBatch]) -> Result<RecordBatch> {
    let fields = schema.fields().iter().map(|field| Field::new(field.name(), field.data_type().clone(), true));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    match batches {
        [only] => {
            let rows = RecordBatchOptions::new().with_row_count(Some(only.num_rows()));
            Ok(RecordBatch::try_new_with_options(schema, only.columns().to_vec(), &rows)?)
        }
        _ => Ok(concat_batches(&schema, batches)?),
    }
}

/// The rows in the order of their columns, or the first so many.
pub(crate) fn sorted_by_columns(batch: &RecordBatch, limit: Option<usize>) -> Result<RecordBatch> {
    let limit = limit.filter(|&limit| limit < batch.num_rows());
    let key =
        |values: &_| SortColumn { values: Arc::clone(values), options: Some(SortOptions::default().nulls_last()) };
    let keys: Vec<_> = batch.columns().iter().filter(|column| !column.data_type().is_null()).map(key).collect();
    if keys.is_empty() {
        return Ok(batch.slice(0, limit.unwrap_or(batch.num_rows())));
    }
    Ok(take_record_batch(batch, &lexsort_to_indices(&keys, limit)?)?)
}
