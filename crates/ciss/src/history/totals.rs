//! Sums of a table's measures, with all their digits.

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::{cast, sum, sum_checked};
use arrow::datatypes::{DataType, Decimal128Type, DecimalType, Float64Type};
use ciss_block_store::Table;
use ciss_plan::{Column, ColumnType};
use serde::{Deserialize, Serialize};

use crate::Result;

/// The sum of a measure.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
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
        let sum = totals().try_fold(0i128, |all, total| all.checked_add(total.exact()));
        let is_keyed = || table.column(column).is_ok_and(|summary| summary.keyed);
        let exact = if sum.is_some() && is_keyed() { sum } else { None };
        // Adding zero turns the -0 of an empty sum into 0.
        let float = totals().map(|total| total.float).sum::<f64>() + 0.0;
        Ok(RunningTotal { exact, float }.of(&table.layout().columns[column]))
    };
    table.layout().measures.iter().enumerate().map(total).collect()
}
