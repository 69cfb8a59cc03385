//! Text as a value of the type that its place needs.

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Date32Type, TimeUnit};
use chrono::{DateTime, NaiveDate, NaiveTime};
use datafusion::common::ScalarValue;

use super::Value;
use super::literal::is_number;
use crate::dialect::moment;
use crate::{Mistake, Result};

/// The value of the parameter `name`, with its text read as `kind`.
pub(crate) fn read_as(value: Value, kind: &DataType, name: &str) -> Result<Value> {
    match (value, kind) {
        (value, DataType::List(item)) => read_as(value, item.data_type(), name),
        (Value::List(items), _) => {
            items.into_iter().map(|item| read_as(item, kind, name)).collect::<Result<_>>().map(Value::List)
        }
        (Value::Text(text), _) if let Some(noun) = noun_of(kind) => parsed(text.trim(), kind).ok_or_else(|| {
            let shown: String = text.chars().take(60).collect();
            Mistake::BadValue.saying(format!("parameter ${name} is {shown:?}, where its place needs {noun}")).into()
        }),
        (other, _) => Ok(other),
    }
}

/// What a type is called, unless text is taken for it as it is.
fn noun_of(kind: &DataType) -> Option<&'static str> {
    Some(match kind {
        DataType::Boolean => "true or false",
        DataType::Date32 => "a date such as 2024-01-31",
        DataType::Timestamp(..) => "a time such as 2024-01-31 12:00:00",
        DataType::Time32(_) | DataType::Time64(_) => "a time of day such as 12:00:00",
        DataType::Interval(_) => "an interval such as 3 days",
        _ if kind.is_numeric() => "a number",
        _ => return None,
    })
}

fn parsed(text: &str, kind: &DataType) -> Option<Value> {
    let cast = |kind: &DataType| ScalarValue::from(text).cast_to(kind).ok();
    match kind {
        DataType::Date32 => {
            let days = moment(text, kind).ok()?.to_array().ok()?;
            days.as_primitive::<Date32Type>().value_as_date(0).map(Value::Date)
        }
        DataType::Timestamp(unit, zone) => {
            let time = match moment(text, &DataType::Timestamp(TimeUnit::Microsecond.max(*unit), zone.clone())).ok()? {
                ScalarValue::TimestampMicrosecond(micros, _) => DateTime::from_timestamp_micros(micros?)?,
                ScalarValue::TimestampNanosecond(nanos, _) => DateTime::from_timestamp_nanos(nanos?),
                _ => return None,
            };
            Some(if zone.is_some() { Value::Instant(time) } else { Value::Timestamp(time.naive_utc()) })
        }
        DataType::Time32(_) | DataType::Time64(_) => text.parse().ok().map(Value::Time),
        _ if kind.is_floating() => text.parse().ok().map(Value::Float),
        // All its digits are kept: 2.5 is not rounded for being compared with whole numbers.
        _ if kind.is_numeric() => is_number(text).then(|| Value::Number(text.to_owned())),
        _ => match cast(kind)? {
            ScalarValue::Boolean(truth) => truth.map(Value::Boolean),
            ScalarValue::IntervalMonthDayNano(Some(span)) => {
                Some(Value::Interval { months: span.months, days: span.days, nanoseconds: span.nanoseconds })
            }
            _ => None,
        },
    }
}

/// Some value of a type, for finding the types of a result.
pub(crate) fn stand_in(kind: &DataType) -> Value {
    let midnight = NaiveDate::default().and_time(NaiveTime::default());
    match kind {
        DataType::Null => Value::Null,
        DataType::List(item) => Value::List(vec![stand_in(item.data_type())]),
        DataType::Boolean => Value::Boolean(true),
        DataType::Date32 | DataType::Date64 => Value::Date(midnight.date()),
        DataType::Timestamp(_, None) => Value::Timestamp(midnight),
        DataType::Timestamp(_, Some(_)) => Value::Instant(midnight.and_utc()),
        DataType::Time32(_) | DataType::Time64(_) => Value::Time(midnight.time()),
        DataType::Interval(_) | DataType::Duration(_) => Value::Interval { months: 0, days: 1, nanoseconds: 0 },
        &DataType::Decimal128(_, scale) => Value::Number(format!("{:.*}", scale.clamp(1, 37) as usize, 1.0)),
        _ if kind.is_integer() => Value::Integer(1),
        _ if kind.is_numeric() => Value::Float(1.0),
        _ => Value::Text(String::new()),
    }
}
