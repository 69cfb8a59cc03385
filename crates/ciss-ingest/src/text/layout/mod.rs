//! What a file's columns are called, and what its data rows look like.

mod sum_rows;

use std::{cmp::Reverse, sync::Arc};

use self::sum_rows::SumName;
use super::{
    header::{self, Look},
    intent::{Intent, Kind},
    labels::Label,
    pieces::Content,
    profile::Profile,
    rows::{Row, TextRows, is_gap},
    subtotals::{Entry, Suspicion, sums_of_earlier},
    totals::{Amount, CHANCE},
};
use crate::{
    DecimalMark, LineRange, ReadOptions,
    error::{IngestError, Result},
    names::{Role, rank},
    types::MAX_COLUMNS,
    value::number::{self, habit},
};

const HEAD_ROWS: usize = 1000;

#[derive(Default)]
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
    /// The columns of whole numbers that may be amounts, codes or counts.
    plain_numbers: Vec<usize>,
    /// The columns that say what a row is about, and which a total row therefore lacks.
    pub subjects: Vec<usize>,
    /// Those of them that cannot be amounts in disguise.
    pub labels: Vec<usize>,
    /// The columns other than figures that few of the first rows leave empty.
    pub seldom_empty: Vec<usize>,
    /// Those of them that hold dates.
    pub dates: Vec<usize>,
    /// The columns in which a gap is worth a look.
    pub watched: Vec<usize>,
    /// The columns of words, and those of dates or codes, in which a label is looked for even if the row has no gap.
    pub label_places: Vec<usize>,
    pub value_places: Vec<usize>,
    /// For each column, the value that most of the first rows share, if they do.
    pub constants: Vec<Option<String>>,
    /// The file is short, and some of its rows add up to all the others, if only by chance.
    pub may_count_twice: bool,
    /// So many rows have a name like "Closing" that it is a category, such as a shift.
    pub has_balance_category: bool,
    pub sum_name: Option<SumName>,
}

impl Layout {
    pub fn of(content: &Content, head: &TextRows, options: &Arc<ReadOptions>) -> Result<Self> {
        let path = content.name.clone();
        let wanted = |row: &Row| row.filled().next().is_some() && !LineRange::any_holds(&options.skip_lines, row.line);
        let from = options.header_line.unwrap_or(0);
        let rows: Vec<Row> = head.iter().filter(|row| row.line >= from).filter(wanted).take(HEAD_ROWS).collect();
        if let Some(row) = rows.iter().find(|row| row.filled().any(|(column, _)| column >= MAX_COLUMNS)) {
            return Err(IngestError::line(&path, row.line, format!("the row has more than {MAX_COLUMNS} fields")));
        }
        let header = match options.header_line {
            None => Some(header::find(&path, &rows)?),
            Some(0) => None,
            Some(line) => Some(*rows.first().filter(|row| row.line == line).ok_or_else(|| {
                IngestError::line(&path, line, "‹header_line› names this line, but no row near the top starts on it")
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
            ..Self::default()
        };
        let mut data = header::full_rows(&body);
        data.retain(|row| !layout.is_header(*row));
        let has_label =
            |row: &Row| row.filled().any(|(_, cell)| Label::of(cell).is_some_and(|label| label != Label::Leading));
        if !data.iter().all(has_label) {
            data.retain(|row| !has_label(row));
        }
        layout.find_amounts(&data);
        layout.drop_subtotals(&mut data);
        layout.find_subjects(&data);
        let under_header: Vec<Row> = head.iter().filter(|row| row.line > header_line).take(HEAD_ROWS).collect();
        layout.find_sum_rows(&under_header);
        if let Some(&first) = body.first()
            && header.is_some()
            && layout.is_units(first)
        {
            layout.units_line = Some(first.line);
        }
        Ok(layout)
    }

    /// Finds the columns that a total would add up.
    fn find_amounts(&mut self, data: &[Row<'_>]) {
        self.looks = (0..self.names.len()).map(|column| header::usual_look(data, column)).collect();
        let mut money = Vec::new();
        for (column, intent) in self.intents.iter().enumerate() {
            let mut profile = Profile::default();
            profile.see(data, column, intent, &self.options.null_words);
            let numeric = self.looks[column] == Look::Number && intent.required.is_none_or(|kind| kind == Kind::Number);
            match intent.role {
                Role::Money(_) if numeric || intent.is_measure || self.looks[column] == Look::Empty => {
                    money.push(column)
                }
                Role::Unknown | Role::Count if numeric && profile.numbers.look_like_money() => money.push(column),
                Role::Unknown | Role::Count if numeric && profile.numbers.habits & habit::CODE_LIKE == 0 => {
                    self.plain_numbers.push(column)
                }
                _ => {}
            }
        }
        let mut amounts = if money.is_empty() { self.plain_numbers.clone() } else { money };
        amounts.sort_by_key(|&column| Reverse(self.rank(column)));
        self.amounts = amounts;
    }

    /// How sure it is that a total adds up this column. Balances and unit prices come last.
    pub fn rank(&self, column: usize) -> u8 {
        match self.intents[column].role {
            _ if self.intents[column].is_measure => u8::MAX,
            Role::Money(rank::SIDE_SUM) => 0,
            Role::Money(rank) => rank,
            _ => 1,
        }
    }

    /// The decimal mark that goes with the separator.
    pub fn usual_mark(&self) -> DecimalMark {
        if self.separator == Some(b';') { DecimalMark::Comma } else { DecimalMark::Point }
    }

    pub fn amount(&self, row: Row<'_>, column: usize, mark: DecimalMark) -> Option<Amount> {
        Amount::of(&self.intents[column].number(row.cell(column), row.is_native(column))?, mark)
    }

    /// Takes out the rows that add up and have gaps, lest their gaps pass for the habit of data rows.
    fn drop_subtotals(&self, data: &mut Vec<Row<'_>>) {
        let Some(&column) = self.amounts.first() else { return };
        let count_filled = |row: &Row<'_>| (0..row.len()).filter(|column| !row.is_gap(*column)).count();
        let fullest = data.iter().map(count_filled).max().unwrap_or(0);
        let entry = |row: &Row<'_>| {
            let units = self.amount(*row, column, self.usual_mark())?.units;
            let suspicion = if count_filled(row) < fullest { Suspicion::Marked } else { Suspicion::None };
            Some(Entry { line: row.line, units, suspicion })
        };
        let entries: Vec<Entry> = data.iter().filter_map(entry).collect();
        let lines = sums_of_earlier(entries.iter(), 1);
        // Among small amounts, a few rows always add up by chance.
        if lines.len() * 2 > entries.iter().filter(|entry| entry.may_be_total()).count() {
            data.retain(|row| lines.binary_search(&row.line).is_err());
        }
    }

    /// Sorts the other columns by how the first data rows fill them.
    fn find_subjects(&mut self, data: &[Row<'_>]) {
        let columns = 0..self.names.len();
        let count_filled = |column: usize| data.iter().filter(|row| !row.is_gap(column)).count();
        let filled: Vec<usize> = columns.clone().map(count_filled).collect();
        let is_usual = |column: &usize| {
            let count = match self.looks[*column] {
                Look::Number => data.iter().filter(|row| !row.cell(*column).is_empty()).count(),
                _ => filled[*column],
            };
            count > 0 && count * 10 >= data.len() * 8 || count > 1 && count + 1 == data.len()
        };
        self.usual = columns.clone().filter(is_usual).collect();

        let is_figure = |column: &usize| {
            let counts = matches!(self.intents[*column].role, Role::Count | Role::Ratio);
            self.amounts.contains(column) || self.looks[*column] == Look::Number && counts
        };
        let is_seldom_empty =
            |column: &usize| filled[*column] * 2 >= data.len().max(1) && data.len() - filled[*column] <= CHANCE;
        self.seldom_empty = columns.clone().filter(|column| is_seldom_empty(column) && !is_figure(column)).collect();
        let holds_dates = |column: &usize| match self.looks[*column] {
            Look::Number => self.intents[*column].role == Role::Date,
            look => look == Look::Date,
        };
        self.dates = self.seldom_empty.iter().copied().filter(holds_dates).collect();
        self.watched =
            columns.clone().filter(|column| is_usual(column) || self.seldom_empty.contains(column)).collect();
        let mut subjects: Vec<usize> = self.watched.iter().copied().filter(|column| !is_figure(column)).collect();
        if subjects.is_empty() {
            subjects.extend(columns.clone().filter(|column| matches!(self.looks[*column], Look::Word | Look::Date)));
        }
        let places = columns.clone().filter(|column| !is_figure(column) && filled[*column] > 0);
        (self.value_places, self.label_places) = places.partition(|column| self.looks[*column].is_value());

        self.constants = columns.map(|column| constant_of(data, column)).collect();
        // A column that never changes, such as the publisher's name, is often filled down into the total row.
        let varies = |column: &usize| self.constants[*column].is_none();
        if subjects.iter().any(varies) {
            subjects.retain(varies);
        }
        self.labels = subjects.iter().copied().filter(|column| !self.plain_numbers.contains(column)).collect();
        self.subjects = subjects;
    }

    /// Whether a name is all that tells rows apart, so that a total has no field to lack.
    pub fn has_only_names(&self) -> bool {
        matches!(self.subjects[..], [only] if self.looks[only] == Look::Word)
    }

    /// Whether the row under the header gives units, such as `£` or `(EUR m)`, where amounts should be.
    fn is_units(&self, row: Row<'_>) -> bool {
        let is_unit = |cell: &str| {
            let bare = cell.trim_matches(['(', ')', '[', ']']).trim_start_matches("in ");
            let rest = number::without_currency(bare);
            rest != bare && ["", "k", "m", "000", "'000", "000s", "'000s"].contains(&rest)
        };
        let is_plain = |(column, cell): (usize, &str)| {
            self.amounts.contains(&column) && is_unit(cell) || is_gap(cell.as_bytes()) || Look::of(cell) == Look::Word
        };
        self.amounts.iter().any(|column| is_unit(row.cell(*column))) && row.filled().all(is_plain)
    }
}

/// The value that nineteen rows in twenty have in a column, if the rows are enough to tell.
fn constant_of(data: &[Row<'_>], column: usize) -> Option<String> {
    if data.len() < 5 {
        return None;
    }
    let middle = data[data.len() / 2].cell(column);
    let sharing = data.iter().filter(|row| row.cell(column) == middle).count();
    (sharing * 20 >= data.len() * 19).then(|| middle.to_owned())
}
