//! Calls on dates and timestamps, whose meaning depends on whether those have a zone.

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::{DFSchema, Result, ScalarValue, plan_err};
use datafusion::functions::expr_fn::{date_bin, date_trunc};
use datafusion::logical_expr::{Expr, cast, lit};

use super::types::{TIMESTAMP, common_timestamp, type_of};
use super::zones::{UTC, is_zoned};

/// The type of a timestamp in a zone that a constant names.
fn in_zone(zone: &Expr) -> Result<DataType> {
    let Some(name) = zone.as_literal().and_then(|zone| zone.try_as_str().flatten()) else {
        return plan_err!("a time zone must be a constant, such as 'Europe/Paris'");
    };
    if name.parse::<arrow::array::timezone::Tz>().is_err() {
        return plan_err!("there is no time zone {name:?}; write a name such as 'Europe/Paris' or 'UTC'");
    }
    Ok(DataType::Timestamp(TimeUnit::Microsecond, Some(name.into())))
}

/// What a zone's clocks show at a zoned time, or else the instant, of type `zoned`, at which they show that time.
pub(super) fn at_time_zone(zone: &Expr, time: Expr, zoned: DataType, schema: &DFSchema) -> Result<Expr> {
    let result = if is_zoned(&type_of(&time, schema)) { TIMESTAMP } else { zoned };
    Ok(cast(cast(time, in_zone(zone)?), result))
}

/// Buckets of months count from the start of 2000, and others from its first Monday, in UTC unless `zone` is given.
pub(super) fn time_bucket(width: Expr, time: Expr, zone: Option<&Expr>, schema: &DFSchema) -> Result<Expr> {
    let interval = if let Some(ScalarValue::IntervalMonthDayNano(width)) = width.as_literal() { *width } else { None };
    let origin = lit(if interval.is_some_and(|width| width.months != 0) { "2000-01-01" } else { "2000-01-03" });
    let kind = type_of(&time, schema);
    let clock = match zone {
        Some(_) if !is_zoned(&kind) => return plan_err!("time_bucket takes a zone only for a timestamp that has one"),
        Some(zone) => in_zone(zone)?,
        None if is_zoned(&kind) => in_zone(&lit(UTC))?,
        None => TIMESTAMP,
    };
    let (time, origin) = (cast(time, clock.clone()), cast(origin, TIMESTAMP));
    // Days and months follow the zone's calendar, and shorter buckets are elapsed time.
    let bucket = match interval.is_some_and(|width| width.nanoseconds == 0) {
        true => cast(date_bin(width, cast(time, TIMESTAMP), origin), clock),
        false => date_bin(width, time, cast(origin, clock)),
    };
    Ok(cast(bucket, kind))
}

/// `date_trunc`, by the clocks of the time's zone. No change of clocks splits a minute.
pub(super) fn truncated(unit: Expr, time: Expr, schema: &DFSchema) -> Expr {
    let kind = type_of(&time, schema);
    let name = unit.as_literal().and_then(|unit| unit.try_as_str().flatten()).unwrap_or_default().to_lowercase();
    match kind {
        _ if is_zoned(&kind) && name != "minute" && !name.ends_with("second") => {
            cast(date_trunc(unit, cast(time, TIMESTAMP)), kind)
        }
        DataType::Date32 => date_trunc(unit, cast(time, TIMESTAMP)),
        _ => date_trunc(unit, time),
    }
}

/// A time as a timestamp that can be compared with `other`. With a `unit`, a zoned one is cut down to that.
pub(super) fn timestamp_beside(time: Expr, other: &Expr, unit: Option<Expr>, schema: &DFSchema) -> Expr {
    let kind = common_timestamp(&[type_of(&time, schema), type_of(other, schema)]).unwrap_or(TIMESTAMP);
    match unit {
        Some(unit) if is_zoned(&kind) => truncated(unit, cast(time, kind), schema),
        _ => cast(time, kind),
    }
}

/// The instant, in the zone of `zoned`, that lies some seconds after the start of 1970 in UTC.
pub(super) fn after_epoch(seconds: Expr, zoned: &DataType) -> Expr {
    let microseconds = cast(cast(seconds, DataType::Float64) * lit(1e6), DataType::Int64);
    cast(microseconds, in_microseconds(zoned))
}

/// Nanoseconds, DataFusion's default, do not reach the year 9999 that marks an open end.
pub(super) fn in_microseconds(kind: &DataType) -> DataType {
    let zone = if let DataType::Timestamp(_, zone) = kind { zone.clone() } else { None };
    DataType::Timestamp(TimeUnit::Microsecond, zone)
}
