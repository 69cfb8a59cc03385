//! Turns folders and patterns into a list of files.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{
    error::{IngestError, Result},
    names::listed,
    source::extension,
};

const DATA_EXTENSIONS: &str = "csv tsv tab psv jsonl ndjson json parquet pq arrow arrows feather ipc xlsx xlsm";
const MAX_DEPTH: usize = 32;

/// The files that `paths` name, in order. Files of a folder that are passed over are added to `warnings`.
pub(crate) fn expand(paths: &[PathBuf], warnings: &mut Vec<String>) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let name = path.display().to_string();
        let before = files.len();
        let matches =
            if !path.exists() && name.contains(['*', '?', '[']) { matches(&name)? } else { vec![path.clone()] };
        for path in matches {
            if path.is_dir() && path != Path::new("-") {
                walk(&path, 0, &mut files, warnings)?;
            } else {
                files.push(path);
            }
        }
        if files.len() == before {
            return Err(IngestError::file(&name, "found no CSV, TSV, JSON Lines, Parquet, Arrow or xlsx file there"));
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
    found.map(|path| path.map_err(|error| IngestError::file(pattern, error.to_string()))).collect()
}

fn walk(folder: &Path, depth: usize, files: &mut Vec<PathBuf>, warnings: &mut Vec<String>) -> Result<()> {
    let name = folder.display().to_string();
    if depth > MAX_DEPTH {
        return Err(IngestError::file(&name, format!("is over {MAX_DEPTH} folders deep; is there a loop of links?")));
    }
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(|cause| IngestError::io(&name, cause))?;
    if ["_delta_log", "metadata/version-hint.text", ".hoodie"].iter().any(|log| folder.join(log).exists()) {
        let problem = "this is a Delta, Iceberg or Hudi table, whose files include deleted rows; export it as Parquet";
        return Err(IngestError::file(&name, problem));
    }
    entries.sort();
    for path in entries {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_data = listed(DATA_EXTENSIONS, &extension(&path));
        // Hidden files, Excel's lock files, and Spark's markers and work folders.
        if file_name.starts_with('.') || file_name.starts_with("~$") || file_name.starts_with('_') && !is_data {
            continue;
        }
        if path.is_dir() {
            walk(&path, depth + 1, files, warnings)?;
        } else if is_data {
            files.push(path);
        } else {
            warnings.push(format!("{}: passed over because of its extension; name it to load it", path.display()));
        }
    }
    Ok(())
}
