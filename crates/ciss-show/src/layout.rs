//! Text in lines and columns.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

/// Text that cannot move a terminal's cursor or break a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars().map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() }).collect()
}

pub(super) fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| printable(&line).into_owned() + "\n").collect()
}

/// Rows under headings, each of which says whether its column is set to the right.
///
/// `comfy-table` takes 11 times as long for 200,000 rows, and wraps a cell at 65,535 letters.
pub fn columns(headings: &[(&str, bool)], rows: &[Vec<String>]) -> String {
    let width = |(index, (heading, _)): (usize, &(&str, bool))| {
        let cells = rows.iter().map(|row| row[index].as_str()).chain([*heading]);
        cells.map(|cell| printable(cell).width()).max().unwrap_or(0)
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
    let mut text = line(&mut headings.iter().map(|&(heading, _)| heading));
    for row in [&rules].into_iter().chain(rows) {
        text += &line(&mut row.iter().map(String::as_str));
    }
    text
}
