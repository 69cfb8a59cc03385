//! The rounds of the certified method.
//!
//! The interval is true only if no rate, slope or bet depends on which rows lie in an unread layer. So a [`Sampler`]
//! is built from whole-stratum facts, hears of a layer only after asking for it, and this crate cannot name the store.

mod bets;
mod facts;
mod rates;
mod series;

use std::ops::Range;

use ciss_estimator::hit_rate::{ControlSums, TermSums};
use ciss_plan::{Interval, LEVELS, rate};

pub use self::facts::TermFacts;
use self::facts::{Progress, SumState};
pub use self::series::Outlook;
use self::series::{Demand, Series};

/// What the next round should do for one series.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Aim {
    /// Nothing: it is narrow enough.
    Done,
    /// Bring it to this half-width.
    HalfWidth(f64),
    /// Read much more, without knowing how narrow it must get.
    More,
}

/// How boldly rounds grow.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pace {
    /// The rows expected in each stratum's first layer, at least.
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
pub struct Step {
    /// The stratum.
    pub stratum: usize,
    /// The levels.
    pub levels: Range<usize>,
}

/// Plans rounds and keeps the intervals of any number of series. A series is one sum in one group.
#[derive(Debug, Clone)]
pub struct Sampler {
    strata: Vec<Progress>,
    sums: Vec<SumState>,
    series: Vec<Series>,
    alpha: f64,
    pace: Pace,
}

impl Sampler {
    /// A sampler for strata of these sizes, and sums with these facts for each stratum.
    ///
    /// Each series may miss with probability `alpha`, so the caller has divided it among all there can be.
    pub fn new(rows: Vec<u64>, sums: Vec<Vec<TermFacts>>, alpha: f64, pace: Pace) -> Self {
        let strata = rows.into_iter().map(|rows| Progress { rows: rows as f64, level: LEVELS, next: LEVELS }).collect();
        Self { strata, sums: sums.into_iter().map(SumState::new).collect(), series: Vec::new(), alpha, pace }
    }

    /// Starts a series of `sum` before the first round, and returns its number.
    ///
    /// `known` is what needs no reading, and `caps` bounds the rest of its total in each stratum.
    pub fn track(&mut self, sum: usize, known: f64, caps: Option<Vec<Interval>>) -> usize {
        self.series.push(Series::new(sum, known, caps, &self.sums[sum], &self.strata));
        self.series.len() - 1
    }

    /// Starts a series for a group that the current round has just found, and returns its number.
    ///
    /// It takes over the past and present bets of `phantom`, which stood for it until now.
    pub fn fork(&mut self, phantom: usize) -> usize {
        self.series.push(self.series[phantom].clone());
        self.series.len() - 1
    }

    /// The next round, given an aim for each series, or `None` if everything should now be read.
    ///
    /// The pilot round is planned with no aims.
    pub fn plan(&mut self, aims: &[Aim]) -> Option<Vec<Step>> {
        if self.series.iter().any(|series| series.missed) {
            return None;
        }
        let mut demands = Vec::new();
        for (index, (series, &aim)) in self.series.iter_mut().zip(aims).enumerate() {
            series.stand_aside();
            if let Aim::HalfWidth(half_width) = aim {
                demands.push(series.demand(index, half_width, self.alpha));
            }
        }
        // The order of series comes from dictionary codes, which a merge numbers by the sample. It must decide nothing.
        demands.sort_by(Demand::hardest_first);
        let vague = |&(index, _): &(usize, &Series)| aims.get(index).is_none_or(|&aim| aim == Aim::More);
        let growing: Vec<&Series> = self.series.iter().enumerate().filter(vague).map(|(_, series)| series).collect();
        let capped = rates::choose(&mut self.strata, &demands, &growing, &self.pace);

        let steps = self.strata.iter().enumerate().filter(|(_, progress)| progress.next < progress.level);
        let steps: Vec<Step> =
            steps.map(|(stratum, progress)| Step { stratum, levels: progress.next..progress.level }).collect();
        let rows = |share: fn(&Progress) -> f64| {
            self.strata.iter().map(|progress| progress.rows * share(progress)).sum::<f64>()
        };
        let open_rows = |(stratum, progress): (usize, &Progress)| {
            if self.sums.iter().any(|sum| !sum.facts[stratum].is_zero()) { progress.rows } else { 0.0 }
        };
        let open_rows: f64 = self.strata.iter().enumerate().map(open_rows).sum();
        if steps.is_empty() || rows(|progress| rate(progress.next)) > self.pace.give_up_share * open_rows {
            self.strata.iter_mut().for_each(|progress| progress.next = progress.level);
            return None;
        }
        for demand in &demands {
            let bets = bets::choose(demand, &self.strata, if capped { self.pace.interim_stake } else { 0.0 });
            self.series[demand.series].stake(bets, demand);
        }
        Some(steps)
    }

    /// Reports the control of `sum` over all the rows of a step.
    pub fn record_control(&mut self, sum: usize, stratum: usize, control: ControlSums) {
        self.sums[sum].fresh[stratum] += control;
    }

    /// Reports terms that a step found for a series.
    pub fn record(&mut self, series: usize, stratum: usize, terms: TermSums) {
        self.series[series].record(stratum, terms);
    }

    /// Ends a round all of whose steps have been read and reported, and narrows the intervals.
    pub fn close_round(&mut self) {
        for series in &mut self.series {
            series.settle_round(&self.sums[series.sum], &self.strata);
        }
        self.sums.iter_mut().for_each(SumState::absorb);
        self.strata.iter_mut().for_each(|progress| progress.level = progress.next);
        for series in &mut self.series {
            series.refresh(&self.sums[series.sum], &self.strata, self.alpha);
        }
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
        let unread = self.strata.iter().map(Progress::unread_rows);
        self.series[series]
            .outlooks()
            .zip(unread)
            .map(|(outlook, rows)| (outlook.posterior.unread_squares * rows).sqrt())
            .sum()
    }

    /// What is believed and known of a series' unread rows in each stratum.
    pub fn outlooks(&self, series: usize) -> impl Iterator<Item = &Outlook> {
        self.series[series].outlooks()
    }
}
