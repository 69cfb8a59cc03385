//! Tests of whole files, through the public interface.

mod doubts;
mod files;
mod fuzz;
mod reports;
mod rows;
mod samples;
mod summaries;
mod typed;
mod values;
#[cfg(feature = "workbooks")]
mod workbooks;

use std::path::PathBuf;

use arrow::{
    array::RecordBatch,
    util::display::{ArrayFormatter, FormatOptions},
};
use tempfile::TempDir;

use crate::{IngestError, Input, ReadOptions, Report};

/// Everything that an input gave.
#[derive(Debug)]
struct Loaded {
    report: Report,
    batches: Vec<RecordBatch>,
}

impl Loaded {
    /// A column's values as text.
    fn column(&self, name: &str) -> Vec<String> {
        let options = FormatOptions::new().with_null("NULL");
        let mut values = Vec::new();
        for batch in &self.batches {
            let column = batch.column_by_name(name).unwrap_or_else(|| panic!("no {name} in {:?}", self.report.columns));
            let formatter = ArrayFormatter::try_new(column, &options).unwrap();
            values.extend((0..column.len()).map(|row| formatter.value(row).to_string()));
        }
        values
    }

    fn types(&self) -> Vec<String> {
        self.report.columns.iter().map(|column| format!("{} {}", column.name, column.data_type)).collect()
    }

    /// The first line and reason of each run that was left out of the first file, other than blank ones.
    fn left_out(&self) -> Vec<(u64, &str)> {
        let runs = self.report.files[0].left_out.iter().map(|run| (run.line, run.reason.as_str()));
        runs.filter(|(_, reason)| *reason != "blank").collect()
    }
}

fn load(paths: &[PathBuf], options: &ReadOptions) -> Result<Loaded, IngestError> {
    let input = Input::open(paths, options)?;
    let batches: Vec<RecordBatch> = input.batches().collect::<Result<_, _>>()?;
    assert_eq!(batches.iter().map(RecordBatch::num_rows).sum::<usize>() as u64, input.report().rows);
    Ok(Loaded { report: input.report().clone(), batches })
}

/// Writes files into a new folder, and returns their paths.
fn write(files: &[(&str, &[u8])]) -> (TempDir, Vec<PathBuf>) {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = files.iter().map(|(name, _)| folder.path().join(name)).collect();
    for (path, (_, bytes)) in paths.iter().zip(files) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    (folder, paths)
}

fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Loaded, IngestError> {
    let (_folder, paths) = write(&[("input", bytes.as_ref())]);
    load(&paths, options)
}

#[track_caller]
fn read(bytes: impl AsRef<[u8]>) -> Loaded {
    read_with(bytes, &ReadOptions::default()).unwrap()
}

/// A message as the command gives it.
fn with_flags(error: &IngestError) -> String {
    crate::spell_hints(&error.to_string(), |hint| hint.as_flag())
}

/// Asserts that `outcome` is a refusal whose message has all of `parts`.
#[track_caller]
fn assert_says<T: std::fmt::Debug>(outcome: Result<T, IngestError>, parts: &[&str]) {
    let message = with_flags(&outcome.unwrap_err());
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, parts: &[&str]) {
    assert_says(read_with(bytes, &ReadOptions::default()), parts);
}
