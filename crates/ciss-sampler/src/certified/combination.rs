//! A sum or ratio of series that is bet on as one total.
//!
//! For a ratio r = N/D, each round bets on N − r₀D, where the *pivot* r₀ is the estimate so far. Summed over the rounds,
//! that bounds N − r̄D for the mean r̄ of the pivots, and so r = r̄ + (N − r̄D)/D. The error of D multiplies only the
//! small correction, so a coarse interval serves for it.

use ciss_estimator::certified::{Bets, Round};
use ciss_plan::Interval;

use super::bundle::{Books, Bundles};
use super::facts::Progress;
use super::linear::{Fraction, Linear};
use super::wager::{Outlook, ROUNDING, Wager};

#[derive(Debug, Clone)]
pub(super) struct Combination {
    pub fraction: Fraction,
    pub wager: Wager,
    /// What the current round bets on.
    tested: Linear,
    bundles: Bundles,
    pub outlooks: Vec<Outlook>,
    /// How far the strata had been read when the outlooks were made.
    levels: Vec<usize>,
    pivot: f64,
    /// Σ a r₀ for the lower and the upper end.
    weighted_pivots: [f64; 2],
    /// The largest gross amount of anything that was bet on.
    gross: f64,
    pub interval: Interval,
    pub missed: bool,
}

impl Combination {
    pub fn new(fraction: Fraction) -> Self {
        Self {
            fraction,
            wager: Wager::default(),
            tested: Linear::default(),
            bundles: Bundles::default(),
            outlooks: Vec::new(),
            levels: Vec::new(),
            pivot: 0.0,
            weighted_pivots: [0.0; 2],
            gross: 0.0,
            interval: Interval::ALL,
            missed: false,
        }
    }

    /// Fixes what the next round bets on.
    pub fn look_ahead(&mut self, books: Books<'_>, strata: &[Progress]) {
        let levels = || strata.iter().map(|progress| progress.level);
        if levels().eq(self.levels.iter().copied()) {
            return;
        }
        self.levels = levels().collect();

        self.tested = self.fraction.numerator.clone();
        if let Some(denominator) = &self.fraction.denominator {
            self.pivot = self.fraction.at(|series| books.series[series].estimate);
            self.tested = self.tested.plus(-self.pivot, denominator);
        }
        self.bundles = Bundles::new(&self.tested, books);
        self.outlooks = (0..strata.len()).map(|stratum| self.bundles.outlook(stratum, books)).collect();
    }

    /// The mean pivot of each end so far, or the current one before any bet.
    fn mean_pivots(&self) -> [f64; 2] {
        let Bets { lower, upper } = self.wager.sequence.bets();
        let mean = |weighted: f64, bets: f64| if bets > 0.0 { weighted / bets } else { self.pivot };
        [mean(self.weighted_pivots[0], lower), mean(self.weighted_pivots[1], upper)]
    }

    /// Books the round, before the series take in what it found.
    pub fn settle_round(&mut self, books: Books<'_>, strata: &[Progress]) {
        if !self.wager.has_bets() {
            return;
        }
        let mut round = Round::new(self.tested.at(|series| books.series[series].read_total()), self.wager.bets);
        for (stratum, (outlook, progress)) in self.outlooks.iter().zip(strata).enumerate() {
            if self.wager.sampled[stratum] && progress.is_moving() {
                round.sample(progress.chance(), outlook.residuals, self.bundles.finding(stratum, books));
            } else {
                round.park(outlook.unread);
            }
        }
        self.weighted_pivots[0] += self.wager.bets.lower * self.pivot;
        self.weighted_pivots[1] += self.wager.bets.upper * self.pivot;
        self.wager.settle(&round);
    }

    /// Narrows the interval, given those of N and D from elsewhere.
    pub fn refresh(&mut self, books: Books<'_>, numerator: Interval, denominator: Option<Interval>) {
        let gross = |linear: &Linear| {
            let parts = linear.terms().iter().map(|&(series, weight)| weight.abs() * books.series[series].gross);
            linear.constant.abs() + parts.sum::<f64>()
        };
        let below = self.fraction.denominator.as_ref().map_or(0.0, gross);
        self.gross = self.gross.max(gross(&self.fraction.numerator) + self.pivot.abs() * below);
        let tested = self.wager.sequence.interval(self.wager.alpha).widen(ROUNDING * self.gross);
        let (plain, certified) = match denominator {
            None => (numerator, tested),
            Some(denominator) => (numerator / denominator, ratio_bounds(tested, self.mean_pivots(), denominator)),
        };
        let narrowed = self.interval.intersect(plain).intersect(certified);
        self.missed |= narrowed.width() < 0.0;
        self.interval = if self.missed { plain } else { narrowed };
    }
}

/// Bounds on N/D, given that N − r̄D is above `tested.low` for the first pivot and below `tested.high` for the second.
fn ratio_bounds(tested: Interval, [lower_pivot, upper_pivot]: [f64; 2], denominator: Interval) -> Interval {
    if denominator.contains(0.0) || !denominator.is_finite() {
        return Interval::ALL;
    }
    let from_lower = Interval::point(lower_pivot) + Interval::point(tested.low) / denominator;
    let from_upper = Interval::point(upper_pivot) + Interval::point(tested.high) / denominator;
    if denominator.low > 0.0 {
        Interval::new(from_lower.low, from_upper.high)
    } else {
        Interval::new(from_upper.low, from_lower.high)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_is_bounded_whatever_the_sign_of_its_denominator() {
        let tested = Interval::new(-10.0, 20.0);
        assert_eq!(ratio_bounds(tested, [2.0, 3.0], Interval::new(100.0, 200.0)), Interval::new(1.9, 3.2));
        assert_eq!(ratio_bounds(tested, [2.0, 2.0], Interval::new(-200.0, -100.0)), Interval::new(1.8, 2.1));
        assert_eq!(ratio_bounds(tested, [2.0, 2.0], Interval::new(-1.0, 200.0)), Interval::ALL);
    }
}
