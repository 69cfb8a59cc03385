//! The offsets of RANGE frames. DataFusion would read a number beside a date as months, and round a fine offset.

use arrow::compute::kernels::cast_utils::parse_interval_month_day_nano;
use arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result, ScalarValue, plan_err};
use datafusion::logical_expr::expr::WindowFunctionParams;
use datafusion::logical_expr::{WindowFrameBound, WindowFrameUnits};

use super::intervals::NANOSECONDS_IN_DAY;
use super::types::type_of;

/// Spells out or refuses each offset that does not suit the window's key, and says whether any changed.
pub(super) fn fit_offsets(window: &mut WindowFunctionParams, schema: &DFSchema) -> Result<bool> {
    let frame = &mut window.window_frame;
    let (WindowFrameUnits::Range, [key]) = (frame.units, &window.order_by[..]) else { return Ok(false) };
    let kind = type_of(&key.expr, schema);
    let mut changed = false;
    for bound in [&mut frame.start_bound, &mut frame.end_bound] {
        let (WindowFrameBound::Preceding(offset) | WindowFrameBound::Following(offset)) = bound else { continue };
        let ScalarValue::Utf8(Some(offset)) = offset else { continue };
        if kind == DataType::Date32 && offset.parse::<u32>().is_ok() {
            offset.push_str(" days");
            changed = true;
        }
        check_offset(offset, &kind)?;
    }
    Ok(changed)
}

fn check_offset(offset: &str, key: &DataType) -> Result<()> {
    let is_number = offset.parse::<f64>().is_ok();
    let places = offset.split_once('.').map_or(0, |(_, fraction)| fraction.trim_end_matches('0').len());
    let splits_a_day =
        || parse_interval_month_day_nano(offset).is_ok_and(|span| span.nanoseconds % NANOSECONDS_IN_DAY != 0);
    match *key {
        DataType::Interval(_) => plan_err!("a RANGE over intervals cannot have an offset; order by their epoch()"),
        DataType::Date32 if is_number || splits_a_day() => {
            plan_err!("a RANGE over dates goes by whole days, and not by {offset}")
        }
        DataType::Timestamp(..) if is_number => {
            plan_err!("a RANGE over timestamps needs a length of time, such as INTERVAL {offset} DAY")
        }
        DataType::Decimal128(_, scale) if places > scale as usize => {
            plan_err!("a RANGE of {offset} has more decimal places than the values that it is over")
        }
        _ => Ok(()),
    }
}
