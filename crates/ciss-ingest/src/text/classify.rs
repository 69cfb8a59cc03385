//! Sorts rows into plain data, plain non-data, and odd rows that need a closer look.

use std::sync::Arc;

use super::{
    header::Look,
    labels::Label,
    layout::Layout,
    rows::{Row, TextRows},
};
use crate::{
    LineRange,
    error::{IngestError, Result},
    names::{Role, listed},
    value::{self, number},
};

#[derive(Clone, Copy)]
pub(super) enum RowKind {
    Data,
    Blank,
    Title,
    Header,
    Units,
    RepeatedHeader,
    Skipped,
    /// It has the name of the file's rows that add up.
    NamedAsSum,
    /// It may be a total, a note or a broken row; the review decides.
    Odd(RowShape),
}

/// Which fields a row lacks, and what it is called. A file's subtotals have a few patterns between them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Pattern {
    gaps: u64,
    label: Option<Label>,
}

/// How an odd row differs from a data row.
#[derive(Clone, Copy)]
pub(super) struct RowShape {
    pub label: Option<Label>,
    pub pattern: Pattern,
    /// A column that data rows seldom leave empty is empty.
    pub lacks_some: bool,
    /// Most subject columns are empty or say "total".
    pub lacks_most: bool,
    /// Data rows have a date, and it has none.
    pub lacks_date: bool,
    /// Every subject column is empty.
    pub nameless: bool,
    /// How many cells are filled.
    pub filled: usize,
    pub has_number: bool,
    /// It has no number, and little else.
    pub sparse: bool,
    /// It has only what every data row has, as when a template was filled down too far.
    pub is_leftover: bool,
    /// It is one cell that reads like a footnote or a heading.
    pub is_prose: bool,
    /// A word stands in a column of dates or codes.
    pub misplaced_word: bool,
    /// The line ends before a usual column.
    pub short: bool,
}

impl RowShape {
    /// Whether it differs from a data row only as one with a NULL would.
    pub fn is_slight(self) -> bool {
        self.label.is_none() && !self.lacks_most && !self.lacks_date
    }
}

/// An odd row, kept until the rows after it have been seen.
#[derive(Clone)]
pub(super) struct HeldRow {
    pub rows: Arc<TextRows>,
    pub index: usize,
    pub shape: RowShape,
}

impl HeldRow {
    pub fn row(&self) -> Row<'_> {
        self.rows.row(self.index)
    }
}

impl Layout {
    /// Whether the row repeats the header, give or take punctuation and the names of text columns.
    #[inline]
    pub fn is_header(&self, row: Row<'_>) -> bool {
        let Some(name) = self.amounts.first().and_then(|column| self.header.get(*column)).filter(|n| !n.is_empty())
        else {
            // A table of one text column may well hold its own name.
            let same = |(column, name): (usize, &String)| row.cell(column).eq_ignore_ascii_case(name);
            return self.header.len() > 1 && self.header.iter().enumerate().all(same);
        };
        let cell = row.cell(self.amounts[0]);
        if cell != name && cell.bytes().next().is_none_or(|first| first.is_ascii_digit() || first == b'-') {
            return false;
        }
        let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        if letters(cell) != letters(name) {
            return false;
        }
        let names: Vec<String> = self.header.iter().map(|name| letters(name)).collect();
        let fits = |(column, name): (usize, &String)| {
            let cell = letters(row.cell(column));
            cell == *name || matches!(self.looks[column], Look::Word | Look::Empty) && !names.contains(&cell)
        };
        // A name that is a number, such as a year, is also a possible amount.
        let exact = || names.iter().enumerate().all(|(column, name)| letters(row.cell(column)) == *name);
        if number::parse(name).is_some() { exact() } else { names.iter().enumerate().all(fits) }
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
        if row.is_null_record() {
            return Ok(RowKind::Data);
        }
        if row.len() > self.header.len() {
            self.check_spill(row)?;
        }
        if LineRange::any_holds(&self.options.keep_lines, row.line) {
            return Ok(RowKind::Data);
        }
        if self.units_line == Some(row.line) {
            return Ok(RowKind::Units);
        }
        if self.is_header(row) {
            return Ok(RowKind::RepeatedHeader);
        }
        if self.sum_name.as_ref().is_some_and(|name| name.is_on(row)) {
            return Ok(RowKind::NamedAsSum);
        }
        let is_empty = |column: &&usize| row.is_gap(**column);
        let gaps = self.watched.iter().filter(is_empty).count();
        let may_have_label = self.label_places.iter().any(|column| Label::is_possible(row.bytes(*column)))
            || self.value_places.iter().map(|column| row.bytes(*column)).any(may_be_label_among_values);
        if gaps == 0 && !may_have_label {
            return Ok(RowKind::Data);
        }
        // Rows with a NULL or two are common in large files, and must not cost a closer look.
        let few_gaps = gaps * 2 < self.subjects.len() && !self.seldom_empty.iter().any(|column| is_empty(&column));
        if few_gaps && !may_have_label && !self.is_short(row) {
            return Ok(RowKind::Data);
        }
        let shape = self.shape(row);
        let is_odd = shape.label.is_some() || shape.sparse || shape.lacks_some || shape.lacks_most || shape.short;
        Ok(if is_odd { RowKind::Odd(shape) } else { RowKind::Data })
    }

    /// Refuses a short row that ends the file or lacks an amount.
    pub fn check_short(&self, row: Row<'_>, ends_file: bool) -> Result<()> {
        if !ends_file && !self.amounts.iter().any(|column| *column >= row.len() && self.usual.contains(column)) {
            return Ok(());
        }
        let fields = row.len();
        let columns = self.header.len().max(fields + 1);
        let line = row.line;
        let problem = format!(
            "the row stops after {fields} of {columns} fields, so it may be cut off or broken across lines; \
             mend it, load it as it is with ‹keep_lines {line}›, or leave it out with ‹skip_lines {line}›"
        );
        Err(IngestError::line(&self.path, line, problem))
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
        let fields = row.filled().last().map_or(0, |(column, _)| column + 1);
        let line = row.line;
        let expected = if split_number { named } else { self.names.len() };
        let problem = format!(
            "the row has {fields} fields where the table has {expected} columns, so a value such as 1,234 probably \
             holds the separator; put it in quotes, or leave the row out with ‹skip_lines {line}›"
        );
        Err(IngestError::line(&self.path, line, problem))
    }

    fn is_short(&self, row: Row<'_>) -> bool {
        self.separator.is_some() && self.usual.last().is_some_and(|last| row.len() <= *last)
    }

    fn shape(&self, row: Row<'_>) -> RowShape {
        let is_empty = |column: &&usize| row.is_gap(**column);
        let lacking = self.subjects.iter().filter(is_empty).count();
        let says_total = |column: &&usize| Label::of(row.cell(**column)).is_some_and(Label::is_plain);
        let plain_labels = self.subjects.iter().filter(says_total).count();
        let lacks_most = (lacking + plain_labels) * 2 > self.subjects.len() && (lacking > 0 || plain_labels > 1);
        // A star in a column of its own often flags a data row.
        let is_flag = |column: usize, cell: &str| cell == "*" && !lacks_most && !self.subjects.contains(&column);
        let cells = row.filled().filter(|(column, cell)| !is_flag(*column, cell));
        let label = cells.filter_map(|(_, cell)| Label::of(cell)).min();
        let gaps = self.subjects.iter().chain(&self.seldom_empty).filter(is_empty);

        let nameless = lacking > 0 && lacking == self.subjects.len();
        let is_default = |(column, cell): (usize, &str)| {
            self.constants[column].as_deref() == Some(cell)
                && (number::parse(cell).is_none() || self.intents[column].role == Role::Ratio)
        };
        let is_leftover = nameless && row.filled().all(is_default);
        let is_figure = |(column, cell): (usize, &str)| {
            number::parse(cell).is_some() || value::is_dash(cell) && self.amounts.contains(&column)
        };
        let has_number = !is_leftover && row.filled().any(is_figure);
        let usual_filled = self.usual.len() - self.usual.iter().filter(is_empty).count();
        let sparse = !has_number && (usual_filled * 2 <= self.usual.len() || label.is_some() && lacks_most);
        let is_misplaced = |column: &usize| {
            self.looks[*column].is_value() && !self.amounts.contains(column) && is_word(row.cell(*column))
        };
        let filled = row.filled().count();
        // Notes start at the margin, and headings may have a column of their own there.
        let margin = self.usual.first().map_or(0, |first| first + 1);
        let is_note = |(column, cell): (usize, &str)| {
            column <= margin && is_prose(cell) || column == 0 && self.looks.first() == Some(&Look::Empty)
        };
        RowShape {
            label,
            pattern: Pattern { gaps: gaps.fold(0, |bits, column| bits | 1 << (column % 64)), label },
            lacks_some: self.seldom_empty.iter().any(|column| is_empty(&column)),
            lacks_most,
            lacks_date: !self.dates.is_empty() && self.dates.iter().all(|column| is_empty(&column)),
            nameless,
            filled,
            has_number,
            sparse,
            is_leftover,
            is_prose: sparse && filled == 1 && row.filled().all(is_note),
            misplaced_word: (sparse || lacks_most) && self.usual.iter().any(is_misplaced),
            short: self.is_short(row),
        }
    }
}

#[inline]
fn may_be_label_among_values(cell: &[u8]) -> bool {
    let is_value = cell.last().is_none_or(u8::is_ascii_digit) && cell.first().is_none_or(u8::is_ascii_digit);
    !is_value && Label::is_possible(cell)
}

/// Whether a cell could be neither a value, nor a code, nor a way to write NULL.
fn is_word(cell: &str) -> bool {
    let is_code = cell.contains(char::is_numeric) && !cell.contains(' ');
    Look::of(cell) == Look::Word && !is_code && !value::is_null(cell) && !value::is_not_available(cell)
}

fn is_prose(cell: &str) -> bool {
    const OPENINGS: &str = "nb note notes source end generated printed exported created page report confidential";
    let opening = cell.split([' ', '.', ':']).next().unwrap_or_default().to_lowercase();
    cell.starts_with(['*', '©', '#'])
        || listed(OPENINGS, &opening)
        || cell.contains(": ")
        || cell.split(' ').count() > 5
}
