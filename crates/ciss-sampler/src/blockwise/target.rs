//! The normal interval, and when it is narrow enough.

use statrs::distribution::{ContinuousCDF, Normal};

/// An estimate of the total with its bounds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct NormalInterval {
    /// The expected total.
    pub estimate: f64,
    /// The lower bound, which is −∞ while a stratum without bounds is unread.
    pub low: f64,
    /// The upper bound, likewise.
    pub high: f64,
}

/// When to stop: once the interval is narrower than either limit. With both at 0, everything is read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Target {
    width: f64,
    relative: f64,
    /// How many standard deviations the interval reaches on each side.
    z: f64,
}

/// A limit below zero, or a confidence outside (0, 1).
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[error("a width and a relative tolerance must be at least 0, and a confidence strictly between 0 and 1")]
pub struct TargetError;

impl Target {
    /// `width` limits high − low. `relative` limits half of that, as a share of the bound nearer zero.
    pub fn try_new(width: f64, relative: f64, confidence: f64) -> Result<Self, TargetError> {
        if width >= 0.0 && relative >= 0.0 && confidence > 0.0 && confidence < 1.0 {
            Ok(Self { width, relative, z: -Normal::standard().inverse_cdf((1.0 - confidence) / 2.0) })
        } else {
            Err(TargetError)
        }
    }

    /// The interval at this target's confidence.
    pub fn interval(&self, estimate: f64, variance: f64) -> NormalInterval {
        let reach = self.z * variance.sqrt();
        NormalInterval { estimate, low: estimate - reach, high: estimate + reach }
    }

    /// Whether `interval` is narrow enough.
    pub fn is_met(&self, interval: &NormalInterval) -> bool {
        let nearest_zero = interval.low.max(-interval.high).max(0.0);
        interval.high - interval.low < self.width.max(2.0 * self.relative * nearest_zero)
    }
}
