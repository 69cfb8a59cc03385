//! T as the rows so far have it. It steers the rounds, and never enters the proof.

use ciss_plan::Interval;

use super::part::{Likely, Part};

#[derive(Debug, Clone, Default)]
pub(super) struct Curve {
    /// T below the first step.
    start: f64,
    /// Each value in order, and T there. The first and the last are the ends of the interval.
    steps: Vec<(f64, f64)>,
}

impl Curve {
    pub fn of(parts: &[Part], share: f64, interval: Interval) -> Self {
        let mut curve = Self { start: 0.0, steps: vec![(interval.low, 0.0)] };
        for part in parts {
            let Likely { all, below, within } = part.likely(interval);
            curve.start += below - share * all;
            curve.steps.extend(within.filter(|(value, _)| !value.is_nan()));
        }
        curve.steps.push((interval.high, 0.0));
        curve.steps.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut total = curve.start;
        for step in &mut curve.steps {
            total += step.1;
            step.1 = total;
        }
        curve
    }

    pub fn total_at(&self, value: f64) -> f64 {
        let passed = self.steps.partition_point(|step| step.0 <= value);
        passed.checked_sub(1).map_or(self.start, |last| self.steps[last].1)
    }

    /// The least value at which T reaches `total`, or else the interval's upper end.
    pub fn value_at(&self, total: f64) -> f64 {
        let reached = self.steps.partition_point(|step| step.1 < total);
        self.steps.get(reached).or(self.steps.last()).map_or(f64::NAN, |step| step.0)
    }
}
