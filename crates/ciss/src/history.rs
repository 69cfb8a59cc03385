//! What a table remembers of its loads.

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::{cast, sum, sum_checked};
use arrow::datatypes::{DataType, Decimal128Type, DecimalType, Float64Type};
use ciss_block_store::{Manifest, Table, Transaction};
use ciss_ingest::ColumnFormat;
use ciss_plan::{Column, ColumnType};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// One change to a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    /// The table's version after it.
    pub version: u64,
    /// When it was made, in UTC.
    pub time: String,
    /// What it did, such as `append`.
    pub action: String,
    /// The files that it loaded.
    pub files: Vec<CommitFile>,
    /// The rows that it added.
    pub rows_added: u64,
    /// The rows that it removed.
    pub rows_removed: u64,
    /// The table's rows after it.
    pub rows: u64,
    /// The table's totals after it.
    pub totals: Vec<MeasureTotal>,
}

/// A file that a commit loaded.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitFile {
    /// The path as it was given.
    pub path: String,
    /// Its rows.
    pub rows: u64,
    /// A hash of its content.
    pub fingerprint: String,
}

/// The sum of a measure.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MeasureTotal {
    /// The column.
    pub column: String,
    /// The sum with all its digits, unless the values are too wide for it to be kept.
    pub total: Option<String>,
}

/// A running sum of one measure.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RunningTotal {
    exact: Option<i128>,
    float: f64,
}

impl RunningTotal {
    pub const ZERO: Self = Self { exact: Some(0), float: 0.0 };

    pub fn add(&mut self, values: &ArrayRef) -> Result<()> {
        match values.data_type() {
            DataType::Float64 => self.float += sum(values.as_primitive::<Float64Type>()).unwrap_or(0.0),
            DataType::Int64 => self.add(&cast(values, &DataType::Decimal128(38, 0))?)?,
            _ => {
                let more = sum_checked(values.as_primitive::<Decimal128Type>()).ok().map(Option::unwrap_or_default);
                self.exact = self.exact.zip(more).and_then(|(total, more)| total.checked_add(more));
            }
        }
        Ok(())
    }

    pub fn of(self, column: &Column) -> MeasureTotal {
        let total = match column.kind {
            ColumnType::Float => Some(self.float.to_string()),
            ColumnType::Decimal { scale, .. } => {
                self.exact.map(|total| Decimal128Type::format_decimal(total, 39, scale))
            }
            _ => self.exact.map(|total| total.to_string()),
        };
        MeasureTotal { column: column.name.clone(), total }
    }
}

/// The sum of each measure over a whole table.
pub(crate) fn totals_of(table: &Table) -> Result<Vec<MeasureTotal>> {
    let total = |(measure, &column): (usize, &usize)| {
        let totals = || table.strata().iter().map(|stratum| stratum.moments[measure].total);
        let exact = totals().try_fold(0i128, |all, total| all.checked_add(total.exact()));
        let (exact, float) = (
            exact.filter(|_| table.column(column).is_ok_and(|summary| summary.keyed)),
            totals().map(|total| total.float).sum::<f64>() + 0.0,
        );
        Ok(RunningTotal { exact, float }.of(&table.layout().columns[column]))
    };
    table.layout().measures.iter().enumerate().map(total).collect()
}

/// The library's part of a manifest.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Notes {
    /// How each column was written in the files, for reading appends the same way.
    pub formats: Vec<ColumnFormat>,
    /// Whether the user chose the order, so that automatic compaction leaves it.
    pub order_is_fixed: bool,
    /// The commits since the table was created or replaced.
    pub commits: Vec<Commit>,
}

/// What a commit did, before its outcome is known.
#[derive(Debug, Clone, Default)]
pub(crate) struct Change {
    pub action: String,
    pub files: Vec<CommitFile>,
    pub rows_added: u64,
    pub rows_removed: u64,
}

impl Notes {
    pub fn of(manifest: &Manifest) -> Result<Self> {
        let unreadable =
            |why: String| Error::Invalid(format!("the history of table {:?} cannot be read: {why}", manifest.name));
        let notes: Self = serde_json::from_str(manifest.notes.get()).map_err(|error| unreadable(error.to_string()))?;
        let fits = notes.formats.len() == manifest.layout.columns.len();
        if fits { Ok(notes) } else { Err(unreadable("it describes other columns".into())) }
    }

    /// The number of the next commit, which keeps its rows' random numbers apart from all earlier ones.
    pub fn next_commit(&self) -> u64 {
        self.commits.len() as u64 + 1
    }

    /// Adds the change to the history, and commits the manifest with it.
    pub fn commit(mut self, transaction: &Transaction, mut manifest: Manifest, change: Change) -> Result<Commit> {
        let table = transaction.open(manifest.clone())?;
        let Change { action, files, rows_added, rows_removed } = change;
        let time = chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true);
        let (version, rows, totals) = (manifest.version, table.rows(), totals_of(&table)?);
        let commit = Commit { version, time, action, files, rows_added, rows_removed, rows, totals };
        self.commits.push(commit.clone());
        manifest.notes = serde_json::value::to_raw_value(&self).map_err(|error| Error::Internal(error.to_string()))?;
        transaction.try_commit(&manifest)?;
        Ok(commit)
    }
}
