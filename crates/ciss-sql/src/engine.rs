//! The crate's entry: statements in, plans and exact results out.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, PoisonError};

use arrow::array::{AsArray, BooleanArray, RecordBatch};
use arrow::datatypes::DataType;
use ciss_block_store::Layout;
use ciss_plan::{Opaque, ScanRequest};
use ciss_scan::{Effort, Interrupt, Snapshot, Sources};
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan};

use crate::bind::Vocabulary;
use crate::compile::{Compiled, Compiler, columns_of};
use crate::general::{General, Usage};
use crate::parse::tree::Aggregates;
use crate::parse::{Names, Parsed, parse, with_stack_for};
use crate::shape::{Fit, Shape, Unfit};
use crate::{Catalog, Finish, Resources, Result, SqlError, dialect, lower, weight};

/// Plans statements, and runs those that a scan cannot.
#[derive(Debug)]
pub struct Engine {
    vocabulary: Vocabulary,
    resources: Resources,
    general: OnceLock<General>,
}

/// A bound statement.
#[derive(Debug)]
pub struct Query {
    /// The columns of its result.
    pub columns: Vec<ResultColumn>,
    /// The one snapshot of each table that it reads.
    pub tables: Vec<Arc<Snapshot>>,
    plan: LogicalPlan,
    usage: Arc<Usage>,
}

impl Query {
    /// Whether none of its expressions can make much text, or work long on it.
    pub fn is_modest(&self) -> bool {
        weight::is_modest(&self.plan)
    }
}

/// A column of a result.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ResultColumn {
    /// Its name, as the user or the table spells it.
    pub name: String,
    /// Whether it is a sum, count or average, or arithmetic on them.
    pub estimable: bool,
}

/// A query that a scan can answer.
#[derive(Debug)]
pub struct ScanPlan {
    /// What to add up.
    pub request: ScanRequest,
    /// The tables.
    pub sources: Sources,
    /// What to do with the sums.
    pub finish: Finish,
}

impl Engine {
    /// An engine that starts no threads until a query needs DataFusion to run.
    pub fn new(resources: Resources) -> Self {
        Self { vocabulary: Vocabulary::new(), resources, general: OnceLock::new() }
    }

    /// Reads a statement. This and the next steps recurse over it, so they belong within [`with_stack_for`].
    pub fn parse(&self, sql: &str) -> Result<Parsed> {
        parse(sql, Aggregates(&|name| self.vocabulary.is_aggregate(name)))
    }

    /// Resolves its names against the latest state of each table.
    pub fn bind(&self, parsed: Parsed, catalog: &dyn Catalog) -> Result<Query> {
        let usage = Arc::default();
        let (plan, tables) = self.vocabulary.bind(parsed.statement, &parsed.outline.table_names, catalog, &usage)?;
        let columns = plan.schema().fields().iter().enumerate().map(|(index, field)| ResultColumn {
            name: spelling(field.name(), &parsed.names, &tables),
            estimable: field.data_type().is_numeric() && lineage(&plan, index) == Lineage::Sums,
        });
        Ok(Query { columns: columns.collect(), tables, plan, usage })
    }

    /// The query's scan, or else the reason that it has none. A table that it joins is indexed on the way.
    pub fn scan_plan(&self, query: &Query, interrupt: &Interrupt) -> Result<Result<ScanPlan, String>> {
        match self.lower(&query.plan, interrupt) {
            Ok(scan) => Ok(Ok(scan)),
            Err(Unfit::Because(reason)) => Ok(Err(reason)),
            Err(Unfit::Failed(error)) => Err(error),
        }
    }

    fn lower(&self, plan: &LogicalPlan, interrupt: &Interrupt) -> Fit<ScanPlan> {
        let shape = Shape::of(plan)?;
        let compiler = Compiler::new(self.vocabulary.options.clone());
        let lowered = lower::lower(&compiler, shape.relation, shape.keys, shape.aggregates, interrupt)?;
        let finish =
            Finish::new(&compiler, shape.tail, lowered.key_types, lowered.aggregates, lowered.request.sums.len())?;
        Ok(ScanPlan { request: lowered.request, sources: lowered.sources, finish })
    }

    /// Runs any query exactly. The columns of the result are those of [`Query::columns`], under other names.
    pub fn run(&self, query: &Query, max_rows: usize, interrupt: &Interrupt) -> Result<(RecordBatch, Effort)> {
        let result = self.general()?.run(query.plan.clone(), max_rows, interrupt);
        let batch = result.map_err(|error| query.usage.cause_of(error))?;
        Ok((batch, *query.usage.effort.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// Every row of a table, in an order that says nothing of the sample: by stratum, and then by each column in turn.
    pub fn list<'a>(
        &'a self,
        table: Arc<Snapshot>,
        interrupt: &'a Interrupt,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + 'a> {
        let usage = Arc::<Usage>::default();
        let batches = self.general()?.list(table, usage.clone(), interrupt)?;
        Ok(batches.map(move |batch| batch.map_err(|error| usage.cause_of(error))))
    }

    fn general(&self) -> Result<&General> {
        match self.general.get() {
            Some(general) => Ok(general),
            None => General::new(self.resources).map(|general| self.general.get_or_init(|| general)),
        }
    }

    /// The scan that counts the rows of a table that meet a condition, if there is one.
    pub fn counting_scan(&self, table: &str, condition: &str, catalog: &dyn Catalog) -> Result<Option<ScanPlan>> {
        let sql = RowFilter::statement(table, condition);
        with_stack_for(sql.len(), || {
            Ok(self.scan_plan(&self.bind(self.parse(&sql)?, catalog)?, &Interrupt::default())?.ok())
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
        with_stack_for(sql.len(), || {
            let shape = match Shape::of(&self.bind(self.parse(&sql)?, catalog)?.plan) {
                Ok(shape) if shape.keys.is_empty() && shape.tail.having.is_empty() && shape.tail.limit.is_none() => {
                    shape
                }
                Err(Unfit::Failed(error)) => return Err(error),
                _ => return Err(SqlError::Invalid(format!("{condition:?} is not a plain condition on each row"))),
            };
            let named = &shape.relation.tables[0].schema;
            let widened = named.iter().zip(&layout.columns).map(|((table, field), column)| {
                (table.cloned(), Arc::new((**field).clone().with_data_type(column.kind.arrow())))
            });
            let schema = &DFSchema::new_with_metadata(widened.collect(), HashMap::<String, String>::new())?;
            let all = shape.relation.conditions.into_iter().reduce(Expr::and).unwrap_or(datafusion::prelude::lit(true));
            let all = dialect::coerce(all, schema)?.cast_to(&DataType::Boolean, schema)?.is_true();
            let columns =
                columns_of(&all).into_iter().map(|column| schema.index_of_column(column)).collect::<Result<_, _>>()?;
            let compiled = Compiler::new(self.vocabulary.options.clone()).compile(&all, schema, columns)?;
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
        let columns = self
            .compiled
            .fields()
            .iter()
            .map(|&column| arrow::compute::cast(batch.column(column), &self.types[column]));
        Ok(self.compiled.run(columns.collect::<Result<_, _>>()?, batch.num_rows())?.as_boolean().clone())
    }
}

fn spelling(name: &str, names: &Names, tables: &[Arc<Snapshot>]) -> String {
    let stored = || {
        let layouts = tables.iter().map(|snapshot| snapshot.table().layout());
        layouts.into_iter().find_map(|layout| Some(&layout.columns[layout.column_named(name)?].name))
    };
    names.get(name).or_else(stored).map_or(name, String::as_str).to_owned()
}

/// Which aggregates a column is made from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lineage {
    None,
    Sums,
    Others,
}

fn lineage(plan: &LogicalPlan, index: usize) -> Lineage {
    match plan {
        LogicalPlan::Projection(projection) => {
            let used = columns_of(&projection.expr[index])
                .into_iter()
                .filter_map(|column| projection.input.schema().maybe_index_of_column(column));
            used.map(|index| lineage(&projection.input, index)).max().unwrap_or(Lineage::None)
        }
        LogicalPlan::Aggregate(aggregate) => {
            let first = aggregate.schema.fields().len() - aggregate.aggr_expr.len();
            match index.checked_sub(first).map(|index| aggregate.aggr_expr[index].clone().unalias_nested().data) {
                Some(Expr::AggregateFunction(call)) if matches!(call.func.name(), "sum" | "count" | "avg") => {
                    Lineage::Sums
                }
                Some(_) => Lineage::Others,
                None => Lineage::None,
            }
        }
        LogicalPlan::Join(join) => match index.checked_sub(join.left.schema().fields().len()) {
            Some(index) if index < join.right.schema().fields().len() => lineage(&join.right, index),
            Some(_) => Lineage::None,
            None => lineage(&join.left, index),
        },
        _ => match plan.inputs().first() {
            Some(input) if index < input.schema().fields().len() => lineage(input, index),
            None => Lineage::None,
            _ => Lineage::Others,
        },
    }
}
