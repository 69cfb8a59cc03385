//! Finds the row that names the columns, under any titles.

use std::collections::HashSet;

use super::rows::Row;
use crate::{
    error::{IngestError, Result},
    names::{self, Role},
    value::{date, is_dash, number},
};

/// How many rows of titles may stand above the header.
const MAX_TITLES: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Look {
    Empty,
    Word,
    Number,
    Date,
}

impl Look {
    pub fn of(cell: &str) -> Self {
        match cell {
            "" => Self::Empty,
            _ if number::parse(cell).is_some() || is_dash(cell) => Self::Number,
            _ if date::parse(cell).is_some() => Self::Date,
            _ => Self::Word,
        }
    }

    pub fn is_value(self) -> bool {
        matches!(self, Self::Number | Self::Date)
    }
}

/// The rows that are about as full as data rows are, which leaves out titles, notes and most totals.
pub(super) fn full_rows<'a>(rows: &[Row<'a>]) -> Vec<Row<'a>> {
    let has_value = |row: &&Row| row.filled().any(|(_, cell)| Look::of(cell).is_value());
    let mut counts: Vec<usize> = rows.iter().filter(has_value).map(|row| row.filled().count()).collect();
    if counts.is_empty() {
        counts.extend(rows.iter().map(|row| row.filled().count()));
    }
    counts.sort_unstable();
    let typical = counts.get(counts.len() * 3 / 4).copied().unwrap_or(0);
    rows.iter().filter(|row| row.filled().count() * 2 > typical).copied().collect()
}

/// What most of a column's cells are: numbers or dates if at least half are, and `Empty` if none is filled.
pub(super) fn usual_look(rows: &[Row<'_>], column: usize) -> Look {
    let looks: Vec<Look> = rows.iter().map(|row| Look::of(row.cell(column))).filter(|l| *l != Look::Empty).collect();
    let most = |look: &Look| looks.iter().filter(|other| *other == look).count() * 2 >= looks.len();
    if looks.is_empty() {
        return Look::Empty;
    }
    [Look::Number, Look::Date].into_iter().find(most).unwrap_or(Look::Word)
}

/// The header among the first rows, none of which is blank: the best set of names above the data.
pub(super) fn find<'a>(path: &str, rows: &[Row<'a>]) -> Result<Row<'a>> {
    let full = full_rows(rows);
    let width = full.iter().map(Row::len).max().unwrap_or(0);
    let mostly_filled =
        |column: &usize| full.iter().filter(|row| !row.cell(*column).is_empty()).count() * 2 > full.len();
    let columns: Vec<(usize, Look)> = (0..width).filter(mostly_filled).map(|c| (c, usual_look(&full, c))).collect();
    let typed: Vec<(usize, Look)> = columns.iter().copied().filter(|(_, look)| look.is_value()).collect();
    let covers = |row: &Row| columns.iter().filter(|(column, _)| !row.cell(*column).is_empty()).count();
    if typed.is_empty() {
        let first = rows.iter().find(|row| covers(row) * 3 >= columns.len() * 2);
        return first.or(rows.first()).copied().ok_or_else(|| IngestError::file(path, "the file is empty"));
    }

    let is_data = |row: &Row| {
        let values = typed.iter().filter(|(column, look)| Look::of(row.cell(*column)) == *look).count();
        covers(row) * 2 > columns.len() && values * 2 >= typed.len() && !names_years(row)
    };
    let is_known = |row: &Row| typed.iter().any(|(column, _)| Role::of(row.cell(*column)) != Role::Unknown);
    // Two points a name, and one for a familiar name over numbers or dates, which also excuses an unnamed index.
    let score = |row: &Row| {
        let years = names_years(row);
        let is_name = |cell: &&str| years || Look::of(cell) == Look::Word && !cell.ends_with(':');
        let names: HashSet<_> = row.filled().map(|(_, cell)| cell).filter(is_name).collect();
        let first_is_empty = columns.first().is_some_and(|(column, _)| row.cell(*column).is_empty());
        let familiar_points = if first_is_empty && names.len() == 1 { 3 } else { 1 };
        2 * names.len() + if is_known(row) { familiar_points } else { 0 }
    };
    let mut best: Option<Row> = None;
    let mut best_score = 0;
    let mut data_rows = 0;
    for (index, row) in rows.iter().enumerate().take(MAX_TITLES) {
        if is_data(row) {
            data_rows += 1;
            if data_rows == 2 {
                break;
            }
            continue;
        }
        // A data row with gaps or a stray word is no header, however full it is.
        let holds_values = typed.iter().any(|(column, look)| Look::of(row.cell(*column)) == *look) && !names_years(row);
        let names_values = typed.iter().any(|(column, _)| !row.cell(*column).is_empty());
        if covers(row) * 2 < columns.len() || !names_values || holds_values && best.is_some() {
            continue;
        }
        let after_gap = index > 0 && data_rows == 0 && row.line > rows[index - 1].line + 1;
        let is_settled = |header: Row| covers(&header) == columns.len() && data_rows > 0;
        let wins_tie = after_gap && is_known(row);
        if best.is_none_or(|best| !is_settled(best) && score(row) + usize::from(wins_tie) > best_score) {
            best = Some(*row);
            best_score = score(row);
        }
    }
    best.ok_or_else(|| {
        let line = full.first().map_or(1, |row| row.line);
        let problem = format!(
            "this looks like data, and no line above names the columns; \
             pass ‹header_line 0› if there are no names, or ‹header_line {line}› if these are the names"
        );
        IngestError::line(path, line, problem)
    })
}

/// Whether the row's numbers are consecutive years, as in `Department,2019,2020`.
fn names_years(row: &Row<'_>) -> bool {
    let numbers = row.filled().filter(|(_, cell)| Look::of(cell).is_value());
    let years: Option<Vec<i32>> =
        numbers.map(|(_, cell)| cell.parse().ok().filter(|y| (1900..2100).contains(y))).collect();
    years.is_some_and(|years| years.len() > 1 && years.windows(2).all(|pair| (pair[0] - pair[1]).abs() == 1))
}

/// Distinct names for `width` columns: `column_3` for an empty one, and `name_2` for a repeat.
pub(super) fn names(header: Option<Row<'_>>, width: usize) -> Vec<String> {
    let given = |column| header.map_or("", |row| row.cell(column)).split_whitespace().collect::<Vec<_>>().join(" ");
    let given: Vec<String> = (0..width).map(given).collect();
    let mut taken: HashSet<String> = given.iter().map(|name| names::key(name)).collect();
    let mut used = HashSet::new();
    let mut distinct = Vec::new();
    for (column, name) in given.into_iter().enumerate() {
        let is_first_use = !name.is_empty() && used.insert(names::key(&name));
        distinct.push(if is_first_use {
            name
        } else if name.is_empty() {
            take_numbered("column", column + 1, &mut taken)
        } else {
            take_numbered(&name, 2, &mut taken)
        });
    }
    distinct
}

/// Takes the first free name of the form `stem_7`, from `number` up.
fn take_numbered(stem: &str, mut number: usize, taken: &mut HashSet<String>) -> String {
    loop {
        let name = format!("{stem}_{number}");
        if taken.insert(names::key(&name)) {
            return name;
        }
        number += 1;
    }
}
