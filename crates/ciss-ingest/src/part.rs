//! One file or sheet of an input, whatever its format.

use std::{iter::once, sync::Arc};

use arrow::array::RecordBatch;

use crate::{
    ColumnFormat,
    batching::batch_rows,
    columnar::ColumnarFile,
    pipeline::{Job, Stream, flat_map},
    text::TextFile,
    wanted::Wanted,
};

#[derive(Clone)]
pub(crate) enum Part<T = TextFile> {
    /// With the survey of any columns that are to have another type.
    Columnar(Arc<ColumnarFile>, Option<T>),
    Text(T),
}

impl Part {
    pub fn shared(self) -> Part<Arc<TextFile>> {
        match self {
            Self::Columnar(file, retyped) => Part::Columnar(file, retyped.map(Arc::new)),
            Self::Text(file) => Part::Text(Arc::new(file)),
        }
    }

    pub fn text(&mut self) -> Option<&mut TextFile> {
        match self {
            Self::Columnar(_, retyped) => retyped.as_mut(),
            Self::Text(file) => Some(file),
        }
    }

    /// The names of all the columns, including those that are left out.
    pub fn names(&self) -> Vec<String> {
        match self {
            Self::Columnar(file, _) => file.formats().map(|format| format.name).collect(),
            Self::Text(file) => file.names.clone(),
        }
    }

    pub fn formats(&self) -> Vec<ColumnFormat> {
        match self {
            Self::Text(file) => file.formats().cloned().collect(),
            Self::Columnar(file, retyped) => {
                let settled = |own: ColumnFormat| {
                    let mut retyped = retyped.iter().flat_map(TextFile::formats);
                    retyped.find(|format| format.name == own.name.trim()).cloned().unwrap_or(own)
                };
                file.formats().map(settled).collect()
            }
        }
    }
}

impl Part<Arc<TextFile>> {
    /// Jobs that make batches of the part's own columns, of a size that suits a table of `width` columns.
    pub fn jobs(self, width: usize, wanted: Wanted) -> Stream<Job<RecordBatch>> {
        match self {
            Self::Text(file) => file.jobs(batch_rows(width), wanted),
            Self::Columnar(file, retyped) => {
                flat_map(file.clone().jobs(file.kept_columns(&wanted), batch_rows(width)), move |rows| {
                    once(match &retyped {
                        Some(retyped) => retyped.retype(&file, &rows).map(|batch| wanted.pick(batch)),
                        None => Ok(rows.batch),
                    })
                })
            }
        }
    }
}
