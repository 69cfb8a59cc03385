//! GROUP BY expressions as group keys.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};
use ciss_plan::{ColumnType, GroupKey, KeyRange, KeySet, Opaque, OpaqueError, Predicate};
use datafusion::common::float_semantics::normalize_floats;
use datafusion::logical_expr::{Case, Expr};
use datafusion::scalar::ScalarValue;

use super::{Lowering, branches, some};
use crate::Result;

/// A plain column is grouped by its offset from the least key up to this span.
const MAX_DIRECT_KEYS: u64 = 1 << 22;

impl Lowering {
    pub(super) fn group_key(&mut self, expr: &Expr, filter: &Predicate) -> Result<GroupKey> {
        if let Some((field, ColumnType::Text)) = self.only_field(expr)?
            && let Some(passing) = filter.test_of(field)
            && let Some(key) = self.passing_texts(expr, field, passing)?
        {
            return Ok(key);
        }
        let narrowed = |field: usize, range: KeyRange| filter.test_of(field).map_or(range, |keys| hull(keys, range));
        if let (Expr::Column(_), Some((field, kind))) = (expr, self.only_field(expr)?) {
            let range = narrowed(field, self.ranges[field]);
            if kind == ColumnType::Text || range.span() <= MAX_DIRECT_KEYS.min(self.sources.fact.rows().max(4096)) {
                let values = self.listed(field, range.min..=range.max)?;
                return Ok(GroupKey::Coded { field, first: range.min, codes: None, values });
            }
        }
        // Text that gets here has failed on the keys that pass, or has no test.
        if let Some(domain) = self.domain(expr, narrowed)? {
            let (codes, values) = distinct(&domain.results)?;
            return Ok(GroupKey::Coded { field: domain.field, first: domain.first, codes: Some(codes.into()), values });
        }
        if let Some(key) = self.cases(expr)? {
            return Ok(key);
        }
        let expression = self.opaque(expr)?;
        let most_values = expression.fields().iter().map(|&field| self.ranges[field].span() as f64 + 1.0).product();
        Ok(GroupKey::Opaque { expression: Arc::new(Normalized(expression)), most_values })
    }

    /// An expression of text, with a value for each key that passes the filter and for no other.
    ///
    /// The keys that lie between those depend on the order of the dictionary, and after a merge that depends on the
    /// sample. So they must not add to the number of groups, which rounds are planned by.
    fn passing_texts(&mut self, expr: &Expr, field: usize, passing: &KeySet) -> Result<Option<GroupKey>> {
        let keys: Vec<i64> = passing.clipped(self.ranges[field]).flat_map(|(low, high)| low..=high).collect();
        let texts = self.listed(field, keys.iter().copied())?;
        let results = some!(self.opaque(expr)?.evaluate(vec![texts], keys.len() + 1).ok());
        let (places, values) = distinct(&results)?;
        let span = keys.first().zip(keys.last()).map_or(0..0, |(first, last)| *first..last + 1);
        // A key that fails the filter takes the place of the one before it, and NULL comes last.
        let place_of = |key: i64| places[keys.partition_point(|&passes| passes <= key) - 1];
        let codes: Vec<u32> = span.clone().map(place_of).chain([places[keys.len()]]).collect();
        Ok(Some(GroupKey::Coded { field, first: span.start, codes: Some(codes.into()), values }))
    }

    /// A condition, or a CASE whose results are all constants.
    fn cases(&mut self, expr: &Expr) -> Result<Option<GroupKey>> {
        let kind = self.type_of(expr)?;
        let (mut conditions, mut results) = (Vec::new(), Vec::new());
        match expr {
            Expr::Case(case @ Case { else_expr, .. }) => {
                for (condition, then) in branches(case) {
                    results.push(some!(self.compiler.constant(then)));
                    conditions.push(self.where_it_is(true, &condition)?);
                }
                let otherwise = match else_expr {
                    Some(last) => self.compiler.constant(last),
                    None => ScalarValue::try_from(&kind).ok(),
                };
                results.push(some!(otherwise));
            }
            _ if kind == DataType::Boolean => {
                conditions.extend([self.where_it_is(true, expr)?, self.where_it_is(false, expr)?]);
                results.extend([Some(true), Some(false), None].map(ScalarValue::Boolean));
            }
            _ => results.push(some!(self.compiler.constant(expr))),
        }
        conditions.push(Predicate::Constant(true));
        let (codes, values) = distinct(&ScalarValue::iter_to_array(results)?)?;
        Ok(Some(GroupKey::Cases { cases: conditions.into_iter().zip(codes).collect(), values }))
    }
}

/// The part of `range` from the least of the keys to the greatest.
fn hull(keys: &KeySet, range: KeyRange) -> KeyRange {
    let mut runs = keys.clipped(range);
    runs.next().map_or(range, |first| KeyRange { min: first.0, max: runs.last().unwrap_or(first).1, ..range })
}

/// The place of each value among the distinct ones, and those.
pub(super) fn distinct(values: &ArrayRef) -> Result<(Vec<u32>, ArrayRef)> {
    let values = normalize_floats(values);
    let rows = RowConverter::new(vec![SortField::new(values.data_type().clone())])?
        .convert_columns(std::slice::from_ref(&values))?;
    let mut places = HashMap::new();
    let mut firsts = Vec::new();
    let mut codes = Vec::<u32>::with_capacity(rows.num_rows());
    for (index, row) in rows.iter().enumerate() {
        // Neighbouring dates mostly give the same result.
        let code = match codes.last() {
            Some(&last) if rows.row(index - 1) == row => last,
            _ => *places.entry(row).or_insert_with(|| {
                firsts.push(index as u32);
                firsts.len() as u32 - 1
            }),
        };
        codes.push(code);
    }
    Ok((codes, take(&values, &UInt32Array::from(firsts), None)?))
}

/// Makes one group of the two zeros.
#[derive(Debug)]
struct Normalized(Arc<dyn Opaque>);

impl Opaque for Normalized {
    fn fields(&self) -> &[usize] {
        self.0.fields()
    }

    fn evaluate(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef, OpaqueError> {
        self.0.evaluate(columns, rows).map(|values| normalize_floats(&values))
    }
}
