//! Resolves a statement's names against the database.

mod history;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, SchemaRef};
use ciss_plan::ColumnType;
use ciss_scan::Snapshot;
use datafusion::catalog::TableProvider;
use datafusion::common::{DataFusionError, TableReference, plan_err};
use datafusion::config::ConfigOptions;
use datafusion::datasource::cte_worktable::CteWorkTable;
use datafusion::datasource::provider_as_source;
use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::planner::{ContextProvider, ExprPlanner, RelationPlanner};
use datafusion::logical_expr::{AggregateUDF, HigherOrderUDF, LogicalPlan, ScalarUDF, TableSource, WindowUDF};
use datafusion::sql::sqlparser::ast::Statement;

use crate::declared::{Declared, lower_case_schema};
use crate::error::{Mistake, no_such};
use crate::statement::VersionRead;
use crate::syntax::at::VERSION_COLUMN;
use crate::syntax::scopes::OWN_SCHEMAS;
use crate::versions::take_mentions;
use crate::{Catalog, Result, SqlError, dialect};

type NamedSnapshot = (String, Arc<Snapshot>);
type NamedSource = (String, Arc<dyn TableSource>);

/// A statement whose names are resolved.
pub(crate) struct Bound {
    pub plan: LogicalPlan,
    pub snapshots: Vec<NamedSnapshot>,
    /// Each version that is read through a table's history.
    pub versions: Vec<VersionRead>,
}

/// What the names in a statement stand for.
#[derive(Default)]
struct Tables {
    sources: Vec<NamedSource>,
    snapshots: Vec<NamedSnapshot>,
    versions: Vec<VersionRead>,
}

impl Tables {
    fn place_of(&mut self, table: &str, snapshot: &Arc<Snapshot>) -> usize {
        if let Some(place) = self.snapshots.iter().position(|(_, known)| Arc::ptr_eq(known, snapshot)) {
            return place;
        }
        self.snapshots.push((table.to_owned(), snapshot.clone()));
        self.snapshots.len() - 1
    }

    fn add_present(&mut self, name: String, table: &str, snapshot: Arc<Snapshot>) {
        let source = Declared { place: self.place_of(table, &snapshot), schema: lower_case_schema(snapshot.table()) };
        self.sources.push((name, Arc::new(source)));
    }
}

/// The functions and options of the dialect.
#[derive(Debug)]
pub(crate) struct Vocabulary {
    pub options: Arc<ConfigOptions>,
    scalars: HashMap<String, Arc<ScalarUDF>>,
    aggregates: HashMap<String, Arc<AggregateUDF>>,
    windows: HashMap<String, Arc<WindowUDF>>,
    planners: Vec<Arc<dyn ExprPlanner>>,
    table_planners: [Arc<dyn RelationPlanner>; 2],
}

fn by_name<F>(functions: Vec<Arc<F>>, names: impl Fn(&F) -> (&str, &[String])) -> HashMap<String, Arc<F>> {
    let entries = functions.iter().flat_map(|function| {
        let (name, aliases) = names(function);
        aliases.iter().cloned().chain([name.to_owned()]).map(|name| (name, function.clone()))
    });
    entries.collect()
}

impl Vocabulary {
    pub fn new() -> Self {
        let scalars = by_name(dialect::scalar_functions(), |function| (function.name(), function.aliases()));
        Self {
            options: dialect::config().options().clone(),
            scalars,
            aggregates: by_name(dialect::aggregate_functions(), |function| (function.name(), function.aliases())),
            windows: by_name(SessionStateDefaults::default_window_functions(), |function| {
                (function.name(), function.aliases())
            }),
            planners: dialect::planners(),
            table_planners: [Arc::new(dialect::OrderedTables), Arc::new(dialect::SharingJoins)],
        }
    }

    pub fn is_aggregate(&self, name: &str) -> bool {
        self.aggregates.contains_key(name) || self.windows.contains_key(name)
    }

    /// The statement's plan, and the snapshots that it reads.
    pub fn bind(
        &self,
        mut statement: Statement,
        present: Vec<NamedSnapshot>,
        unstored: Vec<(String, Arc<dyn TableProvider>)>,
        may_use_history: bool,
        catalog: &dyn Catalog,
    ) -> Result<Bound> {
        let mut tables = Tables::default();
        tables.sources.extend(unstored.into_iter().map(|(name, table)| (name, provider_as_source(table))));
        if may_use_history {
            let has_own_column = |name: &str| {
                let (_, snapshot) = present.iter().find(|(known, _)| known == name)?;
                Some(snapshot.table().layout().column_named(VERSION_COLUMN).is_some())
            };
            let mentions = take_mentions(&mut statement, &has_own_column, !tables.sources.is_empty())?;
            for (name, snapshot) in present {
                self.add_mentions(&name, snapshot, &mentions, catalog, &mut tables)?;
            }
        } else {
            for (name, snapshot) in present {
                tables.add_present(name.clone(), &name, snapshot);
            }
        }
        let options = self.options_in(zone_of(tables.snapshots.iter().map(|(_, table)| &**table)));
        let binder = Binder { vocabulary: self, sources: tables.sources, options };
        let plan = ciss_sql_generics::bind(statement, &binder).map_err(|error| explained(error, catalog))?;
        Ok(Bound { plan: dialect::without_links(plan)?, snapshots: tables.snapshots, versions: tables.versions })
    }

    fn options_in(&self, zone: &str) -> Arc<ConfigOptions> {
        let mut options = self.options.clone();
        if zone != dialect::UTC {
            Arc::make_mut(&mut options).execution.time_zone = zone.parse().ok();
        }
        options
    }
}

/// The zone of `now()` and of constants: the one that all the tables' zoned columns have, or else UTC.
fn zone_of<'a>(tables: impl Iterator<Item = &'a Snapshot>) -> &'a str {
    let columns = tables.flat_map(|snapshot| &snapshot.table().layout().columns);
    let mut zones = columns.filter_map(|column| match &column.kind {
        ColumnType::Timestamp { zone, .. } => zone.as_deref(),
        _ => None,
    });
    match zones.next() {
        Some(first) if zones.all(|zone| zone == first) => first,
        _ => dialect::UTC,
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no table {0:?}")]
struct MissingTable(String);

/// The binder's error, with the names of the catalog's tables if one was missing.
fn explained(error: DataFusionError, catalog: &dyn Catalog) -> SqlError {
    if let DataFusionError::External(cause) = error.find_root()
        && let Some(MissingTable(name)) = cause.downcast_ref()
    {
        let known = catalog.names();
        return Mistake::UnknownTable.saying(no_such("table", name, known.iter().map(String::as_str))).into();
    }
    error.into()
}

struct Binder<'a> {
    vocabulary: &'a Vocabulary,
    sources: Vec<NamedSource>,
    options: Arc<ConfigOptions>,
}

impl ContextProvider for Binder<'_> {
    fn get_table_source(&self, name: TableReference) -> Result<Arc<dyn TableSource>, DataFusionError> {
        let spelled = match name.schema().filter(|schema| !OWN_SCHEMAS.contains(schema)) {
            Some(schema) => format!("{schema}.{}", name.table()),
            None => name.table().to_owned(),
        };
        match self.sources.iter().find(|(known, _)| *known == spelled) {
            Some((_, source)) => Ok(source.clone()),
            // DataFusion asks for the names of WITH clauses too, so the error must cost nothing until it is shown.
            None => Err(DataFusionError::External(Box::new(MissingTable(spelled)))),
        }
    }

    fn get_table_function_source(
        &self,
        name: &str,
        _: Vec<datafusion::prelude::Expr>,
    ) -> Result<Arc<dyn TableSource>, DataFusionError> {
        plan_err!("there is no table function {name:?}; SQL reads loaded tables only")
    }

    fn create_cte_work_table(&self, name: &str, schema: SchemaRef) -> Result<Arc<dyn TableSource>, DataFusionError> {
        Ok(provider_as_source(Arc::new(CteWorkTable::new(name, schema))))
    }

    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        &self.vocabulary.planners
    }

    fn get_relation_planners(&self) -> &[Arc<dyn RelationPlanner>] {
        &self.vocabulary.table_planners
    }

    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        let function = self.vocabulary.scalars.get(name)?;
        let zoned = function.inner().with_updated_config(&self.options);
        Some(zoned.map_or_else(|| function.clone(), Arc::new))
    }

    fn get_higher_order_meta(&self, _: &str) -> Option<Arc<HigherOrderUDF>> {
        None
    }

    fn get_aggregate_meta(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        self.vocabulary.aggregates.get(name).cloned()
    }

    fn get_window_meta(&self, name: &str) -> Option<Arc<WindowUDF>> {
        self.vocabulary.windows.get(name).cloned()
    }

    fn get_variable_type(&self, _: &[String]) -> Option<DataType> {
        None
    }

    fn options(&self) -> &ConfigOptions {
        &self.options
    }

    fn udf_names(&self) -> Vec<String> {
        self.vocabulary.scalars.keys().cloned().collect()
    }

    fn higher_order_function_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn udaf_names(&self) -> Vec<String> {
        self.vocabulary.aggregates.keys().cloned().collect()
    }

    fn udwf_names(&self) -> Vec<String> {
        self.vocabulary.windows.keys().cloned().collect()
    }
}
