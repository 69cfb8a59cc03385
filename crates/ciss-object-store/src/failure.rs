//! Errors of requests, in words that hold no credentials.
//!
//! A server's refusal can quote the access key and the session token, and an endpoint can hold a password. So no
//! address is passed on, and of a response only its status and code.

use std::error::Error;
use std::io::{self, ErrorKind};

use object_store::RetryError;

pub(crate) fn explain(error: &object_store::Error, has_keys: bool) -> io::Error {
    let causes = || std::iter::successors(Some(error as &(dyn Error + 'static)), |&cause| cause.source());
    let request = causes().find_map(|cause| cause.downcast_ref::<RetryError>());
    let keys_hint = if has_keys { "" } else { " (AWS_ACCESS_KEY_ID is not set, so the machine's role was tried)" };
    let Some(status) = request.and_then(RetryError::status) else {
        let root = causes().last().map(ToString::to_string).unwrap_or_default();
        return io::Error::other(format!(
            "the request to the object store failed: {root}; check that the server is up, and AWS_ENDPOINT_URL and \
             AWS_REGION{keys_hint}"
        ));
    };
    let code = request.and_then(RetryError::body).and_then(error_code);
    let (kind, advice) = match (error, code) {
        (_, Some("NoSuchBucket")) => (ErrorKind::Other, "; create the bucket first"),
        (object_store::Error::NotFound { .. }, _) => return io::Error::new(ErrorKind::NotFound, "no such object"),
        (object_store::Error::Precondition { .. } | object_store::Error::AlreadyExists { .. }, _) => {
            (ErrorKind::AlreadyExists, "")
        }
        (object_store::Error::PermissionDenied { .. } | object_store::Error::Unauthenticated { .. }, _) => {
            (ErrorKind::PermissionDenied, "; check the credentials and their rights to the bucket")
        }
        _ => (ErrorKind::Other, ""),
    };
    let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
    io::Error::new(kind, format!("the object store answered {status}{code}{advice}{keys_hint}"))
}

/// The name that S3 gives an error, such as `AccessDenied`.
fn error_code(body: &str) -> Option<&str> {
    let code = body.split_once("<Code>")?.1.split_once("</Code>")?.0;
    (code.len() <= 64 && code.bytes().all(|byte| byte.is_ascii_alphabetic())).then_some(code)
}

/// The same error again, for another of those who waited.
pub(crate) fn copy(error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), error.to_string())
}
