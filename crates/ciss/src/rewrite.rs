//! Writing stored rows again: to merge, re-sort, widen, redraw or drop some.

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use ciss_block_store::{Draw, Layout, Manifest, Rows, Table, Transaction, segments_to_merge};
use ciss_ingest::conform;

use crate::history::Notes;
use crate::recluster::Trial;
use crate::{Control, Database, Result};

/// Automatic compaction changes the order only on this much evidence, and for this much gain.
const LEAST_QUERIES: f64 = 20.0;
const LEAST_GAIN: f64 = 1.5;

/// Which of a batch's rows stay.
pub(crate) type Keep<'a> = &'a mut dyn FnMut(&RecordBatch) -> Result<BooleanArray>;

/// How some segments are written again. Each row keeps its level, and so its place in the sample, unless `draw`.
pub(crate) struct Rewrite<'a> {
    pub transaction: &'a Transaction,
    pub control: &'a Control,
    pub draw: Option<Draw>,
    pub keep: Option<Keep<'a>>,
}

impl<'a> Rewrite<'a> {
    pub fn new(transaction: &'a Transaction, control: &'a Control) -> Self {
        Self { transaction, control, draw: None, keep: None }
    }

    /// Writes these segments of `table` in the manifest's layout, and puts the result in their place there.
    pub fn run(mut self, table: &Table, segments: &[usize], manifest: &mut Manifest) -> Result<()> {
        let (old, layout): (_, &Layout) = (&table.manifest().segments, &manifest.layout);
        let others_stay = segments.len() < old.len();
        let mut writer = self.transaction.writer(layout, others_stay.then_some(table))?;
        let (schema, columns) = (layout.schema(), (0..table.layout().columns.len()).collect::<Vec<_>>());
        let mut step = self.control.stage("compacting", Some(segments.iter().map(|&segment| old[segment].rows).sum()));
        for &segment in segments {
            for (run, mut levels) in table.levelled_pieces(segment)? {
                table.read_ahead(&run, &columns)?;
                table.prefetch([&run].into_iter(), &columns)?;
                let mut batch = Rows(table).batch(&run, &columns)?;
                table.release(&run)?;
                if layout.columns != table.layout().columns {
                    batch = conform(&batch, &crate::load::ingest_schema(&schema))?;
                }
                if let Some(keep) = &mut self.keep {
                    let kept = keep(&batch)?;
                    batch = filter_record_batch(&batch, &kept)?;
                    levels = kept.values().set_indices().map(|row| levels[row]).collect();
                }
                match &mut self.draw {
                    Some(draw) => writer.push(&batch, draw)?,
                    None => writer.push(&batch, &mut levels.into_iter())?,
                }
                step(run.rows.len())?;
            }
        }
        manifest.segments.retain(|kept| segments.iter().all(|&segment| old[segment].file != kept.file));
        manifest.segments.extend(writer.finish()?);
        Ok(())
    }
}

impl Database {
    /// Merges small segments until few are left, in the order that the queries so far call for.
    pub(crate) fn tidy(
        &self,
        transaction: &Transaction,
        manifest: &mut Manifest,
        notes: &Notes,
        bodies: bool,
        control: &Control,
    ) -> Result<()> {
        let mut may_reorder = !notes.order_is_fixed;
        loop {
            let segments = segments_to_merge(&manifest.segments, bodies);
            if segments.is_empty() {
                return Ok(());
            }
            let table = transaction.open(manifest.clone())?;
            // Most merges are tiny, and only one that takes in the largest head is worth choosing an order for.
            let heads = || manifest.segments.iter().enumerate().filter(|(_, segment)| segment.head);
            let takes_largest =
                heads().max_by_key(|(_, segment)| segment.rows).is_some_and(|(index, _)| segments.contains(&index));
            if takes_largest
                && std::mem::take(&mut may_reorder)
                && let Some(trial) = Trial::new(&table, &self.0.usage.read(&manifest.name).unwrap_or_default(), &[])?
                && trial.queries() >= LEAST_QUERIES
            {
                let (best, present) = (trial.best(&manifest.layout.clustering), &mut manifest.layout.clustering);
                if trial.cost(present) >= LEAST_GAIN * trial.cost(&best) {
                    *present = best;
                }
            }
            Rewrite::new(transaction, control).run(&table, &segments, manifest)?;
        }
    }
}
