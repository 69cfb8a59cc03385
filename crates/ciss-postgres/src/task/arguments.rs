//! The values of parameters, from the wire to the engine.

use std::sync::Arc;

use chrono::DateTime;
use ciss::arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};
use serde::{Deserialize, Serialize};

use crate::failure::{Result, State};
use crate::values::{Base, Format, Type, Value, Zone, utf8};

/// A parameter's value as the client sent it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Argument {
    pub kind: Type,
    pub format: Format,
    pub bytes: Option<Vec<u8>>,
}

impl Argument {
    pub fn value(&self, zone: Zone) -> Result<Value> {
        self.bytes.as_ref().map_or(Ok(Value::Null), |bytes| Value::read(bytes, self.kind, self.format, zone))
    }

    pub fn for_engine(&self, zone: Zone) -> Result<ciss::Value> {
        let value = self.value(zone)?;
        // A time with no offset is read in the statement's zone, as it would be in quotes.
        if let (Type::Plain(Base::TimestampTz), Format::Text, Some(bytes)) = (self.kind, self.format, &self.bytes)
            && !Value::has_offset(utf8(bytes)?)
        {
            return Ok(utf8(bytes)?.into());
        }
        engine_value(&value, self.kind.base())
    }
}

fn engine_value(value: &Value, base: Base) -> Result<ciss::Value> {
    let out_of_range = || State::BadDate.because("a parameter's date or time is out of range");
    Ok(match *value {
        Value::Null => ciss::Value::Null,
        Value::Bool(truth) => truth.into(),
        Value::Int(number) => number.into(),
        Value::Float(number) => number.into(),
        Value::Decimal(decimal) => ciss::Value::Number(decimal.to_string()),
        Value::Text(_) | Value::Object(..) => value.text().into(),
        Value::Bytes(_) => return Err(State::Unsupported.because("not supported: parameters of type bytea")),
        Value::Moment(micros) => {
            let instant = DateTime::from_timestamp_micros(micros).ok_or_else(out_of_range)?;
            match base {
                Base::Date => instant.date_naive().into(),
                Base::Time => instant.time().into(),
                Base::Timestamp => instant.naive_utc().into(),
                _ => instant.into(),
            }
        }
        Value::Interval { months, days, micros } => {
            ciss::Value::Interval { months, days, nanoseconds: micros.checked_mul(1000).ok_or_else(out_of_range)? }
        }
        Value::List(_) => {
            ciss::Value::List(value.items().iter().map(|item| engine_value(item, base)).collect::<Result<_>>()?)
        }
    })
}

/// The type that the engine is told a parameter will have, if the client has declared one.
pub(super) fn engine_type(kind: Type) -> Option<DataType> {
    let item = match kind.base() {
        Base::Unknown => return None,
        Base::Bool => DataType::Boolean,
        base if base.is_integer() => DataType::Int64,
        Base::Numeric => DataType::Decimal128(18, 3),
        Base::Float4 | Base::Float8 => DataType::Float64,
        Base::Date => DataType::Date32,
        Base::Time => DataType::Time64(TimeUnit::Microsecond),
        Base::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
        Base::TimestampTz => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        Base::Interval => DataType::Interval(IntervalUnit::MonthDayNano),
        _ => DataType::Utf8,
    };
    Some(if kind.plain().is_some() { item } else { DataType::List(Arc::new(Field::new_list_field(item, true))) })
}
