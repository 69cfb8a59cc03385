//! Prepared statements.

use pyo3::prelude::*;

use crate::answer::{Answer, Rounds};
use crate::options::Accuracy;
use crate::parameters;
use crate::signals::interruptible;

/// A statement that has been checked against its tables.
#[pyclass(frozen, module = "ciss._ciss")]
pub struct Prepared(pub ciss::Prepared);

#[pymethods]
impl Prepared {
    fn parameters(&self) -> Vec<&str> {
        self.0.parameters().iter().map(|parameter| parameter.name.as_str()).collect()
    }

    fn columns(&self) -> Vec<&str> {
        self.0.column_names().collect()
    }

    fn query(&self, params: &Bound<'_, PyAny>, accuracy: Accuracy) -> PyResult<Answer> {
        let values = parameters::read(params)?;
        interruptible(params.py(), || self.0.query_with(&values, &accuracy.options()?)).map(Answer)
    }

    fn rounds(&self, params: &Bound<'_, PyAny>, accuracy: Accuracy) -> PyResult<Rounds> {
        let values = parameters::read(params)?;
        let rounds = interruptible(params.py(), || self.0.rounds_with(&values, &accuracy.options()?))?;
        Ok(Rounds(rounds.into()))
    }
}
