//! A database in a directory.

use std::any::Any;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use memmap2::Mmap;
use same_file::Handle;

use super::{FileEntry, Mapped, Sink, Storage, create_like};
use crate::file_names::{is_table_file, is_unfinished};

/// An operation that changes the disk, as shown to [`LocalStorage::with_hook`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// Creating a file.
    Create,
    /// Writing to one.
    Write,
    /// Syncing a file or folder.
    Sync,
    /// Renaming a file into place.
    Rename,
    /// Deleting a file.
    Remove,
}

type Hook = Arc<dyn Fn(Step) -> io::Result<()> + Send + Sync>;

/// Files under one directory, which is made on the first write.
#[derive(Clone)]
pub struct LocalStorage {
    root: PathBuf,
    hook: Hook,
}

impl LocalStorage {
    /// The storage under `root`.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), hook: Arc::new(|_| Ok(())) }
    }

    /// Calls `hook` before each change to the disk, and fails the change with its error. For testing recovery.
    #[must_use]
    pub fn with_hook(self, hook: impl Fn(Step) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self { hook: Arc::new(hook), ..self }
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        (self.hook)(Step::Sync)?;
        // Windows cannot open a directory, and orders these changes by itself.
        if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
    }

    fn start(&self, path: &Path) -> io::Result<Box<dyn Sink>> {
        (self.hook)(Step::Create)?;
        fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        Ok(Box::new(LocalSink {
            file: create_beside_table(path)?,
            hook: self.hook.clone(),
            unsynced: 0,
            syncing: None,
        }))
    }
}

/// Creates a file that allows no more than the table's manifest and segments in its folder do.
fn create_beside_table(path: &Path) -> io::Result<File> {
    let holds_table = |entry: &fs::DirEntry| entry.file_name().to_str().is_some_and(is_table_file);
    let siblings = path.parent().map(fs::read_dir).transpose()?.into_iter().flatten().flatten();
    let models: Vec<_> = siblings.filter(holds_table).filter_map(|entry| entry.metadata().ok()).collect();
    create_like(path, &models)
}

fn staged_name(target: &Path) -> PathBuf {
    target.with_file_name(format!("ciss.{:016x}.new", rand::random::<u64>()))
}

/// Makes sure that `target` holds `previous`, and that no other writer can still rename a file onto it.
///
/// Each writer stages its file, removes all other staged ones, and only then compares. So of two that overlap, the
/// later either finds the earlier's file renamed, or takes it away. That needs no lock.
fn claim(target: &Path, staged: &Path, previous: Option<&[u8]>) -> io::Result<()> {
    for entry in fs::read_dir(target.parent().unwrap_or(target))? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(is_unfinished) && entry.path() != staged {
            absent_if_not_found(fs::remove_file(entry.path()))?;
        }
    }
    let is_unchanged = absent_if_not_found(fs::read(target))?.as_deref() == previous;
    if is_unchanged { Ok(()) } else { Err(io::ErrorKind::AlreadyExists.into()) }
}

fn absent_if_not_found<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

impl std::fmt::Debug for LocalStorage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.root.fmt(f)
    }
}

impl Storage for LocalStorage {
    fn describe(&self, path: &str) -> String {
        if path.is_empty() { self.root.clone() } else { self.root.join(path) }.display().to_string()
    }

    fn folders(&self) -> io::Result<Vec<String>> {
        let names = fs::read_dir(&self.root)?.flatten().filter(|entry| entry.path().is_dir());
        Ok(names.filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    fn files(&self, folder: &str) -> io::Result<Vec<FileEntry>> {
        let describe = |entry: fs::DirEntry| {
            Some(FileEntry {
                name: entry.file_name().into_string().ok()?,
                modified: entry.metadata().ok()?.modified().ok()?,
            })
        };
        Ok(fs::read_dir(self.root.join(folder))?.flatten().filter_map(describe).collect())
    }

    fn read(&self, path: &str, limit: Option<usize>) -> io::Result<Vec<u8>> {
        let Some(limit) = limit else { return fs::read(self.root.join(path)) };
        let mut bytes = Vec::with_capacity(limit);
        File::open(self.root.join(path))?.take(limit as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn map(&self, path: &str, _length: u64) -> io::Result<Arc<dyn Mapped>> {
        let file = File::open(self.root.join(path))?;
        // SAFETY: only finished segments are mapped, and CISS never writes to one again; deleting it leaves the
        // mapping intact. The reader checks the mapped length before use. If another program shortens the file
        // after that, the operating system stops this process, and no wrong number is returned.
        #[allow(unsafe_code)]
        let map = unsafe { Mmap::map(&file)? };
        // Read-ahead around each fault would pull in the columns that a query does not use.
        #[cfg(unix)]
        map.advise(memmap2::Advice::Random)?;
        Ok(Arc::new(LocalMap(map)))
    }

    fn create(&self, path: &str) -> io::Result<Box<dyn Sink>> {
        self.start(&self.root.join(path))
    }

    fn publish(&self, path: &str, bytes: &[u8], previous: Option<&[u8]>) -> io::Result<()> {
        let target = self.root.join(path);
        let staged = staged_name(&target);
        let folder = target.parent().unwrap_or(&self.root);
        let swap = || {
            let mut sink = self.start(&staged)?;
            sink.write(bytes)?;
            sink.finish()?;
            // The names of the new segments must be durable before a manifest that lists them is.
            self.sync_folder(folder)?;
            if previous.is_none() {
                self.sync_folder(&self.root)?;
            }
            claim(&target, &staged, previous)?;
            (self.hook)(Step::Rename)?;
            absent_if_not_found(fs::rename(&staged, &target))?.ok_or(io::Error::from(io::ErrorKind::AlreadyExists))
        };
        swap().inspect_err(|_| drop(fs::remove_file(&staged)))?;
        self.sync_folder(folder)
            .map_err(|error| io::Error::other(format!("the change was made, but may not survive a power cut: {error}")))
    }

    fn replace_lightly(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        let target = self.root.join(path);
        let staged = staged_name(&target);
        create_beside_table(&staged)
            .and_then(|mut file| file.write_all(bytes))
            .and_then(|()| fs::rename(&staged, target))
            .inspect_err(|_| drop(fs::remove_file(&staged)))
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        (self.hook)(Step::Remove)?;
        fs::remove_file(self.root.join(path))
    }

    fn try_lock(&self, folder: &str) -> io::Result<Option<Box<dyn Any + Send + Sync>>> {
        let made_root = !self.root.exists();
        let path = self.root.join(folder).join("ciss.lock");
        fs::create_dir_all(self.root.join(folder))?;
        // Windows cannot lock a file that is open only for appending.
        let file = match File::options().read(true).write(true).create(true).truncate(false).open(&path) {
            // The last writer removed its empty folder just now.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error),
        }
        // A lock on a file that its last holder has deleted keeps nobody out.
        let held = Handle::from_file(file)?;
        let current = Handle::from_path(&path).is_ok_and(|named| named == held);
        Ok(current.then(|| Box::new(FolderLock { path, made_root, _held: held }) as _))
    }
}

struct FolderLock {
    path: PathBuf,
    made_root: bool,
    _held: Handle,
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Only empty folders go, which is what a failed first load and a drop leave.
        let _ = fs::remove_file(&self.path);
        for folder in self.path.ancestors().skip(1).take(1 + usize::from(self.made_root)) {
            let _ = fs::remove_dir(folder);
        }
    }
}

/// A large file is synced in the background in steps of this size, so that its last sync has little to wait for.
const SYNC_BYTES: usize = 32 << 20;

struct LocalSink {
    file: File,
    hook: Hook,
    unsynced: usize,
    syncing: Option<JoinHandle<io::Result<()>>>,
}

impl LocalSink {
    /// The system reports a failed sync only once, so that of the background must not be lost.
    fn await_sync(&mut self) -> io::Result<()> {
        let Some(thread) = self.syncing.take() else { return Ok(()) };
        thread.join().map_err(|_| io::Error::other("a sync stopped"))?
    }
}

impl Sink for LocalSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        (self.hook)(Step::Write)?;
        self.file.write_all(bytes)?;
        self.unsynced += bytes.len();
        if self.unsynced >= SYNC_BYTES && self.syncing.as_ref().is_none_or(JoinHandle::is_finished) {
            self.await_sync()?;
            let file = self.file.try_clone()?;
            self.syncing = Some(std::thread::Builder::new().spawn(move || file.sync_data())?);
            self.unsynced = 0;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        (self.hook)(Step::Sync)?;
        self.await_sync()?;
        self.file.sync_all()
    }
}

#[derive(Debug)]
struct LocalMap(Mmap);

impl Mapped for LocalMap {
    fn bytes(&self) -> &[u8] {
        &self.0
    }

    #[cfg_attr(not(unix), allow(unused_variables, dead_code))]
    fn prefetch(&self, ranges: &[Range<usize>]) -> io::Result<()> {
        // Linux reads at most one read-ahead window for each piece of advice.
        const WINDOW: usize = 512 << 10;
        #[cfg(unix)]
        for range in ranges {
            for start in range.clone().step_by(WINDOW) {
                self.0.advise_range(memmap2::Advice::WillNeed, start, WINDOW.min(range.end - start))?;
            }
        }
        Ok(())
    }

    #[cfg_attr(not(unix), expect(unused_variables))]
    fn release(&self, range: Range<usize>) {
        // SAFETY: the mapping is shared and read-only, so dropped pages come back from the file unchanged.
        #[cfg(unix)]
        #[allow(unsafe_code)]
        let _ = unsafe { self.0.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, range.start, range.len()) };
    }
}
