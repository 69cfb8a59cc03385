//! Names for versions.

use ciss_block_store::Manifest;
use serde::{Deserialize, Serialize};

use super::{Notes, Signature};
use crate::{Control, Database, Error, Result};

const MAX_NAME_BYTES: usize = 200;
const MOST_LISTED: usize = 12;

/// A name for a version, which no vacuum erases while it has one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Tag {
    /// The name.
    pub name: String,
    /// The version.
    pub version: u64,
    /// Who gave it the name.
    #[serde(flatten)]
    pub signature: Signature,
}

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

impl Notes {
    /// The tag of this name, or the words for there being none.
    pub(super) fn tag(&self, name: &str, manifest: &Manifest) -> Result<&Tag, String> {
        self.tags.iter().find(|tag| tag.name == name).ok_or_else(|| {
            let hint = if self.tags.is_empty() { String::new() } else { format!("; it has {}", self.tag_names()) };
            format!("table {:?} has no tag {name:?}{hint}", manifest.name)
        })
    }

    /// The latest tags, for a message.
    pub fn tag_names(&self) -> String {
        let names: Vec<String> =
            self.tags.iter().rev().take(MOST_LISTED).map(|tag| format!("{:?}", tag.name)).collect();
        match self.tags.len() - names.len() {
            0 => names.join(", "),
            others => format!("{} and {others} more", names.join(", ")),
        }
    }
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
