//! An undo that brings back other columns, and so begins an era.

use ciss_block_store::Manifest;

use super::{UNDO_STREAM, Undoing};
use crate::columns::reads_alike;
use crate::history::{Change, Commit, Era, Notes};
use crate::rewrite::{Rewrite, Selection};
use crate::{Error, Result};

impl Undoing<'_> {
    /// Whether a load added or widened a column, and no later change builds on that.
    pub(super) fn can_restore_columns(&self, load: &Commit) -> Result<bool> {
        let has_altered = self.era.alterations.iter().any(|alteration| alteration.version == load.version);
        let is_built_on = self.lineage.changes_since(load.version).next().is_some();
        if !has_altered || is_built_on || self.notes.obstacle_to(load.version - 1, &self.manifest).is_some() {
            return Ok(false);
        }
        let (before, _) = self.era.columns_at(load.version - 1)?;
        Ok(!reads_alike(&self.manifest.layout, &before))
    }

    fn era_of(&self, version: u64) -> Result<Era> {
        if self.era.has(version) {
            return Ok(self.era.clone());
        }
        let eras = self.notes.earlier_eras(self.database.archive(&self.manifest.name))?;
        let era = eras.into_iter().find(|era| era.has(version));
        era.ok_or_else(|| Error::Internal(format!("no era has version {version}")))
    }

    /// Begins an era with the rows of a version, in the columns that they had then.
    pub(super) fn restore(self, version: u64, mut change: Change) -> Result<Commit> {
        let era = self.era_of(version)?;
        let (layout, formats) = era.columns_at(version)?;
        let next = Notes::new(formats, era.order_is_fixed);
        let Self { database, transaction, control, manifest: before, mut notes, era: ended, .. } = self;
        let source = transaction.open(era.since(&before.name, version))?;
        let rows = Selection::by_stamps(&source, control, |added, removed| added <= version && version < removed)?;

        let mut manifest = Manifest { version: before.version + 1, ..Manifest::new(&before.name, layout) };
        let draw = manifest.layout.draw(manifest.version, UNDO_STREAM);
        let rewrite =
            Rewrite { others_stay: false, layout: &manifest.layout, ..Rewrite::new(transaction, control, &source) };
        // Rows that never left keep the version that added them.
        let added = (!ended.has(version)).then_some(manifest.version);
        manifest.segments = rewrite.revive(&rows, added, draw)?;
        change.rows_added = rows.rows();
        change.rows_removed = before.segments.iter().map(|segment| segment.rows).sum();
        notes.begin_era(Some(ended), next, transaction, database.archive(&before.name))?;
        control.checkpoint("committing")?;
        database.commit(transaction, manifest, notes, change)
    }
}
