//! The result of a query.

mod json;
mod lists;
mod margin;
mod packed;
mod rows;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Float64Type, Schema};
use arrow::util::display::array_value_to_string;
use ciss_exec::Bounds;
use serde::{Deserialize, Serialize};

pub(crate) use self::lists::named_columns;
pub use self::margin::Margin;
use crate::types::{portable, type_name};
use crate::{Confidence, Method, Result, Tolerance};

/// The key of an Arrow schema's metadata that says how far to trust the rows.
pub const METADATA_KEY: &str = "ciss";

/// Rows of exact values and estimates. Serialised, it is the JSON answer of the command line and the service.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Answer {
    /// The columns.
    pub columns: Vec<AnswerColumn>,
    /// Why the query stopped; `None` for a round that others follow.
    pub stop: Option<Stop>,
    /// Why it is exact, if it is although an estimate was allowed.
    pub reason_for_exact: Option<String>,
    /// The method that made the intervals.
    pub method: &'static str,
    /// The chance, over the table's seed, that all the intervals hold their true values.
    pub confidence: Confidence,
    /// Whether a tolerance or time limit allowed estimates, whether or not there are any.
    pub estimates_allowed: bool,
    /// If groups may be missing: one row that bounds any of them, in each column that can be estimated.
    pub unlisted_groups: Option<Vec<AnswerColumn>>,
    /// The rows whose column data was touched.
    pub rows_read: u64,
    /// The rows of the tables that were scanned.
    pub rows_total: u64,
    /// The blocks whose column data was touched.
    pub blocks_read: u64,
    /// The blocks that their statistics answered for.
    pub blocks_skipped: u64,
    /// The blocks of the tables that were scanned.
    pub blocks_total: u64,
    /// The snapshot of each table.
    pub tables: Vec<TableVersion>,
    /// The time from the SQL text to this answer.
    pub elapsed: Duration,
}

/// Why a query stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// Every estimate is within the tolerance.
    Tolerance,
    /// Every cell is exact, and no group is missing.
    Exact,
    /// The time limit passed first.
    TimeLimit,
    /// It was cancelled first.
    Cancelled,
}

/// Which state of a table an answer is about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TableVersion {
    /// The table.
    #[serde(skip)]
    pub name: String,
    /// Its version.
    pub version: u64,
    /// The seed of its sample.
    pub seed: u64,
}

/// One column of an answer.
#[derive(Debug, Clone)]
pub struct AnswerColumn {
    /// Its name.
    pub name: String,
    /// Whether it is a sum, count or average, or is made of them.
    pub estimable: bool,
    /// Its exact values and estimates.
    pub values: ArrayRef,
    pub(crate) bounds: Option<Bounds>,
    pub(crate) tolerance: Option<Tolerance>,
    /// If it is a list of quantiles: a column for each, with its own intervals.
    pub items: Vec<Self>,
}

/// One cell, as text with all its digits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cell {
    /// SQL's NULL.
    Null,
    /// A value that is known exactly.
    Exact(String),
    /// An estimate. A bound that is not finite is `None`, and so is the estimate before any row has matched.
    Estimated {
        /// The best guess.
        estimate: Option<String>,
        /// The lower bound.
        low: Option<String>,
        /// The upper bound.
        high: Option<String>,
    },
}

/// A numeric cell as floats. An exact one has all three equal.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The value or the best guess; NaN before any row has matched.
    pub value: f64,
    /// The lower bound, which may be infinite.
    pub low: f64,
    /// The upper bound, which may be infinite.
    pub high: f64,
}

impl AnswerColumn {
    /// Its SQL type, such as `decimal(38,2)`.
    pub fn type_name(&self) -> String {
        type_name(self.values.data_type())
    }

    fn bounds_at(&self, row: usize) -> Option<&Bounds> {
        self.bounds.as_ref().filter(|bounds| bounds.estimated[row])
    }

    /// The cell in a row; NULL past the last.
    pub fn cell(&self, row: usize) -> Cell {
        if row >= self.values.len() {
            return Cell::Null;
        }
        let text = |array: &ArrayRef| {
            let present = array.is_valid(row) && !array.data_type().is_null();
            present.then(|| array_value_to_string(array, row).unwrap_or_else(|error| error.to_string()))
        };
        match self.bounds_at(row) {
            Some(bounds) => {
                Cell::Estimated { estimate: text(&self.values), low: text(&bounds.low), high: text(&bounds.high) }
            }
            None => text(&self.values).map_or(Cell::Null, Cell::Exact),
        }
    }

    /// The cell in a row as floats, unless it is NULL or not a number.
    pub fn estimate(&self, row: usize) -> Option<Estimate> {
        let float = |array: &ArrayRef| {
            cast(&array.slice(row, 1), &DataType::Float64).ok()?.as_primitive::<Float64Type>().iter().next()?
        };
        if row >= self.values.len() || !self.values.data_type().is_numeric() {
            return None;
        }
        match self.bounds_at(row) {
            Some(bounds) => Some(Estimate {
                value: float(&self.values).unwrap_or(f64::NAN),
                low: float(&bounds.low).unwrap_or(f64::NEG_INFINITY),
                high: float(&bounds.high).unwrap_or(f64::INFINITY),
            }),
            None => float(&self.values).map(|value| Estimate { value, low: value, high: value }),
        }
    }
}

fn made_portable(array: &ArrayRef) -> Result<ArrayRef> {
    Ok(cast(array, &portable(array.data_type()))?)
}

impl Answer {
    /// How many rows it has.
    pub fn row_count(&self) -> usize {
        self.columns.first().map_or(0, |column| column.values.len())
    }

    /// A cell as floats, unless it is NULL, not a number, or not there.
    pub fn estimate(&self, row: usize, column: usize) -> Option<Estimate> {
        self.columns.get(column)?.estimate(row)
    }

    /// The rows as Arrow. If estimates were allowed, `NAME_low` and `NAME_high` follow each column that can have them.
    ///
    /// The schema has [`Self::metadata_json`] under [`METADATA_KEY`].
    pub fn to_arrow(&self) -> Result<RecordBatch> {
        let mut fields = Vec::new();
        let mut arrays = Vec::new();
        for column in &self.columns {
            let (low, high) =
                column.bounds.as_ref().map_or((&column.values, &column.values), |bounds| (&bounds.low, &bounds.high));
            let parts = if self.estimates_allowed && column.estimable { 3 } else { 1 };
            for (suffix, array) in [("", &column.values), ("_low", low), ("_high", high)].into_iter().take(parts) {
                let array = made_portable(array)?;
                fields.push(Field::new(format!("{}{suffix}", column.name), array.data_type().clone(), true));
                arrays.push(array);
            }
        }
        let options = RecordBatchOptions::new().with_row_count(Some(self.row_count()));
        let schema =
            Schema::new_with_metadata(fields, HashMap::from([(METADATA_KEY.to_owned(), self.metadata_json())]));
        Ok(RecordBatch::try_new_with_options(Arc::new(schema), arrays, &options)?)
    }

    /// Whether it has an interval that holds only as far as a model does.
    pub fn is_model_based(&self) -> bool {
        self.method != Method::Certified.name() && self.stop != Some(Stop::Exact)
    }

    /// What plain rows cannot say: that the query stopped early, rests on a model, or may lack groups.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        warnings.extend(self.early_stop_warning().map(String::from));
        if self.is_model_based() {
            warnings.push(format!(
                "the interval is model-based ({}), and may miss far more often than its confidence says",
                self.method
            ));
        }
        warnings.extend(self.unlisted_groups.as_deref().map(unlisted_groups_warning));
        warnings
    }

    fn early_stop_warning(&self) -> Option<&'static str> {
        match self.stop? {
            Stop::Tolerance | Stop::Exact => None,
            _ if self.is_model_based() => Some("the query stopped early, so the interval may be wider than asked for"),
            Stop::TimeLimit => Some("the time limit passed; the intervals hold, but may be wider than asked for"),
            Stop::Cancelled => Some("the query was cancelled; the intervals hold, but may be wider than asked for"),
        }
    }
}

fn unlisted_groups_warning(columns: &[AnswerColumn]) -> String {
    let bound = |column: &AnswerColumn| match column.cell(0) {
        Cell::Estimated { low: Some(low), high: Some(high), .. } => {
            Some(format!("{} between {low} and {high}", column.name))
        }
        _ => None,
    };
    let bounds: Vec<String> = columns.iter().filter_map(bound).collect();
    if bounds.is_empty() {
        "groups may be missing".to_owned()
    } else {
        format!("groups may be missing, each with {}", bounds.join(", "))
    }
}
