//! The local copy of one object: a sparse file of its bytes, then one byte for each unit that says it has arrived.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU8, Ordering, fence};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use memmap2::{MmapOptions, MmapRaw};
use same_file::Handle;

/// Objects are fetched in multiples of this.
pub(crate) const UNIT_BYTES: usize = 16 << 10;

/// The units that hold these bytes.
pub(crate) fn units_of(bytes: &Range<usize>) -> Range<usize> {
    if bytes.is_empty() { 0..0 } else { bytes.start / UNIT_BYTES..bytes.end.div_ceil(UNIT_BYTES) }
}

#[derive(Debug)]
pub(crate) struct CacheFile {
    path: PathBuf,
    /// Written by calls and not through the map, so that a full disk is an error and not a signal.
    file: Mutex<Handle>,
    map: MmapRaw,
    length: usize,
}

impl CacheFile {
    pub fn open(path: PathBuf, length: u64) -> io::Result<Self> {
        let length = isize::try_from(length).map_err(io::Error::other)? as usize;
        let size = length + length.div_ceil(UNIT_BYTES);
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
        // The name holds the length, so all who open this file agree on its size.
        file.set_len(size as u64)?;
        let map = MmapOptions::new().len(size).map_raw_read_only(&file)?;
        #[cfg(unix)]
        map.advise(memmap2::Advice::Random)?;
        Ok(Self { path, file: Mutex::new(Handle::from_file(file)?), map, length })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn file(&self) -> MutexGuard<'_, Handle> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[allow(unsafe_code)]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the file lies in a folder that only this user can enter, and CISS never shortens it; deleting it
        // leaves the mapping intact. Callers read a unit only once it has arrived, and the object never changes, so
        // any later write there, by any process, stores the bytes that it already has.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr(), self.length) }
    }

    #[allow(unsafe_code)]
    pub fn has(&self, unit: usize) -> bool {
        let count = self.map.len() - self.length;
        // SAFETY: the marks lie within the mapping, and a relaxed load is allowed on read-only memory.
        let marks = unsafe { std::slice::from_raw_parts(self.map.as_ptr().add(self.length).cast::<AtomicU8>(), count) };
        let mark = marks[unit].load(Ordering::Relaxed);
        fence(Ordering::Acquire);
        mark != 0
    }

    /// Stores bytes, and then marks the units that they fill.
    pub fn write(&self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        let end = offset + bytes.len();
        let first = offset.div_ceil(UNIT_BYTES);
        let last = if end == self.length { end.div_ceil(UNIT_BYTES) } else { end / UNIT_BYTES };
        let marks = vec![1; last.saturating_sub(first)];
        let mut handle = self.file();
        for (offset, bytes) in [(offset, bytes), (self.length + first, &marks)] {
            handle.as_file_mut().seek(SeekFrom::Start(offset as u64))?;
            handle.as_file_mut().write_all(bytes)?;
        }
        Ok(())
    }

    /// Notes that it is in use, so that others are evicted first.
    pub fn touch(&self) {
        let _ = self.file().as_file().set_modified(SystemTime::now());
    }

    pub fn is_deleted(&self) -> bool {
        !Handle::from_path(&self.path).is_ok_and(|named| named == *self.file())
    }

    pub fn delete(&self) {
        if !self.is_deleted() {
            let _ = fs::remove_file(&self.path);
        }
    }

    /// Gives back the memory behind a range.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn release(&self, range: Range<usize>) {
        // SAFETY: the mapping is shared and read-only, so dropped pages come back from the file unchanged.
        #[cfg(unix)]
        #[allow(unsafe_code)]
        let _ =
            unsafe { self.map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, range.start, range.len()) };
    }
}
