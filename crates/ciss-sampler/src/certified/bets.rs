//! The bets for given rates, and what they are expected to earn.

use ciss_estimator::certified::Bets;

use super::facts::Progress;
use super::wager::Demand;

/// No bet may bring any stratum's c = a·d/q above this. The proof needs c below 1.
pub(super) const MAX_STRAIN: f64 = 0.85;

/// One end's best bet at the planned rates.
#[derive(Debug, Clone, Copy)]
pub(super) struct Forecast {
    pub bet: f64,
    /// aε − ψ, as predicted.
    pub earnings: f64,
    /// The predicted variance of the round's estimate.
    pub variance: f64,
    /// The largest bet allowed.
    pub limit: f64,
    /// The stratum that sets the limit.
    pub binding: usize,
}

/// Forecasts the lower end if `side` is 0, and the upper if it is 1.
pub(super) fn forecast(demand: &Demand, strata: &[Progress], side: usize) -> Forecast {
    let mut variance = 0.0;
    let mut strained_variance = 0.0;
    let mut greatest_strain = 0.0;
    let mut binding = 0;
    for need in &demand.strata {
        let chance = strata[need.stratum].chance();
        if chance < 1.0 {
            let part = (1.0 / chance - 1.0) * need.squares;
            let strain = need.reach[side] / chance;
            variance += part;
            strained_variance += part * strain;
            if strain > greatest_strain {
                greatest_strain = strain;
                binding = need.stratum;
            }
        }
    }
    let limit = MAX_STRAIN / greatest_strain;
    if variance <= 0.0 {
        // Nothing is left to chance but what is parked, so the hard bounds will do.
        return Forecast { bet: 0.0, earnings: f64::INFINITY, variance, limit, binding };
    }
    // φ at the variance-weighted mean strain, by a rational fit: close enough to choose by, and free of logarithms.
    let mean_strain = strained_variance / variance;
    let earnings = |bet: f64| {
        let strain = bet * mean_strain;
        bet * demand.half_width - bet * bet * variance * (0.5 + strain / (3.0 - 2.4 * strain))
    };
    let mut bet = (demand.half_width / variance).min(limit);
    for _ in 0..4 {
        if earnings(0.87 * bet) > earnings(bet) {
            bet *= 0.87;
        }
    }
    Forecast { bet, earnings: earnings(bet), variance, limit, binding }
}

/// The bets for a round. With an `interim_stake`, they are at least that share of those that minimise its own width.
pub(super) fn choose(demand: &Demand, strata: &[Progress], interim_stake: f64) -> Bets {
    let [lower, upper] = [0, 1].map(|side| {
        let Forecast { bet, variance, limit, .. } = forecast(demand, strata, side);
        let narrowest = (2.0 * demand.debts[side] / variance).sqrt();
        // A total that gets more rows than it asked for takes the narrowest interval that they give.
        let ample = (2.0 * demand.debts[side].max(demand.first_debt) / variance).sqrt();
        let bet = bet.min(ample).max(interim_stake * narrowest).min(limit);
        if bet.is_finite() { bet } else { 0.0 }
    });
    Bets { lower, upper }
}
