//! Quantiles of rows that are held in memory.

use ciss_plan::{Interval, level_of};

use crate::certified::{Aim, Aims, Pace, Sampler, ValueFacts};

const ROWS: usize = 40_000;

/// Row by row in each of three strata: its value, if it passes the filter.
fn value(stratum: usize, row: usize) -> Option<f64> {
    (row % 3 != stratum).then(|| (1000 << stratum) as f64 * (1.0 + (row * 7919 % 1000) as f64 / 1000.0))
}

/// The interval once it is within 2%, and the share of the rows that were read.
fn estimate(share: f64, are_counts_known: bool, seed: u64) -> (Interval, f64) {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut level = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        usize::from(level_of(state))
    };
    let levels: Vec<Vec<usize>> = (0..3).map(|_| (0..ROWS).map(|_| level()).collect()).collect();
    let facts = [0, 1, 2].map(|stratum| {
        let count = (0..ROWS).filter_map(|row| value(stratum, row)).count() as f64;
        let count = if are_counts_known { Interval::point(count) } else { Interval::new(0.0, ROWS as f64) };
        ValueFacts { values: Interval::new((1000 << stratum) as f64, (2000 << stratum) as f64 - 1.0), count }
    });
    let mut sampler = Sampler::new(vec![ROWS as u64; 3], 0.5, Pace::default());
    let quantile = sampler.track_quantile(share, false, &facts);
    let (mut layers, mut rows_read) = (sampler.plan_pilot(), 0);
    while let Some(round) = layers {
        for layers in round {
            let rows: Vec<usize> =
                (0..ROWS).filter(|&row| layers.levels.contains(&levels[layers.stratum][row])).collect();
            rows_read += rows.len();
            sampler.record_rows(quantile, layers.stratum, rows.len() as u64);
            for value in rows.into_iter().filter_map(|row| value(layers.stratum, row)) {
                sampler.record_value(quantile, layers.stratum, value);
            }
        }
        sampler.close_round();
        let half_width = 0.02 * sampler.quantile_estimate(quantile);
        if sampler.quantile_interval(quantile).width() <= 2.0 * half_width {
            return (sampler.quantile_interval(quantile), rows_read as f64 / (3 * ROWS) as f64);
        }
        layers = sampler.plan(&Aims { quantiles: vec![Aim::HalfWidth(half_width)], ..Aims::default() });
    }
    (Interval::ALL, 1.0)
}

#[test]
fn intervals_at_half_confidence_hold_more_often_than_not_and_read_little() {
    let mut all: Vec<f64> = (0..3).flat_map(|stratum| (0..ROWS).filter_map(move |row| value(stratum, row))).collect();
    all.sort_by(f64::total_cmp);
    for (share, are_counts_known) in [(0.5, true), (0.5, false), (0.95, true), (0.95, false), (0.02, false)] {
        let truth = all[(share * (all.len() - 1) as f64) as usize];
        let runs: Vec<(Interval, f64)> = (0..40).map(|seed| estimate(share, are_counts_known, seed)).collect();
        let held = runs.iter().filter(|(interval, _)| interval.contains(truth)).count();
        let read = runs.iter().map(|(_, read)| read).sum::<f64>() / 40.0;
        assert!(held >= 28 && read < 0.2, "{share}, {are_counts_known}: {held} of 40 held, and read {read}");
    }
}
