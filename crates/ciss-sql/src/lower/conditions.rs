//! Boolean expressions as predicates.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::ops::Range;

use arrow::array::{Array, AsArray};
use arrow::datatypes::DataType;
use ciss_plan::{ColumnType, Comparison, KeySet, NULL_KEY, Number, Predicate, Verdict, key_float};
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::{Between, BinaryExpr, Expr, Operator};

use datafusion::scalar::ScalarValue;

use super::numbers::exact_constant;
use super::{Lowering, Value};
use crate::Result;
use crate::dialect::members_of;

/// Which outcomes of a comparison make an operator true: less, equal, greater.
fn outcomes(operator: Operator) -> Option<[bool; 3]> {
    Some(match operator {
        Operator::Lt => [true, false, false],
        Operator::LtEq => [true, true, false],
        Operator::Eq => [false, true, false],
        Operator::NotEq => [true, false, true],
        Operator::GtEq => [false, true, true],
        Operator::Gt => [false, false, true],
        _ => return None,
    })
}

/// The rows where `left operator right` is `wanted`, if the operator is a comparison.
pub(crate) fn compare(left: Value, operator: Operator, right: Value, wanted: bool) -> Option<Predicate> {
    let [less, equal, greater] = outcomes(operator)?.map(|outcome| outcome == wanted);
    let (comparison, sides, negated) = match (less, equal, greater) {
        _ if less == greater => (Comparison::Equal, (left.number, right.number), less),
        _ if equal == greater => (Comparison::Less, (left.number, right.number), equal),
        _ => (Comparison::Less, (right.number, left.number), equal),
    };
    let holds = Predicate::Compare(comparison, Box::new(sides));
    Some(left.present.and(right.present).and(if negated { holds.negate() } else { holds }))
}

/// A part of the logic of conditions that does not depend on what their leaves are.
pub(crate) trait Logic {
    /// The rows where a condition that is not made of others is `wanted`.
    fn leaf(&mut self, wanted: bool, expr: &Expr) -> Result<Option<Predicate>>;

    /// The rows where the condition is `wanted`. Where it is NULL, it is neither.
    fn logic(&mut self, wanted: bool, expr: &Expr) -> Result<Option<Predicate>> {
        let mut both = |left: &Expr, right: &Expr, wanted: bool, all: bool| -> Result<_> {
            let sides = self.logic(wanted, left)?.zip(self.logic(wanted, right)?);
            Ok(sides.map(|(left, right)| if all == wanted { left.and(right) } else { left.or(right) }))
        };
        let definite = |holds: Option<Predicate>, positive: bool| {
            holds.map(|holds| if positive == wanted { holds } else { holds.negate() })
        };
        Ok(match expr {
            Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::And | Operator::Or), right }) => {
                both(left, right, wanted, *op == Operator::And)?
            }
            Expr::Between(Between { expr, negated, low, high }) => {
                let value = || (**expr).clone();
                both(&value().gt_eq((**low).clone()), &value().lt_eq((**high).clone()), wanted != *negated, true)?
            }
            Expr::Not(inner) => self.logic(!wanted, inner)?,
            Expr::IsTrue(inner) => definite(self.logic(true, inner)?, true),
            Expr::IsNotTrue(inner) => definite(self.logic(true, inner)?, false),
            Expr::IsFalse(inner) => definite(self.logic(false, inner)?, true),
            Expr::IsNotFalse(inner) => definite(self.logic(false, inner)?, false),
            _ => self.leaf(wanted, expr)?,
        })
    }
}

impl Logic for Lowering {
    fn leaf(&mut self, wanted: bool, expr: &Expr) -> Result<Option<Predicate>> {
        if let Some(constant) = self.compiler.constant(expr) {
            return Ok(Some(Predicate::Constant(constant == wanted.into())));
        }
        let native = match expr {
            Expr::IsNull(inner) | Expr::IsNotNull(inner) => {
                let present = self.present(inner)?;
                present.map(
                    |present| if wanted == matches!(expr, Expr::IsNotNull(_)) { present } else { present.negate() },
                )
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => match outcomes(*op) {
                Some(outcomes) => {
                    let [less, equal, greater] = outcomes.map(|outcome| outcome == wanted);
                    match self.against(left, std::slice::from_ref(right), [less, equal, greater])? {
                        None => self.against(right, std::slice::from_ref(left), [greater, equal, less])?,
                        found => found,
                    }
                }
                None => None,
            },
            Expr::InList(InList { expr, list, negated }) => {
                let inside = wanted != *negated;
                self.against(expr, list, [!inside, inside, !inside])?
            }
            Expr::ScalarFunction(call) if let Some(members) = members_of(&call.func) => {
                let present = (0..members.len()).filter(|&place| members.is_valid(place));
                let constants =
                    present.map(|place| ScalarValue::try_from_array(members, place)).collect::<Result<_, _>>()?;
                match !wanted && members.null_count() > 0 {
                    // A value that is in no list with a NULL might be that NULL.
                    true => Some(Predicate::Constant(false)),
                    false => self.against_constants(&call.args[0], constants, [!wanted, wanted, !wanted])?,
                }
            }
            _ => None,
        };
        if native.is_some() {
            return Ok(native);
        }
        if let Some(domain) = self.domain(expr, |_, range| range)?
            && let Some(results) = domain.results.as_boolean_opt()
        {
            let passes = if wanted { results.values().clone() } else { !results.values() };
            let passes = results.nulls().map_or(passes.clone(), |known| &passes & known.inner());
            let listed = passes.slice(0, results.len() - 1);
            let runs =
                listed.set_slices().map(|(start, end)| (domain.first + start as i64, domain.first + (end as i64 - 1)));
            return Ok(Some(self.test(domain.field, KeySet::new(runs, passes.value(results.len() - 1)))));
        }
        if let Expr::BinaryExpr(BinaryExpr { left, op, right }) = expr
            && outcomes(*op).is_some()
            && self.same_units(left, right)?
            && let Some((left, right)) =
                self.fitting(left)?.zip(self.fitting(right)?).filter(|(left, _)| !left.number.is_float())
        {
            return Ok(compare(left, *op, right, wanted));
        }
        let opaque = if wanted { self.opaque(expr)? } else { self.opaque(&Expr::Not(Box::new(expr.clone())))? };
        Ok(Some(Predicate::Opaque(opaque)))
    }
}

impl Lowering {
    /// The rows where the condition is `wanted`.
    pub(super) fn where_it_is(&mut self, wanted: bool, expr: &Expr) -> Result<Predicate> {
        Ok(self.logic(wanted, expr)?.unwrap_or(Predicate::Constant(false)))
    }

    /// A test of a field, or a constant if its range over the table decides it.
    pub(super) fn test(&self, field: usize, keys: KeySet) -> Predicate {
        match keys.verdict(self.ranges[field]) {
            Verdict::Some => Predicate::test(field, keys),
            decided => Predicate::Constant(decided == Verdict::All),
        }
    }

    /// The rows where an expression is not NULL, if that can be told natively.
    fn present(&mut self, expr: &Expr) -> Result<Option<Predicate>> {
        match expr {
            Expr::Column(column) => self.field(column).map(|field| Some(self.test(field, KeySet::not_null()))),
            _ => Ok(self.fitting(expr)?.map(|value| value.present)),
        }
    }

    fn same_units(&self, left: &Expr, right: &Expr) -> Result<bool> {
        Ok(match (self.type_of(left)?, self.type_of(right)?) {
            (DataType::Decimal128(_, left), DataType::Decimal128(_, right)) => left == right,
            (left, right) => left == right,
        })
    }

    /// Compares a column, perhaps scaled, with constants. It is equal if it equals any, and with several constants
    /// less and greater are not told apart.
    fn against(&mut self, column: &Expr, constants: &[Expr], outcomes: [bool; 3]) -> Result<Option<Predicate>> {
        let constants = constants.iter().map(|constant| self.compiler.constant(constant)).collect::<Option<_>>();
        constants.map_or(Ok(None), |constants| self.against_constants(column, constants, outcomes))
    }

    fn against_constants(
        &mut self,
        column: &Expr,
        constants: Vec<ScalarValue>,
        outcomes: [bool; 3],
    ) -> Result<Option<Predicate>> {
        let kind = self.type_of(column)?;
        if !constants.iter().all(|one| !one.is_null() && (one.data_type() == kind || kind.is_string())) {
            return Ok(None);
        }
        let [less, equal, greater] = outcomes;
        let mut equals = Vec::new();
        let field = if let (Expr::Column(name), true) = (column, kind.is_string()) {
            let texts: Option<HashSet<&str>> =
                constants.iter().map(|constant| constant.try_as_str().flatten()).collect();
            let (Some((field, ColumnType::Text)), Some(texts), true) = (self.keyed(name)?, texts, less == greater)
            else {
                return Ok(None);
            };
            let Some(dictionary) = &self.sources.summary(self.fields[field])?.dictionary else { return Ok(None) };
            let lengths = texts.iter().fold(0u64, |lengths, text| lengths | 1 << (text.len() % 64));
            let matches = |text: &str| lengths >> (text.len() % 64) & 1 == 1 && texts.contains(text);
            equals.extend(
                (0..)
                    .zip(dictionary.values().iter().flatten())
                    .filter(|(_, text)| matches(text))
                    .map(|(key, _)| (key, key)),
            );
            field
        } else {
            let Some(value) = self.native(column)? else { return Ok(None) };
            let Some((field, scaled)) =
                Scaled::of(&value.number).filter(|(field, _)| value.present == self.test(*field, KeySet::not_null()))
            else {
                return Ok(None);
            };
            for constant in &constants {
                let Some(Range { start: from, end: to }) = scaled.keys_equal_to(constant) else { return Ok(None) };
                if less != greater {
                    let (low, high) = if less {
                        (NULL_KEY.into(), if equal { to } else { from } - 1)
                    } else {
                        (if equal { from } else { to }, i64::MAX.into())
                    };
                    return Ok(Some(self.test(field, KeySet::new(run(low, high), false))));
                }
                equals.extend(run(from, to - 1));
            }
            field
        };
        let equals = KeySet::new(equals, !equal);
        Ok(Some(self.test(field, if equal { equals } else { equals.complement() })))
    }
}

fn run(low: i128, high: i128) -> Option<(i64, i64)> {
    Some((low.try_into().ok()?, high.try_into().ok()?))
}

/// The least key at which `reached` holds, or one past the greatest key.
fn first_key(reached: impl Fn(i64) -> bool) -> i128 {
    let (mut from, mut to) = (i128::from(NULL_KEY) + 1, i128::from(i64::MAX) + 1);
    while from < to {
        let middle = (from + to) >> 1;
        if reached(middle as i64) { to = middle } else { from = middle + 1 }
    }
    from
}

/// How a number rises with the key of its one field.
enum Scaled {
    Times(i128),
    Float,
    Over(f64),
}

impl Scaled {
    fn of(number: &Number) -> Option<(usize, Self)> {
        match number {
            Number::Key(field) => Some((*field, Self::Times(1))),
            Number::FloatField(field) => Some((*field, Self::Float)),
            Number::ToFloat(inner, divisor) => Some((inner.as_field()?, Self::Over(*divisor))),
            Number::Binary(ciss_plan::Operator::Multiply, sides) => match (Self::of(&sides.0)?, &sides.1) {
                ((field, Self::Times(factor)), &Number::Exact(more @ 1..)) => {
                    Some((field, Self::Times(factor.checked_mul(more.into())?)))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The keys whose number is a constant. All before them are less, and all after them greater.
    fn keys_equal_to(&self, constant: &ScalarValue) -> Option<Range<i128>> {
        let float = match (self, constant) {
            (&Self::Times(factor), _) => {
                let exact = exact_constant(constant)?;
                let above = exact.div_euclid(factor) + 1;
                let within_keys = |key: i128| key.clamp(i128::from(NULL_KEY) + 1, i128::from(i64::MAX) + 1);
                return Some(within_keys(above - i128::from(exact % factor == 0))..within_keys(above));
            }
            (_, ScalarValue::Float64(value)) => (*value)?,
            _ => return None,
        };
        // In SQL the two zeros are equal, and NaN equals itself and is above every number.
        let floats = |value: f64| value.partial_cmp(&float).unwrap_or(value.is_nan().cmp(&float.is_nan()));
        let order = |key: i64| match *self {
            Self::Over(divisor) => floats(key as f64 / divisor),
            _ if key < 0 && key_float(key).is_nan() => Ordering::Less,
            _ => floats(key_float(key)),
        };
        Some(first_key(|key| order(key).is_ge())..first_key(|key| order(key).is_gt()))
    }
}
