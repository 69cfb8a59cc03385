//! Arithmetic on estimates.
//!
//! Bounds follow by interval arithmetic. While a number is still a sum of series or a ratio of two such sums, it is also
//! a [`Target`] in its own right, with an interval that is much narrower once a round has been aimed at it.

use std::sync::Arc;

use ciss_plan::{FloatFunction, Interval, Operator, Verdict};
use ciss_sampler::certified::{Fraction, Linear};

use super::{Call, Contest, Decision, Form, Lever, Samples, Target};

/// More than converting a value to a float, or one step of arithmetic, can be off by.
const ROUNDING: f64 = 1e-15;

#[derive(Debug, Clone)]
pub(crate) struct Quantity {
    pub bounds: Interval,
    /// NaN if there is none.
    pub guess: f64,
    pub dependence: Dependence,
    /// The open questions that widen it: which branch it takes, or which rows it covers.
    pub calls: Vec<Call>,
    /// Whether it rests on a place or a count of rows, for which no tolerance makes sense.
    pub is_discrete: bool,
    /// Whether it rounds, so that most numbers between its bounds are not values that it can have.
    pub is_stepped: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Dependence {
    Constant,
    /// It is exactly `offset + scale × target`.
    Affine {
        target: Target,
        scale: f64,
        offset: f64,
    },
    /// It moves with these, near the estimates.
    Levers(Vec<Lever>),
    /// It is a place in a contest.
    Place(Arc<Contest>),
}

/// Rounds a float outward, unless it is a whole number that a float holds exactly.
fn around(value: f64) -> Interval {
    match value {
        _ if !value.is_finite() => Interval::ALL,
        _ if value.fract() == 0.0 && value.abs() < 9e15 => Interval::point(value),
        _ => Interval::point(value).widen(value.abs() * ROUNDING),
    }
}

impl Quantity {
    pub fn new(bounds: Interval, guess: f64, dependence: Dependence) -> Self {
        // An infinite end may hide a NaN.
        let bounds = if bounds.is_finite() { bounds } else { Interval::ALL };
        let guess = if guess.is_nan() { guess } else { bounds.nearest(guess) };
        Self { bounds, guess, dependence, calls: Vec::new(), is_discrete: false, is_stepped: false }
    }

    pub fn constant(value: f64) -> Self {
        if value.is_finite() { Self::new(around(value), value, Dependence::Constant) } else { Self::unknown() }
    }

    pub fn unknown() -> Self {
        Self::new(Interval::ALL, f64::NAN, Dependence::Levers(Vec::new()))
    }

    pub fn series(table: usize, series: usize, samples: Samples<'_>) -> Self {
        let target = Target { table, form: Form::Series(series) };
        let bounds = target.interval(samples);
        let guess = samples.centred(target.estimate(samples), bounds);
        Self::new(bounds, guess, Dependence::Affine { target, scale: 1.0, offset: 0.0 })
    }

    /// It is never part of a sum that is bet on, so it has only a lever.
    pub fn quantile(table: usize, quantile: usize, samples: Samples<'_>) -> Self {
        let target = Target { table, form: Form::Quantile(quantile) };
        let bounds = target.interval(samples);
        let guess = samples.centred(target.estimate(samples), bounds);
        Self::new(bounds, guess, Dependence::Levers(vec![Lever { target, slope: 1.0 }]))
    }

    /// For a number that is known not to be negative.
    pub fn not_negative(mut self) -> Self {
        self.bounds = self.bounds.map(|end| end.max(0.0));
        self
    }

    /// With the open questions and the character of the numbers that it was made from.
    fn made_from<'a>(mut self, parts: impl IntoIterator<Item = &'a Self>) -> Self {
        for part in parts {
            self.calls.extend(part.calls.iter().cloned());
            self.is_discrete |= part.is_discrete;
            self.is_stepped |= part.is_stepped;
        }
        self
    }

    fn as_constant(&self) -> Option<f64> {
        matches!(self.dependence, Dependence::Constant).then_some(self.guess)
    }

    /// Its targets, each with how much `slope` times this number moves with it.
    pub fn levers(&self, slope: f64) -> Vec<Lever> {
        match &self.dependence {
            Dependence::Constant | Dependence::Place(_) => Vec::new(),
            Dependence::Affine { target, scale, .. } => vec![Lever { target: target.clone(), slope: slope * scale }],
            Dependence::Levers(levers) => {
                levers.iter().map(|lever| Lever { target: lever.target.clone(), slope: slope * lever.slope }).collect()
            }
        }
    }

    #[must_use]
    pub fn times(&self, factor: f64) -> Self {
        let dependence = match &self.dependence {
            _ if !factor.is_finite() => return Self::unknown(),
            Dependence::Constant => Dependence::Constant,
            Dependence::Affine { target, scale, offset } if (scale * factor).is_normal() => {
                Dependence::Affine { target: target.clone(), scale: scale * factor, offset: offset * factor }
            }
            _ => Dependence::Levers(self.levers(factor)),
        };
        Self::new(self.bounds * around(factor), self.guess * factor, dependence).made_from([self])
    }

    pub fn sum(parts: &[Self], samples: Samples<'_>) -> Self {
        let bounds = parts.iter().fold(Interval::ZERO, |all, part| all + part.bounds);
        let guess = parts.iter().map(|part| part.guess).sum();
        let levers = || Dependence::Levers(Lever::merged(parts.iter().flat_map(|part| part.levers(1.0))));
        let dependence = affine_sum(parts).unwrap_or_else(levers);
        Self::new(bounds, guess, dependence).narrowed(samples).made_from(parts)
    }

    /// With what its target's own interval says.
    fn narrowed(mut self, samples: Samples<'_>) -> Self {
        if let Dependence::Affine { target: target @ Target { form: Form::Fraction(_), .. }, scale, offset } =
            &self.dependence
        {
            let scaled = target.interval(samples).times(*scale);
            let own = (scaled + Interval::point(*offset)).widen(4.0 * ROUNDING * (scaled.magnitude() + offset.abs()));
            let both = self.bounds.intersect(own);
            if both.is_finite() && both.width() >= 0.0 {
                self.bounds = both;
                self.guess = both.nearest(self.guess);
            }
        }
        self
    }

    pub fn combine(operator: Operator, left: Self, right: Self, samples: Samples<'_>) -> Self {
        let (a, b) = (left.guess, right.guess);
        let (guess, slopes) = match (operator, left.as_constant(), right.as_constant()) {
            (Operator::Add, ..) => return Self::sum(&[left, right], samples),
            (Operator::Subtract, ..) => return Self::sum(&[left, right.times(-1.0)], samples),
            (Operator::Multiply, _, Some(factor)) => return left.times(factor),
            (Operator::Multiply, Some(factor), _) => return right.times(factor),
            (Operator::Divide, _, Some(divisor)) => return left.times(divisor.recip()),
            (Operator::Divide, ..) if let Some(factor) = left.multiple_of(&right) => {
                let is_zero = Self::is_equal(right, Self::constant(0.0), samples);
                return Self::choose(is_zero, Self::unknown, || Self::constant(1.0).times(factor)).made_from([&left]);
            }
            (Operator::Multiply, ..) => (a * b, [b, a]),
            (Operator::Divide, ..) => (a / b, [1.0 / b, -a / (b * b)]),
            (Operator::Least, ..) => (a.min(b), shares(left.may_be_below(&right), right.may_be_below(&left))),
            (Operator::Greatest, ..) => (a.max(b), shares(right.may_be_below(&left), left.may_be_below(&right))),
        };
        let ratio = if operator == Operator::Divide { affine_ratio(&left, &right) } else { None };
        let dependence = ratio.unwrap_or_else(|| {
            let moving = [&left, &right].into_iter().zip(slopes).filter(|(_, slope)| *slope != 0.0);
            Dependence::Levers(Lever::merged(moving.flat_map(|(side, slope)| side.levers(slope))))
        });
        let bounds = operator.bounds(left.bounds, right.bounds);
        Self::new(bounds, guess, dependence).narrowed(samples).made_from([&left, &right])
    }

    /// The constant that it is `other` times, if it is. Nothing would be left to bet on in their ratio.
    fn multiple_of(&self, other: &Self) -> Option<f64> {
        match (&self.dependence, &other.dependence) {
            (
                Dependence::Affine { target, scale, offset },
                Dependence::Affine { target: base, scale: by, offset: from },
            ) => (target == base && offset / scale == from / by).then(|| scale / by),
            _ => None,
        }
    }

    fn may_be_below(&self, other: &Self) -> bool {
        self.bounds.low <= other.bounds.high
    }

    pub fn abs(self) -> Self {
        match self.bounds {
            Interval { low: 0.0.., .. } => self,
            Interval { high: ..=0.0, .. } => self.times(-1.0),
            bounds => {
                Self::new(bounds.abs(), self.guess.abs(), Dependence::Levers(self.levers(1.0))).made_from([&self])
            }
        }
    }

    pub fn apply(self, function: FloatFunction, samples: Samples<'_>) -> Self {
        let operand = samples.centred(self.guess, self.bounds);
        let guess = function.apply(operand);
        let (slope, is_stepped) = match function {
            FloatFunction::Floor | FloatFunction::Ceil | FloatFunction::Round(_) => (1.0, true),
            FloatFunction::Sqrt => (0.5 / guess, false),
            FloatFunction::Ln => (1.0 / operand, false),
            FloatFunction::Exp => (guess, false),
        };
        let bounds = self.bounds.map(|end| function.apply(end));
        Self { is_stepped, ..Self::new(bounds, guess, Dependence::Levers(self.levers(slope))) }.made_from([&self])
    }

    /// The first where the condition holds, and otherwise the second.
    pub fn choose(condition: Decision, then: impl FnOnce() -> Self, otherwise: impl FnOnce() -> Self) -> Self {
        let (likely, other) = match (condition.verdict, condition.is_likely) {
            (Verdict::All, _) => return then(),
            (Verdict::None, _) => return otherwise(),
            (Verdict::Some, true) => (then(), otherwise()),
            (Verdict::Some, false) => (otherwise(), then()),
        };
        let either = Self::new(likely.bounds.hull(other.bounds), likely.guess, Dependence::Levers(likely.levers(1.0)));
        Self { calls: condition.calls, ..either }.made_from([&likely, &other])
    }

    /// Whether `left < right`.
    pub fn is_less(left: Self, right: Self, samples: Samples<'_>) -> Decision {
        let edge = match (&left.dependence, &right.dependence) {
            (Dependence::Place(contest), Dependence::Constant) => Some((contest.clone(), right.guess.ceil() - 1.0)),
            (Dependence::Constant, Dependence::Place(contest)) => Some((contest.clone(), left.guess.floor())),
            _ => None,
        };
        let gap = Self::combine(Operator::Subtract, left, right, samples);
        let verdict = Verdict::of(gap.bounds.low < 0.0, gap.bounds.high >= 0.0);
        Decision::of(verdict, gap.guess < 0.0, || match edge {
            Some((contest, places)) => vec![Call::Edge(contest, places as usize)],
            None => vec![Call::Separate(Arc::new(gap))],
        })
    }

    pub fn is_equal(left: Self, right: Self, samples: Samples<'_>) -> Decision {
        let is_below = Self::is_less(left.clone(), right.clone(), samples);
        is_below.or(Self::is_less(right, left, samples)).negate()
    }
}

/// The slopes of an extreme, given whether it may be each side. It is no wider than the wider, so two count half each.
fn shares(may_be_left: bool, may_be_right: bool) -> [f64; 2] {
    if may_be_left && may_be_right { [0.5; 2] } else { [may_be_left, may_be_right].map(f64::from) }
}

/// The sum of the parts as one target, if they are sums of one table's series, or ratios with one denominator.
fn affine_sum(parts: &[Quantity]) -> Option<Dependence> {
    let mut offset = 0.0;
    let mut scaled: Vec<(&Target, f64)> = Vec::new();
    for part in parts {
        match &part.dependence {
            Dependence::Constant => offset += part.guess,
            Dependence::Affine { target, scale, offset: own } => {
                offset += own;
                scaled.push((target, *scale));
            }
            _ => return None,
        }
    }
    let (first, scale) = match scaled[..] {
        [] => return Some(Dependence::Constant),
        [(only, scale)] => return Some(Dependence::Affine { target: only.clone(), scale, offset }),
        [first, ..] => first,
    };
    let mut constant = 0.0;
    let mut terms = Vec::with_capacity(scaled.len());
    for (target, own_scale) in scaled {
        if target.table != first.table || target.denominator() != first.denominator() {
            return None;
        }
        let weight = own_scale / scale;
        match &target.form {
            Form::Series(series) => terms.push((*series, weight)),
            Form::Quantile(_) => return None,
            Form::Fraction(fraction) => {
                constant += weight * fraction.numerator.constant;
                terms.extend(fraction.numerator.terms().iter().map(|&(series, own)| (series, weight * own)));
            }
        }
    }
    let fraction = Fraction { numerator: Linear::new(constant, terms), denominator: first.denominator().cloned() };
    affine(first.table, fraction, scale, offset)
}

/// The ratio of two numbers as one target, if both are sums of one table's series.
fn affine_ratio(above: &Quantity, below: &Quantity) -> Option<Dependence> {
    let as_sum = |quantity: &Quantity| match &quantity.dependence {
        Dependence::Affine { target, scale, offset } if target.denominator().is_none() => {
            let mut sum = target.fraction().numerator;
            sum.constant += offset / scale;
            Some((target.table, sum, *scale))
        }
        _ => None,
    };
    let (table, numerator, scale_above) = as_sum(above)?;
    let (_, denominator, scale_below) = as_sum(below).filter(|below| below.0 == table)?;
    affine(table, Fraction { numerator, denominator: Some(denominator) }, scale_above / scale_below, 0.0)
}

fn affine(table: usize, fraction: Fraction, scale: f64, offset: f64) -> Option<Dependence> {
    let is_finite = |sum: &Linear| sum.at(|_| 1.0).is_finite();
    let is_sound = is_finite(&fraction.numerator) && fraction.denominator.iter().all(is_finite);
    let (form, scale, offset) = match (fraction.numerator.terms(), &fraction.denominator) {
        _ if !is_sound || !scale.is_normal() => return None,
        ([], None) => return None,
        (&[(series, weight)], None) => {
            (Form::Series(series), scale * weight, offset + scale * fraction.numerator.constant)
        }
        _ => (Form::Fraction(Arc::new(fraction)), scale, offset),
    };
    Some(Dependence::Affine { target: Target { table, form }, scale, offset })
}
