//! A database's tables, and the transactions that change them.

mod attachments;
mod staging;
mod transaction;
mod views;

use std::sync::Arc;
use std::time::{Duration, Instant};

use ciss_threads::Pool;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::attachments::Attachment;
pub use self::staging::Agreement;
pub use self::transaction::Transaction;
use crate::file_names::{MANIFEST, USAGE};
use crate::folder::Folder;
use crate::manifest::{HEADER_BYTES, seal, unseal};
use crate::{Manifest, Result, Storage, StoreError, Table};

const MAX_FOLDER_BYTES: usize = 240;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');

fn folder_name(table: &str) -> String {
    utf8_percent_encode(&table.to_lowercase(), ESCAPED).to_string()
}

/// The tables in one storage.
#[derive(Debug, Clone)]
pub struct Store {
    storage: Arc<dyn Storage>,
    pool: Pool,
}

impl Store {
    /// The store in `storage`, which need not exist yet.
    pub fn new(storage: Arc<dyn Storage>) -> Self {
        Self { storage, pool: Pool::default() }
    }

    /// The same, with rows packed on these threads.
    pub fn with_pool(self, pool: Pool) -> Self {
        Self { pool, ..self }
    }

    /// The threads that rows are packed on.
    pub fn pool(&self) -> &Pool {
        &self.pool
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

    /// Refuses a name that a table could not have. `what` says what it is for.
    pub fn check_name(name: &str, what: &str) -> Result<()> {
        let path_like = name.starts_with('.') || name.chars().any(|c| c == '/' || c == '\\' || c.is_control());
        if name.trim().is_empty() || path_like || folder_name(name).len() > MAX_FOLDER_BYTES {
            return Err(StoreError::Invalid(format!(
                "{name:?} cannot name a {what}: a name has no slash, does not begin with a dot, and is at most \
                 {MAX_FOLDER_BYTES} plain characters long"
            )));
        }
        Ok(())
    }

    fn folder(&self, table: &str) -> Result<Folder> {
        Self::check_name(table, "table")?;
        Ok(self.folder_named(folder_name(table)))
    }

    fn folder_named(&self, name: String) -> Folder {
        Folder::new(self.storage.clone(), name, self.pool.clone())
    }

    /// The names of the tables, in lower case and sorted.
    pub fn table_names(&self) -> Result<Vec<String>> {
        let failed = |source| StoreError::Io { path: self.storage.describe(""), source };
        let mut names = Vec::new();
        for folder in self.storage.folders().map_err(failed)? {
            let name = percent_decode_str(&folder).decode_utf8_lossy();
            if let Some(table) = self.folder(&name).ok().filter(|table| table.name == folder)
                && (table.read(MANIFEST, Some(HEADER_BYTES))?.is_some() || !table.strays()?.is_empty())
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
        let read = || match folder.read(MANIFEST, None)? {
            Some(bytes) => Ok(bytes),
            None => folder.check_strays().and(Err(StoreError::NoTable(table.to_owned()))),
        };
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

    /// Fails if the table's folder has segments that its manifest does not know of.
    pub fn check_strays(&self, table: &str) -> Result<()> {
        self.folder(table)?.check_strays()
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
        Transaction::new(table, folder, lock)
    }
}
