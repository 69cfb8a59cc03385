//! Casts that Arrow would cut short, spell otherwise, shift or refuse.

use arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result, ScalarValue, plan_datafusion_err};
use datafusion::logical_expr::{Expr, ExprSchemable, cast, lit, try_cast};

use super::functions::round_to_even;
use super::lengths::in_days_and_time;
use super::types::type_of;
use super::zones::{self, is_zoned};

/// A type for casts that is what Postgres means by a bare `DECIMAL`: a number that keeps all its places.
pub const ANY_DECIMAL: &str = "any_decimal";

/// A cast to that. A float stays one, since no scale suits them all, and text that is no constant gets 18 places.
pub(super) fn as_any_decimal(operand: Expr, schema: &DFSchema) -> Result<Expr> {
    let from = type_of(&operand, schema);
    let constant = operand.as_literal().and_then(|value| value.try_as_str().flatten());
    let scale = match constant.filter(|text| !text.contains(['e', 'E'])) {
        _ if from.is_floating() || matches!(from, DataType::Decimal128(..)) => return Ok(operand),
        Some(text) => text.trim().split_once('.').map_or(0, |(_, places)| places.len().min(38) as i8),
        None if from.is_string() => 18,
        None => 0,
    };
    let to = DataType::Decimal128(38, scale);
    super::compatibility::check_cast(&operand, &from, &to)?;
    Ok(cast(operand, to))
}

/// The operand of a cast, after whatever step must come before Arrow's. A `lenient` cast gives NULL where it fails.
pub(super) fn prepared(operand: Expr, to: &DataType, lenient: bool, schema: &DFSchema) -> Result<Expr> {
    use DataType::*;
    let from = operand.get_type(schema)?;
    Ok(match (&from, to) {
        (Float64, _) if to.is_integer() => round_to_even(operand),
        (Decimal128(_, 1..) | Utf8 | Utf8View, _) if to.is_integer() => {
            if lenient {
                try_cast(operand, Decimal128(38, 0))
            } else {
                cast(operand, Decimal128(38, 0))
            }
        }
        (Duration(_), Interval(_)) => in_days_and_time(operand),
        (Decimal128(..), Boolean) => cast(operand, Float64),
        (Boolean, Decimal128(..)) => cast(operand, Int64),
        (Timestamp(_, None), _) if to.is_string() => zones::timestamp_text(operand),
        (Timestamp(_, Some(_)), _) if to.is_string() => zones::instant_text(operand),
        (Timestamp(_, Some(_)), Timestamp(_, None) | Date32 | Time32(_) | Time64(_)) => {
            zones::clock_reading(operand, &from)
        }
        (Timestamp(_, None) | Date32, Timestamp(_, Some(_))) => zones::instant_of(operand, to)?,
        (Utf8 | Utf8View, Timestamp(_, Some(_))) => zones::parsed_instant(operand, to, lenient)?,
        (Utf8 | Utf8View, Timestamp(_, None) | Date32) => zones::text_without_zone(operand),
        _ => operand,
    })
}

/// A cast that the statement does not spell out. A quoted date or time is read at once, so that a bad one always shows.
pub(super) fn implicit(operand: Expr, to: DataType) -> Result<Expr> {
    match (operand.as_literal().and_then(|value| value.try_as_str().flatten()), &to) {
        (Some(text), DataType::Timestamp(..) | DataType::Date32) => moment(text, &to).map(lit),
        _ => Ok(cast(operand, to)),
    }
}

/// A quoted date or time as a value of this type.
pub(crate) fn moment(text: &str, kind: &DataType) -> Result<ScalarValue> {
    let unread = match kind {
        DataType::Timestamp(_, Some(_)) => zones::instant_in(text, kind).map(ScalarValue::from),
        _ => Some(ScalarValue::from(&*zones::split_zone(text).0)),
    };
    let value = unread.and_then(|value| value.cast_to(kind).ok());
    value.ok_or_else(|| plan_datafusion_err!("{text:?} is not a date such as '2024-01-31' or '2024-01-31 12:00:00'"))
}

/// A constant cast, if Arrow's own gives what it would after [`prepared`].
pub(crate) fn plain_cast(value: &ScalarValue, to: &DataType) -> Option<ScalarValue> {
    let from = value.data_type();
    let is_respelled = |text: &str| to.is_temporal() && zones::split_zone(text).0 != text;
    let needs_step = (to.is_integer() && !from.is_integer())
        || (to.is_string() && !from.is_string())
        || matches!(from, DataType::Duration(_))
        || is_zoned(&from) != is_zoned(to)
        || value.try_as_str().flatten().is_some_and(is_respelled);
    if needs_step { None } else { value.cast_to(to).ok() }
}
