//! A run of rows split into cells, whatever file they came from.

use std::ops::Range;

use crate::error::excerpt;

const NATIVE: u32 = 1 << 31;
/// Work column by column on this many rows at a time, which stay in the cache.
pub(super) const STRIPE_ROWS: usize = 512;

/// Where a cell lies in the text. The top bit of the length marks a native number.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    start: u32,
    len: u32,
}

impl Span {
    /// The part of `text` in `range`, without padding.
    #[inline]
    pub fn trimmed(text: &str, range: Range<usize>) -> Self {
        let visible = |byte: &u8| (b'!'..=b'~').contains(byte);
        let bytes = &text.as_bytes()[range.clone()];
        if bytes.first().is_none_or(visible) && bytes.last().is_none_or(visible) {
            return Self { start: range.start as u32, len: bytes.len() as u32 };
        }
        let padding = |c: char| c.is_whitespace() || matches!(c, '\0' | '\u{1a}' | '\u{feff}' | '\u{200b}');
        let rest = text[range.clone()].trim_start_matches(padding);
        Self { start: (range.end - rest.len()) as u32, len: rest.trim_end_matches(padding).len() as u32 }
    }

    /// Appends a cell to `text`, which will follow `offset` other bytes.
    pub fn appended(text: &mut String, offset: usize, cell: &str, native: bool) -> Self {
        let start = text.len();
        text.push_str(cell);
        let span = Self::trimmed(text, start..text.len());
        Self { start: span.start + offset as u32, len: span.len | if native { NATIVE } else { 0 } }
    }
}

#[derive(Default)]
pub(super) struct Rows {
    pub text: String,
    pub cells: Vec<Span>,
    /// For each row, its line and the end of its cells.
    ends: Vec<(u64, usize)>,
    /// For JSON, the key of each cell position.
    pub keys: Vec<String>,
    /// The last row has no line end.
    pub unterminated: bool,
    pub ends_file: bool,
}

impl Rows {
    /// Makes a row of the cells pushed since the last one.
    #[inline]
    pub fn end_row(&mut self, line: u64) {
        self.ends.push((line, self.cells.len()));
    }

    /// Sets a cell of the row being made, leaving empty any cells that it jumps over.
    pub fn set(&mut self, column: usize, cell: &str, native: bool) {
        let index = self.ends.last().map_or(0, |(_, end)| *end) + column;
        self.cells.resize(self.cells.len().max(index + 1), Span::default());
        self.cells[index] = Span::appended(&mut self.text, 0, cell, native);
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn row(&self, index: usize) -> Row<'_> {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before].1);
        let (line, end) = self.ends[index];
        Row { text: &self.text, cells: &self.cells[start..end], line }
    }

    pub fn iter(&self) -> impl Iterator<Item = Row<'_>> {
        (0..self.len()).map(|index| self.row(index))
    }

    /// Hands the rows that `keep` accepts to `visit`, a stripe at a time.
    pub fn stripes<E>(
        &self,
        mut keep: impl FnMut(usize, Row<'_>) -> Result<bool, E>,
        mut visit: impl FnMut(&[Row<'_>]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut stripe = Vec::with_capacity(STRIPE_ROWS);
        for (index, row) in self.iter().enumerate() {
            if keep(index, row)? {
                stripe.push(row);
            }
            if stripe.len() == STRIPE_ROWS {
                visit(&stripe)?;
                stripe.clear();
            }
        }
        visit(&stripe)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    text: &'a str,
    cells: &'a [Span],
    /// The line on which the row starts.
    pub line: u64,
}

impl<'a> Row<'a> {
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// The cell's text, which is empty past the end of the row.
    #[inline]
    pub fn cell(&self, column: usize) -> &'a str {
        self.cells.get(column).map_or("", |span| {
            let start = span.start as usize;
            &self.text[start..start + (span.len & !NATIVE) as usize]
        })
    }

    /// Whether the cell was a number in its workbook or JSON.
    #[inline]
    pub fn is_native(&self, column: usize) -> bool {
        self.cells.get(column).is_some_and(|span| span.len & NATIVE != 0)
    }

    #[inline]
    pub fn is_blank(&self) -> bool {
        self.cells.iter().all(|span| span.len == 0)
    }

    /// The cells that are not empty, with their positions.
    pub fn filled(self) -> impl Iterator<Item = (usize, &'a str)> {
        (0..self.len()).map(move |column| (column, self.cell(column))).filter(|(_, cell)| !cell.is_empty())
    }

    /// The start of the row, on one line, for a message.
    pub fn summary(self) -> String {
        let cells: Vec<_> = self.filled().take(20).map(|(_, cell)| excerpt(cell)).collect();
        excerpt(&cells.join(" | ").replace(char::is_control, " "))
    }
}
