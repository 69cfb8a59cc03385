//! Splits separated text into cells.
//!
//! The `csv` crate is the oracle in the tests, but it reads a quote that is never closed as one long field, which
//! loses rows in silence, and its byte-at-a-time automaton would take most of a load's time.

use super::{
    rows::{Span, TextRows},
    unquoted,
};

/// A quote, on this line, that would swallow the lines after it.
#[derive(Debug, PartialEq)]
pub(super) struct OpenQuote(pub u64);

/// The positions of a separator, quotes and line ends, found 64 bytes at a time.
struct Marks<'a> {
    bytes: &'a [u8],
    separator: u8,
    next_block: usize,
    mask: u64,
}

impl<'a> Marks<'a> {
    fn new(bytes: &'a [u8], separator: u8) -> Self {
        Self { bytes, separator, next_block: 0, mask: 0 }
    }

    /// A bit for each byte that is a mark. Written so that the compiler uses vector comparisons.
    fn mask_of(&self, block: &[u8; 64]) -> u64 {
        let mut flags = [0; 64];
        for (flag, &byte) in flags.iter_mut().zip(block) {
            *flag = u8::from((byte == self.separator) | (byte == b'"') | (byte == b'\n') | (byte == b'\r'));
        }
        let bits = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        flags.as_chunks().0.iter().enumerate().fold(0, |mask, (index, eight)| mask | bits(eight) << (8 * index))
    }

    /// Skips to the quote that closes a field, and says whether it met doubled quotes or line ends on the way.
    #[inline]
    fn closing_quote(&mut self) -> Option<Closing> {
        let (mut doubled, mut lines) = (false, 0);
        loop {
            let at = self.next()?;
            match (self.bytes[at], self.bytes.get(at + 1)) {
                (b'"', Some(b'"')) => doubled = self.next().is_some(),
                (b'"', _) => return Some(Closing { at, doubled, lines }),
                (b'\r', Some(b'\n')) => {}
                (b'\n' | b'\r', _) => lines += 1,
                _ => {}
            }
        }
    }
}

struct Closing {
    at: usize,
    doubled: bool,
    lines: u64,
}

impl Iterator for Marks<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.mask == 0 {
            let rest = self.bytes.get(self.next_block..)?;
            self.mask = match rest.first_chunk() {
                Some(block) => self.mask_of(block),
                None => self.mask_of(&std::array::from_fn(|index| rest.get(index).copied().unwrap_or(b'x'))),
            };
            self.next_block += 64;
        }
        let at = self.next_block - 64 + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some(at)
    }
}

#[inline]
fn is_padding(byte: u8, separator: u8) -> bool {
    matches!(byte, b' ' | b'\t') && byte != separator
}

/// Whether a field ends at this byte, or at the end of the text.
#[inline]
fn is_boundary(byte: Option<&u8>, separator: u8) -> bool {
    byte.is_none_or(|&byte| byte == separator || byte == b'\n' || byte == b'\r')
}

/// Whether the quote at `at` starts a field, perhaps after padding. Any other quote is an ordinary character.
///
/// `="007"` is how reports keep a spreadsheet from changing a value.
#[inline]
fn opens_field(bytes: &[u8], at: usize, separator: u8) -> bool {
    let before = bytes[..at].strip_suffix(b"=").filter(|_| separator != b'=').unwrap_or(&bytes[..at]);
    is_boundary(before.iter().rfind(|byte| !is_padding(**byte, separator)), separator)
}

/// The text of a quoted field that has doubled quotes.
fn unescape(inside: &str) -> String {
    let formula = inside.strip_prefix("=\"\"").and_then(|rest| rest.strip_suffix("\"\""));
    formula.filter(|value| !value.contains('"')).unwrap_or(inside).replace("\"\"", "\"")
}

/// Whether the line starts at `at` with `""` and has only separators besides, as a record of NULLs is written.
fn is_null_record(bytes: &[u8], at: usize, separator: u8) -> bool {
    let is_line_end = |byte: Option<&u8>| matches!(byte, None | Some(b'\n' | b'\r'));
    is_line_end(bytes[..at].last()) && is_line_end(bytes[at + 2..].iter().find(|byte| **byte != separator))
}

/// The length of the whole rows at the start of `bytes`, which more bytes may follow.
pub(super) fn whole_rows(bytes: &[u8], separator: Option<u8>) -> usize {
    // A final CR may be half of a CRLF.
    let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    let Some(separator) = separator.filter(|_| memchr::memchr(b'"', bytes).is_some()) else {
        return memchr::memrchr2(b'\n', b'\r', bytes).map_or(0, |at| at + 1);
    };
    let mut marks = Marks::new(bytes, b'"');
    let mut length = 0;
    while let Some(at) = marks.next() {
        if bytes[at] != b'"' {
            length = at + 1;
        } else if opens_field(bytes, at, separator) && marks.closing_quote().is_none() {
            break;
        }
    }
    length
}

pub(super) fn count_lines(bytes: &[u8]) -> u64 {
    let lone_returns = memchr::memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', bytes).count() + lone_returns.count()) as u64
}

/// Splits whole rows, the first of which starts on `line`.
pub(super) fn split(text: String, separator: u8, mut line: u64) -> Result<TextRows, OpenQuote> {
    if let Some(mut rows) = unquoted::split(&text, separator, line) {
        rows.text = text;
        return Ok(rows);
    }
    let bytes = text.as_bytes();
    let mut rows = TextRows::default();
    rows.cells.reserve(bytes.len() / 6);
    rows.unterminated = bytes.last().is_some_and(|byte| !matches!(byte, b'\n' | b'\r'));
    let mut unescaped = String::new();
    let mut marks = Marks::new(bytes, separator);
    let (mut start, mut row_line) = (0, line);
    let mut quoted = None;
    while let Some(at) = marks.next() {
        let mark = bytes[at];
        if mark == b'"' {
            if opens_field(bytes, at, separator) {
                let closing = marks.closing_quote().ok_or(OpenQuote(line))?;
                let after = bytes[closing.at + 1..].iter().find(|byte| !is_padding(**byte, separator));
                let inside = at + 1..closing.at;
                quoted = match is_boundary(after, separator) {
                    true if closing.doubled => {
                        Some(Span::appended(&mut unescaped, text.len(), &unescape(&text[inside]), false))
                    }
                    true if inside.is_empty() && is_null_record(bytes, at, separator) => Some(Span::NULL),
                    true => Some(Span::trimmed(&text, inside)),
                    false if closing.lines > 0 => return Err(OpenQuote(line)),
                    // As in `"Acme" Ltd`, the quotes are part of the text.
                    false => None,
                };
                line += closing.lines;
            }
            continue;
        }
        rows.cells.push(quoted.take().unwrap_or_else(|| Span::trimmed(&text, start..at)));
        start = at + 1;
        if mark != separator {
            if mark == b'\r' && bytes.get(start) == Some(&b'\n') {
                marks.next();
                start += 1;
            }
            rows.end_row(row_line);
            line += 1;
            row_line = line;
        }
    }
    if rows.unterminated {
        rows.cells.push(quoted.unwrap_or_else(|| Span::trimmed(&text, start..text.len())));
        rows.end_row(row_line);
    }
    rows.text = text;
    rows.text.push_str(&unescaped);
    Ok(rows)
}
