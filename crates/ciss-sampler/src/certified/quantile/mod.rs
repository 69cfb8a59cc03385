//! One quantile of one group, from round to round.
//!
//! With T(v) = Σ (1[x ≤ v] − p) over the group's rows, T(v) < −1 shows that the quantile is above v, and T(v) > 1 that
//! it is not. Each round tests a grid of v from the outside inward, and stops at the first that it cannot rule out.
//! `docs/method.md` shows why that needs no more of α than one test does.

mod curve;
mod following;
mod grid;
mod part;
#[cfg(test)]
mod tests;

use ciss_estimator::certified::{Bets, Round, Sequence};
use ciss_plan::Interval;

use self::curve::Curve;
use self::grid::Grid;
use self::part::Part;
pub use self::part::ValueFacts;
use super::facts::Progress;
use super::wager::{Demand, Outlook, Wager};

/// The true T at the quantile is within 1 of zero. The rest allows for rounding, as a share of the rows.
const SLACK: f64 = 1.0;
const ROUNDING: f64 = 1e-12;
/// The grid reaches this many standard errors of the past to either side.
const REACH: f64 = 3.5;
/// A round cannot build on the last one's bets, so it aims well inside what is asked.
const MARGIN: f64 = 0.8;
/// The share of what is left of α that a round takes if it is meant to be the last, and if not.
const LAST_SHARE: f64 = 0.75;
const INTERIM_SHARE: f64 = 0.15;

#[derive(Debug, Clone)]
pub(super) struct QuantileSeries {
    /// p.
    share: f64,
    /// Whether the values are whole numbers.
    is_whole: bool,
    pub parts: Vec<Part>,
    pub interval: Interval,
    /// NaN while no row has been seen.
    pub estimate: f64,
    pub outlooks: Vec<Outlook>,
    /// Its α is what is left. Its sequence stays empty, since each round tests other values.
    pub wager: Wager,
    round_alpha: f64,
    grid: Grid,
    curve: Curve,
    pub is_retired: bool,
    /// Its interval has come out empty, so it was wrong.
    pub missed: bool,
}

impl QuantileSeries {
    pub fn new(share: f64, is_whole: bool, facts: &[ValueFacts], strata: &[Progress]) -> Self {
        let possible = facts.iter().filter(|facts| facts.count.high > 0.0).map(|facts| facts.values);
        let mut series = Self {
            share,
            is_whole,
            parts: facts.iter().zip(strata).map(|(&facts, progress)| Part::new(facts, progress.rows)).collect(),
            interval: possible.reduce(Interval::hull).unwrap_or(Interval::ALL),
            estimate: f64::NAN,
            outlooks: Vec::new(),
            wager: Wager::default(),
            round_alpha: 0.0,
            grid: Grid::default(),
            curve: Curve::default(),
            is_retired: false,
            missed: false,
        };
        series.refresh();
        series.look_over(Interval::new(series.before(series.interval.low), series.interval.high));
        series
    }

    pub fn has_rows(&self) -> bool {
        self.parts.iter().any(Part::has_rows)
    }

    /// The value just below another.
    fn before(&self, value: f64) -> f64 {
        if self.is_whole { (value.ceil() - 1.0).min(value.next_down()) } else { value.next_down() }
    }

    fn after(&self, value: f64) -> f64 {
        if self.is_whole { (value.floor() + 1.0).max(value.next_up()) } else { value.next_up() }
    }

    fn slack(&self) -> f64 {
        SLACK + ROUNDING * self.parts.iter().map(|part| part.rows).sum::<f64>()
    }

    /// Fixes the next round's grid, and gives the half-width that T needs for the value to come within `half_width`.
    pub fn prepare(&mut self, half_width: f64) -> Option<f64> {
        let variance: f64 = self.parts.iter().map(|part| part.variance(self.share, self.estimate)).sum();
        let error = variance.sqrt().max(SLACK);
        let asked = Interval::point(self.estimate).widen(half_width);
        let likely = Interval::new(self.curve.value_at(-REACH * error), self.curve.value_at(REACH * error));
        let span = likely.hull(asked).intersect(self.interval);
        if !span.is_finite() || !self.estimate.is_finite() {
            return None;
        }
        self.grid = Grid::new(
            Interval::new(self.before(span.low), span.high),
            half_width,
            [self.before(self.estimate), self.estimate],
        );
        self.look_over(self.grid.span());
        // The few rows so far tell the slope of T only over a wide span. Near ties, its steps matter more.
        let rise = self.curve.total_at(span.high) - self.curve.total_at(self.before(span.low));
        let by_slope = rise * half_width / span.width().max(2.0 * half_width);
        let by_steps = self.curve.total_at(asked.high).min(-self.curve.total_at(self.before(asked.low)));
        let needed = MARGIN * by_slope.min(by_steps.max(error));
        (needed > SLACK).then_some(needed)
    }

    /// Sets outlooks that serve every v in a span.
    fn look_over(&mut self, span: Interval) {
        self.outlooks = self.parts.iter().map(|part| part.outlook_over(self.share, span, self.estimate)).collect();
    }

    pub fn stake(&mut self, bets: Bets, demand: &Demand, is_last: bool) {
        self.round_alpha = self.wager.alpha * if is_last { LAST_SHARE } else { INTERIM_SHARE };
        self.wager = Wager::with_alpha((self.wager.alpha - self.round_alpha).max(f64::MIN_POSITIVE));
        self.wager.stake(bets, demand, self.parts.len());
    }

    /// Books a round against the grid and the bets that were fixed before it.
    pub fn settle_round(&mut self, strata: &[Progress]) {
        if self.wager.has_bets() {
            self.test_grid(strata);
            self.wager.bets = Bets::default();
        }
        self.parts.iter_mut().for_each(Part::absorb);
        self.refresh();
    }

    fn test_grid(&mut self, strata: &[Progress]) {
        let points = self.grid.points();
        let span = self.grid.span();
        let is_sampled = |stratum: usize| self.wager.sampled[stratum] && strata[stratum].is_moving();
        let chance = |stratum: usize| is_sampled(stratum).then(|| strata[stratum].chance());
        // Strata on one side of the whole grid add the same at each of its points.
        let mut outside = Round::new(0.0, self.wager.bets);
        let mut inside = Vec::new();
        for (stratum, part) in self.parts.iter().enumerate() {
            if part.straddles(span) {
                inside.push((stratum, part, part.fresh_counts(&self.grid)));
            } else {
                part.add_to(&mut outside, self.share, span.low, part.fresh_all_or_none(span.low), chance(stratum));
            }
        }
        let total_at = |point: usize| {
            let mut round = outside;
            for (stratum, part, counts) in &inside {
                part.add_to(&mut round, self.share, points[point], counts[point], chance(*stratum));
            }
            let mut sequence = Sequence::default();
            sequence.add(&round);
            sequence.interval(self.round_alpha)
        };
        let slack = self.slack();
        let below = (0..points.len()).take_while(|&point| total_at(point).high < -slack).last();
        let above = (0..points.len()).rev().take_while(|&point| total_at(point).low > slack).last();
        let low = below.map_or(f64::NEG_INFINITY, |point| self.after(points[point]));
        let high = above.map_or(f64::INFINITY, |point| points[point]);
        self.narrow(Interval::new(low, high));
    }

    fn narrow(&mut self, bounds: Interval) {
        let narrowed = self.interval.intersect(bounds);
        self.missed |= narrowed.low > narrowed.high;
        if !self.missed {
            self.interval = narrowed;
        }
    }

    fn drop_values_outside(&mut self) {
        for part in &mut self.parts {
            part.keep_within(self.interval);
        }
    }

    /// Narrows the interval by hard bounds, and works out the estimate.
    fn refresh(&mut self) {
        self.drop_values_outside();
        let inside = self.parts.iter().filter(|part| part.reaches(self.interval));
        let mut points: Vec<f64> =
            inside.flat_map(|part| [self.before(part.facts.values.low), part.facts.values.high]).collect();
        points.extend(self.grid.points());
        points.retain(|&point| self.interval.contains(point));
        points.sort_by(f64::total_cmp);
        let total_at =
            |point: f64| self.parts.iter().fold(Interval::ZERO, |all, part| all + part.hard_total(self.share, point));
        let slack = self.slack();
        let below = points.partition_point(|&point| total_at(point).high < -slack).checked_sub(1);
        let above = points.get(points.partition_point(|&point| total_at(point).low <= slack));
        let low = below.map_or(f64::NEG_INFINITY, |point| self.after(points[point]));
        self.narrow(Interval::new(low, above.copied().unwrap_or(f64::INFINITY)));

        self.drop_values_outside();
        self.curve = Curve::of(&self.parts, self.share, self.interval);
        self.estimate = if self.has_rows() { self.curve.value_at(0.0) } else { f64::NAN };
        self.look_over(if self.estimate.is_nan() { self.interval } else { Interval::point(self.estimate) });
    }
}
