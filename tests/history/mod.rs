//! Earlier versions, undo, tags and vacuum.

mod commands;
mod estimates;
mod large;
mod model;
mod sql;

use std::sync::Arc;
use std::time::Duration;

use ciss::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use ciss::{Database, LoadMode, LoadOptions, Receipt, Undo, UndoOptions, Vacuum, VacuumOptions};

/// A row of the table `t`.
#[derive(Debug, Clone, PartialEq)]
struct Entry {
    id: i64,
    month: i64,
    memo: String,
    amount: i64,
}

fn batch_of(entries: &[Entry]) -> RecordBatch {
    let numbers = |of: fn(&Entry) -> i64| Arc::new(Int64Array::from_iter_values(entries.iter().map(of))) as ArrayRef;
    let memos = Arc::new(StringArray::from_iter_values(entries.iter().map(|entry| &entry.memo)));
    RecordBatch::try_from_iter([
        ("id", numbers(|entry| entry.id)),
        ("month", numbers(|entry| entry.month)),
        ("memo", memos),
        ("amount", numbers(|entry| entry.amount)),
    ])
    .unwrap()
}

fn load(database: &Database, batch: RecordBatch, mode: LoadMode, seed: u64) -> Receipt {
    let options = LoadOptions { seed: Some(seed), measures: vec!["amount".into()], ..LoadOptions::mode(mode) };
    database.load("t", batch.schema(), [Ok(batch)], &options).unwrap()
}

pub fn undo(database: &Database, version: u64) -> ciss::Result<Undo> {
    database.undo("t", &UndoOptions { version: Some(version), ..UndoOptions::default() })
}

/// Erases all but the latest version and the tagged ones.
pub fn vacuum(database: &Database) -> ciss::Result<Vacuum> {
    database.vacuum("t", &VacuumOptions { keep: Duration::ZERO, ..VacuumOptions::default() })
}

/// Whether any file of the table `t` has this text in it.
fn is_stored(database: &std::path::Path, text: &str) -> bool {
    let mut files =
        std::fs::read_dir(database.join("t")).unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
    files.any(|bytes| bytes.windows(text.len()).any(|window| window == text.as_bytes()))
}
