//! The rounds of the certified method.
//!
//! The interval is true only if no rate, slope or bet depends on which rows lie in an unread layer. So a [`Sampler`]
//! is built from whole-stratum facts, hears of a layer only after asking for it, and this crate cannot name the store.

mod bets;
mod budget;
mod bundle;
mod combination;
#[cfg(test)]
mod enumeration;
mod facts;
mod linear;
mod planning;
mod quantile;
mod rates;
mod series;
mod wager;

use std::collections::HashMap;
use std::ops::Range;

use ciss_estimator::hit_rate::{ControlSums, TermSums};
use ciss_plan::{Interval, LEVELS};

use self::budget::Budget;
use self::bundle::Books;
use self::combination::Combination;
use self::facts::{Progress, SumState};
pub use self::facts::{SumLinks, TermFacts};
pub use self::linear::{Fraction, Linear};
pub use self::planning::{Aim, Aims};
use self::quantile::QuantileSeries;
pub use self::quantile::ValueFacts;
use self::series::Series;
pub use self::wager::Outlook;

/// How boldly rounds grow.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pace {
    /// The rows expected in the first layer of the strata that matter most, at least.
    pub first_rows: f64,
    /// The most that one round may multiply the rows read by.
    pub growth: f64,
    /// How much of the best bet for the present sample a round stakes when it cannot yet reach its aim. More makes
    /// the intervals on the way narrower, and the last one dearer.
    pub interim_stake: f64,
    /// Past this share of the rows, reading the rest costs less than sampling on.
    pub give_up_share: f64,
}

impl Default for Pace {
    fn default() -> Self {
        Self { first_rows: 128.0, growth: 20.0, interim_stake: 0.12, give_up_share: 0.6 }
    }
}

/// An order to read the rows of one stratum that lie at these levels.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layers {
    /// The stratum.
    pub stratum: usize,
    /// The levels.
    pub levels: Range<usize>,
}

/// Plans the rounds of one table, and keeps the intervals of any number of series and of their combinations.
///
/// A series is one sum in one group.
#[derive(Debug, Clone)]
pub struct Sampler {
    strata: Vec<Progress>,
    sums: Vec<SumState>,
    series: Vec<Series>,
    /// A denominator comes before its ratio.
    combinations: Vec<Combination>,
    combination_places: HashMap<Fraction, usize>,
    quantiles: Vec<QuantileSeries>,
    budget: Budget,
    pace: Pace,
}

impl Sampler {
    /// A sampler for strata of these sizes. With probability 1 − `alpha`, none of its intervals ever misses.
    pub fn new(rows: Vec<u64>, alpha: f64, pace: Pace) -> Self {
        Self {
            strata: rows.into_iter().map(|rows| Progress { rows: rows as f64, level: LEVELS, next: LEVELS }).collect(),
            sums: Vec::new(),
            series: Vec::new(),
            combinations: Vec::new(),
            combination_places: HashMap::new(),
            quantiles: Vec::new(),
            budget: Budget::new(alpha),
            pace,
        }
    }

    /// Adds a sum with these facts for each stratum before the first round, and returns its number.
    pub fn add_sum(&mut self, facts: Vec<TermFacts>, links: SumLinks) -> usize {
        self.sums.push(SumState::new(facts, links));
        self.sums.len() - 1
    }

    /// Starts a series of `sum` before the first round, and returns its number.
    ///
    /// `known` is what needs no reading, and `caps` bounds the rest of its total in each stratum.
    pub fn track(&mut self, sum: usize, known: f64, caps: Option<Vec<Interval>>) -> usize {
        self.series.push(Series::new(sum, known, caps, &self.sums[sum], &self.strata));
        self.series.len() - 1
    }

    /// The same for a *phantom*, which stands for up to `groups` groups that have not been seen.
    pub fn track_phantom(&mut self, sum: usize, groups: f64, caps: Option<Vec<Interval>>) -> usize {
        let series = self.track(sum, 0.0, caps);
        self.series[series].copies = groups.max(1.0);
        series
    }

    /// Starts a series for a group that the current round has just found, and returns its number.
    ///
    /// It takes over the past and present bets of `phantom`, which stood for it until now.
    pub fn fork(&mut self, phantom: usize) -> usize {
        self.series.push(Series { copies: 1.0, ..self.series[phantom].clone() });
        self.series[phantom].copies = (self.series[phantom].copies - 1.0).max(1.0);
        self.series.len() - 1
    }

    /// Stops following a sum, whose layers will no longer be reported. Its intervals mean nothing from now on.
    pub fn retire(&mut self, sum: usize) {
        self.sums[sum].is_retired = true;
        for facts in &mut self.sums[sum].facts {
            *facts = TermFacts::nothing(facts.totals.rows);
        }
    }

    /// Whether any interval that is still followed is known to have missed.
    fn has_missed(&self) -> bool {
        let is_followed = |series: usize| !self.sums[self.series[series].sum].is_retired;
        (0..self.series.len()).any(|series| self.series[series].missed && is_followed(series))
            || self.quantiles.iter().any(|quantile| quantile.missed && !quantile.is_retired)
            || self.combinations.iter().any(|all| all.missed && all.fraction.series().all(is_followed))
    }

    /// Reports the control of `sum` over all the rows of some layers.
    pub fn record_control(&mut self, sum: usize, stratum: usize, control: ControlSums) {
        self.sums[sum].fresh[stratum] += control;
    }

    /// Reports terms that were found for a series.
    #[inline]
    pub fn record(&mut self, series: usize, stratum: usize, terms: TermSums) {
        self.series[series].parts[stratum].fresh += terms;
    }

    /// Ends a round all of whose layers have been read and reported, and narrows the intervals.
    pub fn close_round(&mut self) {
        for combination in &mut self.combinations {
            combination.settle_round(Books { series: &self.series, sums: &self.sums }, &self.strata);
        }
        for series in &mut self.series {
            series.settle_round(&self.sums[series.sum], &self.strata);
        }
        for quantile in self.quantiles.iter_mut().filter(|quantile| !quantile.is_retired) {
            quantile.settle_round(&self.strata);
        }
        self.sums.iter_mut().for_each(SumState::absorb);
        for progress in &mut self.strata {
            progress.level = progress.next;
        }
        for series in &mut self.series {
            series.refresh(&self.sums[series.sum], &self.strata);
        }
        for place in 0..self.combinations.len() {
            let Fraction { numerator, denominator } = &self.combinations[place].fraction;
            let numerator = self.added_up(numerator);
            let denominator = denominator.as_ref().map(|denominator| self.interval_of_sum(denominator));
            self.combinations[place].refresh(Books { series: &self.series, sums: &self.sums }, numerator, denominator);
        }
    }

    fn added_up(&self, linear: &Linear) -> Interval {
        let parts = linear.terms().iter().map(|&(series, weight)| self.series[series].interval.times(weight));
        parts.fold(Interval::point(linear.constant), |all, part| all + part)
    }

    fn interval_of_sum(&self, linear: &Linear) -> Interval {
        match linear.terms() {
            [] | [_] => self.added_up(linear),
            _ => self.interval_of(&Fraction::whole(linear.clone())).unwrap_or_else(|| self.added_up(linear)),
        }
    }

    /// The interval of a fraction that has been aimed at.
    pub fn interval_of(&self, fraction: &Fraction) -> Option<Interval> {
        self.combination_places.get(fraction).map(|&place| self.combinations[place].interval)
    }

    /// How many series there are.
    pub fn series_count(&self) -> usize {
        self.series.len()
    }

    /// The sum of a series.
    pub fn sum_of(&self, series: usize) -> usize {
        self.series[series].sum
    }

    /// The level that a stratum has been read up to: [`LEVELS`] for not at all, 0 for wholly.
    pub fn level(&self, stratum: usize) -> usize {
        self.strata[stratum].level
    }

    /// A series' interval.
    pub fn interval(&self, series: usize) -> Interval {
        self.series[series].interval
    }

    /// A series' estimate, which lies in its interval.
    pub fn estimate(&self, series: usize) -> f64 {
        self.series[series].estimate
    }

    /// Whether no unread row can change a series' total.
    pub fn is_exact(&self, series: usize) -> bool {
        self.series[series].exact
    }

    /// A series' standard error from a well-spread sample of n rows, times √n.
    pub fn difficulty(&self, series: usize) -> f64 {
        wager::difficulty(&self.series[series].outlooks, &self.strata)
    }

    /// What is believed and known of a series' unread rows in each stratum.
    pub fn outlooks(&self, series: usize) -> &[Outlook] {
        &self.series[series].outlooks
    }
}
