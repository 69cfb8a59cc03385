//! A feed as DataFusion sees it.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::cast;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use ciss_scan::ScanError;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result;
use datafusion::datasource::DefaultTableSource;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableScan, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};

use super::Usage;
use crate::Feed;
use crate::batches::batch_in;
use crate::declared::in_lower_case;

#[derive(Debug, Clone)]
pub(crate) struct FeedProvider {
    feed: Arc<dyn Feed>,
    schema: SchemaRef,
    /// The feed's place for each of those columns.
    columns: Vec<usize>,
    usage: Arc<Usage>,
}

impl FeedProvider {
    pub fn new(feed: Arc<dyn Feed>) -> Self {
        let schema = in_lower_case(&feed.schema());
        Self { columns: (0..schema.fields().len()).collect(), schema, feed, usage: Arc::default() }
    }

    /// The feed that a scan reads, if it reads one.
    pub fn of(scan: &TableScan) -> Option<&Self> {
        scan.source.downcast_ref::<DefaultTableSource>()?.table_provider.downcast_ref()
    }

    pub fn counted_in(&self, usage: Arc<Usage>) -> Self {
        Self { usage, ..self.clone() }
    }

    fn declared(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        self.usage.effort().rows_read += batch.num_rows() as u64;
        let typed = batch.columns().iter().zip(self.schema.fields());
        let columns = typed.map(|(column, field)| cast(column, field.data_type())).collect::<Result<_, _>>()?;
        Ok(batch_in(self.schema.clone(), columns, batch.num_rows())?)
    }
}

#[async_trait]
impl TableProvider for FeedProvider {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&[usize]>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns = projection.unwrap_or(&self.columns).to_vec();
        let schema = Arc::new(self.schema.project(&columns)?);
        let stream = Arc::new(Self { schema: schema.clone(), columns, ..self.clone() });
        Ok(Arc::new(StreamingTableExec::try_new(schema, vec![stream], None, [], false, limit)?))
    }
}

impl PartitionStream for FeedProvider {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let own = self.clone();
        let batches = self.feed.read(&self.columns).map(move |batch| match batch {
            Ok(batch) => own.declared(&batch),
            Err(reason) => Err(own.usage.fail(ScanError::Expression(reason))),
        });
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), futures::stream::iter(batches)))
    }
}
