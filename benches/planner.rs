//! What a query costs before and between its scans.

use ciss::{Database, QueryOptions};
use ciss_estimator::hit_rate::{ControlSums, TermSums};
use ciss_plan::{Interval, rate};
use ciss_sampler::certified::{Aim, Aims, Pace, Sampler, SumLinks, TermFacts};
use criterion::{BatchSize, Criterion};

/// From SQL text to a scan that is ready for its first round.
pub fn statements(criterion: &mut Criterion, database: &Database) {
    let sql = "SELECT SUM(amount) FROM ledger WHERE kind = 'claim' AND posted >= DATE '2020-01-01' ERROR WITHIN 1%";
    criterion
        .bench_function("plan/statement", |bencher| bencher.iter(|| database.rounds(sql, &QueryOptions::default())));
}

/// Choosing one round's rates and bets over sixty strata.
pub fn rounds(criterion: &mut Criterion) {
    for groups in [1, 12, 200] {
        let (sampler, aims) = after_pilot(groups);
        criterion.bench_function(&format!("plan/round of {groups} groups"), |bencher| {
            bencher.iter_batched_ref(|| sampler.clone(), |sampler| sampler.plan(&aims), BatchSize::SmallInput);
        });
    }
}

/// A sampler whose pilot has found each group to hold an even share of a tenth of a log-normal ledger.
fn after_pilot(groups: usize) -> (Sampler, Aims) {
    let size = |stratum: usize| 2f64.powi(stratum as i32 % 30);
    let rows = |stratum: usize| (1e8 * (-((stratum % 30) as f64 - 12.0).powi(2) / 20.0).exp()).ceil();
    let sums = |stratum, rows: f64| ControlSums {
        rows,
        total: rows * size(stratum),
        negative: 0.0,
        squares: rows * size(stratum).powi(2),
    };
    let facts = (0..60).map(|stratum| TermFacts {
        values: Interval::new(0.0, size(stratum)),
        ratios: Interval::new(0.0, 1.0),
        controls: Interval::point(size(stratum)),
        totals: sums(stratum, rows(stratum)),
    });
    let mut sampler = Sampler::new((0..60).map(|stratum| rows(stratum) as u64).collect(), 0.05, Pace::default());
    sampler.add_sum(facts.collect(), SumLinks::default());
    let series: Vec<usize> = (0..groups).map(|_| sampler.track(0, 0.0, None)).collect();
    for step in sampler.plan_pilot().into_iter().flatten() {
        let (read, share) = (sums(step.stratum, rows(step.stratum) * rate(step.levels.start)), 0.1 / groups as f64);
        sampler.record_control(0, step.stratum, read);
        let terms = TermSums { total: share * read.total, squares: share * read.squares, cross: share * read.squares };
        series.iter().for_each(|&series| sampler.record(series, step.stratum, terms));
    }
    sampler.close_round();
    let series = series.iter().map(|&series| Aim::HalfWidth(0.05 * sampler.estimate(series))).collect();
    (sampler, Aims { series, ..Aims::default() })
}
