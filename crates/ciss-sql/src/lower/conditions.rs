//! Boolean expressions as predicates.

use std::collections::HashSet;
use std::ops::Range;

use arrow::array::{Array, AsArray};
use arrow::datatypes::DataType;
use ciss_plan::{ColumnType, KeySet, NULL_KEY, Predicate, Verdict};
use datafusion::common::Column;
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::{BinaryExpr, Expr};
use datafusion::scalar::ScalarValue;

use super::domain::Domain;
use super::logic::{Logic, Outcomes, compare};
use super::scaled::Scaled;
use super::{Lowering, some};
use crate::Result;
use crate::dialect::members_of;

impl Logic for Lowering {
    fn leaf(&mut self, wanted: bool, expr: &Expr) -> Result<Option<Predicate>> {
        if let Some(constant) = self.compiler.constant(expr) {
            return Ok(Some(Predicate::Constant(constant == wanted.into())));
        }
        if let Some(test) = self.key_test(wanted, expr)? {
            return Ok(Some(test));
        }
        if let Some(domain) = self.domain(expr, |_, range| range)?
            && let Some(keys) = keys_where(wanted, &domain)
        {
            return Ok(Some(self.test(domain.field, keys)));
        }
        if let Expr::BinaryExpr(BinaryExpr { left, op, right }) = expr
            && Outcomes::of(*op, wanted).is_some()
            && self.same_units(left, right)?
            && let Some((left, right)) = self.fitting(left)?.zip(self.fitting(right)?)
            && !left.number.is_float()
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

    /// The rows where a test for NULL, or a comparison with constants, is `wanted`, if keys can tell.
    fn key_test(&mut self, wanted: bool, expr: &Expr) -> Result<Option<Predicate>> {
        match expr {
            Expr::IsNull(inner) | Expr::IsNotNull(inner) => {
                let present = some!(self.present(inner)?);
                Ok(Some(if wanted == matches!(expr, Expr::IsNotNull(_)) { present } else { present.negate() }))
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                let outcomes = some!(Outcomes::of(*op, wanted));
                match self.against(left, std::slice::from_ref(right), outcomes)? {
                    None => self.against(right, std::slice::from_ref(left), outcomes.swapped()),
                    found => Ok(found),
                }
            }
            Expr::InList(InList { expr, list, negated }) => {
                self.against(expr, list, Outcomes::of_equality(wanted != *negated))
            }
            Expr::ScalarFunction(call) if let Some(members) = members_of(&call.func) => {
                let present = (0..members.len()).filter(|&place| members.is_valid(place));
                let constants =
                    present.map(|place| ScalarValue::try_from_array(members, place)).collect::<Result<_, _>>()?;
                // A value that is in no list with a NULL might be that NULL.
                if !wanted && members.null_count() > 0 {
                    return Ok(Some(Predicate::Constant(false)));
                }
                self.against_constants(&call.args[0], constants, Outcomes::of_equality(wanted))
            }
            _ => Ok(None),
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
    fn against(&mut self, column: &Expr, constants: &[Expr], outcomes: Outcomes) -> Result<Option<Predicate>> {
        let constants = constants.iter().map(|constant| self.compiler.constant(constant)).collect::<Option<_>>();
        constants.map_or(Ok(None), |constants| self.against_constants(column, constants, outcomes))
    }

    fn against_constants(
        &mut self,
        column: &Expr,
        constants: Vec<ScalarValue>,
        outcomes: Outcomes,
    ) -> Result<Option<Predicate>> {
        let kind = self.type_of(column)?;
        if !constants.iter().all(|one| !one.is_null() && (one.data_type() == kind || kind.is_string())) {
            return Ok(None);
        }
        match column {
            Expr::Column(name) if kind.is_string() => self.against_texts(name, &constants, outcomes),
            _ => self.against_numbers(column, &constants, outcomes),
        }
    }

    /// A dictionary is in no order, so it can tell only which texts are equal.
    fn against_texts(
        &mut self,
        column: &Column,
        constants: &[ScalarValue],
        outcomes: Outcomes,
    ) -> Result<Option<Predicate>> {
        let Some((field, ColumnType::Text)) = self.keyed(column)? else { return Ok(None) };
        if outcomes.less != outcomes.greater {
            return Ok(None);
        }
        let texts: HashSet<&str> = some!(constants.iter().map(|constant| constant.try_as_str().flatten()).collect());
        let Some(dictionary) = &self.sources.summary(self.fields[field])?.dictionary else { return Ok(None) };
        // A bit for each length spares most entries the hashing.
        let lengths = texts.iter().fold(0u64, |lengths, text| lengths | 1 << (text.len() % 64));
        let matches = |text: &str| lengths >> (text.len() % 64) & 1 == 1 && texts.contains(text);
        let entries = (0..).zip(dictionary.values().iter().flatten());
        let equals = entries.filter(|(_, text)| matches(text)).map(|(key, _)| (key, key)).collect();
        Ok(Some(self.equality_test(field, equals, outcomes.equal)))
    }

    fn against_numbers(
        &mut self,
        column: &Expr,
        constants: &[ScalarValue],
        outcomes: Outcomes,
    ) -> Result<Option<Predicate>> {
        let Outcomes { less, equal, greater } = outcomes;
        let value = some!(self.native(column)?);
        let (field, scaled) = some!(Scaled::of(&value.number));
        if value.present != self.test(field, KeySet::not_null()) {
            return Ok(None);
        }
        let mut equals = Vec::new();
        for constant in constants {
            let Range { start: from, end: to } = some!(scaled.keys_equal_to(constant));
            if less != greater {
                let passing = match (less, equal) {
                    (true, true) => run(NULL_KEY.into(), to - 1),
                    (true, false) => run(NULL_KEY.into(), from - 1),
                    (false, true) => run(from, i64::MAX.into()),
                    (false, false) => run(to, i64::MAX.into()),
                };
                return Ok(Some(self.test(field, KeySet::new(passing, false))));
            }
            equals.extend(run(from, to - 1));
        }
        Ok(Some(self.equality_test(field, equals, equal)))
    }

    /// The rows whose key is in one of these runs, or else those whose key is in none. NULL passes neither.
    fn equality_test(&self, field: usize, runs: Vec<(i64, i64)>, is_inside: bool) -> Predicate {
        let keys = KeySet::new(runs, !is_inside);
        self.test(field, if is_inside { keys } else { keys.complement() })
    }
}

/// The keys of a domain for which its condition is `wanted`, if it is of a condition.
fn keys_where(wanted: bool, domain: &Domain) -> Option<KeySet> {
    let results = domain.results.as_boolean_opt()?;
    let passes = if wanted { results.values().clone() } else { !results.values() };
    let passes = results.nulls().map_or(passes.clone(), |known| &passes & known.inner());
    let place_of_null = results.len() - 1;
    let listed = passes.slice(0, place_of_null);
    let runs = listed.set_slices().map(|(start, end)| (domain.first + start as i64, domain.first + (end as i64 - 1)));
    Some(KeySet::new(runs, passes.value(place_of_null)))
}

fn run(low: i128, high: i128) -> Option<(i64, i64)> {
    Some((low.try_into().ok()?, high.try_into().ok()?))
}
