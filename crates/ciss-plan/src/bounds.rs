//! Bounds on a number over a set of rows, from the key ranges of its fields.

use crate::{Interval, KeyRange, Number, Operator, Verdict, key_float};

/// Whole numbers up to here survive arithmetic in floats unrounded.
const EXACT_IN_FLOAT: f64 = (1u64 << 52) as f64;

impl KeyRange {
    /// The values of the rows that are not NULL, or zero if there are none.
    pub fn values(self, float: bool) -> Interval {
        match (self.has_values(), float) {
            (false, _) => Interval::ZERO,
            (true, true) => finite_or_all(Interval::new(key_float(self.min), key_float(self.max))),
            (true, false) => allow_for_rounding(Interval::new(self.min as f64, self.max as f64)),
        }
    }
}

fn finite_or_all(interval: Interval) -> Interval {
    if interval.is_finite() { interval } else { Interval::ALL }
}

fn allow_for_rounding(interval: Interval) -> Interval {
    let outward = |end: f64| if end.abs() < EXACT_IN_FLOAT { 0.0 } else { end.abs() * 4.0 * f64::EPSILON };
    Interval::new(interval.low - outward(interval.low), interval.high + outward(interval.high))
}

impl Operator {
    /// Every result of the operation on values from the two intervals.
    pub fn bounds(self, left: Interval, right: Interval) -> Interval {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Least => Interval::new(left.low.min(right.low), left.high.min(right.high)),
            Self::Greatest => Interval::new(left.low.max(right.low), left.high.max(right.high)),
        }
    }
}

impl Number {
    /// Every value that the number takes on the rows where it means something.
    ///
    /// The result is finite, or else [`Interval::ALL`], which also allows for NaN.
    pub fn bounds(&self, ranges: &impl Fn(usize) -> KeyRange) -> Interval {
        let bounds = match self {
            Self::Key(field) => return ranges(*field).values(false),
            Self::FloatField(field) => return ranges(*field).values(true),
            &Self::Exact(value) => Interval::point(value as f64),
            &Self::Float(value) => Interval::point(value),
            Self::Lookup { range, float, .. } => KeyRange::of(range.0, range.1).values(*float),
            Self::Binary(operator, sides) => operator.bounds(sides.0.bounds(ranges), sides.1.bounds(ranges)),
            Self::Abs(inner) => inner.bounds(ranges).abs(),
            Self::RoundedDiv(inner, divisor) => {
                let quotient = inner.bounds(ranges).map(|end| end / *divisor as f64);
                Interval::new(quotient.low.floor(), quotient.high.ceil())
            }
            Self::Remainder(inner, divisor) => {
                inner.bounds(ranges).hull(Interval::ZERO).intersect(Interval::ZERO.widen((divisor - 1) as f64))
            }
            Self::ToFloat(inner, divisor) => inner.bounds(ranges).map(|end| end / divisor),
            Self::Apply(function, inner) => inner.bounds(ranges).map(|end| function.apply(end)),
            Self::If(parts) => either(parts.0.verdict(ranges), || parts.1.bounds(ranges), || parts.2.bounds(ranges)),
        };
        finite_or_all(allow_for_rounding(bounds))
    }

    /// Bounds on c, where each row's number is c times its value of `field`, and a NULL there counts as zero.
    ///
    /// This is far sharper than the two ranges apart: for the field itself it is exactly 1.
    pub fn ratio_to(&self, field: usize, float: bool, ranges: &impl Fn(usize) -> KeyRange) -> Interval {
        let ratio = |number: &Self| number.ratio_to(field, float, ranges);
        let by_structure = match self {
            _ if self.as_field() == Some(field) => return Interval::point(1.0),
            _ if self.is_zero() => return Interval::ZERO,
            Self::Binary(operator, sides) => match (operator, &**sides) {
                (Operator::Add | Operator::Subtract, (left, right)) => operator.bounds(ratio(left), ratio(right)),
                (Operator::Multiply, (left, right)) => {
                    (ratio(left) * right.bounds(ranges)).intersect(ratio(right) * left.bounds(ranges))
                }
                (Operator::Divide, (left, right)) => ratio(left) / right.bounds(ranges),
                (Operator::Least | Operator::Greatest, (left, right)) => ratio(left).hull(ratio(right)),
            },
            Self::Abs(inner) => {
                let (size, values) = (ratio(inner).abs(), ranges(field).values(float));
                either(Verdict::of(values.high > 0.0, values.low < 0.0), || size, || -size)
            }
            Self::ToFloat(inner, divisor) => ratio(inner).map(|end| end / divisor),
            Self::If(parts) => either(parts.0.verdict(ranges), || ratio(&parts.1), || ratio(&parts.2)),
            _ => Interval::ALL,
        };
        let range = ranges(field);
        let by_division = if range.nulls { Interval::ALL } else { self.bounds(ranges) / range.values(float) };
        let both = by_structure.intersect(by_division);
        finite_or_all(Interval::point(both.low).hull(Interval::point(both.high)))
    }

    /// Whether every exact step stays within 64 bits on rows in these ranges.
    pub fn fits(&self, ranges: &impl Fn(usize) -> KeyRange) -> bool {
        let step_fits = matches!(self, Self::Key(_)) || self.is_float() || self.bounds(ranges).magnitude() < 4e18;
        step_fits && self.operands().all(|operand| operand.fits(ranges))
    }
}

fn either(verdict: Verdict, then: impl Fn() -> Interval, otherwise: impl Fn() -> Interval) -> Interval {
    match verdict {
        Verdict::All => then(),
        Verdict::None => otherwise(),
        Verdict::Some => then().hull(otherwise()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excess_layer_is_bounded_by_its_ends() {
        let excess = Number::binary(Operator::Subtract, Number::Key(0), Number::Exact(100));
        let layer = Number::binary(Operator::Greatest, excess, Number::Exact(0));
        assert_eq!(layer.bounds(&|_| KeyRange::of(64, 128)), Interval::new(0.0, 28.0));
        assert_eq!(layer.bounds(&|_| KeyRange::of(32, 64)), Interval::ZERO);
    }

    #[test]
    fn a_product_keeps_its_ratio_to_the_measure() {
        let converted = Number::binary(Operator::Multiply, Number::Key(0), Number::Key(1));
        let ranges = |field| [KeyRange::of(-128, -64), KeyRange::of(9, 11)][field];
        assert_eq!(converted.ratio_to(0, false, &ranges), Interval::new(9.0, 11.0));
        assert_eq!(Number::Abs(Box::new(converted)).ratio_to(0, false, &ranges), Interval::new(-11.0, -9.0));
    }

    #[test]
    fn overflow_in_an_inner_step_is_seen() {
        let square = Number::binary(Operator::Multiply, Number::Key(0), Number::Key(0));
        let small = Number::Remainder(Box::new(square), 7);
        assert!(small.fits(&|_| KeyRange::of(0, 1 << 30)));
        assert!(!small.fits(&|_| KeyRange::of(0, 1 << 32)));
    }
}
