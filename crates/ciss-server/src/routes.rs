//! The paths, and what their handlers share.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use ciss::Database;
use hyper::header::{self, HeaderValue};
use serde::Serialize;
use tokio::sync::Semaphore;
use utoipa::ToSchema;

use crate::metrics::{self, Metrics};
use crate::query::{self, Lanes};
use crate::refusal::{Code, Refusal};
use crate::workers::Workers;
use crate::{Config, Origin, append, guard, openapi, origins, page, tables};

pub(crate) struct Service {
    pub database: Database,
    pub config: Config,
    pub metrics: Metrics,
    pub lanes: Lanes,
    pub workers: Option<Workers>,
    pub uploads: Arc<Semaphore>,
}

pub(crate) type Shared = State<Arc<Service>>;

impl Service {
    pub fn new(database: Database, config: Config) -> Self {
        Self {
            lanes: Lanes::new(database.settings().threads, config.limits.queries),
            uploads: Arc::new(Semaphore::new(append::MAX_UPLOADS)),
            metrics: Metrics::new(),
            workers: config.worker.clone().map(|command| Workers::new(command, database.settings())),
            database,
            config,
        }
    }
}

pub(crate) fn router(service: Arc<Service>) -> Router {
    let routes = Router::new()
        .route("/query", post(query::query))
        .route("/queries", post(query::batch::queries))
        .route("/tables", get(tables::list))
        .route("/tables/{table}", get(tables::describe))
        .route("/tables/{table}/versions", get(tables::versions))
        .route("/tables/{table}/append", post(append::append))
        .route("/health", get(health))
        .route("/metrics", get(metrics::metrics))
        .route("/openapi.json", get(openapi::document));
    page::FILES
        .iter()
        .fold(routes, |routes, file| routes.route(file.path, get(async || file.response())))
        .fallback(async || Refusal::new(Code::NotFound, "there is no such path; /openapi.json lists them"))
        .method_not_allowed_fallback(async || Refusal::new(Code::WrongMethod, "this path takes another method"))
        .layer(from_fn_with_state(service.clone(), around))
        .with_state(service)
}

/// What every request passes through.
async fn around(State(service): Shared, request: Request, next: Next) -> Response {
    let mut record = service.metrics.begin(&request);
    let origin = Origin::of(&request, &service.config.origins);
    let mut response = match guard::check(&service.config, &request) {
        Ok(()) if origin.is_some() && origins::is_preflight(&request) => origins::preflight(),
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    record.answered(&response);
    if let Some(origin) = origin {
        origin.share(&mut response);
    }
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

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
