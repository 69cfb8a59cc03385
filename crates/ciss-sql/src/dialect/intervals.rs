//! An interval's length, and its multiples.

use std::sync::Arc;

use arrow::array::{AsArray, IntervalMonthDayNanoArray};
use arrow::compute::try_binary;
use arrow::datatypes::{DataType, Float64Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType};
use arrow::error::ArrowError;
use datafusion::logical_expr::{Expr, ScalarUDF};

use super::plain::plain;
use super::types::INTERVAL;

const DAYS_IN_MONTH: i32 = 30;
pub(super) const NANOSECONDS_IN_DAY: i64 = 86_400_000_000_000;
const MICROSECONDS_IN_DAY: f64 = 86_400e6;

pub(super) fn nanoseconds_in(interval: IntervalMonthDayNano) -> i128 {
    let days = i128::from(interval.months) * i128::from(DAYS_IN_MONTH) + i128::from(interval.days);
    days * i128::from(NANOSECONDS_IN_DAY) + i128::from(interval.nanoseconds)
}

pub(super) fn overflow() -> ArrowError {
    ArrowError::ArithmeticOverflow("an interval overflows".into())
}

pub(super) fn interval_repeater() -> ScalarUDF {
    plain("repeat_interval", &[INTERVAL, DataType::Int64], INTERVAL, |operands| {
        let times = |interval: IntervalMonthDayNano, count: i64| {
            let whole = |part: i32| i32::try_from(i64::from(part).checked_mul(count)?).ok();
            let nanoseconds = interval.nanoseconds.checked_mul(count)?;
            Some(IntervalMonthDayNano::new(whole(interval.months)?, whole(interval.days)?, nanoseconds))
        };
        let repeated: IntervalMonthDayNanoArray = try_binary(
            operands[0].as_primitive::<IntervalMonthDayNanoType>(),
            operands[1].as_primitive::<Int64Type>(),
            |interval, count| times(interval, count).ok_or_else(overflow),
        )?;
        Ok(Arc::new(repeated))
    })
}

pub(super) fn repeat_interval(interval: Expr, count: Expr) -> Expr {
    interval_repeater().call(vec![interval, count])
}

pub(super) fn scale_interval(interval: Expr, factor: Expr) -> Expr {
    let function = plain("scale_interval", &[INTERVAL, DataType::Float64], INTERVAL, |operands| {
        let scaled: IntervalMonthDayNanoArray = try_binary(
            operands[0].as_primitive::<IntervalMonthDayNanoType>(),
            operands[1].as_primitive::<Float64Type>(),
            |interval, factor| scaled(interval, factor).ok_or_else(overflow),
        )?;
        Ok(Arc::new(scaled))
    });
    function.call(vec![interval, factor])
}

/// A fraction of a month goes to the days, and one of a day to the time.
fn scaled(interval: IntervalMonthDayNano, factor: f64) -> Option<IntervalMonthDayNano> {
    if !factor.is_finite() {
        return None;
    }
    let months = f64::from(interval.months) * factor;
    // Without rounding, a third of a month would be just under ten days.
    let days_of_months = (months.fract() * f64::from(DAYS_IN_MONTH) * 1e6).round() / 1e6;
    let days = (f64::from(interval.days) * factor * 1e12).round() / 1e12 + days_of_months;
    let microseconds = interval.nanoseconds as f64 / 1e3 * factor + days.fract() * MICROSECONDS_IN_DAY;
    let whole = |count: f64| i32::try_from(count as i64).ok();
    let nanoseconds = (microseconds.round_ties_even() as i64).checked_mul(1000)?;
    Some(IntervalMonthDayNano::new(whole(months)?, whole(days)?, nanoseconds))
}
