//! Reading, naming and checking the files of one table.

pub(crate) mod sweep;

use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ciss_threads::Pool;

use self::sweep::Mark;
use crate::file_names::{LOCKED_SUFFIX, MANIFEST, STAGED_SUFFIX, job_prefix};
use crate::manifest::HEADER_BYTES;
use crate::{Manifest, Result, Storage, StoreError};

/// One table's folder in a storage.
#[derive(Debug, Clone)]
pub(crate) struct Folder {
    pub storage: Arc<dyn Storage>,
    pub name: String,
    pub pool: Pool,
    staged: bool,
    /// The drafts that nobody will commit, unless this handle does.
    dead_drafts: Arc<Mutex<Vec<String>>>,
    /// The number that the names of one distributed load's files begin with.
    job: Option<u64>,
}

impl Folder {
    pub fn new(storage: Arc<dyn Storage>, name: String, pool: Pool) -> Self {
        Self { staged: storage.is_remote(), storage, name, pool, dead_drafts: Arc::default(), job: None }
    }

    /// The same, for a task of a distributed load.
    pub fn for_job(self, job: u64) -> Self {
        Self { staged: true, job: Some(job), ..self }
    }

    pub fn path(&self, file: &str) -> String {
        format!("{}/{file}", self.name)
    }

    pub fn describe(&self, file: &str) -> String {
        self.storage.describe(&self.path(file))
    }

    pub fn error(&self, file: &str, source: io::Error) -> StoreError {
        StoreError::Io { path: self.describe(file), source }
    }

    /// The name of a new segment, which is marked as a draft.
    pub fn draft_segment(&self) -> Result<String> {
        let suffix = if self.staged { STAGED_SUFFIX } else { LOCKED_SUFFIX };
        let prefix = job_prefix(self.job.unwrap_or_else(rand::random));
        let name = format!("{prefix}{:016x}{suffix}", rand::random::<u64>());
        self.dead_drafts().push(name.clone());
        self.mark(&name, Mark::Draft)?;
        Ok(name)
    }

    pub fn dead_drafts(&self) -> MutexGuard<'_, Vec<String>> {
        self.dead_drafts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The segments that are neither listed nor marked, which shows that the manifest is missing or out of date.
    pub fn strays(&self) -> Result<Vec<String>> {
        let look = || self.list().and_then(|files| Ok(files.strays(self.manifest()?.as_ref())));
        let mut strays = look()?;
        if !strays.is_empty() {
            // A listing is not made at one instant, so it can miss the mark of a writer that is at work.
            let again = look()?;
            strays.retain(|name| again.contains(name));
        }
        Ok(strays)
    }

    pub fn check_strays(&self) -> Result<()> {
        let strays = self.strays()?;
        let Some(first) = strays.first() else { return Ok(()) };
        let files = if strays.len() > 1 { format!("{first} and {} more", strays.len() - 1) } else { first.clone() };
        let reason = match self.read(MANIFEST, Some(HEADER_BYTES))? {
            None => format!("it is missing, though the folder holds rows in {files}"),
            Some(_) => format!("it does not list {files}, so it may be older than the table's rows"),
        };
        Err(StoreError::Damaged { path: self.describe(MANIFEST), reason })
    }

    /// The manifest as it is stored now, if there is one.
    pub fn manifest(&self) -> Result<Option<Manifest>> {
        self.read(MANIFEST, None)?.map(|bytes| self.decode(&bytes)).transpose()
    }

    pub fn read(&self, file: &str, limit: Option<usize>) -> Result<Option<Vec<u8>>> {
        match self.storage.read(&self.path(file), limit) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            read => read.map(Some).map_err(|error| self.error(file, error)),
        }
    }

    pub fn decode(&self, bytes: &[u8]) -> Result<Manifest> {
        Manifest::decode(bytes, &self.describe(MANIFEST))
    }
}
