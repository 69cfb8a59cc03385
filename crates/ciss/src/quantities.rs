//! Amounts, counts and durations as people write them.

use std::time::Duration;

use fundu::{CustomDurationParser, CustomTimeUnit, Multiplier, TimeUnit};

use crate::{Error, Result};

/// Months and years are taken at their longest, so that a vacuum never keeps less than the calendar's.
const TIME_UNITS: [CustomTimeUnit<'static>; 9] = [
    CustomTimeUnit::with_default(TimeUnit::MicroSecond, &["us", "µs", "microsecond", "microseconds"]),
    CustomTimeUnit::with_default(TimeUnit::MilliSecond, &["ms", "millisecond", "milliseconds"]),
    CustomTimeUnit::with_default(TimeUnit::Second, &["s", "sec", "secs", "second", "seconds"]),
    CustomTimeUnit::with_default(TimeUnit::Minute, &["m", "min", "mins", "minute", "minutes"]),
    CustomTimeUnit::with_default(TimeUnit::Hour, &["h", "hr", "hrs", "hour", "hours"]),
    CustomTimeUnit::with_default(TimeUnit::Day, &["d", "day", "days"]),
    CustomTimeUnit::with_default(TimeUnit::Week, &["w", "week", "weeks"]),
    CustomTimeUnit::new(TimeUnit::Day, &["month", "months"], Some(Multiplier(31, 0))),
    CustomTimeUnit::new(TimeUnit::Day, &["y", "yr", "yrs", "year", "years"], Some(Multiplier(366, 0))),
];

/// Splits `50 M` into 50 and `m`.
fn number_and_unit(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let digits = text.trim_end_matches(|c: char| c.is_alphabetic() || c == '%');
    let number: f64 = digits.trim().replace('_', "").parse().ok()?;
    number.is_finite().then(|| (number, text[digits.len()..].to_lowercase()))
}

/// Reads an amount such as `2500`, `1e8` or `50M`. The suffixes are K, M, B (or G) and T.
///
/// ```
/// assert_eq!(ciss::parse_amount("-1.5k")?, -1500.0);
/// # Ok::<(), ciss::Error>(())
/// ```
pub fn parse_amount(text: &str) -> Result<f64> {
    let scaled = |(number, unit): (f64, String)| {
        let power = match unit.as_str() {
            "" => 0,
            "k" => 3,
            "m" => 6,
            "b" | "g" => 9,
            "t" => 12,
            _ => return None,
        };
        // Shifting the point in the text keeps 1.1M from becoming 1100000.0000000002.
        format!("{number}e{power}").parse().ok().filter(|amount: &f64| amount.is_finite())
    };
    number_and_unit(text)
        .and_then(scaled)
        .ok_or_else(|| Error::Invalid(format!("{text:?} is not an amount such as 2500, 1e8 or 50M")))
}

/// Reads a whole number such as `1000`, `1e8` or `100M`.
pub fn parse_count(text: &str) -> Result<u64> {
    let whole = |amount: &f64| amount.fract() == 0.0 && (0.0..9e15).contains(amount);
    let count = parse_amount(text).ok().filter(whole).map(|amount| amount as u64);
    count.ok_or_else(|| Error::Invalid(format!("{text:?} is not a count such as 1000, 1e8 or 100M")))
}

/// Reads a duration such as `50ms`, `2.5s` or `3 minutes`.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let duration = time_span(text).filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| Error::Invalid(format!("{text:?} is not a time above zero, such as 50ms or 2s")))
}

/// Only zero needs no unit.
fn time_span(text: &str) -> Option<Duration> {
    let parser = CustomDurationParser::builder().time_units(&TIME_UNITS).allow_time_unit_delimiter().disable_infinity();
    let text = text.trim().replace('_', "").to_lowercase();
    let duration = Duration::try_from(parser.build().parse(&text).ok()?).ok()?;
    let has_unit = text.ends_with(char::is_alphabetic);
    let has_overflowed = duration == Duration::MAX;
    (duration.is_zero() || has_unit && !has_overflowed).then_some(duration)
}

/// Reads how long something is kept, such as `30d`, `12h` or `0`. A month is 31 days, and a year 366.
///
/// ```
/// assert_eq!(ciss::parse_retention("2w")?, ciss::parse_retention("336h")?);
/// # Ok::<(), ciss::Error>(())
/// ```
pub fn parse_retention(text: &str) -> Result<Duration> {
    // Someone who means months must not lose all but minutes.
    let is_ambiguous = number_and_unit(&text.replace('_', "")).is_some_and(|(_, unit)| unit == "m");
    let duration = time_span(text).filter(|duration| duration.is_zero() || !is_ambiguous);
    duration.ok_or_else(|| Error::Invalid(format!("{text:?} is not a time such as 30d, 12h, 5min, 7y or 0")))
}

/// The share that `5%` stands for, if the text is a percentage.
pub(crate) fn parse_percentage(text: &str) -> Option<f64> {
    number_and_unit(text).filter(|(_, unit)| unit == "%").and_then(|(number, _)| format!("{number}e-2").parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffixes_and_exponents_are_read_and_nonsense_is_not() {
        assert_eq!(["1e8", "100M", "0.1b", "100_000 K"].map(|text| parse_count(text).unwrap()), [100_000_000; 4]);
        assert_eq!(parse_count("1.1M").unwrap(), 1_100_000);
        assert!(
            ["", "abc", "nan", "inf", "1.5", "-1", "1e", "5%", "1,000"].iter().all(|text| parse_count(text).is_err())
        );
        assert_eq!(parse_duration("50 MILLISECONDS").unwrap(), Duration::from_millis(50));
        assert!(
            ["50", "0ms", "-1s", "1e300h", "inf", "1 2s", "18446744073709551615s 1000000000ns"]
                .iter()
                .all(|text| parse_duration(text).is_err())
        );
    }

    #[test]
    fn times_are_read_in_each_spelling_and_months_are_not_taken_for_minutes() {
        let spellings =
            ["90s", "1.5 Minutes", "9e1sec", "90_000ms", "0.025h", "90000 milliseconds", "90000000 MICROSECOND"];
        assert_eq!(spellings.map(|text| parse_duration(text).unwrap().as_secs_f64()), [90.0; 7]);
        assert_eq!(parse_duration("0.3333333333333333s").unwrap().as_nanos(), 333_333_333);
        assert_eq!(["0", "5min", "30d"].map(|text| parse_retention(text).unwrap().as_secs()), [0, 300, 2_592_000]);
        assert!(["6m", "6M", "1y 6m", "30"].iter().all(|text| parse_retention(text).is_err()));
    }

    #[test]
    fn months_and_years_are_never_shorter_than_the_calendars() {
        let first = chrono::NaiveDate::from_ymd_opt(2020, 1, 1).unwrap();
        for start in (0..48).map(|month| first + chrono::Months::new(month)) {
            let span = |months| (start + chrono::Months::new(months) - start).to_std().unwrap();
            for count in 1..=48 {
                assert!(parse_retention(&format!("{count} months")).unwrap() >= span(count), "{start} {count}");
                assert!(parse_retention(&format!("{count}Y")).unwrap() >= span(12 * count), "{start} {count}");
            }
        }
    }
}
