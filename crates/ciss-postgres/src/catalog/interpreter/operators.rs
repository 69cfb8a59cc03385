//! Operators.

use std::cell::RefCell;
use std::cmp::Ordering;

use ciss::datafusion::sql::sqlparser::ast::{BinaryOperator, Expr};
use regex::Regex;

use super::casts::common_type;
use super::{Scalar, Scope, unsupported};
use crate::catalog::functions::compile_pattern;
use crate::failure::{Result, State};
use crate::values::{Base, Decimal, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pattern {
    Like,
    LikeInAnyCase,
    Similar,
    Regex,
    RegexInAnyCase,
}

impl Pattern {
    fn as_regex(self, pattern: &str, escape: Option<char>) -> String {
        let flags = if matches!(self, Self::LikeInAnyCase | Self::RegexInAnyCase) { "(?is)" } else { "(?s)" };
        if matches!(self, Self::Regex | Self::RegexInAnyCase) {
            return format!("{flags}{pattern}");
        }
        let mut characters = pattern.chars();
        let mut regex = String::new();
        while let Some(character) = characters.next() {
            match character {
                _ if Some(character) == escape => regex += &regex::escape(&String::from_iter(characters.next())),
                '%' => regex += ".*",
                '_' => regex += ".",
                _ if self == Self::Similar && character != '.' => regex.push(character),
                _ => regex += &regex::escape(&character.to_string()),
            }
        }
        format!("{flags}^(?:{regex})$")
    }
}

pub(super) fn negate(condition: Scalar, is_negated: bool) -> Scalar {
    if is_negated { condition.map(Base::Bool, |truth, _| Ok((!truth.is_true()).into())) } else { condition }
}

/// `deciding` as soon as one truth is that, and otherwise NULL if one is unknown.
pub(super) fn decide(truths: impl Iterator<Item = Result<Value>>, deciding: bool) -> Result<Value> {
    let mut outcome = Value::Bool(!deciding);
    for truth in truths {
        match truth? {
            Value::Null => outcome = Value::Null,
            truth if truth.is_true() == deciding => return Ok(truth),
            _ => {}
        }
    }
    Ok(outcome)
}

pub(super) fn any_of(conditions: Vec<Scalar>) -> Scalar {
    Scalar::new(Base::Bool, move |frame| decide(conditions.iter().map(|condition| condition.at(frame)), true))
}

pub(super) fn all_of(conditions: Vec<Scalar>) -> Scalar {
    Scalar::new(Base::Bool, move |frame| decide(conditions.iter().map(|condition| condition.at(frame)), false))
}

/// A function of two values that is NULL where either is.
fn combine(
    kind: impl Into<Type>,
    [left, right]: [Scalar; 2],
    function: impl Fn(Value, Value) -> Result<Value> + 'static,
) -> Scalar {
    Scalar::new(kind, move |frame| match (left.at(frame)?, right.at(frame)?) {
        (Value::Null, _) | (_, Value::Null) => Ok(Value::Null),
        (left, right) => function(left, right),
    })
}

impl Scope<'_> {
    pub fn operator(&self, left: Scalar, operator: &BinaryOperator, right: Scalar) -> Result<Scalar> {
        let symbol = match operator {
            BinaryOperator::PGCustomBinaryOperator(path) => path.last().cloned().unwrap_or_default(),
            _ => operator.to_string(),
        };
        let compare = |holds: fn(Ordering) -> bool| {
            let pair = self.comparable(left.clone(), right.clone())?;
            Ok(combine(Base::Bool, pair, move |left, right| Ok(holds(left.cmp(&right)).into())))
        };
        let matches = |pattern| {
            Ok(negate(self.matching([left.clone(), right.clone()], pattern, Some('\\')), symbol.starts_with('!')))
        };
        let lists = |holds: fn(&[Value], &[Value]) -> bool| {
            let pair = self.comparable(left.clone(), right.clone())?;
            Ok(combine(Base::Bool, pair, move |left, right| Ok(holds(left.items(), right.items()).into())))
        };
        let truths = || vec![self.coerce(left.clone(), Base::Bool), self.coerce(right.clone(), Base::Bool)];
        match symbol.as_str() {
            "AND" => Ok(all_of(truths())),
            "OR" => Ok(any_of(truths())),
            "=" => compare(Ordering::is_eq),
            "<>" | "!=" => compare(Ordering::is_ne),
            "<" => compare(Ordering::is_lt),
            "<=" => compare(Ordering::is_le),
            ">" => compare(Ordering::is_gt),
            ">=" => compare(Ordering::is_ge),
            "~" | "!~" => matches(Pattern::Regex),
            "~*" | "!~*" => matches(Pattern::RegexInAnyCase),
            "~~" | "!~~" => matches(Pattern::Like),
            "~~*" | "!~~*" => matches(Pattern::LikeInAnyCase),
            "@>" => lists(|whole, part| part.iter().all(|item| whole.contains(item))),
            "<@" => lists(|part, whole| part.iter().all(|item| whole.contains(item))),
            "&&" => lists(|left, right| left.iter().any(|item| right.contains(item))),
            "||" => self.concatenation([left, right]),
            "+" | "-" | "*" | "/" | "%" | "&" | "|" | "<<" | ">>" => self.arithmetic([left, right], symbol),
            _ => Err(unsupported(format!("the operator {symbol}"))),
        }
    }

    pub fn like(
        &self,
        text: &Expr,
        pattern: &Expr,
        escape: Option<&Expr>,
        kind: Pattern,
        is_negated: bool,
    ) -> Result<Scalar> {
        let escape = match escape {
            Some(Expr::Value(literal)) => literal.value.clone().into_string().and_then(|text| text.chars().next()),
            Some(other) => return Err(unsupported(format!("ESCAPE {other}"))),
            None => Some('\\'),
        };
        Ok(negate(self.matching([self.expression(text)?, self.expression(pattern)?], kind, escape), is_negated))
    }

    fn matching(&self, pair: [Scalar; 2], kind: Pattern, escape: Option<char>) -> Scalar {
        let last: RefCell<Option<(Value, Regex)>> = RefCell::default();
        combine(Base::Bool, pair.map(|scalar| self.coerce(scalar, Base::Text)), move |text, pattern| {
            let mut last = last.borrow_mut();
            if last.as_ref().is_none_or(|(known, _)| *known != pattern) {
                *last = Some((pattern.clone(), compile_pattern(&kind.as_regex(pattern.text(), escape))?));
            }
            Ok(last.as_ref().is_some_and(|(_, regex)| regex.is_match(text.text())).into())
        })
    }

    fn concatenation(&self, pair: [Scalar; 2]) -> Result<Scalar> {
        if pair.iter().all(|scalar| scalar.kind.item().is_none()) {
            let texts = pair.map(|scalar| self.coerce(scalar, Base::Text));
            return Ok(combine(Base::Text, texts, |left, right| Ok([left.text(), right.text()].concat().into())));
        }
        let as_list = |scalar: Scalar| match scalar.kind {
            Type::Plain(item) if item != Base::Unknown && scalar.kind.item().is_none() => {
                Scalar::new(Type::Array(item), move |frame| Ok(Value::from_iter([scalar.at(frame)?])))
            }
            _ => scalar,
        };
        let (lists, kind) = self.unify(pair.map(as_list).into())?;
        Ok(Scalar::new(kind, move |frame| {
            Ok(super::values_at(&lists, frame)?.iter().flat_map(Value::items).cloned().collect())
        }))
    }

    pub fn minus(&self, operand: Scalar) -> Result<Scalar> {
        if operand.kind != Base::Numeric.into() {
            return self.arithmetic([Scalar::constant(Base::Int2, 0.into()), operand], "-".into());
        }
        Ok(operand.map(Base::Numeric, |value, _| match value {
            Value::Decimal(decimal) => Ok(Value::Decimal(Decimal { units: -decimal.units, ..decimal })),
            other => Ok(other),
        }))
    }

    /// Fractions are worked out as floats.
    fn arithmetic(&self, pair: [Scalar; 2], symbol: String) -> Result<Scalar> {
        let base = match common_type(pair[0].kind, pair[1].kind)?.plain() {
            Some(base @ (Base::Int2 | Base::Int4)) => base,
            Some(base) if base.is_integer() || base == Base::Unknown => Base::Int8,
            Some(base) if base.is_number() && "+-*/%".contains(&symbol) => Base::Float8,
            _ => return Err(unsupported(format!("{} {symbol} {}", pair[0].kind, pair[1].kind))),
        };
        Ok(combine(base, pair.map(|scalar| self.coerce(scalar, base)), move |left, right| {
            if matches!(symbol.as_str(), "/" | "%") && right.float() == Some(0.0) {
                return Err(State::DivisionByZero.because("division by zero"));
            }
            match (left.int(), right.int()) {
                (Some(left), Some(right)) => Value::integer(on_integers(left.into(), &symbol, right.into()), base),
                _ => Ok(left.float().zip(right.float()).map(|(left, right)| on_floats(left, &symbol, right)).into()),
            }
        }))
    }
}

fn on_integers(left: i128, symbol: &str, right: i128) -> i128 {
    match symbol {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left / right,
        "%" => left % right,
        "&" => left & right,
        "|" => left | right,
        "<<" => left << (right & 63),
        _ => left >> (right & 63),
    }
}

fn on_floats(left: f64, symbol: &str, right: f64) -> f64 {
    match symbol {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left / right,
        _ => left % right,
    }
}
