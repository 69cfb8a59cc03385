//! The common functions, which the engine has too.

use regex::Regex;

use super::{Call, Function, function};
use crate::catalog::names::quoted;
use crate::failure::{Result, State, excerpt};
use crate::values::Base::{Bool, Float8, Int4, Int8, Record, Text, TimestampTz};
use crate::values::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    function("lower", &[Text], Text, |call| Ok(call[0].text().to_lowercase().into())),
    function("upper", &[Text], Text, |call| Ok(call[0].text().to_uppercase().into())),
    function("length", &[Text], Int4, length),
    function("char_length", &[Text], Int4, length),
    function("starts_with", &[Text, Text], Bool, |call| Ok(call[0].text().starts_with(call[1].text()).into())),
    function("strpos", &[Text, Text], Int4, |call| {
        let before = call[0].text().split_once(call[1].text()).map(|(before, _)| before);
        Ok(before.map_or(0, |before| before.chars().count() as i64 + 1).into())
    }),
    function("substr", &[Text, Int8, Int8], Text, substring).taking(2, 3),
    function("left", &[Text, Int4], Text, |call| {
        Ok(call[0].text().chars().take(kept(call)).collect::<String>().into())
    }),
    function("right", &[Text, Int4], Text, |call| {
        let skipped = call[0].text().chars().count().saturating_sub(kept(call));
        Ok(call[0].text().chars().skip(skipped).collect::<String>().into())
    }),
    function("btrim", &[Text, Text], Text, |call| Ok(call[0].text().trim_matches(trimmed(call)).into())).taking(1, 2),
    function("ltrim", &[Text, Text], Text, |call| Ok(call[0].text().trim_start_matches(trimmed(call)).into()))
        .taking(1, 2),
    function("rtrim", &[Text, Text], Text, |call| Ok(call[0].text().trim_end_matches(trimmed(call)).into()))
        .taking(1, 2),
    function("replace", &[Text, Text, Text], Text, |call| match call[1].text() {
        "" => Ok(call[0].clone()),
        old => Ok(call[0].text().replace(old, call[2].text()).into()),
    }),
    function("split_part", &[Text, Text, Int4], Text, |call| {
        let place = call[2].int().and_then(|number| usize::try_from(number - 1).ok());
        let place = place.ok_or_else(|| State::BadValue.because("split_part counts its fields from 1"))?;
        let most_parts = if call[1].text().is_empty() { 1 } else { usize::MAX };
        Ok(call[0].text().splitn(most_parts, call[1].text()).nth(place).unwrap_or_default().into())
    }),
    function("regexp_replace", &[Text, Text, Text, Text], Text, replace_matches).taking(3, 4),
    function("concat", &[], Text, |call| Ok(known_texts(call, 0).concat().into())).taking(1, 100).seeing_nulls(),
    function("concat_ws", &[Text], Text, |call| Ok(known_texts(call, 1).join(call[0].text()).into()))
        .taking(2, 100)
        .seeing_nulls(),
    function("quote_literal", &[Text], Text, |call| Ok(literal(call[0].text()).into())),
    function("format", &[Text], Text, format).taking(1, 100).seeing_nulls(),
    function("round", &[Float8, Int4], Float8, |call| {
        let unit = 10_f64.powi(call[1].int().unwrap_or(0) as i32);
        Ok(call[0].float().map(|number| (number * unit).round() / unit).into())
    })
    .taking(1, 2),
    function("now", &[], TimestampTz, now),
    function("current_timestamp", &[], TimestampTz, now),
    function("row", &[], Record, |call| Ok(call.arguments.iter().cloned().collect())).taking(0, 100).seeing_nulls(),
];

pub(in crate::catalog) fn compile_pattern(pattern: &str) -> Result<Regex> {
    let refusal = |_| State::BadPattern.because(format!("{:?} is not a regular expression", excerpt(pattern)));
    Regex::new(&format!("(?s){pattern}")).map_err(refusal)
}

fn now(_: &Call<'_>) -> Result<Value> {
    Ok(Value::Moment(chrono::Utc::now().timestamp_micros()))
}

fn length(call: &Call<'_>) -> Result<Value> {
    Ok((call[0].text().chars().count() as i64).into())
}

/// How many characters `left` and `right` keep. A negative count says how many to drop.
fn kept(call: &Call<'_>) -> usize {
    let count = call[1].int().unwrap_or_default();
    let size = count.unsigned_abs() as usize;
    if count < 0 { call[0].text().chars().count().saturating_sub(size) } else { size }
}

fn trimmed(call: &Call<'_>) -> impl Fn(char) -> bool {
    let characters = if call[1].is_null() { " " } else { call[1].text() };
    move |character| characters.contains(character)
}

fn substring(call: &Call<'_>) -> Result<Value> {
    let start = call[1].int().unwrap_or(1);
    let end = call[2].int().map_or(i64::MAX, |count| start.saturating_add(count));
    let within = (1..).zip(call[0].text().chars()).filter(|(place, _)| (start..end).contains(place));
    Ok(within.map(|(_, character)| character).collect::<String>().into())
}

fn replace_matches(call: &Call<'_>) -> Result<Value> {
    let flags = call[3].text();
    let pattern = compile_pattern(&format!("{}{}", if flags.contains('i') { "(?i)" } else { "" }, call[1].text()))?;
    let with_groups = |text: String, group| text.replace(&format!(r"\{group}"), &format!("${{{group}}}"));
    let replacement = (1..=9).fold(call[2].text().replace('$', "$$"), with_groups);
    Ok(pattern.replacen(call[0].text(), usize::from(!flags.contains('g')), replacement).into_owned().into())
}

fn known_texts(call: &Call<'_>, first: usize) -> Vec<String> {
    (first..call.arguments.len()).filter(|&place| !call[place].is_null()).map(|place| call.written(place)).collect()
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn format(call: &Call<'_>) -> Result<Value> {
    let mut values = (1..call.arguments.len()).map(|place| call.written(place));
    let mut characters = call[0].text().chars();
    let mut text = String::new();
    while let Some(character) = characters.next() {
        if character != '%' {
            text.push(character);
            continue;
        }
        let piece = match characters.next() {
            Some('%') => Some("%".to_owned()),
            Some('s') => values.next(),
            Some('I') => values.next().map(|name| quoted(&name)),
            Some('L') => values.next().map(|value| literal(&value)),
            _ => None,
        };
        text += &piece.ok_or_else(|| State::BadValue.because("format takes %s, %I and %L, and a value for each"))?;
    }
    Ok(text.into())
}
