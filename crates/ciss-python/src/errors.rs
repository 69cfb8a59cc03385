//! The library's errors as the exceptions of `ciss.errors`.

use ciss::{Error, Hint};
use pyo3::prelude::*;

pyo3::import_exception!(ciss.errors, ConflictError);
pyo3::import_exception!(ciss.errors, InputError);
pyo3::import_exception!(ciss.errors, InternalError);
pyo3::import_exception!(ciss.errors, LimitError);
pyo3::import_exception!(ciss.errors, NotFoundError);
pyo3::import_exception!(ciss.errors, OptionError);
pyo3::import_exception!(ciss.errors, QueryError);
pyo3::import_exception!(ciss.errors, StorageError);
pyo3::import_exception!(ciss.errors, TimeLimitError);

/// How Python writes the options that a message points to.
pub fn as_keyword(hint: Hint<'_>) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    match hint {
        Hint::Option { name: name @ ("append" | "replace" | "force" | "allow_duplicate"), .. } => {
            format!("{name}=True")
        }
        Hint::Option { name, value: None } => format!("`{name}`"),
        Hint::Option { name: "header_line", value: Some(line) } => format!("header_line={line}"),
        Hint::Option { name, value: Some(value) } => match value.rsplit_once('=').filter(|_| name == "type") {
            Some((column, kind)) => format!("type={{{}: {}}}", quoted(column), quoted(kind)),
            None => format!("{name}={}", quoted(value)),
        },
        Hint::Call { name, option: None } => format!("db.{name}()"),
        Hint::Call { name, option: Some(option) } => format!("db.{name}({option}=…)"),
    }
}

pub fn exception(error: Error) -> PyErr {
    let message = ciss::spell_hints(&error.to_string(), as_keyword);
    match error {
        Error::Invalid(_) => OptionError::new_err(message),
        Error::Sql(_) | Error::Evaluation(_) | Error::Cancelled => QueryError::new_err(message),
        Error::Limit(_) => LimitError::new_err(message),
        Error::NoDatabase(_) | Error::NoTable(_) => NotFoundError::new_err(message),
        Error::Conflict(_) | Error::Busy(_) => ConflictError::new_err(message),
        Error::Input(_) | Error::Arrow(_) => InputError::new_err(message),
        Error::Store(_) | Error::Output { .. } => StorageError::new_err(message),
        Error::TimeLimit(_) => TimeLimitError::new_err(message),
        _ => InternalError::new_err(message),
    }
}

pub fn to_json(value: &impl serde::Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(|error| InternalError::new_err(error.to_string()))
}

pub fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> PyResult<T> {
    serde_json::from_str(text).map_err(|error| {
        OptionError::new_err(format!("the driver and its executors must have the same release of ciss: {error}"))
    })
}
