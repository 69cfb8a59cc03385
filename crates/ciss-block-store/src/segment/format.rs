//! The records of a segment file. They are little-endian, aligned to eight bytes, and used where they lie.

use bytemuck::{Pod, Zeroable};
use ciss_plan::KeyRange;

#[cfg(target_endian = "big")]
compile_error!("segment files are little-endian and are read in place");

/// The bytes that one checksum covers.
pub(crate) const PAGE_BYTES: usize = 4096;
/// Chunks, blocks and sections begin on a cache line.
pub(crate) const ALIGNMENT: usize = 64;
pub(crate) const MAGIC: [u8; 8] = *b"CISS-SEG";
/// That of a footer which comes straight after the span of some [`SectionEntry`]s.
pub(crate) const MAGIC_WITH_SECTIONS: [u8; 8] = *b"CISS-SG2";

/// A range of bytes in the file.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Span {
    pub offset: u64,
    pub bytes: u64,
}

/// The last record before the checksums.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Footer {
    /// A [`ColumnEntry`] for each column.
    pub columns: Span,
    /// A [`StratumEntry`] for each stratum with rows, in ascending order of number.
    pub strata: Span,
    /// `Moments` for each stratum, then each measure.
    pub stratum_moments: Span,
    /// The [`SliceEntry`]s, by stratum and then from the deepest level up.
    pub slices: Span,
    /// `Moments` for each slice, then each measure.
    pub slice_moments: Span,
    /// A [`PieceEntry`] for each piece.
    pub pieces: Span,
    pub magic: [u8; 8],
}

/// The footer of a segment that may have optional sections.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Ending {
    pub sections: Span,
    pub footer: Footer,
}

/// Something that a segment may have for a column. A reader passes over the kinds that it does not know.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct SectionEntry {
    pub column: u32,
    pub kind: u32,
    pub span: Span,
}

impl SectionEntry {
    /// A [`RangeEntry`] for each piece.
    pub const PIECE_RANGES: u32 = 1;
    /// The [`IndexPartEntry`]s.
    pub const INDEX: u32 = 2;
}

/// The index of some pieces that follow each other. Their blocks are numbered through.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct IndexPartEntry {
    pub first_piece: u32,
    /// How many of an entry's low bits are a block's number. The rest are the low bits of a hash.
    pub block_bits: u32,
    /// The number of each piece's first block, in 16 bits.
    pub first_blocks: Span,
    /// Where each bucket begins among the entries, and where the last ends, in 32 bits.
    pub buckets: Span,
    /// Sixteen bits for each hash in each block.
    pub entries: Span,
}

#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ColumnEntry {
    /// 1 if every block holds keys.
    pub keyed: u64,
    /// A [`Span`] for each piece: the column's chunk.
    pub chunks: Span,
    /// A [`RangeEntry`] for each stratum.
    pub ranges: Span,
    /// Where each dictionary entry ends in `dictionary_text`, as 32-bit numbers.
    pub dictionary_ends: Span,
    pub dictionary_text: Span,
    /// A [`ValueEntry`] for each key and stratum that occur together, or none at all.
    pub values: Span,
    /// A `Total` for each of those, then each measure.
    pub value_totals: Span,
}

#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct StratumEntry {
    pub stratum: u32,
    pub first_slice: u32,
    pub slices: u32,
    pub blocks: u32,
    pub rows: u64,
}

/// Rows of one stratum, sorted from the deepest level up, and stored as one chunk for each column.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct PieceEntry {
    pub stratum: u32,
    pub rows: u32,
}

/// The rows of a piece that share a level.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct SliceEntry {
    pub level: u32,
    pub piece: u32,
    pub start: u32,
    pub end: u32,
}

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct RangeEntry {
    pub min: i64,
    pub max: i64,
    pub nulls: u64,
}

impl From<KeyRange> for RangeEntry {
    fn from(range: KeyRange) -> Self {
        Self { min: range.min, max: range.max, nulls: range.nulls.into() }
    }
}

impl From<RangeEntry> for KeyRange {
    fn from(entry: RangeEntry) -> Self {
        // Every empty range must be the same one, or its ends would widen a union.
        let values = if entry.min <= entry.max { Self::of(entry.min, entry.max) } else { Self::EMPTY };
        Self { nulls: entry.nulls != 0, ..values }
    }
}

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ValueEntry {
    pub key: i64,
    pub stratum: u64,
    pub rows: u64,
}

/// One block of one column. A chunk begins with these, followed for a measure by each block's `Moments`.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct BlockEntry {
    /// The least key; for a plain block, its length before compression.
    pub min: i64,
    /// The greatest key; for a plain block, its length as stored.
    pub max: i64,
    /// Where its data begins, from the start of the chunk.
    pub offset: u32,
    pub nulls: u16,
    /// 1 if it holds the values themselves, and not their keys.
    pub plain: u16,
}

impl BlockEntry {
    /// The bits in each row's offset from the least key.
    #[inline]
    pub fn width(&self) -> u32 {
        if self.min < self.max { 64 - self.max.abs_diff(self.min).leading_zeros() } else { 0 }
    }
}
