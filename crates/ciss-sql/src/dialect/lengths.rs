//! Intervals are compared by their length, with a month as 30 days.
//!
//! Arrow compares the months, then the days, then the time, so 36 hours would be less than one day. The difference of
//! two timestamps is a duration, which it orders rightly but takes apart otherwise than an interval.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, IntervalMonthDayNanoArray};
use arrow::compute::cast as cast_array;
use arrow::datatypes::{
    DataType, Decimal128Type, Float64Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType,
};
use arrow::error::ArrowError;
use datafusion::common::{DFSchema, Result, internal_err};
use datafusion::functions_aggregate::first_last::first_value_udaf;
use datafusion::logical_expr::expr::{AggregateFunction, InSubquery, ScalarFunction, WindowFunction};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, SortExpr, WindowFunctionDefinition};

use super::intervals::{NANOSECONDS_IN_DAY, nanoseconds_in, overflow};
use super::longest::extreme_in_frame;
use super::plain::{Body, plain};
use super::tuples::{by_place, items_of};
use super::types::{INTERVAL, type_of};
use super::zones::ticks_per_second;

const LENGTH: DataType = DataType::Decimal128(38, 0);
/// What a year has over twelve months of 30 days.
const EXTRA_SECONDS_IN_YEAR: f64 = 5.25 * 86_400.0;

fn intervals(array: &ArrayRef) -> &IntervalMonthDayNanoArray {
    array.as_primitive()
}

/// A duration as an interval of whole days and the time that is left.
pub(super) fn in_days_and_time(duration: Expr) -> Expr {
    let function = plain("days_and_time", &[], INTERVAL, |operands| {
        let &DataType::Duration(unit) = operands[0].data_type() else { return internal_err!("it is no duration") };
        let nanoseconds_in_tick = 1_000_000_000 / ticks_per_second(unit);
        let ticks_in_day = NANOSECONDS_IN_DAY / nanoseconds_in_tick;
        let split = |ticks: i64| {
            let days = i32::try_from(ticks / ticks_in_day).map_err(|_| overflow())?;
            Ok(IntervalMonthDayNano::new(0, days, ticks % ticks_in_day * nanoseconds_in_tick))
        };
        let ticks = cast_array(&operands[0], &DataType::Int64)?;
        Ok(Arc::new(ticks.as_primitive::<Int64Type>().try_unary::<_, IntervalMonthDayNanoType, ArrowError>(split)?))
    });
    function.call(vec![duration])
}

fn length_of(interval: Expr) -> Expr {
    let function = plain("interval_length", &[INTERVAL], LENGTH, |operands| {
        Ok(Arc::new(intervals(&operands[0]).unary::<_, Decimal128Type>(nanoseconds_in).with_data_type(LENGTH)))
    });
    function.call(vec![interval])
}

/// Puts its length in the place of each interval, also in a tuple, and says whether there was one.
pub(crate) fn by_length<'a>(values: impl IntoIterator<Item = &'a mut Expr>, schema: &DFSchema) -> bool {
    let mut changed = false;
    for value in values {
        if let Some(items) = items_of(value) {
            changed |= by_length(items, schema);
        } else if type_of(value, schema) == INTERVAL {
            *value = length_of(std::mem::take(value));
            changed = true;
        }
    }
    changed
}

/// [`by_length`] for operands that are compared, of which one may be a parameter that has no type yet.
pub(super) fn compare_by_length(operands: &mut [&mut Expr], schema: &DFSchema) -> bool {
    if let Some(places) = by_place(operands) {
        let mut changed = false;
        for mut items in places {
            changed |= compare_by_length(&mut items, schema);
        }
        return changed;
    }
    let has_interval = has_interval(operands.iter().map(|operand| &**operand), schema);
    if has_interval {
        operands.iter_mut().for_each(|operand| **operand = length_of(std::mem::take(operand)));
    }
    has_interval
}

/// [`by_length`] for the keys of a sort.
pub(crate) fn sort_by_length(keys: &mut [SortExpr], schema: &DFSchema) -> bool {
    by_length(keys.iter_mut().map(|key| &mut key.expr), schema)
}

/// [`by_length`] for both sides of IN with a subquery.
pub(super) fn members_by_length(test: &mut InSubquery, schema: &DFSchema) -> Result<bool> {
    let rows = test.subquery.subquery.clone();
    let mut members: Vec<Expr> = rows.schema().iter().map(Expr::from).collect();
    let values = match members.len() {
        1 => std::slice::from_mut(&mut *test.expr),
        _ => items_of(&mut test.expr).map(Vec::as_mut_slice).unwrap_or_default(),
    };
    let mut changed = false;
    for (value, member) in values.iter_mut().zip(&mut members) {
        let types = [type_of(value, schema), type_of(member, rows.schema())];
        if !types.contains(&INTERVAL) {
            continue;
        }
        for (side, kind) in [value, member].into_iter().zip(types) {
            let span = std::mem::take(side);
            *side = length_of(if matches!(kind, DataType::Duration(_)) { in_days_and_time(span) } else { span });
        }
        changed = true;
    }
    if changed {
        test.subquery.subquery = Arc::new(LogicalPlanBuilder::from(rows).project(members)?.build()?);
    }
    Ok(changed)
}

pub(crate) fn has_interval<'a>(operands: impl IntoIterator<Item = &'a Expr>, schema: &DFSchema) -> bool {
    operands.into_iter().any(|operand| type_of(operand, schema) == INTERVAL)
}

fn is_extreme_of_intervals(name: &str, operands: &[Expr], schema: &DFSchema) -> bool {
    matches!(name, "min" | "max") && has_interval(operands, schema)
}

/// Has an aggregate order intervals by their length, and says whether it changed.
pub(super) fn aggregate_by_length(call: &mut AggregateFunction, schema: &DFSchema) -> bool {
    if is_extreme_of_intervals(call.func.name(), &call.params.args, schema) {
        call.params.order_by = vec![call.params.args[0].clone().sort(call.func.name() == "min", false)];
        call.params.distinct = false;
        call.func = first_value_udaf();
    }
    let counts_distinct = call.params.distinct && call.func.name() == "count";
    (counts_distinct && by_length(&mut call.params.args, schema)) | sort_by_length(&mut call.params.order_by, schema)
}

/// Has a window count, order and partition intervals by their length, and says whether it changed.
pub(super) fn window_by_length(call: &mut WindowFunction, schema: &DFSchema) -> bool {
    let is_extreme = is_extreme_of_intervals(call.fun.name(), &call.params.args, schema);
    if is_extreme {
        call.fun = WindowFunctionDefinition::AggregateUDF(Arc::new(extreme_in_frame(call.fun.name() == "max")));
    }
    let counts_distinct = call.params.distinct && call.fun.name() == "count";
    let counts_lengths = counts_distinct && by_length(&mut call.params.args, schema);
    let has_keys = by_length(&mut call.params.partition_by, schema) | sort_by_length(&mut call.params.order_by, schema);
    is_extreme || counts_lengths || has_keys
}

/// Has a function of rows, whose operands have one type, go by their length, and says whether it changed.
pub(super) fn function_by_length(call: &mut ScalarFunction, schema: &DFSchema) -> bool {
    let (name, body): (_, Body) = match call.name() {
        "least" => ("shortest", |operands| Ok(longest(operands, -1))),
        "greatest" => ("longest", |operands| Ok(longest(operands, 1))),
        "nullif" if call.args.len() == 2 => ("unless_as_long", unless_as_long),
        _ => return take_apart(call, schema),
    };
    let has_interval = has_interval(&call.args, schema);
    if has_interval {
        call.func = Arc::new(plain(name, &vec![INTERVAL; call.args.len()], INTERVAL, body));
    }
    has_interval
}

/// Has `date_part` give DuckDB's parts of a duration or an interval, and says whether the call changed.
fn take_apart(call: &mut ScalarFunction, schema: &DFSchema) -> bool {
    let ("date_part", [part, span]) = (call.func.name(), &mut call.args[..]) else { return false };
    let part = part.as_literal().and_then(|part| part.try_as_str().flatten());
    match (type_of(span, schema), part.is_some_and(|part| part.eq_ignore_ascii_case("epoch"))) {
        (DataType::Duration(_), false) => *span = in_days_and_time(std::mem::take(span)),
        (INTERVAL, true) => {
            call.args.remove(0);
            call.func = Arc::new(plain("seconds_in", &[INTERVAL], DataType::Float64, seconds));
        }
        _ => return false,
    }
    true
}

fn longest(operands: &[ArrayRef], sign: i128) -> ArrayRef {
    let in_row = |row: usize| {
        let present = operands.iter().filter(|operand| operand.is_valid(row));
        // Of equal ones, `max_by_key` takes the last.
        present.rev().map(|operand| intervals(operand).value(row)).max_by_key(|&span| sign * nanoseconds_in(span))
    };
    Arc::new((0..operands[0].len()).map(in_row).collect::<IntervalMonthDayNanoArray>())
}

fn unless_as_long(operands: &[ArrayRef]) -> Result<ArrayRef> {
    let rows = intervals(&operands[0]).iter().zip(intervals(&operands[1]));
    let kept = rows.map(|(span, other)| span.filter(|&span| Some(nanoseconds_in(span)) != other.map(nanoseconds_in)));
    Ok(Arc::new(kept.collect::<IntervalMonthDayNanoArray>()))
}

fn seconds(operands: &[ArrayRef]) -> Result<ArrayRef> {
    let seconds_in = |span: IntervalMonthDayNano| {
        nanoseconds_in(span) as f64 / 1e9 + f64::from(span.months / 12) * EXTRA_SECONDS_IN_YEAR
    };
    Ok(Arc::new(intervals(&operands[0]).unary::<_, Float64Type>(seconds_in)))
}
