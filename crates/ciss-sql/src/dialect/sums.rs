//! SUM and AVG of integers and decimals, in 128 bits and checked.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Decimal128Array, Float64Array, Int64Array};
use arrow::datatypes::{DataType, Decimal128Type, DecimalType, Field, FieldRef, Int64Type};
use ciss_exec::average;
use ciss_scan::ScanError;
use datafusion::common::utils::SingleRowListArrayBuilder;
use datafusion::common::{DataFusionError, Result, ScalarValue, plan_err};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, ReversedUDAF, Signature, Volatility,
};

/// The total, if a decimal of 38 digits holds it.
fn check_digits(total: i128) -> Result<i128, ScanError> {
    if Decimal128Type::is_valid_decimal_precision(total, 38) { Ok(total) } else { Err(ScanError::Overflow) }
}

/// Replaces DataFusion's `sum` and `avg`, which still serve floats and durations.
pub(super) fn exact(function: Arc<AggregateUDF>) -> Arc<AggregateUDF> {
    if !matches!(function.name(), "sum" | "avg") {
        return function;
    }
    Arc::new(AggregateUDF::new_from_impl(ExactSum {
        inexact: function,
        signature: Signature::user_defined(Volatility::Immutable),
    }))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct ExactSum {
    inexact: Arc<AggregateUDF>,
    signature: Signature,
}

impl ExactSum {
    fn sums(&self, operands: &[FieldRef]) -> Option<Sums> {
        let &DataType::Decimal128(_, scale) = operands.first()?.data_type() else { return None };
        Some(Sums { scale, average: self.name() == "avg", totals: Vec::new(), counts: Vec::new() })
    }
}

impl AggregateUDFImpl for ExactSum {
    fn name(&self) -> &str {
        self.inexact.name()
    }

    fn aliases(&self) -> &[String] {
        self.inexact.aliases()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, operands: &[DataType]) -> Result<Vec<DataType>> {
        Ok(vec![match operands {
            [kind @ (DataType::Decimal128(..) | DataType::Duration(_) | DataType::Interval(_))] => kind.clone(),
            [kind] if kind.is_integer() || kind.is_null() => DataType::Decimal128(20, 0),
            // This serves the binder. Later on, a condition has been cast to an integer.
            [DataType::Boolean] => DataType::Int64,
            [kind] if kind.is_numeric() => DataType::Float64,
            [kind] => return plan_err!("{} needs a number, not {kind}", self.name().to_uppercase()),
            _ => return plan_err!("{} takes one argument", self.name().to_uppercase()),
        }])
    }

    fn return_type(&self, operands: &[DataType]) -> Result<DataType> {
        Ok(match operands[0] {
            DataType::Decimal128(..) | DataType::Int64 if self.name() == "avg" => DataType::Float64,
            DataType::Int64 => DataType::Decimal128(38, 0),
            DataType::Decimal128(_, scale) => DataType::Decimal128(38, scale),
            ref other => other.clone(),
        })
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let Some(sums) = self.sums(call.input_fields) else { return self.inexact.state_fields(call) };
        let field = |part: &str, kind| Arc::new(Field::new(format!("{}[{part}]", call.name), kind, true));
        let total = DataType::Decimal128(38, sums.scale);
        Ok(match call.is_distinct {
            true => vec![field("values", DataType::new_list(total, true))],
            false => vec![field("total", total), field("count", DataType::Int64)],
        })
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        match self.sums(call.expr_fields) {
            Some(sums) if call.is_distinct => Ok(Box::new(Distinct { sums, values: BTreeSet::new() })),
            Some(sums) => Ok(Box::new(Single { sums, total: 0, count: 0 })),
            None => self.inexact.accumulator(call),
        }
    }

    fn create_sliding_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        if self.sums(call.expr_fields).is_some() {
            self.accumulator(call)
        } else {
            self.inexact.create_sliding_accumulator(call)
        }
    }

    fn groups_accumulator_supported(&self, call: AccumulatorArgs) -> bool {
        if self.sums(call.expr_fields).is_some() {
            !call.is_distinct
        } else {
            self.inexact.groups_accumulator_supported(call)
        }
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        match self.sums(call.expr_fields) {
            Some(sums) => Ok(Box::new(sums)),
            None => self.inexact.create_groups_accumulator(call),
        }
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        ReversedUDAF::Identical
    }
}

fn failed(error: ScanError) -> DataFusionError {
    DataFusionError::Execution(error.to_string())
}

fn add(total: &mut i128, value: i128) -> Result<()> {
    *total = total.checked_add(value).ok_or_else(|| failed(ScanError::Overflow))?;
    Ok(())
}

fn decimals(array: &ArrayRef) -> &Decimal128Array {
    array.as_primitive()
}

/// A total and a count for each group.
#[derive(Debug)]
struct Sums {
    scale: i8,
    average: bool,
    totals: Vec<i128>,
    counts: Vec<i64>,
}

impl Sums {
    fn wide(&self, totals: Decimal128Array) -> ArrayRef {
        Arc::new(totals.with_data_type(DataType::Decimal128(38, self.scale)))
    }

    fn state_of(&self, totals: Vec<i128>, counts: Vec<i64>) -> Vec<ArrayRef> {
        vec![self.wide(totals.into()), Arc::new(Int64Array::from(counts))]
    }

    fn results(&self, totals: &[i128], counts: &[i64]) -> Result<ArrayRef> {
        let sums = totals.iter().zip(counts).map(|(&total, &count)| (count > 0).then_some((total, count as u64)));
        if self.average {
            return Ok(Arc::new(
                sums.map(|sum| sum.map(|(total, count)| average(total, count, self.scale))).collect::<Float64Array>(),
            ));
        }
        let totals = sums.map(|sum| sum.map(|(total, _)| check_digits(total).map_err(failed)).transpose());
        Ok(self.wide(totals.collect::<Result<_>>()?))
    }

    fn grow(&mut self, groups: usize) {
        self.totals.resize(groups, 0);
        self.counts.resize(groups, 0);
    }
}

fn passes(filter: Option<&BooleanArray>, row: usize) -> bool {
    filter.is_none_or(|filter| filter.is_valid(row) && filter.value(row))
}

impl GroupsAccumulator for Sums {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> Result<()> {
        self.grow(count);
        for (row, (value, &group)) in decimals(&values[0]).iter().zip(groups).enumerate() {
            if let Some(value) = value.filter(|_| passes(filter, row)) {
                add(&mut self.totals[group], value)?;
                self.counts[group] += 1;
            }
        }
        Ok(())
    }

    fn merge_batch(&mut self, state: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.grow(count);
        let counts = state[1].as_primitive::<Int64Type>().values();
        for ((&total, &count), &group) in decimals(&state[0]).values().iter().zip(counts).zip(groups) {
            add(&mut self.totals[group], total)?;
            self.counts[group] += count;
        }
        Ok(())
    }

    fn evaluate(&mut self, groups: EmitTo) -> Result<ArrayRef> {
        let (totals, counts) = (groups.take_needed(&mut self.totals), groups.take_needed(&mut self.counts));
        self.results(&totals, &counts)
    }

    fn state(&mut self, groups: EmitTo) -> Result<Vec<ArrayRef>> {
        let (totals, counts) = (groups.take_needed(&mut self.totals), groups.take_needed(&mut self.counts));
        Ok(self.state_of(totals, counts))
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let rows = decimals(&values[0]).iter().enumerate().map(|(row, value)| value.filter(|_| passes(filter, row)));
        let (totals, counts) = rows.map(|value| (value.unwrap_or(0), i64::from(value.is_some()))).unzip();
        Ok(self.state_of(totals, counts))
    }

    fn size(&self) -> usize {
        self.totals.capacity() * size_of::<i128>() + self.counts.capacity() * size_of::<i64>()
    }
}

/// One group, or one window.
#[derive(Debug)]
struct Single {
    sums: Sums,
    total: i128,
    count: i64,
}

impl Single {
    fn change(&mut self, values: &ArrayRef, sign: i8) -> Result<()> {
        self.count += i64::from(sign) * (values.len() - values.null_count()) as i64;
        decimals(values)
            .iter()
            .flatten()
            .try_for_each(|value| add(&mut self.total, if sign < 0 { -value } else { value }))
    }
}

impl Accumulator for Single {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.change(&values[0], 1)
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.change(&values[0], -1)
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn merge_batch(&mut self, state: &[ArrayRef]) -> Result<()> {
        self.count += state[1].as_primitive::<Int64Type>().iter().flatten().sum::<i64>();
        decimals(&state[0]).iter().flatten().try_for_each(|total| add(&mut self.total, total))
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.sums.results(&[self.total], &[self.count])?, 0)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![ScalarValue::Decimal128(Some(self.total), 38, self.sums.scale), self.count.into()])
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}

#[derive(Debug)]
struct Distinct {
    sums: Sums,
    values: BTreeSet<i128>,
}

impl Accumulator for Distinct {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.values.extend(decimals(&values[0]).iter().flatten());
        Ok(())
    }

    fn merge_batch(&mut self, state: &[ArrayRef]) -> Result<()> {
        state[0].as_list::<i32>().iter().flatten().try_for_each(|values| self.update_batch(&[values]))
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut total = 0;
        self.values.iter().try_for_each(|&value| add(&mut total, value))?;
        ScalarValue::try_from_array(&self.sums.results(&[total], &[self.values.len() as i64])?, 0)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let values = self.sums.wide(Decimal128Array::from_iter_values(self.values.iter().copied()));
        Ok(vec![SingleRowListArrayBuilder::new(values).build_list_scalar()])
    }

    fn size(&self) -> usize {
        size_of::<Self>() + 2 * self.values.len() * size_of::<i128>()
    }
}
