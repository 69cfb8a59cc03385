//! Loading rows into a table.

mod choices;
mod committing;
mod control_totals;
mod distributed;
mod duplicates;
mod job;
mod options;
mod race;
mod receipt;
mod replacing;
mod restating;
mod row_totals;
mod widening;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::error::ArrowError;
use ciss_ingest::{ColumnFormat, Input, batch_rows, slices_of, storable_schema};

pub(crate) use self::choices::random_seed;
pub use self::distributed::{LoadPart, LoadPlan};
use self::duplicates::refuse_duplicates;
use self::job::{Incoming, Job};
pub use self::options::{LoadMode, LoadOptions};
pub use self::receipt::Receipt;
use crate::{Database, Error, Result};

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
        let table = table_name(table, &paths)?;
        let job = Job::begin(self, &table, options)?;
        options.control.checkpoint("reading")?;
        let input = Input::open_on(self.0.store.pool(), &paths, &job.read_options())?;
        let report = input.report();
        if !options.allow_duplicate {
            refuse_duplicates(&report.files, job.notes_to_check(), self.archive(&table))?;
        }
        let incoming = Incoming {
            formats: report.columns.clone(),
            rows: Some(report.rows),
            files: report.files.clone(),
            warnings: report.warnings.clone(),
        };
        job.run(incoming, &mut input.batches().map(|batch| Ok(batch?)))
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

/// The name that is given, or else the stem of the first path.
pub(crate) fn table_name(given: Option<&str>, paths: &[PathBuf]) -> Result<String> {
    if let Some(name) = given {
        return Ok(name.to_owned());
    }
    let stem = paths.first().and_then(|path| stem_of(path)).map(OsStr::to_string_lossy);
    match stem {
        Some(stem) if stem != "-" && !stem.contains(['*', '?']) => Ok(stem.into_owned()),
        _ => Err(Error::Invalid("the input has no name to give the table; name it with ‹table›".into())),
    }
}

/// `ledger` for both `ledger.csv` and `ledger.csv.gz`.
fn stem_of(path: &Path) -> Option<&OsStr> {
    let is_compression = |end: &OsStr| ["gz", "zst", "zstd"].iter().any(|known| end.eq_ignore_ascii_case(known));
    let stem = path.file_stem()?;
    if path.extension().is_some_and(is_compression) { Path::new(stem).file_stem() } else { Some(stem) }
}
