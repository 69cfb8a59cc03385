//! A column's type and the way that its values were written.

use std::fmt;

use arrow::datatypes::{DataType, Field};
use serde::{Deserialize, Serialize};

use crate::{DateOrder, DebitSign, DecimalMark};

/// The habits that later files of a table are read by.
pub(crate) const DASH_FOR_ZERO: &str = "a dash for zero";
pub(crate) const PERCENTAGES: &str = "percentages";
pub(crate) const NO_VALUES: &str = "no values yet";
pub(crate) const CUT_TO_MICROSECONDS: &str = "cut to microseconds";

/// What a load learned about a column. A table keeps it, so that later files are read the same way.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ColumnFormat {
    /// The column's name.
    pub name: String,
    /// The stored type.
    #[serde(rename = "type", with = "type_text")]
    pub data_type: DataType,
    /// The decimal mark, if any value depended on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decimal_mark: Option<DecimalMark>,
    /// The order of day and month, if any value depended on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date_order: Option<DateOrder>,
    /// The sign of amounts marked DR, if any was marked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub debit: Option<DebitSign>,
    /// Other habits of the column, in words, such as "a dash for zero".
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub habits: Vec<String>,
}

impl ColumnFormat {
    /// The format of a column that came with a type, and so was never text.
    pub fn of(field: &Field) -> Self {
        Self {
            name: field.name().clone(),
            data_type: field.data_type().clone(),
            decimal_mark: None,
            date_order: None,
            debit: None,
            habits: Vec::new(),
        }
    }

    /// Takes on whatever another file has shown of the column and this format leaves open.
    pub fn learn(&mut self, other: &Self) {
        self.decimal_mark = self.decimal_mark.or(other.decimal_mark);
        self.date_order = self.date_order.or(other.date_order);
        self.debit = self.debit.or(other.debit);
        self.habits.retain(|habit| habit != NO_VALUES || other.has_habit(NO_VALUES));
        for habit in other.habits.iter().filter(|habit| *habit != NO_VALUES) {
            if !self.has_habit(habit) {
                self.habits.push(habit.clone());
            }
        }
    }

    /// Whether it is text only for want of any value, so that its first values settle its type.
    pub fn is_untyped(&self) -> bool {
        self.has_habit(NO_VALUES)
    }

    pub(crate) fn has_habit(&self, habit: &str) -> bool {
        self.habits.iter().any(|known| known == habit)
    }
}

/// The format in words, such as `decimal comma, a dash for zero`; empty if there is nothing to say.
impl fmt::Display for ColumnFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = self.decimal_mark.map(|mark| match mark {
            DecimalMark::Point => "decimal point",
            DecimalMark::Comma => "decimal comma",
        });
        let order = self.date_order.map(|order| match order {
            DateOrder::Dmy => "day first",
            DateOrder::Mdy => "month first",
            DateOrder::Ymd => "year first",
        });
        let debit = self.debit.map(|sign| match sign {
            DebitSign::Negative => "DR is negative",
            DebitSign::Positive => "CR is negative",
        });
        let words: Vec<&str> =
            mark.into_iter().chain(order).chain(debit).chain(self.habits.iter().map(String::as_str)).collect();
        f.pad(&words.join(", "))
    }
}

mod type_text {
    use arrow::datatypes::DataType;
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(data_type: &DataType, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(data_type)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<DataType, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}
