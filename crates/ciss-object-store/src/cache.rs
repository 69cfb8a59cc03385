//! The folder of cached segments, and what keeps it within its limit.
//!
//! Room is made only by deleting whole files. That never disturbs a process that has one mapped, so processes share
//! the folder without locks.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use crate::cache_file::CacheFile;

/// The folder's size is checked each time that this fraction of the limit has been written.
const CHECKS_PER_FILL: u64 = 16;

/// Where fetched ranges are kept, and how many.
#[derive(Debug, Clone)]
pub struct CacheSettings {
    /// The folder. The default is `ciss` in `XDG_CACHE_HOME`, or else in `~/.cache`.
    pub folder: PathBuf,
    /// The bytes of disk that it may take. The default is 10 billion.
    pub bytes: u64,
}

impl Default for CacheSettings {
    fn default() -> Self {
        let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let caches = named.or_else(|| Some(std::env::home_dir()?.join(".cache"))).unwrap_or_else(std::env::temp_dir);
        Self { folder: caches.join("ciss"), bytes: 10_000_000_000 }
    }
}

#[derive(Debug)]
pub(crate) struct Cache {
    settings: CacheSettings,
    /// Bytes written since the last check.
    unchecked: AtomicU64,
}

impl Cache {
    pub fn new(settings: CacheSettings) -> Self {
        // The first write checks, or many short-lived processes would never do so.
        Self { unchecked: (settings.bytes / CHECKS_PER_FILL).into(), settings }
    }

    /// Opens or starts the copy of an object of `length` bytes.
    pub fn open(&self, name: &str, length: u64) -> io::Result<CacheFile> {
        let opened = private_folder(&self.settings.folder)
            .and_then(|folder| CacheFile::open(folder.join(format!("{name}-{length}")), length));
        opened.map_err(|error| self.explain(&error))
    }

    /// Deletes the copies whose names begin with `prefix`.
    pub fn forget(&self, prefix: &str) {
        let files = private_folder(&self.settings.folder).and_then(fs::read_dir).into_iter().flatten().flatten();
        for file in files.filter(|file| file.file_name().to_string_lossy().starts_with(prefix)) {
            let _ = fs::remove_file(file.path());
        }
    }

    /// Writes fetched bytes to a copy, after making room for them.
    pub fn write(&self, file: &CacheFile, offset: usize, bytes: &[u8]) -> io::Result<()> {
        let step = self.settings.bytes / CHECKS_PER_FILL;
        let length = bytes.len() as u64;
        if self.unchecked.fetch_add(length, Ordering::Relaxed) + length > step {
            self.unchecked.store(0, Ordering::Relaxed);
            trim(file.folder(), self.settings.bytes.saturating_sub(step + length));
        }
        file.write(offset, bytes).map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &io::Error) -> io::Error {
        const TOO_MANY_OPEN_FILES: i32 = 24;
        let advice = match error.raw_os_error() {
            Some(TOO_MANY_OPEN_FILES) => "each segment takes two, so raise `ulimit -n` or compact the table",
            _ => "CISS_CACHE_DIR chooses another place",
        };
        io::Error::other(format!("the cache in {} cannot be used: {error}; {advice}", self.settings.folder.display()))
    }
}

struct StoredCopy {
    path: PathBuf,
    bytes: u64,
    last_used: SystemTime,
}

/// Deletes files until the rest take at most `limit` bytes.
fn trim(folder: &Path, limit: u64) {
    let describe = |file: fs::DirEntry| {
        let about = file.metadata().ok()?;
        let last_used = about.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        Some(StoredCopy { path: file.path(), bytes: disk_bytes(&about), last_used })
    };
    let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe).collect();
    // The least recently used go first, except that one long scan must not push out every table's head.
    files.sort_by_key(|file| (file.bytes <= limit / 2, file.last_used));
    let mut total: u64 = files.iter().map(|file| file.bytes).sum();
    for file in files {
        if total <= limit {
            break;
        }
        match fs::remove_file(file.path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {}
            _ => total -= file.bytes,
        }
    }
}

#[cfg(unix)]
fn disk_bytes(about: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::blocks(about) * 512
}

#[cfg(not(unix))]
fn disk_bytes(about: &Metadata) -> u64 {
    about.len()
}

/// A folder inside `parent` that only this user can enter, since it holds the tables' rows.
#[cfg(unix)]
fn private_folder(parent: &Path) -> io::Result<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    let create = |path: &Path| fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    create(parent)?;
    // The standard library tells who we are only as the owner of a new file.
    let user = tempfile::tempfile_in(parent)?.metadata()?.uid();
    let folder = parent.join(format!("segments-{user}"));
    create(&folder)?;
    let about = fs::symlink_metadata(&folder)?;
    if about.is_dir() && about.uid() == user && about.mode() & 0o077 == 0 {
        Ok(folder)
    } else {
        Err(io::Error::other(format!("{} is open to other users, so delete it", folder.display())))
    }
}

#[cfg(not(unix))]
fn private_folder(parent: &Path) -> io::Result<PathBuf> {
    let folder = parent.join("segments");
    fs::create_dir_all(&folder).map(|()| folder)
}
