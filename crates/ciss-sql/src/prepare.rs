//! From a statement whose tables are found, and the values of its parameters, to a query.

use std::sync::Arc;

use arrow::datatypes::DataType;
use ciss_scan::Snapshot;
use datafusion::catalog::TableProvider;
use datafusion::datasource::MemTable;
use datafusion::logical_expr::LogicalPlan;

use crate::bind::Bound;
use crate::general::FeedProvider;
use crate::lineage::estimable_columns;
use crate::normalize::{Spellings, normalize};
use crate::parameters::{Filler, Hint, hints_of, read_as, stand_in, types_in};
use crate::syntax::tree::{Aggregates, Copier};
use crate::{Catalog, Engine, Found, Parsed, Query, Resolved, Result, ResultColumn, Statement, Value, dialect};

impl Engine {
    /// Binds a statement that has no parameters to the schema of each table, and gives it with their snapshots.
    pub fn prepare(&self, parsed: Parsed, catalog: &dyn Catalog) -> Result<Query> {
        let values = parsed.slots.values(&crate::Parameters::NONE)?;
        self.bind(self.resolve(parsed, catalog)?, values, None, catalog)
    }

    /// The same with a value for each parameter. `types` are the [`Self::parameter_types`], if they are at hand.
    pub fn bind(
        &self,
        resolved: Resolved,
        mut values: Vec<Value>,
        types: Option<&[DataType]>,
        catalog: &dyn Catalog,
    ) -> Result<Query> {
        let slots = resolved.parsed.slots.clone();
        if values.iter().any(Value::has_text) {
            // Some statements bind only with their values. Text is then taken as a quoted literal.
            let inferred = if types.is_none() { self.parameter_types(&resolved, catalog).ok() } else { None };
            let types = types.or(inferred.as_deref()).unwrap_or_default();
            for ((value, kind), name) in values.iter_mut().zip(types).zip(slots.names()) {
                *value = read_as(std::mem::replace(value, Value::Null), kind, name)?;
            }
        }
        self.fill_and_bind(resolved, Filler::new(&slots, values), catalog)
    }

    /// The type that each parameter's place needs. It is text where any would do.
    pub fn parameter_types(&self, resolved: &Resolved, catalog: &dyn Catalog) -> Result<Vec<DataType>> {
        let slots = &resolved.parsed.slots;
        if slots.names().is_empty() {
            return Ok(Vec::new());
        }
        let mut resolved = resolved.clone();
        let hints = hints_of(&mut resolved.parsed.statement, slots);
        let samples = hints.iter().map(|hint| hint.sample.as_ref().map(|sample| sample.value.clone()));
        let trial = self.fill_and_bind(resolved, Filler::trial(slots, samples.collect()), catalog)?;
        let settle = |(hint, inferred): (Hint, Option<DataType>)| {
            let kind = hint.sample.map(|sample| sample.kind).or(inferred).unwrap_or(DataType::Utf8);
            if hint.is_list { DataType::new_list(kind, true) } else { kind }
        };
        let inferred = types_in(&trial.statement.plan, hints.len())?;
        Ok(hints.into_iter().zip(inferred).map(settle).collect())
    }

    /// The statement as it would be with parameters of these types. If it has any, it is only for its columns.
    pub fn describe(
        &self,
        mut resolved: Resolved,
        types: &[DataType],
        catalog: &dyn Catalog,
    ) -> Result<Arc<Statement>> {
        let slots = resolved.parsed.slots.clone();
        let hints = hints_of(&mut resolved.parsed.statement, &slots);
        let sample =
            |(hint, kind): (Hint, &DataType)| Some(hint.sample.map_or_else(|| stand_in(kind), |own| own.value));
        let filler = Filler::trial(&slots, hints.into_iter().zip(types).map(sample).collect());
        Ok(self.fill_and_bind(resolved, filler, catalog)?.statement)
    }

    /// Fails if a view names a column that its tables no longer have.
    fn check_view_alone(&self, sql: &str, catalog: &dyn Catalog) -> Result<()> {
        let mut view = self.resolve(self.parse(sql)?, catalog)?;
        // The statement that names it checks those too.
        view.enclosed_views.clear();
        view.add_listings(catalog)?;
        self.bind(view, Vec::new(), None, catalog).map(drop)
    }

    fn fill_and_bind(&self, resolved: Resolved, filler: Filler<'_>, catalog: &dyn Catalog) -> Result<Query> {
        let Resolved { parsed, tables, views, feeds, listings, enclosed_views } = resolved;
        for sql in &enclosed_views {
            self.check_view_alone(sql, catalog)?;
        }
        let Parsed { mut statement, may_use_history, size, .. } = parsed;
        let aggregates = Aggregates(&|name| self.vocabulary.is_aggregate(name));
        let copier = Copier::for_length(size.bytes + filler.length());
        let mut spellings = normalize(&mut statement, aggregates, copier, filler)?;
        let holds_rows = !listings.is_empty() || !feeds.is_empty();
        let mut unstored: Vec<(String, Arc<dyn TableProvider>)> = Vec::new();
        for (name, rows) in listings {
            unstored.push((name, Arc::new(MemTable::try_new(rows.schema(), vec![vec![rows]])?)));
        }
        for (name, feed) in &feeds {
            for field in feed.schema().fields() {
                spellings.entry(field.name().to_lowercase()).or_insert_with(|| field.name().clone());
            }
            unstored.push((name.clone(), Arc::new(FeedProvider::new(feed.clone()))));
        }
        let Bound { plan, snapshots: named, versions } =
            self.vocabulary.bind(statement, tables, unstored, may_use_history, catalog)?;

        let tables: Vec<Arc<Snapshot>> = named.iter().map(|(_, snapshot)| snapshot.clone()).collect();
        let names: Vec<String> =
            plan.schema().fields().iter().map(|field| spelling(field.name(), &spellings, &tables)).collect();
        let (plan, items) = dialect::spread(&plan)?.unwrap_or_else(|| (plan, vec![0; names.len()]));
        let columns = result_columns(&plan, names, items);
        let schemas = named.into_iter().map(|(name, snapshot)| (name, snapshot.table().schema().clone()));
        let statement = Statement {
            columns,
            size,
            tables: schemas.collect(),
            views,
            versions,
            feeds: feeds.into_iter().map(|(_, feed)| feed).collect(),
            holds_rows,
            ..Statement::of(plan)
        };
        Ok(Query { statement: Arc::new(statement), tables })
    }

    /// A statement on the latest state of each table, unless a name of it has come to mean other columns or another view.
    pub fn rebind(&self, statement: &Arc<Statement>, catalog: &dyn Catalog) -> Result<Option<Query>> {
        // Which rows a version has is settled with the snapshot.
        if !statement.versions.is_empty() || statement.holds_rows {
            return Ok(None);
        }
        for (name, sql) in &statement.views {
            if !matches!(catalog.find(name)?, Some(Found::View(latest)) if latest == *sql) {
                return Ok(None);
            }
        }
        let mut tables = Vec::new();
        for (name, schema) in &statement.tables {
            match catalog.find(name)? {
                Some(Found::Table(snapshot)) if snapshot.table().schema() == schema => tables.push(snapshot),
                _ => return Ok(None),
            }
        }
        Ok(Some(Query { statement: statement.clone(), tables }))
    }
}

impl Statement {
    /// Whether it was bound to the same views and columns as these names now stand for.
    pub fn fits(&self, resolved: &Resolved) -> bool {
        let latest = resolved.tables.iter().map(|(name, snapshot)| (name, snapshot.table().schema()));
        !self.holds_rows
            && self.views == resolved.views
            && latest.eq(self.tables.iter().map(|(name, schema)| (name, schema)))
    }
}

/// The columns of a result. One that is a list stands for so many `items` among the plan's.
fn result_columns(plan: &LogicalPlan, names: Vec<String>, items: Vec<usize>) -> Vec<ResultColumn> {
    let estimable: Vec<bool> = estimable_columns(plan).collect();
    let mut columns = Vec::with_capacity(names.len());
    let mut place = 0;
    for (name, items) in names.into_iter().zip(items) {
        columns.push(ResultColumn { name, estimable: estimable[place], items });
        place += items.max(1);
    }
    columns
}

fn spelling(name: &str, names: &Spellings, tables: &[Arc<Snapshot>]) -> String {
    let stored = || {
        let mut layouts = tables.iter().map(|snapshot| snapshot.table().layout());
        layouts.find_map(|layout| Some(&layout.columns[layout.column_named(name)?].name))
    };
    names.get(name).or_else(stored).map_or(name, String::as_str).to_owned()
}
