//! Numeric expressions as numbers.

use arrow::datatypes::DataType;
use ciss_plan::{ColumnType, FloatFunction, KeySet, Number, Operator};
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{BinaryExpr, Case, Cast, Expr, Operator as Sql};
use datafusion::scalar::ScalarValue;

use super::{Lowering, Value, some};
use crate::{Result, dialect};

/// The constant in the units of its type.
pub(super) fn exact_constant(constant: &ScalarValue) -> Option<i128> {
    use ScalarValue::*;
    match *constant {
        Decimal128(value, ..) => value,
        Int64(value) | TimestampSecond(value, _) | TimestampMillisecond(value, _) => value.map(i128::from),
        TimestampMicrosecond(value, _) | TimestampNanosecond(value, _) => value.map(i128::from),
        Int32(value) | Date32(value) => value.map(i128::from),
        Boolean(value) => value.map(i128::from),
        _ => None,
    }
}

/// The digits after the point of an exact numeric type, and the least number of units that it cannot hold.
pub(super) fn digits(kind: &DataType) -> Option<(i32, f64)> {
    match *kind {
        DataType::Decimal128(precision, scale) => Some((scale.into(), 10f64.powi(precision.into()))),
        DataType::Int64 => Some((0, i64::MAX as f64)),
        DataType::Int32 => Some((0, i32::MAX.into())),
        _ => None,
    }
}

/// How many units of a date or timestamp make a day, and whether they count from midnight in UTC or on the clock.
fn ticks_per_day(kind: &DataType) -> Option<(i64, bool)> {
    match kind {
        DataType::Date32 => Some((1, false)),
        DataType::Timestamp(unit, zone) => Some((86_400 * dialect::ticks_per_second(*unit), zone.is_some())),
        _ => None,
    }
}

fn times(value: Value, factor: i64) -> Value {
    if factor == 1 { value } else { value.combine(Operator::Multiply, Value::always(Number::Exact(factor))) }
}

/// The value with `more` digits after the point; with fewer, rounded.
fn rescale(value: Value, more: i32) -> Option<Value> {
    let factor = 10i64.checked_pow(more.unsigned_abs())?;
    Some(if more < 0 { value.map(|number| Number::RoundedDiv(Box::new(number), factor)) } else { times(value, factor) })
}

/// The branches of a CASE, each with a condition of its own.
pub(crate) fn branches(case: &Case) -> impl DoubleEndedIterator<Item = (Expr, &Expr)> {
    let condition =
        |when: &Expr| case.expr.as_ref().map_or(when.clone(), |subject| (**subject).clone().eq(when.clone()));
    case.when_then_expr.iter().map(move |(when, then)| (condition(when), &**then))
}

impl Lowering {
    /// The expression as a number that is safe to compute.
    pub(super) fn fitting(&mut self, expr: &Expr) -> Result<Option<Value>> {
        Ok(self.value(expr)?.filter(|value| value.number.fits(&self.ranges())))
    }

    /// The expression as a number, which may overflow 64 bits.
    pub(super) fn value(&mut self, expr: &Expr) -> Result<Option<Value>> {
        match self.native(expr)? {
            None => self.lookup(expr)?.map_or_else(|| self.bounds_only(expr), |found| Ok(Some(found))),
            found => Ok(found),
        }
    }

    /// The same, if its outermost step is one that the scan knows.
    pub(super) fn native(&mut self, expr: &Expr) -> Result<Option<Value>> {
        if !self.may_try() {
            return Ok(None);
        }
        let kind = self.type_of(expr)?;
        if let Some(constant) = self.compiler.constant(expr) {
            return Ok(match constant {
                _ if constant.is_null() => Some(Value::null(kind == DataType::Float64)),
                ScalarValue::Float64(value) => value.map(|value| Value::always(Number::Float(value))),
                _ => exact_constant(&constant)
                    .and_then(|value| value.try_into().ok())
                    .map(|value| Value::always(Number::Exact(value))),
            });
        }
        let value = some!(match expr {
            Expr::Column(column) => {
                let (field, kind) = some!(self.keyed(column)?.filter(|(_, kind)| *kind != ColumnType::Text));
                let number = if kind == ColumnType::Float { Number::FloatField(field) } else { Number::Key(field) };
                return Ok(Some(Value { number, present: self.test(field, KeySet::not_null()) }));
            }
            Expr::Cast(Cast { expr, .. }) => self.cast(expr, &kind)?,
            Expr::Case(case) => {
                let otherwise = case.else_expr.as_ref().map(|otherwise| self.value(otherwise)).transpose()?;
                let mut value = some!(otherwise.unwrap_or(Some(Value::null(kind == DataType::Float64))));
                for (condition, then) in branches(case).rev() {
                    value = some!(Value::choose(self.where_it_is(true, &condition)?, some!(self.value(then)?), value));
                }
                Some(value)
            }
            _ if kind == DataType::Boolean => {
                let (yes, no) = (self.where_it_is(true, expr)?, self.where_it_is(false, expr)?);
                Value { number: Number::choose(yes.clone(), Number::Exact(1), Number::Exact(0)), present: yes.or(no) }
                    .if_small()
            }
            _ if digits(&kind).is_none() && kind != DataType::Float64 => None,
            Expr::Negative(inner) => self.value(inner)?.map(Value::negate),
            Expr::BinaryExpr(binary) => self.arithmetic(binary, &kind)?,
            Expr::ScalarFunction(call) => self.call(call, &kind)?,
            _ => None,
        });
        // Where a result may not fit its type, DataFusion has to raise the error. It does not for decimal arithmetic.
        let checked = matches!(expr, Expr::Cast(_)) || kind.is_integer();
        let limit = digits(&kind).filter(|_| checked).map_or(f64::INFINITY, |digits| digits.1);
        Ok(Some(value).filter(|value| limit.is_infinite() || value.number.bounds(&self.ranges()).magnitude() < limit))
    }

    /// An operand in the units of `kind`.
    fn cast(&mut self, operand: &Expr, kind: &DataType) -> Result<Option<Value>> {
        let (from, value) = (self.type_of(operand)?, some!(self.value(operand)?));
        let scale = if from == DataType::Boolean { Some(0) } else { digits(&from).map(|digits| digits.0) };
        Ok(match (scale, digits(kind)) {
            _ if from == *kind => Some(value),
            (Some(from), Some((to, _))) => rescale(value, to - from),
            (Some(from), None) if *kind == DataType::Float64 => {
                Some(value.map(|number| Number::ToFloat(Box::new(number), 10f64.powi(from))))
            }
            _ => ticks_per_day(&from)
                .zip(ticks_per_day(kind))
                .filter(|((from, from_is_zoned), (to, to_is_zoned))| from <= to && from_is_zoned == to_is_zoned)
                .map(|((from, _), (to, _))| times(value, to / from)),
        })
    }

    fn arithmetic(&mut self, BinaryExpr { left, op, right }: &BinaryExpr, kind: &DataType) -> Result<Option<Value>> {
        let types = [self.type_of(left)?, self.type_of(right)?];
        if *op == Sql::Minus && types == [DataType::Date32, DataType::Date32] {
            return Ok(self
                .value(left)?
                .zip(self.value(right)?)
                .map(|(to, from)| to.combine(Operator::Subtract, from)));
        }
        if !types.iter().all(DataType::is_numeric) {
            return Ok(None);
        }
        let operator = match op {
            Sql::Multiply if *kind != DataType::Float64 => {
                let scales = some!(digits(&types[0]).zip(digits(&types[1])));
                let product = self
                    .value(left)?
                    .zip(self.value(right)?)
                    .map(|(left, right)| left.combine(Operator::Multiply, right));
                return Ok(product.filter(|_| digits(kind).is_some_and(|digits| digits.0 == scales.0.0 + scales.1.0)));
            }
            Sql::Modulo | Sql::Divide if *op == Sql::Modulo || kind.is_integer() => {
                let divisor = some!(self.compiler.constant(right).as_ref().and_then(exact_constant));
                let same_scale = digits(&types[1]).map(|digits| digits.0) == digits(kind).map(|digits| digits.0);
                let divisor = some!(i64::try_from(divisor).ok().filter(|&divisor| divisor > 0 && same_scale));
                let divide = |number: Number| {
                    let remainder = Number::Remainder(Box::new(number.clone()), divisor);
                    match op {
                        Sql::Modulo => remainder,
                        _ => {
                            Number::RoundedDiv(Box::new(Number::binary(Operator::Subtract, number, remainder)), divisor)
                        }
                    }
                };
                return Ok(self.cast(left, kind)?.and_then(|value| value.map(divide).if_small()));
            }
            Sql::Plus => Operator::Add,
            Sql::Minus => Operator::Subtract,
            Sql::Multiply => Operator::Multiply,
            Sql::Divide if *kind == DataType::Float64 => Operator::Divide,
            _ => return Ok(None),
        };
        Ok(self.cast(left, kind)?.zip(self.cast(right, kind)?).map(|(left, right)| left.combine(operator, right)))
    }

    fn call(&mut self, call: &ScalarFunction, kind: &DataType) -> Result<Option<Value>> {
        let first = some!(call.args.first());
        let float = *kind == DataType::Float64;
        let function = match call.name() {
            name @ ("abs" | "coalesce" | "least" | "greatest") => {
                let operands: Option<Vec<Value>> =
                    call.args.iter().map(|operand| self.cast(operand, kind)).collect::<Result<_>>()?;
                let mut operands = some!(operands).into_iter();
                return Ok(operands.next().and_then(|first| first.fold(name, operands)));
            }
            "power" if self.compiler.constant(some!(call.args.get(1))) == Some(2.0.into()) => {
                return Ok(self
                    .value(first)?
                    .and_then(|base| base.clone().combine(Operator::Multiply, base).if_small()));
            }
            "nullif" if !float => {
                let value = some!(self.fitting(first)?);
                let equal = self.where_it_is(
                    true,
                    &dialect::coerce(first.clone().eq(some!(call.args.get(1)).clone()), &self.schema)?,
                )?;
                return Ok(Value::choose(equal, Value::null(false), value));
            }
            "round" => {
                let places = some!(self.compiler.places(call));
                if let Some(((from, _), (to, _))) = digits(&self.type_of(first)?).zip(digits(kind)) {
                    let kept = places.min(from);
                    return Ok(self.value(first)?.and_then(|value| rescale(rescale(value, kept - from)?, to - kept)));
                }
                FloatFunction::Round(10f64.powi(places))
            }
            name => some!(float_function(name)),
        };
        let value = self.cast(first, kind)?.filter(|_| float);
        Ok(value.map(|value| value.map(|number| Number::Apply(function, Box::new(number)))))
    }
}

/// The rising function of one float that has this name.
pub(crate) fn float_function(name: &str) -> Option<FloatFunction> {
    Some(match name {
        "floor" => FloatFunction::Floor,
        "ceil" => FloatFunction::Ceil,
        "sqrt" => FloatFunction::Sqrt,
        "ln" => FloatFunction::Ln,
        "exp" => FloatFunction::Exp,
        _ => return None,
    })
}

impl crate::dialect::Compiler {
    /// The decimal places that a call of ROUND asks for, if they are constant and ordinary.
    pub(crate) fn places(&self, call: &ScalarFunction) -> Option<i32> {
        let places = call.args.get(1).map_or(Some(0), |places| exact_constant(&self.constant(places)?))?;
        (places.abs() <= 18).then_some(places as i32)
    }
}
