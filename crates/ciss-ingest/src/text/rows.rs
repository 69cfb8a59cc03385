//! A run of rows split into cells, whatever file they came from.

use std::ops::Range;

use crate::{error::excerpt, value::short::Short};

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
    /// A cell that is empty, and yet shows that its row is a record.
    pub const NULL: Self = Self { start: 0, len: NATIVE };

    #[inline(always)]
    pub fn of(range: Range<usize>) -> Self {
        Self { start: range.start as u32, len: (range.end - range.start) as u32 }
    }

    /// The part of `text` in `range`, without padding.
    #[inline(always)]
    pub fn trimmed(text: &str, range: Range<usize>) -> Self {
        let visible = |byte: &u8| (b'!'..=b'~').contains(byte);
        let bytes = &text.as_bytes()[range.clone()];
        if bytes.first().is_none_or(visible) && bytes.last().is_none_or(visible) {
            return Self::of(range);
        }
        Self::trimmed_slowly(text, range)
    }

    #[cold]
    fn trimmed_slowly(text: &str, range: Range<usize>) -> Self {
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
pub(super) struct TextRows {
    pub text: String,
    pub cells: Vec<Span>,
    /// For each row, its line and the end of its cells.
    ends: Vec<(u64, usize)>,
    /// For JSON, the key of each cell position.
    pub keys: Vec<String>,
    /// The last row has no line end.
    pub unterminated: bool,
    /// A hash of a text file up to the end of these rows.
    pub fingerprint: u128,
}

impl TextRows {
    /// Makes a row of the cells pushed since the last one.
    #[inline]
    pub fn end_row(&mut self, line: u64) {
        self.end_row_at(line, self.cells.len());
    }

    /// Makes a row of the cells up to `end`.
    #[inline]
    pub fn end_row_at(&mut self, line: u64, end: usize) {
        self.ends.push((line, end));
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

    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.cells[..])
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

    /// Hands the rows in `range` that `keep` accepts to `visit`, a stripe at a time.
    pub fn stripes<E>(
        &self,
        range: Range<usize>,
        mut keep: impl FnMut(Row<'_>) -> Result<bool, E>,
        mut visit: impl FnMut(&[Row<'_>]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut stripe = Vec::with_capacity(STRIPE_ROWS);
        // A short first stripe is enough to show which columns are text.
        let mut limit = STRIPE_ROWS / 4;
        for row in range.map(|index| self.row(index)) {
            if keep(row)? {
                stripe.push(row);
            }
            if stripe.len() == limit {
                visit(&stripe)?;
                stripe.clear();
                limit = STRIPE_ROWS;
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

    /// The same, for tests that need not know where its characters start.
    #[inline]
    pub fn bytes(&self, column: usize) -> &'a [u8] {
        self.cells
            .get(column)
            .map_or(&[], |span| &self.text.as_bytes()[span.start as usize..][..(span.len & !NATIVE) as usize])
    }

    /// The cell as one integer, unless it is long or native, or too near the end of the text.
    #[inline(always)]
    pub fn short(&self, column: usize) -> Option<Short> {
        let span = self.cells.get(column)?;
        Short::new(self.text.as_bytes().get(span.start as usize..)?.first_chunk()?, span.len)
    }

    #[inline(always)]
    pub fn is_gap(&self, column: usize) -> bool {
        is_gap(self.bytes(column))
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

    #[inline]
    pub fn is_null_record(&self) -> bool {
        self.cells.first().is_some_and(|span| span.len == Span::NULL.len)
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

/// Whether a cell says nothing about its row.
#[inline]
pub(super) fn is_gap(cell: &[u8]) -> bool {
    matches!(cell, b"" | b"-" | b"\\N" | b"N/A" | b"n/a" | b"NULL" | b"null" | b"All")
}
