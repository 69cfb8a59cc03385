//! Where DataFusion's SQL would give a wrapped, truncated or surprising value, this gives DuckDB's.

mod arithmetic;
mod coercion;
mod functions;
mod growth;
mod macros;
mod planner;
mod quantiles;
mod references;
mod spelling;
mod statements;
mod sums;

use std::sync::Arc;

use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::planner::ExprPlanner;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF};
use datafusion::prelude::SessionConfig;

pub(crate) use self::arithmetic::{checked, checked_cast};
pub(crate) use self::coercion::{Rewrite, coerce, unified};
pub(crate) use self::references::resolve;
pub(crate) use self::spelling::respell;
pub(crate) use self::statements::{respell_query, respell_select};
pub(crate) use self::sums::{average, check_digits};

pub(crate) fn config() -> SessionConfig {
    let mut config = SessionConfig::new();
    // The check fails whenever simplifying an expression changes what is known of its NULLs.
    config.options_mut().execution.skip_physical_aggregate_schema_check = true;
    let parser = &mut config.options_mut().sql_parser;
    parser.parse_float_as_decimal = true;
    parser.default_null_ordering = "nulls_last".into();
    config
}

pub(crate) fn scalar_functions() -> Vec<Arc<ScalarUDF>> {
    let inherited = SessionStateDefaults::default_scalar_functions().into_iter();
    inherited.filter(|function| function.name() != "power").chain(functions::all()).collect()
}

pub(crate) fn aggregate_functions() -> Vec<Arc<AggregateUDF>> {
    let inherited = SessionStateDefaults::default_aggregate_functions().into_iter();
    let kept = inherited.filter(|function| !matches!(function.name(), "median" | "percentile_cont"));
    kept.map(sums::exact).chain(quantiles::all()).collect()
}

pub(crate) fn planners() -> Vec<Arc<dyn ExprPlanner>> {
    [Arc::new(planner::Planner) as Arc<dyn ExprPlanner>]
        .into_iter()
        .chain(SessionStateDefaults::default_expr_planners())
        .collect()
}
