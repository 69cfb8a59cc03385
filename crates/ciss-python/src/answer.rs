//! Answers, and queries in progress.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use ciss::{OutputFile, Stop};
use ciss_show as show;
use pyo3::prelude::*;

use crate::errors::{exception, to_json};
use crate::signals::interruptible;
use crate::streams::{self, Stream};

/// The result of a query, or of one of its rounds.
#[pyclass(frozen, module = "ciss._ciss")]
pub struct Answer(pub ciss::Answer);

#[pymethods]
impl Answer {
    /// Reads what `packed` gave.
    #[new]
    fn new(py: Python<'_>, packed: &[u8]) -> PyResult<Self> {
        interruptible(py, || ciss::Answer::from_bytes(packed)).map(Self)
    }

    fn packed(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        interruptible(py, || self.0.to_bytes())
    }

    /// For each column, whether its bounds follow it in the stream.
    fn bounded(&self) -> Vec<bool> {
        self.0.columns.iter().map(|column| column.estimable && self.0.estimates_allowed).collect()
    }

    fn metadata(&self) -> String {
        self.0.metadata_json()
    }

    fn chart(&self, py: Python<'_>, x: Option<&str>, y: Vec<String>) -> PyResult<String> {
        interruptible(py, || self.0.chart_svg(x, &y))
    }

    /// Writes the rows to a file, and returns its warnings.
    fn write(&self, py: Python<'_>, path: PathBuf, force: bool) -> PyResult<Vec<String>> {
        interruptible(py, || {
            let rows = self.0.to_arrow()?;
            OutputFile::new(path, force)?.write(&rows.schema(), [Ok(rows)].into_iter())
        })
    }

    /// Each column's name, and whether it holds numbers.
    fn columns(&self) -> Vec<(&str, bool)> {
        self.0.columns.iter().map(|column| (column.name.as_str(), column.values.data_type().is_numeric())).collect()
    }

    fn row_count(&self) -> usize {
        self.0.row_count()
    }

    fn stop(&self) -> Option<&'static str> {
        self.0.stop.map(|stop| match stop {
            Stop::Tolerance => "tolerance",
            Stop::Exact => "exact",
            Stop::TimeLimit => "time_limit",
            Stop::Cancelled => "cancelled",
        })
    }

    fn method(&self) -> &str {
        self.0.method
    }

    fn confidence(&self) -> f64 {
        self.0.confidence.level()
    }

    fn rows_read(&self) -> u64 {
        self.0.rows_read
    }

    fn rows_total(&self) -> u64 {
        self.0.rows_total
    }

    fn elapsed_ms(&self) -> f64 {
        self.0.elapsed.as_secs_f64() * 1e3
    }

    /// Each table's name, version and seed.
    fn tables(&self) -> Vec<(&str, u64, u64)> {
        self.0.tables.iter().map(|table| (table.name.as_str(), table.version, table.seed)).collect()
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }

    /// A cell's value and bounds, unless it is NULL or not a number.
    fn estimate(&self, row: usize, column: usize) -> Option<(f64, f64, f64)> {
        self.0.estimate(row, column).map(|found| (found.value, found.low, found.high))
    }

    fn json(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| to_json(&self.0))
    }

    fn stream(&self, py: Python<'_>) -> PyResult<Stream> {
        let batch = py.detach(|| self.0.to_arrow()).map_err(exception)?;
        Ok(streams::export(batch.schema(), std::iter::once(Ok(batch))))
    }

    /// The first rows' cells as people read them.
    fn cells(&self, most_rows: usize) -> Vec<Vec<String>> {
        show::cells(&self.0, true, most_rows)
    }

    /// The same in aligned columns.
    fn text(&self, most_rows: usize) -> String {
        show::excerpt(&self.0, true, most_rows, usize::MAX).table
    }

    fn footer(&self) -> String {
        show::footer(&self.0)
    }
}

/// A query in progress.
#[pyclass(frozen, module = "ciss._ciss")]
pub struct Rounds(pub Mutex<ciss::Rounds>);

#[pymethods]
impl Rounds {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> PyResult<Option<Answer>> {
        let next = || self.0.lock().unwrap_or_else(PoisonError::into_inner).next().transpose();
        Ok(interruptible(py, next)?.map(Answer))
    }
}

/// The plot of these rounds' estimates and bounds.
#[pyfunction]
pub fn convergence_svg(py: Python<'_>, rounds: Vec<Py<Answer>>, truth: Option<f64>) -> PyResult<String> {
    let rounds: Vec<_> = rounds.iter().map(|round| round.get().0.clone()).collect();
    interruptible(py, || ciss::convergence_svg(&rounds, truth))
}
