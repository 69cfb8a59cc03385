//! What a file's data rows look like, and so which rows need a closer look.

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
    path: Arc<str>,
    options: Arc<ReadOptions>,
    separator: Option<u8>,
    /// 0 if there is no header.
    pub header_line: u64,
    /// The header's cells, up to the last that is filled.
    pub header: Vec<String>,
    pub names: Vec<String>,
    pub intents: Vec<Intent>,
    looks: Vec<Look>,
    /// The columns that nearly every data row fills.
    pub usual: Vec<usize>,
    /// The columns that a total row would add up, the most money-like first.
    pub amounts: Vec<usize>,
    /// The usual columns that say what a row is about, and which a total row therefore lacks.
    pub subjects: Vec<usize>,
    /// Those of them that cannot be amounts in disguise.
    pub labels: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum RowKind {
    Data,
    Blank,
    Title,
    Header,
    RepeatedHeader,
    Skipped,
    /// It may be a total, a note or a broken row; the review decides.
    Odd(Shape),
}

/// How an odd row differs from a data row.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub label: Option<Label>,
    /// How many subject columns are empty.
    pub lacking: usize,
    /// Most subject columns are empty or say "total".
    pub lacks_most: bool,
    /// How many usual columns are filled.
    pub filled: usize,
    pub has_amount: bool,
    pub has_word: bool,
    /// A word stands in a column of dates or codes.
    pub misplaced_word: bool,
    /// The line ends before a usual column.
    pub short: bool,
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
            subjects: Vec::new(),
            labels: Vec::new(),
        };
        let mut data = header::full_rows(&body);
        data.retain(|row| !layout.is_header(*row));
        let has_label = |row: &Row| row.filled().any(|(_, cell)| Label::of(cell).is_some());
        if !data.iter().all(has_label) {
            data.retain(|row| !has_label(row));
        }
        layout.learn(&data);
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
            count > 0 && count * 10 >= data.len() * 8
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

        let is_figure = |column: usize| {
            self.looks[column] == Look::Number && matches!(intents[column].role, Role::Count | Role::Ratio)
        };
        let mut subjects = self.usual.clone();
        subjects.retain(|column| !self.amounts.contains(column) && !is_figure(*column));
        // A column that never changes, such as the publisher's name, is often filled down into the total row.
        let varies =
            |column: &usize| data.len() < 5 || data.iter().any(|row| row.cell(*column) != data[0].cell(*column));
        if subjects.iter().any(varies) {
            subjects.retain(varies);
        }
        self.labels = subjects.iter().copied().filter(|column| !plain.contains(column)).collect();
        self.subjects = subjects;
    }

    #[inline]
    fn is_header(&self, row: Row<'_>) -> bool {
        let same = |(column, name): (usize, &String)| row.cell(column).eq_ignore_ascii_case(name);
        // A table of one text column may well hold its own name.
        !self.header.is_empty()
            && self.header.iter().enumerate().all(same)
            && (self.header.len() > 1 || !self.amounts.is_empty())
    }

    #[inline]
    pub fn classify(&self, row: Row<'_>) -> Result<RowKind> {
        if row.is_blank() {
            return Ok(RowKind::Blank);
        }
        if row.line <= self.header_line {
            return Ok(if row.line == self.header_line { RowKind::Header } else { RowKind::Title });
        }
        if LineRange::any_holds(&self.options.skip_lines, row.line) {
            return Ok(RowKind::Skipped);
        }
        if row.len() > self.header.len() {
            self.check_spill(row)?;
        }
        if LineRange::any_holds(&self.options.keep_lines, row.line) {
            return Ok(RowKind::Data);
        }
        if self.is_header(row) {
            return Ok(RowKind::RepeatedHeader);
        }
        let complete = self.usual.iter().all(|column| !is_gap(row.cell(*column)));
        if complete && !self.labels.iter().any(|column| Label::is_possible(row.cell(*column))) {
            return Ok(RowKind::Data);
        }
        let shape = self.shape(row);
        let sparse = !shape.has_amount && shape.filled * 2 <= self.usual.len();
        let labelled =
            shape.label.is_some_and(|label| label != Label::Leading || shape.lacking > 0 || self.labels.len() <= 1);
        Ok(if sparse || labelled || shape.lacks_most || shape.short { RowKind::Odd(shape) } else { RowKind::Data })
    }

    /// Refuses a row that runs past the header, because its values are then in the wrong columns.
    fn check_spill(&self, row: Row<'_>) -> Result<()> {
        let named = self.header.len();
        let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        // Under a header that ends in a separator, `1,234.50` would fill the spare column unnoticed.
        let split_number = self.separator == Some(b',')
            && named > 0
            && self.amounts.contains(&(named - 1))
            && digits(row.cell(named - 1).trim_start_matches('-'))
            && row.cell(named).split('.').next().is_some_and(|whole| digits(whole) && (2..=3).contains(&whole.len()))
            && !LineRange::any_holds(&self.options.keep_lines, row.line);
        if !split_number && (self.names.len()..row.len()).all(|column| row.cell(column).is_empty()) {
            return Ok(());
        }
        let (fields, line) = (row.filled().last().map_or(0, |(column, _)| column + 1), row.line);
        let expected = if split_number { named } else { self.names.len() };
        let problem = format!(
            "the row has {fields} fields where the table has {expected} columns, so a value such as 1,234 probably \
             holds the separator; put it in quotes, or leave the row out with --skip-lines {line}"
        );
        Err(IngestError::line(&self.path, line, problem))
    }

    fn shape(&self, row: Row<'_>) -> Shape {
        let lacking = self.subjects.iter().filter(|column| is_gap(row.cell(**column))).count();
        let label = row.filled().filter_map(|(_, cell)| Label::of(cell)).min();
        let plain_labels =
            self.subjects.iter().filter(|column| Label::of(row.cell(**column)) == Some(Label::Plain)).count();
        // Zeros in an otherwise empty row are what a template's formulas leave.
        let is_amount = |cell| match number::parse(cell) {
            Some(number) => {
                number.digits != 0 || label.is_some() || lacking < self.subjects.len().max(1) && lacking == 0
            }
            None => false,
        };
        let has_amount = self.amounts.iter().any(|column| is_amount(row.cell(*column)));
        let is_word = |column: &usize| !has_amount && Look::of(row.cell(*column)) == Look::Word;
        let is_typed = |column: &usize| matches!(self.looks[*column], Look::Number | Look::Date);
        Shape {
            label,
            lacking,
            lacks_most: (lacking + plain_labels) * 2 > self.subjects.len() && (lacking > 0 || plain_labels > 1),
            filled: self.usual.iter().filter(|column| !is_gap(row.cell(**column))).count(),
            has_amount,
            has_word: (0..row.len()).any(|column| is_word(&column)),
            misplaced_word: self.usual.iter().any(|c| is_typed(c) && !self.amounts.contains(c) && is_word(c)),
            short: self.separator.is_some() && self.usual.last().is_some_and(|last| row.len() <= *last),
        }
    }
}

#[inline]
fn is_gap(cell: &str) -> bool {
    matches!(cell, "" | "-")
}
