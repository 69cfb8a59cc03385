//! The keys of a column at which a rising function of it has some value.

use std::cmp::Ordering;
use std::ops::Range;

use ciss_plan::{NULL_KEY, Number, key_float};
use datafusion::scalar::ScalarValue;

use super::numbers::exact_constant;

/// How a number rises with the key of its one field.
pub(super) enum Scaled {
    Times(i128),
    Float,
    Over(f64),
}

impl Scaled {
    pub fn of(number: &Number) -> Option<(usize, Self)> {
        match number {
            Number::Key(field) => Some((*field, Self::Times(1))),
            Number::FloatField(field) => Some((*field, Self::Float)),
            Number::ToFloat(inner, divisor) => Some((inner.as_field()?, Self::Over(*divisor))),
            Number::Binary(ciss_plan::Operator::Multiply, sides) => match (Self::of(&sides.0)?, &sides.1) {
                ((field, Self::Times(factor)), &Number::Exact(more @ 1..)) => {
                    Some((field, Self::Times(factor.checked_mul(more.into())?)))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The keys whose number is a constant. All before them are less, and all after them greater.
    pub fn keys_equal_to(&self, constant: &ScalarValue) -> Option<Range<i128>> {
        let float = match (self, constant) {
            (&Self::Times(factor), _) => {
                let exact = exact_constant(constant)?;
                let above = exact.div_euclid(factor) + 1;
                let within_keys = |key: i128| key.clamp(i128::from(NULL_KEY) + 1, i128::from(i64::MAX) + 1);
                return Some(within_keys(above - i128::from(exact % factor == 0))..within_keys(above));
            }
            (_, ScalarValue::Float64(value)) => (*value)?,
            _ => return None,
        };
        // In SQL the two zeros are equal, and NaN equals itself and is above every number.
        let floats = |value: f64| value.partial_cmp(&float).unwrap_or(value.is_nan().cmp(&float.is_nan()));
        let order = |key: i64| match *self {
            Self::Over(divisor) => floats(key as f64 / divisor),
            _ if key < 0 && key_float(key).is_nan() => Ordering::Less,
            _ => floats(key_float(key)),
        };
        Some(first_key(|key| order(key).is_ge())..first_key(|key| order(key).is_gt()))
    }
}

/// The least key at which `reached` holds, or one past the greatest key.
fn first_key(reached: impl Fn(i64) -> bool) -> i128 {
    let (mut from, mut to) = (i128::from(NULL_KEY) + 1, i128::from(i64::MAX) + 1);
    while from < to {
        let middle = (from + to) >> 1;
        if reached(middle as i64) { to = middle } else { from = middle + 1 }
    }
    from
}
