//! A table whose rows are worked out by plans of their own, and only as far as they are read.

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use datafusion::catalog::streaming::StreamingTable;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Column, DFSchema, Result};
use datafusion::datasource::provider_as_source;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, MaterializedCtePlan};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use futures::stream::BoxStream;

use crate::general::Provider;
use crate::general::plans::{all_columns, project};

pub(super) type Batches = BoxStream<'static, Result<RecordBatch>>;

const NAME: &str = "#streamed";

/// A plan with these columns, whose rows are those that `start` gives.
pub(super) fn streamed(columns: &DFSchema, start: impl Fn() -> Batches + Send + Sync + 'static) -> Result<LogicalPlan> {
    let placed = |(place, field): (usize, &FieldRef)| Field::new(place.to_string(), field.data_type().clone(), true);
    let schema = Arc::new(Schema::new(columns.fields().iter().enumerate().map(placed).collect::<Vec<_>>()));
    let rows = Streamed { schema: schema.clone(), start: Box::new(start) };
    let source = provider_as_source(Arc::new(StreamingTable::try_new(schema, vec![Arc::new(rows)])?));
    let scan = LogicalPlanBuilder::scan(NAME, source, None)?.build()?;
    let named = |(column, name): (Expr, Column)| column.alias_qualified(name.relation, name.name);
    let columns = all_columns(&scan).into_iter().zip(columns.columns()).map(named).collect();
    project(scan, columns)
}

/// Whether a plan can run apart from its statement, since it reads no rows that a WITH clause around it holds.
pub(super) fn stands_alone(plan: &LogicalPlan) -> Result<bool> {
    let mut own = vec![NAME.to_owned()];
    let mut read = Vec::new();
    plan.apply_with_subqueries(|node| {
        match node {
            LogicalPlan::RecursiveQuery(query) => own.push(query.name.clone()),
            LogicalPlan::MaterializedCte(MaterializedCtePlan::Cte(clause)) => own.push(clause.id().to_string()),
            LogicalPlan::MaterializedCte(MaterializedCtePlan::Scan(scan)) => read.push(scan.id().to_string()),
            LogicalPlan::TableScan(scan) if Provider::of(scan).is_none() => read.push(scan.table_name.table().into()),
            _ => {}
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(read.iter().all(|name| own.contains(name)))
}

struct Streamed {
    schema: SchemaRef,
    start: Box<dyn Fn() -> Batches + Send + Sync>,
}

impl fmt::Debug for Streamed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAME)
    }
}

impl PartitionStream for Streamed {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), (self.start)()))
    }
}
