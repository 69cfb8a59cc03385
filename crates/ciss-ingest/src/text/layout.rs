//! What a file's columns are called, and what its data rows look like.

use std::{cmp::Reverse, sync::Arc};

use super::{
    header::{self, Look},
    intent::{Intent, Kind},
    pieces::Content,
    profile::Profile,
    rows::{Row, Rows},
    totals::Label,
};
use crate::{
    LineRange, ReadOptions,
    error::{IngestError, Result},
    names::Role,
    types::MAX_COLUMNS,
    value::number::{self, habit},
};

const HEAD_ROWS: usize = 1000;

pub(super) struct Layout {
    pub path: Arc<str>,
    pub options: Arc<ReadOptions>,
    pub separator: Option<u8>,
    /// 0 if there is no header.
    pub header_line: u64,
    pub units_line: Option<u64>,
    /// The header's cells, up to the last that is filled.
    pub header: Vec<String>,
    pub names: Vec<String>,
    pub intents: Vec<Intent>,
    pub looks: Vec<Look>,
    /// The columns that nearly every data row fills.
    pub usual: Vec<usize>,
    /// The columns that a total row would add up, the most money-like first.
    pub amounts: Vec<usize>,
    /// How many of those are surely amounts, so that a row with none of them has no amount.
    pub sure_amounts: usize,
    /// The usual columns that say what a row is about, and which a total row therefore lacks.
    pub subjects: Vec<usize>,
    /// Those of them that cannot be amounts in disguise.
    pub labels: Vec<usize>,
    /// Those that at most one of the first rows leaves empty.
    pub never_empty: Vec<usize>,
}

impl Layout {
    pub fn of(content: &Content, head: &Rows, options: &Arc<ReadOptions>) -> Result<Self> {
        let path = content.name.clone();
        let wanted = |row: &Row| !row.is_blank() && !LineRange::any_holds(&options.skip_lines, row.line);
        let from = options.header_line.unwrap_or(0);
        let rows: Vec<Row> = head.iter().filter(|row| row.line >= from).filter(wanted).take(HEAD_ROWS).collect();
        if let Some(row) = rows.iter().find(|row| row.filled().any(|(column, _)| column >= MAX_COLUMNS)) {
            return Err(IngestError::line(&path, row.line, format!("the row has more than {MAX_COLUMNS} fields")));
        }
        let header = match options.header_line {
            None => Some(header::find(&path, &rows)?),
            Some(0) => None,
            Some(line) => Some(*rows.first().filter(|row| row.line == line).ok_or_else(|| {
                IngestError::line(&path, line, "--header-line names this line, but no row near the top starts on it")
            })?),
        };
        let header_line = header.map_or(0, |row| row.line);
        let named = header.and_then(|row| row.filled().last()).map_or(0, |(column, _)| column + 1);
        let body: Vec<Row> = rows.iter().filter(|row| row.line > header_line).copied().collect();
        let width = match (header, content.separator()) {
            (Some(header), Some(_)) => header.len(),
            (None, Some(_)) => body.first().map_or(0, Row::len),
            (_, None) => head.iter().map(|row| row.len()).max().unwrap_or(0),
        };
        let names = header::names(header, width.min(MAX_COLUMNS));
        let mut layout = Self {
            path,
            options: options.clone(),
            separator: content.separator(),
            header_line,
            header: (0..named).map(|column| header.map_or("", |row| row.cell(column)).to_owned()).collect(),
            intents: names.iter().map(|name| Intent::of(name, options)).collect(),
            names,
            looks: Vec::new(),
            usual: Vec::new(),
            amounts: Vec::new(),
            sure_amounts: 0,
            units_line: None,
            subjects: Vec::new(),
            labels: Vec::new(),
            never_empty: Vec::new(),
        };
        let mut data = header::full_rows(&body);
        data.retain(|row| !layout.is_header(*row));
        let has_label =
            |row: &Row| row.filled().any(|(_, cell)| Label::of(cell).is_some_and(|label| label != Label::Leading));
        if !data.iter().all(has_label) {
            data.retain(|row| !has_label(row));
        }
        layout.learn(&data);
        layout.units_line = body.first().filter(|row| header.is_some() && layout.is_units(**row)).map(|row| row.line);
        Ok(layout)
    }

    /// Sorts the columns by what the first data rows hold.
    fn learn(&mut self, data: &[Row<'_>]) {
        let columns = 0..self.names.len();
        self.looks = columns.clone().map(|column| header::usual_look(data, column)).collect();
        let filled = |column: usize| data.iter().filter(|row| !is_gap(row.cell(column))).count();
        let is_usual = |column: &usize| {
            let count = match self.looks[*column] {
                Look::Number => data.iter().filter(|row| !row.cell(*column).is_empty()).count(),
                _ => filled(*column),
            };
            count > 0 && count * 10 >= data.len() * 8 || count > 1 && count + 1 == data.len()
        };
        self.usual = columns.clone().filter(is_usual).collect();

        let (mut money, mut plain) = (Vec::new(), Vec::new());
        for column in columns {
            let (intent, mut profile) = (&self.intents[column], Profile::default());
            profile.see(data, column, intent, &self.options.null_words);
            let numeric = self.looks[column] == Look::Number && intent.required.is_none_or(|kind| kind == Kind::Number);
            match intent.role {
                Role::Money(_) if numeric || intent.is_measure || self.looks[column] == Look::Empty => {
                    money.push(column)
                }
                Role::Unknown | Role::Count if numeric && profile.numbers.look_like_money() => money.push(column),
                Role::Unknown | Role::Count if numeric && profile.numbers.habits & habit::CODE_LIKE == 0 => {
                    plain.push(column)
                }
                _ => {}
            }
        }
        self.amounts = if money.is_empty() { plain.clone() } else { money };
        let intents = &self.intents;
        self.amounts.sort_by_key(|&column| {
            Reverse((intents[column].is_measure, if let Role::Money(rank) = intents[column].role { rank } else { 0 }))
        });

        let role = |column: &usize| intents[*column].role;
        self.sure_amounts = match self.amounts.first().map(role) {
            Some(Role::Money(4)) => self.amounts.iter().take_while(|column| role(column).is_money()).count(),
            _ => self.amounts.len(),
        };

        let is_figure = |column: usize| {
            self.looks[column] == Look::Number && matches!(intents[column].role, Role::Count | Role::Ratio)
        };
        let mut subjects = self.usual.clone();
        subjects.retain(|column| !self.amounts.contains(column) && !is_figure(*column));
        if subjects.is_empty() {
            subjects
                .extend((0..self.names.len()).filter(|column| matches!(self.looks[*column], Look::Word | Look::Date)));
        }
        // A column that never changes, such as the publisher's name, is often filled down into the total row.
        let varies =
            |column: &usize| data.len() < 5 || data.iter().any(|row| row.cell(*column) != data[0].cell(*column));
        if subjects.iter().any(varies) {
            subjects.retain(varies);
        }
        self.labels = subjects.iter().copied().filter(|column| !plain.contains(column)).collect();
        self.never_empty = subjects.iter().copied().filter(|column| filled(*column) + 1 >= data.len()).collect();
        self.subjects = subjects;
    }

    /// Whether the row under the header gives units, such as `£` or `(EUR m)`, where amounts should be.
    fn is_units(&self, row: Row<'_>) -> bool {
        let is_unit = |cell: &str| {
            let bare = cell.trim_matches(['(', ')', '[', ']']).trim_start_matches("in ");
            let rest = number::without_currency(bare);
            rest != bare && ["", "k", "m", "000", "'000", "000s", "'000s"].contains(&rest)
        };
        let is_plain = |(column, cell): (usize, &str)| {
            self.amounts.contains(&column) && is_unit(cell) || Look::of(cell) == Look::Word
        };
        self.amounts.iter().any(|column| is_unit(row.cell(*column))) && row.filled().all(is_plain)
    }
}

/// Whether a cell says nothing about its row.
#[inline]
pub(super) fn is_gap(cell: &str) -> bool {
    matches!(cell, "" | "-")
}
