//! Splits separated text that has no quotes, which most exports of databases do not, 64 bytes at a time.

use fearless_simd::{Level, dispatch, i8x16, prelude::*, u8x16};

use super::rows::{Span, TextRows};

/// The rows of `text`, the first of which is on `line`, unless it has a quote or its last line has no end.
pub(super) fn split(text: &str, separator: u8, line: u64) -> Option<TextRows> {
    if !text.ends_with(['\n', '\r']) {
        return None;
    }
    dispatch!(Level::new(), simd => split_with(simd, text, separator, line))
}

/// A bit for each byte of a block that is of some kind.
#[derive(Default)]
struct BlockMarks {
    quotes: u64,
    line_ends: u64,
    separators: u64,
    /// Spaces, control characters and whatever is not ASCII.
    maybe_padding: u64,
}

impl BlockMarks {
    /// Sixteen at a time, since wider masks of bytes compile to scalar code.
    #[inline(always)]
    fn of<S: Simd>(simd: S, block: &[u8; 64], separator: u8) -> Self {
        let mut found = Self::default();
        for (index, part) in block.as_chunks::<16>().0.iter().enumerate() {
            let part: i8x16<S> = u8x16::from_slice(simd, part).bitcast();
            let shift = 16 * index;
            found.quotes |= part.simd_eq(b'"' as i8).to_bitmask() << shift;
            found.line_ends |= (part.simd_eq(b'\n' as i8) | part.simd_eq(b'\r' as i8)).to_bitmask() << shift;
            found.separators |= part.simd_eq(separator as i8).to_bitmask() << shift;
            found.maybe_padding |= part.simd_lt(b'!' as i8).to_bitmask() << shift;
        }
        found
    }
}

#[inline(always)]
fn split_with<S: Simd>(simd: S, text: &str, separator: u8, mut line: u64) -> Option<TextRows> {
    let bytes = text.as_bytes();
    let (blocks, rest) = bytes.as_chunks::<64>();
    let last: [u8; 64] = std::array::from_fn(|index| rest.get(index).copied().unwrap_or(b'x'));
    let mut rows = TextRows::default();
    let mut cells = Vec::with_capacity(bytes.len() / 6);
    let mut start = 0;
    let mut may_start_padded = false;
    for (index, block) in blocks.iter().chain([&last]).enumerate() {
        let BlockMarks { quotes, line_ends, separators, maybe_padding } = BlockMarks::of(simd, block, separator);
        if quotes != 0 {
            return None;
        }
        let mut marks = line_ends | separators;
        let beside_marks = marks << 1 | marks >> 1 | 1 | 1 << 63;
        let has_padding = maybe_padding & !marks & beside_marks != 0;
        let must_trim = has_padding || may_start_padded;
        may_start_padded = has_padding || may_start_padded && marks == 0;
        while marks != 0 {
            let bit = marks.trailing_zeros();
            let at = index * 64 + bit as usize;
            marks &= marks - 1;
            let ends_line = line_ends >> bit & 1 == 1;
            let ends_pair = ends_line && bytes[..=at].ends_with(b"\r\n");
            if !ends_pair {
                cells.push(if must_trim { Span::trimmed(text, start..at) } else { Span::of(start..at) });
                if ends_line {
                    rows.end_row_at(line, cells.len());
                    line += 1;
                }
            }
            start = at + 1;
        }
    }
    rows.cells = cells;
    Some(rows)
}
