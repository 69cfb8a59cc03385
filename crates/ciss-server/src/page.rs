//! The web page's files, built into the binary.

use axum::response::{IntoResponse, Response};
use hyper::header;

/// The page loads nothing from elsewhere, runs no inline script, and cannot be framed.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub(crate) struct File {
    pub path: &'static str,
    kind: &'static str,
    text: &'static str,
}

macro_rules! file {
    ($name:literal, $kind:literal) => {
        File { path: concat!("/page/", $name), kind: $kind, text: include_str!(concat!("../page/", $name)) }
    };
}

pub(crate) static FILES: [File; 10] = [
    File { path: "/", ..file!("index.html", "text/html; charset=utf-8") },
    file!("icon.svg", "image/svg+xml"),
    file!("style.css", "text/css; charset=utf-8"),
    file!("api.js", "text/javascript"),
    file!("charts.js", "text/javascript"),
    file!("dom.js", "text/javascript"),
    file!("main.js", "text/javascript"),
    file!("numbers.js", "text/javascript"),
    file!("results.js", "text/javascript"),
    file!("tables.js", "text/javascript"),
];

impl File {
    pub fn response(&self) -> Response {
        ([(header::CONTENT_TYPE, self.kind), (header::CONTENT_SECURITY_POLICY, POLICY)], self.text).into_response()
    }
}
