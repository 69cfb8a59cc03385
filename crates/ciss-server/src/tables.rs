//! Listing and describing tables.

use axum::Json;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use ciss::{ColumnInfo, Database, Error, TableInfo, Versions};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;
use utoipa::{IntoParams, ToSchema};

use crate::refusal::{Code, Refusal};
use crate::service::Shared;

const USUAL_VERSIONS: usize = 100;
const MOST_VERSIONS: usize = 10_000;

/// The `{table}` of a path.
pub(crate) type TablePath = Result<Path<String>, PathRejection>;

#[derive(Default, Serialize, ToSchema)]
pub(crate) struct Listing {
    tables: Vec<Summary>,
    /// The tables whose files are damaged or cannot be opened.
    unreadable: Vec<String>,
    /// Where to load a first table. Given only while there is none, and only by a server for this machine alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Summary {
    name: String,
    version: u64,
    /// When that version was made, in UTC. It tells a table from a dropped one of the same name.
    changed: Option<String>,
    rows: u64,
    columns: Vec<ColumnInfo>,
    /// The columns whose sums are estimated fastest.
    measures: Vec<String>,
}

/// Lists the tables and their columns.
#[utoipa::path(get, path = "/tables", responses((status = 200, description = "The tables", body = Listing)))]
pub(crate) async fn list(State(service): Shared) -> Result<Json<Listing>, Refusal> {
    let location = service.config.location_for_clients();
    let mut listing = spawn_blocking(move || listing(&service.database)).await.map_err(Refusal::internal)??;
    if listing.tables.is_empty() {
        listing.location = location;
    }
    Ok(Json(listing))
}

fn listing(database: &Database) -> ciss::Result<Listing> {
    let names = match database.table_names() {
        Err(Error::NoDatabase(_)) => Vec::new(),
        names => names?,
    };
    let mut listing = Listing::default();
    for name in names {
        match database.table_info(&name) {
            Ok(TableInfo { name, version, rows, columns, measures, mut commits, .. }) => {
                let changed = commits.pop().map(|commit| commit.time);
                let measures = measures.into_iter().map(|measure| measure.column).collect();
                listing.tables.push(Summary { name, version, changed, rows, columns, measures });
            }
            Err(Error::NoTable(_)) => {}
            Err(cause) => {
                tracing::error!(%cause, "a table cannot be read");
                listing.unreadable.push(name);
            }
        }
    }
    Ok(listing)
}

/// Describes a table: its columns, totals, strata, tags and latest commits.
#[utoipa::path(get, path = "/tables/{table}", params(("table" = String, Path, example = "ledger")), responses(
    (status = 200, description = "The table", body = TableInfo),
    (status = 400, description = "No table can have this name", body = Refusal),
    (status = 404, description = "There is no such table", body = Refusal),
))]
pub(crate) async fn describe(State(service): Shared, table: TablePath) -> Result<Json<TableInfo>, Refusal> {
    find(service.database.clone(), table).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Page {
    /// How many versions to list. The default is 100.
    #[param(minimum = 1, maximum = 10_000)]
    limit: Option<usize>,
    /// Lists only the versions before this one.
    #[param(minimum = 0)]
    before: Option<i64>,
}

/// Lists a table's versions, latest first. Those that are kept can be queried with `AT (VERSION => n)`.
#[utoipa::path(get, path = "/tables/{table}/versions", params(("table" = String, Path, example = "ledger"), Page), responses(
    (status = 200, description = "The versions", body = Versions),
    (status = 400, description = "No table can have this name, or a parameter is wrong", body = Refusal),
    (status = 404, description = "There is no such table", body = Refusal),
))]
pub(crate) async fn versions(
    State(service): Shared,
    table: TablePath,
    page: Result<Query<Page>, QueryRejection>,
) -> Result<Json<Versions>, Refusal> {
    let name = name_in(table)?;
    let Query(page) = page?;
    let limit = page.limit.unwrap_or(USUAL_VERSIONS);
    if !(1..=MOST_VERSIONS).contains(&limit) {
        return Err(Refusal::new(Code::BadRequest, format!("`limit` is from 1 to {MOST_VERSIONS}")));
    }
    // OpenAPI has no unsigned 64-bit number.
    let before = page.before.map(u64::try_from).transpose();
    let before = before.map_err(|_| Refusal::new(Code::BadRequest, "`before` is a version's number"))?;
    let list = move || service.database.versions(&name, Some(limit), before);
    Ok(Json(spawn_blocking(list).await.map_err(Refusal::internal)??))
}

fn name_in(table: TablePath) -> Result<String, Refusal> {
    table.map(|Path(name)| name).map_err(|rejection| Refusal::new(Code::BadRequest, rejection.body_text()))
}

pub(crate) async fn find(database: Database, table: TablePath) -> Result<TableInfo, Refusal> {
    let name = name_in(table)?;
    Ok(spawn_blocking(move || database.table_info(&name)).await.map_err(Refusal::internal)??)
}
