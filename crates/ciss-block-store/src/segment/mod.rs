//! One immutable file of a table: its directory, statistics and chunks.

pub(crate) mod checked_file;
pub(crate) mod chunk;
mod constants;
pub(crate) mod format;
mod remote;
mod sections;

use std::ops::Range;

use arrow::array::{StringArray, StringViewArray};
use arrow::buffer::Buffer;
use ciss_plan::{KeyRange, LEVELS};

use self::checked_file::CheckedFile;
pub use self::chunk::{Block, Chunk};
use self::constants::Constants;
use self::format::*;
use self::remote::BlockCopy;
pub use self::sections::PieceRanges;
use crate::folder::Folder;
use crate::{BLOCK_ROWS, Layout, Moments, Result, SegmentRef, Total};

/// Consecutive rows of one piece: what a scan or a read is asked for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Run {
    /// The segment's place in its table.
    pub segment: usize,
    /// The piece's place in its segment.
    pub piece: usize,
    /// The rows within the piece.
    pub rows: Range<usize>,
}

impl Run {
    /// Each block that holds some of the rows, with the range of them within it.
    pub fn blocks(&self) -> impl Iterator<Item = (usize, Range<usize>)> + use<> {
        let run = self.clone();
        self.block_numbers().map(move |block| (block, run.rows_of(block)))
    }

    /// Whether it has so many blocks that bringing in only those which are not skipped pays.
    #[inline]
    pub fn is_long(&self) -> bool {
        self.rows.len() >= 8 * BLOCK_ROWS
    }

    /// The blocks that hold some of the rows.
    #[inline]
    pub fn block_numbers(&self) -> Range<usize> {
        self.rows.start / BLOCK_ROWS..self.rows.end.div_ceil(BLOCK_ROWS)
    }

    /// The range of the rows within one of those.
    #[inline]
    pub fn rows_of(&self, block: usize) -> Range<usize> {
        let first = block * BLOCK_ROWS;
        self.rows.start.saturating_sub(first)..BLOCK_ROWS.min(self.rows.end - first)
    }
}

/// The rows that share one key of a column within one stratum.
#[derive(Debug, Clone, Copy)]
pub struct ValueTotals<'a> {
    /// The key.
    pub key: i64,
    /// The stratum's place in its table.
    pub stratum: usize,
    /// How many rows.
    pub rows: u64,
    /// The sum of each measure.
    pub totals: &'a [Total],
}

/// An open segment file.
#[derive(Debug)]
pub struct Segment {
    pub(crate) file: CheckedFile,
    footer: Footer,
    /// In order of their columns.
    sections: Vec<SectionEntry>,
    columns: Vec<ColumnEntry>,
    pub(crate) strata: Vec<StratumEntry>,
    rows: u64,
    measures: Vec<usize>,
    constants: Constants,
    /// Where blocks are read in place of `file`, if the storage is remote.
    pub(crate) copy: Option<BlockCopy>,
}

impl Segment {
    /// Opens a table's segments. Remote ones are all asked for before any is waited for.
    pub(crate) fn open_all(folder: &Folder, references: &[SegmentRef], layout: &Layout) -> Result<Vec<Self>> {
        let mut files = Vec::with_capacity(references.len());
        for reference in references {
            let file = CheckedFile::open(folder, reference, |path, length| folder.storage.map(path, length))?;
            if folder.storage.is_remote() {
                file.request([remote::tail(reference, references.len())])?;
            }
            files.push(file);
        }
        files.into_iter().zip(references).map(|(file, reference)| Self::open(folder, file, reference, layout)).collect()
    }

    fn open(folder: &Folder, file: CheckedFile, reference: &SegmentRef, layout: &Layout) -> Result<Self> {
        let bytes = size_of::<Footer>() as u64;
        let footer: Footer = file.one(Span { offset: reference.bytes.saturating_sub(bytes), bytes }, 0)?;
        let columns = file.all::<ColumnEntry>(footer.columns)?.to_vec();
        let strata = file.all::<StratumEntry>(footer.strata)?.to_vec();
        let rows = strata.iter().fold(0u64, |rows, stratum| rows.saturating_add(stratum.rows));
        let known = strata.iter().all(|entry| (entry.stratum as usize) < crate::strata::STRATA);
        let constants = Constants::new(reference, layout);
        let is_segment = [MAGIC, MAGIC_WITH_SECTIONS].contains(&footer.magic);
        if !is_segment || !constants.complete(columns.len()) || rows != reference.rows || !known {
            return Err(file.damaged("it is not the segment that the manifest describes"));
        }
        file.range(footer.pieces)?;
        let sections = sections::list(&file, &footer)?;
        let copy = folder.storage.is_remote().then(|| BlockCopy::new(folder, reference));
        let segment =
            Self { file, footer, sections, columns, strata, rows, measures: layout.measures.clone(), constants, copy };
        segment.request_directory()?;
        Ok(segment)
    }

    /// The chunk that holds one column of one piece, in one of this segment's mappings.
    #[inline]
    pub(crate) fn chunk<'a>(&'a self, blocks: &'a CheckedFile, piece: usize, column: usize) -> Result<Chunk<'a>> {
        let rows = self.piece(piece)?.rows as usize;
        let Some(stored) = self.columns.get(column) else { return self.constant_chunk(rows, column) };
        Chunk::open(blocks, self.file.one(stored.chunks, piece)?, rows, self.measures.contains(&column))
    }

    /// Does something with the mapping that blocks are now read from.
    pub(crate) fn with_blocks<T>(&self, work: impl FnOnce(&CheckedFile) -> Result<T>) -> Result<T> {
        match &self.copy {
            Some(copy) => work(&*copy.current()?),
            None => work(&self.file),
        }
    }

    #[inline]
    pub(crate) fn chunk_range(&self, piece: usize, column: usize) -> Result<Range<usize>> {
        self.columns.get(column).map_or(Ok(0..0), |stored| self.file.range(self.file.one(stored.chunks, piece)?))
    }

    #[inline]
    pub(crate) fn piece(&self, piece: usize) -> Result<PieceEntry> {
        let entry: PieceEntry = self.file.one(self.footer.pieces, piece)?;
        if u64::from(entry.rows) > self.rows { Err(self.file.damaged("a piece has too many rows")) } else { Ok(entry) }
    }

    pub(crate) fn piece_count(&self) -> usize {
        self.footer.pieces.bytes as usize / size_of::<PieceEntry>()
    }

    pub(crate) fn stratum_moments(&self, stratum: usize) -> Result<&[Moments]> {
        self.file.some(self.footer.stratum_moments, stratum * self.measures.len(), self.measures.len())
    }

    /// The level of a stratum's first slice.
    pub(crate) fn deepest_level(&self, stratum: usize) -> Result<usize> {
        Ok(self.file.one::<SliceEntry>(self.footer.slices, self.strata[stratum].first_slice as usize)?.level as usize)
    }

    /// Calls `visit` with each slice of a stratum whose level is in `levels`, from the deepest up.
    pub(crate) fn visit_slices(
        &self,
        stratum: usize,
        levels: Range<usize>,
        mut visit: impl FnMut(SliceEntry, &[Moments]),
    ) -> Result<()> {
        // Small steps leave the long tail of thick slices unread, and so unchecked and unfetched.
        const STEP: usize = 64;
        let entry = self.strata[stratum];
        let measures = self.measures.len();
        let pieces: &[PieceEntry] = self.file.all(self.footer.pieces)?;
        let end = entry.first_slice as usize + entry.slices as usize;
        for first in (entry.first_slice as usize..end).step_by(STEP) {
            let slices: &[SliceEntry] = self.file.some(self.footer.slices, first, STEP.min(end - first))?;
            let from = slices.partition_point(|slice| slice.level as usize >= levels.end);
            let to = from + slices[from..].partition_point(|slice| slice.level as usize >= levels.start);
            let moments =
                self.file.some(self.footer.slice_moments, (first + from) * measures, (to - from) * measures)?;
            for (index, &slice) in slices[from..to].iter().enumerate() {
                if slice.start >= slice.end
                    || slice.level as usize >= LEVELS
                    || pieces.get(slice.piece as usize).is_none_or(|piece| slice.end > piece.rows)
                {
                    return Err(self.file.damaged("a layer lies outside its piece"));
                }
                visit(slice, &moments[index * measures..][..measures]);
            }
            if to < slices.len() {
                break;
            }
        }
        Ok(())
    }

    pub(crate) fn is_keyed(&self, column: usize) -> bool {
        self.columns.get(column).is_none_or(|stored| stored.keyed == 1)
    }

    /// Every row is in some total, so a segment that stores a column's totals has at least one.
    pub(crate) fn stores_totals(&self, column: usize) -> bool {
        self.columns.get(column).is_some_and(|stored| stored.values.bytes > 0)
    }

    /// The range of a column in each of [`Self::strata`].
    pub(crate) fn ranges(&self, column: usize) -> Result<impl Iterator<Item = KeyRange>> {
        let stored = self.columns.get(column).map(|stored| self.file.some(stored.ranges, 0, self.strata.len()));
        let stored: Option<&[RangeEntry]> = stored.transpose()?;
        let constant = move || KeyRange::of(self.constants.key(column), self.constants.key(column));
        Ok((0..self.strata.len()).map(move |stratum| stored.map_or_else(constant, |ranges| ranges[stratum].into())))
    }

    pub(crate) fn prefetch_dictionary(&self, column: usize) -> Result<()> {
        let entry = &self.columns[column];
        let ends = self.file.range(entry.dictionary_ends)?;
        let text = self.file.range(entry.dictionary_text)?;
        self.file.prefetch([ends, text].into_iter())
    }

    pub(crate) fn dictionary(&self, column: usize) -> Result<StringViewArray> {
        let entry = &self.columns[column];
        let text = Buffer::from(self.file.all::<u8>(entry.dictionary_text)?);
        let values: Option<StringArray> = chunk::strings(self.file.all(entry.dictionary_ends)?, text, None);
        Ok(StringViewArray::from(&values.ok_or_else(|| self.file.damaged("a dictionary is not text"))?))
    }

    /// Calls `visit` for each stratum and each key from `low` to `high`, with the stratum's number as its place.
    pub(crate) fn visit_values(
        &self,
        column: usize,
        (low, high): (i64, i64),
        mut visit: impl FnMut(ValueTotals<'_>),
    ) -> Result<()> {
        let entry = &self.columns[column];
        let measures = self.measures.len();
        let window = self.values_around(column, (low, high))?;
        let first_where = |reached: &dyn Fn(i64) -> bool| -> Result<usize> {
            let (mut from, mut to) = (window.start, window.end);
            while from < to {
                let middle = from.midpoint(to);
                if reached(self.file.one::<ValueEntry>(entry.values, middle)?.key) {
                    to = middle
                } else {
                    from = middle + 1
                }
            }
            Ok(from)
        };
        let from = first_where(&|key| key >= low)?;
        let count = first_where(&|key| key > high)?.saturating_sub(from);
        let totals: &[Total] = self.file.some(entry.value_totals, from * measures, count * measures)?;
        for (index, value) in self.file.some::<ValueEntry>(entry.values, from, count)?.iter().enumerate() {
            let totals = &totals[index * measures..][..measures];
            visit(ValueTotals { key: value.key, stratum: value.stratum as usize, rows: value.rows, totals });
        }
        Ok(())
    }
}
