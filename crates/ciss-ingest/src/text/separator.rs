//! Works out which character separates a file's fields.

use super::{csv, rows::TextRows};
use crate::{
    error::{IngestError, Result},
    value::is_value,
};

/// In order of preference: a comma is the most likely to be there by chance.
const USUAL: [(u8, &str); 4] = [(b'\t', "tabs"), (b';', "semicolons"), (b'|', "bars"), (b',', "commas")];
/// The unit separator, which stands in where a file has one column.
const NONE: u8 = 0x1f;
const SAMPLE_LINES: usize = 200;

pub(super) fn describe(separator: u8) -> String {
    match USUAL.iter().find(|(usual, _)| *usual == separator) {
        Some((_, name)) => (*name).to_owned(),
        None if separator == NONE => "one column".to_owned(),
        None => format!("separated by {:?}", char::from(separator)),
    }
}

pub(super) fn from_option(text: &str) -> Result<u8> {
    match text.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        [byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => Err(IngestError::Option(format!("‹separator› takes one ASCII punctuation mark or \"tab\", not {text:?}"))),
    }
}

/// The separator that splits nearly every line of `head` and leaves the most numbers and dates whole.
pub(super) fn find(head: &str) -> u8 {
    let lines: Vec<&str> = head.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).take(SAMPLE_LINES).collect();
    let declared = lines.first().and_then(|line| line.trim_matches('"').strip_prefix("sep="));
    if let Some(separator) = declared.and_then(|text| from_option(text).ok()) {
        return separator;
    }
    let trials: Vec<Trial> = USUAL.iter().filter_map(|(separator, _)| Trial::run(&lines, *separator)).collect();
    let most = trials.iter().map(|trial| trial.lines_split).max().unwrap_or(0);
    let close = trials.iter().filter(|trial| trial.lines_split * 3 >= most * 2);
    close.rev().max_by_key(|trial| (trial.value_bytes, trial.lines_split)).map_or(NONE, |trial| trial.separator)
}

struct Trial {
    separator: u8,
    lines_split: usize,
    value_bytes: usize,
}

impl Trial {
    /// `None` if the separator splits no line that could be a header, or hardly any line.
    fn run(lines: &[&str], separator: u8) -> Option<Self> {
        let mut trial = Self { separator, lines_split: 0, value_bytes: 0 };
        let mut splits_header = false;
        for (index, line) in lines.iter().enumerate() {
            // Lines are tried one by one, so that a stray quote spoils only its own.
            let rows = csv::split((*line).to_owned(), separator, 1).unwrap_or_else(|_| TextRows::default());
            let Some(row) = rows.iter().find(|row| row.len() > 1) else { continue };
            let values: usize = row.filled().filter(|(_, cell)| is_value(cell)).map(|(_, cell)| cell.len()).sum();
            splits_header |= index == 0 || row.filled().any(|(_, cell)| cell.contains(char::is_alphabetic));
            trial.lines_split += 1;
            trial.value_bytes += values;
        }
        (splits_header && trial.lines_split * 20 >= lines.len()).then_some(trial)
    }
}
