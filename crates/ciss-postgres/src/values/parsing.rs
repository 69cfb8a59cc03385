//! Reading values from text.

use std::sync::LazyLock;

use chrono::{NaiveDate, NaiveTime, TimeZone, Timelike};
use ciss::arrow::compute::kernels::cast_utils::parse_interval_month_day_nano;
use regex::Regex;

use super::{Base, Decimal, MICROS_A_DAY, Type, Value, Zone};
use crate::failure::{Result, State, excerpt};

/// A date, a time and an offset, of which any may be missing. JDBC sends a date with an offset.
static MOMENT: LazyLock<Regex> = LazyLock::new(|| {
    let (date, time) = (r"[0-9]{4,6}-[0-9]{1,2}-[0-9]{1,2}", r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?");
    Regex::new(&format!(r"^({date})?[ T]?({time})? ?(Z|UTC|[+-][0-9:]+)?$")).expect("the pattern is well formed")
});

impl Value {
    /// A time with no offset is read by the clocks of `zone`, if its type has a zone.
    pub fn parse(text: &str, kind: Type, zone: Zone) -> Result<Self> {
        let malformed = || {
            let state = if kind.base().facts().category == 'D' { State::BadDate } else { State::BadText };
            state.because(format!("invalid input syntax for type {kind}: {:?}", excerpt(text)))
        };
        let trimmed = text.trim();
        if let Some(item) = kind.item() {
            let items = match kind {
                Type::Array(_) => array_items(trimmed).ok_or_else(malformed)?,
                Type::Plain(_) => trimmed.split_whitespace().map(|item| Some(item.into())).collect(),
            };
            let parse =
                |text: Option<String>| text.map_or(Ok(Self::Null), |text| Self::parse(&text, item.into(), zone));
            return items.into_iter().map(parse).collect();
        }
        let value = match kind.base() {
            Base::Bool => truth(trimmed).map(Self::Bool),
            Base::Float4 | Base::Float8 => trimmed.parse().ok().map(Self::Float),
            Base::Numeric => Decimal::parse(trimmed).transpose()?.map(Self::Decimal),
            base if base.is_integer() => trimmed.parse().ok().map(|number| Self::integer(number, base)).transpose()?,
            base @ (Base::Date | Base::Time | Base::Timestamp | Base::TimestampTz) => {
                moment(trimmed, base, zone).map(Self::Moment)
            }
            Base::Interval => interval(trimmed),
            Base::Bytea => bytes(text).map(|bytes| Self::Bytes(bytes.into())),
            _ => Some(text.into()),
        };
        value.ok_or_else(malformed)
    }

    /// Whether the text of a time names its offset from UTC.
    pub fn has_offset(text: &str) -> bool {
        MOMENT.captures(text.trim()).is_some_and(|parts| parts.get(3).is_some())
    }

    /// A number, if it is within the range of its type.
    pub fn integer(number: i128, base: Base) -> Result<Self> {
        let fits = match base {
            Base::Int2 => i16::try_from(number).is_ok(),
            Base::Int4 => i32::try_from(number).is_ok(),
            Base::Int8 => i64::try_from(number).is_ok(),
            _ => u32::try_from(number).is_ok(),
        };
        let refusal = || State::OutOfRange.because(format!("{number} is out of range for type {}", Type::from(base)));
        if fits { Ok(Self::Int(number as i64)) } else { Err(refusal()) }
    }
}

fn truth(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "t" | "true" | "y" | "yes" | "on" | "1" => Some(true),
        "f" | "false" | "n" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn bytes(text: &str) -> Option<Vec<u8>> {
    let Some(hex) = text.strip_prefix(r"\x") else { return Some(text.into()) };
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok()).collect()
}

fn micros_of_day(text: &str) -> Option<i64> {
    let time = NaiveTime::parse_from_str(text, "%H:%M:%S%.f").or_else(|_| NaiveTime::parse_from_str(text, "%H:%M"));
    time.ok().map(|time| i64::from(time.num_seconds_from_midnight()) * 1_000_000 + i64::from(time.nanosecond() / 1000))
}

fn offset_seconds(text: &str) -> Option<i64> {
    let digits = text.replace(|character: char| !character.is_ascii_digit(), "");
    let digits: i64 =
        if digits.len() == 1 { format!("0{digits}0000") } else { format!("{digits:0<6}") }.parse().ok()?;
    let seconds = digits / 10_000 * 3600 + digits / 100 % 100 * 60 + digits % 100;
    (seconds < 16 * 3600).then_some(if text.starts_with('-') { -seconds } else { seconds })
}

fn moment(text: &str, base: Base, zone: Zone) -> Option<i64> {
    let parts = MOMENT.captures(text)?;
    let part = |place| parts.get(place).map(|part| part.as_str());
    if base == Base::Time {
        return micros_of_day(part(2)?);
    }
    let midnight = NaiveDate::parse_from_str(part(1)?, "%Y-%m-%d").ok()?.and_time(NaiveTime::MIN);
    let time = part(2).map_or(Some(0), micros_of_day)?;
    let on_clocks = midnight + chrono::Duration::microseconds(if base == Base::Date { 0 } else { time });
    let micros = on_clocks.and_utc().timestamp_micros();
    match (base, part(3)) {
        (Base::TimestampTz, Some(offset)) => Some(micros - offset_seconds(offset)? * 1_000_000),
        (Base::TimestampTz, None) => Some(zone.from_local_datetime(&on_clocks).latest()?.timestamp_micros()),
        _ => Some(micros),
    }
}

/// Arrow reads the counts of units, but not a clock's reading after them.
fn interval(text: &str) -> Option<Value> {
    let (units, last) = text.rsplit_once(' ').unwrap_or(("", text));
    let (units, clock) = match last.trim_start_matches(['-', '+']).split_once(':') {
        Some((hours, rest)) => {
            let hours = i64::from(hours.parse::<u32>().ok()?).checked_mul(MICROS_A_DAY / 24)?;
            let size = hours.checked_add(micros_of_day(&format!("00:{rest}"))?)?;
            (units, if last.starts_with('-') { -size } else { size })
        }
        None => (text, 0),
    };
    let counted = parse_interval_month_day_nano(if units.is_empty() && last.contains(':') { "0 days" } else { units });
    let counted = counted.ok()?;
    let micros = clock.checked_add(counted.nanoseconds / 1000)?;
    Some(Value::Interval { months: counted.months, days: counted.days, micros })
}

/// The items of `{a,"b c",NULL}`.
fn array_items(text: &str) -> Option<Vec<Option<String>>> {
    let inner = text.strip_prefix('{')?.strip_suffix('}')?.trim();
    let mut characters = inner.chars().peekable();
    let mut items = Vec::new();
    while !inner.is_empty() {
        while characters.next_if(|next| next.is_whitespace()).is_some() {}
        let is_quoted = characters.next_if_eq(&'"').is_some();
        let mut item = String::new();
        while let Some(character) = characters.next_if(|&next| next != if is_quoted { '"' } else { ',' }) {
            match character {
                '\\' => item.push(characters.next()?),
                '{' | '}' | '"' if !is_quoted => return None,
                _ => item.push(character),
            }
        }
        if is_quoted {
            characters.next()?;
            while characters.next_if(|next| next.is_whitespace()).is_some() {}
            items.push(Some(item));
        } else {
            items.push(Some(item.trim_end().to_owned()).filter(|item| !item.eq_ignore_ascii_case("null")));
        }
        match characters.next() {
            Some(',') => {}
            Some(_) => return None,
            None => break,
        }
    }
    Some(items)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::values::Format;

    #[test]
    fn the_texts_that_postgres_writes_come_back_through_the_binary_form() {
        let zone = "America/St_Johns".parse().unwrap();
        let cases = [
            ("float8", "1e+20|1.5e-07|100000|-0|NaN|-Infinity|0.0001"),
            ("date", "0001-01-01|1969-12-31|9999-12-31"),
            ("timestamp", "1969-12-31 23:59:59.999999|2024-02-29 10:00:00"),
            ("timestamptz", "2024-01-31 00:00:00.25-03:30|2024-07-01 12:00:00-02:30"),
            ("time", "00:00:00|23:59:10.5"),
            ("interval", "00:00:00|1 year 2 mons 1 day 100:00:00.5|-3 days +01:00:00|-00:00:01"),
            ("text[]", r#"{}|{a,"b c",NULL,"null","","\"\\"}"#),
            ("int2[]", "{-32768,NULL}"),
            ("bytea", r"\x|\x00ff"),
            ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ];
        for (name, texts) in cases {
            let kind = Type::named(name).unwrap();
            for text in texts.split('|') {
                let mut bytes = Vec::new();
                Value::parse(text, kind, zone).unwrap().write(kind, Format::Binary, zone, &mut bytes).unwrap();
                assert_eq!(Value::read(&bytes[4..], kind, Format::Binary, zone).unwrap().to_text(kind, zone), text);
            }
        }
    }

    #[test]
    fn text_that_is_not_of_its_type_is_refused() {
        let cases = [("int2", "32768"), ("int8", "1.5"), ("date", "2023-02-29"), ("date", ""), ("text[]", "{{a}}")];
        for (name, text) in cases {
            assert!(Value::parse(text, Type::named(name).unwrap(), "UTC".parse().unwrap()).is_err(), "{text}");
        }
    }
}
