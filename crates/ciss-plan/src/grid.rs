//! The one geometric grid on which every layer boundary lies.

use std::f64::consts::FRAC_1_SQRT_2;

/// How many levels there are. The deepest has a rate of about 10⁻¹⁴.
pub const LEVELS: usize = 96;

const RATES: [f64; LEVELS + 1] = {
    let mut rates = [0.0; LEVELS + 1];
    let mut level = 0;
    while level < LEVELS {
        rates[level] = if level % 2 == 0 { 1.0 } else { FRAC_1_SQRT_2 } / (1u64 << (level / 2)) as f64;
        level += 1;
    }
    rates
};

/// The chance that a row lies at `level` or deeper: 2^(−level/2), and 0 at [`LEVELS`].
#[inline]
pub fn rate(level: usize) -> f64 {
    RATES[level]
}

/// The level of a row whose uniform number is `bits` / 2⁶⁴.
#[inline]
pub fn level_of(bits: u64) -> u8 {
    const HALF_STEP: u64 = 0xb504_f333_f9de_6484; // 2⁶⁴ / √2
    let halvings = (bits | 1).leading_zeros();
    let is_half_step_deeper = bits << halvings < HALF_STEP;
    (2 * halvings + u32::from(is_half_step_deeper)).min(LEVELS as u32 - 1) as u8
}

/// All the levels of so many rows, from the deepest up: first about 4,096 rows, and then eight times as many each time.
pub fn level_bands(rows: u64) -> impl Iterator<Item = std::ops::Range<usize>> {
    const STEP: usize = 6;
    let first = ((2.0 * (rows as f64 / 4096.0).log2()) as usize).min(LEVELS - 1);
    std::iter::successors(Some(first..LEVELS), |band| {
        (band.start > 0).then(|| band.start.saturating_sub(STEP)..band.start)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_begin_exactly_at_their_rates() {
        for level in 1..60 {
            let edge = rate(level) * 2f64.powi(64);
            assert_eq!(usize::from(level_of((edge * (1.0 - 1e-9)) as u64)), level);
            assert_eq!(usize::from(level_of((edge * (1.0 + 1e-9)) as u64)), level - 1);
        }
        assert_eq!((level_of(u64::MAX), level_of(0)), (0, 95));
    }
}
