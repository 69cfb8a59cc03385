//! Sharing out the chance to miss.
//!
//! A total needs its share only from its first bet on. By then the pilot has shown how hard it is, and a share that is
//! fixed by the past is as good as one fixed beforehand.

/// This much of what is left is always kept for totals that are first asked for later.
const RESERVE: f64 = 0.04;
/// This much is shared equally, in case the pilot misleads.
const EQUAL_SHARE: f64 = 0.3;
/// The denominator of a ratio needs only a coarse interval, so it counts as this much of a total.
pub(super) const MINOR_CLAIM: f64 = 0.1;

/// A total that is about to make its first bet.
#[derive(Debug, Clone, Copy)]
pub(super) struct Claim {
    /// The rows that it needs for each unit of ln(2/α).
    pub hardness: f64,
    /// Its weight in the equal part.
    pub weight: f64,
}

#[derive(Debug, Clone)]
pub(super) struct Budget {
    left: f64,
}

impl Budget {
    pub fn new(alpha: f64) -> Self {
        Self { left: alpha }
    }

    /// A share for each claim. Something is kept for `waiting` totals that cannot yet say what they need.
    pub fn share_out(&mut self, claims: &[Claim], waiting: usize) -> Vec<f64> {
        if claims.is_empty() {
            return Vec::new();
        }
        let weights: f64 = claims.iter().map(|claim| claim.weight).sum();
        let spent = self.left * (1.0 - RESERVE) * weights / (weights + waiting as f64);
        self.left -= spent;
        let by_need = equalising(claims, spent);
        let share =
            |(claim, by_need): (&Claim, f64)| EQUAL_SHARE * claim.weight / weights + (1.0 - EQUAL_SHARE) * by_need;
        claims.iter().zip(by_need).map(share).map(|share| share * spent).collect()
    }
}

/// The parts of `alpha`, adding up to 1, with which all claims need about the same rows: hardness × ln(2/α).
fn equalising(claims: &[Claim], alpha: f64) -> Vec<f64> {
    let hardest = claims.iter().map(|claim| claim.hardness).fold(0.0, f64::max);
    if claims.len() == 1 || !hardest.is_normal() {
        return vec![1.0 / claims.len() as f64; claims.len()];
    }
    let parts = |debt: f64| claims.iter().map(move |claim| 2.0 * (-debt * hardest / claim.hardness.max(0.0)).exp());
    // The debt of the hardest lies between that of having all of α and that of an equal share.
    let mut debt = (2.0 / alpha).ln();
    for _ in 0..4 {
        debt += (parts(debt).sum::<f64>() / alpha).ln() * 0.8;
    }
    let all: f64 = parts(debt).sum();
    parts(debt).map(|part| part / all).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims(hardness: &[f64]) -> Vec<Claim> {
        hardness.iter().map(|&hardness| Claim { hardness, weight: 1.0 }).collect()
    }

    #[test]
    fn the_hardest_gets_most_and_all_rounds_together_stay_within_alpha() {
        let mut budget = Budget::new(0.05);
        let first = budget.share_out(&claims(&[1.0, 100.0, 10.0, 0.0]), 0);
        assert!(first[1] > 0.035 && first.iter().all(|&share| share > 0.003), "{first:?}");
        let mut spent: f64 = first.iter().sum();
        for hardness in [[0.0, 0.0], [f64::INFINITY, 1.0], [f64::NAN, 1.0], [1e-300, 1e300]] {
            let shares = budget.share_out(&claims(&hardness), 1);
            assert!(shares.iter().all(|&share| share > 0.0), "{shares:?}");
            spent += shares.iter().sum::<f64>();
        }
        assert!(spent < 0.05, "{spent}");
    }
}
