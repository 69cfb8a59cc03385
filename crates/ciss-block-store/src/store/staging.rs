//! The files of a *job*: a load that many processes write without the table's lock, and one commits.

use std::io::ErrorKind;

use serde::{Deserialize, Serialize};

use super::{Store, Transaction};
use crate::file_names::{STAGED_SUFFIX, job_prefix};
use crate::folder::Folder;
use crate::folder::sweep::{Mark, listed_in};
use crate::manifest::{seal, unseal};
use crate::{Layout, Result, SegmentWriter, StoreError, Table};

/// What all the tasks of a job do alike.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Agreement {
    /// Where rows go.
    pub layout: Layout,
    /// For each column, the text that its dictionary begins with. Segments that code text alike scan much faster.
    pub words: Vec<Vec<String>>,
}

/// It is named like one of the job's segments, so that it is cleared away with them.
fn agreement_file(job: u64) -> String {
    format!("{}{:016x}{STAGED_SUFFIX}", job_prefix(job), 0)
}

impl Folder {
    fn agreement(&self, job: u64) -> Result<Option<Agreement>> {
        let file = agreement_file(job);
        self.read(&file, None)?.map(|bytes| unseal(&bytes, &self.describe(&file))).transpose()
    }
}

impl Store {
    /// A writer for one task of a job. Its segments count once a transaction commits them, within a week.
    pub fn staged_writer(
        &self,
        table: &str,
        job: u64,
        agreed: &Agreement,
        beside: Option<&Table>,
    ) -> Result<SegmentWriter> {
        let folder = self.folder(table)?.for_job(job);
        Ok(SegmentWriter::new(folder, &agreed.layout, beside)?.for_task(&agreed.words))
    }

    /// What a job's tasks have agreed on, if anything has been proposed.
    pub fn agreement(&self, table: &str, job: u64) -> Result<Option<Agreement>> {
        self.folder(table)?.agreement(job)
    }
}

impl Transaction {
    /// Makes a proposal for a job, and returns the first that was made.
    pub fn agree(&self, job: u64, proposal: Agreement) -> Result<Agreement> {
        if let Some(earlier) = self.folder.agreement(job)? {
            return Ok(earlier);
        }
        let file = agreement_file(job);
        self.folder.mark(&file, Mark::Draft)?;
        match self.folder.storage.publish(&self.folder.path(&file), &seal(&proposal)?, None) {
            Ok(()) => Ok(proposal),
            // Where locks keep nobody out, the conditional write decides.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                self.folder.agreement(job)?.ok_or_else(|| StoreError::Busy(self.table.clone()))
            }
            Err(error) => Err(self.folder.error(&file, error)),
        }
    }

    /// Deletes the files of a job that the table does not list: those of failed and repeated tasks, or all of them.
    pub fn discard_job(&self, job: u64) -> Result<()> {
        let files = self.folder.list()?;
        let manifest = self.folder.manifest()?;
        let listed = listed_in(manifest.as_ref());
        let prefix = job_prefix(job);
        let drafts = files.marked(Mark::Draft).map(|(name, _)| name);
        let mut unlisted = drafts.filter(|name| name.starts_with(&prefix) && !listed.contains(name));
        unlisted.try_for_each(|name| self.folder.discard(name, Mark::Draft))
    }
}
