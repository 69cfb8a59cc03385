//! Listing a table's versions.

use serde::Serialize;

use super::Commit;
use crate::{Database, Error, Result};

/// Some of a table's versions.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Versions {
    /// The table.
    pub table: String,
    /// Its latest version.
    pub version: u64,
    /// Whether there are earlier ones than these.
    pub more: bool,
    /// The versions, latest first.
    pub versions: Vec<Version>,
}

/// One version of a table.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Version {
    /// The change that made it.
    #[serde(flatten)]
    pub commit: Commit,
    /// Its tags.
    pub tags: Vec<String>,
    /// Whether it can be queried.
    pub kept: bool,
}

impl Database {
    /// Lists up to `limit` versions of a table: the latest, or the latest that come `before` one.
    pub fn versions(&self, table: &str, limit: Option<usize>, before: Option<u64>) -> Result<Versions> {
        let limit = limit.unwrap_or(usize::MAX);
        self.with_past(table, |past| {
            let manifest = past.present.table().manifest();
            let notes = &past.notes;
            let commits = notes.log.before(before.unwrap_or(u64::MAX), limit.saturating_add(1), past.archive())?;
            let version = |commit: Commit| {
                let tags = notes.tags.iter().filter(|tag| tag.version == commit.version);
                Version {
                    tags: tags.map(|tag| tag.name.clone()).collect(),
                    kept: notes.obstacle_to(commit.version, manifest).is_none(),
                    commit,
                }
            };
            Ok(Versions {
                table: manifest.name.clone(),
                version: manifest.version,
                more: commits.len() > limit,
                versions: commits.into_iter().rev().take(limit).map(version).collect(),
            })
        })
    }

    /// One version of a table, such as a row's `_version`.
    pub fn version(&self, table: &str, version: u64) -> Result<Version> {
        let Versions { table, version: latest, versions, .. } =
            self.versions(table, Some(1), Some(version.saturating_add(1)))?;
        let found = versions.into_iter().find(|found| found.commit.version == version);
        found.ok_or_else(|| {
            Error::Invalid(format!("table {table:?} has no record of a version {version}; its latest is {latest}"))
        })
    }
}
