//! Writing values as text, the way Postgres does with `DateStyle` ISO.

use chrono::{DateTime, Datelike, Offset};

use super::{Base, Type, Value, Zone};

impl Value {
    /// Its text. That of NULL is empty.
    pub fn to_text(&self, kind: Type, zone: Zone) -> String {
        match self {
            Self::Null => String::new(),
            Self::Bool(truth) => if *truth { "t" } else { "f" }.into(),
            Self::Int(number) => number.to_string(),
            Self::Float(number) => float_text(*number),
            Self::Decimal(decimal) => decimal.to_string(),
            Self::Text(text) | Self::Object(_, text) => text.to_string(),
            Self::Bytes(bytes) => bytes.iter().fold(r"\x".into(), |text, byte| text + &format!("{byte:02x}")),
            Self::Moment(micros) if kind.base() == Base::Time => clock_text(micros.unsigned_abs()),
            Self::Moment(micros) => moment_text(*micros, kind.base(), zone),
            &Self::Interval { months, days, micros } => interval_text(months, days, micros),
            Self::List(items) => list_text(items, kind, zone),
        }
    }
}

fn float_text(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((_, -4..15)) => number.to_string(),
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => scientific.replace("inf", "Infinity"),
    }
}

fn clock_text(micros: u64) -> String {
    let seconds = micros / 1_000_000;
    let text = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    match micros % 1_000_000 {
        0 => text,
        fraction => format!("{text}.{fraction:06}").trim_end_matches('0').into(),
    }
}

fn moment_text(micros: i64, base: Base, zone: Zone) -> String {
    let offset_at = |instant: DateTime<_>| instant.with_timezone(&zone).offset().fix().local_minus_utc();
    let offset = if base == Base::TimestampTz { DateTime::from_timestamp_micros(micros).map(offset_at) } else { None };
    let on_clocks = micros.saturating_add(i64::from(offset.unwrap_or(0)) * 1_000_000);
    let Some(date) = DateTime::from_timestamp_micros(on_clocks) else {
        return if micros < 0 { "-infinity" } else { "infinity" }.into();
    };
    let (is_common_era, year) = date.year_ce();
    let mut text = format!("{year:04}-{:02}-{:02}", date.month(), date.day());
    if base != Base::Date {
        text = format!("{text} {}", clock_text(on_clocks.rem_euclid(super::MICROS_A_DAY) as u64));
    }
    if let Some(seconds) = offset {
        text.push(if seconds < 0 { '-' } else { '+' });
        text.push_str(clock_text(u64::from(seconds.unsigned_abs()) * 1_000_000).trim_end_matches(":00"));
    }
    if is_common_era { text } else { text + " BC" }
}

fn interval_text(months: i32, days: i32, micros: i64) -> String {
    let mut parts = Vec::new();
    // A part that follows a negative one shows its plus sign.
    let mut plus = "";
    for (count, unit) in [(months / 12, "year"), (months % 12, "mon"), (days, "day")] {
        if count != 0 {
            let sign = if count > 0 { plus } else { "" };
            parts.push(format!("{sign}{count} {unit}{}", if count == 1 { "" } else { "s" }));
            plus = if count < 0 { "+" } else { "" };
        }
    }
    if micros != 0 || parts.is_empty() {
        parts.push(format!("{}{}", if micros < 0 { "-" } else { plus }, clock_text(micros.unsigned_abs())));
    }
    parts.join(" ")
}

fn list_text(items: &[Value], kind: Type, zone: Zone) -> String {
    let item_kind = kind.item().unwrap_or(Base::Text).into();
    let item_text = |item: &Value| {
        let text = item.to_text(item_kind, zone);
        let is_special = |character: char| character.is_whitespace() || "{},\"\\".contains(character);
        if item.is_null() {
            "NULL".into()
        } else if text.is_empty() || text.eq_ignore_ascii_case("null") || text.contains(is_special) {
            format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
        } else {
            text
        }
    };
    let texts: Vec<String> = items.iter().map(item_text).collect();
    match kind {
        Type::Array(_) => format!("{{{}}}", texts.join(",")),
        Type::Plain(Base::Record) => format!("({})", texts.join(",")),
        Type::Plain(_) => texts.join(" "),
    }
}
