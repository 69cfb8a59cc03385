//! The exact values of aggregates, from their tallies.

use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array, Float64Array, Int64Array};
use arrow::datatypes::{DataType, Decimal128Type, DecimalType};
use ciss_plan::Tally;

use crate::{ExecError, Result, Spread, Summed, SummedKind};

/// The mean of `count` decimals of this scale.
pub fn average(total: i128, count: u64, scale: i8) -> f64 {
    total as f64 / (count as f64 * 10f64.powi(scale.into()))
}

impl Summed {
    /// Its value in each row, given the tallies of its total and its count there. A row without them is NULL.
    pub fn exact_values(&self, rows: impl Iterator<Item = Result<Option<[Tally; 2]>>>) -> Result<ArrayRef> {
        let &Self { kind, adds_ones, scale, ref data_type, .. } = self;
        let merged = |[total, count]: [Tally; 2]| {
            let exact = if adds_ones { total.count.into() } else { total.exact };
            (kind == SummedKind::Count || count.count > 0).then_some(Tally { exact, count: count.count, ..total })
        };
        let tallies = rows.map(|row| row.map(|tallies| tallies.and_then(merged)));
        let float = |tally: Tally| match (scale, kind) {
            (Some(scale), _) => average(tally.exact, tally.count, scale),
            _ if tally.float.is_nan() => f64::NAN,
            (None, SummedKind::Average) => tally.float / tally.count as f64,
            (None, _) => tally.float,
        };
        let digits = |tally: Tally| {
            let fits = Decimal128Type::is_valid_decimal_precision(tally.exact, 38);
            if fits { Ok(tally.exact) } else { Err(ExecError::Overflow) }
        };
        Ok(match data_type {
            DataType::Float64 => {
                Arc::new(tallies.map(|tally| Ok(tally?.map(float))).collect::<Result<Float64Array>>()?)
            }
            DataType::Int64 => Arc::new(
                tallies.map(|tally| Ok(tally?.map(|tally| tally.exact as i64))).collect::<Result<Int64Array>>()?,
            ),
            _ => {
                let totals =
                    tallies.map(|tally| tally?.map(digits).transpose()).collect::<Result<Decimal128Array>>()?;
                Arc::new(totals.with_data_type(data_type.clone()))
            }
        })
    }
}

impl Spread {
    /// Below this share of the squares, their difference from the square of the total has lost too many digits.
    const LEAST_SHARE: f64 = 1e-4;

    /// Its value, given the tallies of the count, the total and the squares.
    pub(crate) fn exact_value(&self, [count, total, squares]: [Tally; 3]) -> Result<Option<f64>> {
        let rows = count.count as f64;
        let divisor = rows - f64::from(self.is_of_sample);
        let total = total.exact as f64 + total.float;
        let deviations = squares.float - total * (total / rows);
        let variance = match count.count {
            _ if divisor <= 0.0 => return Ok(None),
            1 if squares.float.is_finite() => 0.0,
            _ if deviations.is_finite() && deviations >= Self::LEAST_SHARE * squares.float => {
                deviations / divisor / self.units.powi(2)
            }
            _ => return Err(ExecError::Declined("its values vary too little for sums to give their variance")),
        };
        Ok(Some(if self.is_deviation { variance.sqrt() } else { variance }))
    }
}
