//! Delta, Iceberg and Hudi tables, whose folders keep the files of deleted rows.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use crate::error::{IngestError, Result};

/// Remembers the folders that are known to lie in no such table.
#[derive(Default)]
pub(crate) struct Lakes {
    outside: HashSet<PathBuf>,
}

impl Lakes {
    /// Refuses a file or folder that is such a table or lies in one.
    pub fn refuse(&mut self, path: &Path) -> Result<()> {
        // A path that cannot be resolved is a pipe, or fails when it is opened.
        let Ok(resolved) = path.canonicalize() else { return Ok(()) };
        for folder in resolved.ancestors().skip(usize::from(!resolved.is_dir())) {
            if !self.outside.insert(folder.to_owned()) {
                break;
            }
            if let Some(LakeTable { kind, in_python }) = table_at(folder) {
                let root = folder.display().to_string();
                let problem = format!(
                    "{root} holds {kind} table, whose files include deleted rows; load it through its own reader, \
                     in Python with db.load(\"t\", {in_python}), or in Spark with df.write.format(\"ciss\")"
                );
                return Err(IngestError::file(&path.display().to_string(), problem));
            }
        }
        Ok(())
    }
}

struct LakeTable {
    /// With its article.
    kind: &'static str,
    /// A Python expression for its rows.
    in_python: &'static str,
}

/// The table whose root this folder is.
fn table_at(folder: &Path) -> Option<LakeTable> {
    let is_iceberg_metadata = |name: &str| {
        let is_numbered = name.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
        is_numbered && name.contains(".metadata.json") || name == "version-hint.text"
    };
    let mut metadata = fs::read_dir(folder.join("metadata")).into_iter().flatten().flatten();
    if folder.join("_delta_log").is_dir() {
        Some(LakeTable {
            kind: "a Delta",
            in_python: "deltalake.DeltaTable(path).to_pyarrow_dataset().scanner().to_reader()",
        })
    } else if metadata.any(|entry| is_iceberg_metadata(&entry.file_name().to_string_lossy())) {
        Some(LakeTable { kind: "an Iceberg", in_python: "catalog.load_table(name).scan().to_arrow_batch_reader()" })
    } else if folder.join(".hoodie").is_dir() {
        Some(LakeTable { kind: "a Hudi", in_python: "spark.read.format(\"hudi\").load(path).toArrow()" })
    } else {
        None
    }
}
