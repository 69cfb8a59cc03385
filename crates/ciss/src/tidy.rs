//! The merges that a change makes without being asked.

use ciss_block_store::{Manifest, Table, Transaction, segments_to_merge};

use crate::history::Notes;
use crate::recluster::OrderTrial;
use crate::rewrite::{Rewrite, live_rows};
use crate::{Control, Database, Result};

/// Automatic compaction changes the order only on this much evidence, and for this much gain.
const LEAST_QUERIES: f64 = 20.0;
const LEAST_GAIN: f64 = 1.5;

impl Database {
    /// Merges small segments until few are left, in the order that the queries so far call for.
    pub(crate) fn tidy(
        &self,
        transaction: &Transaction,
        manifest: &mut Manifest,
        notes: &Notes,
        merge_bodies: bool,
        control: &Control,
    ) -> Result<()> {
        let mut may_reorder = !notes.order_is_fixed;
        loop {
            let segments = segments_to_merge(&manifest.segments, merge_bodies);
            if segments.is_empty() {
                return Ok(());
            }
            let table = live_rows(transaction, manifest)?;
            // Most merges are tiny, and only one that takes in the largest head is worth choosing an order for.
            let heads = manifest.segments.iter().enumerate().filter(|(_, segment)| segment.head);
            let largest_head = heads.max_by_key(|(_, segment)| segment.rows);
            if may_reorder && largest_head.is_some_and(|(place, _)| segments.contains(&place)) {
                may_reorder = false;
                self.reorder_if_worthwhile(manifest, &table)?;
            }
            let others_stay = segments.len() < manifest.segments.len();
            let rewrite =
                Rewrite { layout: &manifest.layout, others_stay, ..Rewrite::new(transaction, control, &table) };
            rewrite.merge(&mut manifest.segments, &segments)?;
        }
    }

    fn reorder_if_worthwhile(&self, manifest: &mut Manifest, table: &Table) -> Result<()> {
        let patterns = self.0.usage.read(&manifest.name).unwrap_or_default();
        if let Some(trial) = OrderTrial::new(table, &patterns, &[])?
            && trial.queries() >= LEAST_QUERIES
        {
            let present = &mut manifest.layout.clustering;
            let best = trial.best(present);
            if trial.cost(present) >= LEAST_GAIN * trial.cost(&best) {
                *present = best;
            }
        }
        Ok(())
    }
}
