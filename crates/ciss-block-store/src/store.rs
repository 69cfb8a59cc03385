//! A database's tables, and the transactions that change them.

mod staging;

use std::any::Any;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::staging::Agreement;
use crate::manifest::{HEADER_BYTES, seal, unseal};
use crate::{Layout, Manifest, Result, SegmentWriter, Storage, StoreError, Table};

const MANIFEST: &str = "ciss.manifest";
const USAGE: &str = "ciss.usage";
const MAX_FOLDER_BYTES: usize = 240;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');
/// Written under the table's lock, so a leftover is known to be one.
pub(crate) const LOCKED_SUFFIX: &str = ".seg";
/// Written without the lock, so a file that no manifest lists may yet be committed.
const STAGED_SUFFIX: &str = ".part";

pub(crate) fn is_segment_name(name: &str) -> bool {
    let id = name
        .strip_suffix(LOCKED_SUFFIX)
        .or(name.strip_suffix(STAGED_SUFFIX))
        .and_then(|stem| stem.strip_prefix("ciss-"));
    id.is_some_and(|id| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Whether this is a manifest or usage note that was never renamed into place.
pub(crate) fn is_unfinished(name: &str) -> bool {
    let id = name.strip_prefix("ciss.").and_then(|rest| rest.strip_suffix(".new"));
    name == "ciss.new" || id.is_some_and(|id| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// One table's folder in a storage.
#[derive(Debug, Clone)]
pub(crate) struct Folder {
    pub storage: Arc<dyn Storage>,
    pub name: String,
    staged: bool,
    /// The segments started through this handle that are known not to be committed.
    uncommitted: Arc<Mutex<Vec<String>>>,
    /// The number that the names of one distributed load's files begin with.
    job: Option<u64>,
}

impl Folder {
    pub fn path(&self, file: &str) -> String {
        format!("{}/{file}", self.name)
    }

    pub fn describe(&self, file: &str) -> String {
        self.storage.describe(&self.path(file))
    }

    pub fn error(&self, file: &str, source: io::Error) -> StoreError {
        StoreError::Io { path: self.describe(file), source }
    }

    pub fn new_segment_name(&self) -> String {
        let suffix = if self.staged { STAGED_SUFFIX } else { LOCKED_SUFFIX };
        let prefix = staging::prefix(self.job.unwrap_or_else(rand::random));
        let name = format!("{prefix}{:016x}{suffix}", rand::random::<u64>());
        self.uncommitted().push(name.clone());
        name
    }

    pub fn uncommitted(&self) -> MutexGuard<'_, Vec<String>> {
        self.uncommitted.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The manifest as it is stored now, if there is one.
    pub fn manifest(&self) -> Result<Option<Manifest>> {
        self.read(MANIFEST, None)?.map(|bytes| self.decode(&bytes)).transpose()
    }

    fn read(&self, file: &str, limit: Option<usize>) -> Result<Option<Vec<u8>>> {
        match self.storage.read(&self.path(file), limit) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            read => read.map(Some).map_err(|error| self.error(file, error)),
        }
    }

    fn decode(&self, bytes: &[u8]) -> Result<Manifest> {
        Manifest::decode(bytes, &self.describe(MANIFEST))
    }
}

/// The tables in one storage.
#[derive(Debug, Clone)]
pub struct Store {
    storage: Arc<dyn Storage>,
}

impl Store {
    /// The store in `storage`, which need not exist yet.
    pub fn new(storage: Arc<dyn Storage>) -> Self {
        Self { storage }
    }

    /// The storage itself.
    pub fn storage(&self) -> &dyn Storage {
        &*self.storage
    }

    /// What the layer above last noted of a table's use, if anything.
    pub fn usage<T: DeserializeOwned>(&self, table: &str) -> Result<Option<T>> {
        let folder = self.folder(table)?;
        folder.read(USAGE, None)?.map(|bytes| unseal(&bytes, &folder.describe(USAGE))).transpose()
    }

    /// Replaces that note. It is only advice, so it is neither locked nor synced.
    pub fn note_usage(&self, table: &str, usage: &impl Serialize) -> Result<()> {
        let folder = self.folder(table)?;
        self.storage.replace_lightly(&folder.path(USAGE), &seal(usage)?).map_err(|error| folder.error(USAGE, error))
    }

    fn folder(&self, table: &str) -> Result<Folder> {
        let name = utf8_percent_encode(&table.to_lowercase(), ESCAPED).to_string();
        let path_like = table.starts_with('.') || table.chars().any(|c| c == '/' || c == '\\' || c.is_control());
        if table.trim().is_empty() || path_like || name.len() > MAX_FOLDER_BYTES {
            return Err(StoreError::Invalid(format!(
                "{table:?} cannot name a table: a name has no slash, does not begin with a dot, and is at most \
                 {MAX_FOLDER_BYTES} plain characters long"
            )));
        }
        Ok(Folder {
            storage: self.storage.clone(),
            name,
            staged: self.storage.is_remote(),
            uncommitted: Arc::default(),
            job: None,
        })
    }

    /// The names of the tables, in lower case and sorted.
    pub fn table_names(&self) -> Result<Vec<String>> {
        let failed = |source| StoreError::Io { path: self.storage.describe(""), source };
        let mut names = Vec::new();
        for folder in self.storage.folders().map_err(failed)? {
            let name = percent_decode_str(&folder).decode_utf8_lossy();
            if let Some(table) = self.folder(&name).ok().filter(|table| table.name == folder)
                && table.read(MANIFEST, Some(HEADER_BYTES))?.is_some()
            {
                names.push(name.into_owned());
            }
        }
        names.sort();
        Ok(names)
    }

    /// The latest snapshot of a table.
    pub fn open(&self, table: &str) -> Result<Table> {
        let folder = self.folder(table)?;
        let read = || folder.read(MANIFEST, None)?.ok_or_else(|| StoreError::NoTable(table.to_owned()));
        let mut bytes = read()?;
        loop {
            let error = match Table::open(&folder, folder.decode(&bytes)?, &bytes) {
                Err(error) if error.is_not_found() => error,
                opened => return opened,
            };
            // A writer may have replaced the segments since the manifest was read.
            let latest = read()?;
            if latest == bytes {
                return Err(error);
            }
            bytes = latest;
        }
    }

    /// Whether nothing has been committed to the table since this snapshot.
    pub fn is_current(&self, table: &Table) -> Result<bool> {
        Ok(table.folder().read(MANIFEST, Some(HEADER_BYTES))?.is_some_and(|header| header == table.header()))
    }

    /// Opens an earlier or partial state of a table, which works as long as no commit has removed its segments.
    pub fn open_state(&self, manifest: Manifest) -> Result<Table> {
        let folder = self.folder(&manifest.name)?;
        Table::open(&folder, manifest.checked(&folder.describe(MANIFEST))?, &[])
    }

    /// Becomes the table's one writer, waiting up to `patience` for another to finish.
    pub fn begin(&self, table: &str, patience: Duration) -> Result<Transaction> {
        let folder = self.folder(table)?;
        let started = Instant::now();
        let lock = loop {
            match self.storage.try_lock(&folder.name).map_err(|error| folder.error("", error))? {
                Some(lock) => break lock,
                None if started.elapsed() >= patience => return Err(StoreError::Busy(table.to_owned())),
                None => std::thread::sleep(Duration::from_millis(5)),
            }
        };
        let previous = folder.read(MANIFEST, None)?;
        let transaction = Transaction { table: table.to_owned(), folder, previous, _lock: lock };
        transaction.folder.sweep(&[]);
        Ok(transaction)
    }
}

/// The right to change one table. Unless it commits, the files that it wrote are removed.
pub struct Transaction {
    table: String,
    folder: Folder,
    previous: Option<Vec<u8>>,
    _lock: Box<dyn Any + Send + Sync>,
}

impl Transaction {
    /// The table's manifest when the transaction began, if the table exists.
    pub fn manifest(&self) -> Result<Option<Manifest>> {
        self.previous.as_deref().map(|bytes| self.folder.decode(bytes)).transpose()
    }

    /// Opens a state of the table, committed or not.
    pub fn open(&self, manifest: Manifest) -> Result<Table> {
        Table::open(&self.folder, manifest, &[])
    }

    /// A writer of new segments. They share the small dictionaries of `beside`, which makes them faster to scan with it.
    pub fn writer(&self, layout: &Layout, beside: Option<&Table>) -> Result<SegmentWriter> {
        SegmentWriter::new(self.folder.clone(), layout, beside)
    }

    /// Makes `manifest` the table's state.
    pub fn commit(self, manifest: &Manifest) -> Result<()> {
        self.try_commit(manifest)
    }

    /// The same, but the transaction can [`Self::catch_up`] if it fails with [`StoreError::Busy`]. That happens in
    /// storage without locks, when another writer has committed first.
    pub fn try_commit(&self, manifest: &Manifest) -> Result<()> {
        let outcome =
            self.folder.storage.publish(&self.folder.path(MANIFEST), &seal(manifest)?, self.previous.as_deref());
        match outcome.as_ref().map_err(io::Error::kind) {
            Err(ErrorKind::AlreadyExists) => return Err(StoreError::Busy(self.table.clone())),
            Err(ErrorKind::PermissionDenied | ErrorKind::Unsupported) => {}
            // Any other write that seemed to fail may still arrive, so its segments must stay.
            _ => self.folder.uncommitted().retain(|name| manifest.segments.iter().all(|kept| kept.file != *name)),
        }
        outcome.map_err(|error| self.folder.error(MANIFEST, error))
    }

    /// Begins again from the table's latest commit, and keeps the segments written so far.
    pub fn catch_up(&mut self) -> Result<()> {
        self.previous = self.folder.read(MANIFEST, None)?;
        Ok(())
    }

    /// Removes the table. Files that CISS did not write stay.
    pub fn drop_table(self) -> Result<()> {
        if self.previous.is_none() {
            return Err(StoreError::NoTable(self.table.clone()));
        }
        // A damaged table can go, but which files make up a newer one is not known.
        if let Err(newer @ StoreError::NewerFormat { .. }) = self.manifest() {
            return Err(newer);
        }
        self.folder.storage.remove(&self.folder.path(MANIFEST)).map_err(|error| self.folder.error(MANIFEST, error))?;
        self.forget_usage();
        Ok(())
    }

    /// Removes the note of the table's use.
    pub fn forget_usage(&self) {
        let _ = self.folder.storage.remove(&self.folder.path(USAGE));
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        self.folder.sweep(&self.manifest().ok().flatten().map(|manifest| manifest.segments).unwrap_or_default());
    }
}
