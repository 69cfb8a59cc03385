//! The bets on one total, and what it needs of the next round.

use std::cmp::Ordering;

use ciss_estimator::certified::{Bets, Round, Sequence};
use ciss_estimator::hit_rate::Posterior;
use ciss_plan::Interval;

use super::facts::Progress;

/// Strata are left unread while together they could move the total by no more than this share of the half-width.
const PARKED_SHARE: f64 = 0.04;
/// A round always aims to earn at least this much, so that rounds do not dwindle.
const LEAST_DEBT: f64 = 0.3;
/// Float sums are trusted to this share of the amounts that went into them.
pub(super) const ROUNDING: f64 = 1e-11;

/// What is believed and known of a total's unread rows in one stratum.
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
    pub(super) const SETTLED: Self = Self {
        posterior: Posterior { slope: 0.0, unread_squares: 0.0 },
        unread: Interval::ZERO,
        residuals: Interval::ZERO,
    };
}

/// The standard error of a total from a well-spread sample of n rows, times √n.
pub(super) fn difficulty(outlooks: &[Outlook], strata: &[Progress]) -> f64 {
    let spread = |(outlook, progress): (&Outlook, &Progress)| outlook.posterior.unread_squares * progress.unread_rows();
    outlooks.iter().zip(strata).map(spread).filter(|spread| spread.is_finite()).map(f64::sqrt).sum()
}

#[derive(Debug, Clone, Default)]
pub(super) struct Wager {
    /// Its chance to miss. It is fixed before its first bet, and zero until then.
    pub alpha: f64,
    pub bets: Bets,
    pub sequence: Sequence,
    /// For each stratum, whether the current bets rest on its sample, or else on its hard bounds.
    pub sampled: Vec<bool>,
    /// Σ of each past bet times half the width that was parked under it.
    parked_cost: f64,
}

/// What one total needs from the next round.
#[derive(Debug)]
pub(super) struct Demand {
    /// The half-width left for sampling error, once the parked strata have had theirs.
    pub half_width: f64,
    /// Half the width of the parked strata.
    pub parked: f64,
    /// L, which each end owes at the start.
    pub first_debt: f64,
    /// What the lower and the upper end owe.
    pub debts: [f64; 2],
    /// The strata to sample.
    pub strata: Vec<Need>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Need {
    pub stratum: usize,
    /// The predicted Σy² over its unread rows.
    pub squares: f64,
    /// d for the lower and the upper end. Infinite if the stratum must be read whole.
    pub reach: [f64; 2],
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

impl Wager {
    /// One that has made no bet yet.
    pub fn with_alpha(alpha: f64) -> Self {
        Self { alpha, ..Self::default() }
    }

    pub fn has_bets(&self) -> bool {
        self.bets != Bets::default()
    }

    pub fn demand(&self, outlooks: &[Outlook], half_width: f64) -> Demand {
        let narrowest_sampled = narrowest_sampled(outlooks, PARKED_SHARE * half_width);
        let mut parked = 0.0;
        let mut strata = Vec::with_capacity(outlooks.len());
        for (stratum, outlook) in outlooks.iter().enumerate() {
            let width = outlook.unread.width();
            if width < narrowest_sampled {
                parked += width / 2.0;
            } else if outlook.residuals.is_finite() && outlook.posterior.unread_squares.is_finite() {
                let reach = [(-outlook.residuals.low).max(0.0), outlook.residuals.high.max(0.0)];
                strata.push(Need { stratum, squares: outlook.posterior.unread_squares, reach });
            } else {
                strata.push(Need { stratum, squares: 0.0, reach: [f64::INFINITY; 2] });
            }
        }
        let debts = self.sequence.debts(self.alpha, half_width).map(|debt| (debt + self.parked_cost).max(LEAST_DEBT));
        Demand { half_width: half_width - parked, parked, first_debt: (2.0 / self.alpha).ln(), debts, strata }
    }

    pub fn stake(&mut self, bets: Bets, demand: &Demand, strata: usize) {
        self.bets = bets;
        self.parked_cost += demand.parked * bets.lower.midpoint(bets.upper);
        self.sampled.clear();
        self.sampled.resize(strata, false);
        for need in &demand.strata {
            self.sampled[need.stratum] = true;
        }
    }

    /// Books a round that was worked out with the current bets, and withdraws them.
    pub fn settle(&mut self, round: &Round) {
        self.sequence.add(round);
        self.bets = Bets::default();
    }
}

/// The width from which a stratum is sampled, if the narrower ones are to stay within `budget` together.
fn narrowest_sampled(outlooks: &[Outlook], budget: f64) -> f64 {
    let widths = outlooks.iter().map(|outlook| outlook.unread.width());
    let mut small: Vec<f64> = widths.filter(|&width| width > 0.0 && width <= budget).collect();
    small.sort_unstable_by(f64::total_cmp);
    let mut spent = 0.0;
    for width in small {
        spent += width;
        if spent > budget {
            return width;
        }
    }
    budget.next_up()
}
