//! A stored table as DataFusion sees it.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Schema, SchemaRef};
use async_trait::async_trait;
use ciss_block_store::{Rows, Run, StoreError, Table};
use ciss_plan::{Field, LEVELS, Predicate};
use ciss_scan::{Effort, ScanError, Snapshot, Sources, unskipped};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DFSchema, DataFusionError, Result, Statistics};
use datafusion::datasource::DefaultTableSource;
use datafusion::datasource::source::{DataSource, DataSourceExec};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableScan, TableType};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion::physical_plan::coop::make_cooperative;
use datafusion::physical_plan::execution_plan::SchedulingType;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayFormatType, ExecutionPlan};

use crate::SqlError;
use crate::compile::Compiler;
use crate::lower::Lowering;

const BATCH_ROWS: usize = 8192;
/// A table is read by one more thread for each this many rows.
const ROWS_PER_PARTITION: u64 = 1 << 16;

/// One snapshot of a table, for registering in a DataFusion context. Filters skip blocks.
pub fn table_provider(snapshot: Arc<Snapshot>) -> Arc<dyn TableProvider> {
    Arc::new(Provider { schema: snapshot.table().schema().clone(), snapshot, usage: Arc::default(), strata: None })
}

/// What one query's reads came to.
#[derive(Debug, Default)]
pub(crate) struct Usage {
    pub effort: Mutex<Effort>,
    /// The first failure to read, which DataFusion would turn into text.
    failure: Mutex<Option<ScanError>>,
}

impl Usage {
    /// The failure to read that is behind an error, if one is.
    pub fn cause_of(&self, error: SqlError) -> SqlError {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(error, SqlError::Scan)
    }

    fn fail(&self, error: ScanError) -> DataFusionError {
        let message = error.to_string();
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        DataFusionError::Execution(message)
    }
}

/// A table's columns as statements name them.
pub(crate) fn lower_case_schema(table: &Table) -> SchemaRef {
    let fields = table.schema().fields();
    if fields.iter().all(|field| field.name().bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase())) {
        return table.schema().clone();
    }
    let fields = fields.iter().map(|field| (**field).clone().with_name(field.name().to_lowercase()));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

#[derive(Debug, Clone)]
pub(crate) struct Provider {
    snapshot: Arc<Snapshot>,
    schema: SchemaRef,
    usage: Arc<Usage>,
    /// The strata that are read, unless all are.
    strata: Option<Range<usize>>,
}

impl Provider {
    pub fn in_lower_case(snapshot: Arc<Snapshot>, usage: Arc<Usage>) -> Self {
        Self { schema: lower_case_schema(snapshot.table()), snapshot, usage, strata: None }
    }

    /// The stored table that a scan reads, if it reads one.
    pub fn of(scan: &TableScan) -> Option<&Self> {
        scan.source.downcast_ref::<DefaultTableSource>()?.table_provider.downcast_ref()
    }

    pub fn only(&self, strata: Range<usize>) -> Self {
        Self { strata: Some(strata), ..self.clone() }
    }

    fn pieces(&self) -> Result<Vec<Run>, StoreError> {
        let table = self.snapshot.table();
        let Some(strata) = self.strata.clone() else { return table.pieces() };
        let mut runs = Vec::new();
        strata.into_iter().try_for_each(|stratum| table.layers(stratum, 0..LEVELS, &mut runs, &mut []))?;
        Ok(runs)
    }

    pub fn snapshot(&self) -> &Arc<Snapshot> {
        &self.snapshot
    }
}

#[async_trait]
impl TableProvider for Provider {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let table = self.snapshot.table();
        let sources = Sources { fact: table.clone(), dimensions: Vec::new() };
        let compiler = Compiler::new(state.config().options().clone());
        let mut lowering = Lowering::of_table(&compiler, sources, Arc::new(DFSchema::try_from(self.schema.clone())?));
        // The filters are applied again after the scan, so one that cannot be lowered only skips nothing.
        let steady = |filter: &&Expr| !filter.is_volatile() && filter.any_column_refs();
        let filter =
            lowering.filter(filters.iter().filter(steady).cloned().collect()).unwrap_or(Predicate::Constant(true));
        let columns = projection.map_or_else(|| (0..self.schema.fields().len()).collect(), <[usize]>::to_vec);
        let reader = Reader {
            provider: self.clone(),
            schema: Arc::new(self.schema.project(&columns)?),
            pieces: self.pieces().map_err(|error| self.usage.fail(error.into()))?,
            partitions: state.config().target_partitions().min(1 + (table.rows() / ROWS_PER_PARTITION) as usize),
            fields: lowering.into_fields(),
            columns,
            filter,
        };
        Ok(DataSourceExec::from_data_source(Source(Arc::new(reader))))
    }
}

#[derive(Debug)]
struct Reader {
    provider: Provider,
    schema: SchemaRef,
    columns: Vec<usize>,
    fields: Vec<Field>,
    filter: Predicate,
    pieces: Vec<Run>,
    partitions: usize,
}

impl Reader {
    /// The rows of one piece that may pass the filter, in runs of a batch at most.
    fn runs(&self, piece: &Run) -> Result<Vec<Run>, ScanError> {
        let (table, mut effort) = (self.provider.snapshot.table(), Effort::default());
        table.read_ahead(piece, &self.columns)?;
        let runs = unskipped(table, piece, &self.fields, &self.filter, &mut effort)?;
        table.prefetch(runs.iter().take(1), &self.columns)?;
        *self.provider.usage.effort.lock().unwrap_or_else(PoisonError::into_inner) += effort;
        let batches = |run: Run| {
            run.rows
                .clone()
                .step_by(BATCH_ROWS)
                .map(move |start| Run { rows: start..run.rows.end.min(start + BATCH_ROWS), ..run.clone() })
        };
        Ok(runs.into_iter().flat_map(batches).collect())
    }

    fn batch(&self, run: &Run) -> Result<RecordBatch, ScanError> {
        let rows = Rows(self.provider.snapshot.table());
        let arrays = self.columns.iter().map(|&column| rows.array(run, column)).collect::<Result<_, _>>()?;
        Ok(RecordBatch::try_new_with_options(
            self.schema.clone(),
            arrays,
            &RecordBatchOptions::new().with_row_count(Some(run.rows.len())),
        )?)
    }
}

#[derive(Debug)]
struct Source(Arc<Reader>);

impl DataSource for Source {
    fn open(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (planner, reader) = (self.0.clone(), self.0.clone());
        let runs = (partition..self.0.pieces.len()).step_by(self.0.partitions).flat_map(move |piece| {
            match planner.runs(&planner.pieces[piece]) {
                Ok(runs) => runs.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            }
        });
        let batches = runs
            .map(move |run| run.and_then(|run| reader.batch(&run)).map_err(|error| reader.provider.usage.fail(error)));
        Ok(make_cooperative(Box::pin(RecordBatchStreamAdapter::new(
            self.0.schema.clone(),
            futures::stream::iter(batches),
        ))))
    }

    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ciss={}", self.0.provider.snapshot.table().manifest().name)
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(self.0.partitions)
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(self.0.schema.clone())
    }

    fn scheduling_type(&self) -> SchedulingType {
        SchedulingType::Cooperative
    }

    /// The size lets DataFusion build each hash join on the smaller side.
    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        let rows = self.0.provider.snapshot.table().rows() as usize / partition.map_or(1, |_| self.0.partitions);
        let mut statistics = Statistics::new_unknown(&self.0.schema).with_num_rows(Precision::Inexact(rows));
        statistics.total_byte_size = Precision::Inexact(rows * 12 * self.0.columns.len());
        Ok(Arc::new(statistics))
    }

    fn with_fetch(&self, _: Option<usize>) -> Option<Arc<dyn DataSource>> {
        None
    }

    fn fetch(&self) -> Option<usize> {
        None
    }

    fn try_swapping_with_projection(&self, _: &ProjectionExprs) -> Result<Option<Arc<dyn DataSource>>> {
        Ok(None)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }
}
