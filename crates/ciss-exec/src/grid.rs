//! Estimates and bounds as values of their column's type.

use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array, Float64Array};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use ciss_plan::Interval;

/// How far an estimate may be from its true value: the larger of an amount and a share of that value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tolerance {
    /// The share.
    pub share: f64,
    /// The amount.
    pub amount: f64,
}

impl Tolerance {
    /// The half-width at which an interval around an estimate of this size meets it.
    pub(crate) fn room(self, size: f64) -> f64 {
        self.amount.max(self.share * size / (1.0 + self.share))
    }
}

/// An estimate and its interval, in whole units of its type: cents for money.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Figure {
    /// NaN if there is none.
    pub estimate: f64,
    /// The interval.
    pub bounds: Interval,
    /// Whether the estimate is within the tolerance of both bounds.
    pub is_within: bool,
}

/// The values that a numeric type can hold.
#[derive(Debug, Clone, Copy)]
pub struct Grid {
    /// The digits after the point, unless it is a float.
    scale: Option<i8>,
    /// Units in one.
    pub units: f64,
    /// The least number of units that it cannot hold.
    limit: f64,
    /// Whether its values are those of an expression that rounds, so that none may be moved.
    is_stepped: bool,
}

/// The values of an interval that are within `allowed` of both its ends. Its width is negative if there are none.
pub(crate) fn near_both_ends(bounds: Interval, allowed: f64) -> Interval {
    Interval::new(bounds.high - allowed, bounds.low + allowed).intersect(bounds)
}

/// A little less than `allowed`, so that an estimate and its margin can still be rounded for showing.
pub(crate) fn with_slack(bounds: Interval, allowed: f64) -> f64 {
    allowed.midpoint(bounds.width() / 2.0).max(0.97 * allowed)
}

impl Grid {
    /// The same grid, for an expression that rounds if `is_stepped`.
    #[must_use]
    pub(crate) fn stepped(self, is_stepped: bool) -> Self {
        Self { is_stepped, ..self }
    }

    /// The grid of a numeric type.
    pub fn of(kind: &DataType) -> Self {
        let (scale, limit) = match *kind {
            DataType::Decimal128(precision, scale) => (Some(scale), 10f64.powi(precision.into())),
            _ if kind.is_integer() => (Some(0), 2f64.powi(8 * kind.primitive_width().unwrap_or(8) as i32 - 1)),
            _ => (None, f64::INFINITY),
        };
        Self { scale, units: 10f64.powi(scale.unwrap_or(0).into()), limit, is_stepped: false }
    }

    /// Puts an estimate on the grid, and as near both bounds as the tolerance asks if it can be.
    pub fn figure(self, estimate: f64, bounds: Interval, tolerance: Option<Tolerance>) -> Figure {
        let mut bounds =
            bounds.times(self.units).map(|end| if end.abs() < self.limit { end } else { end * f64::INFINITY });
        if bounds.is_finite() && !(self.is_stepped && self.scale.is_none()) {
            bounds = bounds.widen(bounds.magnitude() * 2e-15);
        }
        // The true value lies on the grid, so nothing between a bound and the next grid point inward can be it.
        let on_grid = |interval: Interval| match self.scale {
            Some(_) => Interval::new(interval.low.ceil() + 0.0, interval.high.floor()),
            None => interval,
        };
        let inward = on_grid(bounds);
        bounds = if inward.width() >= 0.0 { inward } else { Interval::new(bounds.low.floor(), bounds.high.ceil()) };
        let allowed = tolerance
            .map_or(-1.0, |tolerance| (tolerance.amount * self.units).max(tolerance.share * bounds.nearest(0.0).abs()));
        let near_both = on_grid(near_both_ends(bounds, allowed));
        let estimate = if self.scale.is_some() { (estimate * self.units).round() } else { estimate };
        let can_be_near = if self.is_stepped { near_both.contains(estimate) } else { near_both.width() >= 0.0 };
        let is_within = bounds.is_finite() && can_be_near && estimate.is_finite();
        let well_within = on_grid(near_both_ends(bounds, with_slack(bounds, allowed)));
        let room = if !is_within {
            bounds
        } else if well_within.width() >= 0.0 && !self.is_stepped {
            well_within
        } else {
            near_both
        };
        let estimate = if estimate.is_finite() { room.nearest(estimate) } else { f64::NAN };
        Figure { estimate, bounds, is_within }
    }

    /// Numbers of units as an array, with NULL for those that are not finite.
    pub fn array(self, units: impl Iterator<Item = f64>, kind: &DataType) -> Result<ArrayRef, ArrowError> {
        let units = units.map(|units| (units.abs() < self.limit).then_some(units));
        match (self.scale, kind) {
            (None, _) => cast(&units.collect::<Float64Array>(), kind),
            (Some(scale), _) => {
                let digits: Decimal128Array = units.map(|units| units.map(|units| units as i128)).collect();
                if kind.is_decimal() {
                    Ok(Arc::new(digits.with_data_type(kind.clone())))
                } else {
                    cast(&digits.with_data_type(DataType::Decimal128(38, scale)), kind)
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rounded_estimate_is_within_the_tolerance_of_both_rounded_bounds() {
        let counts = Grid::of(&DataType::Int64);
        let figure =
            |low, high| counts.figure(100.2, Interval::new(low, high), Some(Tolerance { share: 0.015, amount: 0.0 }));
        assert_eq!(
            figure(99.3, 102.9),
            Figure { estimate: 101.0, bounds: Interval::new(100.0, 102.0), is_within: true }
        );
        // Half of 3 is 1.5% of 100, but no whole number is that near both ends.
        assert!(!figure(100.0, 103.0).is_within);
        assert!(!figure(-1.0, 1.0).is_within && !figure(100.0, 1e30).is_within);
    }
}
