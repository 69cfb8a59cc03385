//! Resolves a statement's names against the database.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, SchemaRef};
use ciss_block_store::StoreError;
use ciss_scan::Snapshot;
use datafusion::common::{DataFusionError, TableReference, plan_err};
use datafusion::config::ConfigOptions;
use datafusion::datasource::cte_worktable::CteWorkTable;
use datafusion::datasource::provider_as_source;
use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::planner::{ContextProvider, ExprPlanner};
use datafusion::logical_expr::{AggregateUDF, HigherOrderUDF, LogicalPlan, ScalarUDF, TableSource, WindowUDF};
use datafusion::sql::sqlparser::ast::Statement;

use crate::error::no_such;
use crate::general::{Provider, Usage};
use crate::{Result, SqlError, dialect};

/// The tables that statements can name.
pub trait Catalog {
    /// The latest snapshot of the table with this name, which is in lower case.
    fn table(&self, name: &str) -> Result<Arc<Snapshot>, StoreError>;

    /// The names of all tables, for suggesting one.
    fn names(&self) -> Vec<String>;
}

/// The functions and options of the dialect.
#[derive(Debug)]
pub(crate) struct Vocabulary {
    pub options: Arc<ConfigOptions>,
    scalars: HashMap<String, Arc<ScalarUDF>>,
    aggregates: HashMap<String, Arc<AggregateUDF>>,
    windows: HashMap<String, Arc<WindowUDF>>,
    planners: Vec<Arc<dyn ExprPlanner>>,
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
        Self {
            options: dialect::config().options().clone(),
            scalars: by_name(dialect::scalar_functions(), |function| (function.name(), function.aliases())),
            aggregates: by_name(dialect::aggregate_functions(), |function| (function.name(), function.aliases())),
            windows: by_name(SessionStateDefaults::default_window_functions(), |function| {
                (function.name(), function.aliases())
            }),
            planners: dialect::planners(),
        }
    }

    pub fn is_aggregate(&self, name: &str) -> bool {
        self.aggregates.contains_key(name)
    }

    /// The statement's plan, and one snapshot of each table that it names.
    pub fn bind(
        &self,
        statement: Statement,
        catalog: &dyn Catalog,
        usage: &Arc<Usage>,
    ) -> Result<(LogicalPlan, Vec<Arc<Snapshot>>)> {
        let binder =
            Binder { vocabulary: self, catalog, usage, tables: RefCell::default(), failure: RefCell::default() };
        let plan = ciss_sql_generics::bind(statement, &binder);
        let plan = plan.map_err(|error| binder.failure.take().unwrap_or_else(|| error.into()))?;
        Ok((plan, binder.tables.take().into_iter().map(|(_, table)| table).collect()))
    }
}

struct Binder<'a> {
    vocabulary: &'a Vocabulary,
    catalog: &'a dyn Catalog,
    usage: &'a Arc<Usage>,
    tables: RefCell<Vec<(String, Arc<Snapshot>)>>,
    /// Why a table could not be opened, which DataFusion would turn into text.
    failure: RefCell<Option<SqlError>>,
}

impl Binder<'_> {
    fn snapshot(&self, name: &str) -> Result<Arc<Snapshot>> {
        if let Some((_, table)) = self.tables.borrow().iter().find(|(known, _)| known == name) {
            return Ok(table.clone());
        }
        let table = self.catalog.table(name).map_err(|error| match error {
            StoreError::NoTable(_) | StoreError::Invalid(_) => {
                SqlError::Invalid(no_such("table", name, self.catalog.names().iter().map(String::as_str)))
            }
            other => other.into(),
        })?;
        self.tables.borrow_mut().push((name.to_owned(), table.clone()));
        Ok(table)
    }
}

impl ContextProvider for Binder<'_> {
    fn get_table_source(&self, name: TableReference) -> Result<Arc<dyn TableSource>, DataFusionError> {
        let spelled =
            if matches!(name.schema(), None | Some("main")) { name.table().to_owned() } else { name.to_string() };
        match self.snapshot(&spelled) {
            Ok(snapshot) => Ok(provider_as_source(Arc::new(Provider::in_lower_case(snapshot, self.usage.clone())))),
            Err(error) => {
                self.failure.replace(Some(error));
                plan_err!("there is no table {name}")
            }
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

    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        self.vocabulary.scalars.get(name).cloned()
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
        &self.vocabulary.options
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
