//! Deleting the files that a table no longer needs.
//!
//! That the manifest does not list a segment proves nothing, since the manifest may be missing or out of date. So a
//! segment is deleted only if an empty file beside it *marks* it as never committed, or as replaced by a commit.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime};

use super::Folder;
use crate::file_names::{LOCKED_SUFFIX, is_segment_name, is_unfinished};
use crate::{Manifest, Result};

/// How long a segment that was written without the lock may wait for its commit.
const STAGED_GRACE: Duration = Duration::from_secs(7 * 24 * 3600);
/// A query cannot hold a remote file open, so one that a commit replaces stays this long.
pub(crate) const RETIRED_GRACE: Duration = Duration::from_secs(3600);

/// Why a segment may be deleted, if the manifest does not list it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    /// From before its first byte until it is committed.
    Draft,
    /// From just before the commit that replaces it.
    Retired,
}

impl Mark {
    fn suffix(self) -> &'static str {
        match self {
            Self::Draft => ".draft",
            Self::Retired => ".retired",
        }
    }

    fn on(self, segment: &str) -> String {
        format!("{segment}{}", self.suffix())
    }
}

/// A folder's files at one moment, each with the time of its last change.
#[derive(Debug, Default)]
pub(crate) struct Listing(HashMap<String, SystemTime>);

impl Listing {
    pub fn segments(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str).filter(|name| is_segment_name(name))
    }

    /// The segments that have this mark, whether or not they exist, each with the mark's age.
    pub fn marked(&self, mark: Mark) -> impl Iterator<Item = (&str, Duration)> {
        self.0.iter().filter_map(move |(name, modified)| {
            let segment = name.strip_suffix(mark.suffix()).filter(|segment| is_segment_name(segment))?;
            Some((segment, modified.elapsed().unwrap_or_default()))
        })
    }

    /// The segments that nothing accounts for. The manifest must have been read after this listing was made.
    pub fn strays(&self, manifest: Option<&Manifest>) -> Vec<String> {
        let listed = listed_in(manifest);
        let is_marked =
            |name: &str| [Mark::Draft, Mark::Retired].iter().any(|mark| self.0.contains_key(&mark.on(name)));
        let strays = self.segments().filter(|name| !listed.contains(name) && !is_marked(name));
        let mut strays: Vec<String> = strays.map(String::from).collect();
        strays.sort();
        strays
    }

    /// The drafts that holders of the lock have begun and not committed.
    pub fn locked_drafts(&self, manifest: Option<&Manifest>) -> Vec<String> {
        let listed = listed_in(manifest);
        let drafts = self.marked(Mark::Draft).map(|(name, _)| name);
        drafts.filter(|name| name.ends_with(LOCKED_SUFFIX) && !listed.contains(name)).map(String::from).collect()
    }
}

pub(crate) fn listed_in(manifest: Option<&Manifest>) -> HashSet<&str> {
    manifest.into_iter().flat_map(Manifest::files).collect()
}

impl Folder {
    pub(crate) fn list(&self) -> Result<Listing> {
        match self.storage.files(&self.name).map_err(|error| self.error("", error)) {
            Err(error) if error.is_not_found() => Ok(Listing::default()),
            files => Ok(Listing(files?.into_iter().map(|file| (file.name, file.modified)).collect())),
        }
    }

    pub(crate) fn mark(&self, segment: &str, mark: Mark) -> Result<()> {
        let name = mark.on(segment);
        let empty = self.storage.create(&self.path(&name));
        // A mark that a power cut loses only keeps a file, so a local one is not worth a sync.
        let made = empty.and_then(|empty| if self.storage.is_remote() { empty.finish() } else { Ok(()) });
        made.map_err(|error| self.error(&name, error))
    }

    pub(crate) fn unmark(&self, segment: &str, mark: Mark) -> Result<()> {
        self.remove(&mark.on(segment))
    }

    fn remove(&self, file: &str) -> Result<()> {
        match self.storage.remove(&self.path(file)).map_err(|error| self.error(file, error)) {
            Err(error) if error.is_not_found() => Ok(()),
            outcome => outcome,
        }
    }

    /// Deletes a segment, and then the mark that allowed it.
    pub(crate) fn discard(&self, segment: &str, mark: Mark) -> Result<()> {
        self.remove(segment).and_then(|()| self.unmark(segment, mark))
    }

    /// Deletes what is marked and due, and the marks that no longer hold. Whatever fails is left to the next writer.
    ///
    /// `dead_drafts` are known never to be committed from now on.
    pub(crate) fn sweep(&self, dead_drafts: &[String], retired_grace: Duration) -> Result<()> {
        let files = self.list()?;
        let manifest = self.manifest()?;
        let listed = listed_in(manifest.as_ref());
        for name in files.0.keys().filter(|name| is_unfinished(name)) {
            let _ = self.remove(name);
        }
        // A writer that the lock did not keep out may have taken the mark off a draft before it was begun.
        let is_there = |name: &str| files.0.contains_key(name) || files.0.contains_key(&Mark::Draft.on(name));
        for name in dead_drafts.iter().filter(|name| is_there(name) && !listed.contains(name.as_str())) {
            let _ = self.discard(name, Mark::Draft);
        }
        for (name, age) in files.marked(Mark::Draft) {
            let _ = match listed.contains(name) {
                true => self.unmark(name, Mark::Draft),
                false if age > STAGED_GRACE && !name.ends_with(LOCKED_SUFFIX) => self.discard(name, Mark::Draft),
                false => continue,
            };
        }
        for (name, age) in files.marked(Mark::Retired) {
            let has_waited = |grace| age >= grace || !self.storage.is_remote();
            let _ = match listed.contains(name) {
                // The commit that would have replaced it failed.
                true if has_waited(RETIRED_GRACE) => self.unmark(name, Mark::Retired),
                false if manifest.is_some() && has_waited(retired_grace) => self.discard(name, Mark::Retired),
                _ => continue,
            };
        }
        Ok(())
    }
}
