//! An undo that brings back other columns, and so begins an era.

use ciss_block_store::{Layout, Manifest};
use ciss_ingest::ColumnFormat;

use super::{UNDO_STREAM, Undoing};
use crate::columns::reads_alike;
use crate::history::{Change, Commit, Era, Notes};
use crate::rewrite::{Rewrite, Selection};
use crate::{Error, Result};

impl Undoing<'_> {
    /// The columns as they were before a load, if it added or widened one and no later change builds on that.
    pub(super) fn columns_before(&self, load: &Commit) -> Result<Option<(Layout, Vec<ColumnFormat>)>> {
        let alterations = &self.notes.alterations;
        let Some(first) = alterations.iter().position(|alteration| alteration.version == load.version) else {
            return Ok(None);
        };
        let is_built_on = self.lineage.changes_since(load.version).next().is_some();
        if is_built_on || self.notes.obstacle_to(load.version - 1, &self.manifest).is_some() {
            return Ok(None);
        }
        let mut layout = self.manifest.layout.clone();
        let mut formats = self.notes.formats.clone();
        for alteration in alterations[first..].iter().rev() {
            alteration.take_back(&mut layout, &mut formats)?;
        }
        Ok((!reads_alike(&self.manifest.layout, &layout)).then_some((layout, formats)))
    }

    /// Begins an era with the rows of a version of the present one, in the columns that they had then.
    pub(super) fn restore_columns(
        self,
        version: u64,
        layout: Layout,
        formats: Vec<ColumnFormat>,
        change: Change,
    ) -> Result<Commit> {
        let next = Notes::new(formats, self.notes.order_is_fixed);
        let era = self.era.clone();
        self.restore(&era, version, layout, next, change)
    }

    /// Begins an era with the rows of a version of an earlier one.
    pub(super) fn restore_era(self, version: u64, change: Change) -> Result<Commit> {
        let eras = self.notes.earlier_eras(self.database.archive(&self.manifest.name))?;
        let era = eras.into_iter().find(|era| era.has(version));
        let era = era.ok_or_else(|| Error::Internal(format!("no era has version {version}")))?;
        let next = Notes::new(era.formats.clone(), era.order_is_fixed);
        self.restore(&era, version, era.layout.clone(), next, change)
    }

    fn restore(self, era: &Era, version: u64, layout: Layout, next: Notes, mut change: Change) -> Result<Commit> {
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
