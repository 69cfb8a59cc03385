//! Functions of rows that cannot be written in terms of DataFusion's.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Float64Array, StringViewArray};
use arrow::compute::{binary, cast, try_binary};
use arrow::datatypes::{DataType, Date32Type, Float64Type, Int64Type};
use arrow::error::ArrowError;
use chrono::{Datelike, NaiveDate, Weekday};
use ciss_plan::FloatFunction;
use datafusion::common::{Result, exec_err};
use datafusion::logical_expr::{Expr, ScalarUDF};

use super::distinct_on::THEN;
use super::markers::MARKERS;
use super::plain::plain;
use super::types::TIMESTAMP;
use super::unknowns::UNKNOWN;
use super::zones::formats_with_zone;

/// `JOINED(list, separator)` is the items of a list that are not NULL, as one text.
pub(super) const JOINED: &str = "#joined";

/// `BACKSLASH_ESCAPED(pattern, escape)` is [`backslash_escaped`] for a pattern that is worked out.
pub(super) const BACKSLASH_ESCAPED: &str = "#backslash_escaped";

/// The functions that SQL can name.
pub(super) fn all() -> impl Iterator<Item = Arc<ScalarUDF>> {
    use DataType::{Float64, Int64, Null, Utf8, Utf8View};
    // The planner replaces every sound call of these.
    let markers =
        MARKERS.map(|name| plain(name, &[], Null, |_| exec_err!("a function has the wrong number of arguments")));
    let functions = [
        plain("power", &[Float64, Float64], Float64, power),
        plain("substring_from_either_end", &[Utf8View, Int64, Int64], Utf8View, substring),
        plain(JOINED, &[], Utf8View, joined),
        plain("#format_with_zone", &[], Utf8, formats_with_zone),
        plain(UNKNOWN, &[], Null, |_| exec_err!("a parameter has no value")),
        plain(THEN, &[], Null, |_| exec_err!("DISTINCT ON cannot stand here")),
        plain("#replacement", &[Utf8View], Utf8View, each_replacement),
        super::intervals::interval_repeater(),
        plain(BACKSLASH_ESCAPED, &[Utf8View, Utf8View], Utf8View, each_backslash_escaped),
        super::lists::function(),
        super::strptime::function(),
    ];
    markers.into_iter().chain(functions).map(Arc::new)
}

/// `<<`, which fails where bits would be lost.
pub(super) fn shift_left(value: Expr, places: Expr) -> Expr {
    let function = plain("shift_left", &[], DataType::Int64, |operands| {
        shift(operands, |value, places| match value {
            _ if value < 0 || places < 0 => Err(ArrowError::ComputeError("<< takes no negative number".into())),
            0 => Ok(0),
            _ if places < value.leading_zeros().into() => Ok(value << places),
            _ => Err(ArrowError::ArithmeticOverflow(format!("{value} << {places} overflows"))),
        })
    });
    function.call(vec![value, places])
}

/// `>>`, which gives zero for a count outside the number's bits.
pub(super) fn shift_right(value: Expr, places: Expr) -> Expr {
    let function = plain("shift_right", &[], DataType::Int64, |operands| {
        shift(operands, |value, places| Ok(if (0..64).contains(&places) { value >> places } else { 0 }))
    });
    function.call(vec![value, places])
}

fn shift(operands: &[ArrayRef], step: fn(i64, i64) -> Result<i64, ArrowError>) -> Result<ArrayRef> {
    let values = cast(&operands[0], &DataType::Int64)?;
    let places = cast(&operands[1], &DataType::Int64)?;
    let (values, places) = (values.as_primitive::<Int64Type>(), places.as_primitive::<Int64Type>());
    Ok(Arc::new(try_binary::<_, _, _, Int64Type>(values, places, step)?))
}

/// The first day of a date's period, if the unit is longer than a day.
fn period_start(unit: &str) -> Option<fn(NaiveDate) -> Option<NaiveDate>> {
    Some(match unit.to_lowercase().as_str() {
        "year" => |date| date.with_ordinal(1),
        "quarter" => |date| date.with_day(1)?.with_month0(date.month0() / 3 * 3),
        "month" => |date| date.with_day(1),
        "week" => |date| date.week(Weekday::Mon).checked_first_day(),
        _ => return None,
    })
}

/// `date_trunc` to such a unit. DataFusion's works in nanoseconds, which end in the year 2262.
pub(super) fn truncated_date(unit: &Expr, time: &Expr) -> Option<Expr> {
    period_start(unit.as_literal()?.try_as_str()??)?;
    let function = plain("truncated_date", &[], DataType::Date32, |operands| {
        let units = cast(&operands[0].slice(0, operands[0].len().min(1)), &DataType::Utf8)?;
        let start = units.as_string::<i32>().iter().flatten().next().and_then(period_start);
        let first_day = |day| Some(Date32Type::from_naive_date(start?(Date32Type::to_naive_date_opt(day)?)?));
        let days = cast(&operands[1], &DataType::Date32)?;
        Ok(Arc::new(days.as_primitive::<Date32Type>().unary_opt::<_, Date32Type>(first_day)))
    });
    Some(datafusion::logical_expr::cast(function.call(vec![unit.clone(), time.clone()]), TIMESTAMP))
}

pub(super) fn round_to_even(float: Expr) -> Expr {
    let function = plain("round_even", &[], DataType::Float64, |operands| {
        Ok(Arc::new(operands[0].as_primitive::<Float64Type>().unary::<_, Float64Type>(f64::round_ties_even)))
    });
    function.call(vec![float])
}

/// `round` of a float, as the scan does it.
pub(super) fn round_float(value: Expr, places: Expr) -> Expr {
    let function = plain("round_float", &[], DataType::Float64, |operands| {
        let round = |value: f64, places: f64| FloatFunction::Round(10f64.powi(places as i32)).apply(value);
        let places = cast(&operands[1], &DataType::Float64)?;
        let [values, places] = [&operands[0], &places].map(|floats| floats.as_primitive::<Float64Type>());
        Ok(Arc::new(binary::<_, _, _, Float64Type>(values, places, round)?))
    });
    function.call(vec![value, places])
}

fn joined(operands: &[ArrayRef]) -> Result<ArrayRef> {
    let lists = cast(&operands[0], &DataType::new_list(DataType::Utf8View, true))?;
    let separators = cast(&operands[1], &DataType::Utf8View)?;
    let join = |(items, separator): (Option<ArrayRef>, Option<&str>)| {
        let items = items.filter(|items| items.null_count() < items.len())?;
        Some(items.as_string_view().iter().flatten().collect::<Vec<_>>().join(separator?))
    };
    Ok(Arc::new(lists.as_list::<i32>().iter().zip(separators.as_string_view()).map(join).collect::<StringViewArray>()))
}

/// A pattern of LIKE for Arrow, where a backslash always escapes and nothing else can.
pub(super) fn backslash_escaped(pattern: &str, escape: Option<char>) -> String {
    let mut characters = pattern.chars();
    let mut escaped = String::new();
    while let Some(character) = characters.next() {
        let is_escape = escape == Some(character);
        if is_escape || character == '\\' {
            escaped.push('\\');
        }
        escaped.extend(if is_escape { characters.next() } else { Some(character) });
    }
    escaped
}

fn each_backslash_escaped(operands: &[ArrayRef]) -> Result<ArrayRef> {
    let rows = operands[0].as_string_view().iter().zip(operands[1].as_string_view());
    let patterns = rows.map(|(pattern, escape)| Some(backslash_escaped(pattern?, escape?.chars().next())));
    Ok(Arc::new(patterns.collect::<StringViewArray>()))
}

/// What replaces a match, as the crate `regex` spells it. In SQL a `$` is itself, and `\1` is a group.
fn replacement(written: &str) -> String {
    let mut characters = written.chars().peekable();
    let mut spelled = String::new();
    while let Some(character) = characters.next() {
        match character {
            '$' => spelled.push_str("$$"),
            '\\' => match characters.next_if(|next| next.is_ascii_digit() || *next == '\\') {
                Some(digit @ '0'..='9') => spelled.extend(['$', '{', digit, '}']),
                // DataFusion would take it and a later digit for a group, so a group that is always empty follows.
                _ => spelled.push_str(r"\${-}"),
            },
            other => spelled.push(other),
        }
    }
    spelled
}

fn each_replacement(operands: &[ArrayRef]) -> Result<ArrayRef> {
    Ok(Arc::new(operands[0].as_string_view().iter().map(|text| text.map(replacement)).collect::<StringViewArray>()))
}

fn power(operands: &[ArrayRef]) -> Result<ArrayRef> {
    let [base, exponent] = [0, 1].map(|at| operands[at].as_primitive::<Float64Type>());
    let powers: Float64Array = binary(base, exponent, f64::powf)?;
    Ok(Arc::new(powers))
}

/// A negative start counts from the end, and a negative length reaches backward.
fn substring(operands: &[ArrayRef]) -> Result<ArrayRef> {
    let cut = |text: &str, start: i64, length: i64| -> String {
        let start = if start < 0 { text.chars().count() as i64 + start } else { start - 1 };
        let end = start.saturating_add(length);
        text.chars().take(start.max(end).max(0) as usize).skip(start.min(end).max(0) as usize).collect()
    };
    let [starts, lengths] = [1, 2].map(|at| operands[at].as_primitive::<Int64Type>());
    let rows = operands[0].as_string_view().iter().zip(starts).zip(lengths);
    Ok(Arc::new(rows.map(|((text, start), length)| Some(cut(text?, start?, length?))).collect::<StringViewArray>()))
}

/// True, unless the rows of a subquery that stands for one value are several.
pub(crate) fn at_most_one(rows: Expr) -> Expr {
    let function = plain("at_most_one", &[DataType::Int64], DataType::Boolean, |operands| {
        if operands[0].as_primitive::<Int64Type>().iter().flatten().any(|rows| rows > 1) {
            return exec_err!("a subquery that stands for one value has several rows");
        }
        Ok(Arc::new(BooleanArray::from(vec![true; operands[0].len()])))
    });
    function.call(vec![rows])
}
