//! The columns of a table that takes in rows with other columns or types.

use arrow::datatypes::DataType;
use ciss_block_store::Layout;
use ciss_ingest::{ColumnFormat, widen};
use ciss_plan::ColumnType;

use crate::columns::{column_of, ingest_type, keeps_keys};
use crate::{Error, Result};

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
        let own = if format.is_untyped() { DataType::Null } else { ingest_type(&column.kind.arrow()) };
        let wide = widen(&own, &new.data_type).and_then(|wide| Some((ColumnType::of(&wide)?, wide)));
        let Some((kind, wide)) = wide else {
            let theirs = column_of(new)?.kind;
            return Err(Error::Conflict(format!(
                "column {:?} is {} in the table but {theirs} in the new rows, and no type holds both; ‹type› changes that of a file",
                column.name, column.kind
            )));
        };
        if !keeps_keys(&column.kind, &kind) && !format.is_untyped() {
            changes.push(format!("column {:?} was widened from {} to {kind}", column.name, column.kind));
        }
        column.kind = kind;
        format.data_type = wide;
        format.learn(new);
    }
    Ok(changes)
}
