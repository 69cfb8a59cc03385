//! Dates and times beyond any calendar, which is how DuckDB and PostgreSQL store `infinity`.

use arrow::{
    array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, make_array},
    compute::{cast, nullif},
    datatypes::{DataType, Date32Type, Int64Type, TimeUnit},
    error::ArrowError,
};

use crate::{error::IngestError, hint::type_hint};

/// 250,000 years on either side of 1970. Chrono can print a little more.
const MAX_DAYS: i64 = 250_000 * 365;
const SECONDS_PER_DAY: i64 = 86_400;

/// The word for each value that is infinite, if any is.
pub(crate) fn infinities(column: &dyn Array) -> Result<Option<Vec<Option<&'static str>>>, ArrowError> {
    let ticks_per_day = match column.data_type() {
        DataType::Date32 => {
            let days = column.as_primitive::<Date32Type>().values();
            if days.iter().fold(0, |most, day| day.unsigned_abs().max(most)) <= MAX_DAYS as u32 {
                return Ok(None);
            }
            1
        }
        DataType::Timestamp(TimeUnit::Second, _) => SECONDS_PER_DAY,
        DataType::Timestamp(TimeUnit::Millisecond, _) => SECONDS_PER_DAY * 1000,
        DataType::Timestamp(TimeUnit::Microsecond, _) => SECONDS_PER_DAY * 1_000_000,
        _ => return Ok(None),
    };
    let ticks = cast(&make_array(column.to_data()), &DataType::Int64)?;
    let ticks = ticks.as_primitive::<Int64Type>();
    let is_infinite = |tick: &i64| tick.unsigned_abs() > (MAX_DAYS * ticks_per_day) as u64;
    if !ticks.values().iter().any(is_infinite) {
        return Ok(None);
    }
    let word = |tick: Option<i64>| tick.filter(is_infinite).map(|tick| if tick < 0 { "-infinity" } else { "infinity" });
    Ok(Some(ticks.iter().map(word).collect()))
}

pub(crate) fn without_infinities(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    match infinities(column)? {
        Some(words) => nullif(column, &BooleanArray::from(words.iter().map(Option::is_some).collect::<Vec<_>>())),
        None => Ok(column.clone()),
    }
}

/// Refuses an infinite date or time, which could be neither printed nor exported. `place` names a row of the batch.
pub fn refuse_infinite_dates(batch: &RecordBatch, place: impl Fn(usize) -> String) -> Result<(), IngestError> {
    for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let words = infinities(column).map_err(IngestError::decoder)?;
        if let Some(row) = words.and_then(|words| words.iter().position(Option::is_some)) {
            let problem = format!(
                "has an infinite date, or one beyond the year 250,000 ({}); \
                 pass ‹null infinity› to load those as NULL, or {} to load the column as text",
                place(row),
                type_hint(field.name(), "text")
            );
            return Err(IngestError::column(field.name(), problem));
        }
    }
    Ok(())
}
