//! Where DataFusion's SQL would give a wrapped, truncated or surprising value, this gives DuckDB's.

mod arithmetic;
mod calls;
mod casts;
mod coercion;
mod compatibility;
mod compile;
mod definitions;
mod distinct_on;
mod frames;
mod functions;
mod intervals;
mod lengths;
mod lists;
pub(crate) mod long_lists;
mod longest;
mod macros;
mod markers;
mod moving;
mod packed;
mod plain;
mod planner;
mod quantiles;
mod references;
mod sets;
mod sharing;
mod sort_keys;
mod spelling;
mod statements;
mod strptime;
mod sums;
mod times;
mod tuples;
mod types;
mod unknowns;
mod zones;

use std::sync::Arc;

use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::planner::ExprPlanner;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF};
use datafusion::prelude::SessionConfig;

pub(crate) use self::arithmetic::checked;
pub use self::casts::ANY_DECIMAL;
pub(crate) use self::casts::moment;
pub(crate) use self::coercion::{Rewrite, coerce, coerce_plan, unified, unify_typed};
pub(crate) use self::compatibility::Meeting;
pub(crate) use self::compile::{Compiled, Compiler, columns_of};
pub(crate) use self::distinct_on::sorted_after;
pub(crate) use self::functions::at_most_one;
pub(crate) use self::lengths::{by_length, has_interval, sort_by_length};
pub use self::lists::list_of;
pub(crate) use self::lists::spread;
pub(crate) use self::packed::{packed, unpacked};
pub(crate) use self::references::{keep_names_inside, resolve};
pub(crate) use self::sets::{ListText, among, members_of};
pub(crate) use self::sharing::{OrderedTables, SharingJoins, TableOrder, without_links};
pub(crate) use self::spelling::respell;
pub(crate) use self::statements::{GROUP_BY_ALL, respell_query, respell_select};
pub(crate) use self::types::try_type_of;
pub(crate) use self::unknowns::{UNKNOWN, place_of};
pub(crate) use self::zones::{UTC, is_zoned, ticks_per_second};

pub(crate) fn config() -> SessionConfig {
    let mut config = SessionConfig::new();
    // The check fails whenever simplifying an expression changes what is known of its NULLs.
    config.options_mut().execution.skip_physical_aggregate_schema_check = true;
    config.options_mut().execution.time_zone = UTC.parse().ok();
    let parser = &mut config.options_mut().sql_parser;
    parser.parse_float_as_decimal = true;
    parser.enable_subquery_sort_elimination = false;
    parser.default_null_ordering = "nulls_last".into();
    config
}

pub(crate) fn scalar_functions() -> Vec<Arc<ScalarUDF>> {
    let inherited = SessionStateDefaults::default_scalar_functions().into_iter();
    let is_about_datafusion = |name: &str| name == "version" || name.starts_with("arrow_");
    let kept = inherited.filter(|function| function.name() != "power" && !is_about_datafusion(function.name()));
    kept.chain(functions::all()).collect()
}

pub(crate) fn aggregate_functions() -> Vec<Arc<AggregateUDF>> {
    let inherited = SessionStateDefaults::default_aggregate_functions().into_iter();
    // What a sketch gives is not exact, and may depend on the stored order.
    let is_inexact = |name: &str| matches!(name, "median" | "percentile_cont") || name.starts_with("approx_");
    let kept = inherited.filter(|function| !is_inexact(function.name()));
    kept.map(sums::exact).chain(quantiles::all()).collect()
}

pub(crate) fn planners() -> Vec<Arc<dyn ExprPlanner>> {
    [Arc::new(planner::Planner) as Arc<dyn ExprPlanner>]
        .into_iter()
        .chain(SessionStateDefaults::default_expr_planners())
        .collect()
}
