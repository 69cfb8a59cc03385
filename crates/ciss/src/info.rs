//! Descriptions of tables.

use ciss_block_store::{Layout, Table};
use ciss_plan::ColumnType;
use serde::Serialize;

use crate::columns::names_of;
use crate::history::{Notes, Past, totals_of};
use crate::{Commit, Database, MeasureTotal, Result, Signature, Tag};

/// A description has this many of the latest commits.
const LATEST_COMMITS: usize = 20;

/// A table as of its latest commit.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct TableInfo {
    /// Its name as it was loaded.
    pub name: String,
    /// How many commits it has had.
    pub version: u64,
    /// The seed of its sample.
    pub seed: u64,
    /// Its rows.
    pub rows: u64,
    /// Its blocks.
    pub blocks: u64,
    /// The size of its segment files.
    pub bytes: u64,
    /// The part of that which holds the thin layers.
    pub head_bytes: u64,
    /// How many segment files it has.
    pub segments: usize,
    /// Its columns.
    pub columns: Vec<ColumnInfo>,
    /// Its measures, with their totals.
    pub measures: Vec<MeasureTotal>,
    /// The columns that each layer is sorted by.
    pub cluster_by: Vec<String>,
    /// The columns that have an index.
    pub indexes: Vec<String>,
    /// Its strata, from the most negative up.
    pub strata: Vec<StratumInfo>,
    /// Its latest twenty commits, oldest first. [`Database::versions`] lists them all.
    pub commits: Vec<Commit>,
    /// Its tags.
    pub tags: Vec<Tag>,
    /// The rows that only earlier versions need.
    pub history_rows: u64,
    /// The size of their files, which is not part of `bytes`.
    pub history_bytes: u64,
    /// The last vacuum that erased rows.
    pub last_vacuum: Option<Signature>,
}

/// A column of a table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ColumnInfo {
    /// Its name.
    pub name: String,
    /// Its type, such as `decimal(18,2)`.
    #[serde(rename = "type")]
    pub type_name: String,
    /// How it was written in the files that were loaded.
    pub format: String,
}

/// The rows whose first measure is about the same size.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct StratumInfo {
    /// The least value, unless all are NULL.
    pub low: Option<f64>,
    /// The greatest value, unless all are NULL.
    pub high: Option<f64>,
    /// The sum of the values.
    pub total: f64,
    /// How many rows.
    pub rows: u64,
    /// How many blocks.
    pub blocks: u64,
}

impl StratumInfo {
    pub(crate) fn all_of(table: &Table) -> Result<Vec<Self>> {
        let layout = table.layout();
        let measure = match layout.measures.first() {
            Some(&column) => Some((&layout.columns[column].kind, table.column(column)?)),
            None => None,
        };
        let measure = measure.filter(|(_, summary)| summary.keyed);
        let describe = |(index, stratum): (usize, &ciss_block_store::Stratum)| {
            let values = measure.filter(|(_, summary)| summary.strata[index].has_values());
            let values = values.map(|(kind, summary)| {
                summary.strata[index].values(*kind == ColumnType::Float).map(|end| end / kind.units())
            });
            let total = measure.map_or(0.0, |(kind, _)| stratum.moments[0].total.float / kind.units());
            Self {
                low: values.map(|all| all.low),
                high: values.map(|all| all.high),
                total,
                rows: stratum.rows,
                blocks: stratum.blocks,
            }
        };
        Ok(table.strata().iter().enumerate().map(describe).collect())
    }
}

pub(crate) fn columns_of(layout: &Layout, notes: &Notes) -> Vec<ColumnInfo> {
    let describe = |(column, format): (&ciss_plan::Column, &ciss_ingest::ColumnFormat)| ColumnInfo {
        name: column.name.clone(),
        type_name: column.kind.to_string(),
        format: format.to_string(),
    };
    layout.columns.iter().zip(&notes.formats).map(describe).collect()
}

impl Database {
    /// Describes a table.
    pub fn table_info(&self, table: &str) -> Result<TableInfo> {
        self.with_past(table, TableInfo::of)
    }
}

impl TableInfo {
    fn of(past: &Past) -> Result<Self> {
        let table = past.present.table();
        let manifest = table.manifest();
        let layout = table.layout();
        let notes = &past.notes;
        let history = notes.history_size();
        Ok(Self {
            name: manifest.name.clone(),
            version: manifest.version,
            seed: layout.seed,
            rows: table.rows(),
            blocks: table.blocks(),
            bytes: manifest.segments.iter().map(|segment| segment.bytes).sum(),
            head_bytes: manifest.segments.iter().filter(|segment| segment.head).map(|segment| segment.bytes).sum(),
            segments: manifest.segments.len(),
            columns: columns_of(layout, notes),
            measures: totals_of(table)?,
            cluster_by: names_of(layout, &layout.clustering.columns),
            indexes: names_of(layout, &layout.indexes),
            strata: StratumInfo::all_of(table)?,
            commits: notes.log.before(u64::MAX, LATEST_COMMITS, past.archive())?,
            tags: notes.tags.clone(),
            history_rows: history.rows,
            history_bytes: history.bytes,
            last_vacuum: notes.last_vacuum.clone(),
        })
    }
}
