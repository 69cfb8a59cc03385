//! The web page's files, built into the binary.

use axum::response::{IntoResponse, Response};
use hyper::header;

/// The page loads nothing from elsewhere, runs no inline script, and cannot be framed.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub(crate) struct File {
    pub path: &'static str,
    text: &'static str,
}

macro_rules! file {
    ($name:literal) => {
        File { path: concat!("/page/", $name), text: include_str!(concat!("../page/", $name)) }
    };
}

pub(crate) static FILES: &[File] = &[
    File { path: "/", ..file!("index.html") },
    file!("address.js"),
    file!("answer.js"),
    file!("api.js"),
    file!("batch.js"),
    file!("connection.js"),
    file!("csv.js"),
    file!("dom.js"),
    file!("grid.js"),
    file!("icon.svg"),
    file!("main.js"),
    file!("marks.js"),
    file!("numbers.js"),
    file!("quote.js"),
    file!("tables.js"),
    file!("explore/bars.js"),
    file!("explore/brush.js"),
    file!("explore/calendar.js"),
    file!("explore/card.js"),
    file!("explore/changes.js"),
    file!("explore/columns.js"),
    file!("explore/comparison.js"),
    file!("explore/dashboard.js"),
    file!("explore/drill.js"),
    file!("explore/entries.js"),
    file!("explore/explorer.js"),
    file!("explore/feed.js"),
    file!("explore/filters.js"),
    file!("explore/frames.js"),
    file!("explore/profile.js"),
    file!("explore/scene.js"),
    file!("explore/spread.js"),
    file!("explore/timeline.js"),
    file!("explore/toolbar.js"),
    file!("explore/total.js"),
    file!("sql/charts.js"),
    file!("sql/editor.js"),
    file!("sql/report.js"),
    file!("sql/run.js"),
    file!("style/base.css"),
    file!("style/explorer.css"),
    file!("style/figures.css"),
    file!("style/frame.css"),
    file!("style/sql.css"),
];

impl File {
    pub fn response(&self) -> Response {
        let kind = match self.path.rsplit_once('.') {
            Some((_, "js")) => "text/javascript; charset=utf-8",
            Some((_, "css")) => "text/css; charset=utf-8",
            Some((_, "svg")) => "image/svg+xml",
            _ => "text/html; charset=utf-8",
        };
        ([(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, POLICY)], self.text).into_response()
    }
}
