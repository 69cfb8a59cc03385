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
        let read = || {
            let uri: Uri = text.to_ascii_lowercase().parse().ok().filter(|_| !text.contains(['*', '@', '#']))?;
            let (scheme, authority) = (uri.scheme_str()?, uri.authority()?.as_str());
            let usual_port = [("http", ":80"), ("https", ":443")].into_iter().find(|&(known, _)| known == scheme)?.1;
            let host = authority.strip_suffix(usual_port).unwrap_or(authority);
            let is_bare = uri.path() == "/" && uri.query().is_none();
            format!("{scheme}://{host}").parse().ok().filter(|_| is_bare)
        };
        read().map(Self).ok_or_else(|| "name one site, with no path or *, as in https://dash.example.com".into())
    }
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
