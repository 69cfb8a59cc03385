//! The names and columns of the catalogue's relations.

use std::sync::LazyLock;

use super::Row;
use crate::values::{Base, Field, Type, Value};

pub(super) const PG_CATALOG: &str = "pg_catalog";

pub(super) struct Definition {
    pub schema: &'static str,
    pub name: &'static str,
    pub oid: u32,
    pub fields: Vec<Field>,
    /// The query that fills it, if one does.
    pub query: Option<&'static str>,
}

/// The entries of a file, each ended by a semicolon, without the comments before them.
fn entries(file: &'static str) -> impl Iterator<Item = &'static str> {
    let without_comments = |mut entry: &'static str| {
        while let Some((_, rest)) = entry.trim_start().strip_prefix("--").and_then(|comment| comment.split_once('\n')) {
            entry = rest;
        }
        entry.trim()
    };
    file.split(";\n").map(without_comments).filter(|entry| !entry.is_empty())
}

static DEFINITIONS: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    let read = |entry| Definition::read(entry).expect("the tests read every entry");
    entries(include_str!("relations.txt")).map(read).collect()
});

impl Definition {
    pub fn all() -> &'static [Self] {
        &DEFINITIONS
    }

    pub fn find(schema: Option<&str>, name: &str) -> Option<&'static Self> {
        Self::all().iter().find(|known| known.name == name && known.schema == schema.unwrap_or(PG_CATALOG))
    }

    fn read(entry: &'static str) -> Option<Self> {
        let mut words = entry.split_whitespace();
        let full_name = words.next()?;
        let (schema, name) = full_name.split_once('.')?;
        let oid = words.next()?.parse().ok()?;
        let mut fields = Vec::new();
        let mut untyped = Vec::new();
        for word in words {
            let Some((column, kind)) = word.split_once(':') else {
                untyped.push(word);
                continue;
            };
            let kind = Type::named(kind)?;
            fields.extend(untyped.drain(..).chain([column]).map(|column| Field::new(column, kind)));
        }
        let query_in =
            |entry: &'static str| entry.strip_prefix("INSERT INTO ")?.strip_prefix(full_name)?.strip_prefix('\n');
        Some(Self { schema, name, oid, fields, query: entries(include_str!("contents.sql")).find_map(query_in) })
    }

    /// Postgres numbers its views after its tables.
    pub fn is_view(&self) -> bool {
        self.oid >= 12_000
    }

    pub fn place_of(&self, column: &str) -> usize {
        self.fields.iter().position(|field| field.name == column).expect("the tests fill every relation")
    }

    /// A row with these values. The tables have false, zero or an empty letter elsewhere, and the views NULL.
    pub fn row<'a>(&self, values: impl IntoIterator<Item = (&'a str, Value)>) -> Row {
        let default = |field: &Field| match field.kind.plain() {
            Some(Base::Bool) => false.into(),
            _ if self.is_view() => Value::Null,
            Some(Base::RegProc) => Value::Object(0, "-".into()),
            Some(base) if base.is_integer() => 0.into(),
            Some(Base::Float4) => 0.0.into(),
            Some(Base::Char) => "".into(),
            _ => Value::Null,
        };
        let mut row: Row = self.fields.iter().map(default).collect();
        for (column, value) in values {
            row[self.place_of(column)] = value;
        }
        row
    }
}
