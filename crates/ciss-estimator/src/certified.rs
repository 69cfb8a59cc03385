//! The certified interval: a confidence sequence for a total, from rounds of Bernoulli sampling.
//!
//! Each round gives an unbiased estimate Z and a penalty ψ for each side. With bets a, summed over the rounds,
//!
//! ```text
//! low = (Σ aZ − Σ ψ − L) / Σ a      high = (Σ aZ + Σ ψ + L) / Σ a      L = ln(2 / α)
//! ```
//!
//! Assumes: each unread row of a stratum is read independently with the stated chance, and chances, slopes and bets
//! are fixed before the round's rows are seen. Then the total lies in every interval with probability 1 − α.
//! Source: the proof is in `docs/method.md`.

use ciss_plan::Interval;

use crate::hit_rate::{ControlSums, TermSums};

/// φ(c) = (−c − ln(1 − c)) / c², which rises from 1/2 at 0 to infinity at 1.
#[inline]
pub fn phi(c: f64) -> f64 {
    match c {
        // The series, rounded up, where the closed form would cancel.
        ..0.01 => 0.5 + c * (1.0 / 3.0 + 0.26 * c),
        ..1.0 => (-c - (-c).ln_1p()) / (c * c),
        _ => f64::INFINITY,
    }
}

/// How much each end of the interval stakes on a round.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Bets {
    /// For the lower end.
    pub lower: f64,
    /// For the upper end.
    pub upper: f64,
}

/// The rows that a round read of one stratum, for one term.
#[derive(Debug, Clone, Copy)]
pub struct Sample {
    /// β.
    pub slope: f64,
    /// U: Σx over the rows that were unread before the round.
    pub unread_control: f64,
    /// The control over the rows that the round read.
    pub control: ControlSums,
    /// The terms over those rows.
    pub terms: TermSums,
}

impl Sample {
    /// What it comes to.
    #[inline]
    pub fn finding(&self) -> Finding {
        Finding {
            total: self.terms.total,
            predicted: self.slope * self.unread_control,
            residuals: self.terms.total - self.slope * self.control.total,
            squares: self.terms.residual_squares(self.slope, self.control.squares),
        }
    }

    /// Σyy′, where y′ = t′ − β′ is the residual of a term whose control is 1, given Σtt′ and Σxt′.
    pub fn cross_with_count(&self, count: &Self, products: f64, counted_control: f64) -> f64 {
        products - count.slope * self.terms.total - self.slope * (counted_control - count.slope * self.control.total)
    }
}

/// One stratum's part in a round.
#[derive(Debug, Clone, Copy, Default)]
pub struct Finding {
    /// Σt over the rows read.
    pub total: f64,
    /// βU.
    pub predicted: f64,
    /// Σy over the rows read.
    pub residuals: f64,
    /// Σy² over them, or more.
    pub squares: f64,
}

impl Finding {
    /// That of the sum of two terms on the same rows. By the triangle inequality, their roots of Σy² add up.
    #[must_use]
    pub fn beside(self, other: Self) -> Self {
        Self {
            total: self.total + other.total,
            predicted: self.predicted + other.predicted,
            residuals: self.residuals + other.residuals,
            squares: (self.squares.sqrt() + other.squares.sqrt()).powi(2),
        }
    }
}

/// One end's estimate and penalty in a round.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Side {
    /// a.
    pub bet: f64,
    /// Z.
    pub estimate: f64,
    /// ψ.
    pub penalty: f64,
}

/// A round, built up stratum by stratum.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Round {
    /// The lower end.
    pub lower: Side,
    /// The upper end.
    pub upper: Side,
}

impl Round {
    /// A round after earlier ones have found `read_total`.
    #[inline]
    pub fn new(read_total: f64, bets: Bets) -> Self {
        let side = |bet| Side { bet, estimate: read_total, penalty: 0.0 };
        Self { lower: side(bets.lower), upper: side(bets.upper) }
    }

    /// Counts a stratum that is not sampled, by the least and most that its unread rows can add.
    #[inline]
    pub fn park(&mut self, unread: Interval) {
        self.lower.estimate += unread.low;
        self.upper.estimate += unread.high;
    }

    /// Counts a stratum whose unread rows each had this `chance`, and whose rows all have y within `residuals`.
    #[inline]
    pub fn sample(&mut self, chance: f64, residuals: Interval, finding: Finding) {
        if chance >= 1.0 {
            return self.park(Interval::point(finding.total));
        }
        let estimate = finding.predicted + finding.residuals / chance;
        for (side, reach) in [(&mut self.lower, -residuals.low), (&mut self.upper, residuals.high)] {
            let stake = side.bet / chance;
            side.estimate += estimate;
            side.penalty += phi(stake * reach.max(0.0)) * (1.0 - chance) * stake * stake * finding.squares;
        }
    }
}

/// One end's sums over the rounds so far.
#[derive(Debug, Clone, Copy, Default)]
struct Account {
    bets: f64,
    weighted: f64,
    penalties: f64,
}

/// The rounds so far.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sequence {
    lower: Account,
    upper: Account,
}

impl Sequence {
    /// Adds a finished round.
    pub fn add(&mut self, round: &Round) {
        for (account, side) in [(&mut self.lower, round.lower), (&mut self.upper, round.upper)] {
            if side.bet > 0.0 {
                account.bets += side.bet;
                account.weighted += side.bet * side.estimate;
                account.penalties += side.penalty;
            }
        }
    }

    /// Σa for each end.
    pub fn bets(&self) -> Bets {
        Bets { lower: self.lower.bets, upper: self.upper.bets }
    }

    /// The interval that misses, now or at any other round, with probability at most `alpha`.
    pub fn interval(&self, alpha: f64) -> Interval {
        let end = |account: Account, outward: f64| {
            let end = (account.weighted + outward * (account.penalties + (2.0 / alpha).ln())) / account.bets;
            if account.bets > 0.0 && end.is_finite() { end } else { outward * f64::INFINITY }
        };
        Interval::new(end(self.lower, -1.0), end(self.upper, 1.0))
    }

    /// What the lower and upper end each still owe, L + Σψ − ε Σa, before it is within `half_width` of its estimate.
    pub fn debts(&self, alpha: f64, half_width: f64) -> [f64; 2] {
        [self.lower, self.upper].map(|account| (2.0 / alpha).ln() + account.penalties - half_width * account.bets)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add_plain_sum(round: &mut Round, bound: f64, unread: f64, chance: f64, slope: f64, [x, xx, t, tt]: [f64; 4]) {
        let sample = Sample {
            slope,
            unread_control: unread,
            control: ControlSums { total: x, squares: xx, ..ControlSums::default() },
            terms: TermSums { total: t, squares: tt, cross: tt },
        };
        let residuals = Interval::point(-slope * bound).hull(Interval::point((1.0 - slope) * bound));
        round.sample(chance, residuals, sample.finding());
    }

    #[test]
    fn the_worked_example() {
        let mut round = Round::new(5000.0, Bets { lower: 0.001, upper: 0.0015 });
        add_plain_sum(&mut round, 16.0, 120_000.0, 0.1, 0.25, [12_100.0, 151_000.0, 3150.0, 39_400.0]);
        add_plain_sum(&mut round, -128.0, -48_000.0, 0.5, 0.5, [-23_500.0, 2_330_000.0, -11_200.0, 1_100_000.0]);
        round.park(Interval::new(0.0, 40.0));
        let mut sequence = Sequence::default();
        sequence.add(&round);
        let interval = sequence.interval(0.05);
        for (found, expected, within) in [
            (round.lower.estimate, 13_350.0, 1e-9),
            (round.upper.estimate, 13_390.0, 1e-9),
            (round.lower.penalty, 1.984_762, 1e-6),
            (round.upper.penalty, 4.867_053, 1e-6),
            (interval.low, 7676.36, 0.005),
            (interval.high, 19_093.96, 0.005),
        ] {
            assert!((found - expected).abs() < within, "{found} is not {expected}");
        }
    }

    /// The means of exp(±a(Z − T) − ψ) over every sample of seven rows, with each penalty times `discount`.
    fn mean_wealth(hits: u32, chance: f64, slope: f64, strain: f64, discount: f64) -> [f64; 2] {
        const X: [f64; 7] = [8.0, 9.5, 11.0, 13.0, 15.0, 16.0, 16.0];
        let sum = |rows: u32, power: i32| {
            (0..7).filter(|row| rows >> row & 1 == 1).map(|row| X[row].powi(power)).sum::<f64>()
        };
        let bet = |reach: f64| strain * chance / (16.0 * reach.max(0.2));
        let mut means = [0.0; 2];
        for read in 0..128u32 {
            let sums = [sum(read, 1), sum(read, 2), sum(read & hits, 1), sum(read & hits, 2)];
            let mut round = Round::new(0.0, Bets { lower: bet(slope), upper: bet(1.0 - slope) });
            add_plain_sum(&mut round, 16.0, sum(127, 1), chance, slope, sums);
            let probability = chance.powi(read.count_ones() as i32) * (1.0 - chance).powi(7 - read.count_ones() as i32);
            for (mean, (side, sign)) in means.iter_mut().zip([(round.lower, 1.0), (round.upper, -1.0)]) {
                *mean +=
                    probability * (sign * side.bet * (side.estimate - sum(hits, 1)) - discount * side.penalty).exp();
            }
        }
        means
    }

    #[test]
    fn over_every_sample_of_a_tiny_table_no_bet_gains_on_average() {
        let (mut worst, mut worst_discounted) = (0f64, 0f64);
        for hits in [0, 1, 64, 0b1010101, 63, 127] {
            for (chance, slope) in
                [0.02, 0.3, 0.5, 0.9, 1.0].iter().flat_map(|&q| [0.0, 0.25, 0.9, 1.0].map(|b| (q, b)))
            {
                for strain in [0.01, 0.3, 0.85, 0.99] {
                    worst = mean_wealth(hits, chance, slope, strain, 1.0).into_iter().fold(worst, f64::max);
                    worst_discounted =
                        mean_wealth(hits, chance, slope, strain, 0.9).into_iter().fold(worst_discounted, f64::max);
                }
            }
        }
        assert!(worst <= 1.0 + 1e-12, "{worst}");
        assert!(worst_discounted > 1.001, "a penalty that is a tenth too small must show: {worst_discounted}");
    }

    #[test]
    fn phi_is_never_below_its_series() {
        for c in [0.0, 1e-9, 0.005, 0.009_999, 0.01, 0.5, 0.85] {
            let series: f64 = (0..400).map(|n| f64::powi(c, n) / f64::from(n + 2)).sum();
            assert!((-1e-12..1e-6).contains(&(phi(c) - series)), "{c}");
        }
    }
}
