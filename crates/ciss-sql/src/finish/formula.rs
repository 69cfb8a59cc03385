//! Interval arithmetic on a group's sums.
//!
//! A formula is a float [`Number`] whose fields are, for sum `i`, its total (2i) and its count of rows (2i + 1), and
//! after those the parts that depend on the group's keys alone.

use arrow::array::{Array, Float64Array};
use arrow::datatypes::DataType;
use ciss_plan::{FloatFunction, Interval, KeyRange, KeySet, Number, Operator, Predicate, Verdict, float_key};
use datafusion::common::DFSchema;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{BinaryExpr, Cast, Expr, ExprSchemable, Operator as Sql};
use datafusion::scalar::ScalarValue;

use crate::Result;
use crate::compile::{Compiler, columns_of};
use crate::lower::{Aggregate, Kind, Logic, Value, branches, compare, float_function, some};

/// What is known of one sum in one group.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SumState {
    /// Its total, in summed units.
    pub total: Interval,
    /// Whether any row adds to it.
    pub has_rows: Verdict,
}

/// Bounds on an expression of a group's sums.
#[derive(Debug, Clone)]
pub struct Formula {
    value: Value,
    /// The same without rounding, to tell how much each sum matters.
    smooth: Number,
}

/// The ranges of a formula's fields. Without a `group`, its keys may be anything.
fn ranges<'a>(
    sums: &'a [SumState],
    knowns: &'a [Float64Array],
    group: Option<usize>,
) -> impl Fn(usize) -> KeyRange + 'a {
    let floats = |interval: Interval| KeyRange::of(float_key(interval.low), float_key(interval.high));
    move |field| match (sums.get(field / 2), group) {
        (Some(sum), _) if field % 2 == 0 => floats(sum.total),
        (Some(sum), _) => KeyRange::of((sum.has_rows == Verdict::All).into(), (sum.has_rows != Verdict::None).into()),
        (None, Some(group)) => match &knowns[field - 2 * sums.len()] {
            known if known.is_null(group) => KeyRange { nulls: true, ..KeyRange::EMPTY },
            known => floats(Interval::point(known.value(group))),
        },
        (None, None) => KeyRange { nulls: true, ..floats(Interval::ALL) },
    }
}

impl Formula {
    /// Whether the value is other than NULL or, for a condition, true.
    pub fn holds(&self, sums: &[SumState], knowns: &[Float64Array], group: Option<usize>) -> Verdict {
        self.value.present.verdict(&ranges(sums, knowns, group))
    }

    /// The value, if it is not NULL.
    pub fn bounds(&self, sums: &[SumState], knowns: &[Float64Array], group: Option<usize>) -> Interval {
        self.value.number.bounds(&ranges(sums, knowns, group))
    }

    /// The value before any rounding.
    pub fn smooth_bounds(&self, sums: &[SumState], knowns: &[Float64Array], group: Option<usize>) -> Interval {
        self.smooth.bounds(&ranges(sums, knowns, group))
    }

    /// Whether it rounds, so that most numbers between its bounds are not values that it can have.
    pub fn is_stepped(&self) -> bool {
        self.smooth != self.value.number
    }

    /// For each comparison that is still undecided, the difference of its two sides.
    pub fn close_calls(&self, sums: &[SumState], knowns: &[Float64Array], group: Option<usize>) -> Vec<Self> {
        let (ranges, mut calls) = (ranges(sums, knowns, group), Vec::new());
        let mut pending = vec![&self.value.present];
        while let Some(condition) = pending.pop() {
            match condition {
                _ if condition.verdict(&ranges) != Verdict::Some => {}
                Predicate::Not(inner) => pending.push(inner),
                Predicate::And(parts) | Predicate::Or(parts) => pending.extend(parts),
                Predicate::Compare(_, sides) => {
                    calls.push(Self::new(Value::always(Number::binary(
                        Operator::Subtract,
                        sides.0.clone(),
                        sides.1.clone(),
                    ))));
                }
                _ => {}
            }
        }
        calls
    }

    fn new(value: Value) -> Self {
        Self { smooth: unrounded(&value.number), value }
    }
}

fn unrounded(number: &Number) -> Number {
    match number {
        Number::Apply(FloatFunction::Round(_) | FloatFunction::Floor | FloatFunction::Ceil, inner) => unrounded(inner),
        Number::Apply(function, inner) => Number::Apply(*function, Box::new(unrounded(inner))),
        Number::Abs(inner) => Number::Abs(Box::new(unrounded(inner))),
        Number::Binary(operator, sides) => Number::binary(*operator, unrounded(&sides.0), unrounded(&sides.1)),
        Number::If(parts) => Number::choose(parts.0.clone(), unrounded(&parts.1), unrounded(&parts.2)),
        other => other.clone(),
    }
}

pub(super) struct Formulas<'a> {
    pub compiler: &'a Compiler,
    pub schema: &'a DFSchema,
    pub keys: usize,
    pub aggregates: &'a [Aggregate],
    pub sums: usize,
    pub knowns: Vec<Expr>,
}

impl Formulas<'_> {
    pub fn of(&mut self, expr: &Expr, condition: bool) -> Result<Option<Formula>> {
        let value = match condition {
            true => self.logic(true, expr)?.map(|present| Value { number: Number::Float(0.0), present }),
            false => self.value(expr)?,
        };
        Ok(value.map(Formula::new))
    }

    /// The field of an expression that uses no aggregate.
    fn known(&mut self, expr: &Expr) -> Option<usize> {
        let is_key = |column| self.schema.index_of_column(column).is_ok_and(|slot| slot < self.keys);
        columns_of(expr).into_iter().all(is_key).then(|| {
            self.knowns.push(expr.clone());
            2 * self.sums + self.knowns.len() - 1
        })
    }

    fn value(&mut self, expr: &Expr) -> Result<Option<Value>> {
        let kind =
            some!(Some(expr.get_type(self.schema)?).filter(|kind| kind.is_numeric() && *kind != DataType::Float32));
        if let Some(ScalarValue::Float64(constant)) =
            self.compiler.constant(expr).and_then(|value| value.cast_to(&DataType::Float64).ok())
        {
            return Ok(Some(constant.map_or(Value::null(true), |constant| Value::always(Number::Float(constant)))));
        }
        if let Some(field) = self.known(expr) {
            return Ok(Some(Value {
                number: Number::FloatField(field),
                present: Predicate::test(field, KeySet::not_null()),
            }));
        }
        Ok(match expr {
            Expr::Column(column) => Some(aggregate(&self.aggregates[self.schema.index_of_column(column)? - self.keys])),
            Expr::Negative(inner) => self.value(inner)?.map(Value::negate),
            Expr::Cast(Cast { expr, .. }) => {
                let (from, to) = (places(&expr.get_type(self.schema)?), places(&kind));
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
                let otherwise = case.else_expr.as_ref().map(|otherwise| self.value(otherwise)).transpose()?;
                let mut value = some!(otherwise.unwrap_or(Some(Value::null(true))));
                for (condition, then) in branches(case).rev() {
                    value = some!(Value::choose(some!(self.logic(true, &condition)?), some!(self.value(then)?), value));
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
            "round" => self.compiler.places(call).map(|places| apply(FloatFunction::Round(10f64.powi(places)), first)),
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

impl Logic for Formulas<'_> {
    fn leaf(&mut self, wanted: bool, expr: &Expr) -> Result<Option<Predicate>> {
        if let Some(field) = self.known(expr) {
            let key = float_key(u8::from(wanted).into());
            return Ok(Some(Predicate::test(field, KeySet::between(key, key))));
        }
        Ok(match expr {
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                self.value(left)?.zip(self.value(right)?).and_then(|(left, right)| compare(left, *op, right, wanted))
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

fn aggregate(aggregate: &Aggregate) -> Value {
    let mut number = Number::FloatField(2 * aggregate.total);
    if let Some(scale) = aggregate.scale.filter(|&scale| scale != 0) {
        number = Number::binary(Operator::Divide, number, Number::Float(10f64.powi(scale.into())));
    }
    if aggregate.kind == Kind::Average {
        number = Number::binary(Operator::Divide, number, Number::FloatField(2 * aggregate.count));
    }
    match aggregate.kind {
        Kind::Count => Value::always(number),
        _ => Value { number, present: Predicate::test(2 * aggregate.count + 1, KeySet::between(1, 1)) },
    }
}
