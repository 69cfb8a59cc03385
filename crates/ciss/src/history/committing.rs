//! Recording a change, and committing it.

use chrono::{DateTime, SecondsFormat, Utc};
use ciss_block_store::{Manifest, StoreError, Transaction};

use super::{Archive, Commit, CommitFile, Notes, Signature, totals_of};
use crate::{Database, Result};

/// What a commit did, before its outcome is known.
#[derive(Debug, Clone, Default)]
pub(crate) struct Change {
    pub action: String,
    pub message: Option<String>,
    pub condition: Option<String>,
    pub undoes: Option<u64>,
    pub files: Vec<CommitFile>,
    pub rows_added: u64,
    pub rows_removed: u64,
}

impl Database {
    pub(crate) fn archive<'a>(&'a self, table: &'a str) -> Archive<'a> {
        Archive { store: &self.0.store, table }
    }

    /// The state that a transaction changes.
    pub(crate) fn state_in(&self, transaction: &Transaction, table: &str) -> Result<(Manifest, Notes)> {
        let manifest = transaction.manifest()?.ok_or_else(|| StoreError::NoTable(table.to_owned()))?;
        let notes = Notes::of(&manifest)?;
        Ok((manifest, notes))
    }

    /// Adds the change to the history, and commits the manifest with it.
    pub(crate) fn commit(
        &self,
        transaction: &Transaction,
        manifest: Manifest,
        mut notes: Notes,
        change: Change,
    ) -> Result<Commit> {
        let table = transaction.open(manifest.clone())?;
        let Change { action, message, condition, undoes, files, rows_added, rows_removed } = change;
        let Signature { time, user, message } = self.sign(message.as_deref());
        let before = notes.log.latest().cloned().unwrap_or_default();
        // A time must lead to one version, even if a clock has been put back.
        let is_early = DateTime::parse_from_rfc3339(&time).is_ok_and(|now| now.timestamp_micros() < before.micros());
        let commit = Commit {
            version: manifest.version,
            time: if is_early { before.time } else { time },
            user,
            message,
            action,
            condition,
            undoes,
            files,
            rows_added,
            rows_removed,
            rows_before: before.rows,
            rows: table.rows(),
            totals_before: before.totals,
            totals: totals_of(&table)?,
        };
        notes.era_commits += 1;
        notes.log.push(commit.clone(), transaction, self.archive(&manifest.name))?;
        let name = manifest.name.clone();
        notes.store(transaction, manifest)?;
        self.forget_snapshot(&name);
        Ok(commit)
    }

    pub(crate) fn sign(&self, message: Option<&str>) -> Signature {
        let named = || std::env::var("CISS_USER").ok().filter(|user| !user.is_empty());
        Signature {
            time: Utc::now().to_rfc3339_opts(SecondsFormat::Micros, true),
            user: self.0.settings.user.clone().or_else(named).or_else(|| whoami::username().ok()),
            message: message.map(String::from),
        }
    }
}
