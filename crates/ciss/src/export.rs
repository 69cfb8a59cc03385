//! Writing rows out as Parquet or CSV.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Schema, SchemaRef, TimeUnit};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use ciss_block_store::create_like;
use ciss_scan::Interrupt;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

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
    let failed = |reason: &dyn ToString| Error::Output { path: path.display().to_string(), reason: reason.to_string() };
    let extension = path.extension().map(|extension| extension.to_ascii_lowercase());
    let parquet = match extension.as_ref().and_then(|extension| extension.to_str()) {
        Some("parquet") => true,
        Some("csv") => false,
        _ => return Err(Error::Invalid(format!("{} must end in .parquet or .csv", path.display()))),
    };
    if !overwrite && path.symlink_metadata().is_ok() {
        return Err(failed(&"it exists; pass ‹force› to overwrite it"));
    }
    // It gets the permissions of the file that it replaces, or else the user's usual ones.
    let replaced = path.metadata().ok();
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new()
        .prefix(".ciss-")
        .make_in(folder, |staged| create_like(staged, replaced.as_slice()))
        .map_err(|error| failed(&error.kind()))?;
    let mut failure = None;
    let batches = batches.map_while(|batch| batch.map_err(|error| failure = Some(error)).ok());
    let out = BufWriter::with_capacity(1 << 20, file.as_file_mut());
    let written = if parquet { write_parquet(out, schema, batches) } else { write_records(out, schema, batches, true) };
    failure.map_or(Ok(()), Err)?;
    written.and_then(|()| file.as_file().sync_all()).map_err(|error| failed(&error))?;
    if overwrite { file.persist(path) } else { file.persist_noclobber(path) }
        .map(drop)
        .map_err(|error| failed(&error.error))
}

/// The type that other programs read best.
pub(crate) fn portable(kind: &DataType) -> DataType {
    match kind {
        DataType::Utf8View => DataType::Utf8,
        DataType::Dictionary(_, values) => portable(values),
        DataType::Timestamp(TimeUnit::Second, zone) => DataType::Timestamp(TimeUnit::Millisecond, zone.clone()),
        other => other.clone(),
    }
}

fn write_parquet(
    out: impl Write + Send,
    schema: &Schema,
    batches: impl Iterator<Item = RecordBatch>,
) -> io::Result<()> {
    let fields = schema.fields().iter().map(|field| (**field).clone().with_data_type(portable(field.data_type())));
    let schema: SchemaRef = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let properties =
        WriterProperties::builder().set_compression(Compression::SNAPPY).set_dictionary_page_size_limit(1 << 18);
    let mut writer = ArrowWriter::try_new(out, schema.clone(), Some(properties.build()))?;
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    for batch in batches {
        let columns = batch
            .columns()
            .iter()
            .zip(schema.fields())
            .map(|(column, field)| cast_with_options(column, field.data_type(), &strict));
        let batch = columns
            .collect::<Result<Vec<ArrayRef>, _>>()
            .and_then(|columns| RecordBatch::try_new(schema.clone(), columns));
        writer.write(&batch.map_err(io::Error::other)?)?;
    }
    writer.into_inner()?.flush()
}

/// Writes batches as CSV with a header. NULL is an empty field.
///
/// Text that a spreadsheet would run as a formula gets an apostrophe in front.
pub fn write_csv(out: impl Write, schema: &Schema, batches: impl Iterator<Item = RecordBatch>) -> io::Result<()> {
    write_records(out, schema, batches, false)
}

/// With `marks_null_rows`, a row of NULLs starts with `""`, so that a load does not take it for a blank line.
fn write_records(
    out: impl Write,
    schema: &Schema,
    batches: impl Iterator<Item = RecordBatch>,
    marks_null_rows: bool,
) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let unwrapped = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    writer.write_record(schema.fields().iter().map(|field| defused(field.name().clone()))).map_err(unwrapped)?;
    let (options, mut text) = (FormatOptions::default(), String::new());
    for batch in batches {
        let columns = batch
            .columns()
            .iter()
            .map(|column| Ok((ArrayFormatter::try_new(column, &options)?, portable(column.data_type()).is_string())));
        let columns = columns.collect::<Result<Vec<_>, arrow::error::ArrowError>>().map_err(io::Error::other)?;
        for row in 0..batch.num_rows() {
            if marks_null_rows && batch.columns().iter().all(|column| column.is_null(row)) {
                let mut out = writer.into_inner().map_err(|error| error.into_error())?;
                writeln!(out, "\"\"{}", ",".repeat(columns.len().saturating_sub(1)))?;
                writer = csv::Writer::from_writer(out);
                continue;
            }
            for (formatter, is_text) in &columns {
                text.clear();
                formatter.value(row).write(&mut text).map_err(io::Error::other)?;
                if *is_text {
                    text = defused(text);
                }
                writer.write_field(&text).map_err(unwrapped)?;
            }
            writer.write_record(None::<&[u8]>).map_err(unwrapped)?;
        }
    }
    writer.flush()
}

fn defused(mut text: String) -> String {
    if text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']) {
        text.insert(0, '\'');
    }
    text
}
