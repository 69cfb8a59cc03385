//! What an AT clause asks for.

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::ScalarValue;

use crate::syntax::at::AtUnit;
use crate::{Result, SqlError};

/// Which version of a table is meant.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Moment {
    /// The present one.
    Latest,
    /// The one with this number.
    Version(u64),
    /// The one with this tag.
    Tag(String),
    /// The one that the table had at this many microseconds since 1970.
    Time(i64),
}

impl Moment {
    /// The moment for a unit, and the value of what follows it if that is a constant.
    pub(crate) fn new(unit: AtUnit, value: Option<ScalarValue>) -> Result<Self> {
        let value = value.unwrap_or(ScalarValue::Null);
        let (moment, example) = match unit {
            AtUnit::Version => {
                (number_in(&value).map(Self::Version), "VERSION takes a whole number, as in AT (VERSION => 6)")
            }
            AtUnit::Tag => {
                let name = value.try_as_str().flatten().map(String::from);
                (name.map(Self::Tag), "TAG takes a name in single quotes, as in AT (TAG => 'close')")
            }
            AtUnit::Timestamp => (
                micros_in(&value).map(Self::Time),
                "TIMESTAMP takes a time, as in AT (TIMESTAMP => '2024-04-02 17:00:00')",
            ),
        };
        moment.ok_or_else(|| SqlError::Invalid(example.into()))
    }
}

fn number_in(value: &ScalarValue) -> Option<u64> {
    let is_whole = value.data_type().is_integer() || value.try_as_str().is_some();
    match value.cast_to(&DataType::UInt64) {
        Ok(ScalarValue::UInt64(number)) if is_whole => number,
        _ => None,
    }
}

/// A time without a zone is in UTC, as the history's are.
fn micros_in(value: &ScalarValue) -> Option<i64> {
    let is_time = value.data_type().is_temporal() || value.try_as_str().is_some();
    match value.cast_to(&DataType::Timestamp(TimeUnit::Microsecond, None)) {
        Ok(ScalarValue::TimestampMicrosecond(micros, _)) if is_time => micros,
        _ => None,
    }
}
