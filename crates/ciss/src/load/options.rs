//! What a load may ask for.

use ciss_ingest::{ControlTotal, ReadOptions};
use serde::{Deserialize, Serialize};

use crate::Control;

/// What a load does to a table of its name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoadMode {
    /// There must be none.
    #[default]
    Create,
    /// Adds to it. It must exist.
    Append,
    /// Adds to it, or creates it.
    CreateOrAppend,
    /// Takes its place, if it exists. Its earlier versions stay.
    Replace,
    /// Swaps its rows that meet this SQL condition for the new ones, which must all meet it.
    ReplaceWhere(String),
}

impl LoadMode {
    /// Whether the rows are added to those of a table that exists, and none is removed.
    pub(super) fn appends(&self) -> bool {
        matches!(self, Self::Append | Self::CreateOrAppend)
    }

    /// The condition, if it is a restatement.
    pub(super) fn condition(&self) -> Option<&str> {
        match self {
            Self::ReplaceWhere(condition) => Some(condition),
            _ => None,
        }
    }
}

/// How rows are loaded. The layout's options apply to a new table; an existing one refuses any that differ.
#[derive(Debug, Clone, Default)]
pub struct LoadOptions {
    /// What happens to an existing table.
    pub mode: LoadMode,
    /// The columns that will be summed. Without any, the money column is picked.
    pub measures: Vec<String>,
    /// The columns that layers are sorted by. Without any, few-valued ones and a date are picked.
    pub cluster_by: Vec<String>,
    /// The columns that get an index, for `=` and `IN` on those that layers are not sorted by.
    pub indexes: Vec<String>,
    /// The values at which strata are cut, besides zero. Without any, the powers of two.
    pub bounds: Vec<f64>,
    /// The seed of the sample; drawn at random if not given.
    pub seed: Option<u64>,
    /// How files are read.
    pub read: ReadOptions,
    /// Commits only if the input has this many rows.
    pub expect_rows: Option<u64>,
    /// Commits only if the input's first measure adds up to this.
    pub expect_total: Option<ControlTotal>,
    /// Loads a file even if one with the same content has been.
    pub allow_duplicate: bool,
    /// Why the load is made, for the history.
    pub message: Option<String>,
    /// Reads and checks everything, and changes nothing.
    pub dry_run: bool,
    /// Progress and cancellation.
    pub control: Control,
}

impl LoadOptions {
    /// The default options in this mode.
    pub fn mode(mode: LoadMode) -> Self {
        Self { mode, ..Self::default() }
    }
}
