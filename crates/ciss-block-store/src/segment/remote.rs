//! Reading a segment across a network: in few round trips, and within a cache's limit.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ciss_plan::KeyRange;

use super::Segment;
use super::checked_file::CheckedFile;
use super::chunk::warm;
use super::format::{Span, ValueEntry};
use crate::folder::Folder;
use crate::{Result, SegmentRef, Total};

/// What opening a table fetches unseen from the ends of its segments: in all, and at least and at most from each.
const TAILS_BYTES: u64 = 4 << 20;
const LEAST_TAIL_BYTES: u64 = 128 << 10;
const MAX_TAIL_BYTES: u64 = 1 << 20;
/// A dictionary's section of up to this size comes with the directory.
const SMALL_SECTION_BYTES: u64 = 64 << 10;
/// How many totals are fetched on each side of where some keys are expected, and the factor by which a miss widens it.
const VALUE_MARGIN: usize = 4096;
const WIDENING: usize = 6;

/// The end of a segment, which as a rule holds its directory and its small dictionaries and totals.
pub(super) fn tail(segment: &SegmentRef, segments: usize) -> Span {
    let bytes = (TAILS_BYTES / segments as u64).clamp(LEAST_TAIL_BYTES, MAX_TAIL_BYTES).min(segment.bytes);
    Span { offset: segment.bytes - bytes, bytes }
}

/// The cached copy of a segment's blocks.
///
/// An evicted copy keeps its disk space while it is mapped. So readers hold it for one task only, and it is
/// exchanged for an empty one between tasks. A scan of any length then stays within the cache's limit.
#[derive(Debug)]
pub(crate) struct BlockCopy {
    folder: Folder,
    reference: SegmentRef,
    file: Mutex<Option<Arc<CheckedFile>>>,
}

impl BlockCopy {
    pub fn new(folder: &Folder, reference: &SegmentRef) -> Self {
        Self { folder: folder.clone(), reference: reference.clone(), file: Mutex::default() }
    }

    fn file(&self) -> MutexGuard<'_, Option<Arc<CheckedFile>>> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn current(&self) -> Result<Arc<CheckedFile>> {
        let mut file = self.file();
        if let Some(file) = &*file {
            return Ok(file.clone());
        }
        let map = |path: &str, length| self.folder.storage.map_blocks(path, length);
        Ok(file.insert(Arc::new(CheckedFile::open(&self.folder, &self.reference, map)?)).clone())
    }

    pub fn drop_if_evicted(&self) {
        self.file().take_if(|file| file.map().is_evicted());
    }
}

impl Segment {
    /// Asks for whatever of the directory the tail did not hold.
    pub(super) fn request_directory(&self) -> Result<()> {
        if self.copy.is_none() {
            return Ok(());
        }
        let footer = &self.footer;
        let columns = self.columns.iter();
        let dictionaries = columns.clone().flat_map(|column| [column.dictionary_ends, column.dictionary_text]);
        let spans = [footer.stratum_moments, footer.slices, footer.slice_moments, footer.pieces].into_iter();
        let spans = spans.chain(columns.flat_map(|column| [column.chunks, column.ranges]));
        self.file.request(spans.chain(dictionaries.filter(|span| span.bytes <= SMALL_SECTION_BYTES)))
    }

    /// Asks the network, or else memory, for small parts of the file, without waiting.
    pub(crate) fn send_for(&self, spans: impl Iterator<Item = Span>) -> Result<()> {
        if self.copy.is_some() {
            return self.file.request(spans);
        }
        for span in spans {
            let start = span.offset as usize;
            warm(self.file.unchecked(start..start.saturating_add(span.bytes.min(64) as usize)));
        }
        Ok(())
    }

    /// Asks for the totals of these keys of a column, without waiting.
    pub(crate) fn expect_values(&self, column: usize, keys: (i64, i64)) -> Result<()> {
        if self.copy.is_some() {
            self.request_values(column, keys, VALUE_MARGIN)?;
        }
        Ok(())
    }

    /// Entries of a column's totals among which all those of these keys lie.
    ///
    /// A binary search of all of them would take a round trip for each step.
    pub(super) fn values_around(&self, column: usize, (low, high): (i64, i64)) -> Result<Range<usize>> {
        let values = self.columns[column].values;
        let count = values.bytes as usize / size_of::<ValueEntry>();
        let key = |index| self.file.one::<ValueEntry>(values, index).map(|entry| entry.key);
        if self.copy.is_none() {
            return Ok(0..count);
        }
        let mut margin = VALUE_MARGIN;
        loop {
            let Range { start, end } = self.request_values(column, (low, high), margin)?;
            if (start == 0 || key(start)? < low) && (end == count || key(end - 1)? > high) {
                return Ok(start..end);
            }
            margin = margin.saturating_mul(WIDENING);
        }
    }

    /// Asks for the entries where these keys would be if each key had as many, and `margin` more on each side.
    fn request_values(&self, column: usize, (low, high): (i64, i64), margin: usize) -> Result<Range<usize>> {
        let entry = &self.columns[column];
        let count = entry.values.bytes as usize / size_of::<ValueEntry>();
        let all = self.ranges(column)?.fold(KeyRange::EMPTY, KeyRange::union);
        let place = |key: f64| (((key - all.min as f64) / all.span().max(1) as f64 * count as f64) as usize).min(count);
        let entries =
            place(low as f64).saturating_sub(margin)..place(high as f64 + 1.0).saturating_add(margin).min(count);
        let part = |span: Span, size: usize| Span {
            offset: span.offset.saturating_add((entries.start * size) as u64),
            bytes: (entries.len() * size) as u64,
        };
        let totals = part(entry.value_totals, self.measures.len() * size_of::<Total>());
        self.file.request([part(entry.values, size_of::<ValueEntry>()), totals])?;
        Ok(entries)
    }
}
