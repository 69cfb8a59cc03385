//! Puts a sheet's cells together as rows of text.

use std::{collections::HashMap, sync::Arc};

use calamine::{Data, Dimensions};
use chrono::NaiveTime;

use crate::text::sheet_marks::{Position, SheetMarks};
use crate::{
    ColumnType, ReadOptions,
    error::{IngestError, Result},
    hint::type_hint,
    names::Role,
    text::{intent::Intent, rows::TextRows},
    value::number,
};

const PIECE_BYTES: usize = 8 << 20;
/// Sheets are held in memory, as text and eight bytes a cell.
pub(super) const MAX_BYTES: usize = 600 << 20;
pub(super) const MAX_SHEET_COLUMNS: u32 = 16_384;

#[derive(Default)]
pub(super) struct Sheet {
    pub name: String,
    pub pieces: Vec<Arc<TextRows>>,
    pub marks: SheetMarks,
    pub bytes: usize,
    /// Rows with at least two cells, and the most cells in a row.
    pub height: usize,
    pub width: usize,
}

/// A merged cell that stands for each of its rows.
struct MergedLabel {
    column: u32,
    last_line: u64,
    text: String,
    native: bool,
}

pub(super) struct SheetBuilder<'a> {
    path: &'a str,
    name: &'a str,
    options: &'a ReadOptions,
    room: usize,
    pub marks: SheetMarks,
    sheet: Sheet,
    rows: TextRows,
    line: u64,
    filled: usize,
    /// The last row of each cell that is merged downward.
    merges: HashMap<Position, u32>,
    labels: Vec<MergedLabel>,
    /// The latest word in each column, which above numbers is the column's name.
    words: HashMap<u32, String>,
}

impl<'a> SheetBuilder<'a> {
    pub fn new(path: &'a str, name: &'a str, options: &'a ReadOptions, room: usize) -> Self {
        Self {
            path,
            name,
            options,
            room,
            marks: SheetMarks::default(),
            sheet: Sheet::default(),
            rows: TextRows::default(),
            line: 0,
            filled: 0,
            merges: HashMap::new(),
            labels: Vec::new(),
            words: HashMap::new(),
        }
    }

    pub fn name(&self) -> &'a str {
        self.name
    }

    pub fn merge(&mut self, ranges: impl IntoIterator<Item = Dimensions>) {
        let downward = ranges.into_iter().filter(|range| range.end.0 > range.start.0);
        self.merges.extend(downward.map(|range| (range.start, range.end.0)));
    }

    /// Adds a cell. They must come row by row.
    pub fn push(&mut self, (row, column): Position, value: Data) -> Result<()> {
        let (text, native) = text_of(value);
        if text.trim().is_empty() {
            return Ok(());
        }
        let line = u64::from(row) + 1;
        if line < self.line || column >= MAX_SHEET_COLUMNS {
            return Err(IngestError::line(self.path, line, format!("sheet {:?} has a cell out of place", self.name)));
        }
        if line > self.line {
            self.start_row(line);
        }
        self.set(column, &text, native);
        if self.sheet.bytes + self.rows.bytes() > self.room {
            let problem = format!("the workbook holds over {} MiB of cells; save it as CSV", MAX_BYTES >> 20);
            return Err(IngestError::file(self.path, problem));
        }
        if self.merges.is_empty() {
            return Ok(());
        }
        let is_number = number::parse(&text).is_some();
        if let Some(&last_row) = self.merges.get(&(row, column))
            && (!is_number || self.is_label(column, &text)?)
        {
            self.labels.push(MergedLabel { column, last_line: u64::from(last_row) + 1, text: text.clone(), native });
        }
        if !is_number {
            self.words.insert(column, text);
        }
        Ok(())
    }

    /// Whether a merged number says something of each of its rows, or is an amount that must count once.
    fn is_label(&self, column: u32, text: &str) -> Result<bool> {
        let name = self.words.get(&column).map_or("", String::as_str);
        let intent = Intent::of(name, self.options);
        match (intent.declared, intent.role) {
            (Some(ColumnType::Decimal | ColumnType::Float), _) => Ok(false),
            (Some(_), _) | (_, Role::Code | Role::Date | Role::Ratio) => Ok(true),
            (_, Role::Unknown) if text.bytes().all(|byte| byte.is_ascii_digit()) && !self.options.excludes(name) => {
                let problem = format!(
                    "{text} is merged over several rows; pass {} if it is a label for each of them, \
                     or {} if it is an amount that counts once",
                    type_hint(name, "integer"),
                    type_hint(name, "decimal")
                );
                Err(IngestError::line(&format!("{}[{}]", self.path, self.name), self.line, problem))
            }
            _ => Ok(false),
        }
    }

    fn set(&mut self, column: u32, text: &str, native: bool) {
        self.rows.set(column as usize, text, native);
        self.filled += 1;
        self.sheet.height += usize::from(self.filled == 2);
        self.sheet.width = self.sheet.width.max(self.filled);
    }

    fn start_row(&mut self, line: u64) {
        if self.line > 0 {
            self.rows.end_row(self.line);
            if line > self.line + 1 {
                self.rows.end_row(self.line + 1);
            }
        }
        if self.rows.bytes() > PIECE_BYTES {
            self.end_piece();
        }
        self.line = line;
        self.filled = 0;
        let mut labels = std::mem::take(&mut self.labels);
        labels.retain(|label| label.last_line >= line);
        for label in &labels {
            self.set(label.column, &label.text, label.native);
        }
        self.labels = labels;
    }

    fn end_piece(&mut self) {
        self.sheet.bytes += self.rows.bytes();
        self.sheet.pieces.push(Arc::new(std::mem::take(&mut self.rows)));
    }

    pub fn finish(mut self) -> Sheet {
        self.rows.end_row(self.line);
        self.end_piece();
        Sheet { name: self.name.to_owned(), marks: self.marks, ..self.sheet }
    }
}

/// A cell as text, and whether it is a number.
fn text_of(value: Data) -> (String, bool) {
    let text = match value {
        Data::Int(number) => return (number.to_string(), true),
        Data::Float(number) => return (number::without_binary_noise(number).to_string(), true),
        Data::String(text) | Data::DurationIso(text) => text,
        Data::DateTimeIso(text) => text.strip_suffix("T00:00:00").unwrap_or(&text).to_owned(),
        Data::Bool(value) => value.to_string(),
        Data::DateTime(moment) => match moment.as_datetime().filter(|_| moment.is_datetime()) {
            Some(time) if moment.as_f64() < 1.0 => time.time().to_string(),
            Some(time) if time.time() == NaiveTime::MIN => time.date().to_string(),
            Some(time) => time.to_string(),
            None => return text_of(Data::Float(moment.as_f64())),
        },
        Data::Error(error) => error.to_string(),
        Data::Empty => String::new(),
    };
    (text, false)
}
