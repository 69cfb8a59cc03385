//! One load, from taking the table's lock to the commit.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::{filter_record_batch, not};
use arrow::datatypes::{Field, Schema};
use ciss_block_store::{Layout, Manifest, Rows, SegmentRef, Table, Transaction};
use ciss_ingest::{ColumnFormat, FileReport, ReadOptions, batch_bytes, conform, refuse_infinite_dates};
use ciss_sql::RowFilter;

use super::choices::{check_unchanged, new_layout};
use super::race::Race;
use super::widening::{column_of, ingest_schema, reads_alike, widen_table};
use super::{LoadMode, LoadOptions, Receipt, control_totals};
use crate::history::{Change, Notes, RunningTotal};
use crate::info::{columns_of, names_of};
use crate::rewrite::Rewrite;
use crate::{Commit, CommitFile, Database, Error, MeasureTotal, Result};

/// A new table's layout is chosen from about this many of its first rows, or as many as take this much memory.
const SAMPLE_ROWS: usize = 1 << 17;
const SAMPLE_BYTES: usize = 64 << 20;

type Batches<'a> = &'a mut dyn Iterator<Item = Result<RecordBatch>>;

/// What is known of the rows to load before they are read.
pub(super) struct Incoming {
    pub formats: Vec<ColumnFormat>,
    pub rows: Option<u64>,
    pub files: Vec<FileReport>,
    pub warnings: Vec<String>,
}

impl Incoming {
    /// Rows that come with their types, and from no file.
    pub fn typed(formats: Vec<ColumnFormat>) -> Self {
        Self { formats, rows: None, files: Vec::new(), warnings: Vec::new() }
    }
}

/// The new rows, once they are in files.
pub(super) struct Written {
    pub segments: Vec<SegmentRef>,
    pub rows: u64,
    pub totals: Vec<MeasureTotal>,
    /// Whether the commit may merge thick layers too.
    pub merge_bodies: bool,
}

pub(super) struct Job<'a> {
    database: &'a Database,
    name: &'a str,
    options: &'a LoadOptions,
    /// None in a dry run.
    transaction: Option<Transaction>,
    /// The table that the rows join, if they join one.
    kept: Option<(Table, Notes)>,
    previous: Option<Commit>,
}

/// A count of rows, and their sum of each measure.
struct Tally {
    rows: u64,
    totals: Vec<RunningTotal>,
}

impl Tally {
    fn new(layout: &Layout) -> Self {
        Self { rows: 0, totals: vec![RunningTotal::ZERO; layout.measures.len()] }
    }

    fn add(&mut self, layout: &Layout, batch: &RecordBatch) -> Result<()> {
        self.rows += batch.num_rows() as u64;
        self.totals.iter_mut().zip(&layout.measures).try_for_each(|(total, &column)| total.add(batch.column(column)))
    }

    fn totals(&self, layout: &Layout) -> Vec<MeasureTotal> {
        self.totals.iter().zip(&layout.measures).map(|(total, &column)| total.of(&layout.columns[column])).collect()
    }
}

impl<'a> Job<'a> {
    pub fn begin(database: &'a Database, name: &'a str, options: &'a LoadOptions) -> Result<Self> {
        let mut transaction = (!options.dry_run).then(|| database.begin(name, &options.control)).transpose()?;
        transaction.iter_mut().filter(|_| options.mode == LoadMode::Replace).try_for_each(Transaction::replace_all)?;
        let existing = match &transaction {
            Some(transaction) => transaction.manifest().transpose().map(|manifest| transaction.open(manifest?)),
            None => Some(database.0.store.open(name)),
        };
        let existing = match existing
            .map(|table| Ok::<_, Error>(table?).and_then(|table| Ok((Notes::of(table.manifest())?, table))))
        {
            None | Some(Err(Error::NoTable(_))) => None,
            // Replacing is how a damaged table is mended.
            Some(Err(Error::Store(
                ciss_block_store::StoreError::Damaged { .. } | ciss_block_store::StoreError::Io { .. },
            ))) if options.mode == LoadMode::Replace => None,
            Some(opened) => Some(opened?),
        };
        let previous = existing.as_ref().and_then(|(notes, _)| notes.commits.last().cloned());
        let kept = match (&options.mode, existing) {
            (LoadMode::Create, Some(_)) => {
                return Err(Error::Conflict(format!(
                    "table {name:?} exists; pass --append, --replace or --replace-where"
                )));
            }
            (LoadMode::Append | LoadMode::ReplaceWhere(_), None) => return Err(Error::NoTable(name.to_owned())),
            (LoadMode::Replace, _) | (_, None) => None,
            (_, Some((notes, table))) => Some((table, notes)),
        };
        Ok(Self { database, name, options, transaction, kept, previous })
    }

    pub fn read_options(&self) -> ReadOptions {
        let mut read = ReadOptions { measures: self.options.measures.clone(), ..self.options.read.clone() };
        if let Some((table, notes)) = &self.kept {
            read.inherited.clone_from(&notes.formats);
            read.measures = names_of(table.layout(), &table.layout().measures);
        }
        read
    }

    /// The commits whose files must not be loaded again. Restating with the same file twice does no harm.
    pub fn earlier_commits(&self) -> &[Commit] {
        match (&self.kept, &self.options.mode) {
            (Some((_, notes)), LoadMode::Append | LoadMode::CreateOrAppend) => &notes.commits,
            _ => &[],
        }
    }

    /// The table that the rows join, if they join one.
    pub fn joined(&self) -> Option<&Table> {
        self.kept.as_ref().map(|(table, _)| table)
    }

    /// The same, if segments in this layout can lie beside its own.
    pub fn beside(&self, layout: &Layout) -> Option<&Table> {
        self.joined().filter(|table| reads_alike(table.layout(), layout))
    }

    pub fn run(self, mut incoming: Incoming, batches: Batches<'_>) -> Result<Receipt> {
        let (manifest, notes, sample) = self.design(&mut incoming, batches)?;
        let layout = &manifest.layout;
        let mut writer =
            self.transaction.as_ref().map(|transaction| transaction.writer(layout, self.beside(layout))).transpose()?;
        let mut draw = layout.draw(notes.next_commit(), self.stream());
        let mut added = Tally::new(layout);
        self.admit(layout, &incoming, &mut sample.into_iter().map(Ok).chain(batches), |batch| {
            added.add(layout, batch)?;
            Ok(writer.iter_mut().try_for_each(|writer| writer.push(batch, &mut draw))?)
        })?;
        let segments = writer.map(|writer| writer.finish()).transpose()?.unwrap_or_default();
        let written = Written { segments, rows: added.rows, totals: added.totals(layout), merge_bodies: true };
        self.conclude(manifest, notes, incoming, written)
    }

    /// The condition of a restatement, with its text.
    pub fn condition(&self, layout: &Layout) -> Result<Option<(RowFilter, &'a str)>> {
        let LoadMode::ReplaceWhere(text) = &self.options.mode else { return Ok(None) };
        Ok(Some((self.database.0.engine.row_filter(self.name, text, layout, &*self.database.0)?, text)))
    }

    /// Brings each batch into the layout's types, checks that it may be loaded, and hands it on.
    pub fn admit(
        &self,
        layout: &Layout,
        incoming: &Incoming,
        batches: Batches<'_>,
        mut accept: impl FnMut(&RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let (schema, condition) = (ingest_schema(&layout.schema()), self.condition(layout)?);
        let (mut rows, mut step) = (0, self.options.control.stage("loading", incoming.rows));
        for batch in batches {
            let batch = conform(&batch?, &schema)?;
            let place = |row: usize| place_of(&incoming.files, rows + row as u64);
            refuse_infinite_dates(&batch, place)?;
            if let Some((filter, text)) = &condition
                && let Some(row) = not(&filter.matches(&batch)?)?.values().set_indices().next()
            {
                let place = place(row);
                return Err(Error::Conflict(format!(
                    "{place} does not meet the condition {text}, so nothing was replaced"
                )));
            }
            accept(&batch)?;
            rows += batch.num_rows() as u64;
            step(batch.num_rows())?;
        }
        Ok(())
    }

    /// Puts the new segments beside the rows that stay, and commits.
    pub fn conclude(self, mut manifest: Manifest, notes: Notes, incoming: Incoming, new: Written) -> Result<Receipt> {
        control_totals::check(self.options, &manifest.layout, &new)?;
        manifest.version = self.previous.as_ref().map_or(1, |commit| commit.version + 1);
        let layout = manifest.layout.clone();
        let condition = self.condition(&layout)?;
        let removed = self.rewrite_kept(&mut manifest, condition.as_ref().map(|(filter, _)| filter))?;
        manifest.segments.extend(new.segments);

        let replaced_whole = self.previous.as_ref().filter(|_| self.kept.is_none()).map(|commit| commit.rows);
        let mut receipt = Receipt {
            table: manifest.name.clone(),
            rows: new.rows,
            measures: new.totals,
            columns: columns_of(&layout, &notes),
            cluster_by: names_of(&layout, &layout.clustering.columns),
            seed: layout.seed,
            files: incoming.files,
            warnings: incoming.warnings,
            rows_removed: replaced_whole.unwrap_or(removed.rows),
            removed: condition.map(|_| removed.totals(&layout)).unwrap_or_default(),
            previous: self.previous.clone(),
            commit: None,
        };
        receipt.commit = self.commit(manifest, notes, &mut receipt, new.merge_bodies)?;
        Ok(receipt)
    }

    /// What sets the rows' random numbers apart, besides the table's seed and the commit's number.
    fn stream(&self) -> u64 {
        match self.options.seed {
            _ if self.kept.is_none() => 0,
            Some(seed) => seed,
            // Without a lock, another append may have taken the same commit number.
            None if self.database.0.store.storage().is_remote() => rand::random(),
            None => 0,
        }
    }

    /// The table's state before the new rows, with the layout that they will have, and those read to choose it.
    pub fn design(&self, incoming: &mut Incoming, batches: Batches<'_>) -> Result<(Manifest, Notes, Vec<RecordBatch>)> {
        if let Some((table, notes)) = &self.kept {
            let (mut manifest, mut notes) = (table.manifest().clone(), notes.clone());
            check_unchanged(&manifest.layout, self.options)?;
            incoming.warnings.extend(widen_table(&mut manifest.layout, &mut notes.formats, &incoming.formats)?);
            return Ok((manifest, notes, Vec::new()));
        }
        let fields = incoming.formats.iter().map(|format| Field::new(&format.name, format.data_type.clone(), true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let mut sample = Vec::new();
        let mut rows = 0;
        let mut bytes = 0;
        while let Some(batch) = (rows < SAMPLE_ROWS && bytes < SAMPLE_BYTES).then(|| batches.next()).flatten() {
            let batch = conform(&batch?, &schema)?;
            rows += batch.num_rows();
            bytes += batch_bytes(&batch);
            sample.push(batch);
        }
        let layout = new_layout(incoming.formats.iter().map(column_of).collect::<Result<_>>()?, &sample, self.options)?;
        let notes = Notes {
            formats: incoming.formats.clone(),
            order_is_fixed: !self.options.cluster_by.is_empty(),
            commits: Vec::new(),
        };
        Ok((Manifest::new(self.name, layout), notes, sample))
    }

    /// Writes again the segments whose columns have widened or that have rows to drop, and returns those rows' tally.
    fn rewrite_kept(&self, manifest: &mut Manifest, condition: Option<&RowFilter>) -> Result<Tally> {
        let layout = manifest.layout.clone();
        let mut removed = Tally::new(&layout);
        let Some((table, _)) = &self.kept else { return Ok(removed) };
        let mut affected = vec![!reads_alike(table.layout(), &layout); table.segments().len()];
        if let Some(condition) = condition {
            let (schema, all) =
                (ingest_schema(&layout.schema()), (0..table.layout().columns.len()).collect::<Vec<_>>());
            let mut step = self.options.control.stage("finding the rows to replace", Some(table.rows()));
            let wanted = |column: &usize| condition.columns().contains(column) || layout.measure_of(*column).is_some();
            let columns: Vec<usize> = all.into_iter().filter(wanted).collect();
            for run in table.pieces()? {
                table.read_ahead(&run, &columns)?;
                table.prefetch([&run].into_iter(), &columns)?;
                let batch = conform(&Rows(table).batch(&run, &columns)?, &schema)?;
                table.release(&run)?;
                let matches = condition.matches(&batch)?;
                affected[run.segment] |= matches.true_count() > 0;
                removed.add(&layout, &filter_record_batch(&batch, &matches)?)?;
                step(matches.len())?;
            }
        }
        let segments: Vec<usize> = (0..affected.len()).filter(|&segment| affected[segment]).collect();
        if let Some(transaction) = self.transaction.as_ref().filter(|_| !segments.is_empty()) {
            let mut keep = condition.map(|condition| move |batch: &RecordBatch| Ok(not(&condition.matches(batch)?)?));
            let rewrite = Rewrite {
                keep: keep.as_mut().map(|keep| keep as _),
                ..Rewrite::new(transaction, &self.options.control)
            };
            rewrite.run(table, &segments, manifest)?;
        }
        Ok(removed)
    }

    fn commit(
        self,
        mut manifest: Manifest,
        mut notes: Notes,
        receipt: &mut Receipt,
        bodies: bool,
    ) -> Result<Option<Commit>> {
        let Some(mut transaction) = self.transaction else { return Ok(None) };
        let action = match (&self.options.mode, self.kept.is_some()) {
            (LoadMode::ReplaceWhere(condition), _) => format!("replace where {condition}"),
            (_, true) => "append".to_owned(),
            _ => if self.previous.is_some() { "replace" } else { "create" }.to_owned(),
        };
        let file = |file: &FileReport| CommitFile {
            path: file.path.clone(),
            rows: file.rows,
            fingerprint: file.fingerprint.clone(),
        };
        let mut change = Change {
            action,
            files: receipt.files.iter().map(file).collect(),
            rows_added: receipt.rows,
            rows_removed: receipt.rows_removed,
        };
        let joined = self.kept.as_ref().map(|(table, _)| table);
        let mut race = Race::new(self.options, joined, &manifest, self.database.0.settings.writer_patience);
        let commit = loop {
            self.database.tidy(&transaction, &mut manifest, &notes, bodies, &self.options.control)?;
            if let Some(before) = joined.filter(|_| bodies) {
                let table = transaction.open(manifest.clone())?;
                let outgrown = table.outgrown_segments(before)?;
                if !outgrown.is_empty() {
                    Rewrite::new(&transaction, &self.options.control).run(&table, &outgrown, &mut manifest)?;
                }
            }
            self.options.control.stage("committing", None)(0)?;
            (manifest, notes) = match (notes.commit(&transaction, manifest, change.clone()), &mut race) {
                (Err(Error::Busy(_)), Some(race)) => race.catch_up(&mut transaction, receipt)?,
                (outcome, _) => break outcome?,
            };
            change.action = "append".to_owned();
        };
        self.database.forget_snapshot(self.name);
        Ok(Some(commit))
    }
}

/// The incoming row at `row` in words, with its file if it has one.
fn place_of(files: &[FileReport], mut row: u64) -> String {
    for file in files {
        if row < file.rows {
            return format!("{}: data row {}", file.path, row + 1);
        }
        row -= file.rows;
    }
    format!("data row {}", row + 1)
}
