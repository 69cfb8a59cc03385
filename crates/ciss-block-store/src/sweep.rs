//! Deleting the files that a table no longer needs.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime};

use crate::SegmentRef;
use crate::store::{Folder, LOCKED_SUFFIX, is_segment_name, is_unfinished};

/// How long a segment that was written without the lock may wait for its commit.
const STAGED_GRACE: Duration = Duration::from_secs(7 * 24 * 3600);
/// A query cannot hold a remote file open, so one that a commit replaces stays this long.
const RETIRED_GRACE: Duration = Duration::from_secs(3600);
/// After a segment's name, the empty file whose age says how long ago it was replaced.
const RETIRED_SUFFIX: &str = ".retired";

fn names(segments: &[SegmentRef]) -> HashSet<&str> {
    segments.iter().map(|segment| segment.file.as_str()).collect()
}

fn is_older(modified: SystemTime, limit: Duration) -> bool {
    modified.elapsed().is_ok_and(|age| age > limit)
}

impl Folder {
    /// Deletes the segments that the stored manifest does not list. Whatever fails is left to the next writer.
    pub fn sweep(&self, once_listed: &[SegmentRef]) -> Option<()> {
        let manifest = self.manifest().ok()?;
        let spares_readers = self.storage.is_remote() && manifest.is_some();
        let listed = manifest.map(|manifest| manifest.segments).unwrap_or_default();
        let (listed, once_listed, own) = (names(&listed), names(once_listed), self.uncommitted().clone());
        let files = self.storage.files(&self.name).ok()?;
        let files: HashMap<_, _> = files.iter().map(|file| (file.name.as_str(), file.modified)).collect();
        let remove = |name: &str| self.storage.remove(&self.path(name));

        for (&name, &modified) in &files {
            let marked = name.strip_suffix(RETIRED_SUFFIX).filter(|segment| is_segment_name(segment));
            if is_unfinished(name) || marked.is_some_and(|segment| !files.contains_key(segment)) {
                let _ = remove(name);
            }
            if !is_segment_name(name) || listed.contains(name) {
                continue;
            }
            let mark = format!("{name}{RETIRED_SUFFIX}");
            let _ = match files.get(mark.as_str()) {
                Some(&retired) if spares_readers && !is_older(retired, RETIRED_GRACE) => continue,
                Some(_) => remove(name).and_then(|()| remove(&mark)),
                None if once_listed.contains(name) && spares_readers => {
                    self.storage.create(&self.path(&mark)).and_then(|empty| empty.finish())
                }
                None if once_listed.contains(name) || own.iter().any(|own| own == name) => remove(name),
                None if name.ends_with(LOCKED_SUFFIX) || is_older(modified, STAGED_GRACE) => remove(name),
                None => continue,
            };
        }
        Some(())
    }
}
