//! Column types, and the 64-bit keys that stand for their values.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, PrimitiveArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::*;
use serde::{Deserialize, Serialize};

/// The key of NULL. No value has it.
pub const NULL_KEY: i64 = i64::MIN;

/// A named column of a table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// The name as it was loaded.
    pub name: String,
    /// The type of its values.
    #[serde(flatten)]
    pub kind: ColumnType,
}

/// The types that a table can hold, each with its key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ColumnType {
    /// Keyed 0 and 1.
    Boolean,
    /// Its own key.
    Integer,
    /// Keyed by the unscaled digits.
    Decimal {
        /// Digits in all.
        precision: u8,
        /// Digits after the point.
        scale: i8,
    },
    /// Keyed by [`float_key`].
    Float,
    /// Keyed by days since 1970.
    Date,
    /// Keyed by ticks since 1970.
    Timestamp {
        /// Decimal places of a second in one tick: 0, 3, 6 or 9.
        places: u8,
        /// The zone that values are shown in.
        zone: Option<String>,
    },
    /// Keyed by dictionary code. Codes alone do not sort like their values.
    Text,
}

impl ColumnType {
    /// The column type that holds an Arrow type unchanged.
    pub fn of(data_type: &DataType) -> Option<Self> {
        Some(match data_type {
            DataType::Boolean => Self::Boolean,
            DataType::Int64 => Self::Integer,
            &DataType::Decimal128(precision, scale) => Self::Decimal { precision, scale },
            DataType::Float64 => Self::Float,
            DataType::Date32 => Self::Date,
            DataType::Timestamp(unit, zone) => {
                let places = match unit {
                    TimeUnit::Second => 0,
                    TimeUnit::Millisecond => 3,
                    TimeUnit::Microsecond => 6,
                    TimeUnit::Nanosecond => 9,
                };
                Self::Timestamp { places, zone: zone.as_deref().map(str::to_owned) }
            }
            DataType::Utf8 | DataType::Utf8View => Self::Text,
            _ => return None,
        })
    }

    /// The Arrow type that reads return.
    pub fn arrow(&self) -> DataType {
        match self {
            Self::Boolean => DataType::Boolean,
            Self::Integer => DataType::Int64,
            &Self::Decimal { precision, scale } => DataType::Decimal128(precision, scale),
            Self::Float => DataType::Float64,
            Self::Date => DataType::Date32,
            Self::Timestamp { places, zone } => {
                let unit = match places {
                    0 => TimeUnit::Second,
                    3 => TimeUnit::Millisecond,
                    6 => TimeUnit::Microsecond,
                    _ => TimeUnit::Nanosecond,
                };
                DataType::Timestamp(unit, zone.as_deref().map(Arc::from))
            }
            Self::Text => DataType::Utf8View,
        }
    }

    /// Whether the column can be summed.
    pub fn is_numeric(&self) -> bool {
        matches!(self, Self::Integer | Self::Decimal { .. } | Self::Float)
    }

    /// How many summed units make one unit of value: 100 for cents.
    pub fn units(&self) -> f64 {
        match self {
            &Self::Decimal { scale, .. } => 10f64.powi(scale.into()),
            _ => 1.0,
        }
    }

    /// The values that `keys` stand for. Text gives its codes, which only a dictionary can turn into values.
    pub fn array(&self, keys: Vec<i64>) -> ArrayRef {
        let nulls = keys
            .contains(&NULL_KEY)
            .then(|| NullBuffer::new(BooleanBuffer::collect_bool(keys.len(), |row| keys[row] != NULL_KEY)));
        let value = |key: i64| if key == NULL_KEY { 0 } else { key };
        match self.arrow() {
            DataType::Boolean => {
                Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(keys.len(), |row| keys[row] == 1), nulls))
            }
            kind @ DataType::Decimal128(..) => build::<Decimal128Type>(keys, nulls, kind, |key| value(key).into()),
            kind @ DataType::Float64 => build::<Float64Type>(keys, nulls, kind, |key| key_float(value(key))),
            kind @ DataType::Date32 => build::<Date32Type>(keys, nulls, kind, |key| key as i32),
            kind @ DataType::Timestamp(unit, _) => match unit {
                TimeUnit::Second => build::<TimestampSecondType>(keys, nulls, kind, value),
                TimeUnit::Millisecond => build::<TimestampMillisecondType>(keys, nulls, kind, value),
                TimeUnit::Microsecond => build::<TimestampMicrosecondType>(keys, nulls, kind, value),
                TimeUnit::Nanosecond => build::<TimestampNanosecondType>(keys, nulls, kind, value),
            },
            _ => build::<Int64Type>(keys, nulls, DataType::Int64, value),
        }
    }
}

fn build<T: ArrowPrimitiveType>(
    keys: Vec<i64>,
    nulls: Option<NullBuffer>,
    kind: DataType,
    value: impl Fn(i64) -> T::Native,
) -> ArrayRef {
    let values: Vec<T::Native> = keys.into_iter().map(value).collect();
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(kind))
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean => f.write_str("boolean"),
            Self::Integer => f.write_str("integer"),
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            Self::Float => f.write_str("float"),
            Self::Date => f.write_str("date"),
            Self::Timestamp { .. } => f.write_str("timestamp"),
            Self::Text => f.write_str("text"),
        }
    }
}

/// A key that sorts like the float: −0 (key −1) just below 0, and every NaN as one key above infinity.
#[inline]
pub fn float_key(value: f64) -> i64 {
    const NAN_BITS: i64 = 0x7ff8 << 48;
    flip_negative(if value.is_nan() { NAN_BITS } else { value.to_bits() as i64 })
}

/// The inverse of [`float_key`].
#[inline]
pub fn key_float(key: i64) -> f64 {
    f64::from_bits(flip_negative(key) as u64)
}

#[inline]
fn flip_negative(bits: i64) -> i64 {
    bits ^ (((bits >> 63) as u64) >> 1) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn float_keys_sort_like_sql_and_round_trip() {
        let ascending = [f64::NEG_INFINITY, -1.5, -1e-300, -0.0, 0.0, 5e-324, 2.0, f64::INFINITY, -f64::NAN];
        let keys = ascending.map(float_key);
        assert!(keys.is_sorted_by(|a, b| a < b) && keys[0] > NULL_KEY);
        for (key, value) in keys.into_iter().zip(ascending).take(8) {
            assert_eq!(key_float(key).to_bits(), value.to_bits());
        }
    }
}
