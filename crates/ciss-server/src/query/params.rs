//! The values of a statement's parameters, as JSON.

use std::collections::BTreeMap;

use ciss::{Error, Mistake, Parameters, Value};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// A list or an object. It is kept as text, in which a number has all its digits.
#[derive(Clone, Serialize)]
pub(crate) struct Params(Box<RawValue>);

impl<'de> Deserialize<'de> for Params {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        if !json.get().starts_with(['[', '{']) {
            return Err(D::Error::custom("`params` must be a list or an object"));
        }
        // A worker is sent one line. JSON has line breaks only between its tokens.
        RawValue::from_string(json.get().replace('\n', " ")).map(Self).map_err(D::Error::custom)
    }
}

impl Params {
    pub fn values(&self) -> ciss::Result<Parameters> {
        let json = self.0.get();
        if json.starts_with('[') {
            return list(json, value_or_list).map(Parameters::List);
        }
        let mut named = BTreeMap::new();
        for (name, json) in read::<BTreeMap<String, &RawValue>>(json)? {
            named.insert(name, value_or_list(json.get())?);
        }
        Ok(Parameters::Named(named))
    }
}

fn misfit(reason: impl std::fmt::Display) -> Error {
    Error::Sql(Mistake::Parameter.saying(format!("`params`: {reason}")))
}

fn read<'a, T: Deserialize<'a>>(json: &'a str) -> ciss::Result<T> {
    serde_json::from_str(json).map_err(misfit)
}

fn list(json: &str, item: fn(&str) -> ciss::Result<Value>) -> ciss::Result<Vec<Value>> {
    read::<Vec<&RawValue>>(json)?.into_iter().map(|json| item(json.get())).collect()
}

fn value_or_list(json: &str) -> ciss::Result<Value> {
    if json.starts_with('[') { list(json, value).map(Value::List) } else { value(json) }
}

fn value(json: &str) -> ciss::Result<Value> {
    Ok(match json {
        "null" => Value::Null,
        "true" | "false" => Value::Boolean(json == "true"),
        _ if json.starts_with('"') => Value::Text(read(json)?),
        _ if json.starts_with(['[', '{']) => {
            return Err(misfit("a value is text, a number, true, false, null, or a list of those"));
        }
        _ => json.parse().map_or_else(|_| Value::Number(json.to_owned()), Value::Integer),
    })
}
