//! Between an instant and what a zone's clocks show at it. Arrow's casts read the clocks of UTC, and fail where
//! clocks change.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::timezone::Tz;
use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringArray, StringViewArray};
use arrow::compute::kernels::cast_utils::string_to_datetime;
use arrow::compute::{cast, try_binary};
use arrow::datatypes::{DataType, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType, TimeUnit};
use arrow::error::ArrowError;
use chrono::{DateTime, Months, Offset, TimeDelta, TimeZone};
use datafusion::common::{Result, ScalarValue, exec_err};
use datafusion::logical_expr::{Expr, lit};

use super::plain::plain;
use super::types::INTERVAL;

pub(crate) const UTC: &str = "UTC";
const DAY_SECONDS: i64 = 86_400;

/// A zone, for timestamps that count in some unit.
#[derive(Clone, Copy)]
struct Clock {
    zone: Tz,
    ticks_per_second: i64,
}

impl Clock {
    fn of(kind: &DataType) -> Result<Self> {
        let DataType::Timestamp(unit, Some(zone)) = kind else { return exec_err!("a timestamp has no zone") };
        Ok(Self { zone: zone.parse()?, ticks_per_second: ticks_per_second(*unit) })
    }

    /// The seconds by which it is ahead of UTC, this long after 1970.
    fn offset(self, seconds: i64) -> i64 {
        let offset = |time: DateTime<_>| self.zone.offset_from_utc_datetime(&time.naive_utc()).fix().local_minus_utc();
        DateTime::from_timestamp(seconds, 0).map_or(0, offset).into()
    }

    /// The offset at an instant, as `-05` or `+05:30`.
    fn offset_text(self, instant: i64) -> String {
        let minutes = self.offset(instant.div_euclid(self.ticks_per_second)) / 60;
        let sign = if minutes < 0 { '-' } else { '+' };
        let text = format!("{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60);
        text.trim_end_matches(":00").to_owned()
    }

    fn reading_at(self, instant: i64) -> i64 {
        instant.saturating_add(self.offset(instant.div_euclid(self.ticks_per_second)) * self.ticks_per_second)
    }

    /// A reading that is shown twice means the later instant, and one that is skipped counts on from before the change.
    fn instant_of(self, reading: i64) -> i64 {
        let seconds = reading.div_euclid(self.ticks_per_second);
        let shown = DateTime::from_timestamp(seconds, 0);
        let offset = match shown.and_then(|time| self.zone.offset_from_local_datetime(&time.naive_utc()).latest()) {
            Some(offset) => offset.fix().local_minus_utc().into(),
            None => self.offset(seconds.saturating_sub(DAY_SECONDS)),
        };
        reading.saturating_sub(offset * self.ticks_per_second)
    }

    /// The instant that a text stands for, which is in this zone unless it names one.
    fn parse(self, text: &str) -> Option<i64> {
        let (reading, zone) = split_zone(text);
        let time = string_to_datetime(&chrono::Utc, &format!("{reading}{zone}")).ok()?;
        let fraction = i64::from(time.timestamp_subsec_nanos()) / (1_000_000_000 / self.ticks_per_second);
        let ticks = time.timestamp().checked_mul(self.ticks_per_second)?.checked_add(fraction)?;
        Some(if zone.is_empty() { self.instant_of(ticks) } else { ticks })
    }

    /// Months and days follow the calendar, and the rest is elapsed time.
    fn shift(self, instant: i64, interval: IntervalMonthDayNano) -> Option<i64> {
        let elapsed = interval.nanoseconds / (1_000_000_000 / self.ticks_per_second);
        if interval.months == 0 && interval.days == 0 {
            return instant.checked_add(elapsed);
        }
        // Going back undoes going forward, so the steps come in the other order.
        let reading = self.reading_at(instant.checked_add(elapsed.min(0))?);
        let start = DateTime::from_timestamp(reading.div_euclid(self.ticks_per_second), 0)?;
        let months = Months::new(interval.months.unsigned_abs());
        let moved =
            if interval.months < 0 { start.checked_sub_months(months) } else { start.checked_add_months(months) };
        let moved = moved?.checked_add_signed(TimeDelta::days(interval.days.into()))?;
        let reading = reading.checked_add((moved - start).num_seconds().checked_mul(self.ticks_per_second)?)?;
        self.instant_of(reading).checked_add(elapsed.max(0))
    }
}

pub(crate) fn ticks_per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}

pub(crate) fn is_zoned(kind: &DataType) -> bool {
    matches!(kind, DataType::Timestamp(_, Some(_)))
}

pub(super) fn without_zone(kind: &DataType) -> DataType {
    if let DataType::Timestamp(unit, _) = kind { DataType::Timestamp(*unit, None) } else { kind.clone() }
}

fn ticks(timestamps: &ArrayRef) -> Result<Int64Array> {
    Ok(cast(timestamps, &DataType::Int64)?.as_primitive::<Int64Type>().clone())
}

fn readings(instants: &ArrayRef) -> Result<ArrayRef> {
    let clock = Clock::of(instants.data_type())?;
    let readings: Int64Array = ticks(instants)?.unary(|instant| clock.reading_at(instant));
    Ok(cast(&readings, &without_zone(instants.data_type()))?)
}

/// A NULL, which tells a function the type of its result.
fn example_of(kind: &DataType) -> Result<Expr> {
    Ok(lit(ScalarValue::try_from(kind)?))
}

/// What the clocks show at a zoned timestamp of this type.
pub(super) fn clock_reading(instant: Expr, kind: &DataType) -> Expr {
    plain("clock_reading", &[], without_zone(kind), |operands| readings(&operands[0])).call(vec![instant])
}

/// The zoned timestamp of this type at which the clocks show a date or timestamp.
pub(super) fn instant_of(reading: Expr, kind: &DataType) -> Result<Expr> {
    let function = plain("instant_of", &[], kind.clone(), |operands| {
        let clock = Clock::of(operands[1].data_type())?;
        let instants: Int64Array = ticks(&operands[0])?.unary(|reading| clock.instant_of(reading));
        Ok(cast(&instants, operands[1].data_type())?)
    });
    Ok(function.call(vec![datafusion::logical_expr::cast(reading, without_zone(kind)), example_of(kind)?]))
}

/// A zoned timestamp of this type, an interval later.
pub(super) fn shifted(instant: Expr, kind: &DataType, interval: Expr) -> Expr {
    let function = plain("shifted", &[], kind.clone(), |operands| {
        let clock = Clock::of(operands[0].data_type())?;
        let shift = |instant, interval| {
            clock.shift(instant, interval).ok_or(ArrowError::ArithmeticOverflow("a timestamp overflows".into()))
        };
        let intervals = operands[1].as_primitive::<IntervalMonthDayNanoType>();
        let shifted: Int64Array = try_binary(&ticks(&operands[0])?, intervals, shift)?;
        Ok(cast(&shifted, operands[0].data_type())?)
    });
    function.call(vec![instant, datafusion::logical_expr::cast(interval, INTERVAL)])
}

/// A timestamp as `2024-01-31 12:00:00.25`.
pub(super) fn timestamp_text(timestamp: Expr) -> Expr {
    plain("timestamp_text", &[], DataType::Utf8View, |operands| Ok(Arc::new(timestamp_texts(&operands[0])?)))
        .call(vec![timestamp])
}

fn timestamp_texts(timestamps: &ArrayRef) -> Result<StringViewArray> {
    let tidy = |text: &str| if text.contains('.') { text.trim_end_matches('0') } else { text }.replace('T', " ");
    Ok(cast(timestamps, &DataType::Utf8)?.as_string::<i32>().iter().map(|text| text.map(tidy)).collect())
}

/// A zoned timestamp as `2024-01-31 12:00:00-05`.
pub(super) fn instant_text(instant: Expr) -> Expr {
    let function = plain("instant_text", &[], DataType::Utf8View, |operands| {
        let clock = Clock::of(operands[0].data_type())?;
        let with_offset = |(reading, instant): (Option<&str>, Option<i64>)| {
            Some(format!("{}{}", reading?, clock.offset_text(instant?)))
        };
        let texts = timestamp_texts(&readings(&operands[0])?)?;
        Ok(Arc::new(texts.iter().zip(&ticks(&operands[0])?).map(with_offset).collect::<StringViewArray>()))
    });
    function.call(vec![instant])
}

/// Each row's format, with the offset of its timestamp in place of `%z` and the name of the zone in place of `%Z`.
pub(super) fn formats_with_zone(operands: &[ArrayRef]) -> Result<ArrayRef> {
    let clock = Clock::of(operands[0].data_type()).ok();
    let name = clock.map(|clock| clock.zone.to_string()).unwrap_or_default();
    let filled = |(instant, format): (Option<i64>, Option<&str>)| {
        let offset = clock.zip(instant).map_or("+00".to_owned(), |(clock, instant)| clock.offset_text(instant));
        let parts = format?.split("%%").map(|part| part.replace("%z", &offset).replace("%Z", &name));
        Some(parts.collect::<Vec<_>>().join("%%"))
    };
    let formats = cast(&operands[1], &DataType::Utf8View)?;
    Ok(Arc::new(ticks(&operands[0])?.iter().zip(formats.as_string_view()).map(filled).collect::<StringArray>()))
}

/// The date and time that a text begins with, as Arrow reads them, and the offset or zone after them.
pub(super) fn split_zone(text: &str) -> (Cow<'_, str>, &str) {
    let text = text.trim();
    let Some(before_time) = text.find([' ', 'T']) else { return (text.into(), "") };
    let time = &text[before_time + 1..];
    let zone = time.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':' || c == '.');
    let reading = &text[..text.len() - zone.len()];
    let lacks_seconds = reading.matches(':').count() == 1;
    (if lacks_seconds { format!("{reading}:00").into() } else { reading.into() }, zone.trim())
}

/// Text without its offset or zone, for reading as a date or a plain timestamp.
pub(super) fn text_without_zone(text: Expr) -> Expr {
    let function = plain("text_without_zone", &[], DataType::Utf8View, |operands| {
        let texts = cast(&operands[0], &DataType::Utf8View)?;
        let readings = texts.as_string_view().iter().map(|text| Some(split_zone(text?).0));
        Ok(Arc::new(readings.collect::<StringViewArray>()))
    });
    function.call(vec![text])
}

/// The ticks of a text, as a zoned timestamp of this type.
pub(super) fn instant_in(text: &str, kind: &DataType) -> Option<i64> {
    Clock::of(kind).ok()?.parse(text)
}

/// The same for each row's text. A `lenient` failure is NULL.
pub(super) fn parsed_instant(text: Expr, kind: &DataType, lenient: bool) -> Result<Expr> {
    let function = plain("parsed_instant", &[], kind.clone(), |operands| {
        let clock = Clock::of(operands[1].data_type())?;
        let texts = cast(&operands[0], &DataType::Utf8View)?;
        let rows = texts.as_string_view().iter().zip(operands[2].as_boolean().values());
        let instants = rows.map(|(text, lenient)| match (text, text.and_then(|text| clock.parse(text))) {
            (Some(text), None) if !lenient => exec_err!("{text:?} is not a time such as '2024-01-31 12:00:00+01'"),
            (_, instant) => Ok(instant),
        });
        Ok(cast(&instants.collect::<Result<Int64Array>>()?, operands[1].data_type())?)
    });
    Ok(function.call(vec![text, example_of(kind)?, lit(lenient)]))
}
