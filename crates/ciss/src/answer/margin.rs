//! Estimates without false digits.

use arrow::datatypes::DataType;
use serde::Serialize;

use super::{AnswerColumn, Estimate};

/// An estimate as people read it: `estimate ± margin` holds its whole interval.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Margin {
    /// The estimate, to the place of the margin's last digit.
    pub estimate: String,
    /// The margin, rounded up to two digits, or to as many more as it takes to stay within the tolerance.
    pub margin: String,
    /// The margin as a percentage of the estimate, rounded in the same way, if it is the smaller of the two.
    pub percent: Option<String>,
}

impl AnswerColumn {
    /// Whether its numbers read better with their thousands set apart, as years and identifiers do not.
    pub fn holds_amounts(&self) -> bool {
        self.estimable || matches!(self.values.data_type(), DataType::Decimal128(_, 1..))
    }

    /// The cell in a row for showing, if it is an estimate with finite bounds.
    pub fn margin(&self, row: usize) -> Option<Margin> {
        let estimate = self.estimate(row)?;
        // An exact cell has no bounds, and so no margin.
        self.bounds_at(row)?;
        let places = match *self.values.data_type() {
            DataType::Decimal128(_, scale) => Some(scale.into()),
            ref kind => kind.is_integer().then_some(0),
        };
        let least_size = 0f64.max(estimate.low).min(estimate.high);
        let allowed = self.tolerance.map_or(0.0, |tolerance| tolerance.allowed_error(least_size));
        let [estimate, margin] = rounded(estimate, places, allowed)?;
        let percent = percent(margin.parse().ok()?, estimate.parse().ok()?, allowed);
        Some(Margin { estimate, margin, percent })
    }
}

fn percent(margin: f64, estimate: f64, allowed: f64) -> Option<String> {
    let [reach, allowed] = [margin, allowed].map(|error| 100.0 * error / estimate.abs());
    if !(reach > 0.0 && reach < 100.0) {
        return None;
    }
    let [_, percent] = rounded(Estimate { value: 0.0, low: -reach, high: reach }, None, allowed)?;
    Some(percent)
}

/// The estimate and its margin, with no digit finer than `places` decimals. A margin that is within `allowed` is not
/// rounded up past it.
fn rounded(Estimate { value, low, high }: Estimate, places: Option<i32>, allowed: f64) -> Option<[String; 2]> {
    let margin = (value - low).max(high - value);
    if !(margin.is_finite() && value.is_finite()) {
        return None;
    }
    let finest = places.map_or_else(|| value.abs().max(1e-290).log10().floor() as i32 - 14, |places| -places);
    let coarsest = if margin > 0.0 { margin.log10().floor() as i32 - 1 } else { finest }.max(finest);
    // The estimate and the margin, as counts of the last digit's unit.
    let in_units = |power: i32| {
        let unit = 10f64.powi(power);
        let shown = (value / unit).round();
        (shown, ((shown - low / unit).max(high / unit - shown) - 1e-9).ceil().abs())
    };
    let is_allowed = |margin: f64| margin <= allowed * (1.0 + 1e-12);
    let is_fine_enough = |power: &i32| !is_allowed(margin) || is_allowed(in_units(*power).1 * 10f64.powi(*power));
    let power = (finest..=coarsest).rev().find(is_fine_enough).unwrap_or(finest);
    let text = |units: f64| match power {
        ..0 => format!("{:.*}", power.unsigned_abs() as usize, units * 10f64.powi(power) + 0.0),
        _ if units == 0.0 => "0".to_owned(),
        _ => format!("{units:.0}{}", "0".repeat(power as usize)),
    };
    let (shown, margin) = in_units(power);
    if margin == 0.0 && places.is_none() {
        return Some([value.to_string(), "0".into()]);
    }
    Some([text(shown), text(margin)])
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn show(value: f64, low: f64, high: f64, places: Option<i32>, allowed: f64) -> [String; 2] {
        rounded(Estimate { value, low, high }, places, allowed).unwrap()
    }

    #[test]
    fn a_percentage_is_rounded_up_but_not_past_the_tolerance() {
        assert_eq!(percent(260e6, -31_410e6, 0.0).unwrap(), "0.83");
        assert_eq!(percent(1_210.0, 100_000.0, 0.0).unwrap(), "1.3");
        assert_eq!(percent(1_210.0, 100_000.0, 1_250.0).unwrap(), "1.21");
        assert_eq!([percent(5.0, 0.0, 0.0), percent(5.0, 4.0, 0.0), percent(0.0, 4.0, 0.0)], [None, None, None]);
    }

    #[test]
    fn an_estimate_shows_only_the_digits_that_its_margin_allows() {
        assert_eq!(show(1_204_311_872.55, 1_194_502_113.10, 1_214_080_455.91, Some(2), 0.0), ["1204300000", "9800000"]);
        assert_eq!(show(-0.68149, -0.6871, -0.6760, None, 0.0), ["-0.6815", "0.0056"]);
        assert_eq!(show(101.0, 100.0, 102.0, Some(0), 0.0), ["101", "1"]);
        assert_eq!(show(-36.6, -36.6, -36.6, None, 0.3), ["-36.6", "0"]);
    }

    #[test]
    fn a_shown_margin_holds_the_interval_and_never_passes_what_was_asked() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..2000 {
            let value = random.random_range(-4e9f64..4e9).round();
            let low = value - 50e6 + random.random_range(0..3) as f64 * random.random_range(0.0f64..4e5).round();
            let high = value + random.random_range(49e6f64..50e6).round();
            let [shown, margin] = show(value, low, high, Some(2), 50e6).map(|text| text.parse::<f64>().unwrap());
            assert!(margin <= 50e6 && shown - margin <= low && high <= shown + margin, "{value} {low} {high}");
        }
    }
}
