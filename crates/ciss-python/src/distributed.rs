//! What `ciss.spark` stands on. Plans, parts and splits travel between processes as JSON.

use ciss::arrow::array::RecordBatchReader;
use ciss::{LoadPart, LoadPlan, Split};
use pyo3::prelude::*;

use crate::database::{Database, Report, receipt};
use crate::errors::{from_json, to_json};
use crate::options::Loading;
use crate::signals::{control, interruptible};
use crate::streams::{self, Stream};

/// Plans a load of rows that have the columns of `like`.
#[pyfunction]
pub fn plan_load(database: &Database, table: &str, like: &Bound<'_, PyAny>, loading: Loading) -> PyResult<String> {
    let schema = streams::import(like)?.schema();
    to_json(&interruptible(like.py(), || database.0.plan_load(table, &schema, &loading.options()?))?)
}

/// Writes one partition's rows.
#[pyfunction]
pub fn write_part(database: &Database, plan: &str, partition: u64, source: &Bound<'_, PyAny>) -> PyResult<String> {
    let plan: LoadPlan = from_json(plan)?;
    let rows = streams::import(source)?;
    to_json(&interruptible(source.py(), || database.0.write_part(&plan, partition, rows, &control()))?)
}

/// Commits one part of each partition.
#[pyfunction]
pub fn commit_parts(py: Python<'_>, database: &Database, plan: &str, parts: Vec<String>) -> PyResult<Report> {
    let plan: LoadPlan = from_json(plan)?;
    let parts = parts.iter().map(|part| from_json(part)).collect::<PyResult<Vec<LoadPart>>>()?;
    receipt(&interruptible(py, || database.0.commit_parts(&plan, &parts, &control()))?)
}

/// Deletes what a load wrote and did not commit.
#[pyfunction]
pub fn abandon_load(py: Python<'_>, database: &Database, plan: &str) -> PyResult<()> {
    let plan: LoadPlan = from_json(plan)?;
    interruptible(py, || database.0.abandon_load(&plan, &control()))
}

/// Divides a table into splits of about `rows` rows.
#[pyfunction]
pub fn split_table(py: Python<'_>, database: &Database, table: &str, rows: &str) -> PyResult<Vec<String>> {
    let split = || database.0.split_table(table, ciss::parse_count(rows)?.try_into().unwrap_or(usize::MAX));
    interruptible(py, split)?.iter().map(to_json).collect()
}

/// The rows of a split that meet a condition, and how many rows the blocks that were not skipped have.
#[pyfunction]
pub fn read_split(
    py: Python<'_>,
    database: &Database,
    split: &str,
    columns: Vec<String>,
    condition: Option<&str>,
) -> PyResult<(Stream, u64)> {
    let split: Split = from_json(split)?;
    let rows = interruptible(py, || database.0.read_split(&split, &columns, condition))?;
    let rows_read = rows.rows_read();
    Ok((streams::export(rows.schema(), rows), rows_read))
}
