//! The record of one change.

use chrono::DateTime;
use serde::{Deserialize, Serialize};

use crate::{Error, MeasureTotal, Result};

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

    pub(crate) fn is_compaction(&self) -> bool {
        self.action.starts_with("compact")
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
