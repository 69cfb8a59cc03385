//! A quantile's rows in one stratum.
//!
//! At v, a row of the group adds t = 1[x ≤ v] − c. If the stratum's count K is stored, c is the share at or below v so
//! far, and (c − p) K is known. Otherwise c is p.

use ciss_estimator::certified::{Round, Sample};
use ciss_estimator::hit_rate::{ControlSums, Posterior, TermSums};
use ciss_plan::Interval;

use super::grid::Grid;
use crate::certified::Outlook;

/// What whole-stratum statistics say of one group's values in one stratum.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ValueFacts {
    /// The values that its rows can have.
    pub values: Interval,
    /// How many rows it can have.
    pub count: Interval,
}

/// What some layers held.
#[derive(Debug, Clone, Default)]
struct Found {
    /// All their rows, and those of the group.
    rows: f64,
    count: f64,
    /// How many of those lie below the interval, and the values within it.
    below: f64,
    values: Vec<f64>,
}

#[derive(Debug, Clone)]
pub(in crate::certified) struct Part {
    pub facts: ValueFacts,
    /// All the stratum's rows.
    pub rows: f64,
    /// Its values are sorted.
    read: Found,
    fresh: Found,
}

/// A stratum's part in T at one v, as the past has it.
struct Term {
    /// c.
    centre: f64,
    /// Σt over the rows read, and what is known besides.
    known: f64,
    read: TermSums,
    /// The values that t can take on a row of the group.
    values: Interval,
}

/// What the rows so far suggest of a group's rows in a stratum.
pub(super) struct Likely<I> {
    /// How many there are.
    pub all: f64,
    /// How many lie below an interval.
    pub below: f64,
    /// Each value within it, with the rows that it stands for.
    pub within: I,
}

fn sums_of(centre: f64, count: f64, at_or_below: f64) -> TermSums {
    let total = at_or_below - centre * count;
    let squares = at_or_below * (1.0 - centre).powi(2) + (count - at_or_below) * centre.powi(2);
    TermSums { total, squares, cross: total }
}

impl Part {
    pub(super) fn new(facts: ValueFacts, rows: f64) -> Self {
        Self { facts, rows, read: Found::default(), fresh: Found::default() }
    }

    pub(super) fn has_rows(&self) -> bool {
        self.read.count > 0.0 || self.facts.count.low > 0.0
    }

    fn known_count(&self) -> Option<f64> {
        (self.facts.count.width() == 0.0).then_some(self.facts.count.low)
    }

    /// Whether it may have values in an interval.
    pub fn reaches(&self, interval: Interval) -> bool {
        self.facts.count.high > 0.0 && self.facts.values.low <= interval.high && interval.low <= self.facts.values.high
    }

    /// Whether T can change in it over a span of v.
    pub(super) fn straddles(&self, span: Interval) -> bool {
        self.reaches(span) && span.low < self.facts.values.high
    }

    /// Whether its rows could tell anything of a quantile that lies in this interval.
    pub fn is_open(&self, interval: Interval) -> bool {
        self.known_count().is_none() || self.reaches(interval)
    }

    pub fn record_rows(&mut self, rows: f64) {
        self.fresh.rows += rows;
    }

    /// Reports rows of the group in a stratum that does not reach the interval.
    pub fn record_count(&mut self, count: f64) {
        self.fresh.count += count;
    }

    #[inline]
    pub fn record_value(&mut self, value: f64, interval: Interval) {
        self.fresh.count += 1.0;
        if value < interval.low {
            self.fresh.below += 1.0;
        } else if value <= interval.high {
            self.fresh.values.push(value);
        }
    }

    pub(super) fn absorb(&mut self) {
        let fresh = std::mem::take(&mut self.fresh);
        self.read.rows += fresh.rows;
        self.read.count += fresh.count;
        self.read.below += fresh.below;
        self.read.values.extend(fresh.values);
    }

    pub(super) fn keep_within(&mut self, interval: Interval) {
        self.read.below += self.read.values.iter().filter(|&&value| value < interval.low).count() as f64;
        self.read.values.retain(|&value| interval.contains(value));
        self.read.values.sort_unstable_by(f64::total_cmp);
    }

    /// All its rows or none, if it lies on one side of `value`.
    fn share_by_range(&self, value: f64) -> Option<f64> {
        let Interval { low, high } = self.facts.values;
        if high <= value {
            Some(1.0)
        } else if value < low {
            Some(0.0)
        } else {
            None
        }
    }

    /// How many of the round's rows are at or below a value that it lies on one side of.
    pub(super) fn fresh_all_or_none(&self, value: f64) -> f64 {
        self.fresh.count * self.share_by_range(value).unwrap_or(0.0)
    }

    /// How many of the round's rows are at or below each point.
    pub(super) fn fresh_counts(&self, grid: &Grid) -> Vec<f64> {
        let counts = grid.counts_at_or_below(&self.fresh.values).into_iter().zip(grid.points());
        let count = |(within, &point): (f64, &f64)| {
            self.share_by_range(point).map_or(self.fresh.below + within, |share| share * self.fresh.count)
        };
        counts.map(count).collect()
    }

    fn term(&self, share: f64, value: f64) -> Term {
        let Found { count, below, ref values, .. } = self.read;
        let by_range = self.share_by_range(value);
        let at_or_below =
            by_range.map_or_else(|| below + values.partition_point(|&own| own <= value) as f64, |share| share * count);
        let centre = match self.known_count() {
            Some(_) => by_range.unwrap_or(if count > 0.0 { at_or_below / count } else { 0.5 }),
            None => share,
        };
        let read = sums_of(centre, count, at_or_below);
        let indicators = by_range.map_or(Interval::new(0.0, 1.0), Interval::point);
        let known = read.total + (centre - share) * self.known_count().unwrap_or(0.0);
        Term { centre, known, read, values: indicators - Interval::point(centre) }
    }

    /// How many of the unread rows can be the group's.
    fn unread_count(&self) -> Interval {
        let most = (self.facts.count.high - self.read.count).min(self.rows - self.read.rows).max(0.0);
        Interval::new((self.facts.count.low - self.read.count).clamp(0.0, most), most)
    }

    pub(super) fn hard_total(&self, share: f64, value: f64) -> Interval {
        let term = self.term(share, value);
        Interval::point(term.known) + self.unread_count() * term.values
    }

    fn outlook(&self, term: &Term) -> Outlook {
        let unread = self.unread_count() * term.values;
        if unread == Interval::ZERO {
            return Outlook::SETTLED;
        }
        let [read, all] = [self.read.rows, self.rows].map(ControlSums::ones);
        let mut posterior = Posterior::new(term.read, read, all, term.values.magnitude());
        posterior.unread_squares =
            posterior.unread_squares.min(self.unread_count().high * term.values.magnitude().powi(2));
        Outlook { posterior, unread, residuals: term.values.hull(Interval::ZERO) - Interval::point(posterior.slope) }
    }

    /// The worst of its outlooks for the v in a span.
    pub(super) fn outlook_over(&self, share: f64, span: Interval, estimate: f64) -> Outlook {
        let at = |value: f64| self.outlook(&self.term(share, value));
        if !self.straddles(span) || self.unread_count().high == 0.0 {
            return at(span.low);
        }
        let middle = if estimate.is_nan() { self.facts.values.low } else { estimate };
        let squares = [span.low, middle, span.high].map(|value| at(value).posterior.unread_squares);
        let posterior = Posterior { slope: 0.0, unread_squares: squares.into_iter().fold(1.0, f64::max) };
        Outlook { posterior, unread: Interval::new(0.0, self.unread_count().high), residuals: Interval::new(-1.0, 1.0) }
    }

    /// The variance of what the rows so far say of its part in T.
    pub(super) fn variance(&self, share: f64, value: f64) -> f64 {
        let outlook = self.outlook(&self.term(share, value));
        let by_sample = outlook.posterior.unread_squares * (self.rows - self.read.rows) / self.read.rows.max(1.0);
        by_sample.min(outlook.unread.width().powi(2) / 4.0)
    }

    /// Adds its part at `value` to a round in which so many of its rows were at or below that. Without a `chance` it is parked.
    pub(super) fn add_to(&self, round: &mut Round, share: f64, value: f64, at_or_below: f64, chance: Option<f64>) {
        let term = self.term(share, value);
        let outlook = self.outlook(&term);
        round.park(Interval::point(term.known));
        let chance = match chance {
            Some(chance) if outlook != Outlook::SETTLED => chance,
            _ => return round.park(outlook.unread),
        };
        let sample = Sample {
            slope: outlook.posterior.slope,
            unread_control: self.rows - self.read.rows,
            control: ControlSums::ones(self.fresh.rows),
            terms: sums_of(term.centre, self.fresh.count, at_or_below),
        };
        round.sample(chance, outlook.residuals, sample.finding());
    }

    pub(super) fn likely(&self, interval: Interval) -> Likely<impl Iterator<Item = (f64, f64)>> {
        let Found { rows, count, below, ref values } = self.read;
        let all = self.known_count().unwrap_or_else(|| self.facts.count.nearest(count * self.rows / rows.max(1.0)));
        let weight = all / count.max(1.0);
        let below = if self.facts.values.high < interval.low { all } else { below * weight };
        let own = self.facts.values.intersect(interval);
        // Until one of its rows is seen, they all stand in the middle of their range.
        let is_unseen = count == 0.0 && all > 0.0 && self.reaches(interval);
        let unseen = is_unseen.then(|| (own.nearest(own.low.midpoint(own.high)), all));
        Likely { all, below, within: values.iter().map(move |&value| (value, weight)).chain(unseen) }
    }
}
