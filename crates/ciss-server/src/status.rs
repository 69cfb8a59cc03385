//! `GET /health` and `GET /metrics`.

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use hyper::header;
use serde::Serialize;
use utoipa::ToSchema;

use crate::refusal::Refusal;
use crate::service::Shared;

#[derive(Serialize, ToSchema)]
pub(crate) struct Health {
    /// Always `ok`.
    status: &'static str,
    /// The release of CISS.
    version: &'static str,
}

/// Says that the server is up.
#[utoipa::path(get, path = "/health", security(()), responses((status = 200, description = "It is up", body = Health)))]
pub(crate) async fn health() -> Json<Health> {
    Json(Health { status: "ok", version: env!("CARGO_PKG_VERSION") })
}

/// Gives the counters and timings, for Prometheus.
#[utoipa::path(get, path = "/metrics", responses(
    (status = 200, description = "The metrics", body = String, content_type = "application/openmetrics-text")
))]
pub(crate) async fn metrics(State(service): Shared) -> Result<Response, Refusal> {
    let text = service.metrics.text(service.lanes.in_flight()).map_err(Refusal::internal)?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response())
}
