//! Sorts rows into plain data, plain non-data, and odd rows that need a closer look.

use std::sync::Arc;

use super::{
    header::Look,
    layout::{Layout, is_gap},
    rows::{Row, Rows},
    totals::Label,
};
use crate::{
    LineRange,
    error::{IngestError, Result},
    value::{is_dash, number},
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
    /// It may be a total, a note or a broken row; the review decides.
    Odd(Shape),
}

/// How an odd row differs from a data row.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub label: Option<Label>,
    /// Some subject column is empty.
    pub lacks_some: bool,
    /// Most subject columns are empty or say "total".
    pub lacks_most: bool,
    /// Every subject column is empty.
    pub nameless: bool,
    /// How many usual columns are filled.
    pub filled: usize,
    pub has_amount: bool,
    /// It has no amount, and little else.
    pub sparse: bool,
    pub has_word: bool,
    /// It is one cell that reads like a footnote.
    pub is_prose: bool,
    /// A word stands in a column of dates or codes.
    pub misplaced_word: bool,
    /// The line ends before a usual column.
    pub short: bool,
}

/// An odd row, kept until the rows after it have been seen.
#[derive(Clone)]
pub(super) struct Held {
    pub rows: Arc<Rows>,
    pub index: usize,
    pub shape: Shape,
}

impl Held {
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
    pub fn classify(&self, rows: &Rows, index: usize) -> Result<RowKind> {
        let row = rows.row(index);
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
        if self.units_line == Some(row.line) {
            return Ok(RowKind::Units);
        }
        if self.is_header(row) {
            return Ok(RowKind::RepeatedHeader);
        }
        let gaps = self.usual.iter().filter(|column| is_gap(row.cell(**column))).count();
        if gaps == 0 && !self.labels.iter().any(|column| Label::is_possible(row.cell(*column))) {
            return Ok(RowKind::Data);
        }
        let is_last =
            if index + 1 == rows.len() { rows.ends_file } else { rows.row(index + 1).filled().nth(1).is_none() };
        let odd_foot = is_last && self.never_empty.iter().any(|column| is_gap(row.cell(*column)));
        // Rows with a NULL or two are common in large files, and must not cost a closer look.
        let few_gaps = gaps * 2 < self.subjects.len().min(self.usual.len()) && !self.is_short(row);
        if few_gaps && !odd_foot && !row.filled().any(|(_, cell)| Label::is_possible(cell)) {
            return Ok(RowKind::Data);
        }
        let shape = self.shape(row);
        let labelled =
            shape.label.is_some_and(|label| label != Label::Leading || shape.lacks_some || self.labels.len() <= 1);
        let is_odd = shape.sparse || labelled || shape.lacks_most || shape.short || odd_foot;
        Ok(if is_odd { RowKind::Odd(shape) } else { RowKind::Data })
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

    fn is_short(&self, row: Row<'_>) -> bool {
        self.separator.is_some() && self.usual.last().is_some_and(|last| row.len() <= *last)
    }

    fn shape(&self, row: Row<'_>) -> Shape {
        let subjects = || self.subjects.iter().map(|column| row.cell(*column));
        let lacking = subjects().filter(|cell| is_gap(cell)).count();
        let nameless = lacking > 0 && lacking == self.subjects.len();
        let label = row.filled().filter_map(|(_, cell)| Label::of(cell)).min();
        let plain_labels = label.map_or(0, |_| subjects().filter(|cell| Label::of(cell) == Some(Label::Plain)).count());
        let lacks_most = (lacking + plain_labels) * 2 > self.subjects.len() && (lacking > 0 || plain_labels > 1);
        // Zeros in an otherwise empty row are what a template's formulas leave.
        let zero_counts = !nameless || label.is_some();
        let is_amount =
            |cell| number::parse(cell).map_or_else(|| zero_counts && is_dash(cell), |n| zero_counts || n.digits != 0);
        let has_amount = self.amounts[..self.sure_amounts].iter().any(|column| is_amount(row.cell(*column)));
        let filled = self.usual.iter().filter(|column| !is_gap(row.cell(**column))).count();
        let sparse = !has_amount && (filled * 2 <= self.usual.len() || label == Some(Label::Plain) && lacks_most);
        let is_word = |column: usize| Look::of(row.cell(column)) == Look::Word;
        let is_typed = |column: usize| self.looks[column].is_value() && !self.amounts.contains(&column);
        Shape {
            label,
            lacks_some: lacking > 0,
            lacks_most,
            nameless,
            filled,
            has_amount,
            sparse,
            has_word: sparse && (0..row.len()).any(is_word),
            is_prose: sparse && row.filled().count() == 1 && row.filled().all(|(_, cell)| is_prose(cell)),
            misplaced_word: sparse && self.usual.iter().any(|&column| is_typed(column) && is_word(column)),
            short: self.is_short(row),
        }
    }
}

fn is_prose(cell: &str) -> bool {
    cell.starts_with(['*', '©', '#']) || cell.starts_with("NB") || cell.contains(": ") || cell.split(' ').count() > 8
}
