//! The paths, and what every request passes through.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use hyper::header::{self, HeaderValue};

use crate::refusal::{Code, Refusal};
use crate::service::{Service, Shared};
use crate::{Origin, append, guard, openapi, origins, page, query, status, tables};

pub(crate) fn router(service: Arc<Service>) -> Router {
    let mut routes = Router::new()
        .route("/query", post(query::query))
        .route("/queries", post(query::batch::queries))
        .route("/tables", get(tables::list))
        .route("/tables/{table}", get(tables::describe))
        .route("/tables/{table}/versions", get(tables::versions))
        .route("/tables/{table}/append", post(append::append))
        .route("/health", get(status::health))
        .route("/metrics", get(status::metrics))
        .route("/openapi.json", get(openapi::document));
    for file in page::FILES {
        routes = routes.route(file.path, get(async || file.response()));
    }
    routes
        .fallback(async || Refusal::new(Code::NotFound, "there is no such path; /openapi.json lists them"))
        .method_not_allowed_fallback(async || Refusal::new(Code::WrongMethod, "this path takes another method"))
        .layer(from_fn_with_state(service.clone(), around))
        .with_state(service)
}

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
