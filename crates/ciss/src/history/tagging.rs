//! Giving names to versions, and removing them.

use super::{Signature, Tag};
use crate::{Control, Database, Error, Result};

const MAX_NAME_BYTES: usize = 200;

/// What is tagged, and why.
#[derive(Debug, Clone, Default)]
pub struct TagOptions {
    /// The version; the latest if not given.
    pub version: Option<u64>,
    /// Recorded with the tag.
    pub message: Option<String>,
    /// Cancels the wait for another writer.
    pub control: Control,
}

impl Database {
    /// Names a version, and keeps it until the tag is removed. It makes no new version.
    pub fn tag(&self, table: &str, name: &str, options: &TagOptions) -> Result<Tag> {
        if name.trim().is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
            return Err(Error::Invalid(format!("a tag's name is 1 to {MAX_NAME_BYTES} bytes of printable text")));
        }
        Signature::check(options.message.as_deref())?;
        let transaction = self.begin(table, &options.control)?;
        let (manifest, mut notes) = self.state_in(&transaction, table)?;
        let version = options.version.unwrap_or(manifest.version);
        if let Some(reason) = notes.obstacle_to(version, &manifest) {
            return Err(Error::Invalid(reason));
        }
        match notes.tag(name, &manifest) {
            Ok(known) if known.version == version => return Ok(known.clone()),
            Ok(known) => {
                let reason =
                    format!("tag {name:?} names version {} of table {table:?}; remove it first", known.version);
                return Err(Error::Conflict(reason));
            }
            Err(_) => {}
        }
        let tag = Tag { name: name.to_owned(), version, signature: self.sign(options.message.as_deref()) };
        notes.tags.push(tag.clone());
        notes.store(&transaction, manifest)?;
        Ok(tag)
    }

    /// Removes a tag, and returns it. Its version stays until a vacuum.
    pub fn untag(&self, table: &str, name: &str) -> Result<Tag> {
        let transaction = self.begin(table, &Control::default())?;
        let (manifest, mut notes) = self.state_in(&transaction, table)?;
        let tag = notes.tag(name, &manifest).map_err(Error::Invalid)?.clone();
        notes.tags.retain(|other| *other != tag);
        notes.store(&transaction, manifest)?;
        Ok(tag)
    }
}
