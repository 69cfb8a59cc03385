//! Closed intervals of reals, with arithmetic that encloses every possible result.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// The reals from `low` to `high`. An infinite end means that nothing is known on that side.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    /// The least value.
    pub low: f64,
    /// The greatest value.
    pub high: f64,
}

impl Interval {
    /// Anything at all, NaN included.
    pub const ALL: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };
    /// Zero alone.
    pub const ZERO: Self = Self { low: 0.0, high: 0.0 };

    /// The interval between two ends, or [`Self::ALL`] if either is NaN.
    #[inline]
    pub fn new(low: f64, high: f64) -> Self {
        if low.is_nan() || high.is_nan() { Self::ALL } else { Self { low, high } }
    }

    /// One value.
    #[inline]
    pub fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    /// The distance between the ends.
    #[inline]
    pub fn width(self) -> f64 {
        self.high - self.low
    }

    /// The largest absolute value.
    #[inline]
    pub fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    /// Whether both ends are finite.
    #[inline]
    pub fn is_finite(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    /// Whether `value` lies within.
    #[inline]
    pub fn contains(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    /// The value within that is nearest to `value`.
    #[inline]
    pub fn nearest(self, value: f64) -> f64 {
        value.max(self.low).min(self.high)
    }

    /// The smallest interval that holds both.
    #[inline]
    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// What both hold. Its width is negative if they are apart.
    #[inline]
    pub fn intersect(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    /// Both ends moved outward by `margin`.
    #[inline]
    pub fn widen(self, margin: f64) -> Self {
        Self::new(self.low - margin, self.high + margin)
    }

    /// Every value multiplied by `factor`. Zero times an unknown end is zero.
    #[inline]
    pub fn times(self, factor: f64) -> Self {
        match factor {
            0.0 => Self::ZERO,
            ..0.0 => Self::new(self.high * factor, self.low * factor),
            _ => Self::new(self.low * factor, self.high * factor),
        }
    }

    /// The absolute values.
    pub fn abs(self) -> Self {
        Self { low: self.nearest(0.0).abs(), high: self.magnitude() }
    }

    /// The image under a function that never decreases.
    pub fn map(self, rising: impl Fn(f64) -> f64) -> Self {
        Self::new(rising(self.low), rising(self.high))
    }
}

impl Neg for Interval {
    type Output = Self;
    #[inline]
    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }
}

impl Add for Interval {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high)
    }
}

impl Sub for Interval {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self::new(self.low - other.high, self.high - other.low)
    }
}

impl Mul for Interval {
    type Output = Self;
    #[inline]
    fn mul(self, other: Self) -> Self {
        // An unknown side may hide a NaN, which even zero does not absorb.
        if self.is_finite() && other.is_finite() {
            self.times(other.low).hull(self.times(other.high))
        } else {
            Self::ALL
        }
    }
}

impl Div for Interval {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        if other.contains(0.0) || !other.is_finite() {
            return Self::ALL;
        }
        let by = |divisor: f64| Self::point(self.low / divisor).hull(Self::point(self.high / divisor));
        by(other.low).hull(by(other.high))
    }
}
