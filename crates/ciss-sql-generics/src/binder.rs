//! A syntax tree to a logical plan.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::{Result, TableReference};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::planner::{ContextProvider, ExprPlanner, RelationPlanner, TypePlanner};
use datafusion::logical_expr::{AggregateUDF, Expr, HigherOrderUDF, LogicalPlan, ScalarUDF, TableSource, WindowUDF};
use datafusion::sql::planner::SqlToRel;
use datafusion::sql::sqlparser::ast::Statement;

/// The statement's plan, with its names resolved by `context`.
#[inline(never)]
pub fn bind(statement: Statement, context: &dyn ContextProvider) -> Result<LogicalPlan> {
    SqlToRel::new(&Erased(context)).sql_statement_to_plan(statement)
}

struct Erased<'a>(&'a dyn ContextProvider);

macro_rules! forward {
    ($($method:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {
        $(fn $method(&self, $($argument: $kind),*) -> $result {
            self.0.$method($($argument),*)
        })*
    };
}

impl ContextProvider for Erased<'_> {
    forward! {
        get_table_source(name: TableReference) -> Result<Arc<dyn TableSource>>;
        get_table_function_source(name: &str, arguments: Vec<Expr>) -> Result<Arc<dyn TableSource>>;
        create_cte_work_table(name: &str, schema: SchemaRef) -> Result<Arc<dyn TableSource>>;
        get_expr_planners() -> &[Arc<dyn ExprPlanner>];
        get_relation_planners() -> &[Arc<dyn RelationPlanner>];
        get_type_planner() -> Option<Arc<dyn TypePlanner>>;
        get_function_meta(name: &str) -> Option<Arc<ScalarUDF>>;
        get_higher_order_meta(name: &str) -> Option<Arc<HigherOrderUDF>>;
        get_aggregate_meta(name: &str) -> Option<Arc<AggregateUDF>>;
        get_window_meta(name: &str) -> Option<Arc<WindowUDF>>;
        get_variable_type(names: &[String]) -> Option<DataType>;
        options() -> &ConfigOptions;
        udf_names() -> Vec<String>;
        higher_order_function_names() -> Vec<String>;
        udaf_names() -> Vec<String>;
        udwf_names() -> Vec<String>;
    }
}
