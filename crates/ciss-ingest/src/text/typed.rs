//! Columns of Parquet and Arrow files that `--type` changes. They are written out as cells, and read like any others.

use std::sync::Arc;

use arrow::array::RecordBatch;
use ciss_threads::Pool;

use super::{
    TextFile,
    pieces::{Content, Form},
    survey,
    typed_cells::rows_of,
};
use crate::{
    columnar::{ColumnarFile, FileRows},
    error::{IngestError, Result},
    wanted::Wanted,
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
        let retyped = self.batch(&rows, 0..rows.len(), &Wanted::default())?;
        let fields = part.batch.schema_ref().fields().iter();
        let columns = fields.zip(part.batch.columns()).map(|(field, column)| {
            (field.name(), retyped.column_by_name(field.name().trim()).unwrap_or(column).clone())
        });
        RecordBatch::try_from_iter(columns).map_err(IngestError::decoder)
    }
}
