//! A small axum service that embeds the library, over a generated ledger.
//!
//! `cargo run --release --example service`, then `curl 127.0.0.1:3000/claims/2021`

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use ciss::{Answer, Database, LoadOptions, QueryOptions};
use ciss_synth::{Ledger, Shape};

/// The claims of one year by region, within 2%.
async fn claims(State(database): State<Database>, Path(year): Path<u16>) -> Result<Json<Answer>, (StatusCode, String)> {
    // Only a number goes into the SQL, never the client's text.
    let sql = format!(
        "SELECT region, SUM(amount) AS claims FROM ledger
         WHERE kind = 'claim' AND EXTRACT(year FROM posted) = {year} GROUP BY region ERROR WITHIN 2%"
    );
    let options = QueryOptions::default();
    // axum drops this future if the client leaves, and the query then stops.
    let _guard = options.cancel.cancel_on_drop();
    let answer = tokio::task::spawn_blocking(move || database.query(&sql, &options)).await.map_err(failed)?;
    answer.map(Json).map_err(failed)
}

fn failed(error: impl ToString) -> (StatusCode, String) {
    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let database = Database::open(folder.path())?;
    let ledger = Ledger { rows: 3_000_000, seed: 1, shape: Shape::LogNormal };
    database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &LoadOptions::default())?;

    let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
    println!("Try http://{}/claims/2021", listener.local_addr()?);
    let routes = Router::new().route("/claims/{year}", get(claims)).with_state(database);
    let interrupted = async { drop(tokio::signal::ctrl_c().await) };
    Ok(axum::serve(listener, routes).with_graceful_shutdown(interrupted).await?)
}
