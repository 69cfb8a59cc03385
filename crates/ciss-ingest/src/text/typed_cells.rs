//! Columns of Parquet and Arrow files, written out as cells.

use arrow::{
    array::{ArrayRef, AsArray},
    compute::cast,
    datatypes::{DataType, Float64Type},
    error::ArrowError,
};

use super::rows::TextRows;
use crate::{
    ColumnType,
    as_text::{as_text, formatted},
    columnar::{ColumnarFile, FileRows},
    conform::widen_floats,
    error::{IngestError, Result},
    value::number::without_binary_noise,
};

/// The cells of the columns that are to have another type.
pub(super) fn rows_of(file: &ColumnarFile, part: &FileRows) -> Result<TextRows> {
    let mut rows = TextRows::default();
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
