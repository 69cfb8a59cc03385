//! Rows to and from other libraries, through Arrow's PyCapsule interface.

use std::ffi::CStr;
use std::sync::{Mutex, PoisonError};

use ciss::arrow::array::{RecordBatch, RecordBatchIterator};
use ciss::arrow::datatypes::SchemaRef;
use ciss::arrow::error::ArrowError;
use ciss::arrow::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::{InputError, OptionError};

const CAPSULE_NAME: &CStr = c"arrow_array_stream";

/// Takes over the stream of an object that has `__arrow_c_stream__`.
pub fn import(source: &Bound<'_, PyAny>) -> PyResult<RecordBatchStreamReader> {
    let capsule = source.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let pointer = capsule.pointer_checked(Some(CAPSULE_NAME))?;
    // SAFETY: the interface promises that a capsule of this name holds an `ArrowArrayStream`, and the capsule lives
    // until this function returns. The stream is moved out, which leaves a released one for its destructor.
    #[allow(unsafe_code)]
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
    // The producer may need the GIL on threads of its own.
    let reader = source.py().detach(|| RecordBatchStreamReader::try_new(stream));
    reader.map_err(|error| InputError::new_err(format!("the source is not a table of named columns: {error}")))
}

/// A capsule with a stream of these batches.
fn export<'py>(
    py: Python<'py>,
    schema: SchemaRef,
    batches: impl Iterator<Item = ciss::Result<RecordBatch>> + Send + 'static,
) -> PyResult<Bound<'py, PyCapsule>> {
    let batches = batches.map(|batch| batch.map_err(|error| ArrowError::ExternalError(error.into())));
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches, schema)));
    PyCapsule::new_with_value(py, stream, CAPSULE_NAME)
}

type Batches = Box<dyn Iterator<Item = ciss::Result<RecordBatch>> + Send>;

/// Batches that can be read once.
#[pyclass(frozen, module = "ciss._ciss")]
pub struct Stream {
    schema: SchemaRef,
    batches: Mutex<Option<Batches>>,
}

impl Stream {
    pub fn new(schema: SchemaRef, batches: impl Iterator<Item = ciss::Result<RecordBatch>> + Send + 'static) -> Self {
        Self { schema, batches: Mutex::new(Some(Box::new(batches))) }
    }
}

#[pymethods]
impl Stream {
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The interface lets a producer keep to its own schema.
        drop(requested_schema);
        let batches = self.batches.lock().unwrap_or_else(PoisonError::into_inner).take();
        export(py, self.schema.clone(), batches.ok_or_else(|| OptionError::new_err("the stream has been read"))?)
    }
}
