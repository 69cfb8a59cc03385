//! Taking a change back.

mod ambiguity;
mod restoring;

use ciss_block_store::{Manifest, Stamp, Table, Transaction};
use serde::Serialize;

use super::lineage::Lineage;
use super::{Change, Commit, Era, Notes, Signature, retire};
use crate::rewrite::{Rewrite, Selection};
use crate::{Control, Database, Error, Result};

/// The partition of the rows that an undo adds again. They need fresh levels: two copies with one are not independent.
const UNDO_STREAM: u64 = u64::MAX;

/// Which change is taken back, and why.
#[derive(Debug, Clone, Default)]
pub struct UndoOptions {
    /// The version that the change made. The default is the latest that is not a compaction.
    pub version: Option<u64>,
    /// Recorded in the history.
    pub message: Option<String>,
    /// Progress and cancellation.
    pub control: Control,
}

/// What an undo did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Undo {
    /// The table.
    pub table: String,
    /// The change that was taken back.
    pub undone: Commit,
    /// The new version.
    pub commit: Commit,
}

/// The rows that go, and those that come back, among the stamped rows of one era.
struct Swap {
    source: Table,
    removed: Selection,
    revived: Selection,
}

struct Undoing<'a> {
    database: &'a Database,
    transaction: &'a Transaction,
    control: &'a Control,
    lineage: Lineage<'a>,
    /// The state before the undo.
    manifest: Manifest,
    notes: Notes,
    era: Era,
}

impl Database {
    /// Makes a new version that takes back one change, or says why later changes make that ambiguous.
    pub fn undo(&self, table: &str, options: &UndoOptions) -> Result<Undo> {
        Signature::check(options.message.as_deref())?;
        let transaction = self.begin(table, &options.control)?;
        let (manifest, notes) = self.state_in(&transaction, table)?;
        let commits = notes.log.all(self.archive(table))?;
        let is_load_or_undo = |commit: &&Commit| !commit.is_compaction();
        let version = options.version.or(commits.iter().rfind(is_load_or_undo).map(|commit| commit.version));
        let undoing = Undoing {
            database: self,
            transaction: &transaction,
            control: &options.control,
            lineage: Lineage::new(&commits),
            era: notes.present_era(&manifest),
            manifest,
            notes,
        };
        let undone = undoing.asked_for(version.unwrap_or(0))?;
        let change = Change {
            action: format!("undo {}", undone.version),
            message: options.message.clone(),
            ..Change::default()
        };
        let table = undoing.manifest.name.clone();
        Ok(Undo { table, undone: undone.clone(), commit: undoing.take_back(undone, change)? })
    }
}

impl<'a> Undoing<'a> {
    fn refusal(&self, version: u64, reason: &str) -> Error {
        Error::Conflict(format!("version {version} of table {:?} cannot be undone: {reason}", self.manifest.name))
    }

    fn asked_for(&self, version: u64) -> Result<&'a Commit> {
        let (name, latest) = (&self.manifest.name, self.manifest.version);
        if !(1..=latest).contains(&version) {
            return Err(Error::Invalid(format!("table {name:?} has no version {version}; its latest is {latest}")));
        }
        if version <= self.notes.upgraded {
            return Err(self.refusal(version, "it is from before the upgrade to a release that keeps history"));
        }
        let commit = self.lineage.get(version).ok_or_else(|| self.refusal(version, "its record was lost"))?;
        if !commit.is_a_change() {
            return Err(self.refusal(version, "it added no rows and removed none"));
        }
        if !self.lineage.is_in_force(commit) {
            let undo = self.lineage.last_of_chain(commit).version;
            return Err(self.refusal(version, &format!("version {undo} has undone it already")));
        }
        Ok(commit)
    }

    fn take_back(mut self, asked: &'a Commit, mut change: Change) -> Result<Commit> {
        // If it was undone and done again, its rows are those of the last step.
        let step = self.lineage.last_of_chain(asked);
        change.undoes = Some(step.version);
        if self.can_restore_columns(step)? {
            return self.restore(step.version - 1, change);
        }
        let load = self.lineage.first_of_chain(step);
        for alteration in self.notes.alterations.iter().filter(|alteration| alteration.version == load.version) {
            alteration.forget_readings(&mut self.notes.formats);
        }
        let obstacle = match self.swap_of(step)? {
            Ok(swap) => return self.swap(swap, change),
            Err(obstacle) => obstacle,
        };
        // If all that followed has been undone, the table only has to be as it was before.
        if self.lineage.changes_since(step.version).next().is_some() {
            return Err(self.refusal(asked.version, &obstacle));
        }
        let before = step.version - 1;
        if before > 0
            && let Some(reason) = self.notes.obstacle_to(before, &self.manifest)
        {
            return Err(self.refusal(asked.version, &reason));
        }
        if before > 0 && !self.era.has(before) {
            return self.restore(before, change);
        }
        let swap = self.select(before, |added| added > before, |added, removed| added <= before && before < removed)?;
        self.swap(swap, change)
    }

    /// The live rows and the retired ones whose stamps pass these tests. No others were removed after `since`.
    fn select(&self, since: u64, goes: impl Fn(u64) -> bool, returns: impl Fn(u64, u64) -> bool) -> Result<Swap> {
        let source = self.transaction.open(self.era.since(&self.manifest.name, since))?;
        let is_live = |removed| removed == Stamp::NEVER;
        let removed = Selection::by_stamps(&source, self.control, |added, removed| is_live(removed) && goes(added))?;
        let revived =
            Selection::by_stamps(&source, self.control, |added, removed| !is_live(removed) && returns(added, removed))?;
        Ok(Swap { source, removed, revived })
    }

    fn swap(self, Swap { source, removed, revived }: Swap, mut change: Change) -> Result<Commit> {
        let Self { database, transaction, control, mut manifest, mut notes, .. } = self;
        manifest.version += 1;
        let rewrite = Rewrite::new(transaction, control, &source);
        let retired = rewrite.remove(&mut manifest.segments, &removed, Some(manifest.version))?;
        let draw = manifest.layout.draw(manifest.version, UNDO_STREAM);
        manifest.segments.extend(rewrite.revive(&revived, Some(manifest.version), draw)?);
        retire(&mut notes.retired, retired, &manifest, transaction, control)?;
        database.tidy(transaction, &mut manifest, &notes, true, control)?;
        change.rows_added = revived.rows();
        change.rows_removed = removed.rows();
        control.checkpoint("committing")?;
        database.commit(transaction, manifest, notes, change)
    }
}
