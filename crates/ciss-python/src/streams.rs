//! Rows to and from other libraries, through Arrow's PyCapsule interface.

use arrow_pyarrow::{FromPyArrow, PyArrowType};
use ciss::arrow::array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use ciss::arrow::datatypes::SchemaRef;
use ciss::arrow::error::ArrowError;
use ciss::arrow::ffi_stream::RecordBatchStreamReader;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::errors::InputError;

/// A `pyarrow.RecordBatchReader`.
pub type Stream = PyArrowType<Box<dyn RecordBatchReader + Send>>;

/// Takes over the stream of an object that has `__arrow_c_stream__`.
pub fn import(source: &Bound<'_, PyAny>) -> PyResult<RecordBatchStreamReader> {
    let py = source.py();
    RecordBatchStreamReader::from_pyarrow_bound(source).map_err(|error| {
        // Any other kind of error is the source's own.
        if !error.value(py).is_exact_instance_of::<PyValueError>() {
            return error;
        }
        let refusal =
            InputError::new_err(format!("the source is not a table that Arrow can read: {}", error.value(py)));
        refusal.set_cause(py, Some(error));
        refusal
    })
}

/// Batches that Python can read once.
pub fn export(schema: SchemaRef, batches: impl Iterator<Item = ciss::Result<RecordBatch>> + Send + 'static) -> Stream {
    let batches = batches.map(|batch| batch.map_err(|error| ArrowError::ExternalError(error.into())));
    PyArrowType(Box::new(RecordBatchIterator::new(batches, schema)))
}
