//! The stored type of a column of numbers or dates.

use arrow::datatypes::{DataType, TimeUnit};

use super::{
    kind::Spread,
    profile::{Class, Extent},
};
use crate::{
    ColumnType,
    error::{IngestError, Result},
    format::CUT_TO_MICROSECONDS,
    names::{Role, rank},
    types::{Digits, MAX_DIGITS},
};

/// The precision of a decimal that needs no more. It fits 64 bits, and leaves room for later appends.
const USUAL_DIGITS: i32 = 18;
/// More decimals than this were printed from floats, unless the column is money or every value has as many.
const MAX_EXACT_SCALE: i32 = 9;

pub(super) fn number_type(
    spread: &Spread<'_>,
    Extent { whole, scale, fractional, ragged }: Extent,
) -> Result<DataType> {
    let all = &spread.merged;
    let intent = spread.intent();
    let refuse = |problem: &str| Err(IngestError::column(&spread.parts[0].column.format.name, problem));
    let is_whole = !fractional && !all.numbers.beyond_i64;
    let is_named_as_money = matches!(intent.role, Role::Money(rank::SIDE_SUM..));
    let is_money = is_named_as_money && spread.is_money() || all.numbers.currency.is_some();
    let decimal = |scale: i32| {
        let precision = if whole + scale <= USUAL_DIGITS { USUAL_DIGITS } else { MAX_DIGITS };
        (whole + scale <= MAX_DIGITS).then_some(DataType::Decimal128(precision as u8, scale as i8))
    };
    let inherited = intent.inherited.as_ref().map(|column| &column.data_type);
    let exact = match (intent.declared, inherited) {
        (Some(ColumnType::Float), _) | (None, Some(DataType::Float64)) => return Ok(DataType::Float64),
        (Some(ColumnType::Integer), _) | (None, Some(DataType::Int64)) if is_whole => return Ok(DataType::Int64),
        (Some(ColumnType::Integer), _) => {
            return refuse("has values that are not 64-bit integers; make its ‹type› decimal");
        }
        (Some(_), _) => decimal(scale),
        (None, Some(table)) => {
            let digits = Digits::of(table);
            let fits = digits.is_some_and(|room| whole <= room.whole && (scale <= room.scale || !fractional));
            if fits && table != &DataType::Int64 {
                Some(table.clone())
            } else {
                decimal(scale.max(digits.map_or(0, |room| room.scale)))
            }
        }
        (None, None) if all.count(Class::NonFinite) > 0 => return Ok(DataType::Float64),
        (None, None) if is_money && whole + scale <= MAX_DIGITS - 8 => decimal(scale.max(2)),
        (None, None)
            if is_whole
                && !(spread.is_money() && intent.role == Role::Unknown)
                && (scale <= 1 || intent.role == Role::Code) =>
        {
            return Ok(DataType::Int64);
        }
        (None, None) if scale > MAX_EXACT_SCALE && ragged || whole + scale > MAX_DIGITS => {
            return Ok(DataType::Float64);
        }
        (None, None) => decimal(scale),
    };
    exact.map_or_else(|| refuse("needs more than 38 digits; make its ‹type› float"), Ok)
}

/// Whether the column's times have nanoseconds that cannot be kept, because of its years or the table's.
pub(super) fn loses_nanoseconds(spread: &Spread<'_>) -> bool {
    let dates = &spread.merged.dates;
    let table_is_cut = spread.intent().inherited.as_ref().is_some_and(|column| column.has_habit(CUT_TO_MICROSECONDS));
    dates.nanoseconds && (dates.far_years || table_is_cut)
}

pub(super) fn date_type(spread: &Spread<'_>) -> Result<DataType> {
    let dates = &spread.merged.dates;
    let intent = spread.intent();
    let timed = spread.parts.iter().find_map(|part| {
        let dates = &part.column.profile.dates;
        let first = if intent.declared == Some(ColumnType::Date) { &dates.past_midnight } else { &dates.timed };
        Some(part.place(first.0.as_ref()?))
    });
    let unit =
        if dates.nanoseconds && !loses_nanoseconds(spread) { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
    match (intent.declared, timed) {
        (Some(ColumnType::Date), Some(place)) => {
            Err(IngestError::Misfit {
                place, problem: "has a time".into(), fix: "make its ‹type› timestamp".into()
            })
        }
        (Some(ColumnType::Timestamp), _) | (_, Some(_)) => {
            Ok(DataType::Timestamp(unit, dates.zoned.0.as_ref().map(|_| "UTC".into())))
        }
        (None, None) if spread.merged.count(Class::Date) == 0 => {
            Ok(intent.inherited.as_ref().map_or(DataType::Date32, |column| column.data_type.clone()))
        }
        _ => Ok(DataType::Date32),
    }
}
