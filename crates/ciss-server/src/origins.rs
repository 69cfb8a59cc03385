//! The pages of other sites that the operator lets ask, such as a dashboard's.

use std::str::FromStr;

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use hyper::header::{self, HeaderValue};
use hyper::{Method, StatusCode, Uri};

/// Where a page comes from, as a browser writes it: `https://dash.example.com`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin(HeaderValue);

impl FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        as_browsers_write(text)
            .map(Self)
            .ok_or_else(|| "name one site, with no path or *, as in https://dash.example.com".into())
    }
}

/// In lower case and without the usual port, if the text names one site and nothing else.
fn as_browsers_write(text: &str) -> Option<HeaderValue> {
    let uri: Uri = text.to_ascii_lowercase().parse().ok()?;
    if text.contains(['*', '@', '#']) || uri.path() != "/" || uri.query().is_some() {
        return None;
    }
    let scheme = uri.scheme_str()?;
    let usual_port = match scheme {
        "http" => ":80",
        "https" => ":443",
        _ => return None,
    };
    let authority = uri.authority()?.as_str();
    let host = authority.strip_suffix(usual_port).unwrap_or(authority);
    format!("{scheme}://{host}").parse().ok()
}

impl Origin {
    /// The one among these that a request comes from.
    pub(crate) fn of<'a>(request: &Request, allowed: &'a [Self]) -> Option<&'a Self> {
        let origin = request.headers().get(header::ORIGIN)?;
        allowed.iter().find(|allowed| allowed.0 == origin)
    }

    /// Lets its pages read a response.
    pub(crate) fn share(&self, response: &mut Response) {
        let headers = response.headers_mut();
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, self.0.clone());
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("ciss-answer, retry-after"));
        headers.append(header::VARY, HeaderValue::from_static("origin"));
    }
}

/// Whether a browser is asking what it may send. It sends no token with that.
pub(crate) fn is_preflight(request: &Request) -> bool {
    request.method() == Method::OPTIONS && request.headers().contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
}

pub(crate) fn preflight() -> Response {
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type, accept"),
        (header::ACCESS_CONTROL_MAX_AGE, "600"),
    ];
    (StatusCode::NO_CONTENT, headers).into_response()
}
