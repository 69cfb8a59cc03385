//! Where DataFusion's SQL would give a wrapped, truncated or surprising value, this gives DuckDB's.

mod arithmetic;
mod coercion;
mod spelling;
mod sums;

use std::sync::Arc;

use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::planner::ExprPlanner;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF};
use datafusion::prelude::SessionConfig;

pub(crate) use self::arithmetic::{Division, checked, checked_cast};
pub(crate) use self::coercion::{Rewrite, coerce, prefer_floats};
pub(crate) use self::spelling::respell;
pub(crate) use self::sums::{average, check_digits};

pub(crate) fn config() -> SessionConfig {
    let mut config = SessionConfig::new();
    let parser = &mut config.options_mut().sql_parser;
    parser.parse_float_as_decimal = true;
    parser.default_null_ordering = "nulls_last".into();
    config
}

pub(crate) fn scalar_functions() -> Vec<Arc<ScalarUDF>> {
    let with_alias = |function: Arc<ScalarUDF>| match function.name() {
        "to_char" => Arc::new((*function).clone().with_aliases(["strftime"])),
        _ => function,
    };
    SessionStateDefaults::default_scalar_functions().into_iter().map(with_alias).collect()
}

pub(crate) fn aggregate_functions() -> Vec<Arc<AggregateUDF>> {
    SessionStateDefaults::default_aggregate_functions().into_iter().map(sums::exact).collect()
}

pub(crate) fn planners() -> Vec<Arc<dyn ExprPlanner>> {
    [Arc::new(Division) as Arc<dyn ExprPlanner>]
        .into_iter()
        .chain(SessionStateDefaults::default_expr_planners())
        .collect()
}
