//! The row model's hit rate from the *replacing* Beta: every row counts as a hit until it is read and found to miss.
//!
//! A run of misses then cannot drive the variance to zero. A run of hits of one sign still can.

use super::HitRate;
use super::row::Magnitude;

/// Beta(N − M, M), after M misses among N rows.
pub(super) fn hit_rate(magnitude: &Magnitude) -> HitRate {
    HitRate::beta(magnitude.rows - magnitude.misses, magnitude.misses)
}

#[cfg(test)]
mod tests {
    use super::super::ModelKind;
    use super::super::testing::{assert_close, block, forecasts, integrate_beta, stratum};
    use super::*;

    fn after(hits: &[u64]) -> HitRate {
        let reads: Vec<_> = hits.iter().map(|&hits| (0, block(100, hits))).collect();
        forecasts(ModelKind::ReplacingBeta, &[stratum(400)], &reads)[0].hit_rate
    }

    #[test]
    fn it_starts_at_one_and_stays_there_until_a_miss() {
        let mut unread = Magnitude::default();
        unread.rows = 400.0;
        assert_eq!(hit_rate(&unread), HitRate { mean: 1.0, variance: 0.0 });
        assert_eq!(after(&[100, 100]), HitRate { mean: 1.0, variance: 0.0 });
        assert_eq!(after(&[100, 0]).mean, 0.75);
    }

    #[test]
    fn it_ends_at_the_beta_of_the_true_hits_and_misses() {
        let end = after(&[100, 0, 15, 5]);
        assert_close(end.mean, integrate_beta(120.0, 280.0, |theta| theta), 1e-6);
        assert_close(end.variance, integrate_beta(120.0, 280.0, |theta| (theta - 0.3).powi(2)), 1e-6);
        assert_eq!(after(&[0; 4]), HitRate { mean: 0.0, variance: 0.0 });
    }
}
