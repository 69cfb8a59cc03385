//! Errors as clients see them.

use std::fmt::Display;

use axum::extract::rejection::QueryRejection;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use ciss::{Error, Hint};
use hyper::StatusCode;
use hyper::header::{self, HeaderValue};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Why a request has no answer.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Refusal {
    /// The cause and its fix, in words.
    error: String,
    code: Code,
}

/// The kind of a refusal, for programs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Code {
    BadRequest,
    BadSql,
    BadFile,
    Unauthorized,
    Forbidden,
    NotFound,
    WrongMethod,
    Stalled,
    Conflict,
    TooLarge,
    TimeLimit,
    Busy,
    Internal,
}

impl Code {
    fn status(self) -> StatusCode {
        match self {
            Self::BadRequest | Self::BadSql | Self::BadFile => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::WrongMethod => StatusCode::METHOD_NOT_ALLOWED,
            Self::Stalled => StatusCode::REQUEST_TIMEOUT,
            Self::Conflict => StatusCode::CONFLICT,
            Self::TooLarge | Self::TimeLimit => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Busy => StatusCode::TOO_MANY_REQUESTS,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl Refusal {
    /// Its kind.
    pub fn code(&self) -> Code {
        self.code
    }

    /// Its words. Those of [`Code::Internal`] are for the log alone.
    pub fn reason(&self) -> &str {
        &self.error
    }

    pub(crate) fn new(code: Code, reason: impl Display) -> Self {
        Self { error: reason.to_string(), code }
    }

    /// The cause may name the server's files, so only the log gets it, when the refusal is given.
    pub(crate) fn internal(cause: impl Display) -> Self {
        Self::new(Code::Internal, cause)
    }

    /// The refusal as a client may see it.
    pub(crate) fn for_client(self) -> Self {
        if self.code != Code::Internal {
            return self;
        }
        tracing::error!(cause = self.error, "a request failed");
        Self::new(Code::Internal, "the server failed; its log has the cause")
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Invalid(_) => Code::BadRequest,
            Error::Sql(_) | Error::Evaluation(_) => Code::BadSql,
            Error::Input(_) | Error::Arrow(_) => Code::BadFile,
            Error::Limit(_) => Code::TooLarge,
            Error::TimeLimit(_) | Error::Cancelled => Code::TimeLimit,
            Error::NoDatabase(_) => return Self::new(Code::NotFound, "the database has no tables yet"),
            Error::NoTable(_) => Code::NotFound,
            Error::Conflict(_) => Code::Conflict,
            Error::Busy(_) => Code::Busy,
            _ => return Self::internal(error),
        };
        Self::new(code, ciss::spell_hints(&error.to_string(), as_field))
    }
}

impl From<QueryRejection> for Refusal {
    fn from(rejection: QueryRejection) -> Self {
        Self::new(Code::BadRequest, rejection.body_text())
    }
}

/// How the service writes the options that a message points to. What it has no path for is the operator's to do.
pub(crate) fn as_field(hint: Hint<'_>) -> String {
    match hint {
        Hint::Option { name, value: None } => format!("`{name}`"),
        Hint::Option { name, value: Some(value) } => format!("`{name}={value}`"),
        Hint::Call { .. } => hint.as_flag(),
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let code = self.code;
        let mut response = (code.status(), Extension(code), Json(self.for_client())).into_response();
        match code {
            Code::Busy => response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(1)),
            Code::Unauthorized => {
                response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
            }
            _ => None,
        };
        response
    }
}
