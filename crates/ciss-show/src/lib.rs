//! Results and reports, in words and columns for people.
//!
//! A report that points to an option takes the [`ciss::Speller`] of its front end.

#![forbid(unsafe_code)]

mod answers;
mod history;
mod inert;
mod numbers;
mod reports;

use std::borrow::Cow;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

pub use self::answers::{answer, cell, excerpt, explanation, footer, live};
pub use self::history::{tag, undo, vacuum, version, versions};
pub use self::inert::Inert;
pub use self::numbers::{duration, grouped};
pub use self::reports::{compaction, left_out, receipt, table};

/// Writes a line of JSON with no raw control code, so that it is harmless wherever it is piped to.
pub fn json_line(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Inert::new(out).write_all(&line)
}

/// Text that cannot move a terminal's cursor or break a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars().map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() }).collect()
}

/// Rows under headings, each of which says whether its column is set to the right.
///
/// `comfy-table` takes 11 times as long for 200,000 rows, and wraps a cell at 65,535 letters.
pub fn columns(headings: &[(&str, bool)], rows: &[Vec<String>]) -> String {
    let width = |(index, (heading, _)): (usize, &(&str, bool))| {
        rows.iter()
            .map(|row| row[index].as_str())
            .chain([*heading])
            .map(|cell| printable(cell).width())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = headings.iter().enumerate().map(width).collect();
    let line = |cells: &mut dyn Iterator<Item = &str>| {
        let padded = cells.zip(headings).zip(&widths).map(|((cell, &(_, right)), width)| {
            let cell = printable(cell);
            let padding = " ".repeat(width - cell.width());
            if right { padding + &cell } else { cell.into_owned() + &padding }
        });
        padded.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    let rules: Vec<String> = widths.iter().map(|&width| "─".repeat(width)).collect();
    let body = [&rules].into_iter().chain(rows).map(|row| line(&mut row.iter().map(String::as_str)));
    [line(&mut headings.iter().map(|heading| heading.0))].into_iter().chain(body).collect()
}
