//! What can go wrong with stored tables.

use std::io;

/// The result of a storage operation.
pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// A failure to read or change a table.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The file system or object store refused.
    #[error("{path}: {source}")]
    Io {
        /// The file or folder.
        path: String,
        /// The refusal.
        source: io::Error,
    },
    /// A stored file is not as it was written.
    #[error("{path} is damaged: {reason}; restore it from a backup or load the table again")]
    Damaged {
        /// The file.
        path: String,
        /// What is wrong with it.
        reason: String,
    },
    /// A later release wrote the table.
    #[error("{path} has format version {found}, and this release reads up to {}; upgrade CISS", crate::FORMAT_VERSION)]
    NewerFormat {
        /// The manifest.
        path: String,
        /// Its format version.
        found: u32,
    },
    /// There is no table of this name.
    #[error("there is no table {0:?}")]
    NoTable(String),
    /// Another writer holds the table, or changed it first.
    #[error("another writer is changing table {0:?}; try again when it has finished")]
    Busy(String),
    /// The caller's name, layout or rows cannot be stored.
    #[error("{0}")]
    Invalid(String),
}

impl StoreError {
    /// Whether a stored file is gone or is not as it was written, which trying again will not change.
    pub fn is_damage(&self) -> bool {
        matches!(self, Self::Damaged { .. }) || self.is_not_found()
    }

    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { source, .. } if matches!(source.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory))
    }
}
