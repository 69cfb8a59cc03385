//! The pooled model's prior.

use std::str::FromStr;

/// A Beta prior for every stratum's hit rate, and how strongly neighbouring strata are tied together.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prior {
    pub(super) hits: f64,
    pub(super) misses: f64,
    pub(super) coupling: u32,
}

/// A prior that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not a prior; write jeffreys, uniform, or HITS,MISSES[,COUPLING] with the first two from 0.001 to 1e9 \
     and the coupling a whole number up to 256"
)]
pub struct PriorError(String);

impl Prior {
    const DEFAULT_COUPLING: u32 = 8;
    /// Beta(½, ½), the default.
    pub const JEFFREYS: Self = Self { hits: 0.5, misses: 0.5, coupling: Self::DEFAULT_COUPLING };
    /// Beta(1, 1).
    pub const UNIFORM: Self = Self { hits: 1.0, misses: 1.0, coupling: Self::DEFAULT_COUPLING };

    /// Beta(`hits`, `misses`), where a neighbour can lend the evidence of at most `coupling` rows.
    /// The prior correlation of neighbouring hit rates is `coupling / (hits + misses + coupling)`.
    pub fn try_new(hits: f64, misses: f64, coupling: u32) -> Result<Self, PriorError> {
        if [hits, misses].iter().all(|count| (1e-3..=1e9).contains(count)) && coupling <= 256 {
            Ok(Self { hits, misses, coupling })
        } else {
            Err(PriorError(format!("{hits},{misses},{coupling}")))
        }
    }
}

impl FromStr for Prior {
    type Err = PriorError;

    fn from_str(text: &str) -> Result<Self, PriorError> {
        let beta = |hits: &str, misses: &str, coupling: Option<u32>| {
            Self::try_new(hits.parse().ok()?, misses.parse().ok()?, coupling?).ok()
        };
        let prior = match text.split(',').map(str::trim).collect::<Vec<_>>()[..] {
            ["jeffreys"] => Some(Self::JEFFREYS),
            ["uniform"] => Some(Self::UNIFORM),
            [hits, misses] => beta(hits, misses, Some(Self::DEFAULT_COUPLING)),
            [hits, misses, coupling] => beta(hits, misses, coupling.parse().ok()),
            _ => None,
        };
        prior.ok_or_else(|| PriorError(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn priors_are_read_by_name_or_by_number() {
        assert_eq!("uniform".parse(), Ok(Prior::UNIFORM));
        assert_eq!("0.5, 0.5".parse(), Ok(Prior::JEFFREYS));
        assert_eq!("2,30,0".parse(), Ok(Prior { hits: 2.0, misses: 30.0, coupling: 0 }));
        for bad in ["", "flat", "1", "0,1", "nan,1", "1,inf", "1,1,-1", "1,1,1000", "1,1,1,1"] {
            assert_eq!(bad.parse::<Prior>(), Err(PriorError(bad.to_owned())));
        }
    }
}
