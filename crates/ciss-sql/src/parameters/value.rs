//! The values that a caller gives for a statement's parameters.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use serde::{Deserialize, Serialize};

/// The value of one parameter. Its serialised form is for passing it to another process, and loses nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Value {
    /// SQL's NULL.
    Null,
    /// True or false.
    Boolean(bool),
    /// A whole number.
    Integer(i64),
    /// A number as SQL would spell it, such as `-12.50`, with all its digits. One with an exponent is a float.
    Number(String),
    /// A float.
    Float(#[serde(with = "bits")] f64),
    /// Text, which is read as the type that its place needs.
    Text(String),
    /// A date.
    Date(NaiveDate),
    /// A time of day.
    Time(NaiveTime),
    /// A timestamp without a zone.
    Timestamp(NaiveDateTime),
    /// A timestamp with one.
    Instant(DateTime<Utc>),
    /// A length of time.
    Interval {
        /// Its months.
        months: i32,
        /// Its days.
        days: i32,
        /// The rest.
        nanoseconds: i64,
    },
    /// The items of `IN (?)` or `= ANY(?)`, or the shares of a quantile.
    List(Vec<Value>),
}

/// JSON has no NaN or infinity.
mod bits {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(value.to_bits())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        u64::deserialize(deserializer).map(f64::from_bits)
    }
}

impl Value {
    /// Whether it is or holds text, whose meaning depends on its place.
    pub(crate) fn has_text(&self) -> bool {
        match self {
            Self::List(items) => items.iter().any(Self::has_text),
            other => matches!(other, Self::Text(_)),
        }
    }
}

macro_rules! values_from {
    ($($kind:ty => $variant:ident),*) => {
        $(impl From<$kind> for Value {
            fn from(value: $kind) -> Self {
                Self::$variant(value.into())
            }
        })*
    };
}

values_from!(bool => Boolean, i32 => Integer, i64 => Integer, f64 => Float, &str => Text, String => Text);
values_from!(NaiveDate => Date, NaiveTime => Time, NaiveDateTime => Timestamp, DateTime<Utc> => Instant);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

/// The values of a statement's parameters. The default is none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Parameters {
    /// One for each parameter, in order. Named ones are in the order of their first use.
    List(Vec<Value>),
    /// By name, without the `$` and in any letter case. `$1` is named `1`. Those that the statement lacks are ignored.
    Named(BTreeMap<String, Value>),
}

impl Parameters {
    /// No values.
    pub const NONE: Self = Self::List(Vec::new());

    /// Values in order.
    pub fn list(values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::List(values.into_iter().map(Into::into).collect())
    }

    /// Values by name.
    pub fn named(values: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>) -> Self {
        Self::Named(values.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }

    /// The same values by name, for a part of a statement that may use only some of them.
    #[must_use]
    pub fn by_name(&self) -> Self {
        match self {
            Self::List(values) => Self::named((1usize..).map(|place| place.to_string()).zip(values.iter().cloned())),
            Self::Named(_) => self.clone(),
        }
    }
}

impl Default for Parameters {
    fn default() -> Self {
        Self::NONE
    }
}
