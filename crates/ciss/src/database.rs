//! The handle on a database.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ciss_block_store::{LocalStorage, MemoryStorage, Storage, Store, StoreError, Transaction};
use ciss_scan::{InstructionSet, Snapshot, Workers};
use ciss_sql::datafusion::catalog::TableProvider;
use ciss_sql::{Catalog, Dated, Engine, Moment, Resources, SqlError};

use crate::history::{Notes, Past};
use crate::registry::Registry;
use crate::usage::UsageLog;
use crate::{Control, Error, ErrorKind, Mistake, Result};

/// A writer waits for another this long at a time, so that it can be cancelled.
const WAIT_STEP: Duration = Duration::from_millis(100);

/// What a [`Database`] may use.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The threads that one query may use, and that loads read and pack rows on. The default is all that the machine has.
    pub threads: usize,
    /// The bytes that exact sorts, joins and groups may hold between them. The default is 4 GiB.
    pub memory: usize,
    /// The bytes of temporary files that sorts and groups may use past that. The default is 100 GB.
    pub spill: u64,
    /// How long a change waits for another writer of its table. The default is a minute.
    pub writer_patience: Duration,
    /// Whether the columns that queries use are noted in the database, for [`Database::compact`]. The default is yes.
    pub record_usage: bool,
    /// The vector instructions of the scan.
    pub instructions: InstructionSet,
    /// Whom the history names for each change. The default is `CISS_USER`, or else the account that runs the program.
    pub user: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: ciss_threads::available_threads(),
            memory: usize::try_from(4u64 << 30).unwrap_or(1 << 30),
            spill: 100_000_000_000,
            writer_patience: Duration::from_secs(60),
            record_usage: true,
            instructions: InstructionSet::best(),
            user: None,
        }
    }
}

/// A directory of tables. It is cheap to clone and to share between threads.
///
/// Each call sees the latest commit of each table, whichever process made it.
#[derive(Debug, Clone)]
pub struct Database(pub(crate) Arc<Shared>);

#[derive(Debug)]
pub(crate) struct Shared {
    pub store: Store,
    pub engine: Engine,
    pub workers: Arc<Workers>,
    pub settings: Settings,
    pub usage: UsageLog,
    pub registered: Registry,
    /// The last snapshot of each table, by its name in lower case.
    snapshots: Mutex<HashMap<String, Arc<Snapshot>>>,
    /// The same for its history, if that has been asked about.
    pasts: Mutex<HashMap<String, Arc<Past>>>,
}

impl Database {
    /// Opens the database in a directory or at `s3://bucket/path`. The first load creates it.
    ///
    /// `:memory:` gives a new, empty one in memory, which lasts as long as the handle and its clones.
    ///
    /// Object storage is reached with the environment's `AWS_` variables, and cached in `CISS_CACHE_DIR` up to
    /// `CISS_CACHE_BYTES`. For other settings, give an `S3Storage` to [`Self::in_storage`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, Settings::default())
    }

    /// The same, with other settings.
    pub fn open_with(path: impl AsRef<Path>, settings: Settings) -> Result<Self> {
        let path = path.as_ref();
        if path.as_os_str() == MemoryStorage::NAME {
            return Ok(Self::in_storage(Arc::new(MemoryStorage::default()), settings));
        }
        if let Some(url) = path.to_str().filter(|text| text.contains("://")) {
            #[cfg(feature = "s3")]
            return Ok(Self::in_storage(Arc::new(crate::bucket::open(url)?), settings));
            #[cfg(not(feature = "s3"))]
            return Err(Error::Invalid(format!("{url} cannot be opened: this build lacks the feature `s3`")));
        }
        if path.as_os_str().is_empty() || path.is_file() {
            return Err(Error::Invalid(format!("{:?} is not a directory, so it cannot be a database", path.display())));
        }
        Ok(Self::in_storage(Arc::new(LocalStorage::new(path)), settings))
    }

    /// A database in any storage.
    pub fn in_storage(storage: Arc<dyn Storage>, mut settings: Settings) -> Self {
        // A query of a bucket neither writes to it nor spends a round trip on advice.
        settings.record_usage &= !storage.is_remote();
        let threads = settings.threads.max(1);
        let store = Store::new(storage).with_pool(ciss_threads::Pool::new(threads));
        Self(Arc::new(Shared {
            engine: Engine::new(Resources { threads, memory: settings.memory, spill: settings.spill }),
            workers: Arc::new(Workers::new(threads)),
            usage: UsageLog::new(store.clone()),
            registered: Registry::default(),
            snapshots: Mutex::default(),
            pasts: Mutex::default(),
            store,
            settings,
        }))
    }

    /// What it was opened with.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// The names of the tables, in lower case and sorted.
    pub fn table_names(&self) -> Result<Vec<String>> {
        self.0.store.table_names().map_err(|error| match error {
            StoreError::Io { path, source } if source.kind() == std::io::ErrorKind::NotFound => Error::NoDatabase(path),
            other => other.into(),
        })
    }

    /// Removes a table with all its versions, unless it has tags. Files in its folder that CISS did not write stay.
    pub fn drop_table(&self, table: &str) -> Result<()> {
        let transaction = self.begin(table, &Control::default())?;
        // A table that is too damaged to tell can be dropped.
        let notes = transaction.manifest().ok().flatten().and_then(|manifest| Notes::of(&manifest).ok());
        if let Some(notes) = notes.filter(|notes| !notes.tags.is_empty()) {
            let tags = notes.tag_names();
            return Err(Error::Conflict(format!("table {table:?} has tags ({tags}); remove them, or pass ‹force›")));
        }
        self.drop_in(transaction, table)
    }

    /// The same, even if it has tags.
    pub fn force_drop_table(&self, table: &str) -> Result<()> {
        self.drop_in(self.begin(table, &Control::default())?, table)
    }

    fn drop_in(&self, transaction: Transaction, table: &str) -> Result<()> {
        transaction.drop_table()?;
        self.0.usage.forget(table);
        self.forget_snapshot(table);
        Ok(())
    }

    /// The table as it is now, for registering in a DataFusion context of one's own.
    ///
    /// ```
    /// # use ciss_synth::{Ledger, Shape};
    /// # let folder = tempfile::tempdir()?;
    /// # let database = ciss::Database::open(folder.path())?;
    /// # let ledger = Ledger { rows: 1000, seed: 1, shape: Shape::LogNormal };
    /// # database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &Default::default())?;
    /// let context = ciss::datafusion::prelude::SessionContext::new();
    /// context.register_table("ledger", database.table_provider("ledger")?)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn table_provider(&self, table: &str) -> Result<Arc<dyn TableProvider>> {
        Ok(ciss_sql::table_provider(self.snapshot(table)?))
    }

    pub(crate) fn snapshot(&self, table: &str) -> Result<Arc<Snapshot>> {
        self.0.table(&table.to_lowercase()).map_err(|error| self.or_no_database(error.into()))
    }

    pub(crate) fn with_past<T>(&self, table: &str, work: impl Fn(&Past) -> Result<T>) -> Result<T> {
        self.0.with_past(&table.to_lowercase(), work).map_err(|error| self.or_no_database(error))
    }

    /// Says that there is no database at all, if that is behind the error.
    pub(crate) fn or_no_database(&self, error: Error) -> Error {
        let lacks_table = error.kind() == ErrorKind::Sql(Mistake::UnknownTable);
        if lacks_table
            && self.0.registered.names().is_empty()
            && let Err(missing @ Error::NoDatabase(_)) = self.table_names()
        {
            return missing;
        }
        error
    }

    /// Lets go of a table's files, so that the space of replaced ones is freed.
    pub(crate) fn forget_snapshot(&self, table: &str) {
        self.0.forget(&table.to_lowercase());
    }

    /// Becomes the table's writer, waiting for another if need be.
    pub(crate) fn begin(&self, table: &str, control: &Control) -> Result<Transaction> {
        let started = Instant::now();
        let patience = self.0.settings.writer_patience;
        loop {
            match self.0.store.begin(table, patience.min(WAIT_STEP)) {
                Err(StoreError::Busy(_)) if started.elapsed() < patience => {
                    control.checkpoint("waiting for another writer")?
                }
                outcome => return Ok(outcome?),
            }
        }
    }
}

impl Shared {
    fn forget(&self, name: &str) {
        self.snapshots.lock().unwrap_or_else(PoisonError::into_inner).remove(name);
        self.pasts.lock().unwrap_or_else(PoisonError::into_inner).remove(name);
    }

    /// Does something with a table's history, and again if a writer has taken files from under it.
    fn with_past<T>(&self, name: &str, work: impl Fn(&Past) -> Result<T>) -> Result<T> {
        let pasts = || self.pasts.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let present = self.table(name)?;
            let known = pasts().get(name).filter(|past| Arc::ptr_eq(&past.present, &present)).cloned();
            let past = match known {
                Some(past) => past,
                None => Arc::new(Past::new(present, self.store.clone())?),
            };
            pasts().insert(name.to_owned(), past.clone());
            match work(&past) {
                Err(Error::Store(_)) if !self.store.is_current(past.present.table())? => {}
                outcome => return outcome,
            }
        }
    }
}

impl Catalog for Shared {
    fn table(&self, name: &str) -> Result<Arc<Snapshot>, StoreError> {
        let snapshots = || self.snapshots.lock().unwrap_or_else(PoisonError::into_inner);
        let known = snapshots().get(name).cloned();
        if let Some(known) = known {
            if self.store.is_current(known.table())? {
                return Ok(known);
            }
            self.forget(name);
        }
        let latest = Arc::new(Snapshot::new(self.store.open(name)?));
        snapshots().insert(name.to_owned(), latest.clone());
        Ok(latest)
    }

    fn versions(&self, name: &str, moments: &[Moment]) -> Result<Vec<Dated>, SqlError> {
        self.with_past(name, |past| past.at(moments)).map_err(|error| match error {
            Error::Store(error) => error.into(),
            other => SqlError::Invalid(other.to_string()),
        })
    }

    fn names(&self) -> Vec<String> {
        self.store.table_names().unwrap_or_default()
    }
}
