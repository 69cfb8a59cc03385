//! A layout's columns: by their names, and in the types of the readers.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use ciss_block_store::Layout;
use ciss_ingest::ColumnFormat;
use ciss_plan::{Column, ColumnType};

use crate::{Error, Result};

/// The places of some columns, each once.
pub(crate) fn columns_named(layout: &Layout, names: &[String]) -> Result<Vec<usize>> {
    let mut columns = Vec::new();
    for name in names {
        let column = layout.column_named(name.trim()).ok_or_else(|| {
            let known: Vec<&str> = layout.columns.iter().map(|column| column.name.as_str()).collect();
            Error::Invalid(format!("there is no column {name:?}; there are: {}", known.join(", ")))
        })?;
        if !columns.contains(&column) {
            columns.push(column);
        }
    }
    Ok(columns)
}

pub(crate) fn names_of(layout: &Layout, columns: &[usize]) -> Vec<String> {
    columns.iter().map(|&column| layout.columns[column].name.clone()).collect()
}

/// A table's schema as the readers name its types.
pub(crate) fn ingest_schema(schema: &Schema) -> SchemaRef {
    let field = |field: &Arc<Field>| Field::new(field.name(), ingest_type(field.data_type()), true);
    Arc::new(Schema::new(schema.fields().iter().map(field).collect::<Vec<_>>()))
}

pub(crate) fn ingest_type(kind: &DataType) -> DataType {
    if *kind == DataType::Utf8View { DataType::Utf8 } else { kind.clone() }
}

pub(crate) fn column_of(format: &ColumnFormat) -> Result<Column> {
    let kind = ColumnType::of(&format.data_type);
    let kind = kind.ok_or_else(|| {
        Error::Invalid(format!("column {:?} has type {}, which cannot be stored", format.name, format.data_type))
    })?;
    Ok(Column { name: format.name.clone(), kind })
}

pub(crate) fn keeps_keys(old: &ColumnType, new: &ColumnType) -> bool {
    match (old, new) {
        (ColumnType::Decimal { scale: old, .. }, ColumnType::Decimal { scale: new, .. }) => old == new,
        _ => old == new,
    }
}

/// Whether segments written for `old` can be read as `new` without being written again.
pub(crate) fn reads_alike(old: &Layout, new: &Layout) -> bool {
    old.columns.len() == new.columns.len()
        && old.columns.iter().zip(&new.columns).all(|(old, new)| keeps_keys(&old.kind, &new.kind))
}
