//! The batches of a plan's branches as one result, within the limits on its size.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::kernels::length::length;
use arrow::compute::{SortColumn, SortOptions, cast, concat_batches, lexsort_to_indices, sum, take_record_batch};
use arrow::datatypes::{DataType, Field, Int64Type, Schema};
use datafusion::logical_expr::LogicalPlan;
use futures::TryStreamExt;

use super::order::{self, Branch};
use super::plans::FreshNames;
use super::repairs;
use super::running::Context;
use crate::batches::batch_in;
use crate::{Result, SqlError};

pub(super) async fn collect(
    plan: LogicalPlan,
    context: Context,
    max_rows: usize,
    max_text: usize,
) -> Result<RecordBatch> {
    let mut results = Vec::new();
    let mut rows = 0;
    let mut text = 0;
    for Branch { plan, needs_sorting } in branches_of(plan, &context)? {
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

fn branches_of(plan: LogicalPlan, context: &Context) -> Result<Vec<Branch>> {
    let names = FreshNames::default();
    let is_in_order = order::lists_file(&plan)?;
    let plan = repairs::repair(plan, &names)?;
    let plan = context.state.analyzer().execute_and_check(plan, context.state.config_options(), |_, _| {})?;
    Ok(if is_in_order { vec![Branch { plan, needs_sorting: false }] } else { order::settle(plan, &names, context)? })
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
        [only] => Ok(batch_in(schema, only.columns().to_vec(), only.num_rows())?),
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
