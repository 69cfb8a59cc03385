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

/// What an exact numeric type can hold.
#[derive(Clone, Copy)]
struct Digits {
    /// How many come after the point.
    scale: i32,
    /// The least number of units that it cannot hold.
    limit: f64,
}

fn digits(kind: &DataType) -> Option<Digits> {
    match *kind {
        DataType::Decimal128(precision, scale) => {
            Some(Digits { scale: scale.into(), limit: 10f64.powi(precision.into()) })
        }
        DataType::Int64 => Some(Digits { scale: 0, limit: i64::MAX as f64 }),
        DataType::Int32 => Some(Digits { scale: 0, limit: i32::MAX.into() }),
        _ => None,
    }
}

/// The digits after the point of an exact numeric type.
pub(super) fn scale_of(kind: &DataType) -> Option<i32> {
    digits(kind).map(|digits| digits.scale)
}

/// How many units of a date or timestamp make a day.
fn ticks_per_day(kind: &DataType) -> Option<i64> {
    match kind {
        DataType::Date32 => Some(1),
        DataType::Timestamp(unit, _) => Some(86_400 * dialect::ticks_per_second(*unit)),
        _ => None,
    }
}

/// What a cast between dates and timestamps multiplies by, if it neither loses ticks nor changes clocks.
fn tick_factor(from: &DataType, to: &DataType) -> Option<i64> {
    let (coarse, fine) = (ticks_per_day(from)?, ticks_per_day(to)?);
    (coarse <= fine && dialect::is_zoned(from) == dialect::is_zoned(to)).then(|| fine / coarse)
}

fn times(value: Value, factor: i64) -> Value {
    if factor == 1 { value } else { value.combine(Operator::Multiply, Value::always(Number::Exact(factor))) }
}

/// The value with `more` digits after the point; with fewer, rounded.
fn rescale(value: Value, more: i32) -> Option<Value> {
    let factor = 10i64.checked_pow(more.unsigned_abs())?;
    Some(if more < 0 { value.map(|number| Number::RoundedDiv(Box::new(number), factor)) } else { times(value, factor) })
}

fn remainder(number: Number, divisor: i64) -> Number {
    Number::Remainder(Box::new(number), divisor)
}

/// Without its remainder a number divides evenly, so nothing is rounded.
fn quotient(number: Number, divisor: i64) -> Number {
    let multiple = Number::binary(Operator::Subtract, number.clone(), remainder(number, divisor));
    Number::RoundedDiv(Box::new(multiple), divisor)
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
        if let Some(value) = self.native(expr)? {
            return Ok(Some(value));
        }
        match self.lookup(expr)? {
            Some(value) => Ok(Some(value)),
            None => self.bounds_only(expr),
        }
    }

    /// The same, if its outermost step is one that the scan knows.
    pub(super) fn native(&mut self, expr: &Expr) -> Result<Option<Value>> {
        if !self.spend_try() {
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
                let mut value = match &case.else_expr {
                    Some(otherwise) => some!(self.value(otherwise)?),
                    None => Value::null(kind == DataType::Float64),
                };
                for (condition, then) in branches(case).rev() {
                    let condition = self.where_it_is(true, &condition)?;
                    let then = some!(self.value(then)?);
                    value = some!(Value::choose(condition, then, value));
                }
                Some(value)
            }
            _ if kind == DataType::Boolean => {
                let yes = self.where_it_is(true, expr)?;
                let no = self.where_it_is(false, expr)?;
                let number = Number::choose(yes.clone(), Number::Exact(1), Number::Exact(0));
                Value { number, present: yes.or(no) }.if_small()
            }
            _ if digits(&kind).is_none() && kind != DataType::Float64 => None,
            Expr::Negative(inner) => self.value(inner)?.map(Value::negate),
            Expr::BinaryExpr(binary) => self.arithmetic(binary, &kind)?,
            Expr::ScalarFunction(call) => self.call(call, &kind)?,
            _ => None,
        });
        // Where a result may not fit its type, DataFusion has to raise the error. It does not for decimal arithmetic.
        let is_checked = matches!(expr, Expr::Cast(_)) || kind.is_integer();
        let fits = match digits(&kind) {
            Some(Digits { limit, .. }) if is_checked => value.number.bounds(&self.ranges()).magnitude() < limit,
            _ => true,
        };
        Ok(fits.then_some(value))
    }

    /// An operand in the units of `kind`.
    fn cast(&mut self, operand: &Expr, kind: &DataType) -> Result<Option<Value>> {
        let from = self.type_of(operand)?;
        let value = some!(self.value(operand)?);
        let scale = if from == DataType::Boolean { Some(0) } else { scale_of(&from) };
        Ok(match (scale, scale_of(kind)) {
            _ if from == *kind => Some(value),
            (Some(from), Some(to)) => rescale(value, to - from),
            (Some(from), None) if *kind == DataType::Float64 => {
                Some(value.map(|number| Number::ToFloat(Box::new(number), 10f64.powi(from))))
            }
            _ => tick_factor(&from, kind).map(|factor| times(value, factor)),
        })
    }

    fn arithmetic(&mut self, BinaryExpr { left, op, right }: &BinaryExpr, kind: &DataType) -> Result<Option<Value>> {
        let types = [self.type_of(left)?, self.type_of(right)?];
        if *op == Sql::Minus && types == [DataType::Date32, DataType::Date32] {
            return self.combined(left, Operator::Subtract, right);
        }
        if !types.iter().all(DataType::is_numeric) {
            return Ok(None);
        }
        let operator = match op {
            Sql::Multiply if *kind != DataType::Float64 => {
                let scale = some!(scale_of(&types[0])) + some!(scale_of(&types[1]));
                let product = self.combined(left, Operator::Multiply, right)?;
                return Ok(if scale_of(kind) == Some(scale) { product } else { None });
            }
            Sql::Modulo | Sql::Divide if *op == Sql::Modulo || kind.is_integer() => {
                let divisor = some!(self.compiler.constant(right).as_ref().and_then(exact_constant));
                let divisor = some!(i64::try_from(divisor).ok());
                if divisor <= 0 || scale_of(&types[1]) != scale_of(kind) {
                    return Ok(None);
                }
                let divide = if *op == Sql::Modulo { remainder } else { quotient };
                let dividend = some!(self.cast(left, kind)?);
                return Ok(dividend.map(|number| divide(number, divisor)).if_small());
            }
            Sql::Plus => Operator::Add,
            Sql::Minus => Operator::Subtract,
            Sql::Multiply => Operator::Multiply,
            Sql::Divide if *kind == DataType::Float64 => Operator::Divide,
            _ => return Ok(None),
        };
        Ok(self.cast(left, kind)?.zip(self.cast(right, kind)?).map(|(left, right)| left.combine(operator, right)))
    }

    /// An operation on two operands, each in its own units.
    fn combined(&mut self, left: &Expr, operator: Operator, right: &Expr) -> Result<Option<Value>> {
        let operands = self.value(left)?.zip(self.value(right)?);
        Ok(operands.map(|(left, right)| left.combine(operator, right)))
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
                let base = some!(self.value(first)?);
                return Ok(base.clone().combine(Operator::Multiply, base).if_small());
            }
            "nullif" if !float => {
                let value = some!(self.fitting(first)?);
                let other = some!(call.args.get(1));
                let equality = dialect::coerce(first.clone().eq(other.clone()), &self.schema)?;
                let equal = self.where_it_is(true, &equality)?;
                return Ok(Value::choose(equal, Value::null(false), value));
            }
            "round" => {
                let places = some!(self.compiler.places(call));
                if let Some((from, to)) = scale_of(&self.type_of(first)?).zip(scale_of(kind)) {
                    let kept = places.min(from);
                    return Ok(self.value(first)?.and_then(|value| rescale(rescale(value, kept - from)?, to - kept)));
                }
                FloatFunction::Round(10f64.powi(places))
            }
            name => some!(float_function(name)),
        };
        let value = some!(self.cast(first, kind)?);
        if !float {
            return Ok(None);
        }
        Ok(Some(value.map(|number| Number::Apply(function, Box::new(number)))))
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
