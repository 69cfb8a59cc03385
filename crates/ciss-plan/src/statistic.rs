//! Aggregates that go by the order or the identity of values, and not by their sum.

use arrow::array::{Array, ArrayRef};
use arrow::compute::take;
use arrow::error::ArrowError;

use crate::{ColumnType, Interval, KeyRange, NULL_KEY, Number, Predicate, float_key, key_float};

/// One such aggregate for each group.
#[derive(Debug, Clone, PartialEq)]
pub struct Statistic {
    /// Which of the filtered rows count. Rows whose operand is NULL fail here.
    pub condition: Predicate,
    /// What it is taken of.
    pub operand: Operand,
    /// Which it is.
    pub kind: StatisticKind,
}

impl Statistic {
    /// Which quantile it is, if it is one.
    pub fn quantile(&self) -> Option<Quantile> {
        if let StatisticKind::Quantile(quantile) = self.kind { Some(quantile) } else { None }
    }
}

/// What a [`Statistic`] works out.
#[derive(Debug, Clone, PartialEq)]
pub enum StatisticKind {
    /// MIN or MAX.
    Extreme(End),
    /// Another value of the row where the operand is at one end. Among equal rows it is the least.
    AtExtreme(End, Operand),
    /// A median or another quantile.
    Quantile(Quantile),
    /// COUNT(DISTINCT …).
    DistinctCount,
}

/// One end of an order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// The low end.
    Least,
    /// The high end.
    Greatest,
}

impl End {
    /// A number that rises towards this end, given a key. It is its own inverse.
    #[inline]
    pub fn score(self, key: i64) -> i64 {
        if self == Self::Greatest { key } else { key.wrapping_neg() }
    }

    /// The key of a range that is nearest this end.
    #[inline]
    pub fn of(self, range: KeyRange) -> i64 {
        if self == Self::Greatest { range.max } else { range.min }
    }
}

/// A value of each row, as a key that sorts like it.
#[derive(Debug, Clone)]
pub struct Operand {
    /// The key itself, or the float that it is the key of.
    pub number: Number,
    /// The type of the values.
    pub kind: ColumnType,
    /// The value of each key, if the keys are only ranks. The type is then text, whatever the values are.
    pub ranked: Option<ArrayRef>,
}

impl PartialEq for Operand {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number && self.kind == other.kind && self.ranked == other.ranked
    }
}

impl Operand {
    /// The key of a float. SQL does not tell the two zeros apart.
    #[inline]
    pub fn key_of_float(value: f64) -> i64 {
        float_key(value + 0.0)
    }

    /// The keys that it can have on rows in these ranges where it is not NULL.
    #[inline]
    pub fn keys(&self, ranges: &impl Fn(usize) -> KeyRange) -> KeyRange {
        match self.number {
            Number::Key(field) => KeyRange { nulls: false, ..ranges(field) },
            _ => match self.number.bounds(ranges) {
                bounds if !bounds.is_finite() => KeyRange::of(NULL_KEY + 1, i64::MAX),
                Interval { low, high } if self.number.is_float() => {
                    KeyRange::of(Self::key_of_float(low), Self::key_of_float(high))
                }
                Interval { low, high } => KeyRange::of((low.ceil() as i64).max(NULL_KEY + 1), high.floor() as i64),
            },
        }
    }

    /// A key as a float in the operand's units. NaN, which is above all numbers, is infinity.
    #[inline]
    pub fn float_of(&self, key: i64) -> f64 {
        match self.kind == ColumnType::Float {
            true => key_float(key.clamp(float_key(f64::NEG_INFINITY), float_key(f64::INFINITY))),
            false => key as f64,
        }
    }

    /// The values that these keys stand for.
    pub fn values(&self, keys: Vec<i64>) -> Result<ArrayRef, ArrowError> {
        match &self.ranked {
            Some(values) if values.is_empty() => Ok(arrow::array::new_null_array(values.data_type(), keys.len())),
            Some(values) => take(values, &self.kind.array(keys), None),
            None => Ok(self.kind.array(keys)),
        }
    }
}

/// Which of some sorted values to take.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Quantile {
    /// From 0 to 1. A negative share counts from the top.
    pub share: f64,
    /// Whether it may lie between two of them.
    pub interpolates: bool,
}

impl Quantile {
    /// The share of the values that lie below it.
    pub fn share_below(self) -> f64 {
        if self.share.is_sign_negative() { 1.0 + self.share } else { self.share }
    }

    /// The place of the value at or before it among `count`, and how far it lies towards the next.
    pub fn place(self, count: u64) -> Option<(u64, f64)> {
        let last = count.checked_sub(1)?;
        if self.interpolates {
            let place = last as f64 * self.share_below();
            return Some((place as u64, place.fract()));
        }
        // 0.07 × 100 is just above 7 in floats.
        let rank = ((count as f64 * self.share.abs() * (1.0 - 2.0 * f64::EPSILON)).ceil() as u64).saturating_sub(1);
        Some((if self.share.is_sign_negative() { last - rank } else { rank }, 0.0))
    }

    /// The key that lies a `share` of the way from one to the next.
    pub fn between(kind: &ColumnType, key: i128, next: i128, share: f64) -> i128 {
        match kind {
            _ if share == 0.0 => key,
            ColumnType::Float => {
                float_key(key_float(key as i64) * (1.0 - share) + key_float(next as i64) * share).into()
            }
            // The result keeps the digits of the column. The rest is cut off as DuckDB does it for each width.
            ColumnType::Decimal { precision: ..=18, .. } if key.abs().max(next.abs()) < 1 << 53 => {
                (key as f64 + (next - key) as f64 * share) as i128
            }
            _ => key.saturating_add_unsigned((next.abs_diff(key) as f64 * share) as u128).min(next),
        }
    }
}
