//! Reading times in a given format. DataFusion's own functions drop a time of day that lacks hours or minutes.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, TimestampMicrosecondArray};
use arrow::datatypes::DataType;
use chrono::format::{Parsed, StrftimeItems, parse};
use datafusion::common::{Result, exec_err};
use datafusion::logical_expr::ScalarUDF;

use super::plain::plain;
use super::types::TIMESTAMP;

/// `#parse_timestamp(text, format)` has no zone. A text with an offset is given in UTC.
pub(super) fn function() -> ScalarUDF {
    plain("#parse_timestamp", &[DataType::Utf8View, DataType::Utf8View], TIMESTAMP, read_each)
}

fn read_each(operands: &[ArrayRef]) -> Result<ArrayRef> {
    let rows = operands[0].as_string_view().iter().zip(operands[1].as_string_view());
    let times = rows.map(|(text, format)| {
        let Some((text, format)) = text.zip(format) else { return Ok(None) };
        match microseconds_in(text, format) {
            None => exec_err!("Error parsing timestamp from '{text}' using format '{format}': it does not fit"),
            time => Ok(time),
        }
    });
    Ok(Arc::new(times.collect::<Result<TimestampMicrosecondArray>>()?))
}

fn microseconds_in(text: &str, format: &str) -> Option<i64> {
    let mut fields = Parsed::new();
    parse(&mut fields, text.trim(), StrftimeItems::new(format)).ok()?;
    if fields.timestamp().is_none() {
        fill_missing(&mut fields);
    }
    let offset = fields.offset().unwrap_or(0);
    let reading = fields.to_naive_datetime_with_offset(offset).ok()?;
    Some(reading.and_utc().timestamp_micros() - i64::from(offset) * 1_000_000)
}

/// What a format leaves out is that of 1900-01-01 00:00:00. Setting a field that has a value fails, and changes nothing.
fn fill_missing(fields: &mut Parsed) {
    if fields.year_mod_100().is_none() && fields.isoyear().is_none() {
        let _ = fields.set_year(1900);
    }
    // Two digits stand for 1969 to 2068, as in POSIX. Chrono's years are one later.
    if fields.year_mod_100() == Some(69) && fields.year().is_none() {
        let _ = fields.set_year_div_100(19);
    }
    if fields.to_naive_date().is_err() {
        let _ = fields.set_month(1);
        let _ = fields.set_day(1);
    }
    let _ = fields.set_ampm(false);
    let _ = fields.set_hour12(12);
    let _ = fields.set_minute(0);
    let _ = fields.set_second(0);
}
