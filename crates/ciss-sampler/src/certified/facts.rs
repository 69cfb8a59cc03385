//! What the sampler knows of each stratum, apart from any one group.

use ciss_estimator::hit_rate::ControlSums;
use ciss_plan::{Interval, LEVELS, rate};

/// What whole-stratum statistics say of one sum's terms in one stratum.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TermFacts {
    /// The values that a row's term t can take, with 0 if a row can fail the filter.
    pub values: Interval,
    /// The values of c, where each row has t = cx; again with 0 if a row can fail.
    pub ratios: Interval,
    /// The values that the control x can take.
    pub controls: Interval,
    /// The control over the whole stratum.
    pub totals: ControlSums,
}

impl TermFacts {
    /// The facts of a count over `rows` rows, any of which may pass.
    pub fn count(rows: f64) -> Self {
        let either = Interval::new(0.0, 1.0);
        Self { values: either, ratios: either, controls: Interval::point(1.0), totals: ControlSums::ones(rows) }
    }

    /// The facts of a stratum of `rows` rows that add nothing.
    pub fn nothing(rows: f64) -> Self {
        Self { values: Interval::ZERO, ratios: Interval::ZERO, ..Self::count(rows) }
    }

    /// Whether every term is zero.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.values == Interval::ZERO
    }

    /// The least and most that rows with these control sums can add.
    #[inline]
    pub fn total_of(&self, rows: ControlSums) -> Interval {
        let by_count = self.values.times(rows.rows);
        if !self.ratios.is_finite() {
            return by_count;
        }
        let by_control =
            self.ratios.times((rows.total - rows.negative).max(0.0)) + self.ratios.times(rows.negative.min(0.0));
        overlap(by_count, by_control)
    }

    /// The most that a row's term is likely to be, as a multiple of a typical control.
    #[inline]
    pub(super) fn largest_ratio(&self) -> f64 {
        let typical = (self.totals.squares / self.totals.rows).sqrt();
        self.ratios.magnitude().min(self.values.magnitude() / typical)
    }

    /// The values that y = t − βx can take.
    #[inline]
    pub(super) fn residuals(&self, slope: f64) -> Interval {
        overlap(self.values - self.controls.times(slope), (self.ratios - Interval::point(slope)) * self.controls)
    }
}

/// How a sum's terms relate to those of the table's other sums.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SumLinks {
    /// Sums of one family have the same control, and no row adds to two of them.
    pub family: usize,
    /// Whether its control is other than 1.
    pub has_control: bool,
    /// How far from each of its series is the one that counts the same rows, if there is one and if its term is its
    /// control or that is 1.
    pub count_offset: Option<isize>,
}

/// The intersection of two intervals that can be apart only by rounding.
#[inline]
pub(super) fn overlap(a: Interval, b: Interval) -> Interval {
    let both = a.intersect(b);
    Interval { low: both.low.min(both.high), high: both.high.max(both.low) }
}

/// How far a stratum has been read, and how far the current round takes it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Progress {
    pub rows: f64,
    pub level: usize,
    pub next: usize,
}

impl Progress {
    /// q: the chance of each unread row if the stratum is read up to `level`.
    #[inline]
    pub fn chance_at(&self, level: usize) -> f64 {
        if level == 0 { 1.0 } else { (rate(level) - rate(self.level)) / (1.0 - rate(self.level)) }
    }

    #[inline]
    pub fn chance(&self) -> f64 {
        self.chance_at(self.next)
    }

    /// Whether the current round reads any of it.
    #[inline]
    pub fn is_moving(&self) -> bool {
        self.next < self.level
    }

    /// The expected number. The true one is known too, but this is as good a measure of cost.
    #[inline]
    pub fn unread_rows(&self) -> f64 {
        self.rows * (1.0 - rate(self.level))
    }

    /// The deepest level, at least one step on, that gives unread rows this chance.
    #[inline]
    pub fn level_for(&self, chance: f64) -> usize {
        let wanted = rate(self.level) + chance * (1.0 - rate(self.level));
        let level = (-2.0 * wanted.log2() + 1e-9) as usize;
        let one_step_on = self.level.min(LEVELS).saturating_sub(1);
        level.min(one_step_on)
    }
}

/// One sum's facts, and its control over the rows read before and in the current round.
#[derive(Debug, Clone)]
pub(super) struct SumState {
    pub facts: Vec<TermFacts>,
    pub links: SumLinks,
    pub is_retired: bool,
    /// The most that each stratum can add, if that is finite.
    pub gross: Vec<f64>,
    pub read: Vec<ControlSums>,
    pub fresh: Vec<ControlSums>,
}

impl SumState {
    pub fn new(facts: Vec<TermFacts>, links: SumLinks) -> Self {
        let whole = facts.iter().map(|facts| facts.total_of(facts.totals).magnitude());
        let gross = whole.map(|whole| if whole.is_finite() { whole } else { 0.0 }).collect();
        let none = vec![ControlSums::default(); facts.len()];
        Self { facts, links, is_retired: false, gross, read: none.clone(), fresh: none }
    }

    #[inline]
    pub fn unread(&self, stratum: usize) -> ControlSums {
        self.facts[stratum].totals.without(self.read[stratum])
    }

    pub fn absorb(&mut self) {
        for (read, fresh) in self.read.iter_mut().zip(&mut self.fresh) {
            *read += std::mem::take(fresh);
        }
    }
}
