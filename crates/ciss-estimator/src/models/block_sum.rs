//! The block-sum model ignores rows. A block's sum is 0 with probability 1 − θ, and else uniform between 0 and the
//! most that its rows could add.
//!
//! Likeness within a block cannot mislead it, but it never learns that sums vary less than that.

use super::{Block, Evidence, Forecast, HitRate, Model};

pub(super) struct BlockSum;

impl Model for BlockSum {
    fn update(&mut self, strata: &[Evidence], read: usize, _: &Block, forecasts: &mut [Forecast]) {
        let evidence = &strata[read];
        // A uniform prior: one block of each sort.
        let with_hits = evidence.blocks_with_hits as f64 + 1.0;
        let without = (evidence.blocks_read - evidence.blocks_with_hits) as f64 + 1.0;
        let (least, most) = evidence.stratum.reach();
        let rows = evidence.stratum.block_rows();
        let noise = block_variance(rows * (most - least), with_hits, without) / rows;
        forecasts[read] = Forecast::sample_mean(evidence, noise, HitRate::beta(with_hits, without));
    }
}

/// The variance of a block's sum when θ ~ Beta(a, b) and the greatest sum is `limit`.
///
/// With μ = E(θ) · limit / 2, an empty block lies p = μ² from the mean in square, and any other q on average, so
/// σ² = (p B(a, b + 1) + q B(a + 1, b)) / B(a, b) = (p b + q a) / (a + b).
fn block_variance(limit: f64, a: f64, b: f64) -> f64 {
    let mean = a / (a + b) * limit / 2.0;
    let p = mean * mean;
    let q = limit * limit / 3.0 - limit * mean + p;
    (p * b + q * a) / (a + b)
}

#[cfg(test)]
mod tests {
    use super::super::ModelKind;
    use super::super::testing::{assert_close, block, forecasts, integrate, integrate_beta, stratum};
    use super::*;

    #[test]
    fn the_variance_matches_integration() {
        for (a, b) in [(1.0, 1.0), (2.0, 9.0), (40.0, 3.0)] {
            let mean = integrate_beta(a, b, |theta| theta * 400.0);
            let with_hits = integrate(2_000, |u| (800.0 * u - mean).powi(2));
            let variance = integrate_beta(a, b, |theta| (1.0 - theta) * mean * mean + theta * with_hits);
            assert_close(block_variance(800.0, a, b), variance, 1e-4);
        }
    }

    #[test]
    fn it_counts_blocks_and_mirrors_negative_strata() {
        let negative = super::super::Stratum { low: -8.0, high: -4.0, ..stratum(1_000) };
        let reads = [0, 1].map(|stratum| [1, 0, 0].map(|hits| (stratum, block(100, hits))));
        for forecast in forecasts(ModelKind::BlockSum, &[negative, stratum(1_000)], reads.as_flattened()) {
            assert_close(100.0 * forecast.noise, block_variance(800.0, 2.0, 3.0), 1e-12);
        }
    }
}
