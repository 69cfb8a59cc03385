//! Arrow's columns as Postgres's values.

use ciss::arrow::array::{Array, ArrayRef, AsArray};
use ciss::arrow::compute::{CastOptions, cast_with_options};
use ciss::arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, DurationMicrosecondType, Float64Type, Int16Type, Int32Type, Int64Type,
    IntervalMonthDayNanoType, IntervalUnit, Time64MicrosecondType, TimeUnit, TimestampMicrosecondType,
};

use super::{Base, Decimal, Field, MICROS_A_DAY, Type, Value};
use crate::failure::{Result, State};

/// The type that a column is sent as.
pub(crate) fn type_for(kind: &DataType) -> Type {
    use DataType::*;
    Type::Plain(match kind {
        List(item) | LargeList(item) if !item.data_type().is_nested() => {
            return Type::Array(type_for(item.data_type()).base());
        }
        Dictionary(_, values) => return type_for(values),
        Boolean => Base::Bool,
        Int8 | Int16 | UInt8 => Base::Int2,
        Int32 | UInt16 => Base::Int4,
        _ if kind.is_integer() => Base::Int8,
        _ if kind.is_floating() => Base::Float8,
        Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) => Base::Numeric,
        Date32 | Date64 => Base::Date,
        Time32(_) | Time64(_) => Base::Time,
        Timestamp(_, None) => Base::Timestamp,
        Timestamp(_, Some(_)) => Base::TimestampTz,
        Interval(_) | Duration(_) => Base::Interval,
        Binary | LargeBinary | BinaryView => Base::Bytea,
        _ => Base::Text,
    })
}

pub(crate) fn field_for(name: impl Into<String>, kind: &DataType) -> Field {
    let digits = match *kind {
        DataType::Decimal128(precision, scale) => u8::try_from(scale).ok().map(|scale| (precision, scale)),
        _ => None,
    };
    Field { digits, ..Field::new(name, type_for(kind)) }
}

/// A column in one of the few Arrow types that values are read from.
pub(crate) struct ColumnReader {
    array: ArrayRef,
    /// The reader of a list's items.
    items: Option<Box<Self>>,
}

impl ColumnReader {
    pub fn new(array: &ArrayRef, kind: Type) -> Result<Self> {
        use DataType::*;
        if let (Type::Array(item), Some(lists)) = (kind, array.as_list_opt::<i32>()) {
            return Ok(Self { array: array.clone(), items: Some(Box::new(Self::new(lists.values(), item.into())?)) });
        }
        let wanted = match (kind.base(), array.data_type()) {
            (Base::Bool, _) => Boolean,
            (Base::Int2, _) => Int16,
            (Base::Int4, _) => Int32,
            (Base::Int8, _) => Int64,
            (Base::Float8, _) => Float64,
            (Base::Numeric, own @ Decimal128(_, 0..)) => own.clone(),
            (Base::Numeric, &(Decimal32(_, scale) | Decimal64(_, scale) | Decimal256(_, scale))) => {
                Decimal128(38, scale.max(0))
            }
            (Base::Numeric, own) if !own.is_floating() => Decimal128(38, 0),
            (Base::Date, _) => Date32,
            (Base::Time, _) => Time64(TimeUnit::Microsecond),
            (Base::Timestamp | Base::TimestampTz, Timestamp(_, zone)) => Timestamp(TimeUnit::Microsecond, zone.clone()),
            (Base::Timestamp | Base::TimestampTz, _) => Timestamp(TimeUnit::Microsecond, None),
            (Base::Interval, Duration(_)) => Duration(TimeUnit::Microsecond),
            (Base::Interval, _) => Interval(IntervalUnit::MonthDayNano),
            (Base::Bytea, _) => Binary,
            _ => Utf8View,
        };
        let strictly = CastOptions { safe: false, ..CastOptions::default() };
        let unsendable = |_| State::Unsupported.because(format!("a column of the answer cannot be sent as {kind}"));
        Ok(Self { array: cast_with_options(array, &wanted, &strictly).map_err(unsendable)?, items: None })
    }

    pub fn value(&self, row: usize) -> Value {
        let array = &self.array;
        if array.is_null(row) {
            return Value::Null;
        }
        if let Some(items) = &self.items {
            let offsets = array.as_list::<i32>().value_offsets();
            return (offsets[row]..offsets[row + 1]).map(|item| items.value(item as usize)).collect();
        }
        match *array.data_type() {
            DataType::Boolean => array.as_boolean().value(row).into(),
            DataType::Int16 => array.as_primitive::<Int16Type>().value(row).into(),
            DataType::Int32 => array.as_primitive::<Int32Type>().value(row).into(),
            DataType::Int64 => array.as_primitive::<Int64Type>().value(row).into(),
            DataType::Float64 => array.as_primitive::<Float64Type>().value(row).into(),
            DataType::Decimal128(_, scale) => {
                Value::Decimal(Decimal { units: array.as_primitive::<Decimal128Type>().value(row), scale: scale as u8 })
            }
            DataType::Date32 => {
                Value::Moment(i64::from(array.as_primitive::<Date32Type>().value(row)).saturating_mul(MICROS_A_DAY))
            }
            DataType::Time64(_) => Value::Moment(array.as_primitive::<Time64MicrosecondType>().value(row)),
            DataType::Timestamp(..) => Value::Moment(array.as_primitive::<TimestampMicrosecondType>().value(row)),
            DataType::Duration(_) => {
                let micros = array.as_primitive::<DurationMicrosecondType>().value(row);
                Value::Interval { months: 0, days: (micros / MICROS_A_DAY) as i32, micros: micros % MICROS_A_DAY }
            }
            DataType::Interval(_) => {
                let span = array.as_primitive::<IntervalMonthDayNanoType>().value(row);
                Value::Interval { months: span.months, days: span.days, micros: span.nanoseconds / 1000 }
            }
            DataType::Binary => Value::Bytes(array.as_binary::<i32>().value(row).into()),
            _ => array.as_string_view().value(row).into(),
        }
    }
}
