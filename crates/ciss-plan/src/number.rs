//! Arithmetic on rows.

use std::sync::Arc;

use crate::Predicate;

/// A number computed from a row: exact, in 64-bit units, or a float.
///
/// It is never NULL. A [`Predicate`] beside it says on which rows it means something. Whoever builds an exact number
/// checks with [`Number::fits`] that no step can overflow.
#[derive(Debug, Clone, PartialEq)]
pub enum Number {
    /// The key of a field.
    Key(usize),
    /// The value of a float field.
    FloatField(usize),
    /// An exact constant.
    Exact(i64),
    /// A float constant.
    Float(f64),
    /// A value worked out beforehand for each key of a field.
    Lookup {
        /// The field to look up.
        field: usize,
        /// The key of the first entry. One more entry at the end serves NULL.
        first: i64,
        /// Exact values, or the keys of floats. With none, the number serves only for bounds.
        entries: Arc<[i64]>,
        /// The least and greatest entry.
        range: (i64, i64),
        /// Whether the entries are keys of floats.
        float: bool,
    },
    /// Two numbers of one kind, combined.
    Binary(Operator, Box<(Number, Number)>),
    /// The absolute value.
    Abs(Box<Number>),
    /// An exact number divided by a positive constant, with halves rounded away from zero.
    RoundedDiv(Box<Number>, i64),
    /// The remainder of an exact number by a positive constant, with the number's sign.
    Remainder(Box<Number>, i64),
    /// An exact number as a float, divided by a positive constant.
    ToFloat(Box<Number>, f64),
    /// A function of a float.
    Apply(FloatFunction, Box<Number>),
    /// The first number where the condition holds, else the second.
    If(Box<(Predicate, Number, Number)>),
}

/// An operation on two numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`, of floats only.
    Divide,
    /// The smaller.
    Least,
    /// The larger.
    Greatest,
}

/// A function of a float that never decreases.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FloatFunction {
    /// Down to a whole number.
    Floor,
    /// Up to a whole number.
    Ceil,
    /// To the nearest multiple of one over the factor, halves away from zero.
    Round(f64),
    /// The square root.
    Sqrt,
    /// The natural logarithm.
    Ln,
    /// The exponential.
    Exp,
}

impl FloatFunction {
    /// The function's value.
    #[inline]
    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::Floor => value.floor(),
            Self::Ceil => value.ceil(),
            Self::Round(factor) => round(value, factor),
            Self::Sqrt => value.sqrt(),
            Self::Ln => value.ln(),
            Self::Exp => value.exp(),
        }
    }
}

/// Rounds the float's true value: 0.15 is stored as a little less, and so goes to 0.1.
#[inline]
fn round(value: f64, factor: f64) -> f64 {
    if factor < 1.0 {
        let unit = factor.recip().round();
        return if unit.is_finite() { (value / unit).round() * unit } else { 0.0 };
    }
    let scaled = value * factor;
    if !scaled.is_finite() || scaled.abs() >= (1u64 << 52) as f64 {
        return value;
    }
    let short_of_half = scaled.fract().abs() == 0.5 && value.mul_add(factor, -scaled) * scaled < 0.0;
    (if short_of_half { scaled.trunc() } else { scaled.round() }) / factor
}

impl Number {
    /// `left` and `right` combined.
    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        Self::Binary(operator, Box::new((left, right)))
    }

    /// `then` where `condition` holds, else `otherwise`.
    pub fn choose(condition: Predicate, then: Self, otherwise: Self) -> Self {
        match condition {
            Predicate::Constant(true) => then,
            Predicate::Constant(false) => otherwise,
            _ => Self::If(Box::new((condition, then, otherwise))),
        }
    }

    /// Whether the result is a float.
    pub fn is_float(&self) -> bool {
        match self {
            Self::Key(_) | Self::Exact(_) | Self::RoundedDiv(..) | Self::Remainder(..) => false,
            Self::FloatField(_) | Self::Float(_) | Self::ToFloat(..) | Self::Apply(..) => true,
            Self::Lookup { float, .. } => *float,
            Self::Binary(_, sides) => sides.0.is_float(),
            Self::Abs(inner) => inner.is_float(),
            Self::If(parts) => parts.1.is_float(),
        }
    }

    /// Whether this is the constant zero.
    pub fn is_zero(&self) -> bool {
        matches!(self, Self::Exact(0) | Self::Float(0.0))
    }

    /// The field, if the number is just its value.
    pub fn as_field(&self) -> Option<usize> {
        match *self {
            Self::Key(field) | Self::FloatField(field) => Some(field),
            _ => None,
        }
    }

    /// The numbers that this one is made from.
    pub fn operands(&self) -> impl Iterator<Item = &Self> {
        let operands = match self {
            Self::Key(_) | Self::FloatField(_) | Self::Exact(_) | Self::Float(_) | Self::Lookup { .. } => [None, None],
            Self::Binary(_, sides) => [Some(&sides.0), Some(&sides.1)],
            Self::If(parts) => [Some(&parts.1), Some(&parts.2)],
            Self::Abs(inner)
            | Self::RoundedDiv(inner, _)
            | Self::Remainder(inner, _)
            | Self::ToFloat(inner, _)
            | Self::Apply(_, inner) => [Some(&**inner), None],
        };
        operands.into_iter().flatten()
    }

    pub(crate) fn has_opaque(&self) -> bool {
        matches!(self, Self::If(parts) if parts.0.has_opaque()) || self.operands().any(Self::has_opaque)
    }

    /// Calls `visit` for each use of a field.
    pub fn visit_fields(&self, visit: &mut impl FnMut(usize)) {
        match self {
            Self::Key(field) | Self::FloatField(field) | Self::Lookup { field, .. } => visit(*field),
            Self::If(parts) => parts.0.visit_fields(visit),
            _ => {}
        }
        self.operands().for_each(|operand| operand.visit_fields(visit));
    }
}
