//! The sqllogictest files of `tests/sql`, on the tables beside them. Their expected rows are DuckDB's.
//!
//! Each query begins with a comment that says how it must be answered: `-- native`, `-- scans` for native scans under a
//! remainder that DataFusion runs, or `-- datafusion`. Its columns must have the types that preparing it foretells.

use std::path::{Path, PathBuf};

use ciss::{Cell, Database, LoadOptions, Parameters, QueryOptions};
use sqllogictest::{DB, DBOutput, DefaultColumnType, Runner};

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/sql").join(name)
}

/// A database in `folder` with the tables `ledger` and `policies`.
pub fn small_tables(folder: &Path) -> Database {
    let database = Database::open(folder).unwrap();
    for table in ["ledger.csv", "policies.csv"] {
        database.load_files(None, &[file(table)], &LoadOptions { seed: Some(1), ..Default::default() }).unwrap();
    }
    database
}

struct Session(ciss::Session);

impl DB for Session {
    type Error = ciss::Error;
    type ColumnType = DefaultColumnType;

    fn run(&mut self, sql: &str) -> ciss::Result<DBOutput<DefaultColumnType>> {
        let rounds = self.0.rounds(sql, &Parameters::NONE, &QueryOptions::default())?;
        let ciss::Explanation { answer, scans, on_datafusion, .. } = rounds.finish_explained()?;
        if answer.columns.is_empty() {
            return Ok(DBOutput::StatementComplete(0));
        }
        if !sql.contains("PIVOT") {
            let described: Vec<_> = self.0.prepare(sql)?.columns().iter().map(|column| column.kind.clone()).collect();
            let found: Vec<_> = answer.to_arrow()?.columns().iter().map(|column| column.data_type().clone()).collect();
            assert_eq!(described, found, "{sql}");
        }
        let way = match (on_datafusion, scans) {
            (false, _) => "-- native",
            (true, 0) => "-- datafusion",
            (true, _) => "-- scans",
        };
        assert_eq!(sql.lines().next(), Some(way), "{sql}");
        let text = |cell: Cell| match cell {
            Cell::Null => "NULL".to_owned(),
            Cell::Exact(text) if text.is_empty() => "(empty)".to_owned(),
            Cell::Exact(text) => text,
            Cell::Estimated { .. } => "(estimated)".to_owned(),
        };
        let row = |row: usize| answer.columns.iter().map(|column| text(column.cell(row))).collect();
        let types = vec![DefaultColumnType::Any; answer.columns.len()];
        Ok(DBOutput::Rows { types, rows: (0..answer.row_count()).map(row).collect() })
    }
}

fn run(script: &str) {
    let folder = tempfile::tempdir().unwrap();
    let database = small_tables(folder.path());
    let mut runner = Runner::new(|| std::future::ready(Ok(Session(database.session()))));
    runner.run_file(file(script)).unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn expressions() {
    run("expressions.slt");
}

#[test]
fn aggregates() {
    run("aggregates.slt");
}

#[test]
fn intervals() {
    run("intervals.slt");
}

#[test]
fn windows() {
    run("windows.slt");
}

#[test]
fn names_and_joins() {
    run("names_and_joins.slt");
}

#[test]
fn subqueries() {
    run("subqueries.slt");
}

#[test]
fn remainders() {
    run("remainders.slt");
}

#[test]
fn refusals() {
    run("refusals.slt");
}

#[test]
fn dashboards() {
    run("dashboards.slt");
}

#[test]
fn catalog() {
    run("catalog.slt");
}
