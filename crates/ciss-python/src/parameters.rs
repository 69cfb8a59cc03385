//! Parameters, from the plain forms that `ciss._parameters` gives them.

use std::collections::BTreeMap;

use ciss::{Parameters, Value};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};

use crate::errors::ProgrammingError;

/// Reads a list or a dict of values.
pub fn read(given: &Bound<'_, PyAny>) -> PyResult<Parameters> {
    let Ok(named) = given.cast::<PyDict>() else { return values(given.cast()?).map(Parameters::List) };
    let pairs = named.iter().map(|(name, given)| Ok((name.extract()?, value(&given)?)));
    pairs.collect::<PyResult<BTreeMap<_, _>>>().map(Parameters::Named)
}

fn values(list: &Bound<'_, PyList>) -> PyResult<Vec<Value>> {
    list.iter().map(|item| value(&item)).collect()
}

fn value(given: &Bound<'_, PyAny>) -> PyResult<Value> {
    Ok(match given {
        _ if given.is_none() => Value::Null,
        _ if given.is_instance_of::<PyBool>() => Value::Boolean(given.extract()?),
        _ if given.is_instance_of::<PyInt>() => Value::Integer(given.extract()?),
        _ if given.is_instance_of::<PyFloat>() => Value::Float(given.extract()?),
        _ if given.is_instance_of::<PyString>() => Value::Text(given.extract()?),
        _ if let Ok(list) = given.cast::<PyList>() => Value::List(values(list)?),
        _ => {
            let (kind, text): (String, String) = given.extract()?;
            let unfit = || ProgrammingError::new_err(format!("a parameter cannot be the {kind} {text}"));
            spelled(&kind, &text).ok_or_else(unfit)?
        }
    })
}

fn spelled(kind: &str, text: &str) -> Option<Value> {
    Some(match kind {
        "number" => Value::Number(text.to_owned()),
        "date" => Value::Date(text.parse().ok()?),
        "time" => Value::Time(text.parse().ok()?),
        "timestamp" => Value::Timestamp(text.parse().ok()?),
        "instant" => Value::Instant(text.parse().ok()?),
        "interval" => {
            let (days, nanoseconds) = text.split_once(' ')?;
            Value::Interval { months: 0, days: days.parse().ok()?, nanoseconds: nanoseconds.parse().ok()? }
        }
        _ => return None,
    })
}
