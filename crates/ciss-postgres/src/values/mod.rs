//! Values as Postgres has them, and their two forms on the wire.

mod binary;
mod columns;
mod decimal;
mod parsing;
mod text;
mod types;

use std::cmp::Ordering;
use std::sync::Arc;

pub(crate) use ciss::arrow::array::timezone::Tz as Zone;
use serde::{Deserialize, Serialize};

pub(crate) use self::binary::take_cell;
pub(crate) use self::columns::{ColumnReader, field_for, type_for};
pub(crate) use self::decimal::Decimal;
pub(crate) use self::types::{Base, Field, Type};
use crate::failure::{Result, State};

const MICROS_A_DAY: i64 = 86_400_000_000;

/// A value, whose [`Type`] is kept beside it.
#[derive(Debug, Clone)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Decimal(Decimal),
    Text(Arc<str>),
    Bytes(Arc<[u8]>),
    /// Microseconds since 1970 or, for a time of day, since midnight. A date is its midnight.
    Moment(i64),
    Interval {
        months: i32,
        days: i32,
        micros: i64,
    },
    /// The number of a table, type, schema or role, with its name.
    Object(u32, Arc<str>),
    /// The items of an array, or the fields of a record.
    List(Arc<[Value]>),
}

/// How a value is written on the wire.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Format {
    Text = 0,
    Binary = 1,
}

/// The formats of some values: none for all text, one for all alike, or one for each.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Formats(Vec<Format>);

impl Formats {
    pub fn all(format: Format) -> Self {
        Self(vec![format])
    }

    pub fn from_codes(codes: &[i16], values: usize) -> Result<Self> {
        if codes.len() > 1 && codes.len() != values {
            return Err(State::Protocol.because(format!("{} formats are given for {values} values", codes.len())));
        }
        let format = |code: &i16| match code {
            0 => Ok(Format::Text),
            1 => Ok(Format::Binary),
            _ => Err(State::BadValue.because(format!("there is no format {code}; 0 is text and 1 is binary"))),
        };
        codes.iter().map(format).collect::<Result<_>>().map(Self)
    }

    pub fn at(&self, place: usize) -> Format {
        self.0.get(place).or(self.0.first()).copied().unwrap_or(Format::Text)
    }
}

impl Value {
    pub fn read(bytes: &[u8], kind: Type, format: Format, zone: Zone) -> Result<Self> {
        match format {
            Format::Text => Self::parse(utf8(bytes)?, kind, zone),
            Format::Binary => Self::from_binary(bytes, kind),
        }
    }

    /// Appends its length and then its bytes, as a row holds them.
    pub fn write(&self, kind: Type, format: Format, zone: Zone, out: &mut Vec<u8>) -> Result<()> {
        if self.is_null() {
            out.extend((-1_i32).to_be_bytes());
            return Ok(());
        }
        let start = out.len();
        out.extend([0; 4]);
        match (self, format) {
            (Self::Text(text), Format::Text) => out.extend(text.bytes()),
            (_, Format::Text) => out.extend(self.to_text(kind, zone).bytes()),
            (_, Format::Binary) => self.write_binary(kind, zone, out)?,
        }
        let length = (out.len() - start - 4) as u32;
        out[start..start + 4].copy_from_slice(&length.to_be_bytes());
        Ok(())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    pub fn int(&self) -> Option<i64> {
        match *self {
            Self::Int(number) => Some(number),
            Self::Object(oid, _) => Some(oid.into()),
            _ => None,
        }
    }

    pub fn float(&self) -> Option<f64> {
        match *self {
            Self::Float(number) => Some(number),
            Self::Decimal(decimal) => decimal.to_string().parse().ok(),
            _ => self.int().map(|number| number as f64),
        }
    }

    /// Its text, which is empty if it is of another kind.
    pub fn text(&self) -> &str {
        if let Self::Text(text) | Self::Object(_, text) = self { text } else { "" }
    }

    /// Its items, which are none if it is of another kind.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }
}

pub(crate) fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|error| {
        State::BadEncoding.because(format!("the text is not UTF-8 after byte {}", error.valid_up_to()))
    })
}

/// The order of values of one type, with NULL last.
impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Null, _) | (_, Self::Null) => self.is_null().cmp(&other.is_null()),
            (Self::Bool(left), Self::Bool(right)) => left.cmp(right),
            (Self::Text(left), Self::Text(right)) => left.cmp(right),
            (Self::Bytes(left), Self::Bytes(right)) => left.cmp(right),
            (Self::Moment(left), Self::Moment(right)) => left.cmp(right),
            (Self::List(left), Self::List(right)) => left.cmp(right),
            (Self::Interval { .. }, _) => self.span().cmp(&other.span()),
            _ => match (self.int(), other.int()) {
                (Some(left), Some(right)) => left.cmp(&right),
                _ => self.float().unwrap_or(f64::NAN).total_cmp(&other.float().unwrap_or(f64::NAN)),
            },
        }
    }
}

impl Value {
    fn span(&self) -> Option<i128> {
        let &Self::Interval { months, days, micros } = self else { return None };
        Some((i128::from(months) * 30 + i128::from(days)) * i128::from(MICROS_A_DAY) + i128::from(micros))
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

macro_rules! values_from {
    ($($source:ty => $variant:ident),*) => {
        $(impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        })*
    };
}

values_from!(bool => Bool, i16 => Int, i32 => Int, u32 => Int, i64 => Int, f64 => Float, &str => Text, String => Text);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
