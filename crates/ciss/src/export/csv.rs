//! Rows as CSV.

use std::io::{self, Write};

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::Schema;
use arrow::util::display::{ArrayFormatter, FormatOptions};

use crate::types::portable;

/// Writes batches as CSV with a header. NULL is an empty field.
///
/// Text that a spreadsheet would run as a formula gets an apostrophe in front.
pub fn write_csv(out: impl Write, schema: &Schema, batches: impl Iterator<Item = RecordBatch>) -> io::Result<()> {
    write_records(out, Some(schema), batches, false)
}

/// The same with no header, to go on from an earlier call.
pub fn write_csv_rows(out: impl Write, batches: impl Iterator<Item = RecordBatch>) -> io::Result<()> {
    write_records(out, None, batches, false)
}

/// With `marks_null_rows`, a row of NULLs starts with `""`, so that a load does not take it for a blank line.
pub(super) fn write_records(
    out: impl Write,
    header: Option<&Schema>,
    batches: impl Iterator<Item = RecordBatch>,
    marks_null_rows: bool,
) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let unwrapped = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    if let Some(schema) = header {
        writer.write_record(schema.fields().iter().map(|field| defused(field.name().clone()))).map_err(unwrapped)?;
    }
    let options = FormatOptions::default();
    let mut text = String::new();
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
