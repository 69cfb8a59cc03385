//! From a scan's sums to the result: the aggregates, HAVING, the select list, ORDER BY and LIMIT.

mod formula;

use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array, Float64Array, Int64Array, new_empty_array};
use arrow::compute::{SortOptions, cast};
use arrow::datatypes::{DataType, Field, Schema};
use ciss_scan::{ScanError, Tally};
use datafusion::common::DFSchema;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, ExprSchemable};

use self::formula::Formulas;
pub use self::formula::{Formula, SumState};
use crate::compile::{Compiled, Compiler, columns_of};
use crate::lower::{Aggregate, Kind};
use crate::shape::{Tail, slot_name};
use crate::{Result, dialect};

/// What is done with the groups of a scan.
///
/// Its expressions use *slots*: an array for each key of GROUP BY, then one for each aggregate.
#[derive(Debug)]
pub struct Finish {
    key_types: Vec<DataType>,
    aggregates: Vec<Aggregate>,
    /// The select list.
    pub outputs: Vec<Output>,
    /// Which groups are kept.
    pub having: Option<Output>,
    /// What they are sorted by.
    pub order: Vec<(Output, SortOptions)>,
    /// How many are then skipped.
    pub skip: usize,
    /// How many are then kept.
    pub fetch: Option<usize>,
    /// The parts of formulas that depend on the keys alone.
    knowns: Vec<Output>,
}

/// An expression of a group's keys and aggregates.
#[derive(Debug)]
pub struct Output {
    expression: Compiled,
    /// Whether it is a key or an aggregate, with nothing done to it.
    is_slot: bool,
    /// Its type.
    pub data_type: DataType,
    /// The sums that it depends on.
    pub sums: Vec<usize>,
    /// How to bound it, if it depends on sums and can be bounded.
    pub formula: Option<Formula>,
}

impl Output {
    /// Its exact value in each of `rows` groups.
    pub fn evaluate(&self, slots: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let used = ciss_plan::Opaque::fields(&self.expression).iter().map(|&slot| slots[slot].clone());
        self.expression.run(used.collect(), rows)
    }
}

impl Finish {
    pub(crate) fn new(
        compiler: &Compiler,
        tail: Tail,
        key_types: Vec<DataType>,
        aggregates: Vec<Aggregate>,
        sums: usize,
    ) -> Result<Self> {
        let types = key_types.iter().chain(aggregates.iter().map(|aggregate| &aggregate.data_type));
        let fields = types.enumerate().map(|(slot, kind)| Field::new(slot_name(slot), kind.clone(), true));
        let schema = DFSchema::try_from(Schema::new(fields.collect::<Vec<_>>()))?;
        let plain = |expr: &Expr| -> Result<Output> {
            let slots = columns_of(expr)
                .into_iter()
                .map(|column| schema.index_of_column(column))
                .collect::<Result<Vec<_>, _>>()?;
            let used = slots.iter().filter_map(|slot| aggregates.get(slot.checked_sub(key_types.len())?));
            let mut sums: Vec<usize> = used.flat_map(|aggregate| [aggregate.total, aggregate.count]).collect();
            sums.sort_unstable();
            sums.dedup();
            Ok(Output {
                data_type: expr.get_type(&schema)?,
                expression: compiler.compile(expr, &schema, slots)?,
                is_slot: matches!(expr.clone().unalias(), Expr::Column(_)),
                sums,
                formula: None,
            })
        };
        let mut formulas = Formulas {
            compiler,
            schema: &schema,
            keys: key_types.len(),
            aggregates: &aggregates,
            sums,
            knowns: Vec::new(),
        };
        let mut output = |expr: Expr, condition: bool| -> Result<Output> {
            let expr = dialect::coerce(expr, &schema)?;
            let expr = if condition { expr.cast_to(&DataType::Boolean, &schema)? } else { expr };
            let output = plain(&expr)?;
            Ok(Output { formula: if output.sums.is_empty() { None } else { formulas.of(&expr, condition)? }, ..output })
        };
        let outputs = tail.outputs.into_iter().map(|expr| output(expr, false)).collect::<Result<_>>()?;
        let having = conjunction(tail.having).map(|expr| output(expr, true)).transpose()?;
        let order = tail.order.into_iter().map(|key| {
            Ok((output(key.expr, false)?, SortOptions { descending: !key.asc, nulls_first: key.nulls_first }))
        });
        let order = order.collect::<Result<_>>()?;
        let knowns = formulas.knowns.iter().map(plain).collect::<Result<_>>()?;
        let (skip, fetch) = tail.limit.unwrap_or_default();
        Ok(Self { key_types, aggregates, outputs, having, order, skip, fetch, knowns })
    }

    /// How many keys the groups have.
    pub fn key_count(&self) -> usize {
        self.key_types.len()
    }

    /// Whether rows are dropped by their place in the order.
    pub fn is_limited(&self) -> bool {
        self.skip > 0 || self.fetch.is_some()
    }

    /// Whether the result is one SUM or COUNT as it stands, with no HAVING or LIMIT to drop it.
    pub fn is_bare_total(&self) -> bool {
        matches!((&self.outputs[..], &self.aggregates[..]), ([output], [aggregate])
            if output.is_slot && !output.sums.is_empty() && aggregate.kind != Kind::Average)
            && self.having.is_none()
            && !self.is_limited()
    }

    /// How many of a sum's units make one unit of value: 100 for cents.
    pub fn units(&self, sum: usize) -> f64 {
        let scale =
            self.aggregates.iter().find(|aggregate| aggregate.total == sum).and_then(|aggregate| aggregate.scale);
        10f64.powi(scale.unwrap_or(0).into())
    }

    /// Why only exact sums will do, if that is so.
    pub fn needs_exact_sums(&self) -> Option<&'static str> {
        let unbounded = |output: &Output| !output.sums.is_empty() && output.formula.is_none();
        let estimated_keys = || self.order.iter().map(|(key, _)| !key.sums.is_empty());
        if self.outputs.iter().chain(&self.having).chain(self.order.iter().map(|(key, _)| key)).any(unbounded) {
            Some("something is done with its sums that has no interval")
        } else if self.is_limited()
            && estimated_keys().next() == Some(false)
            && estimated_keys().any(|estimated| estimated)
        {
            Some("its LIMIT depends on sums only to break ties")
        } else {
            None
        }
    }

    /// The slots of `rows` groups. `tally` gives a group's tally of a sum, or `None` if that is not exact, and the
    /// aggregates that depend on it are then NULL.
    pub fn slots<'a>(
        &self,
        mut keys: Vec<ArrayRef>,
        rows: usize,
        tally: impl Fn(usize, usize) -> Option<&'a Tally>,
    ) -> Result<Vec<ArrayRef>> {
        if keys.is_empty() {
            keys.extend(self.key_types.iter().map(new_empty_array));
        }
        for aggregate in &self.aggregates {
            let &Aggregate { kind, total, ones, count, scale, ref data_type } = aggregate;
            let parts = (0..rows).map(|row| {
                let (total, count) = (tally(row, total)?, tally(row, count)?.count);
                (kind == Kind::Count || count > 0).then_some((
                    if ones { total.count.into() } else { total.exact },
                    total.float,
                    count,
                ))
            });
            let divisor = |count: u64| if kind == Kind::Average { count as f64 } else { 1.0 };
            keys.push(match (scale, data_type) {
                (None, _) => Arc::new(
                    parts
                        .map(|part| part.map(|(_, total, count)| one_nan(total / divisor(count))))
                        .collect::<Float64Array>(),
                ),
                (Some(scale), DataType::Float64) => Arc::new(
                    parts
                        .map(|part| part.map(|(total, _, count)| dialect::average(total, count, scale)))
                        .collect::<Float64Array>(),
                ),
                (_, DataType::Int64) => {
                    Arc::new(parts.map(|part| part.map(|(total, ..)| total as i64)).collect::<Int64Array>())
                }
                _ => {
                    let totals = parts.map(|part| part.map(|(total, ..)| dialect::check_digits(total)).transpose());
                    Arc::new(totals.collect::<Result<Decimal128Array, ScanError>>()?.with_data_type(data_type.clone()))
                }
            });
        }
        Ok(keys)
    }

    /// Whether any [`Formula`] depends on a group's keys.
    pub fn has_knowns(&self) -> bool {
        !self.knowns.is_empty()
    }

    /// What [`Formula`]s need to know of each group's keys: for each part, a float for each group.
    pub fn knowns(&self, slots: &[ArrayRef], rows: usize) -> Result<Vec<Float64Array>> {
        let known =
            |known: &Output| Ok(Float64Array::from(cast(&known.evaluate(slots, rows)?, &DataType::Float64)?.to_data()));
        self.knowns.iter().map(known).collect()
    }
}

fn one_nan(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value }
}
