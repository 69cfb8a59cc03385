//! The end of a load, once its rows are in files.

use ciss_block_store::{Manifest, SegmentRef};
use ciss_ingest::FileReport;

use super::job::{Incoming, Job, Written};
use super::race::Race;
use super::{Receipt, control_totals};
use crate::columns::names_of;
use crate::history::{Change, Notes, REPLACE};
use crate::info::columns_of;
use crate::rewrite::{Rewrite, live_rows};
use crate::{Commit, CommitFile, Error, Result};

impl Job<'_> {
    /// Puts the new segments beside the rows that stay, and commits.
    pub fn conclude(
        self,
        mut manifest: Manifest,
        mut notes: Notes,
        incoming: Incoming,
        new: Written,
    ) -> Result<Receipt> {
        control_totals::check(self.options, &manifest.layout, &new)?;
        let previous = self.before().and_then(|(_, notes)| notes.log.latest()).cloned();
        manifest.version = self.before().map_or(1, |(before, _)| before.version + 1);
        let layout = manifest.layout.clone();
        let rows_replaced = match &previous {
            Some(commit) if self.replaced.is_some() => commit.rows,
            _ => 0,
        };
        let mut receipt = Receipt {
            table: manifest.name.clone(),
            rows: new.rows,
            measures: new.totals,
            columns: columns_of(&layout, &notes),
            cluster_by: names_of(&layout, &layout.clustering.columns),
            indexes: names_of(&layout, &layout.indexes),
            seed: layout.seed,
            files: incoming.files,
            warnings: incoming.warnings,
            rows_removed: rows_replaced,
            removed: Vec::new(),
            previous,
            commit: None,
        };
        point_out_empty_input(&mut receipt);
        self.widen_kept(&mut manifest, &mut notes)?;
        self.restate(&mut manifest, &mut notes, &mut receipt)?;
        let notes = self.carry_history(notes, &mut receipt)?;
        manifest.segments.extend(new.segments.into_iter().map(|new| SegmentRef { added: manifest.version, ..new }));
        receipt.commit = self.commit(manifest, notes, &mut receipt, new.merge_bodies)?;
        Ok(receipt)
    }

    fn commit(
        self,
        mut manifest: Manifest,
        mut notes: Notes,
        receipt: &mut Receipt,
        merge_bodies: bool,
    ) -> Result<Option<Commit>> {
        let Some(mut transaction) = self.transaction else { return Ok(None) };
        let condition = self.options.mode.condition().map(String::from);
        let action = match &condition {
            Some(condition) => format!("replace where {condition}"),
            None if self.kept.is_some() => "append".to_owned(),
            None if self.replaced.is_some() => REPLACE.to_owned(),
            None => "create".to_owned(),
        };
        let file = |file: &FileReport| CommitFile {
            path: file.path.clone(),
            rows: file.rows,
            fingerprint: file.fingerprint.clone(),
        };
        let mut change = Change {
            action,
            message: self.options.message.clone(),
            condition,
            undoes: None,
            files: receipt.files.iter().map(file).collect(),
            rows_added: receipt.rows,
            rows_removed: receipt.rows_removed,
        };
        let joined = self.kept.as_ref().map(|(table, _)| table);
        let mut race = Race::new(self.options, joined, &manifest, &notes, self.database.0.settings.writer_patience);
        let commit = loop {
            self.database.tidy(&transaction, &mut manifest, &notes, merge_bodies, &self.options.control)?;
            if merge_bodies && let Some(before) = joined {
                let table = live_rows(&transaction, &manifest)?;
                let outgrown = table.outgrown_segments(before)?;
                if !outgrown.is_empty() {
                    Rewrite::new(&transaction, &self.options.control, &table)
                        .merge(&mut manifest.segments, &outgrown)?;
                }
            }
            self.options.control.checkpoint("committing")?;
            let outcome = self.database.commit(&transaction, manifest, notes, change.clone());
            (manifest, notes) = match (outcome, &mut race) {
                (Err(Error::Busy(_)), Some(race)) => {
                    race.catch_up(&mut transaction, receipt, self.database.archive(self.name))?
                }
                (outcome, _) => break outcome?,
            };
            change.action = "append".to_owned();
        };
        Ok(Some(commit))
    }
}

fn point_out_empty_input(receipt: &mut Receipt) {
    let empty = receipt.files.iter().filter(|file| file.rows == 0);
    let mut paths: Vec<&str> = empty.map(|file| file.path.as_str()).collect();
    if receipt.files.is_empty() && receipt.rows == 0 {
        paths.push("the input");
    }
    let warning = match &paths[..] {
        [] => return,
        [only] => format!("{only} has no rows"),
        [first, others @ ..] => format!("{first} and {} more of the files have no rows", others.len()),
    };
    receipt.warnings.push(warning);
}
