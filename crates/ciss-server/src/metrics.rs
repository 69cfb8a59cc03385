//! Prometheus metrics, and the log line of each request.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::response::Response;
use hyper::Method;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::refusal::Code;

/// The status that is recorded, after nginx, when the client leaves before its answer.
const CLIENT_LEFT: u16 = 499;

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<[(&'static str, String); 2], Counter>,
    in_flight: Gauge,
    pub query_seconds: Histogram,
    pub rows_read: Counter,
    pub rows_appended: Counter,
}

impl Metrics {
    pub fn new() -> Self {
        let requests = Family::default();
        let in_flight = Gauge::default();
        let rows_read = Counter::default();
        let rows_appended = Counter::default();
        let query_seconds = Histogram::new(exponential_buckets(125e-6, 2.0, 20));
        let mut registry = Registry::with_prefix("ciss");
        registry.register("requests", "Requests, by route and status", requests.clone());
        registry.register("queries_in_flight", "Queries that are running or waiting", in_flight.clone());
        registry.register("query_seconds", "The time of each answered query, waiting included", query_seconds.clone());
        registry.register("rows_read", "Rows read for answers", rows_read.clone());
        registry.register("rows_appended", "Rows appended from uploads", rows_appended.clone());
        Self { registry, requests, in_flight, query_seconds, rows_read, rows_appended }
    }

    pub fn count(&self, route: &str, status: &str) {
        self.requests.get_or_create(&[("route", route.to_owned()), ("status", status.to_owned())]).inc();
    }

    /// All of them, as Prometheus reads them.
    pub fn text(&self, queries_in_flight: usize) -> Result<String, std::fmt::Error> {
        self.in_flight.set(queries_in_flight as i64);
        let mut text = String::new();
        encode(&mut text, &self.registry)?;
        Ok(text)
    }

    pub fn begin(&self, request: &Request) -> Record<'_> {
        let method = request.method().clone();
        let route = request.extensions().get().cloned();
        Record { metrics: self, method, route, started: Instant::now(), status: CLIENT_LEFT, code: None }
    }
}

pub(crate) fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_micros() as f64 / 1e3
}

/// A request in progress. It is counted and logged when dropped, so that abandoned ones are too.
pub(crate) struct Record<'a> {
    metrics: &'a Metrics,
    method: Method,
    route: Option<MatchedPath>,
    started: Instant,
    status: u16,
    code: Option<Code>,
}

impl Record<'_> {
    pub fn answered(&mut self, response: &Response) {
        self.status = response.status().as_u16();
        self.code = response.extensions().get().copied();
    }
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        // The route's pattern, unlike the path, has few values and none of the client's text.
        let route = self.route.as_ref().map_or("other", MatchedPath::as_str);
        let status = self.status;
        self.metrics.count(route, &status.to_string());
        let ms = milliseconds_since(self.started);
        let refusal = self.code.map(tracing::field::debug);
        tracing::info!(method = self.method.as_str(), route, status, ms, refusal, "request");
    }
}
