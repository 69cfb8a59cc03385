//! Erasing what only old versions need.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ciss_block_store::{Manifest, Stamp, Transaction, UnusedWords};
use serde::Serialize;

use super::{Era, Notes, Signature};
use crate::rewrite::{Rewrite, Selection};
use crate::{Control, Database, Result};

/// What a vacuum spares.
#[derive(Debug, Clone)]
pub struct VacuumOptions {
    /// Every version that the table has had within this time stays, as do the tagged ones. The default is 30 days.
    pub keep: Duration,
    /// Recorded with the table, if anything is erased.
    pub message: Option<String>,
    /// Progress and cancellation.
    pub control: Control,
}

impl Default for VacuumOptions {
    fn default() -> Self {
        Self { keep: Duration::from_secs(30 * 24 * 3600), message: None, control: Control::default() }
    }
}

/// What a vacuum did to one table.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Vacuum {
    /// The table.
    pub table: String,
    /// The rows that are gone for good.
    pub rows_erased: u64,
    /// How much smaller its history is.
    pub bytes_freed: u64,
    /// The rows that only earlier versions still need.
    pub history_rows: u64,
    /// Their size.
    pub history_bytes: u64,
}

/// The versions that stay.
struct Spared {
    /// This one and all later ones.
    oldest: u64,
    tagged: BTreeSet<u64>,
}

impl Spared {
    /// Whether one of them is among the versions from `added` up to, but without, `removed`.
    fn need(&self, added: u64, removed: u64) -> bool {
        removed > self.oldest || self.tagged.range(added..).next().is_some_and(|&version| version < removed)
    }
}

struct Eraser<'a> {
    table: &'a str,
    transaction: &'a Transaction,
    control: &'a Control,
    spared: Spared,
    /// For each version that added erased rows, the latest that removed some.
    erased: BTreeMap<u64, u64>,
}

impl Database {
    /// Erases the rows that only older, untagged versions of a table need. It makes no new version.
    pub fn vacuum(&self, table: &str, options: &VacuumOptions) -> Result<Vacuum> {
        Signature::check(options.message.as_deref())?;
        let mut transaction = self.begin(table, &options.control)?;
        transaction.spare_replaced_files_for(options.keep);
        let (mut manifest, mut notes) = self.state_in(&transaction, table)?;
        let name = manifest.name.clone();
        let before = notes.history_size();
        let oldest =
            if options.keep.is_zero() { manifest.version } else { self.oldest_within(options.keep, &notes, table)? };
        let spared = Spared { oldest, tagged: notes.tags.iter().map(|tag| tag.version).collect() };
        let mut eraser = Eraser {
            table: &name,
            transaction: &transaction,
            control: &options.control,
            spared,
            erased: BTreeMap::new(),
        };

        let mut eras = Vec::new();
        for era in notes.earlier_eras(self.archive(table))? {
            let end = era.last + 1;
            eras.extend(eraser.prune(era, end)?);
        }
        if !eraser.erased.is_empty() {
            notes.set_earlier_eras(&eras, &transaction)?;
        }
        if let Some(present) = eraser.prune(notes.present_era(&manifest), Stamp::NEVER)? {
            manifest.segments = present.segments;
            notes.retired = present.retired;
        }
        if !eraser.erased.is_empty() {
            for (&added, &removed) in &eraser.erased {
                notes.erase(added..=removed - 1);
            }
            notes.last_vacuum = Some(self.sign(options.message.as_deref()));
            options.control.checkpoint("committing")?;
            notes.store(&transaction, manifest)?;
            self.forget_snapshot(table);
        }
        let after = notes.history_size();
        Ok(Vacuum {
            table: name,
            rows_erased: before.rows - after.rows,
            bytes_freed: before.bytes.saturating_sub(after.bytes),
            history_rows: after.rows,
            history_bytes: after.bytes,
        })
    }

    /// The version that the table had so long ago, or 0 if it had none.
    fn oldest_within(&self, keep: Duration, notes: &Notes, table: &str) -> Result<u64> {
        let keep_micros = keep.as_micros().try_into().unwrap_or(i64::MAX);
        let then = chrono::Utc::now().timestamp_micros().saturating_sub(keep_micros);
        let commits = notes.log.all(self.archive(table))?;
        Ok(commits.iter().take_while(|commit| commit.micros() <= then).last().map_or(0, |commit| commit.version))
    }
}

impl Eraser<'_> {
    /// What is left of an era, whose last rows were removed by the version `end`.
    fn prune(&mut self, mut era: Era, end: u64) -> Result<Option<Era>> {
        if !self.spared.need(era.first, end) {
            self.erased.insert(era.first, end);
            return Ok(None);
        }
        if era.first >= self.spared.oldest {
            return Ok(Some(era));
        }
        let has_lost_batches = self.drop_damaged_batches(&mut era)?;
        let source = self.transaction.open(era.since(self.table, 0))?;
        let unneeded = Selection::by_stamps(&source, self.control, |added, removed| {
            let (added, removed) = (added.max(era.first), removed.min(end));
            let is_needed = self.spared.need(added, removed);
            if !is_needed {
                let latest = self.erased.entry(added).or_default();
                *latest = removed.max(*latest);
            }
            !is_needed
        })?;
        if unneeded.rows() == 0 && !has_lost_batches {
            return Ok(Some(era));
        }
        remove_from(&mut era, &Rewrite::new(self.transaction, self.control, &source), &unneeded)?;
        self.erase_unused_words(&mut era)?;
        Ok(Some(era))
    }

    /// The text of erased rows is also in the dictionaries of other segments.
    fn erase_unused_words(&self, era: &mut Era) -> Result<()> {
        let source = self.transaction.open(era.since(self.table, 0))?;
        let unused = UnusedWords::of(&source)?;
        let mut with_words = Selection::default();
        for (index, segment) in source.manifest().segments.iter().enumerate() {
            if unused.occur_in(&source, index)? {
                with_words.touch(segment);
            }
        }
        let rewrite = Rewrite { unused, ..Rewrite::new(self.transaction, self.control, &source) };
        remove_from(era, &rewrite, &with_words)
    }

    /// Gives up the batches that cannot be opened and that no spared version has rows of. Says whether there were any.
    fn drop_damaged_batches(&mut self, era: &mut Era) -> Result<bool> {
        let count = era.retired.len();
        for batch in std::mem::take(&mut era.retired) {
            if self.spared.need(era.first, batch.last) {
                era.retired.push(batch);
                continue;
            }
            let alone = Manifest::stamped(self.table, era.last, &era.layout, batch.segments.clone());
            match self.transaction.open(alone) {
                Ok(_) => era.retired.push(batch),
                Err(error) if error.is_damage() => _ = self.erased.insert(era.first, batch.last),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(era.retired.len() < count)
    }
}

fn remove_from(era: &mut Era, rewrite: &Rewrite<'_>, rows: &Selection) -> Result<()> {
    let retired = era.retired.iter_mut().map(|batch| &mut batch.segments);
    for segments in retired.chain([&mut era.segments]) {
        rewrite.remove(segments, rows, None)?;
    }
    era.retired.retain(|batch| !batch.segments.is_empty());
    Ok(())
}
