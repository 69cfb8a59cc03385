//! Numeric expressions as tables of their values.

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Float64Type};
use ciss_plan::{KeySet, NULL_KEY, Number, Predicate, float_key};
use datafusion::logical_expr::Expr;

use super::domain::Domain;
use super::lookup::looked_up_values;
use super::numbers::scale_of;
use super::{Lowering, Value, some};
use crate::Result;
use crate::dialect::columns_of;

impl Lowering {
    /// The expression as a table of its values, if it is numeric and uses one field with few keys.
    pub(super) fn lookup(&mut self, expr: &Expr) -> Result<Option<Value>> {
        let kind = self.type_of(expr)?;
        let float = kind == DataType::Float64;
        if !float && scale_of(&kind).is_none() {
            return Ok(None);
        }

        let domain = some!(self.domain(expr, |_, range| range)?);
        Ok(self.tabulated(&domain, some!(entries_of(&domain.results)?), float))
    }

    /// A number that has these entries for the keys of a domain.
    pub(super) fn tabulated(&self, domain: &Domain, entries: Vec<i64>, float: bool) -> Option<Value> {
        let (&of_null, listed) = entries.split_last()?;
        let with_values = (0..).zip(listed).filter(|(_, entry)| **entry != NULL_KEY);
        let runs = with_values.map(|(at, _)| (domain.first + at, domain.first + at));
        let present = self.test(domain.field, KeySet::new(runs, of_null != NULL_KEY));
        let range = range_of(&entries);
        Some(Value {
            number: Number::Lookup { field: domain.field, first: domain.first, entries: entries.into(), range, float },
            present,
        })
    }

    /// A look-up by several columns, as a number that gives its bounds and cannot be computed.
    pub(super) fn bounds_only(&mut self, expr: &Expr) -> Result<Option<Value>> {
        let Expr::ScalarFunction(call) = expr else { return Ok(None) };
        let values = some!(looked_up_values(&call.func));
        let range = range_of(&some!(entries_of(values)?));
        let field = self.field(some!(columns_of(expr).first()))?;
        let number =
            Number::Lookup { field, first: 0, entries: [].into(), range, float: values.data_type().is_floating() };
        Ok(Some(Value { number, present: Predicate::Opaque(self.opaque(&expr.clone().is_not_null())?) }))
    }
}

/// Numbers in the units of their type, or the keys of floats, unless they are neither or too large.
fn entries_of(values: &ArrayRef) -> Result<Option<Vec<i64>>> {
    if let Some(floats) = values.as_primitive_opt::<Float64Type>() {
        return Ok(Some(floats.iter().map(|value| value.map_or(NULL_KEY, float_key)).collect()));
    }
    let scale = some!(scale_of(values.data_type()));
    let key = |value: i128| i64::try_from(value).ok().filter(|&key| key != NULL_KEY);
    let decimals = cast(values, &DataType::Decimal128(38, scale as i8))?;
    Ok(decimals.as_primitive::<Decimal128Type>().iter().map(|value| value.map_or(Some(NULL_KEY), key)).collect())
}

fn range_of(entries: &[i64]) -> (i64, i64) {
    let values = || entries.iter().copied().filter(|&entry| entry != NULL_KEY);
    (values().min().unwrap_or(0), values().max().unwrap_or(0))
}
