//! A stored table as DataFusion sees it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use ciss_block_store::Run;
use ciss_plan::Predicate;
use ciss_scan::{Batch, InstructionSet, Interrupt, Scan, ScanError, Snapshot, Sources};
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

use super::Usage;
use crate::batches::batch_in;
use crate::declared::lower_case_schema;
use crate::dialect::Compiler;
use crate::lower::Lowering;
use crate::{LeafPlan, SqlError};

/// A table is read by one more thread for each this many rows.
const ROWS_PER_PARTITION: u64 = 1 << 16;

/// One snapshot of a table, for registering in a DataFusion context. Filters skip blocks and rows.
pub fn table_provider(snapshot: Arc<Snapshot>) -> Arc<dyn TableProvider> {
    Arc::new(Provider { schema: snapshot.table().schema().clone(), snapshot, usage: Arc::default(), strata: None })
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

    /// The scan of the rows that may pass some filters, and its field for each of these columns.
    fn scan_of(&self, filters: &[Expr], columns: &[usize], compiler: &Compiler) -> crate::Result<(Scan, Vec<usize>)> {
        let sources = Sources { fact: self.snapshot.table().clone(), dimensions: Vec::new() };
        let mut lowering = Lowering::of_table(compiler, sources, Arc::new(DFSchema::try_from(self.schema.clone())?));
        // The filters are applied again after the scan, so one that cannot be lowered only skips nothing.
        let steady = |filter: &&Expr| !filter.is_volatile() && filter.any_column_refs();
        let mut request = lowering.request(filters.iter().filter(steady).cloned().collect()).unwrap_or_default();
        let native = request.filter.conjuncts().iter().filter(|condition| !condition.has_opaque());
        request.filter = native.cloned().fold(Predicate::Constant(true), Predicate::and);
        let fields = columns.iter().map(|&column| lowering.field_at(column)).collect::<crate::Result<_>>()?;
        let LeafPlan { request, sources } = lowering.finish(request, &Interrupt::default())?;
        Ok((Scan::new(request, sources, InstructionSet::best())?, fields))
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
        let compiler = Compiler::new(state.config().options().clone());
        let columns = projection.map_or_else(|| (0..self.schema.fields().len()).collect(), <[usize]>::to_vec);
        let (scan, fields) = self.scan_of(filters, &columns, &compiler).map_err(|error| match error {
            SqlError::Scan(error) => self.usage.fail(error),
            other => DataFusionError::Execution(other.to_string()),
        })?;
        let reader = Reader {
            provider: self.clone(),
            schema: Arc::new(self.schema.project(&columns)?),
            pieces: scan.pieces(self.strata.clone()).map_err(|error| self.usage.fail(error))?,
            partitions: state.config().target_partitions().min(1 + (scan.table().rows() / ROWS_PER_PARTITION) as usize),
            scan,
            fields,
        };
        Ok(DataSourceExec::from_data_source(ReaderSource(Arc::new(reader))))
    }
}

#[derive(Debug)]
struct Reader {
    provider: Provider,
    schema: SchemaRef,
    scan: Scan,
    /// The scan's field for each column.
    fields: Vec<usize>,
    pieces: Vec<Run>,
    partitions: usize,
}

impl Reader {
    /// The rows of one piece that may pass the filters. There is always a batch, so that the stream can be stopped.
    fn batches(&self, piece: usize) -> Result<Vec<RecordBatch>, ScanError> {
        let (batches, effort) = self.scan.list_piece(&self.pieces[piece], &self.fields)?;
        *self.provider.usage.effort() += effort;
        if batches.is_empty() {
            return Ok(vec![RecordBatch::new_empty(self.schema.clone())]);
        }
        let named = |Batch { columns, rows }| batch_in(self.schema.clone(), columns, rows);
        Ok(batches.into_iter().map(named).collect::<Result<_, _>>()?)
    }
}

#[derive(Debug)]
struct ReaderSource(Arc<Reader>);

impl DataSource for ReaderSource {
    fn open(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let reader = self.0.clone();
        let batches = (partition..self.0.pieces.len()).step_by(self.0.partitions).flat_map(move |piece| {
            match reader.batches(piece) {
                Ok(batches) => batches.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(reader.provider.usage.fail(error))],
            }
        });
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
        statistics.total_byte_size = Precision::Inexact(rows * 12 * self.0.fields.len());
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
