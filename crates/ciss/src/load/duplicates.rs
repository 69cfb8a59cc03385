//! Refusing a file whose content has been loaded already.

use std::collections::HashMap;

use ciss_ingest::FileReport;

use crate::history::{Archive, Notes};
use crate::{Commit, Error, Result};

/// Where a file's content has been met before.
struct Sighting<'a> {
    path: &'a str,
    /// None if that was in this load.
    commit: Option<&'a Commit>,
}

pub(super) fn refuse_duplicates(files: &[FileReport], notes: Option<&Notes>, archive: Archive<'_>) -> Result<()> {
    let fingerprints: Vec<&str> = files.iter().filter(|file| file.rows > 0).map(|file| &*file.fingerprint).collect();
    let commits = match notes {
        Some(notes) => notes.log.loads_of(&fingerprints, archive)?,
        None => Vec::new(),
    };
    let mut seen = HashMap::new();
    for commit in &commits {
        for file in &commit.files {
            seen.insert(&file.fingerprint, Sighting { path: &file.path, commit: Some(commit) });
        }
    }
    for file in files.iter().filter(|file| file.rows > 0) {
        let earlier = seen.insert(&file.fingerprint, Sighting { path: &file.path, commit: None });
        if let Some(Sighting { path, commit }) = earlier {
            let when = commit.map_or("is in this load too".into(), |commit| {
                format!("was loaded at {} (version {})", commit.time, commit.version)
            });
            return Err(Error::Conflict(format!(
                "{} has the same content as {path}, which {when}; pass ‹allow_duplicate› to load it again",
                file.path
            )));
        }
    }
    Ok(())
}
