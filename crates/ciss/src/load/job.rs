//! One load, from taking the table's lock to the commit.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::not;
use arrow::datatypes::{Field, Schema};
use ciss_block_store::{Layout, Manifest, SegmentRef, StoreError, Table, Transaction};
use ciss_ingest::{ColumnFormat, FileReport, ReadOptions, batch_bytes, conform, refuse_infinite_dates};
use ciss_sql::RowFilter;

use super::choices::{check_unchanged, new_layout};
use super::row_totals::RowTotals;
use super::widening::widen_table;
use super::{LoadMode, LoadOptions, Receipt};
use crate::columns::{column_of, ingest_schema, names_of, reads_alike};
use crate::history::{Notes, Signature};
use crate::{Database, Error, MeasureTotal, Result};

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

/// The table's state before the new rows, with the layout that they will have.
pub(super) struct Design {
    pub manifest: Manifest,
    pub notes: Notes,
    /// The batches that were read to choose the layout, and are still to be loaded.
    pub sample: Vec<RecordBatch>,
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
    pub database: &'a Database,
    pub name: &'a str,
    pub options: &'a LoadOptions,
    /// None in a dry run.
    pub transaction: Option<Transaction>,
    /// The table that the rows join, if they join one.
    pub kept: Option<(Table, Notes)>,
    /// The table whose place they take, if they take that of one whose manifest can be read.
    pub replaced: Option<(Manifest, Notes)>,
    /// Whether they take the place of one whose manifest cannot.
    pub replaces_damage: bool,
}

impl<'a> Job<'a> {
    pub fn begin(database: &'a Database, name: &'a str, options: &'a LoadOptions) -> Result<Self> {
        Signature::check(options.message.as_deref())?;
        let transaction = if options.dry_run { None } else { Some(database.begin(name, &options.control)?) };
        let mut job = Self { database, name, options, transaction, kept: None, replaced: None, replaces_damage: false };
        if options.mode == LoadMode::Replace {
            job.find_replaced()?;
        } else {
            job.find_joined()?;
        }
        if job.before().is_none() && database.saved_views()?.get(name).is_some() {
            return Err(Error::Conflict(format!("{name:?} is a view, so it cannot name a table")));
        }
        Ok(job)
    }

    fn find_replaced(&mut self) -> Result<()> {
        if let Some(transaction) = &mut self.transaction {
            transaction.replace_all()?;
        }
        match self.stored_manifest() {
            Ok(Some(manifest)) => {
                let notes = Notes::of(&manifest)?;
                self.replaced = Some((manifest, notes));
            }
            Ok(None) => {}
            // Replacing is how a damaged table is mended.
            Err(error) if error.is_damage() => self.replaces_damage = true,
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    fn find_joined(&mut self) -> Result<()> {
        let name = self.name;
        match (&self.options.mode, self.stored_table()?) {
            (LoadMode::Create, Some(_)) => {
                return Err(Error::Conflict(format!(
                    "table {name:?} exists; pass ‹append›, ‹replace› or ‹replace_where›"
                )));
            }
            (LoadMode::Append | LoadMode::ReplaceWhere(_), None) => return Err(Error::NoTable(name.to_owned())),
            (_, None) => {}
            (mode, Some(table)) => {
                let notes = Notes::of(table.manifest())?;
                // The columns of a first load that has been undone bind no other.
                if mode.appends() && table.rows() == 0 && notes.log.is_all_undone(self.database.archive(name))? {
                    self.replaced = Some((table.manifest().clone(), notes));
                } else {
                    self.kept = Some((table, notes));
                }
            }
        }
        Ok(())
    }

    fn stored_manifest(&self) -> Result<Option<Manifest>, StoreError> {
        match &self.transaction {
            Some(transaction) => transaction.manifest(),
            None => Ok(self.stored_table()?.map(|table| table.manifest().clone())),
        }
    }

    fn stored_table(&self) -> Result<Option<Table>, StoreError> {
        match &self.transaction {
            Some(transaction) => transaction.manifest()?.map(|manifest| transaction.open(manifest)).transpose(),
            None => match self.database.0.store.open(self.name) {
                Err(StoreError::NoTable(_)) => Ok(None),
                opened => opened.map(Some),
            },
        }
    }

    /// The table's state before the load, if it had one.
    pub fn before(&self) -> Option<(&Manifest, &Notes)> {
        let kept = self.kept.as_ref().map(|(table, notes)| (table.manifest(), notes));
        kept.or(self.replaced.as_ref().map(|(manifest, notes)| (manifest, notes)))
    }

    /// Whether the table or its history has this file.
    pub fn has_file(&self, file: &str) -> bool {
        self.before().is_some_and(|(manifest, _)| manifest.files().any(|listed| listed == file))
    }

    pub fn read_options(&self) -> ReadOptions {
        let mut read = ReadOptions { measures: self.options.measures.clone(), ..self.options.read.clone() };
        if let Some((table, notes)) = &self.kept {
            read.inherited = notes.formats.iter().filter(|format| !format.is_untyped()).cloned().collect();
            read.measures = names_of(table.layout(), &table.layout().measures);
        }
        read
    }

    /// The history whose files must not be loaded again. Restating with the same file twice does no harm.
    pub fn notes_to_check(&self) -> Option<&Notes> {
        let (_, notes) = self.kept.as_ref()?;
        self.options.mode.appends().then_some(notes)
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
        let Design { manifest, notes, sample } = self.design(&mut incoming, batches)?;
        let layout = &manifest.layout;
        let mut writer = match &self.transaction {
            Some(transaction) => Some(transaction.writer(layout, self.beside(layout))?.expecting(incoming.rows)),
            None => None,
        };
        let mut draw = layout.draw(notes.next_commit(), self.stream());
        let mut added = RowTotals::new(layout);
        self.admit(layout, &incoming, &mut sample.into_iter().map(Ok).chain(batches), |batch| {
            added.add(layout, batch)?;
            if let Some(writer) = &mut writer {
                writer.push(batch, &mut draw)?;
            }
            Ok(())
        })?;
        let segments = writer.map(|writer| writer.finish()).transpose()?.unwrap_or_default();
        let written = Written { segments, rows: added.rows, totals: added.totals(layout), merge_bodies: true };
        self.conclude(manifest, notes, incoming, written)
    }

    /// The condition of a restatement, with its text.
    pub fn condition(&self, layout: &Layout) -> Result<Option<(RowFilter, &'a str)>> {
        let Some(text) = self.options.mode.condition() else { return Ok(None) };
        let filter = self.database.0.engine.row_filter(self.name, text, layout, &*self.database.0)?;
        Ok(Some((filter, text)))
    }

    /// Brings each batch into the layout's types, checks that it may be loaded, and hands it on.
    pub fn admit(
        &self,
        layout: &Layout,
        incoming: &Incoming,
        batches: Batches<'_>,
        mut accept: impl FnMut(&RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let schema = ingest_schema(&layout.schema());
        let condition = self.condition(layout)?;
        let mut step = self.options.control.stage("loading", incoming.rows);
        let mut rows = 0;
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

    /// Widens the table that the rows join, or chooses a new one's layout from the first batches.
    pub fn design(&self, incoming: &mut Incoming, batches: Batches<'_>) -> Result<Design> {
        if let Some((table, before)) = &self.kept {
            let mut manifest = table.manifest().clone();
            let mut notes = before.clone();
            check_unchanged(&manifest.layout, self.options)?;
            incoming.warnings.extend(widen_table(&mut manifest.layout, &mut notes.formats, &incoming.formats)?);
            notes.note_alteration(&before.formats, manifest.version + 1);
            return Ok(Design { manifest, notes, sample: Vec::new() });
        }
        let fields = incoming.formats.iter().map(|format| Field::new(&format.name, format.data_type.clone(), true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let mut sample = Vec::new();
        let mut rows = 0;
        let mut bytes = 0;
        while rows < SAMPLE_ROWS && bytes < SAMPLE_BYTES {
            let Some(batch) = batches.next() else { break };
            let batch = conform(&batch?, &schema)?;
            rows += batch.num_rows();
            bytes += batch_bytes(&batch);
            sample.push(batch);
        }
        let columns = incoming.formats.iter().map(column_of).collect::<Result<_>>()?;
        let layout = new_layout(columns, &sample, self.options)?;
        let notes = Notes::new(incoming.formats.clone(), !self.options.cluster_by.is_empty());
        Ok(Design { manifest: Manifest::new(self.name, layout), notes, sample })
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
