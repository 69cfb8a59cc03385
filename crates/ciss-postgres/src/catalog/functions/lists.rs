//! Functions on arrays, and those that return sets.

use super::{Call, Function, Returns, function};
use crate::catalog::names::RESERVED;
use crate::failure::{Result, State};
use crate::values::Base::{Int4, Int8, Json, Record, Text, Unknown};
use crate::values::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    function("array_length", &[Unknown, Int4], Int4, |call| {
        Ok(subscripts(call).map(|(low, high)| high - low + 1).into())
    }),
    function("array_lower", &[Unknown, Int4], Int4, |call| Ok(subscripts(call).map(|(low, _)| low).into())),
    function("array_upper", &[Unknown, Int4], Int4, |call| Ok(subscripts(call).map(|(_, high)| high).into())),
    function("cardinality", &[Unknown], Int4, |call| Ok((call[0].items().len() as i64).into())),
    function("array_position", &[Unknown, Unknown], Int4, |call| {
        let place = call[0].items().iter().position(|item| *item == call[1]);
        Ok(place.map(|place| place as i64 + call.kinds[0].first_subscript()).into())
    }),
    function("array_remove", &[Unknown, Unknown], Unknown, |call| {
        if call[0].is_null() {
            return Ok(Value::Null);
        }
        Ok(call[0].items().iter().filter(|&item| *item != call[1]).cloned().collect())
    })
    .returning(Returns::Operand)
    .seeing_nulls(),
    function("array_to_string", &[Unknown, Text], Text, |call| {
        let kind = call.kinds[0].item().unwrap_or(Text).into();
        let known = call[0].items().iter().filter(|item| !item.is_null());
        Ok(known.map(|item| item.to_text(kind, call.catalog.zone)).collect::<Vec<_>>().join(call[1].text()).into())
    }),
    function("string_to_array", &[Text, Text], Text, |call| match call[0].text() {
        "" => Ok(Value::List([].into())),
        text if call[1].text().is_empty() => Ok([text].into_iter().collect()),
        text => Ok(text.split(call[1].text()).collect()),
    })
    .returning(Returns::Array(Text)),
    function("unnest", &[Unknown], Unknown, |call| Ok(call[0].clone())).returning(Returns::Items),
    function("generate_series", &[Int8, Int8, Int8], Int8, series).taking(2, 3).returning(Returns::Set(Int8)),
    function("generate_subscripts", &[Unknown, Int4], Int4, |call| {
        Ok(subscripts(call).into_iter().flat_map(|(low, high)| low..=high).collect())
    })
    .returning(Returns::Set(Int4)),
    function("_pg_expandarray", &[Unknown], Record, |call| {
        let numbered = call[0].items().iter().zip(1..);
        Ok(numbered.map(|(item, number)| Value::from_iter([item.clone(), Value::Int(number)])).collect())
    })
    .returning(Returns::Set(Record)),
    function("pg_get_keywords", &[], Record, |_| {
        Ok(RESERVED.split(' ').map(|word| Value::from_iter([word, "R", "reserved"])).collect())
    })
    .returning(Returns::Set(Record)),
    function("json_build_object", &[], Json, json_object).taking(0, 100).seeing_nulls(),
];

/// The first and last subscripts of the dimension that the second argument names.
fn subscripts(call: &Call<'_>) -> Option<(i64, i64)> {
    let (first, count) = (call.kinds[0].first_subscript(), call[0].items().len() as i64);
    (call[1].int() == Some(1) && count > 0).then_some((first, first + count - 1))
}

fn series(call: &Call<'_>) -> Result<Value> {
    let [first, last, step] = [0, 1, 2].map(|place| i128::from(call[place].int().unwrap_or(1)));
    if step == 0 {
        return Err(State::BadValue.because("the step of a series cannot be zero"));
    }
    let count = if (last - first).signum() == -step.signum() { 0 } else { (last - first) / step + 1 };
    call.catalog.allow(count.try_into().unwrap_or(usize::MAX))?;
    Ok((0..count).map(|place| (first + place * step) as i64).collect())
}

fn json_object(call: &Call<'_>) -> Result<Value> {
    let entry = |place: usize| {
        let value = match &call[place + 1] {
            Value::Null => serde_json::Value::Null,
            Value::Bool(truth) => (*truth).into(),
            Value::Int(number) => (*number).into(),
            _ => call.written(place + 1).into(),
        };
        (call.written(place), value)
    };
    Ok(serde_json::Value::Object((0..call.arguments.len()).step_by(2).map(entry).collect()).to_string().into())
}
