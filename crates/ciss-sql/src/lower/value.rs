//! A number together with where it is not NULL.

use ciss_plan::{Number, Operator, Predicate};

/// Past this many fields in use, a value that copies its operands is left to DataFusion.
const MAX_FIELD_USES: usize = 400;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Value {
    pub number: Number,
    pub present: Predicate,
}

impl Value {
    pub fn always(number: Number) -> Self {
        Self { number, present: Predicate::Constant(true) }
    }

    pub fn null(float: bool) -> Self {
        Self { number: if float { Number::Float(0.0) } else { Number::Exact(0) }, present: Predicate::Constant(false) }
    }

    fn is_null(&self) -> bool {
        self.present == Predicate::Constant(false)
    }

    pub fn map(self, function: impl FnOnce(Number) -> Number) -> Self {
        Self { number: function(self.number), present: self.present }
    }

    /// An operation that gives NULL if either side is.
    pub fn combine(self, operator: Operator, other: Self) -> Self {
        Self { number: Number::binary(operator, self.number, other.number), present: self.present.and(other.present) }
    }

    pub fn negate(self) -> Self {
        let minus_one = if self.number.is_float() { Number::Float(-1.0) } else { Number::Exact(-1) };
        self.combine(Operator::Multiply, Self::always(minus_one))
    }

    /// `CASE WHEN condition THEN then ELSE otherwise END`.
    pub fn choose(condition: Predicate, then: Self, otherwise: Self) -> Option<Self> {
        if otherwise.is_null() {
            return Some(Self { number: then.number, present: condition.and(then.present) });
        }
        if then.is_null() {
            return Self::choose(condition.negate(), otherwise, then);
        }
        // In this form, statistics that rule out NULL in both branches settle it without knowing the branch.
        let present = condition.clone().negate().or(then.present).and(condition.clone().or(otherwise.present));
        Self { number: Number::choose(condition, then.number, otherwise.number), present }.if_small()
    }

    /// The call of a function that keeps its operands' units, with `self` as the first.
    pub fn fold(self, function: &str, mut rest: impl Iterator<Item = Self>) -> Option<Self> {
        match function {
            "abs" => Some(self.map(|number| Number::Abs(Box::new(number)))),
            "coalesce" => rest.try_fold(self, Self::coalesce),
            "least" => rest.try_fold(self, |value, other| value.extreme(Operator::Least, other)),
            "greatest" => rest.try_fold(self, |value, other| value.extreme(Operator::Greatest, other)),
            _ => None,
        }
    }

    fn coalesce(self, other: Self) -> Option<Self> {
        let number = Number::choose(self.present.clone(), self.number, other.number);
        Self { number, present: self.present.or(other.present) }.if_small()
    }

    /// LEAST or GREATEST, which pass over NULL.
    fn extreme(self, operator: Operator, other: Self) -> Option<Self> {
        let both = Number::binary(operator, self.number.clone(), other.number.clone());
        Self { number: Number::choose(other.present.clone(), both, self.number), present: self.present }.coalesce(other)
    }

    pub fn if_small(self) -> Option<Self> {
        let mut uses = 0;
        self.number.visit_fields(&mut |_| uses += 1);
        self.present.visit_fields(&mut |_| uses += 1);
        (uses <= MAX_FIELD_USES).then_some(self)
    }
}
