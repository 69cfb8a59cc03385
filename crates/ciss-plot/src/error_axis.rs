//! An axis of differences from a value, on which each step outward is ten times the last.
//!
//! A run's first interval can be a thousand times its last, and no linear axis shows both.

use std::ops::{Range, RangeInclusive};

use crate::numbers::{short_number, tick};

/// The most powers of ten on each side.
const MOST_DECADES: i32 = 4;
/// Differences that are over this many times the centre are given as amounts, not as percentages.
const LARGEST_SHARE: f64 = 1e3;

pub(crate) struct ErrorAxis {
    centre: f64,
    /// The difference at the first label, within which the axis is nearly linear.
    unit: f64,
    decades: i32,
    is_relative: bool,
}

impl ErrorAxis {
    /// One that shows these sizes of difference, or the smaller of them if they are too far apart.
    pub fn new(centre: f64, sizes: RangeInclusive<f64>) -> Self {
        let (finest, widest) = sizes.into_inner();
        let is_relative = finest * 10_f64.powi(MOST_DECADES) < LARGEST_SHARE * centre.abs() * 10.0;
        let base = if is_relative { centre.abs() } else { 1.0 };
        let unit = base * 10_f64.powf((finest / base).log10().round());
        let decades = ((widest / unit).log10().ceil() as i32).clamp(1, MOST_DECADES - 1) + 1;
        Self { centre, unit, decades, is_relative }
    }

    /// Where a value lies. The labels are at whole numbers, and each tenfold difference is one further out.
    pub fn place(&self, value: f64) -> f64 {
        let size = ((value - self.centre) / self.unit).abs();
        let distance = if size <= 1.0 { size } else { 1.0 + size.log10() };
        distance.copysign(value - self.centre)
    }

    pub fn view(&self) -> Range<f64> {
        let reach = f64::from(self.decades) + 0.3;
        -reach..reach
    }

    pub fn label_count(&self) -> usize {
        2 * self.decades as usize + 1
    }

    pub fn label(&self, place: f64) -> String {
        if place.abs() < 0.5 {
            return tick(self.centre, self.centre.abs(), self.unit.min(self.centre.abs() / 100.0));
        }
        let size = self.unit * 10_f64.powf(place.abs() - 1.0);
        let sign = if place < 0.0 { '−' } else { '+' };
        let percent = 100.0 * size / self.centre.abs();
        match self.is_relative {
            true if percent > 999.0 => format!("{sign}{percent:.0}%"),
            true => format!("{sign}{}%", short_number(percent)),
            false => format!("{sign}{}", short_number(size)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &ErrorAxis) -> Vec<String> {
        (0..=axis.decades).map(|place| axis.label(place.into())).collect()
    }

    #[test]
    fn labels_are_shares_of_the_centre_unless_that_is_near_zero() {
        let axis = ErrorAxis::new(-2e6, 19e3..=1.5e6);
        assert_eq!(labels(&axis), ["-2M", "+1%", "+10%", "+100%"]);
        assert_eq!([-2e6, -1.99e6, -2.2e6].map(|value| axis.place(value)), [0.0, 0.5, -2.0]);
        assert_eq!(labels(&ErrorAxis::new(0.0, 90.0..=1e30)), ["0", "+100", "+1K", "+10K", "+100K"]);
    }
}
