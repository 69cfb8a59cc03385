//! Which stratum a row belongs to.

use serde::{Deserialize, Serialize};

use crate::{Result, StoreError};

const NULLS: u16 = 0;
const ZEROS: u16 = 1;
const NOT_FINITE: u16 = 2;
const FIRST_SIZED: u16 = 3;
const MAX_BOUNDS: usize = 191;
/// Default strata reach from 2⁻⁶⁴ to 2¹²⁷; the outer ones take whatever lies beyond.
const LEAST_EXPONENT: i32 = -64;

/// One more than the greatest stratum number.
pub(crate) const STRATA: usize = FIRST_SIZED as usize + 2 * (MAX_BOUNDS + 1);

/// How rows are split by the size of their measures. It is frozen before the first row is placed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Stratification {
    /// Ascending magnitudes at which positive, then negative, strata begin. Without them: the powers of two.
    bounds: Option<[Vec<f64>; 2]>,
    /// What each measure is multiplied by to be comparable with the first; 1 if not given.
    pub weights: Vec<f64>,
}

impl Stratification {
    /// Strata cut at zero and at the given signed values. If none is negative, they are mirrored.
    pub fn with_bounds(bounds: &[f64]) -> Result<Self> {
        if bounds.iter().any(|bound| !bound.is_finite()) || bounds.len() > MAX_BOUNDS {
            return Err(StoreError::Invalid(format!("stratum bounds must be at most {MAX_BOUNDS} finite numbers")));
        }
        let side = |sign: f64| {
            let mut sizes: Vec<f64> = bounds.iter().map(|bound| bound * sign).filter(|&size| size > 0.0).collect();
            sizes.sort_by(f64::total_cmp);
            sizes.dedup();
            sizes
        };
        let (positive, negative) = (side(1.0), side(-1.0));
        let negative = if negative.is_empty() { positive.clone() } else { negative };
        Ok(Self { bounds: Some([positive, negative]), weights: Vec::new() })
    }

    /// The stratum of a row with these measures, in value units.
    #[inline]
    pub(crate) fn of(&self, measures: impl Iterator<Item = Option<f64>>) -> u16 {
        let mut size = 0f64;
        let mut negative = false;
        let mut all_null = true;
        for (index, value) in measures.enumerate() {
            let Some(value) = value else { continue };
            if !value.is_finite() {
                return NOT_FINITE;
            }
            size = size.max(value.abs() * self.weights.get(index).unwrap_or(&1.0));
            negative |= index == 0 && value < 0.0;
            all_null = false;
        }
        if size == 0.0 {
            return if all_null { NULLS } else { ZEROS };
        }
        let step = match &self.bounds {
            Some(bounds) => bounds[usize::from(negative)].partition_point(|&bound| bound <= size),
            None => ((size.to_bits() >> 52) as i32 - 1023 - LEAST_EXPONENT).clamp(0, MAX_BOUNDS as i32) as usize,
        };
        FIRST_SIZED + 2 * step as u16 + u16::from(negative)
    }

    /// A key that sorts strata from the most negative to the most positive, with the unsized ones last.
    pub(crate) fn position(stratum: u32) -> i64 {
        match stratum.checked_sub(FIRST_SIZED.into()).map(i64::from) {
            Some(sized) if sized % 2 == 1 => -sized,
            Some(sized) => sized + 1,
            None if stratum == u32::from(ZEROS) => 0,
            None => STRATA as i64 + i64::from(stratum),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn positions(strata: &Stratification, values: &[f64]) -> Vec<i64> {
        values.iter().map(|&value| Stratification::position(strata.of([Some(value)].into_iter()).into())).collect()
    }

    #[test]
    fn default_strata_are_signed_powers_of_two() {
        let found =
            positions(&Stratification::default(), &[-1e300, -4.0, -3.9, -2.0, 0.0, 1e-300, 2.0, 3.9, 4.0, f64::NAN]);
        let same: Vec<bool> = found.windows(2).map(|pair| pair[0] == pair[1]).collect();
        assert!(found.is_sorted());
        assert_eq!(same, [false, false, true, false, false, false, true, false, false]);
    }

    #[test]
    fn positive_bounds_are_mirrored_and_zero_always_cuts() {
        let found =
            positions(&Stratification::with_bounds(&[100.0]).unwrap(), &[-500.0, -100.0, -1.0, 1.0, 99.0, 100.0]);
        let same: Vec<bool> = found.windows(2).map(|pair| pair[0] == pair[1]).collect();
        assert_eq!(same, [true, false, false, true, false]);
    }
}
