//! `POST /queries`, for clients to whom a request costs more than a query does, as it does to a browser.

use std::convert::Infallible;

use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::future::join_all;
use futures::stream;
use hyper::header;
use serde_json::value::RawValue;

use super::MAX_BODY_BYTES;
use super::job::Job;
use super::request::QueryRequest;
use crate::body::BoundedBody;
use crate::refusal::{Code, Refusal};
use crate::service::Shared;

const MAX_QUERIES: usize = 16;

/// Answers up to 16 queries side by side.
///
/// Each gets one line, in their order: its answer or its error, as `/query` would give it.
#[utoipa::path(post, path = "/queries", request_body = Vec<QueryRequest>, responses(
    (status = 200, description = "A line of JSON for each query", body = String, content_type = "application/x-ndjson"),
    (status = 400, description = "The body is not a list of at most 16 requests", body = Refusal),
    (status = 408, description = "The body stalled", body = Refusal),
    (status = 413, description = "The body is past its limit", body = Refusal),
))]
pub(crate) async fn queries(State(service): Shared, body: Body) -> Result<Response, Refusal> {
    let body = BoundedBody::new(body, MAX_BODY_BYTES, service.config.limits.stall)?.whole().await?;
    let requests = parse(&body)?;
    let answer = async |request| Job::admit(service.clone(), request)?.answer().await;
    let results = join_all(requests.into_iter().map(answer)).await;
    let lines = results.into_iter().flat_map(|result| [result.unwrap_or_else(super::error_json), Bytes::from("\n")]);
    let body = Body::from_stream(stream::iter(lines.map(Ok::<_, Infallible>)));
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], body).into_response())
}

fn parse(body: &[u8]) -> Result<Vec<QueryRequest>, Refusal> {
    let refusal = |reason: String| Refusal::new(Code::BadRequest, reason);
    let requests: Vec<&RawValue> =
        serde_json::from_slice(body).map_err(|error| refusal(format!("the body must be a JSON list: {error}")))?;
    if requests.len() > MAX_QUERIES {
        return Err(refusal(format!("one request may have {MAX_QUERIES} queries, not {}", requests.len())));
    }
    requests.into_iter().map(|request| QueryRequest::parse(request.get().as_bytes())).collect()
}
