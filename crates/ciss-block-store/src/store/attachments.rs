//! Small files that never change, which the layer above keeps with a table so that its manifest stays small.

use serde::{Deserialize, Serialize};

use super::{Store, Transaction};
use crate::file_names::{MANIFEST, is_segment_name};
use crate::{Result, StoreError};

/// Such a file. It is named, marked and swept like a segment, and lasts while [`crate::Manifest::kept`] lists it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    /// The file's name in the table's folder.
    pub file: String,
    checksum: u32,
}

impl Transaction {
    /// Writes an attachment, and makes it durable.
    pub fn attach(&self, bytes: &[u8]) -> Result<Attachment> {
        let file = self.folder.draft_segment()?;
        let write = || {
            let mut sink = self.folder.storage.create(&self.folder.path(&file))?;
            sink.write(bytes)?;
            sink.finish()
        };
        write().map_err(|error| self.folder.error(&file, error))?;
        Ok(Attachment { file, checksum: crc32fast::hash(bytes) })
    }
}

impl Store {
    /// The bytes of one of a table's attachments.
    pub fn attachment(&self, table: &str, Attachment { file, checksum }: &Attachment) -> Result<Vec<u8>> {
        let folder = self.folder(table)?;
        let damaged = |file, reason: &str| StoreError::Damaged { path: folder.describe(file), reason: reason.into() };
        if !is_segment_name(file) {
            return Err(damaged(MANIFEST, "it contradicts itself"));
        }
        let bytes = self.storage.read(&folder.path(file), None).map_err(|error| folder.error(file, error))?;
        if crc32fast::hash(&bytes) == *checksum { Ok(bytes) } else { Err(damaged(file, "its checksum does not match")) }
    }
}
