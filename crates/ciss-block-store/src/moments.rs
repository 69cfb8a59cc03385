//! Stored sums of a measure. Decimals are summed in their unscaled digits.

use std::ops::AddAssign;

use bytemuck::{Pod, Zeroable};
use ciss_plan::{NULL_KEY, key_float};

/// The sum of a measure over some rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Total {
    /// A 128-bit sum, low half first. Zero for floats.
    exact: [u64; 2],
    /// The sum as a float.
    pub float: f64,
}

impl Total {
    pub(crate) fn new(exact: i128, float: f64) -> Self {
        Self { exact: [exact as u64, (exact >> 64) as u64], float }
    }

    /// The exact sum of an integer or decimal measure.
    #[inline]
    pub fn exact(&self) -> i128 {
        i128::from(self.exact[0]) | i128::from(self.exact[1] as i64) << 64
    }
}

impl AddAssign for Total {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        // Fewer than 2⁶³ keys of 64 bits cannot overflow 128.
        *self = Self::new(self.exact().wrapping_add(other.exact()), self.float + other.float);
    }
}

/// What the estimator needs to know of a measure over some rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Moments {
    /// Σx.
    pub total: Total,
    /// Σx over the negative values alone.
    pub negative: f64,
    /// Σx².
    pub squares: f64,
}

impl Moments {
    /// The moments of the values with these keys. NULL adds nothing.
    #[inline(always)]
    pub(crate) fn of(keys: &[i64], float: bool) -> Self {
        let present = |key: i64| if key == NULL_KEY { 0 } else { key };
        let value = |key: i64| if float { key_float(present(key)) } else { present(key) as f64 };
        // Eight running sums let the compiler use vectors without reordering any one of them.
        let mut sums = [[0f64; 8]; 3];
        for lanes in keys.chunks(8) {
            for (lane, &key) in lanes.iter().enumerate() {
                let value = value(key);
                sums[0][lane] += value;
                sums[1][lane] += if value < 0.0 { value } else { 0.0 };
                sums[2][lane] += value * value;
            }
        }
        let [sum, negative, squares] = sums.map(|lanes| lanes.iter().sum::<f64>());
        let exact = if float { 0 } else { keys.iter().map(|&key| i128::from(present(key))).sum() };
        Self { total: Total::new(exact, if float { sum } else { exact as f64 }), negative, squares }
    }
}

/// Adds the sums of each measure to those of the same measure.
#[inline]
pub(crate) fn add_each<T: AddAssign + Copy>(all: &mut [T], some: &[T]) {
    for (all, &some) in all.iter_mut().zip(some) {
        *all += some;
    }
}

impl AddAssign for Moments {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.total += other.total;
        self.negative += other.negative;
        self.squares += other.squares;
    }
}
