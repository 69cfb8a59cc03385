//! One sum in one group, from round to round.

use ciss_estimator::certified::{Round, Sample};
use ciss_estimator::hit_rate::{Posterior, TermSums};
use ciss_plan::Interval;

use super::facts::{Progress, SumState, overlap};
use super::wager::{Outlook, ROUNDING, Wager};

/// A series in one stratum.
#[derive(Debug, Clone)]
pub(super) struct Part {
    /// What earlier rounds found, and the current one.
    pub read: TermSums,
    pub fresh: TermSums,
    /// Bounds on the total over the whole stratum.
    cap: Interval,
}

#[derive(Debug, Clone)]
pub(super) struct Series {
    pub sum: usize,
    /// How many groups it stands for: more than one if it is a phantom.
    pub copies: f64,
    pub known: f64,
    pub parts: Vec<Part>,
    pub outlooks: Vec<Outlook>,
    pub wager: Wager,
    pub interval: Interval,
    pub estimate: f64,
    /// The amounts that rounding errors are a share of.
    pub gross: f64,
    pub exact: bool,
    /// Two of its intervals were apart, so one was wrong and only hard bounds count from now on.
    pub missed: bool,
}

impl Series {
    pub fn new(sum: usize, known: f64, caps: Option<Vec<Interval>>, state: &SumState, strata: &[Progress]) -> Self {
        let part = |stratum: usize| Part {
            read: TermSums::default(),
            fresh: TermSums::default(),
            cap: caps.as_ref().map_or(Interval::ALL, |caps| caps[stratum]),
        };
        let mut series = Self {
            sum,
            copies: 1.0,
            known,
            parts: (0..strata.len()).map(part).collect(),
            outlooks: vec![Outlook::SETTLED; strata.len()],
            wager: Wager::default(),
            interval: Interval::ALL,
            estimate: known,
            gross: 0.0,
            exact: false,
            missed: false,
        };
        series.refresh(state, strata);
        series
    }

    /// Books the round against the outlooks and bets that were fixed before it.
    pub fn settle_round(&mut self, state: &SumState, strata: &[Progress]) {
        if self.wager.has_bets() {
            let mut round = Round::new(self.read_total(), self.wager.bets);
            for (stratum, (outlook, progress)) in self.outlooks.iter().zip(strata).enumerate() {
                if self.wager.sampled[stratum] && progress.is_moving() {
                    let sample = Sample {
                        slope: outlook.posterior.slope,
                        unread_control: state.unread(stratum).total,
                        control: state.fresh[stratum],
                        terms: self.parts[stratum].fresh,
                    };
                    round.sample(progress.chance(), outlook.residuals, sample.finding());
                } else {
                    round.park(outlook.unread);
                }
            }
            self.wager.settle(&round);
        }
        for part in &mut self.parts {
            part.read += std::mem::take(&mut part.fresh);
        }
    }

    pub fn read_total(&self) -> f64 {
        self.known + self.parts.iter().map(|part| part.read.total).sum::<f64>()
    }

    /// Works out the outlooks, the interval and the estimate from all that has been read.
    pub fn refresh(&mut self, state: &SumState, strata: &[Progress]) {
        let read_total = self.read_total();
        let mut hard = Interval::point(read_total);
        let mut estimate = read_total;
        self.gross = self.known.abs();
        self.exact = true;
        for (stratum, (part, facts)) in self.parts.iter().zip(&state.facts).enumerate() {
            self.outlooks[stratum] = Outlook::SETTLED;
            if facts.is_zero() || part.cap == Interval::ZERO {
                continue;
            }
            self.gross += (part.read.squares * state.read[stratum].rows).sqrt();
            if strata[stratum].level == 0 {
                continue;
            }
            let rows = state.unread(stratum);
            let unread = overlap(facts.total_of(rows), part.cap - Interval::point(part.read.total));
            let mut posterior = Posterior::new(part.read, state.read[stratum], facts.totals, facts.largest_ratio());
            if facts.values.low >= 0.0 || facts.values.high <= 0.0 {
                // Terms of one sign cannot vary more than their greatest total allows.
                posterior.unread_squares = posterior.unread_squares.min(unread.magnitude() * facts.values.magnitude());
            }
            self.outlooks[stratum] = Outlook { posterior, unread, residuals: facts.residuals(posterior.slope) };
            self.gross += state.gross[stratum];
            hard = hard + unread;
            estimate += unread.nearest(posterior.slope * rows.total);
            self.exact = false;
        }
        let slack = ROUNDING * self.gross;
        let hard = hard.widen(slack);
        let certified = self.wager.sequence.interval(self.wager.alpha).widen(slack);
        let narrowed = self.interval.intersect(hard).intersect(certified);
        self.missed |= narrowed.width() < 0.0 || !read_total.is_finite();
        self.interval = if self.missed { hard } else { narrowed };
        self.estimate = self.interval.nearest(estimate);
    }
}
