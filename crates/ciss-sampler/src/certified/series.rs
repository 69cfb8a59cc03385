//! One sum in one group, from round to round.

use std::cmp::Ordering;

use ciss_estimator::certified::{Bets, Round, Sample, Sequence};
use ciss_estimator::hit_rate::{Posterior, TermSums};
use ciss_plan::Interval;

use super::facts::{Progress, SumState, overlap};

/// Strata are left unread while together they could move the total by no more than this share of the half-width.
const PARKED_SHARE: f64 = 0.04;
/// A round always aims to earn at least this much, so that rounds do not dwindle.
const LEAST_DEBT: f64 = 0.3;
/// Float sums are trusted to this share of the amounts that went into them.
const ROUNDING: f64 = 1e-11;

/// What is believed and known of a series' unread rows in one stratum.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Outlook {
    /// The slope and the predicted variation.
    pub posterior: Posterior,
    /// The least and most that they can add.
    pub unread: Interval,
    /// The values that a row's residual can take.
    pub residuals: Interval,
}

impl Outlook {
    const SETTLED: Self = Self {
        posterior: Posterior { slope: 0.0, unread_squares: 0.0 },
        unread: Interval::ZERO,
        residuals: Interval::ZERO,
    };
}

#[derive(Debug, Clone)]
struct Part {
    read: TermSums,
    fresh: TermSums,
    /// Bounds on the total over the whole stratum.
    cap: Interval,
    outlook: Outlook,
    /// Whether the current round's bets rest on this stratum's sample, or else on its hard bounds.
    sampled: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Series {
    pub sum: usize,
    known: f64,
    parts: Vec<Part>,
    bets: Bets,
    sequence: Sequence,
    /// Σ of each past bet times half the width that was parked under it.
    parked_cost: f64,
    pub interval: Interval,
    pub estimate: f64,
    pub exact: bool,
    /// Two of its intervals were apart, so one was wrong and only hard bounds count from now on.
    pub missed: bool,
}

/// What one series needs from the next round.
#[derive(Debug)]
pub(super) struct Demand {
    pub series: usize,
    /// The half-width left for sampling error, once the parked strata have had theirs.
    pub half_width: f64,
    /// Half the width of the parked strata.
    pub parked: f64,
    /// What the lower and the upper end owe.
    pub debts: [f64; 2],
    /// The strata to sample.
    pub strata: Vec<Need>,
}

impl Demand {
    /// An order in which only demands that ask the same are equal.
    pub fn hardest_first(&self, other: &Self) -> Ordering {
        let mut orders = other.figures().zip(self.figures()).map(|(other, own)| other.total_cmp(&own));
        orders.find(|order| order.is_ne()).unwrap_or(other.strata.len().cmp(&self.strata.len()))
    }

    /// Its variance as a share of what it may have, and then all that it asks.
    fn figures(&self) -> impl Iterator<Item = f64> {
        let variance: f64 = self.strata.iter().map(|need| need.squares).sum();
        let needs =
            self.strata.iter().flat_map(|need| [need.stratum as f64, need.squares, need.reach[0], need.reach[1]]);
        [variance / self.half_width.powi(2), self.half_width, self.debts[0], self.debts[1]].into_iter().chain(needs)
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Need {
    pub stratum: usize,
    /// The predicted Σy² over its unread rows.
    pub squares: f64,
    /// d for the lower and the upper end. Infinite if the stratum must be read whole.
    pub reach: [f64; 2],
}

impl Series {
    pub fn new(sum: usize, known: f64, caps: Option<Vec<Interval>>, state: &SumState, strata: &[Progress]) -> Self {
        let part = |stratum: usize| Part {
            read: TermSums::default(),
            fresh: TermSums::default(),
            cap: caps.as_ref().map_or(Interval::ALL, |caps| caps[stratum]),
            outlook: Outlook::SETTLED,
            sampled: false,
        };
        let mut series = Self {
            sum,
            known,
            parts: (0..strata.len()).map(part).collect(),
            bets: Bets::default(),
            sequence: Sequence::default(),
            parked_cost: 0.0,
            interval: Interval::ALL,
            estimate: known,
            exact: false,
            missed: false,
        };
        series.refresh(state, strata, 1.0);
        series
    }

    pub fn outlooks(&self) -> impl Iterator<Item = &Outlook> {
        self.parts.iter().map(|part| &part.outlook)
    }

    pub fn stand_aside(&mut self) {
        self.bets = Bets::default();
    }

    pub fn demand(&self, index: usize, half_width: f64, alpha: f64) -> Demand {
        let budget = PARKED_SHARE * half_width;
        let mut small: Vec<f64> = self
            .outlooks()
            .map(|outlook| outlook.unread.width())
            .filter(|&width| width > 0.0 && width <= budget)
            .collect();
        small.sort_unstable_by(f64::total_cmp);
        let mut spent = 0.0;
        let least_sampled = small.into_iter().find(|width| {
            spent += width;
            spent > budget
        });

        let (mut parked, mut strata) = (0.0, Vec::with_capacity(self.parts.len()));
        for (stratum, outlook) in self.outlooks().enumerate() {
            let width = outlook.unread.width();
            if width <= budget && least_sampled.is_none_or(|least| width < least) {
                parked += width / 2.0;
            } else if outlook.residuals.is_finite() && outlook.posterior.unread_squares.is_finite() {
                let reach = [(-outlook.residuals.low).max(0.0), outlook.residuals.high.max(0.0)];
                strata.push(Need { stratum, squares: outlook.posterior.unread_squares, reach });
            } else {
                strata.push(Need { stratum, squares: 0.0, reach: [f64::INFINITY; 2] });
            }
        }
        let debts = self.sequence.debts(alpha, half_width).map(|debt| (debt + self.parked_cost).max(LEAST_DEBT));
        Demand { series: index, half_width: half_width - parked, parked, debts, strata }
    }

    pub fn stake(&mut self, bets: Bets, demand: &Demand) {
        self.bets = bets;
        self.parked_cost += demand.parked * bets.lower.midpoint(bets.upper);
        self.parts.iter_mut().for_each(|part| part.sampled = false);
        demand.strata.iter().for_each(|need| self.parts[need.stratum].sampled = true);
    }

    #[inline]
    pub fn record(&mut self, stratum: usize, terms: TermSums) {
        self.parts[stratum].fresh += terms;
    }

    /// Books the round against the outlooks and bets that were fixed before it.
    pub fn settle_round(&mut self, state: &SumState, strata: &[Progress]) {
        if self.bets != Bets::default() {
            let mut round = Round::new(self.read_total(), self.bets);
            for (stratum, (part, progress)) in self.parts.iter().zip(strata).enumerate() {
                if part.sampled && progress.next < progress.level {
                    round.sample(&Sample {
                        chance: progress.chance(),
                        slope: part.outlook.posterior.slope,
                        residuals: part.outlook.residuals,
                        unread_control: state.unread(stratum).total,
                        control: state.fresh[stratum],
                        terms: part.fresh,
                    });
                } else {
                    round.park(part.outlook.unread);
                }
            }
            self.sequence.add(&round);
        }
        self.parts.iter_mut().for_each(|part| part.read += std::mem::take(&mut part.fresh));
    }

    fn read_total(&self) -> f64 {
        self.known + self.parts.iter().map(|part| part.read.total).sum::<f64>()
    }

    /// Works out the outlooks, the interval and the estimate from all that has been read.
    pub fn refresh(&mut self, state: &SumState, strata: &[Progress], alpha: f64) {
        let read_total = self.read_total();
        let (mut hard, mut estimate, mut gross) = (Interval::point(read_total), read_total, self.known.abs());
        self.exact = true;
        for (stratum, (part, facts)) in self.parts.iter_mut().zip(&state.facts).enumerate() {
            part.outlook = Outlook::SETTLED;
            if facts.is_zero() || part.cap == Interval::ZERO {
                continue;
            }
            gross += (part.read.squares * state.read[stratum].rows).sqrt();
            if strata[stratum].level == 0 {
                continue;
            }
            let rows = state.unread(stratum);
            let unread = overlap(facts.total_of(rows), part.cap - Interval::point(part.read.total));
            let typical = (facts.totals.squares / facts.totals.rows).sqrt();
            let ratio = facts.ratios.magnitude().min(facts.values.magnitude() / typical);
            let mut posterior = Posterior::new(part.read, state.read[stratum], facts.totals, ratio);
            if facts.values.low >= 0.0 || facts.values.high <= 0.0 {
                // Terms of one sign cannot vary more than their greatest total allows.
                posterior.unread_squares = posterior.unread_squares.min(unread.magnitude() * facts.values.magnitude());
            }
            part.outlook = Outlook { posterior, unread, residuals: facts.residuals(posterior.slope) };
            let whole = facts.total_of(facts.totals).magnitude();
            gross += if whole.is_finite() { whole } else { 0.0 };
            hard = hard + unread;
            estimate += unread.nearest(posterior.slope * rows.total);
            self.exact = false;
        }
        let hard = hard.widen(ROUNDING * gross);
        let narrowed = self.interval.intersect(hard).intersect(self.sequence.interval(alpha).widen(ROUNDING * gross));
        self.missed |= narrowed.width() < 0.0 || !read_total.is_finite();
        self.interval = if self.missed { hard } else { narrowed };
        self.estimate = self.interval.nearest(estimate);
    }
}
