//! The OpenAPI document.

use axum::Json;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{self, Content, Ref, ResponseBuilder};
use utoipa::{Modify, OpenApi};

use crate::{append, metrics, query, routes, tables};

#[derive(OpenApi)]
#[openapi(
    info(title = "CISS", description = "Sums over large ledgers, to a tolerance, with an interval that holds."),
    paths(
        query::query,
        query::batch::queries,
        tables::list,
        tables::describe,
        tables::versions,
        append::append,
        routes::health,
        metrics::metrics
    ),
    security((), ("token" = [])),
    modifiers(&Guarded)
)]
struct Api;

/// Adds the token, and the refusals that any path can give.
struct Guarded;

impl Modify for Guarded {
    fn modify(&self, api: &mut openapi::OpenApi) {
        let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        api.components.get_or_insert_default().add_security_scheme("token", token);
        let refusals = [
            ("401", "The server has a token, and the request lacks it"),
            ("403", "A foreign Host or origin, or a write to a read-only server"),
            ("500", "A stored file cannot be read, or the server has a fault"),
        ];
        for operation in api.paths.paths.values_mut().flat_map(|path| path.get.iter_mut().chain(&mut path.post)) {
            operation.tags = None;
            for (status, description) in refusals {
                let content = Content::new(Some(Ref::from_schema_name("Refusal")));
                let response = ResponseBuilder::new().description(description).content("application/json", content);
                operation.responses.responses.insert(status.into(), response.into());
            }
        }
    }
}

pub(crate) async fn document() -> Json<openapi::OpenApi> {
    Json(Api::openapi())
}

/// The JSON forms of the library's types.
#[allow(dead_code, reason = "only their schemas are used")]
pub(crate) mod shapes {
    use std::collections::HashMap;

    use serde_json::Value;
    use utoipa::ToSchema;

    #[derive(ToSchema)]
    pub struct Answer {
        columns: Vec<Column>,
        /// A cell is a plain value where it is exact, and `{estimate, low, high}` where it is estimated.
        rows: Vec<Vec<Value>>,
        /// Why the query stopped; null for a round that others follow.
        #[schema(required)]
        stop: Option<Stop>,
        method: String,
        confidence: f64,
        /// By column, the bounds of any group that the rows may lack; null if none can be missing.
        #[schema(required)]
        unlisted_groups: Option<HashMap<String, Value>>,
        rows_read: u64,
        rows_total: u64,
        blocks_read: u64,
        blocks_skipped: u64,
        blocks_total: u64,
        tables: HashMap<String, TableVersion>,
        elapsed_ms: f64,
        explanation: Option<Explanation>,
    }

    #[derive(ToSchema)]
    #[schema(rename_all = "snake_case")]
    pub enum Stop {
        Tolerance,
        Exact,
        TimeLimit,
    }

    #[derive(ToSchema)]
    pub struct TableVersion {
        version: u64,
        seed: u64,
    }

    /// How the answer came about, if `explain` asked for that.
    #[derive(ToSchema)]
    pub struct Explanation {
        sampled: bool,
        reason: String,
        rounds: u64,
        /// The tolerance in force, such as `1%`, whether the request or its SQL set it.
        tolerance: Option<String>,
        row_count: u64,
        /// Each stratum's range, rows, sampling `rate`, posterior and blocks.
        #[schema(value_type = Vec<Object>)]
        strata: Vec<Value>,
        /// For each column, whether it was allowed to be an estimate.
        estimable: Vec<bool>,
        /// For each column, whether its numbers are shown with their thousands set apart.
        amounts: Vec<bool>,
        /// For each of the first 500 rows, then each column: the `estimate`, `margin` and `percent` to show, or null.
        #[schema(value_type = Vec<Vec<Value>>)]
        margins: Vec<Vec<Value>>,
    }

    #[derive(ToSchema)]
    pub struct Column {
        name: String,
        #[schema(example = "decimal(18,2)")]
        r#type: String,
    }

    #[derive(ToSchema, serde::Serialize)]
    pub struct Total {
        column: String,
        total: Option<String>,
    }

    /// What `ciss info --format json` prints.
    #[derive(ToSchema)]
    pub struct Table {
        name: String,
        version: u64,
        seed: u64,
        rows: u64,
        bytes: u64,
        columns: Vec<Column>,
        measures: Vec<Total>,
        cluster_by: Vec<String>,
        indexes: Vec<String>,
        #[schema(value_type = Vec<Object>)]
        strata: Vec<Value>,
        /// The latest twenty, oldest first.
        commits: Vec<Commit>,
        tags: Vec<Tag>,
        /// The rows that only earlier versions need, and their size.
        history_rows: u64,
        history_bytes: u64,
    }

    #[derive(ToSchema)]
    pub struct Tag {
        name: String,
        version: u64,
    }

    /// What `ciss history --format json` prints.
    #[derive(ToSchema)]
    pub struct Versions {
        table: String,
        /// The latest.
        version: u64,
        /// Whether there are earlier ones than these.
        more: bool,
        versions: Vec<Version>,
    }

    #[derive(ToSchema, serde::Serialize)]
    pub struct Version {
        #[serde(flatten)]
        commit: Commit,
        tags: Vec<String>,
        /// Whether it can be queried.
        kept: bool,
    }

    #[derive(ToSchema, serde::Serialize)]
    pub struct Commit {
        version: u64,
        time: String,
        user: Option<String>,
        message: Option<String>,
        action: String,
        /// Of a restatement.
        condition: Option<String>,
        /// The version that an undo took back.
        undoes: Option<u64>,
        /// Each with its `path`, `rows` and `fingerprint`.
        #[schema(value_type = Vec<Object>)]
        files: Vec<Value>,
        rows_added: u64,
        rows_removed: u64,
        rows_before: u64,
        rows: u64,
        totals_before: Vec<Total>,
        totals: Vec<Total>,
    }

    /// What `ciss load --format json` prints.
    #[derive(ToSchema)]
    pub struct Receipt {
        table: String,
        rows: u64,
        measures: Vec<Total>,
        warnings: Vec<String>,
        /// Null for a dry run.
        commit: Option<Commit>,
    }

    /// The bytes of a CSV, JSON Lines, Parquet, Arrow or xlsx file.
    #[derive(ToSchema)]
    #[schema(value_type = String, format = Binary)]
    pub struct Upload(Vec<u8>);
}
