//! Writing rows out as Parquet, CSV or a workbook.

mod csv;
#[cfg(feature = "workbooks")]
mod xlsx;

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Schema, SchemaRef};
use ciss_block_store::create_like;
use ciss_scan::Interrupt;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

pub use self::csv::{write_csv, write_csv_rows};
use crate::types::portable;
use crate::{Control, Database, Error, Result};

impl Database {
    /// Writes a table to a `.parquet` or `.csv` file, and returns how many rows it has.
    ///
    /// Rows come by the size of their measure, and then in the order of their columns.
    pub fn export(&self, table: &str, path: impl AsRef<Path>, overwrite: bool, control: &Control) -> Result<u64> {
        let snapshot = self.snapshot(table)?;
        let table = snapshot.table();
        let interrupt = Interrupt { cancel: control.cancel.clone(), deadline: None };
        let mut step = control.stage("exporting", Some(table.rows()));
        let batches = self.0.engine.list(snapshot.clone(), &interrupt)?.map(|batch| {
            let batch = batch?;
            step(batch.num_rows()).map(|()| batch)
        });
        write_file(path, table.schema(), batches, overwrite).map(|()| table.rows())
    }
}

/// Writes batches as Parquet or CSV, by the path's extension. The file appears whole or not at all.
pub fn write_file(
    path: impl AsRef<Path>,
    schema: &Schema,
    batches: impl Iterator<Item = Result<RecordBatch>>,
    overwrite: bool,
) -> Result<()> {
    let path = path.as_ref();
    // A workbook may come with warnings, which this has no way to give.
    if matches!(Format::of(path), None | Some(Format::Xlsx)) {
        return Err(Error::Invalid(format!("{} must end in .parquet or .csv", path.display())));
    }
    OutputFile::new(path, overwrite)?.write(schema, batches).map(drop)
}

#[derive(Debug, Clone, Copy)]
enum Format {
    Parquet,
    Csv,
    Xlsx,
}

impl Format {
    fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "parquet" => Some(Self::Parquet),
            "csv" => Some(Self::Csv),
            "xlsx" => Some(Self::Xlsx),
            _ => None,
        }
    }
}

/// A `.parquet`, `.csv` or `.xlsx` file that is to be written. It is checked first, so that no work is done in vain.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    format: Format,
    overwrite: bool,
}

impl OutputFile {
    /// Checks the path's extension and, unless `overwrite`, that nothing is there.
    pub fn new(path: impl AsRef<Path>, overwrite: bool) -> Result<Self> {
        let path = path.as_ref();
        let unknown = || Error::Invalid(format!("{} must end in .parquet, .csv or .xlsx", path.display()));
        let file = Self { format: Format::of(path).ok_or_else(unknown)?, path: path.to_owned(), overwrite };
        if !overwrite && path.symlink_metadata().is_ok() {
            return Err(file.failure("it exists; pass ‹force› to overwrite it"));
        }
        Ok(file)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn failure(&self, reason: impl ToString) -> Error {
        Error::Output { path: self.path.display().to_string(), reason: reason.to_string() }
    }

    /// Writes it, whole or not at all. Returns a warning for each column that a workbook could hold only as text.
    pub fn write(&self, schema: &Schema, batches: impl Iterator<Item = Result<RecordBatch>>) -> Result<Vec<String>> {
        // It gets the permissions of the file that it replaces, or else the user's usual ones.
        let replaced = self.path.metadata().ok();
        let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new()
            .prefix(".ciss-")
            .make_in(folder, |staged| create_like(staged, replaced.as_slice()))
            .map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => self.failure("its folder does not exist"),
                kind => self.failure(kind),
            })?;
        // The writers take plain batches, so the first error ends those and is kept here.
        let mut failure = None;
        let batches = batches.map_while(|batch| batch.map_err(|error| failure = Some(error)).ok());
        let mut out = BufWriter::with_capacity(1 << 20, file.as_file_mut());
        let written = match self.format {
            Format::Parquet => write_parquet(&mut out, schema, batches).map(|()| Vec::new()),
            Format::Csv => csv::write_records(&mut out, Some(schema), batches, true).map(|()| Vec::new()),
            #[cfg(feature = "workbooks")]
            Format::Xlsx => xlsx::write(&mut out, Arc::new(schema.clone()), batches),
            #[cfg(not(feature = "workbooks"))]
            Format::Xlsx => Err(io::Error::other("this build of CISS lacks the feature `workbooks`")),
        };
        if let Some(error) = failure {
            return Err(error);
        }
        let warnings = written.map_err(|error| self.failure(error))?;
        let synced = out.into_inner().map_err(io::Error::from).and_then(|file| file.sync_all());
        synced.map_err(|error| self.failure(error))?;
        let kept = if self.overwrite { file.persist(&self.path) } else { file.persist_noclobber(&self.path) };
        kept.map(|_| warnings).map_err(|error| self.failure(error.error))
    }
}

fn write_parquet(
    out: impl Write + Send,
    schema: &Schema,
    batches: impl Iterator<Item = RecordBatch>,
) -> io::Result<()> {
    let mut names = HashSet::new();
    if let Some(field) = schema.fields().iter().find(|field| !names.insert(field.name().to_lowercase())) {
        return Err(io::Error::other(format!(
            "two columns are named {:?}; give one another name with AS",
            field.name()
        )));
    }
    let written_type = |kind: &DataType| match kind {
        DataType::Interval(_) => DataType::Utf8,
        other => portable(other),
    };
    let fields = schema.fields().iter().map(|field| (**field).clone().with_data_type(written_type(field.data_type())));
    let schema: SchemaRef = Arc::new(Schema::new_with_metadata(fields.collect::<Vec<_>>(), schema.metadata().clone()));
    let properties =
        WriterProperties::builder().set_compression(Compression::SNAPPY).set_dictionary_page_size_limit(1 << 18);
    let mut writer = ArrowWriter::try_new(out, schema.clone(), Some(properties.build()))?;
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    for batch in batches {
        let typed = batch.columns().iter().zip(schema.fields());
        let converted = typed.map(|(column, field)| cast_with_options(column, field.data_type(), &strict));
        let columns = converted.collect::<Result<Vec<ArrayRef>, _>>().map_err(io::Error::other)?;
        let batch = RecordBatch::try_new(schema.clone(), columns).map_err(io::Error::other)?;
        writer.write(&batch)?;
    }
    writer.into_inner()?.flush()
}
