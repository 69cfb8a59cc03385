//! An expression of estimates as arithmetic that can be bounded.

use arrow::datatypes::DataType;
use ciss_plan::{FloatFunction, KeySet, Number, Operator, Predicate, float_key};
use datafusion::logical_expr::expr::{InList, ScalarFunction};
use datafusion::logical_expr::{BinaryExpr, Cast, Expr, ExprSchemable, Operator as Sql};
use datafusion::scalar::ScalarValue;

use super::slots::Scope;
use crate::Result;
use crate::lower::{Logic, Value, branches, compare, float_function, some};

/// A longer IN list of estimates is left to exact sums.
const MOST_LISTED: usize = 32;

/// A formula whose operands are not yet compiled.
pub(super) struct Arithmetic {
    pub value: Value,
    pub operands: Vec<Expr>,
}

impl Arithmetic {
    /// That of an expression or a condition, if it has one.
    pub fn of(scope: &Scope<'_>, expr: &Expr, is_condition: bool) -> Result<Option<Self>> {
        let mut builder = Builder { scope, operands: Vec::new() };
        let value = match is_condition {
            true => builder.logic(true, expr)?.map(|present| Value { number: Number::Float(0.0), present }),
            false => builder.value(expr)?,
        };
        Ok(value.map(|value| Self { value, operands: builder.operands }))
    }
}

struct Builder<'a> {
    scope: &'a Scope<'a>,
    /// Slots, and expressions of slots that are never estimates.
    operands: Vec<Expr>,
}

impl Builder<'_> {
    /// The field of an operand's value. The next field says whether it is present.
    fn operand(&mut self, expr: &Expr) -> usize {
        if let Some(place) = self.operands.iter().position(|known| known == expr) {
            return 2 * place;
        }
        self.operands.push(expr.clone());
        2 * (self.operands.len() - 1)
    }

    fn value(&mut self, expr: &Expr) -> Result<Option<Value>> {
        let kind = expr.get_type(&self.scope.schema)?;
        if !kind.is_numeric() || kind == DataType::Float32 {
            return Ok(None);
        }
        if let Some(ScalarValue::Float64(constant)) =
            self.scope.compiler.constant(expr).and_then(|value| value.cast_to(&DataType::Float64).ok())
        {
            return Ok(Some(constant.map_or(Value::null(true), |constant| Value::always(Number::Float(constant)))));
        }
        if matches!(expr, Expr::Column(_)) || !self.scope.may_be_estimate(expr) {
            let field = self.operand(expr);
            return Ok(Some(Value {
                number: Number::FloatField(field),
                present: Predicate::test(field + 1, KeySet::between(1, 1)),
            }));
        }
        Ok(match expr {
            Expr::Negative(inner) => self.value(inner)?.map(Value::negate),
            Expr::Cast(Cast { expr, .. }) => {
                let (from, to) = (places(&expr.get_type(&self.scope.schema)?), places(&kind));
                let value = some!(self.value(expr)?);
                Some(if to < from { apply(FloatFunction::Round(10f64.powi(to)), value) } else { value })
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                let operator = match op {
                    Sql::Plus => Operator::Add,
                    Sql::Minus => Operator::Subtract,
                    Sql::Multiply => Operator::Multiply,
                    Sql::Divide if kind == DataType::Float64 => Operator::Divide,
                    _ => return Ok(None),
                };
                self.value(left)?.zip(self.value(right)?).map(|(left, right)| left.combine(operator, right))
            }
            Expr::Case(case) => {
                let mut value = match &case.else_expr {
                    Some(otherwise) => some!(self.value(otherwise)?),
                    None => Value::null(true),
                };
                for (condition, then) in branches(case).rev() {
                    let condition = some!(self.logic(true, &condition)?);
                    let then = some!(self.value(then)?);
                    value = some!(Value::choose(condition, then, value));
                }
                Some(value)
            }
            Expr::ScalarFunction(call) => self.call(call)?,
            _ => None,
        })
    }

    fn call(&mut self, call: &ScalarFunction) -> Result<Option<Value>> {
        let operands: Option<Vec<Value>> =
            call.args.iter().map(|operand| self.value(operand)).collect::<Result<_>>()?;
        let mut operands = some!(operands).into_iter();
        let first = some!(operands.next());
        Ok(match call.name() {
            "round" => {
                self.scope.compiler.places(call).map(|places| apply(FloatFunction::Round(10f64.powi(places)), first))
            }
            "nullif" => {
                let equal = some!(compare(first.clone(), Sql::Eq, some!(operands.next()), true));
                Value::choose(equal, Value::null(true), first)
            }
            name => match float_function(name) {
                Some(function) => Some(apply(function, first)),
                None => first.fold(name, operands),
            },
        })
    }
}

impl Logic for Builder<'_> {
    fn leaf(&mut self, wanted: bool, expr: &Expr) -> Result<Option<Predicate>> {
        if !self.scope.may_be_estimate(expr) {
            let key = float_key(u8::from(wanted).into());
            return Ok(Some(Predicate::test(self.operand(expr), KeySet::between(key, key))));
        }
        Ok(match expr {
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                self.value(left)?.zip(self.value(right)?).and_then(|(left, right)| compare(left, *op, right, wanted))
            }
            Expr::InList(InList { expr, list, negated }) if list.len() <= MOST_LISTED => {
                let any = some!(list.iter().map(|item| (**expr).clone().eq(item.clone())).reduce(Expr::or));
                self.logic(wanted != *negated, &any)?
            }
            Expr::IsNull(inner) | Expr::IsNotNull(inner) => {
                let present = some!(self.value(inner)?).present;
                Some(if wanted == matches!(expr, Expr::IsNotNull(_)) { present } else { present.negate() })
            }
            _ => None,
        })
    }
}

/// The digits after the point that a type keeps.
fn places(kind: &DataType) -> i32 {
    match *kind {
        DataType::Decimal128(_, scale) => scale.into(),
        _ if kind.is_integer() => 0,
        _ => i32::MAX,
    }
}

fn apply(function: FloatFunction, value: Value) -> Value {
    value.map(|number| Number::Apply(function, Box::new(number)))
}
