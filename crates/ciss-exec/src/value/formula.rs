//! A [`Formula`] on one row.

use ciss_plan::{Comparison, KeyRange, KeySet, Number, Operator, Predicate, Verdict, float_key};

use super::{Decision, Estimate, Quantity, Samples};
use crate::Formula;

/// The operands of a formula in one row.
pub(crate) struct Operands<'a> {
    pub values: &'a [&'a Estimate],
    pub samples: Samples<'a>,
}

impl Operands<'_> {
    pub fn evaluate(&self, formula: &Formula) -> Estimate {
        let is_present = self.decide(&formula.present);
        let is_only_test =
            |field: usize| matches!(&formula.present, Predicate::Test(tested, _) if *tested == field + 1);
        let vanishes =
            scaled_field(&formula.number).is_some_and(|field| is_only_test(field) && self.values[field / 2].vanishes);
        Estimate { value: self.number(&formula.number), is_present, vanishes }
    }

    fn number(&self, number: &Number) -> Quantity {
        match number {
            Number::FloatField(field) => self.values[field / 2].value.clone(),
            Number::Float(value) => Quantity::constant(*value),
            Number::Binary(operator, sides) => {
                Quantity::combine(*operator, self.number(&sides.0), self.number(&sides.1), self.samples)
            }
            Number::Abs(inner) => self.number(inner).abs(),
            Number::Apply(function, inner) => self.number(inner).apply(*function, self.samples),
            Number::If(parts) => {
                Quantity::choose(self.decide(&parts.0), || self.number(&parts.1), || self.number(&parts.2))
            }
            _ => Quantity::unknown(),
        }
    }

    fn decide(&self, condition: &Predicate) -> Decision {
        let each = |parts: &'_ [Predicate], all: bool| {
            let join = if all { Decision::and } else { Decision::or };
            parts.iter().map(|part| self.decide(part)).fold(Decision::known(all), join)
        };
        match condition {
            Predicate::Constant(holds) => Decision::known(*holds),
            Predicate::Test(field, keys) if field % 2 == 1 => {
                let is_present = || self.values[field / 2].is_present.clone();
                match (keys.contains(1), keys.contains(0)) {
                    (true, false) => is_present(),
                    (false, true) => is_present().negate(),
                    (both, _) => Decision::known(both),
                }
            }
            Predicate::Test(field, keys) => is_among(self.values[field / 2], keys),
            Predicate::Compare(comparison, sides) => {
                let compare = if *comparison == Comparison::Less { Quantity::is_less } else { Quantity::is_equal };
                compare(self.number(&sides.0), self.number(&sides.1), self.samples)
            }
            Predicate::Not(inner) => self.decide(inner).negate(),
            Predicate::And(parts) => each(parts, true),
            Predicate::Or(parts) => each(parts, false),
            Predicate::Opaque(_) => Decision::open(false, Vec::new()),
        }
    }
}

/// The field that a number is a constant multiple of.
fn scaled_field(number: &Number) -> Option<usize> {
    let Number::Binary(operator, sides) = number else { return number.as_field() };
    match (operator, &**sides) {
        (Operator::Multiply | Operator::Divide, (scaled, Number::Float(_))) => scaled_field(scaled),
        (Operator::Multiply, (Number::Float(_), scaled)) => scaled_field(scaled),
        _ => None,
    }
}

/// Tests an operand that is exact, or else wholly unknown.
fn is_among(operand: &Estimate, keys: &KeySet) -> Decision {
    let bounds = operand.value.bounds;
    let values = match operand.is_present.verdict {
        Verdict::None => KeyRange::EMPTY,
        _ => KeyRange::of(float_key(bounds.low), float_key(bounds.high)),
    };
    let range = KeyRange { nulls: operand.is_present.verdict != Verdict::All, ..values };
    Decision::of(keys.verdict(range), false, || operand.is_present.calls.clone())
}
