//! One column of one piece, and its blocks.

use std::ops::Range;

use arrow::array::StringArray;
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use bytemuck::Pod;
use ciss_plan::{KeyRange, NULL_KEY};
use fearless_simd::prelude::*;

use super::checked_file::CheckedFile;
use super::format::{BlockEntry, Span};
use crate::packing::{Word, words_for};
use crate::{BLOCK_ROWS, LANES, Moments, Plane, Result, VECTORS};

/// The blocks of one column of one piece. Opening it reads their statistics only.
#[derive(Debug, Clone, Copy)]
pub struct Chunk<'a> {
    file: &'a CheckedFile,
    span: Span,
    /// All its bytes. Any of them must be checked before it is read.
    bytes: &'a [u8],
    rows: usize,
    entries: &'a [BlockEntry],
    measure: bool,
}

impl<'a> Chunk<'a> {
    #[inline]
    pub(crate) fn open(file: &'a CheckedFile, span: Span, rows: usize, measure: bool) -> Result<Self> {
        let bytes = file.unchecked(file.range(span)?);
        let mut chunk = Self { file, span, bytes, rows, entries: &[], measure };
        chunk.entries = chunk.records(0, rows.div_ceil(BLOCK_ROWS))?;
        Ok(chunk)
    }

    /// So many records from an offset on.
    #[inline]
    fn records<T: Pod>(&self, offset: usize, count: usize) -> Result<&'a [T]> {
        let range = offset..offset + count * size_of::<T>();
        let bytes =
            self.bytes.get(range.clone()).ok_or_else(|| self.file.damaged("a record lies outside its section"))?;
        let start = self.span.offset as usize;
        self.file.ensure_checked(start + range.start..start + range.end)?;
        bytemuck::try_cast_slice(bytes).map_err(|_| self.file.damaged("a section is misaligned"))
    }

    /// One whose blocks each have a single key, and so no bytes.
    pub(super) fn constant(file: &'a CheckedFile, rows: usize, entries: &'a [BlockEntry]) -> Self {
        Self { file, span: Span::default(), bytes: &[], rows, entries, measure: false }
    }

    /// Starts bringing these blocks in from the disk.
    pub fn prefetch(&self, blocks: Range<usize>) -> Result<()> {
        let chunk = self.file.range(self.span)?;
        let start_of = |block: usize| {
            self.entries.get(block).map_or(chunk.end, |entry| chunk.end.min(chunk.start + entry.offset as usize))
        };
        self.file.prefetch(std::iter::once(start_of(blocks.start)..start_of(blocks.end)))
    }

    /// Sends for the statistics of these blocks, without waiting for them.
    #[inline]
    pub fn warm_statistics(&self, blocks: Range<usize>) {
        warm(bytemuck::cast_slice(self.entries.get(blocks).unwrap_or_default()));
    }

    /// Sends for the keys of these rows of a block, without waiting for them.
    #[inline]
    pub fn warm(&self, block: usize, rows: Range<usize>) {
        let entry = &self.entries[block];
        let width = if entry.plain == 0 { entry.width() as usize } else { 0 };
        let start = entry.offset as usize + rows.start * width / 8;
        let bytes = rows.len() * width / 8 + if entry.nulls > 0 { BLOCK_ROWS / 8 } else { 0 };
        warm(self.bytes.get(start..self.bytes.len().min(start + bytes)).unwrap_or_default());
    }

    /// The same for a block's stored sums.
    #[inline]
    pub fn warm_moments(&self, block: usize) {
        if self.measure {
            let start = size_of_val(self.entries) + block * size_of::<Moments>();
            warm(self.bytes.get(start..start + size_of::<Moments>()).unwrap_or_default());
        }
    }

    /// The rows in a block.
    #[inline]
    pub fn rows(&self, block: usize) -> usize {
        BLOCK_ROWS.min(self.rows - block * BLOCK_ROWS)
    }

    /// The keys in a block; for a plain block, any.
    #[inline]
    pub fn range(&self, block: usize) -> KeyRange {
        let entry = &self.entries[block];
        let (min, max) = if entry.plain == 0 { (entry.min, entry.max) } else { (NULL_KEY + 1, i64::MAX) };
        KeyRange { min, max, nulls: entry.nulls > 0 }
    }

    /// The stored sums of a block, if the column is a measure.
    #[inline]
    pub fn moments(&self, block: usize) -> Result<Option<Moments>> {
        if !self.measure {
            return Ok(None);
        }
        let offset = size_of_val(self.entries) + block * size_of::<Moments>();
        Ok(Some(self.records(offset, 1)?[0]))
    }

    /// Whether a block holds values, and not their keys.
    #[inline]
    pub fn is_plain(&self, block: usize) -> bool {
        self.entries[block].plain != 0
    }

    /// A block's validity bits, and the `bytes` of data after them.
    #[inline]
    fn data(&self, block: usize, bytes: usize) -> Result<(Option<&'a [u16; VECTORS]>, &'a [u8])> {
        let entry = &self.entries[block];
        let validity = if entry.nulls > 0 { BLOCK_ROWS / 8 } else { 0 };
        if validity + bytes == 0 {
            return Ok((None, bytemuck::cast_slice::<u64, u8>(&[])));
        }
        let data: &[u8] = self.records(entry.offset as usize, validity + bytes)?;
        if !data.as_ptr().cast::<u64>().is_aligned() {
            return Err(self.file.damaged("a block is misaligned"));
        }
        let (bits, rest) = data.split_at(validity);
        Ok((bytemuck::try_from_bytes(bits).ok(), rest))
    }

    /// The packed keys of a block.
    #[inline(always)]
    pub fn block(&self, block: usize) -> Result<Block<'a>> {
        if self.is_plain(block) {
            return Err(self.file.damaged("a block has no keys"));
        }
        let width = self.entries[block].width();
        let rows = self.rows(block);
        let low_width = width.min(32);
        let high_width = width.saturating_sub(32);
        let low_words = words_for(rows, low_width);
        let (validity, data) = self.data(block, (low_words + words_for(rows, high_width)) * size_of::<Word>())?;
        let (low, high) = bytemuck::cast_slice::<u8, Word>(data).split_at(low_words);
        let high = (high_width > 0).then(|| Plane::new(high, high_width));
        Ok(Block { range: self.range(block), validity, low: Plane::new(low, low_width), high })
    }

    /// The values of a plain block.
    pub(crate) fn plain(&self, block: usize) -> Result<PlainBlock> {
        let entry = &self.entries[block];
        let rows = self.rows(block);
        let damaged = || self.file.damaged("a block cannot be decompressed");
        let stored = u32::try_from(entry.max).map_err(|_| damaged())? as usize;
        // LZ4 cannot expand further than this, so a wrong length cannot exhaust memory.
        let length = usize::try_from(entry.min).ok().filter(|length| (4 * rows..=256 * stored).contains(length));
        let (validity, data) = self.data(block, stored)?;
        let length = length.ok_or_else(damaged)?;
        let bytes = lz4_flex::block::decompress(data, length).map_err(|_| damaged())?;
        if bytes.len() != length {
            return Err(damaged());
        }
        let bytes = Buffer::from_vec(bytes);
        let ends = bytes[..4 * rows].as_chunks().0.iter().scan(0u32, |end, &length| {
            *end = end.saturating_add(u32::from_le_bytes(length));
            Some(*end)
        });
        let nulls = validity.and_then(|bits| NullBuffer::from_unsliced_buffer(bytemuck::bytes_of(bits), rows));
        Ok(PlainBlock { ends: ends.collect(), bytes: bytes.slice(4 * rows), nulls })
    }
}

/// The values of a block that has no keys.
pub(crate) struct PlainBlock {
    /// Where each ends in `bytes`.
    pub ends: Vec<u32>,
    pub bytes: Buffer,
    pub nulls: Option<NullBuffer>,
}

/// Asks the processor to bring these bytes into its cache.
#[inline]
pub(super) fn warm(bytes: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        const LINE: usize = 64;
        let bytes = bytes.as_ptr_range();
        let mut line = bytes.start.map_addr(|address| address / LINE * LINE);
        while line < bytes.end && !bytes.is_empty() {
            // SAFETY: every x86-64 processor has this instruction, which neither faults nor changes anything.
            #[allow(unsafe_code)]
            let () = unsafe { _mm_prefetch::<_MM_HINT_T0>(line.cast()) };
            line = line.wrapping_add(LINE);
        }
    }
    let _ = bytes;
}

/// The strings that end at `ends`, if that is what the bytes are.
pub(crate) fn strings(ends: &[u32], text: Buffer, nulls: Option<NullBuffer>) -> Option<StringArray> {
    let offsets: Vec<i32> = std::iter::once(0).chain(ends.iter().map(|&end| end as i32)).collect();
    if !offsets.is_sorted() {
        return None;
    }
    StringArray::try_new(OffsetBuffer::new(offsets.into()), text, nulls).ok()
}

/// The keys of up to 1,024 rows, as bit-packed offsets from the least.
#[derive(Debug, Clone, Copy)]
pub struct Block<'a> {
    /// The keys that occur.
    pub range: KeyRange,
    /// One bit for each row that is not NULL, if any row is. A NULL's offset is zero.
    pub validity: Option<&'a [u16; VECTORS]>,
    /// The low 32 bits of each offset.
    pub low: Plane<'a>,
    /// The rest, if there are more.
    pub high: Option<Plane<'a>>,
}

impl Block<'_> {
    /// Writes the keys of these vectors of rows to their places in `keys`.
    #[inline(always)]
    pub fn unpack<S: Simd>(&self, simd: S, vectors: Range<usize>, keys: &mut [i64; BLOCK_ROWS]) {
        let keys = keys.as_chunks_mut::<LANES>().0;
        let least = self.range.min as u64;
        self.low.for_each(
            simd,
            vectors.clone(),
            #[inline(always)]
            |vector, offsets| {
                let (first, second) = offsets.widen();
                let out = bytemuck::cast_slice_mut::<i64, u64>(&mut keys[vector]);
                (first + least).store_slice(&mut out[..LANES / 2]);
                (second + least).store_slice(&mut out[LANES / 2..]);
            },
        );
        if let Some(high) = &self.high {
            high.for_each(
                simd,
                vectors.clone(),
                #[inline(always)]
                |vector, offsets| {
                    for (key, offset) in keys[vector].iter_mut().zip(offsets.to_array()) {
                        *key = key.wrapping_add((u64::from(offset) << 32) as i64);
                    }
                },
            );
        }
        let Some(validity) = self.validity else { return };
        for vector in vectors {
            let mut nulls = !validity[vector];
            while nulls != 0 {
                keys[vector][nulls.trailing_zeros() as usize] = NULL_KEY;
                nulls &= nulls - 1;
            }
        }
    }
}
