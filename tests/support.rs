//! What the tests share.

use std::path::{Path, PathBuf};
use std::process::Command;

use ciss::{Answer, Database, LoadOptions};
use ciss_synth::{Ledger, Shape};

/// How a run of the binary ended.
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// The `ciss` binary, to be run in `folder`.
pub fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ciss"));
    command.current_dir(folder).args(arguments);
    command
}

pub fn run(folder: &Path, arguments: &[&str]) -> Run {
    let output = command(folder, arguments).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { status: output.status.code(), stdout, stderr }
}

/// The standard output of a run that must succeed.
pub fn succeed(folder: &Path, arguments: &[&str]) -> String {
    let run = run(folder, arguments);
    assert_eq!(run.status, Some(0), "{arguments:?}: {}", run.stderr);
    run.stdout
}

/// A file among the real tables.
pub fn real_data(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("CISS_TEST_DATA").expect("CISS_TEST_DATA names the folder of real tables")).join(path)
}

/// A database in memory with a generated `ledger`, which has an index on `entry_id`.
pub fn ledger_in_memory(rows: u64, seed: u64) -> Database {
    let database = Database::open(":memory:").unwrap();
    let ledger = Ledger { rows, seed: 3, shape: Shape::LogNormal };
    let options = LoadOptions { seed: Some(seed), indexes: vec!["entry_id".into()], ..LoadOptions::default() };
    database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &options).unwrap();
    database
}

/// An answer's rows as JSON.
pub fn rows_of(answer: &Answer) -> serde_json::Value {
    serde_json::to_value(answer).unwrap()["rows"].take()
}
