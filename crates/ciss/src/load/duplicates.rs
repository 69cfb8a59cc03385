//! Refusing a file whose content has been loaded already.

use std::collections::HashMap;

use ciss_ingest::FileReport;

use crate::history::{Archive, Notes};
use crate::{Error, Result};

pub(super) fn refuse_duplicates(files: &[FileReport], notes: Option<&Notes>, archive: Archive<'_>) -> Result<()> {
    let fingerprints: Vec<&str> = files.iter().filter(|file| file.rows > 0).map(|file| &*file.fingerprint).collect();
    let commits = notes.map_or(Ok(Vec::new()), |notes| notes.log.loads_of(&fingerprints, archive))?;
    let earlier = commits
        .iter()
        .flat_map(|commit| commit.files.iter().map(move |file| (&file.fingerprint, (&file.path, Some(commit)))));
    let mut seen: HashMap<_, _> = earlier.collect();
    for file in files.iter().filter(|file| file.rows > 0) {
        if let Some((path, commit)) = seen.insert(&file.fingerprint, (&file.path, None)) {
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
