//! A database that lasts as long as its handles.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use memmap2::MmapMut;

use super::{FileEntry, Mapped, Sink, Storage};

/// Files in this process's memory. Its clones share them.
#[derive(Clone, Default)]
pub struct MemoryStorage(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    files: BTreeMap<String, Arc<MemoryFile>>,
    locked_folders: BTreeSet<String>,
}

#[derive(Debug)]
struct MemoryFile {
    /// A mapping, since a vector is not aligned to a page.
    pages: MmapMut,
    modified: SystemTime,
}

impl MemoryFile {
    /// Each part is freed once it is copied, so that a large file is never held twice.
    fn of(parts: Vec<Vec<u8>>) -> io::Result<Arc<Self>> {
        let mut pages = MmapMut::map_anon(parts.iter().map(Vec::len).sum())?;
        let mut end = 0;
        for part in parts {
            pages[end..end + part.len()].copy_from_slice(&part);
            end += part.len();
        }
        Ok(Arc::new(Self { pages, modified: SystemTime::now() }))
    }
}

impl Mapped for MemoryFile {
    fn bytes(&self) -> &[u8] {
        &self.pages
    }

    fn prefetch(&self, _: &[Range<usize>]) -> io::Result<()> {
        Ok(())
    }
}

impl MemoryStorage {
    /// The name that stands for such a database, in the place of a path.
    pub const NAME: &str = ":memory:";

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn file(&self, path: &str) -> io::Result<Arc<MemoryFile>> {
        self.contents().files.get(path).cloned().ok_or(ErrorKind::NotFound.into())
    }

    fn put(&self, path: &str, parts: Vec<Vec<u8>>) -> io::Result<()> {
        let file = MemoryFile::of(parts)?;
        self.contents().files.insert(path.to_owned(), file);
        Ok(())
    }
}

impl std::fmt::Debug for MemoryStorage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(Self::NAME)
    }
}

impl Storage for MemoryStorage {
    fn describe(&self, path: &str) -> String {
        format!("{}{path}", Self::NAME)
    }

    fn folders(&self) -> io::Result<Vec<String>> {
        let contents = self.contents();
        let folders: BTreeSet<&str> = contents.files.keys().filter_map(|path| Some(path.split_once('/')?.0)).collect();
        Ok(folders.into_iter().map(String::from).collect())
    }

    fn files(&self, folder: &str) -> io::Result<Vec<FileEntry>> {
        let entry = |(path, file): (&String, &Arc<MemoryFile>)| {
            let name = path.strip_prefix(folder)?.strip_prefix('/')?;
            Some(FileEntry { name: name.to_owned(), modified: file.modified })
        };
        Ok(self.contents().files.iter().filter_map(entry).collect())
    }

    fn read(&self, path: &str, limit: Option<usize>) -> io::Result<Vec<u8>> {
        let pages = &self.file(path)?.pages;
        Ok(pages[..pages.len().min(limit.unwrap_or(usize::MAX))].to_vec())
    }

    fn map(&self, path: &str, _length: u64) -> io::Result<Arc<dyn Mapped>> {
        Ok(self.file(path)?)
    }

    fn create(&self, path: &str) -> io::Result<Box<dyn Sink>> {
        // A mark is a file that is begun and never finished.
        self.put(path, Vec::new())?;
        Ok(Box::new(MemorySink { storage: self.clone(), path: path.to_owned(), parts: Vec::new() }))
    }

    fn publish(&self, path: &str, bytes: &[u8], previous: Option<&[u8]>) -> io::Result<()> {
        let file = MemoryFile::of(vec![bytes.to_vec()])?;
        let mut contents = self.contents();
        if contents.files.get(path).map(|file| file.bytes()) != previous {
            return Err(ErrorKind::AlreadyExists.into());
        }
        contents.files.insert(path.to_owned(), file);
        Ok(())
    }

    fn replace_lightly(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        self.put(path, vec![bytes.to_vec()])
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        self.contents().files.remove(path).map(drop).ok_or(ErrorKind::NotFound.into())
    }

    fn try_lock(&self, folder: &str) -> io::Result<Option<Box<dyn Any + Send + Sync>>> {
        let is_free = self.contents().locked_folders.insert(folder.to_owned());
        Ok(is_free.then(|| Box::new(FolderLock { storage: self.clone(), folder: folder.to_owned() }) as _))
    }
}

struct MemorySink {
    storage: MemoryStorage,
    path: String,
    parts: Vec<Vec<u8>>,
}

impl Sink for MemorySink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.parts.push(bytes.to_vec());
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        self.storage.put(&self.path, self.parts)
    }
}

struct FolderLock {
    storage: MemoryStorage,
    folder: String,
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        self.storage.contents().locked_folders.remove(&self.folder);
    }
}
