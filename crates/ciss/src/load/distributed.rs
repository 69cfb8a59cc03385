//! A load that many processes share: one plans it, each task writes a part, and one commits the parts.

use std::collections::HashSet;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use arrow::error::ArrowError;
use ciss_block_store::{Agreement, Layout, Manifest, SegmentRef};
use ciss_ingest::{ColumnFormat, ControlTotal};
use serde::{Deserialize, Serialize};

use super::choices::common_words;
use super::job::{Design, Incoming, Job, Written};
use super::{formats_of, in_slices};
use crate::columns::reads_alike;
use crate::history::totals_of;
use crate::{Control, Database, Error, LoadMode, LoadOptions, Receipt, Result};

/// What every task of one distributed load is given. It can be serialised, and committed once.
///
/// ```
/// # use ciss_synth::{Ledger, Shape};
/// # let folder = tempfile::tempdir()?;
/// # let (database, control) = (ciss::Database::open(folder.path())?, ciss::Control::default());
/// let plan = database.plan_load("ledger", &Ledger::schema(), &Default::default())?;
/// let task = |partition| {
///     let share = Ledger { rows: 1000, seed: partition, shape: Shape::LogNormal };
///     database.write_part(&plan, partition, share.batches().map(Ok), &control)
/// };
/// let parts = (0..3).map(task).collect::<ciss::Result<Vec<_>>>()?;
/// assert_eq!(database.commit_parts(&plan, &parts, &control)?.rows, 3000);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LoadPlan {
    table: String,
    /// Marks the load's files.
    job: u64,
    formats: Vec<ColumnFormat>,
    mode: LoadMode,
    measures: Vec<String>,
    cluster_by: Vec<String>,
    indexes: Vec<String>,
    bounds: Vec<f64>,
    expect_rows: Option<u64>,
    expect_total: Option<ControlTotal>,
    message: Option<String>,
    /// The layout of the table that the rows join. A new table's is chosen by the first task that has rows.
    joined: Option<Layout>,
    /// With a task's partition number, the seed and the commit name its random stream.
    seed: u64,
    commit: u64,
    /// A drawn seed keeps the streams apart from any other load's. A given one needs its commit number for that.
    seed_was_given: bool,
    /// The last vacuum. The tasks' dictionaries may have words that a later one erased.
    vacuum: Option<crate::Signature>,
}

/// What one task wrote. It counts for nothing until it is committed, so a task may be run any number of times.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LoadPart {
    job: u64,
    partition: u64,
    /// Where its rows were placed, if it has any.
    layout: Option<Layout>,
    segments: Vec<SegmentRef>,
}

impl LoadPlan {
    fn options(&self, dry_run: bool, control: &Control) -> LoadOptions {
        let Self { mode, measures, cluster_by, indexes, bounds, seed, expect_rows, expect_total, message, .. } =
            self.clone();
        // A task that chooses the layout puts the seed in it. To the commit, a seed means that it may not be overtaken.
        let seed = (dry_run || self.seed_was_given).then_some(seed);
        LoadOptions {
            mode,
            measures,
            cluster_by,
            indexes,
            bounds,
            seed,
            expect_rows,
            expect_total,
            message,
            dry_run,
            control: control.clone(),
            ..LoadOptions::default()
        }
    }

    fn conflict(&self, reason: &str) -> Error {
        Error::Conflict(format!("nothing was loaded into table {:?}, because {reason}", self.table))
    }

    /// The one layout of all the parts that have rows.
    fn layout_of<'a>(&self, parts: &'a [LoadPart]) -> Result<Option<&'a Layout>> {
        let mut partitions = HashSet::new();
        for part in parts {
            if !partitions.insert(part.partition) {
                return Err(self.conflict(&format!("partition {} was given twice", part.partition)));
            }
        }
        let mut layouts = parts.iter().filter_map(|part| part.layout.as_ref());
        let first = layouts.next();
        if parts.iter().any(|part| part.job != self.job) || layouts.any(|other| Some(other) != first) {
            return Err(self.conflict("the parts are not all from this load"));
        }
        Ok(first)
    }
}

impl Database {
    /// Plans a load that tasks will share, and refuses one that the table would refuse now. It changes nothing.
    pub fn plan_load(&self, table: &str, schema: &Schema, options: &LoadOptions) -> Result<LoadPlan> {
        if options.dry_run {
            return Err(Error::Invalid("a distributed load has no dry run".into()));
        }
        let formats = formats_of(schema)?;
        let trial = LoadOptions { dry_run: true, ..options.clone() };
        let job = Job::begin(self, table, &trial)?;
        let Design { manifest: Manifest { layout, .. }, notes, .. } =
            job.design(&mut Incoming::typed(formats.clone()), &mut std::iter::empty())?;
        job.condition(&layout)?;
        let joins = job.joined().is_some();
        let LoadOptions { mode, measures, cluster_by, indexes, bounds, seed, expect_rows, expect_total, .. } =
            options.clone();
        Ok(LoadPlan {
            table: table.to_owned(),
            job: rand::random(),
            formats,
            mode,
            measures,
            cluster_by,
            indexes,
            bounds,
            expect_rows,
            expect_total,
            message: options.message.clone(),
            seed: seed.unwrap_or_else(|| if joins { rand::random() } else { layout.seed }),
            commit: notes.next_commit(),
            seed_was_given: seed.is_some(),
            vacuum: notes.last_vacuum,
            joined: joins.then_some(layout),
        })
    }

    /// Writes one task's rows. Each partition of a load has its own number, which a second attempt at it repeats.
    pub fn write_part(
        &self,
        plan: &LoadPlan,
        partition: u64,
        batches: impl IntoIterator<Item = Result<RecordBatch, ArrowError>>,
        control: &Control,
    ) -> Result<LoadPart> {
        let mut part = LoadPart { job: plan.job, partition, layout: None, segments: Vec::new() };
        let mut batches = in_slices(batches, plan.formats.len()).fuse().peekable();
        if batches.peek().is_none() {
            return Ok(part);
        }
        // A task neither holds the lock nor commits, which is what a dry run is.
        let options = plan.options(true, control);
        let mut incoming = Incoming::typed(plan.formats.clone());
        let job = Job::begin(self, &plan.table, &options)?;
        let known = match &plan.joined {
            Some(layout) => Some(Agreement { layout: layout.clone(), words: Vec::new() }),
            None => self.0.store.agreement(&plan.table, plan.job)?,
        };
        let (agreed, sample) = match known {
            Some(agreed) => (agreed, Vec::new()),
            None => {
                let Design { manifest: Manifest { layout, .. }, sample, .. } =
                    job.design(&mut incoming, &mut batches)?;
                let proposal = Agreement { words: common_words(&layout, &sample)?, layout };
                (self.begin(&plan.table, control)?.agree(plan.job, proposal)?, sample)
            }
        };
        let mut writer = self.0.store.staged_writer(&plan.table, plan.job, &agreed, job.beside(&agreed.layout))?;
        let layout = agreed.layout;
        let mut draw = Layout { seed: plan.seed, ..layout.clone() }.draw(plan.commit, partition);
        let mut batches = sample.into_iter().map(Ok).chain(batches);
        job.admit(&layout, &incoming, &mut batches, |batch| Ok(writer.push(batch, &mut draw)?))?;
        part.segments = writer.finish()?;
        part.layout = Some(layout);
        Ok(part)
    }

    /// Commits one part of each partition, with their thin layers merged, and deletes what other attempts wrote.
    ///
    /// Other loads may have been committed since the plan was made, unless it was given a seed.
    pub fn commit_parts(&self, plan: &LoadPlan, parts: &[LoadPart], control: &Control) -> Result<Receipt> {
        let placed = plan.layout_of(parts)?;
        let options = plan.options(false, control);
        let mut incoming = Incoming::typed(plan.formats.clone());
        let job = Job::begin(self, &plan.table, &options)?;
        let Design { mut manifest, notes, .. } = job.design(&mut incoming, &mut std::iter::empty())?;
        if plan.seed_was_given && notes.next_commit() != plan.commit {
            return Err(plan.conflict("it changed during a load with a fixed seed; load again, or leave the seed out"));
        }
        if plan.joined.is_some() && notes.last_vacuum != plan.vacuum {
            return Err(plan.conflict("a vacuum erased rows during the load; load again"));
        }
        if let Some(placed) = placed {
            let is_new = job.joined().is_none();
            if !same_columns(placed, &manifest.layout) || !(is_new || same_strata(placed, &manifest.layout)) {
                return Err(plan.conflict("its columns or strata changed during the load; load again"));
            }
            if is_new {
                manifest.layout = placed.clone();
            }
        }
        let segments: Vec<_> = parts.iter().flat_map(|part| part.segments.clone()).collect();
        if segments.iter().any(|segment| job.has_file(&segment.file)) {
            return Err(plan.conflict("this load has been committed already"));
        }
        let new = self.0.store.open_state(Manifest { segments: segments.clone(), ..manifest.clone() })?;
        let written = Written { segments, rows: new.rows(), totals: totals_of(&new)?, merge_bodies: false };
        drop(new);
        let receipt = job.conclude(manifest, notes, incoming, written)?;
        // The rows are in. Leftovers that cannot be deleted now are swept up a week later.
        let _ = self.0.store.begin(&plan.table, std::time::Duration::ZERO).map(|lock| lock.discard_job(plan.job));
        Ok(receipt)
    }

    /// Deletes what a load's tasks wrote and no commit took.
    ///
    /// In object storage a commit that seemed to fail may still arrive, so after one this must not be called.
    pub fn abandon_load(&self, plan: &LoadPlan, control: &Control) -> Result<()> {
        Ok(self.begin(&plan.table, control)?.discard_job(plan.job)?)
    }
}

fn same_columns(placed: &Layout, table: &Layout) -> bool {
    reads_alike(placed, table) && placed.columns.iter().zip(&table.columns).all(|(ours, its)| ours.name == its.name)
}

fn same_strata(placed: &Layout, table: &Layout) -> bool {
    placed.measures == table.measures && placed.strata == table.strata
}

#[cfg(test)]
mod tests;
