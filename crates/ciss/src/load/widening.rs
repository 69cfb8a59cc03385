//! The columns of a table that takes in rows with other columns or types.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use ciss_block_store::Layout;
use ciss_ingest::{ColumnFormat, widen};
use ciss_plan::{Column, ColumnType};

use crate::{Error, Result};

/// A table's schema as the readers name its types.
pub(crate) fn ingest_schema(schema: &Schema) -> SchemaRef {
    let field = |field: &Arc<Field>| Field::new(field.name(), ingest_type(field.data_type()), true);
    Arc::new(Schema::new(schema.fields().iter().map(field).collect::<Vec<_>>()))
}

fn ingest_type(kind: &DataType) -> DataType {
    if *kind == DataType::Utf8View { DataType::Utf8 } else { kind.clone() }
}

pub(crate) fn column_of(format: &ColumnFormat) -> Result<Column> {
    let kind = ColumnType::of(&format.data_type);
    let kind = kind.ok_or_else(|| {
        Error::Invalid(format!("column {:?} has type {}, which cannot be stored", format.name, format.data_type))
    })?;
    Ok(Column { name: format.name.clone(), kind })
}

/// Widens a table's columns and formats to hold the incoming ones too, and says what changed.
pub(super) fn widen_table(
    layout: &mut Layout,
    formats: &mut Vec<ColumnFormat>,
    incoming: &[ColumnFormat],
) -> Result<Vec<String>> {
    let places: Vec<Option<usize>> = incoming.iter().map(|format| layout.column_named(&format.name)).collect();
    let missing: Vec<usize> = (0..layout.columns.len()).filter(|&column| !places.contains(&Some(column))).collect();
    let added = incoming.iter().zip(&places).find(|(_, place)| place.is_none());
    if let Some(&measure) = missing.iter().find(|&&column| layout.measure_of(column).is_some()) {
        return Err(Error::Conflict(format!(
            "the new rows have no column {:?}, which is the table's measure",
            layout.columns[measure].name
        )));
    }
    if let (Some(&missing), Some((added, _))) = (missing.first(), added) {
        return Err(Error::Conflict(format!(
            "the new rows lack column {:?} and have a column {:?} that the table lacks; if one is the other, rename it",
            layout.columns[missing].name, added.name
        )));
    }
    let mut changes: Vec<String> = missing
        .iter()
        .map(|&column| format!("column {:?} is NULL in the new rows, which lack it", layout.columns[column].name))
        .collect();
    for (new, place) in incoming.iter().zip(places) {
        let Some(place) = place else {
            changes.push(format!("column {:?} is new, and is NULL in the earlier rows", new.name));
            layout.columns.push(column_of(new)?);
            formats.push(new.clone());
            continue;
        };
        let (column, format) = (&mut layout.columns[place], &mut formats[place]);
        let wide = widen(&ingest_type(&column.kind.arrow()), &new.data_type)
            .and_then(|wide| Some((ColumnType::of(&wide)?, wide)));
        let Some((kind, wide)) = wide else {
            let theirs = column_of(new)?.kind;
            return Err(Error::Conflict(format!(
                "column {:?} is {} in the table but {theirs} in the new rows, and no type holds both; ‹type› changes that of a file",
                column.name, column.kind
            )));
        };
        if !keeps_keys(&column.kind, &kind) {
            changes.push(format!("column {:?} was widened from {} to {kind}", column.name, column.kind));
        }
        (column.kind, format.data_type) = (kind, wide);
        format.learn(new);
    }
    Ok(changes)
}

fn keeps_keys(old: &ColumnType, new: &ColumnType) -> bool {
    match (old, new) {
        (ColumnType::Decimal { scale: old, .. }, ColumnType::Decimal { scale: new, .. }) => old == new,
        _ => old == new,
    }
}

/// Whether segments written for `old` can be read as `new` without being written again.
pub(super) fn reads_alike(old: &Layout, new: &Layout) -> bool {
    old.columns.len() == new.columns.len()
        && old.columns.iter().zip(&new.columns).all(|(old, new)| keeps_keys(&old.kind, &new.kind))
}
