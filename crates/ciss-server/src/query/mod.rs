//! `POST /query`.

mod accept;
pub(crate) mod batch;
mod evaluation;
mod job;
mod params;
mod reply;
mod request;
mod rows;

use std::convert::Infallible;

use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::{StreamExt, stream};
use hyper::{HeaderMap, header};
use tokio::sync::mpsc;

use self::accept::Media;
pub(crate) use self::evaluation::Evaluation;
pub(crate) use self::job::Job;
use self::request::QueryRequest;
use crate::body::{Binary, BoundedBody};
use crate::refusal::{Code, Refusal};
use crate::service::Shared;

/// The longest statement, with room for JSON's escapes.
const MAX_BODY_BYTES: u64 = 2 * ciss::MAX_SQL_BYTES as u64;

/// What a streamed query has to tell.
enum Event {
    Round(Bytes),
    Last(Result<Bytes, Refusal>),
}

/// Answers one SELECT statement, exactly or to a tolerance.
///
/// With `Accept: text/event-stream`, each round's answer is an event, and the last one has its `stop`.
/// CSV and Arrow have only the rows, and the header `CISS-Answer` has the `stop`, confidence and warnings.
#[utoipa::path(post, path = "/query", request_body = QueryRequest, responses(
    (status = 200, description = "The answer", content(
        (reply::Reply = "application/json"),
        ("text/event-stream"),
        (String = "text/csv"),
        (Binary = "application/vnd.apache.arrow.stream"),
    )),
    (status = 400, description = "The request or its SQL is wrong", body = Refusal),
    (status = 404, description = "The database does not exist yet", body = Refusal),
    (status = 408, description = "The body stalled", body = Refusal),
    (status = 413, description = "The body, answer, memory or time is past its limit", body = Refusal),
    (status = 429, description = "Too many queries are in flight", body = Refusal),
))]
pub(crate) async fn query(State(service): Shared, headers: HeaderMap, body: Body) -> Result<Response, Refusal> {
    let body = BoundedBody::new(body, MAX_BODY_BYTES, service.config.limits.stall)?.whole().await?;
    let request = QueryRequest::parse(&body)?;
    match Media::accepted_in(&headers) {
        Media::Events => stream_rounds(Job::admit(service, request)?).await,
        Media::Json => {
            let json = Job::admit(service, request)?.answer().await?;
            Ok(([(header::CONTENT_TYPE, Media::Json.name())], json).into_response())
        }
        _ if request.explain => Err(Refusal::new(Code::BadRequest, "`explain` needs an answer in JSON")),
        media => rows::respond(Job::admit(service, request)?.for_arrow().answer().await?, media),
    }
}

/// A refusal that comes too late for a status of its own.
fn error_json(refusal: Refusal) -> Bytes {
    serde_json::json!(refusal.for_client()).to_string().into()
}

async fn stream_rounds(job: Job) -> Result<Response, Refusal> {
    let (sender, mut events) = mpsc::unbounded_channel();
    let answer = job.watched_by(sender.clone()).answer();
    // As a task of its own, the query keeps to its time and lane however slowly the client reads.
    tokio::spawn(async move {
        tokio::select! {
            () = sender.closed() => {}
            last = answer => drop(sender.send(Event::Last(last))),
        }
    });
    // The status waits for the first event, so that bad SQL gets its own.
    let first = match events.recv().await {
        Some(Event::Last(Err(refusal))) => return Err(refusal),
        first => first,
    };
    let all = stream::iter(first).chain(stream::poll_fn(move |context| events.poll_recv(context)));
    let frames = all.flat_map(|event| {
        let (head, json) = match event {
            Event::Round(json) | Event::Last(Ok(json)) => ("data: ", json),
            Event::Last(Err(refusal)) => ("event: error\ndata: ", error_json(refusal)),
        };
        stream::iter([Bytes::from(head), json, Bytes::from("\n\n")].map(Ok::<_, Infallible>))
    });
    Ok(([(header::CONTENT_TYPE, Media::Events.name())], Body::from_stream(frames)).into_response())
}
