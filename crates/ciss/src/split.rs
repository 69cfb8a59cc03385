//! Reading one snapshot of a table from many processes.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use ciss_block_store::{Manifest, Rows, Run};
use ciss_ingest::conform;
use ciss_scan::{Effort, Snapshot, unskipped};
use ciss_sql::RowFilter;
use serde::{Deserialize, Serialize};

use crate::columns::{columns_named, ingest_schema};
use crate::single_table::SingleTable;
use crate::{Database, Error, Result};

/// How many runs are sent for before they are needed.
const RUNS_AHEAD: usize = 4;

/// A share of one snapshot's rows. It can be serialised, and read until a commit replaces the file that it is in.
///
/// ```
/// # use ciss_synth::{Ledger, Shape};
/// # let folder = tempfile::tempdir()?;
/// # let database = ciss::Database::open(folder.path())?;
/// # let ledger = Ledger { rows: 10_000, seed: 1, shape: Shape::LogNormal };
/// # database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &Default::default())?;
/// let mut rows = 0;
/// for split in database.split_table("ledger", 2500)? {
///     for batch in database.read_split(&split, &["amount".into()], Some("entry_id <= 4000"))? {
///         rows += batch?.num_rows();
///     }
/// }
/// assert_eq!(rows, 4000);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Split {
    /// The table with only the one segment.
    manifest: Manifest,
    pieces: Range<usize>,
}

/// The batches of a [`Split`].
#[derive(Debug)]
pub struct SplitRows {
    snapshot: Arc<Snapshot>,
    runs: std::vec::IntoIter<Run>,
    /// The last run read, whose piece may be given back when the next is in another.
    last: Option<Run>,
    /// The columns asked for, and after them any others that the filter uses.
    columns: Vec<usize>,
    schema: SchemaRef,
    filter: Option<RowFilter>,
    rows_read: u64,
}

impl Database {
    /// The columns of a table, as its rows are read.
    pub fn table_schema(&self, table: &str) -> Result<SchemaRef> {
        Ok(self.snapshot(table)?.table().schema().clone())
    }

    /// Divides a table as it is now into splits of about `rows` rows.
    pub fn split_table(&self, table: &str, rows: usize) -> Result<Vec<Split>> {
        let snapshot = self.snapshot(table)?;
        let Manifest { name, version, layout, segments, .. } = snapshot.table().manifest();
        let mut splits: Vec<Split> = Vec::new();
        let mut room = 0;
        for run in snapshot.table().pieces()? {
            // A split lies within one segment, and piece 0 begins the next.
            match splits.last_mut() {
                Some(split) if room > 0 && run.piece > 0 => split.pieces.end += 1,
                _ => {
                    let segments = vec![segments[run.segment].clone()];
                    let manifest = Manifest { version: *version, segments, ..Manifest::new(name, layout.clone()) };
                    splits.push(Split { manifest, pieces: run.piece..run.piece + 1 });
                    room = rows;
                }
            }
            room = room.saturating_sub(run.rows.len());
        }
        Ok(splits)
    }

    /// Reads these columns of the rows in a split that meet a SQL condition. Blocks that hold none are skipped.
    pub fn read_split(&self, split: &Split, columns: &[String], condition: Option<&str>) -> Result<SplitRows> {
        let Manifest { name, version, layout, .. } = &split.manifest;
        let stored = self.0.store.open_state(split.manifest.clone()).map_err(|error| match self.snapshot(name) {
            Ok(now) if split.manifest.segments.iter().any(|ours| !now.table().manifest().segments.contains(ours)) => {
                Error::Conflict(format!("table {name:?} has changed since version {version} was opened; open it again"))
            }
            _ => error.into(),
        })?;
        let catalog = SingleTable(Arc::new(Snapshot::new(stored)));
        let table = catalog.0.table();
        let mut runs: Vec<Run> = table.pieces()?.into_iter().filter(|run| split.pieces.contains(&run.piece)).collect();
        let mut columns = columns_named(layout, columns)?;
        let schema = Arc::new(table.schema().project(&columns)?);

        let filter = condition.map(|text| self.0.engine.row_filter(name, text, layout, &catalog)).transpose()?;
        if let Some(filter) = &filter {
            columns.extend(filter.columns().iter().filter(|used| !columns.contains(used)).collect::<Vec<_>>());
        }
        if let Some(text) = condition
            && let Some(scan) = self.0.engine.counting_scan(name, text, &catalog)?
        {
            let (fields, predicate) = (&scan.request.fields, &scan.request.filter);
            let kept = runs.iter().map(|run| unskipped(table, run, fields, predicate, &mut Effort::default()));
            runs = kept.collect::<Result<Vec<_>, _>>()?.concat();
        }
        let rows_read = runs.iter().map(|run| run.rows.len() as u64).sum();
        Ok(SplitRows { snapshot: catalog.0, runs: runs.into_iter(), last: None, columns, schema, filter, rows_read })
    }
}

impl SplitRows {
    /// The schema of the batches.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The rows of the blocks that are not skipped.
    pub fn rows_read(&self) -> u64 {
        self.rows_read
    }

    fn batch(&mut self, run: Run) -> Result<RecordBatch> {
        let table = self.snapshot.table();
        let last = self.last.replace(run.clone());
        if last.as_ref().is_none_or(|last| last.piece != run.piece) {
            if let Some(last) = &last {
                table.release(last)?;
            }
            table.prefetch([&run].into_iter().chain(self.runs.as_slice().iter().take(RUNS_AHEAD)), &self.columns)?;
        }
        let batch = Rows(table).batch(&run, &self.columns)?;
        let wanted = batch.project(&(0..self.schema.fields().len()).collect::<Vec<_>>())?;
        let Some(filter) = &self.filter else { return Ok(wanted) };
        let matches = filter.matches(&conform(&batch, &ingest_schema(table.schema()))?)?;
        Ok(filter_record_batch(&wanted, &matches)?)
    }
}

impl Iterator for SplitRows {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.runs.next().map(|run| self.batch(run))
    }
}
