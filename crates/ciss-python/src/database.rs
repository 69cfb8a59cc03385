//! The handle on a database.

use std::path::PathBuf;
use std::time::Duration;

use ciss::arrow::array::RecordBatchReader;
use ciss::{Error, Recluster, Settings, TagOptions, UndoOptions, VacuumOptions};
use ciss_show as show;
use pyo3::prelude::*;

use crate::answer::{Answer, Rounds};
use crate::errors::{as_keyword, exception, to_json};
use crate::options::{self, Accuracy, Loading};
use crate::parameters;
use crate::prepared::Prepared;
use crate::signals::{control, interruptible};
use crate::streams::{self, Stream};

const MAX_THREADS: usize = 1024;

/// A report as JSON, and in words.
pub type Report = (String, String);

pub fn receipt(receipt: &ciss::Receipt) -> PyResult<Report> {
    let receipt = receipt.clone().spelled(as_keyword);
    Ok((to_json(&receipt)?, show::receipt(&receipt, as_keyword)))
}

/// A directory or bucket of tables.
#[pyclass(frozen, module = "ciss._ciss")]
pub struct Database(pub ciss::Database);

#[pymethods]
impl Database {
    #[new]
    #[pyo3(signature = (path, threads = None, memory = None, user = None, writer_patience = None))]
    fn new(
        py: Python<'_>,
        path: PathBuf,
        threads: Option<i64>,
        memory: Option<String>,
        user: Option<String>,
        writer_patience: Option<Duration>,
    ) -> PyResult<Self> {
        interruptible(py, || {
            let mut settings = Settings { user, ..Settings::default() };
            if let Some(asked) = threads {
                let allowed = usize::try_from(asked).ok().filter(|threads| (1..=MAX_THREADS).contains(threads));
                settings.threads = allowed
                    .ok_or_else(|| Error::Invalid(format!("threads must be from 1 to {MAX_THREADS}, not {asked}")))?;
            }
            if let Some(bytes) = memory {
                settings.memory = ciss::parse_count(&bytes)?.try_into().unwrap_or(usize::MAX);
            }
            settings.writer_patience = writer_patience.unwrap_or(settings.writer_patience);
            ciss::Database::open_with(path, settings).map(Self)
        })
    }

    fn query(&self, sql: &str, params: &Bound<'_, PyAny>, accuracy: Accuracy) -> PyResult<Answer> {
        let values = parameters::read(params)?;
        interruptible(params.py(), || self.0.query_with(sql, &values, &accuracy.options()?)).map(Answer)
    }

    fn rounds(&self, sql: &str, params: &Bound<'_, PyAny>, accuracy: Accuracy) -> PyResult<Rounds> {
        let values = parameters::read(params)?;
        let rounds = interruptible(params.py(), || self.0.rounds_with(sql, &values, &accuracy.options()?))?;
        Ok(Rounds(rounds.into()))
    }

    fn explain(&self, sql: &str, params: &Bound<'_, PyAny>, accuracy: Accuracy) -> PyResult<Report> {
        let values = parameters::read(params)?;
        let explanation = interruptible(params.py(), || self.0.explain_with(sql, &values, &accuracy.options()?))?;
        Ok((to_json(&explanation)?, show::explanation(&explanation)))
    }

    fn prepare(&self, py: Python<'_>, sql: &str) -> PyResult<Prepared> {
        interruptible(py, || self.0.prepare(sql)).map(Prepared)
    }

    fn load_files(&self, py: Python<'_>, table: &str, paths: Vec<PathBuf>, loading: Loading) -> PyResult<Report> {
        receipt(&interruptible(py, || self.0.load_files(Some(table), &paths, &loading.options()?))?)
    }

    fn load_stream(&self, table: &str, source: &Bound<'_, PyAny>, loading: Loading) -> PyResult<Report> {
        // A stream may be readable only once, so a wrong option must not use it up.
        let options = loading.options().map_err(exception)?;
        let rows = streams::import(source)?;
        receipt(&interruptible(source.py(), || self.0.load(table, rows.schema(), rows, &options))?)
    }

    fn register_stream(&self, name: &str, source: &Bound<'_, PyAny>, loading: Loading) -> PyResult<Vec<String>> {
        let options = loading.options().map_err(exception)?;
        let rows = streams::import(source)?;
        let receipt = interruptible(source.py(), || self.0.register(name, rows.schema(), rows, &options))?;
        Ok(receipt.spelled(as_keyword).warnings)
    }

    fn register_files(
        &self,
        py: Python<'_>,
        name: &str,
        paths: Vec<PathBuf>,
        loading: Loading,
    ) -> PyResult<Vec<String>> {
        let report = interruptible(py, || self.0.register_files(Some(name), &paths, &loading.options()?.read))?;
        Ok(report.warnings.iter().map(|warning| ciss::spell_hints(warning, as_keyword)).collect())
    }

    fn unregister(&self, name: &str) -> PyResult<()> {
        self.0.unregister(name).map_err(exception)
    }

    fn save_view(&self, py: Python<'_>, name: &str, sql: &str) -> PyResult<()> {
        interruptible(py, || self.0.save_view(name, sql))
    }

    fn drop_view(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        interruptible(py, || self.0.drop_view(name))
    }

    fn views(&self, py: Python<'_>) -> PyResult<Vec<(String, String)>> {
        let views = interruptible(py, || match self.0.views() {
            Err(Error::NoDatabase(_)) => Ok(Vec::new()),
            views => views,
        })?;
        Ok(views.into_iter().map(|view| (view.name, view.sql.to_string())).collect())
    }

    fn tables(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        interruptible(py, || match self.0.table_names() {
            Err(Error::NoDatabase(_)) => Ok(Vec::new()),
            names => names,
        })
    }

    fn info(&self, py: Python<'_>, table: &str) -> PyResult<Report> {
        let info = interruptible(py, || self.0.table_info(table))?;
        Ok((to_json(&info)?, show::table(&info, false, as_keyword)))
    }

    /// A stream with a table's columns and no rows.
    fn schema(&self, py: Python<'_>, table: &str) -> PyResult<Stream> {
        Ok(streams::export(interruptible(py, || self.0.table_schema(table))?, std::iter::empty()))
    }

    fn verify(&self, py: Python<'_>, table: &str) -> PyResult<()> {
        interruptible(py, || self.0.verify(table, &control()))
    }

    fn compact(&self, py: Python<'_>, table: &str, options: options::Compacting) -> PyResult<Report> {
        let for_queries = options.recluster() == Some(Recluster::ForQueries);
        let done = interruptible(py, || self.0.compact(table, &options.options(control())?))?;
        Ok((to_json(&done)?, show::compaction(&done, for_queries, as_keyword)))
    }

    fn export(&self, py: Python<'_>, table: &str, path: PathBuf, force: bool) -> PyResult<u64> {
        interruptible(py, || self.0.export(table, path, force, &control()))
    }

    fn drop(&self, py: Python<'_>, table: &str, force: bool) -> PyResult<()> {
        interruptible(py, || if force { self.0.force_drop_table(table) } else { self.0.drop_table(table) })
    }

    fn history(&self, py: Python<'_>, table: &str, limit: Option<String>, before: Option<String>) -> PyResult<Report> {
        let list = interruptible(py, || {
            let limit = options::count(limit)?.map(|limit| limit.try_into().unwrap_or(usize::MAX));
            self.0.versions(table, limit, options::count(before)?)
        })?;
        Ok((to_json(&list)?, show::versions(&list)))
    }

    fn version(&self, py: Python<'_>, table: &str, version: &str) -> PyResult<Report> {
        let found = interruptible(py, || self.0.version(table, ciss::parse_count(version)?))?;
        Ok((to_json(&found)?, show::version(&found)))
    }

    fn undo(&self, py: Python<'_>, table: &str, version: Option<String>, message: Option<String>) -> PyResult<Report> {
        let done = interruptible(py, || {
            self.0.undo(table, &UndoOptions { version: options::count(version)?, message, control: control() })
        })?;
        Ok((to_json(&done)?, show::undo(&done)))
    }

    fn tag(
        &self,
        py: Python<'_>,
        table: &str,
        name: &str,
        version: Option<String>,
        message: Option<String>,
    ) -> PyResult<Report> {
        let tag = interruptible(py, || {
            self.0.tag(table, name, &TagOptions { version: options::count(version)?, message, control: control() })
        })?;
        Ok((to_json(&tag)?, show::tag(&tag, table, false)))
    }

    fn untag(&self, py: Python<'_>, table: &str, name: &str) -> PyResult<Report> {
        let tag = interruptible(py, || self.0.untag(table, name))?;
        Ok((to_json(&tag)?, show::tag(&tag, table, true)))
    }

    fn vacuum(&self, py: Python<'_>, table: &str, keep: &str, message: Option<String>) -> PyResult<Report> {
        let done = interruptible(py, || {
            self.0.vacuum(table, &VacuumOptions { keep: ciss::parse_retention(keep)?, message, control: control() })
        })?;
        Ok((to_json(&done)?, show::vacuum(&done)))
    }
}
