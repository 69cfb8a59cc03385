//! The library's errors as the exceptions of `ciss.errors`.

use ciss::{Error, ErrorKind, Hint, Mistake};
use pyo3::prelude::*;

pyo3::import_exception!(ciss.errors, ConflictError);
pyo3::import_exception!(ciss.errors, DamageError);
pyo3::import_exception!(ciss.errors, DataError);
pyo3::import_exception!(ciss.errors, InputError);
pyo3::import_exception!(ciss.errors, InternalError);
pyo3::import_exception!(ciss.errors, LimitError);
pyo3::import_exception!(ciss.errors, NotFoundError);
pyo3::import_exception!(ciss.errors, NotSupportedError);
pyo3::import_exception!(ciss.errors, OptionError);
pyo3::import_exception!(ciss.errors, ProgrammingError);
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
        Hint::Option { name, value: Some(value) } => match value.rsplit_once('=') {
            Some((column, kind)) if name == "type" => format!("type={{{}: {}}}", quoted(column), quoted(kind)),
            _ => format!("{name}={}", quoted(value)),
        },
        Hint::Call { name, option: None } => format!("db.{name}()"),
        Hint::Call { name, option: Some(option) } => format!("db.{name}({option}=…)"),
    }
}

pub fn exception(error: Error) -> PyErr {
    let message = ciss::spell_hints(&error.to_string(), as_keyword);
    match error.kind() {
        _ if matches!(error, Error::NoTable(_)) => NotFoundError::new_err(message),
        ErrorKind::Sql(Mistake::BadValue | Mistake::DivisionByZero | Mistake::Overflow | Mistake::SeveralRows) => {
            DataError::new_err(message)
        }
        ErrorKind::Sql(Mistake::Unsupported | Mistake::ReadOnly) => NotSupportedError::new_err(message),
        ErrorKind::Sql(_) => ProgrammingError::new_err(message),
        ErrorKind::Cancelled => QueryError::new_err(message),
        ErrorKind::Option => OptionError::new_err(message),
        ErrorKind::Limit => LimitError::new_err(message),
        ErrorKind::TimeLimit => TimeLimitError::new_err(message),
        ErrorKind::NoDatabase => NotFoundError::new_err(message),
        ErrorKind::Conflict | ErrorKind::Busy => ConflictError::new_err(message),
        ErrorKind::Input => InputError::new_err(message),
        ErrorKind::Io => StorageError::new_err(message),
        ErrorKind::Damage => DamageError::new_err(message),
        ErrorKind::Bug => InternalError::new_err(message),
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
