//! The crate's entry: statements in, plans and exact results out.

use std::sync::{Arc, OnceLock, PoisonError};

use arrow::array::RecordBatch;
use ciss_block_store::StoreError;
use ciss_scan::{Effort, Interrupt, Snapshot};

use crate::bind::{Bound, Vocabulary};
use crate::compile::Compiler;
use crate::general::{General, Usage};
use crate::lineage::estimable_columns;
use crate::parse::tree::Aggregates;
use crate::parse::{Lister, Names, Parsed, parse};
use crate::split::Splitter;
use crate::{Answerer, Catalog, Part, Query, Resources, Result, ResultColumn, Split, SqlError, Statement, dialect};

/// Plans statements, and runs those that a scan cannot.
#[derive(Debug)]
pub struct Engine {
    vocabulary: Vocabulary,
    resources: Resources,
    general: OnceLock<General>,
}

impl Engine {
    /// An engine that starts no threads until a query needs DataFusion to run.
    pub fn new(resources: Resources) -> Self {
        Self { vocabulary: Vocabulary::new(), resources, general: OnceLock::new() }
    }

    /// Reads a statement. This and the next steps recurse over it, so they belong within [`with_stack_for`].
    pub fn parse(&self, sql: &str) -> Result<Parsed> {
        let unlisted = "a PIVOT without IN takes its columns from the data, so it cannot be prepared; list its values";
        self.parse_with(sql, &mut |_| Err(SqlError::Invalid(unlisted.into())))
    }

    /// The same for a statement that may have a PIVOT whose columns are to be found by `lister`.
    pub fn parse_with(&self, sql: &str, lister: Lister<'_>) -> Result<Parsed> {
        parse(sql, Aggregates(&|name| self.vocabulary.is_aggregate(name)), lister)
    }

    /// Resolves its names against the schema of each table, and gives it with the snapshots that those came from.
    pub fn prepare(&self, parsed: Parsed, catalog: &dyn Catalog) -> Result<Query> {
        let Bound { plan, snapshots: named, versions } =
            self.vocabulary.bind(parsed.statement, &parsed.outline.table_names, parsed.may_use_history, catalog)?;
        let tables: Vec<Arc<Snapshot>> = named.iter().map(|(_, snapshot)| snapshot.clone()).collect();
        let names: Vec<String> =
            plan.schema().fields().iter().map(|field| spelling(field.name(), &parsed.names, &tables)).collect();
        let (plan, items) = dialect::spread(&plan)?.unwrap_or_else(|| (plan, vec![0; names.len()]));
        let estimable: Vec<bool> = estimable_columns(&plan).collect();
        let mut place = 0;
        let columns = names.into_iter().zip(items).map(|(name, items)| {
            let estimable = estimable[place];
            place += items.max(1);
            ResultColumn { name, estimable, items }
        });
        let schemas = named.into_iter().map(|(name, snapshot)| (name, snapshot.table().schema().clone()));
        let statement = Statement { columns: columns.collect(), tables: schemas.collect(), versions, plan };
        Ok(Query { statement: Arc::new(statement), tables })
    }

    /// A statement on the latest state of each table, unless one is gone or has other columns than it was prepared for.
    pub fn bind(&self, statement: &Arc<Statement>, catalog: &dyn Catalog) -> Result<Option<Query>> {
        // Which rows a version has is settled with the snapshot.
        if !statement.versions.is_empty() {
            return Ok(None);
        }
        let mut tables = Vec::new();
        for (name, schema) in &statement.tables {
            match catalog.table(name) {
                Ok(snapshot) if snapshot.table().schema() == schema => tables.push(snapshot),
                Ok(_) | Err(StoreError::NoTable(_)) => return Ok(None),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Some(Query { statement: statement.clone(), tables }))
    }

    /// Splits a query into scans and a remainder. On the way, the tables that it joins are indexed, and `answerer` is
    /// asked for the small parts that the rest depends on.
    pub fn split(
        &self,
        query: &Query,
        allows_estimates: bool,
        interrupt: &Interrupt,
        answerer: &mut dyn Answerer,
    ) -> Result<Split> {
        Splitter::new(query, self.compiler(), allows_estimates, interrupt, answerer).split()
    }

    pub(crate) fn compiler(&self) -> Compiler {
        Compiler::new(self.vocabulary.options.clone())
    }

    /// Runs any query exactly on DataFusion, given the rows of the parts that are `known`.
    pub fn run(
        &self,
        query: &Query,
        known: &[(&Part, RecordBatch)],
        max_rows: usize,
        interrupt: &Interrupt,
    ) -> Result<(RecordBatch, Effort)> {
        let usage = Arc::<Usage>::default();
        let result = self.general()?.run(query.runnable(known, &usage)?, max_rows, interrupt);
        let batch = result.map_err(|error| usage.cause_of(error))?;
        Ok((batch, *usage.effort.lock().unwrap_or_else(PoisonError::into_inner)))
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
}

fn spelling(name: &str, names: &Names, tables: &[Arc<Snapshot>]) -> String {
    let stored = || {
        let layouts = tables.iter().map(|snapshot| snapshot.table().layout());
        layouts.into_iter().find_map(|layout| Some(&layout.columns[layout.column_named(name)?].name))
    };
    names.get(name).or_else(stored).map_or(name, String::as_str).to_owned()
}
