//! Bounds on a number over a set of rows, from the key ranges of its fields.

use crate::{Interval, KeyRange, Number, Operator, Predicate, Verdict, key_float};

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
            Self::If(parts) => branches(parts, ranges, &|branch, passing| branch.bounds(&passing)),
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
                let size = ratio(inner).abs();
                let values = ranges(field).values(float);
                either(Verdict::of(values.high > 0.0, values.low < 0.0), || size, || -size)
            }
            Self::ToFloat(inner, divisor) => ratio(inner).map(|end| end / divisor),
            Self::If(parts) => branches(parts, ranges, &|branch, passing| branch.ratio_to(field, float, &passing)),
            _ => Interval::ALL,
        };
        let range = ranges(field);
        let by_division = if range.nulls { Interval::ALL } else { self.bounds(ranges) / range.values(float) };
        let both = by_structure.intersect(by_division);
        finite_or_all(Interval::point(both.low).hull(Interval::point(both.high)))
    }

    /// Whether it can be computed, and every exact step stays within 64 bits on rows in these ranges.
    pub fn fits(&self, ranges: &impl Fn(usize) -> KeyRange) -> bool {
        let step_fits = matches!(self, Self::Key(_)) || self.is_float() || self.bounds(ranges).magnitude() < 4e18;
        let is_computable = !matches!(self, Self::Lookup { entries, .. } if entries.is_empty());
        step_fits && is_computable && self.operands().all(|operand| operand.fits(ranges))
    }
}

/// The keys that each field may have.
type Ranges<'a> = &'a dyn Fn(usize) -> KeyRange;

/// Each split doubles the work, so only this many fields are split.
const MOST_SPLITS: usize = 2;

impl Predicate {
    /// What `bound` says of `number` on the rows that pass, whose keys lie in narrower ranges than those of all rows.
    pub fn clipping(&self, number: &Number, ranges: Ranges<'_>, bound: &dyn Fn(Ranges<'_>) -> Interval) -> Interval {
        clip(self.conjuncts(), number, ranges, bound, MOST_SPLITS)
    }
}

fn clip(
    conditions: &[Predicate],
    number: &Number,
    ranges: Ranges<'_>,
    bound: &dyn Fn(Ranges<'_>) -> Interval,
    splits: usize,
) -> Interval {
    let first_test = conditions.iter().enumerate().find_map(|(at, condition)| match condition {
        Predicate::Test(field, keys) if uses_value(number, *field) => Some((*field, keys, &conditions[at + 1..])),
        _ => None,
    });
    let Some((field, keys, rest)) = first_test else { return bound(ranges) };
    let whole = ranges(field);
    let within = |low: i64, high: i64, splits: usize| {
        let part = KeyRange::of(whole.min.max(low), whole.max.min(high));
        let runs = if part.has_values() { keys.runs_in(part) } else { &[] };
        let (first, last) = runs.first().zip(runs.last())?;
        let passing =
            KeyRange { min: first.0.max(part.min), max: last.1.min(part.max), nulls: whole.nulls && keys.has_null() };
        Some(clip(rest, number, &|other| if other == field { passing } else { ranges(other) }, bound, splits))
    };
    // A divisor that cannot be zero is bounded on either side of the key that would make it so.
    let gap = if let [below, _] = keys.runs_in(whole) { below.1 + 1 } else { 0 };
    let parts = if splits > 0 && !keys.contains(gap) {
        [within(i64::MIN, gap - 1, splits - 1), within(gap, i64::MAX, splits - 1)]
    } else {
        [within(i64::MIN, i64::MAX, splits), None]
    };
    parts.into_iter().flatten().reduce(Interval::hull).unwrap_or_else(|| clip(rest, number, ranges, bound, splits))
}

/// Text is never clipped, since which keys lie between two depends on the order of its dictionary.
fn uses_value(number: &Number, field: usize) -> bool {
    number.as_field() == Some(field) || number.operands().any(|operand| uses_value(operand, field))
}

/// What `bound` says of each branch that some row may take.
fn branches(
    (condition, then, otherwise): &(Predicate, Number, Number),
    ranges: Ranges<'_>,
    bound: &dyn Fn(&Number, Ranges<'_>) -> Interval,
) -> Interval {
    let of_branch = |condition: &Predicate, branch| {
        clip(condition.conjuncts(), branch, ranges, &|passing| bound(branch, passing), 0)
    };
    let failing = || match condition {
        Predicate::Test(..) => condition.clone().negate(),
        _ => Predicate::Constant(true),
    };
    either(condition.verdict(&ranges), || of_branch(condition, then), || of_branch(&failing(), otherwise))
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
    fn a_divisor_that_cannot_be_zero_is_bounded_on_both_sides() {
        let float = |field| Number::ToFloat(Box::new(Number::Key(field)), 1.0);
        let quotient = Number::binary(Operator::Divide, float(0), float(1));
        let ranges = |field| [KeyRange::of(64, 128), KeyRange::of(-4, 9)][field];
        let not_zero = Predicate::test(1, crate::KeySet::between(0, 0).complement());
        assert_eq!(quotient.bounds(&ranges), Interval::ALL);
        assert_eq!(
            not_zero.clipping(&quotient, &ranges, &|passing| quotient.bounds(&passing)),
            Interval::new(-128.0, 128.0)
        );
        let positive = Predicate::test(1, crate::KeySet::between(2, 100));
        assert_eq!(Number::choose(positive, quotient, Number::Float(0.0)).bounds(&ranges), Interval::new(0.0, 64.0));
    }

    #[test]
    fn overflow_in_an_inner_step_is_seen() {
        let square = Number::binary(Operator::Multiply, Number::Key(0), Number::Key(0));
        let small = Number::Remainder(Box::new(square), 7);
        assert!(small.fits(&|_| KeyRange::of(0, 1 << 30)));
        assert!(!small.fits(&|_| KeyRange::of(0, 1 << 32)));
    }
}
