//! One change to one table.

use std::any::Any;
use std::io::{self, ErrorKind};
use std::time::Duration;

use crate::file_names::{MANIFEST, USAGE};
use crate::folder::Folder;
use crate::folder::sweep::{Mark, RETIRED_GRACE, listed_in};
use crate::manifest::seal;
use crate::table::Leaving;
use crate::write::write_keeper;
use crate::{Layout, Manifest, Result, SegmentRef, SegmentWriter, StoreError, Table, UnusedWords};

/// The right to change one table. Unless it commits, the files that it wrote are removed.
pub struct Transaction {
    pub(super) table: String,
    pub(super) folder: Folder,
    previous: Option<Vec<u8>>,
    /// The drafts of earlier writers. They may yet be alive, on a host that the lock does not reach.
    others_drafts: Vec<String>,
    /// Segments that the manifest does not list, and that the commit is to replace all the same.
    strays_to_replace: Vec<String>,
    retired_grace: Duration,
    _lock: Box<dyn Any + Send + Sync>,
}

impl Transaction {
    pub(super) fn new(table: &str, folder: Folder, lock: Box<dyn Any + Send + Sync>) -> Result<Self> {
        let files = folder.list()?;
        let previous = folder.read(MANIFEST, None)?;
        let mut transaction = Self {
            table: table.to_owned(),
            folder,
            previous,
            others_drafts: Vec::new(),
            strays_to_replace: Vec::new(),
            retired_grace: RETIRED_GRACE,
            _lock: lock,
        };
        let readable = transaction.stored().ok().flatten();
        transaction.others_drafts = files.locked_drafts(readable.as_ref());
        // Failing to clear up is no reason to fail the change.
        let _ = transaction.clear_up(readable);
        Ok(transaction)
    }

    /// Once the manifest has been written again, no earlier writer can commit, and its drafts can go.
    fn clear_up(&mut self, manifest: Option<Manifest>) -> Result<()> {
        let manifest = match manifest {
            Some(manifest) if !self.others_drafts.is_empty() => manifest,
            _ => return self.folder.sweep(&[], RETIRED_GRACE),
        };
        let renewed = seal(&manifest)?;
        let outcome = self.publish(&renewed);
        if self.folder.read(MANIFEST, None)?.as_ref() == Some(&renewed) {
            self.previous = Some(renewed);
        }
        outcome.map_err(|error| self.folder.error(MANIFEST, error))?;
        self.folder.sweep(&std::mem::take(&mut self.others_drafts), RETIRED_GRACE)
    }

    fn publish(&self, manifest: &[u8]) -> io::Result<()> {
        self.folder.storage.publish(&self.folder.path(MANIFEST), manifest, self.previous.as_deref())
    }

    fn stored(&self) -> Result<Option<Manifest>> {
        self.previous.as_deref().map(|bytes| self.folder.decode(bytes)).transpose()
    }

    /// The table's manifest when the transaction began, if the table exists.
    pub fn manifest(&self) -> Result<Option<Manifest>> {
        if self.previous.is_none() {
            self.folder.check_strays()?;
        }
        self.stored()
    }

    /// Has the commit take the place of all the table's segments, also those that its manifest has lost.
    pub fn replace_all(&mut self) -> Result<()> {
        self.strays_to_replace = self.folder.list()?.strays(self.stored().ok().flatten().as_ref());
        Ok(())
    }

    /// Opens a state of the table, committed or not.
    pub fn open(&self, manifest: Manifest) -> Result<Table> {
        let manifest = manifest.checked(&self.folder.describe(MANIFEST))?;
        Table::open(&self.folder, manifest, &[]).map_err(|error| {
            let is_overtaken = || self.folder.read(MANIFEST, None).is_ok_and(|latest| latest != self.previous);
            match error {
                _ if error.is_not_found() && is_overtaken() => StoreError::Busy(self.table.clone()),
                StoreError::Io { ref path, .. } if error.is_not_found() => {
                    StoreError::Damaged { path: path.clone(), reason: "it is missing".into() }
                }
                _ => error,
            }
        })
    }

    /// A writer of new segments. They share the small dictionaries of `beside`, which makes them faster to scan with it.
    pub fn writer(&self, layout: &Layout, beside: Option<&Table>) -> Result<SegmentWriter> {
        SegmentWriter::new(self.folder.clone(), layout, beside)
    }

    /// Writes a keeper of `table` again without some rows of its bodies, unless subtracting them would lose digits.
    pub fn keeper_without(
        &self,
        table: &Table,
        keeper: usize,
        leaving: Leaving<'_>,
        unused: &UnusedWords,
    ) -> Result<Option<SegmentRef>> {
        write_keeper(&self.folder, table, keeper, leaving, unused)
    }

    /// At its end, deletes the replaced files that have waited this long, even if remote queries may still want them.
    pub fn spare_replaced_files_for(&mut self, at_most: Duration) {
        self.retired_grace = RETIRED_GRACE.min(at_most);
    }

    /// Makes `manifest` the table's state.
    pub fn commit(self, manifest: &Manifest) -> Result<()> {
        self.try_commit(manifest)
    }

    /// The same, but the transaction can [`Self::catch_up`] if it fails with [`StoreError::Busy`]. That happens when
    /// a writer whom the lock did not keep out has committed first.
    pub fn try_commit(&self, manifest: &Manifest) -> Result<()> {
        let before = self.stored().ok().flatten();
        let kept = listed_in(Some(manifest));
        let replaced = &listed_in(before.as_ref()) - &kept;
        if !replaced.is_empty() {
            self.check_nothing_is_newer()?;
        }
        replaced.iter().try_for_each(|name| self.folder.mark(name, Mark::Retired))?;
        let outcome = self.publish(&seal(manifest)?);
        match outcome.as_ref().map_err(io::Error::kind) {
            Ok(()) => {
                self.folder.dead_drafts().extend(self.others_drafts.iter().cloned());
                for name in &self.strays_to_replace {
                    let _ = self.folder.mark(name, Mark::Retired);
                }
            }
            Err(ErrorKind::AlreadyExists) => return Err(StoreError::Busy(self.table.clone())),
            Err(ErrorKind::PermissionDenied | ErrorKind::Unsupported) => {
                for name in &replaced {
                    let _ = self.folder.unmark(name, Mark::Retired);
                }
            }
            // Any other remote write that seemed to fail may still arrive, so its segments must stay.
            Err(_) if self.folder.storage.is_remote() => {
                self.folder.dead_drafts().retain(|name| !kept.contains(name.as_str()))
            }
            Err(_) => {}
        }
        outcome.map_err(|error| self.folder.error(MANIFEST, error))
    }

    /// A stray may belong to a newer manifest, which would also need the segments that a commit is about to retire.
    fn check_nothing_is_newer(&self) -> Result<()> {
        let mut strays = self.folder.strays()?;
        // A writer that the lock did not keep out may have taken the marks off this one's drafts.
        let own_drafts = self.folder.dead_drafts().clone();
        strays.retain(|name| !own_drafts.contains(name) && !self.strays_to_replace.contains(name));
        if strays.is_empty() {
            return Ok(());
        }
        Err(StoreError::Invalid(format!(
            "{} does not list {}, so it may be older than the table's rows, and this change would delete segments that \
             the newer one needs; put that manifest back, or if there is none, move the unlisted files out of the folder",
            self.folder.describe(MANIFEST),
            strays.join(", ")
        )))
    }

    /// Begins again from the table's latest commit, and keeps the segments written so far.
    pub fn catch_up(&mut self) -> Result<()> {
        // A writer that took the lock may have deleted them.
        if !self.folder.storage.is_remote() {
            return Err(StoreError::Busy(self.table.clone()));
        }
        self.previous = self.folder.read(MANIFEST, None)?;
        Ok(())
    }

    /// Removes the table, even a damaged one. Files that CISS did not write stay.
    pub fn drop_table(self) -> Result<()> {
        // Which files make up a newer table is not known.
        if let Err(newer @ StoreError::NewerFormat { .. }) = self.stored() {
            return Err(newer);
        }
        let files = self.folder.list()?;
        if self.previous.is_none() && files.segments().next().is_none() {
            return Err(StoreError::NoTable(self.table.clone()));
        }
        files.segments().try_for_each(|name| self.folder.mark(name, Mark::Retired))?;
        if self.previous.is_some() {
            let path = self.folder.path(MANIFEST);
            self.folder.storage.remove(&path).map_err(|error| self.folder.error(MANIFEST, error))?;
        }
        // The table is gone, and what cannot be deleted now is left to the next writer.
        let files = self.folder.list().unwrap_or_default();
        for mark in [Mark::Retired, Mark::Draft] {
            for (name, _) in files.marked(mark) {
                let _ = self.folder.discard(name, mark);
            }
        }
        self.forget_usage();
        Ok(())
    }

    /// Removes the note of the table's use.
    pub fn forget_usage(&self) {
        let _ = self.folder.storage.remove(&self.folder.path(USAGE));
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        let dead_drafts = self.folder.dead_drafts().clone();
        let _ = self.folder.sweep(&dead_drafts, self.retired_grace);
    }
}
