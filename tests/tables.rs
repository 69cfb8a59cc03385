//! What the tests of loading and keeping tables share.

use std::fs;
use std::path::Path;

use ciss::arrow::util::display::{ArrayFormatter, FormatOptions};
use ciss::{Database, LoadMode, LoadOptions, QueryOptions, Receipt};
use ciss_synth::{Ledger, Shape};
use tempfile::TempDir;

/// An exact answer's rows as text, sorted.
pub fn answer(database: &Database, sql: &str) -> ciss::Result<Vec<String>> {
    let batch = database.query(sql, &QueryOptions::default())?.to_arrow()?;
    let options = FormatOptions::new().with_null("NULL");
    let columns = batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options));
    let columns = columns.collect::<Result<Vec<_>, _>>()?;
    let cells = |row| columns.iter().map(move |column| column.value(row).try_to_string());
    let rows = (0..batch.num_rows()).map(|row| Ok(cells(row).collect::<Result<Vec<_>, _>>()?.join("|")));
    let mut rows = rows.collect::<ciss::Result<Vec<_>>>()?;
    rows.sort();
    Ok(rows)
}

/// The same, from the database `db` in a folder.
pub fn answer_in(folder: &Path, sql: &str) -> Vec<String> {
    answer(&Database::open(folder.join("db")).unwrap(), sql).unwrap()
}

/// Loads a synthetic ledger into the table `t`.
pub fn load_ledger(database: &Database, mode: LoadMode, rows: u64, seed: u64) -> ciss::Result<Receipt> {
    let ledger = Ledger { rows, seed, shape: Shape::LogNormal };
    let options = LoadOptions { seed: Some(1), ..LoadOptions::mode(mode) };
    database.load("t", Ledger::schema(), ledger.batches().map(Ok), &options)
}

/// A new folder with these text files in it.
pub fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

/// The sorted names in a folder, if it exists.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// A copy of a database.
pub fn copy_of(database: &Path) -> TempDir {
    let copy = tempfile::tempdir().unwrap();
    for folder in names_in(database) {
        fs::create_dir(copy.path().join(&folder)).unwrap();
        for name in names_in(&database.join(&folder)) {
            fs::copy(database.join(&folder).join(&name), copy.path().join(&folder).join(name)).unwrap();
        }
    }
    copy
}
