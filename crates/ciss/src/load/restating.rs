//! What a load does to the rows that the table has: widening them, and retiring those that it restates.

use std::sync::Arc;

use arrow::compute::filter_record_batch;
use ciss_block_store::{Layout, Manifest, Rows, Run, Table};
use ciss_ingest::conform;
use ciss_scan::{Effort, Snapshot, unskipped};
use ciss_sql::RowFilter;

use super::Receipt;
use super::job::Job;
use super::row_totals::RowTotals;
use crate::Result;
use crate::columns::{ingest_schema, reads_alike};
use crate::history::{Notes, retire};
use crate::rewrite::{Rewrite, Selection, live_rows};
use crate::single_table::SingleTable;

impl Job<'_> {
    /// Writes all the live and retired rows again, if the manifest's columns have other keys than theirs.
    pub fn widen_kept(&self, manifest: &mut Manifest, notes: &mut Notes) -> Result<()> {
        let (Some(transaction), Some((table, before))) = (&self.transaction, &self.kept) else { return Ok(()) };
        if reads_alike(table.layout(), &manifest.layout) {
            return Ok(());
        }
        let source = transaction.open(before.present_era(table.manifest()).since(&manifest.name, 0))?;
        let rewrite = Rewrite { layout: &manifest.layout, ..Rewrite::new(transaction, &self.options.control, &source) };
        let retired = notes.retired.iter_mut().map(|batch| &mut batch.segments);
        for segments in retired.chain([&mut manifest.segments]) {
            *segments = rewrite.merged(segments, None)?;
        }
        Ok(())
    }

    /// Retires the rows that meet the load's condition, if it has one.
    pub fn restate(&self, manifest: &mut Manifest, notes: &mut Notes, receipt: &mut Receipt) -> Result<()> {
        let (Some((filter, text)), Some(before)) = (self.condition(&manifest.layout)?, self.joined()) else {
            return Ok(());
        };
        let stored = match &self.transaction {
            Some(transaction) => transaction.open(manifest.clone())?,
            None => self.database.0.store.open_state(before.manifest().clone())?,
        };
        let (rows, removed) = self.find(stored, &manifest.layout, &filter, text)?;
        receipt.rows_removed = removed.rows;
        receipt.removed = removed.totals(&manifest.layout);
        if removed.rows == 0 {
            receipt.warnings.push(format!("no row of the table meets the condition {text}, so none was replaced"));
            return Ok(());
        }
        let Some(transaction) = &self.transaction else { return Ok(()) };
        let control = &self.options.control;
        let source = live_rows(transaction, manifest)?;
        let rewrite = Rewrite::new(transaction, control, &source);
        let retired = rewrite.remove(&mut manifest.segments, &rows, Some(manifest.version))?;
        retire(&mut notes.retired, retired, manifest, transaction, control)
    }

    /// The rows that meet a condition once they are in `layout`, and their totals.
    fn find(&self, table: Table, layout: &Layout, filter: &RowFilter, text: &str) -> Result<(Selection, RowTotals)> {
        let catalog = SingleTable(Arc::new(Snapshot::new(table)));
        let table = catalog.0.table();
        let scan = match reads_alike(table.layout(), layout) {
            true => self.database.0.engine.counting_scan(&table.manifest().name, text, &catalog)?,
            false => None,
        };
        let is_read = |column: &usize| filter.columns().contains(column) || layout.measure_of(*column).is_some();
        let columns: Vec<usize> = (0..table.layout().columns.len()).filter(is_read).collect();
        let candidates = |piece: &Run| {
            let Some(scan) = &scan else { return Ok(vec![piece.clone()]) };
            Ok(unskipped(table, piece, &scan.request.fields, &scan.request.filter, &mut Effort::default())?)
        };
        let schema = ingest_schema(&layout.schema());
        let mut removed = RowTotals::new(layout);
        let rows = Selection::find(table, &self.options.control, candidates, |run| {
            table.read_ahead(run, &columns)?;
            table.prefetch([run].into_iter(), &columns)?;
            let batch = conform(&Rows(table).batch(run, &columns)?, &schema)?;
            let matches = filter.matches(&batch)?;
            removed.add(layout, &filter_record_batch(&batch, &matches)?)?;
            Ok(matches.values().clone())
        })?;
        Ok((rows, removed))
    }
}
