//! What a user can say to settle something that a file leaves open.

use std::{path::PathBuf, str::FromStr};

use crate::{ColumnFormat, ColumnType, DateOrder, DebitSign, DecimalMark, FileFormat, names};

/// How to read the input. The default works everything out from the files.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Reading files", about = None, long_about = None))]
pub struct ReadOptions {
    /// The files' format, if their first bytes do not show it
    #[cfg_attr(feature = "clap", arg(long, value_name = "FORMAT"))]
    pub input_format: Option<FileFormat>,
    /// The character between fields, or "tab"
    #[cfg_attr(feature = "clap", arg(long, value_name = "CHAR"))]
    pub separator: Option<String>,
    /// The text encoding, such as windows-1252, if it is not UTF-8 and has no byte-order mark
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub encoding: Option<String>,
    /// What marks the decimals in a number such as 1.234
    #[cfg_attr(feature = "clap", arg(long, value_name = "MARK"))]
    pub decimal_mark: Option<DecimalMark>,
    /// The order of day, month and year in a date such as 03/04/2020
    #[cfg_attr(feature = "clap", arg(long, value_name = "ORDER"))]
    pub date_order: Option<DateOrder>,
    /// The sign of amounts marked DR; those marked CR get the other
    #[cfg_attr(feature = "clap", arg(long, value_name = "SIGN"))]
    pub debit: Option<DebitSign>,
    /// A workbook's sheet to load (repeatable)
    #[cfg_attr(feature = "clap", arg(long = "sheet", value_name = "NAME"))]
    pub sheets: Vec<String>,
    /// The line that holds the column names, or 0 if there is none
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub header_line: Option<u64>,
    /// A column's type: text, integer, decimal, float, date, timestamp or boolean (repeatable)
    #[cfg_attr(feature = "clap", arg(long = "type", value_name = "COL=TYPE", value_parser = ColumnType::parse_assignment))]
    pub types: Vec<(String, ColumnType)>,
    /// A column to leave out (repeatable)
    #[cfg_attr(feature = "clap", arg(long = "exclude", value_name = "COL"))]
    pub excluded: Vec<String>,
    /// A word that stands for a missing value (repeatable)
    #[cfg_attr(feature = "clap", arg(long = "null", value_name = "WORD", allow_hyphen_values = true))]
    pub null_words: Vec<String>,
    /// Lines to leave out, such as 7,120-125
    #[cfg_attr(feature = "clap", arg(long, value_name = "LINES", value_delimiter = ','))]
    pub skip_lines: Vec<LineRange>,
    /// Lines to load even if they look like totals or notes
    #[cfg_attr(feature = "clap", arg(long, value_name = "LINES", value_delimiter = ','))]
    pub keep_lines: Vec<LineRange>,
    /// Columns that the user will sum, which must therefore be numbers.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub measures: Vec<String>,
    /// On append, the table's columns: their types and formats settle what the files leave open.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub inherited: Vec<ColumnFormat>,
    /// A folder, such as a temporary one, that is left out of the files' names in messages and history.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub named_from: Option<PathBuf>,
    /// Spares reading a Parquet or Arrow file for its fingerprint, which only a load needs.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub skips_fingerprints: bool,
}

impl ReadOptions {
    /// Sets an option by its flag's name, with underscores. One that can be repeated gains a value.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), String> {
        let lines = || text.split(',').map(str::parse).collect::<Result<Vec<LineRange>, _>>();
        match name {
            "input_format" => self.input_format = Some(text.parse()?),
            "separator" => self.separator = Some(text.into()),
            "encoding" => self.encoding = Some(text.into()),
            "decimal_mark" => self.decimal_mark = Some(text.parse()?),
            "date_order" => self.date_order = Some(text.parse()?),
            "debit" => self.debit = Some(text.parse()?),
            "sheet" => self.sheets.push(text.into()),
            "header_line" => {
                self.header_line = Some(text.parse().map_err(|_| format!("{text:?} is not a line's number"))?)
            }
            "type" => self.types.push(ColumnType::parse_assignment(text)?),
            "exclude" => self.excluded.push(text.into()),
            "null" => self.null_words.push(text.into()),
            "skip_lines" => self.skip_lines.extend(lines()?),
            "keep_lines" => self.keep_lines.extend(lines()?),
            _ => return Err("there is no such option".into()),
        }
        Ok(())
    }

    pub(crate) fn declared_type(&self, column: &str) -> Option<ColumnType> {
        self.types.iter().rfind(|(name, _)| names::same(name, column)).map(|(_, declared)| *declared)
    }

    pub(crate) fn excludes(&self, column: &str) -> bool {
        self.excluded.iter().any(|name| names::same(name, column))
    }

    pub(crate) fn inherited_format(&self, column: &str) -> Option<&ColumnFormat> {
        let key = names::key(column);
        self.inherited.iter().find(|format| names::key(&format.name) == key)
    }
}

/// Consecutive lines of a file, written `7`, `120-125`, or `120-` for all from there on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LineRange {
    /// The first line, from 1.
    pub first: u64,
    /// The last line, included.
    pub last: u64,
}

impl LineRange {
    pub(crate) fn any_holds(ranges: &[Self], line: u64) -> bool {
        ranges.iter().any(|range| (range.first..=range.last).contains(&line))
    }
}

impl FromStr for LineRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let last = if last.trim().is_empty() { Ok(u64::MAX) } else { last.trim().parse() };
        match (first.trim().parse(), last) {
            (Ok(first), Ok(last)) if 0 < first && first <= last => Ok(Self { first, last }),
            _ => Err(format!("{text:?} is not a line such as 7 or a range such as 120-125")),
        }
    }
}
