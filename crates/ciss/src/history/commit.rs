//! The record of one change.

use chrono::{DateTime, SecondsFormat, Utc};
use ciss_block_store::{Manifest, StoreError, Transaction};
use serde::{Deserialize, Serialize};

use super::{Archive, Notes, totals_of};
use crate::{Database, Error, MeasureTotal, Result};

/// The action of a load that takes a table's place.
pub(crate) const REPLACE: &str = "replace";
const MAX_MESSAGE_BYTES: usize = 4096;

/// One change to a table.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Commit {
    /// The table's version after it.
    pub version: u64,
    /// When it was made, in UTC.
    pub time: String,
    /// Who made it.
    pub user: Option<String>,
    /// Why.
    pub message: Option<String>,
    /// What it did, such as `append`.
    pub action: String,
    /// The condition of a restatement.
    pub condition: Option<String>,
    /// The version whose change an undo took back.
    pub undoes: Option<u64>,
    /// The files that it loaded.
    pub files: Vec<CommitFile>,
    /// The rows that it added.
    pub rows_added: u64,
    /// The rows that it removed.
    pub rows_removed: u64,
    /// The table's rows before it.
    pub rows_before: u64,
    /// The table's rows after it.
    pub rows: u64,
    /// The table's totals before it.
    pub totals_before: Vec<MeasureTotal>,
    /// The table's totals after it.
    pub totals: Vec<MeasureTotal>,
}

impl Commit {
    /// Its time in microseconds since 1970.
    pub(crate) fn micros(&self) -> i64 {
        DateTime::parse_from_rfc3339(&self.time).map_or(i64::MIN, |time| time.timestamp_micros())
    }

    /// Whether the table's rows or columns may differ after it.
    pub(crate) fn is_a_change(&self) -> bool {
        self.rows_added > 0 || self.rows_removed > 0 || self.action == REPLACE || self.undoes.is_some()
    }
}

/// A file that a commit loaded.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CommitFile {
    /// The path as it was given.
    pub path: String,
    /// Its rows.
    pub rows: u64,
    /// A hash of its content.
    pub fingerprint: String,
}

/// When something was done, by whom and why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Signature {
    /// When, in UTC.
    pub time: String,
    /// By whom.
    pub user: Option<String>,
    /// Why.
    pub message: Option<String>,
}

impl Signature {
    pub(crate) fn check(message: Option<&str>) -> Result<()> {
        match message.map(str::len) {
            Some(bytes) if bytes > MAX_MESSAGE_BYTES => {
                Err(Error::Limit(format!("a message has at most {MAX_MESSAGE_BYTES} bytes, not {bytes}")))
            }
            _ => Ok(()),
        }
    }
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
