//! A mapped file whose pages are checked against their checksums on first use.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::Pod;

use super::format::{PAGE_BYTES, Span};
use crate::folder::Folder;
use crate::{Mapped, Result, SegmentRef, StoreError};

pub(crate) fn page_checksum(salt: u32, page: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(salt);
    hasher.update(page);
    hasher.finalize()
}

/// The only way to a segment's bytes, so nothing unchecked is ever used.
#[derive(Debug)]
pub(crate) struct CheckedFile {
    map: Arc<dyn Mapped>,
    path: String,
    salt: u32,
    /// The length without the checksums.
    length: usize,
    checked: PageSet,
    prefetched: PageSet,
}

#[derive(Debug)]
struct PageSet(Box<[AtomicU64]>);

impl PageSet {
    fn new(pages: usize) -> Self {
        Self((0..pages.div_ceil(64)).map(|_| AtomicU64::new(0)).collect())
    }

    #[inline]
    fn contains(&self, page: usize) -> bool {
        self.0[page / 64].load(Ordering::Acquire) >> (page % 64) & 1 == 1
    }

    #[inline]
    fn contains_all(&self, pages: Range<usize>) -> bool {
        let mut page = pages.start;
        while page < pages.end {
            let present = (self.0[page / 64].load(Ordering::Acquire) >> (page % 64)).trailing_ones() as usize;
            if present == 0 {
                return false;
            }
            page += present;
        }
        true
    }

    fn insert(&self, page: usize) {
        self.0[page / 64].fetch_or(1 << (page % 64), Ordering::Release);
    }

    fn clear(&self) {
        self.0.iter().for_each(|word| word.store(0, Ordering::Release));
    }
}

#[inline]
fn pages_of(bytes: &Range<usize>) -> Range<usize> {
    bytes.start / PAGE_BYTES..bytes.end.div_ceil(PAGE_BYTES)
}

impl CheckedFile {
    /// Opens a segment through one of the storage's ways of mapping a path of a known length.
    pub fn open(
        folder: &Folder,
        segment: &SegmentRef,
        map: impl FnOnce(&str, u64) -> io::Result<Arc<dyn Mapped>>,
    ) -> Result<Self> {
        let path = folder.describe(&segment.file);
        let pages = segment.bytes.div_ceil(PAGE_BYTES as u64);
        let expected = segment.bytes.saturating_add(4 * pages);
        let map = map(&folder.path(&segment.file), expected);
        let map = map.map_err(|error| folder.error(&segment.file, error))?;
        if map.bytes().len() as u64 != expected {
            let reason = format!("it has {} bytes where {expected} were written", map.bytes().len());
            return Err(StoreError::Damaged { path, reason });
        }
        let checked = PageSet::new(pages as usize);
        let prefetched = PageSet::new(pages as usize);
        Ok(Self { map, path, salt: segment.salt, length: segment.bytes as usize, checked, prefetched })
    }

    pub fn length(&self) -> usize {
        self.length
    }

    #[cold]
    pub fn damaged(&self, reason: impl Into<String>) -> StoreError {
        StoreError::Damaged { path: self.path.clone(), reason: reason.into() }
    }

    #[inline]
    pub fn range(&self, span: Span) -> Result<Range<usize>> {
        match span.offset.checked_add(span.bytes) {
            Some(end) if end <= self.length as u64 => Ok(span.offset as usize..end as usize),
            _ => Err(self.damaged("a section lies outside it")),
        }
    }

    /// Bytes that may be pointed at, but not yet read.
    #[inline]
    pub fn unchecked(&self, range: Range<usize>) -> &[u8] {
        self.map.bytes().get(range).unwrap_or_default()
    }

    /// Makes some of those fit to be read.
    #[inline]
    pub fn ensure_checked(&self, range: Range<usize>) -> Result<()> {
        if self.checked.contains_all(pages_of(&range)) { Ok(()) } else { self.check(pages_of(&range)) }
    }

    /// All the records in `span`.
    #[inline]
    pub fn all<T: Pod>(&self, span: Span) -> Result<&[T]> {
        let range = self.range(span)?;
        self.ensure_checked(range.clone())?;
        bytemuck::try_cast_slice(&self.map.bytes()[range]).map_err(|_| self.damaged("a section is misaligned"))
    }

    /// `count` of the records in `span`, from the one at `first`.
    #[inline]
    pub fn some<T: Pod>(&self, span: Span, first: usize, count: usize) -> Result<&[T]> {
        let size = size_of::<T>() as u64;
        if (first as u64 + count as u64) * size > span.bytes {
            return Err(self.damaged("a record lies outside its section"));
        }
        self.all(Span { offset: span.offset.saturating_add(first as u64 * size), bytes: count as u64 * size })
    }

    #[inline]
    pub fn one<T: Pod>(&self, span: Span, index: usize) -> Result<T> {
        Ok(self.some(span, index, 1)?[0])
    }

    fn with_checksums(&self, pages: &Range<usize>) -> [Range<usize>; 2] {
        let data = pages.start * PAGE_BYTES..self.length.min(pages.end * PAGE_BYTES);
        [data, self.length + 4 * pages.start..self.length + 4 * pages.end]
    }

    fn failed(&self, source: io::Error) -> StoreError {
        // What was asked for may not have come, so a later query must ask again.
        self.prefetched.clear();
        StoreError::Io { path: self.path.clone(), source }
    }

    #[cold]
    fn check(&self, pages: Range<usize>) -> Result<()> {
        self.map.fetch(&self.with_checksums(&pages)).map_err(|source| self.failed(source))?;
        for page in pages.filter(|&page| !self.checked.contains(page)) {
            let place = self.with_checksums(&(page..page + 1));
            let intact = || {
                let [bytes, stored] = place.clone().map(|range| &self.map.bytes()[range]);
                page_checksum(self.salt, bytes).to_le_bytes() == stored
            };
            if !intact() {
                let is_replaced = self.map.fetch_again(&place).map_err(|source| self.failed(source))?;
                if !is_replaced || !intact() {
                    return Err(self.damaged(format!("the checksum of page {page} does not match")));
                }
            }
            self.checked.insert(page);
        }
        Ok(())
    }

    /// Asks for those of these chunks or sections that were not asked for before, in as few requests as possible.
    pub fn prefetch(&self, ranges: impl Iterator<Item = Range<usize>>) -> Result<()> {
        // The pages at the ends may have come with the neighbours.
        let fresh = |pages: &Range<usize>| {
            let telling = || [pages.start, pages.start.midpoint(pages.end), pages.end - 1];
            !pages.is_empty() && telling().iter().any(|&page| !self.prefetched.contains(page))
        };
        let wanted: Vec<_> = ranges.map(|range| pages_of(&range)).filter(fresh).collect();
        for page in wanted.iter().cloned().flatten() {
            self.prefetched.insert(page);
        }
        self.request_pages(&wanted)
    }

    /// Asks for spans that may overlap earlier ones.
    pub fn request(&self, spans: impl IntoIterator<Item = Span>) -> Result<()> {
        let pages = spans.into_iter().filter(|span| span.bytes > 0).map(|span| Ok(pages_of(&self.range(span)?)));
        self.request_pages(&pages.collect::<Result<Vec<_>>>()?)
    }

    fn request_pages(&self, pages: &[Range<usize>]) -> Result<()> {
        if pages.is_empty() {
            return Ok(());
        }
        let mut wanted: Vec<_> = pages.iter().flat_map(|pages| self.with_checksums(pages)).collect();
        wanted.sort_unstable_by_key(|range| range.start);
        wanted.dedup_by(|next, kept| {
            let near = next.start <= kept.end + PAGE_BYTES;
            if near {
                kept.end = kept.end.max(next.end);
            }
            near
        });
        self.map.prefetch(&wanted).map_err(|source| self.failed(source))
    }

    pub fn map(&self) -> &dyn Mapped {
        &*self.map
    }

    pub fn release(&self, range: Range<usize>) {
        self.map.release(range);
    }
}
