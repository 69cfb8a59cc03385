//! Over every sample of a tiny table, no bet on a combination or with a narrower control gains on average.

use ciss_estimator::certified::{Bets, Round};
use ciss_estimator::hit_rate::{ControlSums, TermSums};
use ciss_plan::Interval;

use super::bundle::{Books, Bundles};
use super::{Linear, Pace, Sampler, SumLinks, TermFacts};

/// The first three rows are read by the pilot, and give the slopes.
const X: [f64; 10] = [9.0, 12.0, 15.0, 8.0, 9.5, 11.0, 13.0, 15.0, 16.0, 16.0];
const PILOT: u32 = 0b111;
const ALL: u32 = (1 << X.len()) - 1;

/// A sum over the rows that have a bit in `passing`, with a control on those that have one in `controlled`.
#[derive(Clone, Copy)]
struct Sum {
    is_count: bool,
    passing: u32,
    controlled: u32,
    links: SumLinks,
}

impl Sum {
    fn powers(&self, rows: u32, power: i32) -> f64 {
        let value = |row: usize| if self.is_count { 1.0 } else { X[row].powi(power) };
        (0..X.len()).filter(|row| rows >> row & 1 == 1).map(value).sum()
    }

    fn control(&self, rows: u32) -> ControlSums {
        let rows = rows & self.controlled;
        ControlSums {
            rows: self.powers(rows, 0),
            total: self.powers(rows, 1),
            negative: 0.0,
            squares: self.powers(rows, 2),
        }
    }

    fn facts(&self) -> TermFacts {
        let (low, high) = if self.is_count { (1.0, 1.0) } else { (8.0, 16.0) };
        let controls = Interval::new(if self.controlled == ALL { low } else { 0.0 }, high);
        TermFacts {
            values: Interval::new(0.0, high),
            ratios: Interval::new(0.0, 1.0),
            controls,
            totals: self.control(ALL),
        }
    }
}

fn report(sampler: &mut Sampler, sums: &[Sum], rows: u32) {
    for (number, sum) in sums.iter().enumerate() {
        let squares = sum.powers(rows & sum.passing, 2);
        sampler.record(number, 0, TermSums { total: sum.powers(rows & sum.passing, 1), squares, cross: squares });
        sampler.record_control(number, 0, sum.control(rows));
    }
}

/// The greatest mean of exp(±a(Z − T) − ψ) for the weighted sum, with each penalty times `discount`.
fn greatest_mean_wealth(sums: &[Sum], weights: &[f64], discount: f64) -> f64 {
    let mut sampler = Sampler::new(vec![X.len() as u64], 0.05, Pace::default());
    for sum in sums {
        let number = sampler.add_sum(vec![sum.facts()], sum.links);
        sampler.track(number, 0.0, None);
    }
    sampler.strata[0].next = 4;
    report(&mut sampler, sums, PILOT);
    sampler.close_round();
    let tested = Linear::new(0.0, weights.iter().copied().enumerate().collect());
    let total_over = |rows: u32| tested.at(|series| sums[series].powers(rows & sums[series].passing, 1));
    let bundles = Bundles::new(&tested, Books { series: &sampler.series, sums: &sampler.sums });
    let residuals = bundles.outlook(0, Books { series: &sampler.series, sums: &sampler.sums }).residuals;

    let mut greatest = 0f64;
    for (chance, strain) in
        [0.05, 0.5, 0.9].into_iter().flat_map(|chance| [0.02, 0.3, 0.85].map(|strain| (chance, strain)))
    {
        let bet = |reach: f64| strain * chance / reach.max(0.2);
        let mut means = [0.0; 2];
        for read in (0..=ALL).filter(|rows| rows & PILOT == 0) {
            let mut after = sampler.clone();
            report(&mut after, sums, read);
            let mut round =
                Round::new(total_over(PILOT), Bets { lower: bet(-residuals.low), upper: bet(residuals.high) });
            round.sample(chance, residuals, bundles.finding(0, Books { series: &after.series, sums: &after.sums }));
            let count = read.count_ones() as i32;
            let probability = f64::powi(chance, count) * (1.0 - chance).powi(7 - count);
            for (mean, (side, sign)) in means.iter_mut().zip([(round.lower, 1.0), (round.upper, -1.0)]) {
                *mean +=
                    probability * (sign * side.bet * (side.estimate - total_over(ALL)) - discount * side.penalty).exp();
            }
        }
        greatest = means.into_iter().fold(greatest, f64::max);
    }
    greatest
}

fn total(passing: u32, family: usize) -> Sum {
    Sum { is_count: false, passing, controlled: ALL, links: SumLinks { family, has_control: true, count_offset: None } }
}

fn average(passing: u32, controlled: u32) -> [Sum; 2] {
    let links = SumLinks { family: 0, has_control: true, count_offset: Some(1) };
    let count = Sum { is_count: true, passing, controlled, links: SumLinks { family: 1, ..SumLinks::default() } };
    [Sum { is_count: false, links, ..count }, count]
}

/// Checks the sums for several sets of passing rows, and that the check can fail.
fn check(sums: impl Fn(u32) -> Vec<Sum>, weights: &[f64]) {
    let worst = |discount: f64| {
        let each = [0b10101_01101, 0b11111_10010, 0b00001_00011, 0b11111_11111]
            .map(|rows| greatest_mean_wealth(&sums(rows), weights, discount));
        each.into_iter().fold(0.0, f64::max)
    };
    assert!(worst(1.0) <= 1.0 + 1e-12, "{}", worst(1.0));
    assert!(worst(0.5) > 1.0 + 1e-6, "half the penalty must show");
}

#[test]
fn the_test_of_an_average() {
    for pivot in [3.0, 12.0, 40.0] {
        check(|rows| average(rows, ALL).to_vec(), &[1.0, -pivot]);
    }
}

#[test]
fn the_test_of_a_ratio_of_sums_that_share_no_row() {
    check(|rows| vec![total(rows, 0), total(!rows & 0b01110_11111, 0)], &[1.0, -0.7]);
}

#[test]
fn the_test_of_a_ratio_of_sums_that_share_rows() {
    check(|rows| vec![total(rows, 0), total(0b01110_11110, 1)], &[1.0, -0.7]);
}

#[test]
fn a_control_that_is_zero_outside_a_test() {
    const TESTED: u32 = 0b11011_10111;
    check(|rows| vec![Sum { controlled: TESTED, ..total(rows & TESTED, 0) }], &[1.0]);
    check(|rows| average(rows & TESTED, TESTED).to_vec(), &[1.0, -12.0]);
}
