//! Loading rows into a table.

mod choices;
mod committing;
mod control_totals;
mod distributed;
mod job;
mod race;
mod replacing;
mod restating;
mod tally;
mod widening;

use std::collections::HashMap;
use std::path::Path;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::error::ArrowError;
use ciss_ingest::{ColumnFormat, ControlTotal, FileReport, Input, ReadOptions, batch_rows, slices_of, storable_schema};
use serde::{Deserialize, Serialize};

pub(crate) use self::choices::{columns_named, random_seed};
pub use self::distributed::{LoadPart, LoadPlan};
use self::job::{Incoming, Job};
pub(crate) use self::widening::{column_of, ingest_schema};
use crate::history::{Archive, Notes};
use crate::{ColumnInfo, Commit, Control, Database, Error, MeasureTotal, Result};

/// What a load does to a table of its name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoadMode {
    /// There must be none.
    #[default]
    Create,
    /// Adds to it. It must exist.
    Append,
    /// Adds to it, or creates it.
    CreateOrAppend,
    /// Takes its place, if it exists. Its earlier versions stay.
    Replace,
    /// Swaps its rows that meet this SQL condition for the new ones, which must all meet it.
    ReplaceWhere(String),
}

/// How rows are loaded. The layout's options apply to a new table; an existing one refuses any that differ.
#[derive(Debug, Clone, Default)]
pub struct LoadOptions {
    /// What happens to an existing table.
    pub mode: LoadMode,
    /// The columns that will be summed. Without any, the money column is picked.
    pub measures: Vec<String>,
    /// The columns that layers are sorted by. Without any, few-valued ones and a date are picked.
    pub cluster_by: Vec<String>,
    /// The columns that get an index, for `=` and `IN` on those that layers are not sorted by.
    pub indexes: Vec<String>,
    /// The values at which strata are cut, besides zero. Without any, the powers of two.
    pub bounds: Vec<f64>,
    /// The seed of the sample; drawn at random if not given.
    pub seed: Option<u64>,
    /// How files are read.
    pub read: ReadOptions,
    /// Commits only if the input has this many rows.
    pub expect_rows: Option<u64>,
    /// Commits only if the input's first measure adds up to this.
    pub expect_total: Option<ControlTotal>,
    /// Loads a file even if one with the same content has been.
    pub allow_duplicate: bool,
    /// Why the load is made, for the history.
    pub message: Option<String>,
    /// Reads and checks everything, and changes nothing.
    pub dry_run: bool,
    /// Progress and cancellation.
    pub control: Control,
}

impl LoadOptions {
    /// The default options in this mode.
    pub fn mode(mode: LoadMode) -> Self {
        Self { mode, ..Self::default() }
    }
}

/// What a load did, or in a dry run would do.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Receipt {
    /// The table.
    pub table: String,
    /// The rows loaded.
    pub rows: u64,
    /// Each measure, with its sum over those rows.
    pub measures: Vec<MeasureTotal>,
    /// The table's columns.
    pub columns: Vec<ColumnInfo>,
    /// The columns that its layers are sorted by.
    pub cluster_by: Vec<String>,
    /// The columns that have an index.
    pub indexes: Vec<String>,
    /// The seed of its sample.
    pub seed: u64,
    /// Each file, with the lines left out and its own totals.
    pub files: Vec<FileReport>,
    /// What deserves a look.
    pub warnings: Vec<String>,
    /// The rows that the new ones replaced.
    pub rows_removed: u64,
    /// Each measure's sum over those, if a condition chose them.
    pub removed: Vec<MeasureTotal>,
    /// The table's last commit before, if it had one.
    pub previous: Option<Commit>,
    /// The commit, unless it was a dry run.
    pub commit: Option<Commit>,
}

impl Receipt {
    /// The same, with the hints in its warnings and reasons as a front end writes them.
    #[must_use]
    pub fn spelled(mut self, speller: crate::Speller) -> Self {
        let reasons = self.files.iter_mut().flat_map(|file| &mut file.left_out).map(|gap| &mut gap.reason);
        reasons.chain(&mut self.warnings).for_each(|text| *text = crate::spell_hints(text, speller));
        self
    }
}

impl Database {
    /// Loads Arrow batches. Narrow numbers are widened, and columns are matched by name.
    pub fn load(
        &self,
        table: &str,
        schema: SchemaRef,
        batches: impl IntoIterator<Item = Result<RecordBatch, ArrowError>>,
        options: &LoadOptions,
    ) -> Result<Receipt> {
        let job = Job::begin(self, table, options)?;
        let stored = job.read_options().stored_schema(&schema)?;
        job.run(Incoming::typed(formats_of(&stored)?), &mut in_slices(batches, stored.fields().len()))
    }

    /// Loads files, folders or glob patterns, or `-` for standard input. Without a `table`, the first one's stem names it.
    pub fn load_files(
        &self,
        table: Option<&str>,
        paths: &[impl AsRef<Path>],
        options: &LoadOptions,
    ) -> Result<Receipt> {
        let paths: Vec<_> = paths.iter().map(|path| path.as_ref().to_owned()).collect();
        let table = table.map_or_else(|| default_name(paths.first().map(AsRef::as_ref)), |name| Ok(name.to_owned()))?;
        let job = Job::begin(self, &table, options)?;
        options.control.stage("reading", None)(0)?;
        let input = Input::open_on(self.0.store.pool(), &paths, &job.read_options())?;
        let report = input.report();
        if !options.allow_duplicate {
            refuse_duplicates(&report.files, job.notes_to_check(), self.archive(&table))?;
        }
        let (formats, files, warnings) = (report.columns.clone(), report.files.clone(), report.warnings.clone());
        job.run(
            Incoming { formats, rows: Some(report.rows), files, warnings },
            &mut input.batches().map(|batch| Ok(batch?)),
        )
    }
}

fn formats_of(schema: &Schema) -> Result<Vec<ColumnFormat>> {
    Ok(storable_schema(schema)?.fields().iter().map(|field| ColumnFormat::of(field)).collect())
}

/// A data frame often comes as one huge batch. In slices, it is converted within the cache and can be cancelled.
fn in_slices(
    batches: impl IntoIterator<Item = Result<RecordBatch, ArrowError>>,
    columns: usize,
) -> impl Iterator<Item = Result<RecordBatch>> {
    slices_of(batches.into_iter(), batch_rows(columns)).map(|batch| Ok(batch?))
}

pub(crate) fn default_name(path: Option<&Path>) -> Result<String> {
    let compressed = |path: &&Path| {
        path.extension().is_some_and(|end| ["gz", "zst", "zstd"].iter().any(|known| end.eq_ignore_ascii_case(known)))
    };
    let stem = path.and_then(|path| {
        Some(path).filter(compressed).map_or(Some(path), |path| path.file_stem().map(Path::new))?.file_stem()
    });
    let name = stem.map(|stem| stem.to_string_lossy()).filter(|name| name != "-" && !name.contains(['*', '?']));
    name.map(String::from)
        .ok_or_else(|| Error::Invalid("the input has no name to give the table; name it with ‹table›".into()))
}

fn refuse_duplicates(files: &[FileReport], notes: Option<&Notes>, archive: Archive<'_>) -> Result<()> {
    let fingerprints: Vec<&str> = files.iter().filter(|file| file.rows > 0).map(|file| &*file.fingerprint).collect();
    let commits = notes.map_or(Ok(Vec::new()), |notes| notes.log.loads_of(&fingerprints, archive))?;
    let earlier = commits
        .iter()
        .flat_map(|commit| commit.files.iter().map(move |file| (&file.fingerprint, (&file.path, Some(commit)))));
    let mut seen: HashMap<_, _> = earlier.collect();
    for file in files.iter().filter(|file| file.rows > 0) {
        if let Some((path, commit)) = seen.insert(&file.fingerprint, (&file.path, None)) {
            let when = commit.map_or("is in this load too".into(), |commit| {
                format!("was loaded at {} (version {})", commit.time, commit.version)
            });
            return Err(Error::Conflict(format!(
                "{} has the same content as {path}, which {when}; pass ‹allow_duplicate› to load it again",
                file.path
            )));
        }
    }
    Ok(())
}
