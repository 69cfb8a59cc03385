//! The values that one round tests.

use ciss_plan::Interval;

/// Points are this many to a half-width, within these limits.
const POINTS_PER_HALF_WIDTH: f64 = 10.0;
const LEAST_STEPS: f64 = 8.0;
const MOST_STEPS: f64 = 512.0;

/// Ascending points that are evenly spaced, but for a few more.
#[derive(Debug, Clone, Default)]
pub(super) struct Grid {
    points: Vec<f64>,
    step: f64,
}

impl Grid {
    /// `extra` points let the interval close on a value that many rows share.
    pub fn new(span: Interval, half_width: f64, extra: [f64; 2]) -> Self {
        let steps = (POINTS_PER_HALF_WIDTH * span.width() / half_width).ceil().clamp(LEAST_STEPS, MOST_STEPS);
        let step = span.width() / steps;
        let even = (0..steps as usize).map(|index| span.low + step * index as f64).chain([span.low, span.high]);
        let mut points: Vec<f64> = even.chain(extra).filter(|&point| span.contains(point)).collect();
        points.sort_by(f64::total_cmp);
        points.dedup();
        Self { points, step }
    }

    pub fn points(&self) -> &[f64] {
        &self.points
    }

    pub fn span(&self) -> Interval {
        self.points.first().zip(self.points.last()).map_or(Interval::ALL, |(&low, &high)| Interval::new(low, high))
    }

    /// For each point, how many of the values are at or below it.
    pub fn counts_at_or_below(&self, values: &[f64]) -> Vec<f64> {
        let mut counts = vec![0.0; self.points.len() + 1];
        let first = self.span().low;
        let per_unit = self.step.recip();
        for &value in values {
            let mut place = (((value - first) * per_unit) as usize).min(self.points.len());
            while place > 0 && value <= self.points[place - 1] {
                place -= 1;
            }
            while self.points.get(place).is_some_and(|&point| point < value) {
                place += 1;
            }
            counts[place] += 1.0;
        }
        counts.pop();
        let mut sum = 0.0;
        for count in &mut counts {
            sum += *count;
            *count = sum;
        }
        counts
    }
}
