//! Columns of Parquet and Arrow files that `--type` changes. They are written out as cells, and read like any others.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, AsArray, RecordBatch},
    compute::cast,
    datatypes::{DataType, Float64Type},
    error::ArrowError,
};
use ciss_threads::Pool;

use super::{
    TextFile,
    pieces::{Content, Form},
    rows::Rows,
    survey,
};
use crate::{
    ColumnType,
    as_text::{as_text, formatted},
    columnar::{ColumnarFile, FileRows},
    conform::widen_floats,
    error::{IngestError, Result},
    value::number::without_binary_noise,
};

/// Surveys those columns of a file, if it has any.
pub(crate) fn survey_retyped(
    file: &Arc<ColumnarFile>,
    pool: &Pool,
    warnings: &mut Vec<String>,
) -> Result<Option<TextFile>> {
    if file.retyped_columns().is_empty() {
        return Ok(None);
    }
    let content = Content { name: file.name().into(), form: Form::Typed(file.clone()) };
    Ok(Some(survey::survey(content, &file.options, pool, warnings)?.0))
}

impl TextFile {
    /// The rows with the new types of the columns that this file was surveyed for.
    pub fn retype(&self, file: &ColumnarFile, part: &FileRows) -> Result<RecordBatch> {
        let rows = rows_of(file, part)?;
        let retyped = self.batch(&rows, 0..rows.len(), &crate::part::Wanted::default())?;
        let fields = part.batch.schema_ref().fields().iter();
        let columns = fields.zip(part.batch.columns()).map(|(field, column)| {
            (field.name(), retyped.column_by_name(field.name().trim()).unwrap_or(column).clone())
        });
        RecordBatch::try_from_iter(columns).map_err(|error| IngestError::Decoder(error.to_string()))
    }
}

pub(super) fn rows_of(file: &ColumnarFile, part: &FileRows) -> Result<Rows> {
    let mut rows = Rows::default();
    let mut columns = Vec::new();
    for (field, column) in part.batch.schema_ref().fields().iter().zip(part.batch.columns()) {
        if let Some(declared) = file.new_type(field) {
            let cells =
                cells_of(column, declared).map_err(|error| IngestError::column(field.name(), error.to_string()))?;
            rows.keys.push(field.name().clone());
            columns.push((cells, field.data_type().is_numeric()));
        }
    }
    for row in 0..part.batch.num_rows() {
        for (position, (cells, native)) in columns.iter().enumerate() {
            if cells.is_valid(row) {
                rows.set(position, cells.as_string::<i32>().value(row), *native);
            }
        }
        rows.end_row(part.first_row + row as u64 + 1);
    }
    Ok(rows)
}

fn cells_of(column: &ArrayRef, declared: ColumnType) -> Result<ArrayRef, ArrowError> {
    match (column.data_type(), declared) {
        (DataType::Float32, _) => cells_of(&widen_floats(column), declared),
        (DataType::Float64, _) => {
            formatted(&column.as_primitive::<Float64Type>().unary::<_, Float64Type>(without_binary_noise), None)
        }
        // The day is that of the column's own zone.
        (DataType::Timestamp(_, Some(_)), ColumnType::Date) => formatted(column, Some("%FT%T%.f")),
        _ => cast(&as_text(column)?, &DataType::Utf8),
    }
}
