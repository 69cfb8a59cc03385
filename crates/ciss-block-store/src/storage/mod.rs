//! Where a database's files live.

mod access;
mod local;
mod memory;

use std::any::Any;
use std::fmt::Debug;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

pub use access::create_like;
pub use local::{LocalStorage, Step};
pub use memory::MemoryStorage;

/// A place for files. Paths are `folder/name`, relative to the database.
pub trait Storage: Debug + Send + Sync {
    /// The path as a user would write it, for messages.
    fn describe(&self, path: &str) -> String;

    /// The names of the database's folders.
    fn folders(&self) -> io::Result<Vec<String>>;

    /// The files of one folder.
    fn files(&self, folder: &str) -> io::Result<Vec<FileEntry>>;

    /// The first `limit` bytes of a small file, or all of it.
    fn read(&self, path: &str, limit: Option<usize>) -> io::Result<Vec<u8>>;

    /// Maps a file that never changes, and is expected to be `length` bytes long.
    fn map(&self, path: &str, length: u64) -> io::Result<Arc<dyn Mapped>>;

    /// The same for reading its blocks. Remote storage caches these apart, since they are what fills a cache.
    fn map_blocks(&self, path: &str, length: u64) -> io::Result<Arc<dyn Mapped>> {
        self.map(path, length)
    }

    /// Starts a new file, and its folder if need be.
    fn create(&self, path: &str) -> io::Result<Box<dyn Sink>>;

    /// Replaces a small file durably and all at once.
    ///
    /// `previous` is what the caller last read there. Since a lock may not reach every writer, it must fail with
    /// [`io::ErrorKind::AlreadyExists`] if that is no longer so, and only if nothing was written.
    fn publish(&self, path: &str, bytes: &[u8], previous: Option<&[u8]>) -> io::Result<()>;

    /// Replaces a small file all at once, but not durably. Storage where that is slow may do nothing.
    fn replace_lightly(&self, path: &str, bytes: &[u8]) -> io::Result<()>;

    /// Deletes a file.
    fn remove(&self, path: &str) -> io::Result<()>;

    /// Keeps other writers out of a folder until the guard is dropped, or gives `None` if one is inside.
    fn try_lock(&self, folder: &str) -> io::Result<Option<Box<dyn Any + Send + Sync>>>;

    /// Whether reads cross a network, so that round trips cost more than rows and locks keep nobody out.
    fn is_remote(&self) -> bool {
        false
    }
}

/// A file in a folder.
#[derive(Debug, Clone)]
pub struct FileEntry {
    /// Its name.
    pub name: String,
    /// When it was last written.
    pub modified: SystemTime,
}

/// An immutable file in memory.
pub trait Mapped: Debug + Send + Sync {
    /// The whole file, aligned to a page. Only ranges that were fetched hold its bytes.
    fn bytes(&self) -> &[u8];

    /// Makes sure that these ranges of [`Self::bytes`] hold the file's bytes.
    fn fetch(&self, _ranges: &[Range<usize>]) -> io::Result<()> {
        Ok(())
    }

    /// Says that these ranges are about to be read, so that they can be brought in together. It does not wait.
    fn prefetch(&self, ranges: &[Range<usize>]) -> io::Result<()>;

    /// Says that this range will not be read again soon.
    fn release(&self, _range: Range<usize>) {}

    /// Replaces ranges that failed their checksums, and says so, if this is only a copy of the file.
    fn fetch_again(&self, _ranges: &[Range<usize>]) -> io::Result<bool> {
        Ok(false)
    }

    /// Takes this copy out of its cache, so that the next mapping of the file is fetched anew.
    fn evict(&self) {}

    /// Whether this copy has left its cache. It still works, but its space is freed only when it is dropped.
    fn is_evicted(&self) -> bool {
        false
    }
}

/// A file being written.
pub trait Sink: Send {
    /// Appends bytes.
    fn write(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Ends the file and makes it durable.
    fn finish(self: Box<Self>) -> io::Result<()>;
}
