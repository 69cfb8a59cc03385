//! Casts, and the type that two values meet in.

use std::cell::OnceCell;

use super::{Origin, Scalar, Scope};
use crate::catalog::Catalog;
use crate::failure::{Result, State};
use crate::values::{Base, Type, Value};

pub(in crate::catalog) fn cast(value: Value, from: Type, to: Type, catalog: &Catalog) -> Result<Value> {
    if from == to || value.is_null() {
        return Ok(value);
    }
    let parse = |text: &str| Value::parse(text, to, catalog.zone);
    match (&value, to) {
        (Value::List(items), Type::Array(item)) => {
            let from = from.item().unwrap_or(Base::Text).into();
            items.iter().map(|value| cast(value.clone(), from, item.into(), catalog)).collect()
        }
        (Value::Text(text), Type::Plain(base)) if base.names_objects() => match text.parse() {
            Ok(oid) => catalog.object(base, oid),
            Err(_) => catalog.object_named(base, text),
        },
        (Value::Int(_) | Value::Object(..), Type::Plain(base)) if base.is_number() => {
            let number = value.int().unwrap_or_default();
            match u32::try_from(number) {
                Ok(oid) if base.names_objects() => catalog.object(base, oid),
                _ if base.is_integer() => Value::integer(number.into(), base),
                _ => parse(&number.to_string()),
            }
        }
        (Value::Float(number), Type::Plain(base)) if base.is_integer() => {
            let whole = if number.is_nan() { i128::MAX } else { number.round_ties_even() as i128 };
            Value::integer(whole, base)
        }
        (Value::Decimal(_), Type::Plain(base)) if base.is_integer() => {
            Value::integer(value.float().unwrap_or_default().round() as i128, base)
        }
        (Value::Int(number), Type::Plain(Base::Bool)) => Ok((*number != 0).into()),
        (Value::Bool(truth), Type::Plain(base)) if base.is_integer() => Ok(i64::from(*truth).into()),
        (Value::Bool(truth), Type::Plain(base)) if base.is_text() => Ok(truth.to_string().into()),
        _ => parse(&value.to_text(from, catalog.zone)),
    }
}

/// The type that values of both can be cast to.
pub(super) fn common_type(left: Type, right: Type) -> Result<Type> {
    let is_date = |base: Base| (Base::Date..=Base::TimestampTz).contains(&base);
    let are_alike = |a: Base, b: Base| [Base::is_number, Base::is_text, is_date].iter().any(|is| is(a) && is(b));
    match (left, right, left.item().zip(right.item())) {
        _ if left == right => Ok(left),
        (Type::UNKNOWN, known, _) | (known, Type::UNKNOWN, _) => Ok(known),
        (_, _, Some((a, b))) => Ok(Type::Array(common_type(a.into(), b.into())?.base())),
        (Type::Plain(a), Type::Plain(b), _) if are_alike(a, b) => Ok(a.max(b).into()),
        _ => Err(State::TypeMismatch.because(format!("types {left} and {right} cannot be matched"))),
    }
}

impl Scope<'_> {
    /// An expression as a value of another type. A parameter whose type is not yet known takes that one.
    pub fn coerce(&self, scalar: Scalar, to: impl Into<Type>) -> Scalar {
        let (from, to) = (scalar.kind, to.into());
        if from == to {
            return scalar;
        }
        if let (Origin::Parameter(place), Type::UNKNOWN) = (scalar.origin, from) {
            let mut parameters = self.binder.parameters.borrow_mut();
            if parameters[place] == Type::UNKNOWN {
                // An object's name has to be looked up, which reading a parameter cannot do.
                parameters[place] = if to.base().names_objects() { Base::Text.into() } else { to };
            }
            let kind = parameters[place];
            drop(parameters);
            return self.coerce(Scalar { kind, ..scalar }, to);
        }
        let is_constant = matches!(scalar.origin, Origin::Constant | Origin::Parameter(_));
        let converted = scalar.map(to, move |value, catalog| cast(value, from, to, catalog));
        if !is_constant {
            return converted;
        }
        let known = OnceCell::new();
        let once = Scalar::new(to, move |frame| known.get_or_init(|| converted.at(frame)).clone());
        Scalar { origin: Origin::Constant, ..once }
    }

    /// Expressions in the type that they have in common.
    pub fn unify(&self, scalars: Vec<Scalar>) -> Result<(Vec<Scalar>, Type)> {
        let kind = scalars.iter().map(|scalar| scalar.kind).try_fold(Type::UNKNOWN, common_type)?.or_text();
        Ok((scalars.into_iter().map(|scalar| self.coerce(scalar, kind)).collect(), kind))
    }

    /// Two expressions whose values can be compared. Integers of all widths, and texts of all types, already can.
    pub fn comparable(&self, left: Scalar, right: Scalar) -> Result<[Scalar; 2]> {
        let kind = common_type(left.kind, right.kind)?.or_text();
        let is_ready = |own: Type| own != Type::UNKNOWN && (kind.base().is_integer() || kind.base().is_text());
        Ok([left, right].map(|scalar| if is_ready(scalar.kind) { scalar } else { self.coerce(scalar, kind) }))
    }
}
