//! Boolean expressions as predicates.

use std::collections::HashSet;
use std::ops::Range;

use arrow::array::{Array, AsArray};
use arrow::datatypes::DataType;
use ciss_plan::{ColumnType, KeySet, NULL_KEY, Predicate, Verdict};
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::{BinaryExpr, Expr};
use datafusion::scalar::ScalarValue;

use super::Lowering;
use super::logic::{Logic, compare, outcomes};
use super::scaled::Scaled;
use crate::Result;
use crate::dialect::members_of;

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
