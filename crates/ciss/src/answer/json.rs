//! The JSON form of an answer.

use arrow::datatypes::DataType;
use serde::ser::{Error, SerializeMap};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Answer, AnswerColumn, Cell};

/// A sequence that is made as it is written.
struct Each<F>(F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Each<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// The same for a map.
struct Named<F>(F);

impl<F: Fn() -> I, I: Iterator<Item = (K, V)>, K: Serialize, V: Serialize> Serialize for Named<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0())
    }
}

/// A value's text, written as the JSON value that its type calls for.
struct Plain<'a>(Option<&'a str>, &'a DataType);

impl Serialize for Plain<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.0, self.1) {
            (None, _) => serializer.serialize_none(),
            (Some(text), DataType::Boolean) => serializer.serialize_bool(text == "true"),
            // JSON has no number for these.
            (Some("inf"), kind) if kind.is_floating() => serializer.serialize_str("Infinity"),
            (Some("-inf"), kind) if kind.is_floating() => serializer.serialize_str("-Infinity"),
            // Passing a number through as text keeps all the digits of a decimal.
            (Some(text), kind) if kind.is_numeric() && text != "NaN" => {
                serde_json::from_str::<&RawValue>(text).map_err(S::Error::custom)?.serialize(serializer)
            }
            (Some(text), _) => serializer.serialize_str(text),
        }
    }
}

struct CellOf<'a> {
    column: &'a AnswerColumn,
    row: usize,
    with_estimate: bool,
}

impl Serialize for CellOf<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let kind = self.column.values.data_type();
        match self.column.cell(self.row) {
            Cell::Null => serializer.serialize_none(),
            _ if !self.column.items.is_empty() => {
                serializer.collect_seq(self.column.items.iter().map(|column| CellOf { column, ..*self }))
            }
            Cell::Exact(text) => Plain(Some(&text), kind).serialize(serializer),
            Cell::Estimated { estimate, low, high } => {
                let parts = [("estimate", &estimate), ("low", &low), ("high", &high)];
                let parts = parts.into_iter().skip(usize::from(!self.with_estimate));
                serializer.collect_map(parts.map(|(name, text)| (name, Plain(text.as_deref(), kind))))
            }
        }
    }
}

/// A row as an object, with the columns' names for keys.
pub(super) fn named_row(columns: &[AnswerColumn], row: usize) -> impl Serialize {
    Named(move || columns.iter().map(move |column| (&column.name, CellOf { column, row, with_estimate: true })))
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let heading = |column: &AnswerColumn| serde_json::json!({ "name": column.name, "type": column.type_name() });
        let row = |row: usize| {
            Each(move || self.columns.iter().map(move |column| CellOf { column, row, with_estimate: true }))
        };
        let unlisted = self.unlisted_groups.as_ref().map(|columns| {
            Named(move || columns.iter().map(|column| (&column.name, CellOf { column, row: 0, with_estimate: false })))
        });
        let mut map = serializer.serialize_map(Some(13 + usize::from(self.is_model_based())))?;
        map.serialize_entry("columns", &Each(|| self.columns.iter().map(heading)))?;
        map.serialize_entry("rows", &Each(|| (0..self.row_count()).map(row)))?;
        map.serialize_entry("stop", &self.stop)?;
        map.serialize_entry("method", self.method)?;
        if self.is_model_based() {
            map.serialize_entry("model_based", &true)?;
        }
        map.serialize_entry("confidence", &self.confidence.level())?;
        map.serialize_entry("unlisted_groups", &unlisted)?;
        map.serialize_entry("rows_read", &self.rows_read)?;
        map.serialize_entry("rows_total", &self.rows_total)?;
        map.serialize_entry("blocks_read", &self.blocks_read)?;
        map.serialize_entry("blocks_skipped", &self.blocks_skipped)?;
        map.serialize_entry("blocks_total", &self.blocks_total)?;
        map.serialize_entry("tables", &Named(|| self.tables.iter().map(|table| (&table.name, table))))?;
        map.serialize_entry("elapsed_ms", &(self.elapsed.as_micros() as f64 / 1e3))?;
        map.end()
    }
}
