//! The JSON form of an answer.

use std::collections::BTreeMap;

use arrow::datatypes::DataType;
use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Answer, AnswerColumn, Cell, Stop, TableVersion};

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

/// All the rows.
struct AllRows<'a>(&'a Answer);

impl Serialize for AllRows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(answer) = self;
        let row =
            |row| Each(move || answer.columns.iter().map(move |column| CellOf { column, row, with_estimate: true }));
        serializer.collect_seq((0..answer.row_count()).map(row))
    }
}

/// The bounds in each column's one row, by its name.
struct UnlistedGroups<'a>(&'a [AnswerColumn]);

impl Serialize for UnlistedGroups<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer
            .collect_map(self.0.iter().map(|column| (&column.name, CellOf { column, row: 0, with_estimate: false })))
    }
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct Heading<'a> {
    name: &'a str,
    /// Such as `decimal(18,2)`.
    r#type: String,
}

/// Rows of exact values and estimates.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct AnswerJson<'a> {
    columns: Vec<Heading<'a>>,
    /// A cell is a plain value where it is exact, and `{estimate, low, high}` where it is estimated.
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<Vec<Value>>))]
    rows: AllRows<'a>,
    /// Why the query stopped; null for a round that others follow.
    #[cfg_attr(feature = "openapi", schema(required))]
    stop: Option<Stop>,
    method: &'a str,
    /// Given only if the intervals hold no further than a model does.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    model_based: bool,
    confidence: f64,
    /// By column, the bounds of any group that the rows may lack; null if none can be missing.
    #[cfg_attr(feature = "openapi", schema(required, value_type = Option<BTreeMap<String, Value>>))]
    unlisted_groups: Option<UnlistedGroups<'a>>,
    rows_read: u64,
    rows_total: u64,
    blocks_read: u64,
    blocks_skipped: u64,
    blocks_total: u64,
    tables: BTreeMap<&'a str, &'a TableVersion>,
    elapsed_ms: f64,
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let headings = self.columns.iter().map(|column| Heading { name: &column.name, r#type: column.type_name() });
        let json = AnswerJson {
            columns: headings.collect(),
            rows: AllRows(self),
            stop: self.stop,
            method: self.method,
            model_based: self.is_model_based(),
            confidence: self.confidence.level(),
            unlisted_groups: self.unlisted_groups.as_deref().map(UnlistedGroups),
            rows_read: self.rows_read,
            rows_total: self.rows_total,
            blocks_read: self.blocks_read,
            blocks_skipped: self.blocks_skipped,
            blocks_total: self.blocks_total,
            tables: self.tables_by_name(),
            elapsed_ms: self.elapsed.as_micros() as f64 / 1e3,
        };
        json.serialize(serializer)
    }
}

impl Answer {
    fn tables_by_name(&self) -> BTreeMap<&str, &TableVersion> {
        self.tables.iter().map(|table| (table.name.as_str(), table)).collect()
    }

    /// What plain rows cannot say, as JSON: `stop`, `confidence`, `method`, the `version` and `seed` of each of the
    /// `tables`, and `warnings`.
    pub fn metadata_json(&self) -> String {
        let metadata = serde_json::json!({
            "stop": self.stop,
            "confidence": self.confidence.level(),
            "method": self.method,
            "tables": self.tables_by_name(),
            "warnings": self.warnings(),
        });
        metadata.to_string()
    }
}

#[cfg(feature = "openapi")]
mod openapi {
    use utoipa::openapi::{RefOr, Schema};
    use utoipa::{PartialSchema, ToSchema};

    use super::{Answer, AnswerJson};

    impl PartialSchema for Answer {
        fn schema() -> RefOr<Schema> {
            AnswerJson::schema()
        }
    }

    impl ToSchema for Answer {
        fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
            AnswerJson::schemas(schemas);
        }
    }
}
