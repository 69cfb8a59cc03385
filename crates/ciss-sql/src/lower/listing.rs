//! The rows of a relation as a scan that lists them.

use std::sync::Arc;

use arrow::array::RecordBatch;
use ciss_plan::{End, Opaque, Ranking};
use ciss_scan::{Batch, Interrupt, ScanError};
use datafusion::logical_expr::{Expr, SortExpr};

use super::{LeafPlan, Relation, star};
use crate::Result;
use crate::batches::batch_of;
use crate::dialect::Compiler;
use crate::fit::{Fit, RETURNS_ROWS, unfit};

/// The first rows of each partition by one key.
#[derive(Debug, Clone)]
pub(crate) struct Leading {
    pub partition: Vec<Expr>,
    pub key: SortExpr,
    pub count: usize,
}

/// The columns of a listing.
pub(crate) struct ListedColumns {
    /// The fields that they use, in order.
    pub fields: Vec<usize>,
    expressions: Vec<Arc<dyn Opaque>>,
}

impl ListedColumns {
    /// Their values, given those of the fields.
    pub fn of(&self, Batch { columns, rows }: Batch) -> Result<RecordBatch> {
        let evaluate = |expression: &Arc<dyn Opaque>| {
            let used = expression
                .fields()
                .iter()
                .map(|field| columns[self.fields.partition_point(|other| other < field)].clone());
            expression.evaluate(used.collect(), rows).map_err(ScanError::Expression)
        };
        batch_of(self.expressions.iter().map(evaluate).collect::<Result<_, _>>()?, rows)
    }
}

/// A scan that lists rows, and what is made of them.
pub(crate) struct LoweredListing {
    pub leaf: LeafPlan,
    pub columns: ListedColumns,
    /// Which rows lead, if only those are wanted.
    pub ranking: Option<Ranking>,
}

pub(crate) fn listing(
    compiler: &Compiler,
    relation: Relation,
    columns: Vec<Expr>,
    leading: Option<Leading>,
    interrupt: &Interrupt,
) -> Fit<LoweredListing> {
    let (mut lowering, conditions) = star::arrange(compiler, relation, interrupt)?;
    let mut request = lowering.request(conditions)?;
    let mut ranking = None;
    if let Some(Leading { partition, key, count }) = leading {
        let value = lowering.coerce(key.expr)?;
        let Some((operand, present)) = lowering.operand(&value)? else { return unfit(RETURNS_ROWS) };
        let end = if key.asc { End::Least } else { End::Greatest };
        ranking = Some(Ranking { operand, present, end, nulls_first: key.nulls_first, count: count.max(1) });
        lowering.group_by(partition, &mut request)?;
    }
    let compile = |column: Expr| lowering.coerce(column).and_then(|column| lowering.opaque(&column));
    let expressions = columns.into_iter().map(compile).collect::<Result<Vec<_>>>()?;
    let mut fields: Vec<usize> = expressions.iter().flat_map(|expression| expression.fields()).copied().collect();
    fields.sort_unstable();
    fields.dedup();
    let leaf = lowering.finish(request, interrupt)?;
    Ok(LoweredListing { leaf, columns: ListedColumns { fields, expressions }, ranking })
}
