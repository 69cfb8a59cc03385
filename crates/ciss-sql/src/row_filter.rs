//! A condition on whole rows of a table, for loads and splits.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{AsArray, BooleanArray, RecordBatch};
use arrow::datatypes::DataType;
use ciss_block_store::Layout;
use ciss_plan::Opaque;
use ciss_scan::Interrupt;
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, lit};

use crate::dialect::{Compiled, columns_of};
use crate::fit::Unfit;
use crate::lower::Relation;
use crate::split::Splitter;
use crate::{Catalog, Engine, LeafPlan, Result, SqlError, SqlSize, dialect, with_stack_for};

fn not_plain(condition: &str) -> SqlError {
    SqlError::Invalid(format!("{condition:?} is not a plain condition on each row"))
}

impl Engine {
    /// The scan that counts the rows of a table that meet a condition, if there is one.
    pub fn counting_scan(&self, table: &str, condition: &str, catalog: &dyn Catalog) -> Result<Option<LeafPlan>> {
        let sql = RowFilter::statement(table, condition);
        with_stack_for(SqlSize::of(&sql), || {
            let query = self.prepare(self.parse(&sql)?, catalog)?;
            let mut split = self.split(&query, false, &Interrupt::default(), &mut |_| Err(not_plain(condition)))?;
            Ok(split.leaves.pop())
        })
    }

    /// Compiles a condition on a table's columns, for rows that have the same or wider ones, as in `layout`.
    pub fn row_filter(
        &self,
        table: &str,
        condition: &str,
        layout: &Layout,
        catalog: &dyn Catalog,
    ) -> Result<RowFilter> {
        let sql = RowFilter::statement(table, condition);
        with_stack_for(SqlSize::of(&sql), || {
            let query = self.prepare(self.parse(&sql)?, catalog)?;
            if !query.statement.versions.is_empty() {
                return Err(SqlError::Invalid(format!(
                    "{condition:?} cannot use _version or AT, which only queries have"
                )));
            }
            let LogicalPlan::Projection(projection) = &query.statement.plan else { return Err(not_plain(condition)) };
            let rows = match &*projection.input {
                LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty() => &aggregate.input,
                _ => return Err(not_plain(condition)),
            };
            let mut relation = Relation::default();
            let interrupt = Interrupt::default();
            let mut no_subqueries = |_| Err(not_plain(condition));
            let mut splitter = Splitter::new(&query, self.compiler(), false, &interrupt, &mut no_subqueries);
            match splitter.flatten(rows, &mut relation) {
                Err(Unfit::Failed(error)) => return Err(error),
                outcome => outcome.map_err(|_| not_plain(condition))?,
            };
            let named = &relation.tables[0].schema;
            let widened = named.iter().zip(&layout.columns).map(|((table, field), column)| {
                (table.cloned(), Arc::new((**field).clone().with_data_type(column.kind.arrow())))
            });
            let schema = &DFSchema::new_with_metadata(widened.collect(), HashMap::<String, String>::new())?;
            let all = relation.conditions.into_iter().reduce(Expr::and).unwrap_or(lit(true));
            let all = dialect::coerce(all, schema)?.cast_to(&DataType::Boolean, schema)?.is_true();
            let columns =
                columns_of(&all).into_iter().map(|column| schema.index_of_column(column)).collect::<Result<_, _>>()?;
            let compiled = self.compiler().compile(&all, schema, columns)?;
            Ok(RowFilter { compiled, types: schema.fields().iter().map(|field| field.data_type().clone()).collect() })
        })
    }
}

/// A condition on whole rows of a table.
#[derive(Debug)]
pub struct RowFilter {
    compiled: Compiled,
    types: Vec<DataType>,
}

impl RowFilter {
    /// The query that counts a table's rows that meet a condition.
    fn statement(table: &str, condition: &str) -> String {
        format!("SELECT COUNT(*) FROM \"{}\" WHERE {condition}\n", table.replace('"', "\"\""))
    }

    /// The columns that it uses.
    pub fn columns(&self) -> &[usize] {
        self.compiled.fields()
    }

    /// Whether the condition is true of each row of a batch that has the table's columns.
    pub fn matches(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        let widened = |&column: &usize| arrow::compute::cast(batch.column(column), &self.types[column]);
        let columns = self.columns().iter().map(widened).collect::<Result<_, _>>()?;
        Ok(self.compiled.run(columns, batch.num_rows())?.as_boolean().clone())
    }
}
