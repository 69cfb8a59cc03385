//! The report of a load.

use ciss_ingest::FileReport;
use serde::Serialize;

use crate::{ColumnInfo, Commit, MeasureTotal};

/// What a load did, or in a dry run would do.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Receipt {
    /// The table.
    pub table: String,
    /// The rows loaded.
    pub rows: u64,
    /// Each measure, with its sum over those rows.
    pub measures: Vec<MeasureTotal>,
    /// The table's columns.
    pub columns: Vec<ColumnInfo>,
    /// The columns that its layers are sorted by.
    pub cluster_by: Vec<String>,
    /// The columns that have an index.
    pub indexes: Vec<String>,
    /// The seed of its sample.
    pub seed: u64,
    /// Each file, with the lines left out and its own totals.
    pub files: Vec<FileReport>,
    /// What deserves a look.
    pub warnings: Vec<String>,
    /// The rows that the new ones replaced.
    pub rows_removed: u64,
    /// Each measure's sum over those, if a condition chose them.
    pub removed: Vec<MeasureTotal>,
    /// The table's last commit before, if it had one.
    pub previous: Option<Commit>,
    /// The commit, unless it was a dry run.
    pub commit: Option<Commit>,
}

impl Receipt {
    /// The same, with the hints in its warnings and reasons as a front end writes them.
    #[must_use]
    pub fn spelled(mut self, speller: crate::Speller) -> Self {
        let reasons = self.files.iter_mut().flat_map(|file| &mut file.left_out).map(|gap| &mut gap.reason);
        for text in reasons.chain(&mut self.warnings) {
            *text = crate::spell_hints(text, speller);
        }
        self
    }
}
