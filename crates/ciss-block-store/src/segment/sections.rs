//! The optional sections of a segment.

use ciss_plan::KeyRange;

use super::Segment;
use super::checked_file::CheckedFile;
use super::format::{Ending, Footer, MAGIC_WITH_SECTIONS, RangeEntry, SectionEntry, Span};
use crate::Result;

pub(super) fn list(file: &CheckedFile, footer: &Footer) -> Result<Vec<SectionEntry>> {
    if footer.magic != MAGIC_WITH_SECTIONS {
        return Ok(Vec::new());
    }
    let bytes = size_of::<Ending>() as u64;
    let ending: Ending = file.one(Span { offset: (file.length() as u64).saturating_sub(bytes), bytes }, 0)?;
    Ok(file.all(ending.sections)?.to_vec())
}

/// The keys that one column has in each piece of a segment. For text they are the segment's own codes.
#[derive(Debug, Clone, Copy)]
pub struct PieceRanges<'a>(&'a [RangeEntry]);

impl PieceRanges<'_> {
    /// Those of one piece.
    #[inline]
    pub fn get(self, piece: usize) -> Option<KeyRange> {
        self.0.get(piece).map(|&entry| entry.into())
    }
}

impl Segment {
    pub(crate) fn section(&self, column: usize, kind: u32) -> Option<Span> {
        let from = &self.sections[self.sections.partition_point(|entry| (entry.column as usize) < column)..];
        let mut own = from.iter().take_while(|entry| entry.column as usize == column);
        own.find(|entry| entry.kind == kind).map(|entry| entry.span)
    }

    /// The range of a column in each piece. There are none if the strata's ranges say as much.
    pub fn piece_ranges(&self, column: usize) -> Result<PieceRanges<'_>> {
        let span = self.section(column, SectionEntry::PIECE_RANGES);
        Ok(PieceRanges(span.map(|span| self.file.all(span)).transpose()?.unwrap_or_default()))
    }

    /// Asks for those of these columns, without waiting.
    pub fn expect_piece_ranges(&self, columns: impl Iterator<Item = usize>) -> Result<()> {
        let spans = columns.filter_map(|column| self.section(column, SectionEntry::PIECE_RANGES));
        if self.copy.is_some() { self.file.request(spans) } else { Ok(()) }
    }
}
