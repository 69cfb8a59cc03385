//! The columns of several files as those of one table.

use std::collections::HashMap;

use arrow::datatypes::DataType;

use crate::{
    ColumnFormat, FileReport,
    error::{IngestError, Result},
    hint::type_hint,
    names::{self, Role},
    types::type_name,
    widen,
};

/// The columns of all parts in order of first appearance, each with a type that holds every part's values.
pub(crate) fn unite(
    parts: Vec<Vec<ColumnFormat>>,
    files: &[FileReport],
    warnings: &mut Vec<String>,
) -> Result<Vec<ColumnFormat>> {
    let mut columns: Vec<ColumnFormat> = Vec::new();
    // For each column, the files that have it, in order.
    let mut holders: Vec<Vec<usize>> = Vec::new();
    let mut positions = HashMap::new();
    let has_rows = files.iter().any(|file| file.rows > 0);
    for (index, formats) in parts.into_iter().enumerate() {
        // A file without rows shows nothing about types.
        let says_nothing = files[index].rows == 0 && has_rows;
        for mut format in formats {
            if says_nothing {
                format.data_type = DataType::Null;
            }
            let position = *positions.entry(names::key(&format.name)).or_insert(columns.len());
            if position == columns.len() {
                columns.push(format);
                holders.push(vec![index]);
                continue;
            }
            let column = &mut columns[position];
            if (&column.data_type, &format.data_type) != (&DataType::Null, &DataType::Null) {
                column.data_type = widen(&column.data_type, &format.data_type).ok_or_else(|| {
                    let first = holders[position].iter().map(|holder| &files[*holder]).find(|file| file.rows > 0);
                    clash(column, first.unwrap_or(&files[0]), &format, &files[index])
                })?;
            }
            column.learn(&format);
            holders[position].push(index);
        }
    }
    if columns.is_empty() {
        return Err(IngestError::file(&files[0].path, "the file has no columns"));
    }
    refuse_renamed_money(&columns, &holders, files)?;
    warn_of_missing_columns(&columns, &holders, files, warnings);
    Ok(columns)
}

/// Refuses two money columns that no file has both of, which are probably one column under two names.
fn refuse_renamed_money(columns: &[ColumnFormat], holders: &[Vec<usize>], files: &[FileReport]) -> Result<()> {
    let is_money = |column: &ColumnFormat| column.data_type.is_numeric() && Role::of(&column.name).is_money();
    let money: Vec<_> = columns.iter().zip(holders).filter(|(column, _)| is_money(column)).collect();
    for (position, (column, holders)) in money.iter().enumerate() {
        let apart = |others: &[usize]| others.iter().all(|file| holders.binary_search(file).is_err());
        if let Some((other, others)) = money[position + 1..].iter().find(|(_, others)| apart(others)) {
            let here = &files[holders[0]].path;
            let there = &files[others[0]].path;
            let other = &other.name;
            let problem = format!(
                "is in {here}, but {there} has {other:?} instead, so neither would sum to the whole; \
                 rename one, or load the files into separate tables"
            );
            return Err(IngestError::column(&column.name, problem));
        }
    }
    Ok(())
}

fn warn_of_missing_columns(
    columns: &[ColumnFormat],
    holders: &[Vec<usize>],
    files: &[FileReport],
    warnings: &mut Vec<String>,
) {
    let all = files.len();
    for (column, holders) in columns.iter().zip(holders) {
        let lacks_it = |index: &usize| files[*index].rows > 0 && holders.binary_search(index).is_err();
        let Some(first) = (0..all).find(lacks_it) else { continue };
        let name = &column.name;
        let count = all - holders.len();
        let path = &files[first].path;
        warnings.push(format!("column {name:?} is NULL for {count} of {all} files, which lack it (first {path})"));
    }
}

fn clash(first: &ColumnFormat, first_file: &FileReport, other: &ColumnFormat, other_file: &FileReport) -> IngestError {
    let remedy = if first.data_type.is_numeric() && other.data_type.is_numeric() { "decimal" } else { "text" };
    let hint = type_hint(&first.name, remedy);
    let problem = format!(
        "is {} in {} but {} in {}; no type holds both, so choose one, as in {hint}",
        type_name(&first.data_type),
        first_file.path,
        type_name(&other.data_type),
        other_file.path
    );
    IngestError::column(&first.name, problem)
}
