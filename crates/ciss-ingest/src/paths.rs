//! Turns folders and patterns into a list of files.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{
    FileFormat,
    error::{IngestError, Result},
    lakes::Lakes,
    names::listed,
    source::{Source, extension},
};

const DATA_EXTENSIONS: &str =
    "csv tsv tab psv jsonl ndjson json parquet pq arrow arrows feather ipc xlsx xlsm xlsb xls ods";
const MAX_DEPTH: usize = 32;

/// The files that `paths` name, in order. Files of a folder that are passed over are added to `warnings`.
pub(crate) fn expand(paths: &[PathBuf], warnings: &mut Vec<String>) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut lakes = Lakes::default();
    for path in paths {
        let name = path.display().to_string();
        let before = files.len();
        let matches =
            if !path.exists() && name.contains(['*', '?', '[']) { matches(&name)? } else { vec![path.clone()] };
        for path in matches {
            if path.is_dir() && path != Path::new("-") {
                walk(&path, 0, &mut files, &mut lakes, warnings)?;
            } else {
                lakes.refuse(&path)?;
                files.push(path);
            }
        }
        if files.len() == before {
            return Err(IngestError::file(
                &name,
                "found no CSV, TSV, JSON Lines, Parquet, Arrow or workbook file there",
            ));
        }
    }
    if files.is_empty() {
        return Err(IngestError::Option("no file was given to load".into()));
    }
    Ok(files)
}

fn matches(pattern: &str) -> Result<Vec<PathBuf>> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let found = glob::glob_with(pattern, options).map_err(|error| IngestError::file(pattern, error.to_string()))?;
    let found = found.filter(|path| !path.as_ref().is_ok_and(|path| is_by_product(path)));
    found.map(|path| path.map_err(|error| IngestError::file(pattern, error.to_string()))).collect()
}

fn walk(
    folder: &Path,
    depth: usize,
    files: &mut Vec<PathBuf>,
    lakes: &mut Lakes,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let name = folder.display().to_string();
    if depth > MAX_DEPTH {
        return Err(IngestError::file(&name, format!("is over {MAX_DEPTH} folders deep; is there a loop of links?")));
    }
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(|cause| IngestError::io(&name, cause))?;
    lakes.refuse(folder)?;
    entries.sort();
    for path in entries.into_iter().filter(|path| !is_by_product(path)) {
        if path.is_dir() {
            walk(&path, depth + 1, files, lakes, warnings)?;
        } else if is_data(&path)? {
            files.push(path);
        } else {
            warnings.push(format!("{}: passed over because of its extension; name it to load it", path.display()));
        }
    }
    Ok(())
}

/// Whether this is a hidden file, one of Excel's lock files, or one of Spark's markers and work folders.
fn is_by_product(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_marker = name.starts_with('_') && !name.contains('=') && !listed(DATA_EXTENSIONS, &extension(path));
    name.starts_with('.') || name.starts_with("~$") || is_marker
}

/// Hive and Trino give their files no extension, but number them.
fn is_data(path: &Path) -> Result<bool> {
    let extension = extension(path);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if listed(DATA_EXTENSIONS, &extension) || extension.is_empty() && name.contains(|c: char| c.is_ascii_digit()) {
        return Ok(true);
    }
    let may_be_unmarked = extension.is_empty() || extension == "snappy" || extension.contains(char::is_numeric);
    if !may_be_unmarked || !path.is_file() {
        return Ok(false);
    }
    Ok(matches!(Source::open(path)?.marked_format()?, Some(FileFormat::Parquet | FileFormat::Arrow)))
}
