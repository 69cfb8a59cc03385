//! Fixtures and numerical oracles for the models' tests.

use statrs::distribution::{Beta, Continuous};

use super::{Block, Evidence, Forecast, ModelKind, Stratum};

/// A block whose hits are all worth 6.
pub fn block(rows: u64, hits: u64) -> Block {
    Block { rows, hits, positive_hits: hits, sum: 6.0 * hits as f64, sum_of_squares: 36.0 * hits as f64 }
}

/// A stratum of values from 4 to 8, in blocks of 100 rows.
pub fn stratum(rows: u64) -> Stratum {
    Stratum { low: 4.0, high: 8.0, rows, blocks: rows / 100 }
}

pub fn evidence(rows: u64, blocks: &[Block]) -> Evidence {
    let mut evidence = Evidence::new(stratum(rows));
    blocks.iter().for_each(|block| evidence.add(block));
    evidence
}

/// The forecasts after each block has been read from the stratum that it is paired with.
pub fn forecasts(kind: ModelKind, strata: &[Stratum], reads: &[(usize, Block)]) -> Vec<Forecast> {
    let mut model = kind.build(strata, 1);
    let mut evidence: Vec<_> = strata.iter().copied().map(Evidence::new).collect();
    let mut forecasts: Vec<_> = strata.iter().map(Forecast::ignorant).collect();
    for (read, block) in reads {
        evidence[*read].add(block);
        model.update(&evidence, *read, block, &mut forecasts);
    }
    forecasts
}

/// The integral of `f` over (0, 1), by the midpoint rule.
pub fn integrate(steps: u32, f: impl Fn(f64) -> f64) -> f64 {
    (0..steps).map(|step| f((f64::from(step) + 0.5) / f64::from(steps))).sum::<f64>() / f64::from(steps)
}

/// The mean of `f` under Beta(a, b).
pub fn integrate_beta(a: f64, b: f64, f: impl Fn(f64) -> f64) -> f64 {
    let beta = Beta::new(a, b).unwrap();
    integrate(2_000, |theta| beta.pdf(theta) * f(theta))
}

/// The mean and the variance.
pub fn moments(values: impl Iterator<Item = f64>) -> (f64, f64) {
    use statrs::statistics::Statistics;
    let values: Vec<f64> = values.collect();
    (values.iter().mean(), values.iter().variance())
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, relative: f64) {
    assert!((found - expected).abs() <= relative * expected.abs(), "found {found}, expected {expected}");
}
