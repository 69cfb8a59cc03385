//! Dates as ledgers write them: `2020-04-03`, `3/4/20`, `Friday, 3rd April 2020`, each with an optional time.

use chrono::NaiveDate;

use crate::{DateOrder, names::listed};

/// Month names and short forms in English, French, German, Spanish, Italian, Portuguese and Dutch.
const MONTHS: [&str; 12] = [
    "jan january janv janvier januar jänner ene enero gen gennaio janeiro januari",
    "feb february févr fevr fév février fevrier februar febrero febbraio fev fevereiro februari",
    "mar march mars mär mrz märz marzo março mrt maart",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio maio mei",
    "jun june juin juni junio giu giugno junho",
    "jul july juil juillet juli julio lug luglio julho",
    "aug august août aout ago agosto augustus",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october octobre okt oktober octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december déc décembre decembre dez dezember dic diciembre dicembre dezembro",
];
const FILLERS: &str = "st nd rd th er of de mon monday tue tues tuesday wed wednesday thu thur thurs thursday fri \
    friday sat saturday sun sunday";
const NANOS_PER_SECOND: i64 = 1_000_000_000;
/// 1970-01-01 as a spreadsheet's serial number.
const SERIAL_EPOCH: i32 = 25_569;

/// A date, perhaps with a time, whose day and month may be open to choice.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub(crate) struct Moment {
    /// For each [`DateOrder`] under which the text is a date, its days since 1970.
    pub days: [Option<i32>; 3],
    /// Nanoseconds since the day's midnight, less the zone's offset.
    pub time: Option<i64>,
    pub zoned: bool,
    /// All digits with a two-digit year, and the character between the parts.
    pub short_year: Option<char>,
}

impl Moment {
    fn on(day: i32) -> Self {
        Self { days: [Some(day); 3], ..Self::default() }
    }

    /// Units since 1970, where a unit is `unit_nanos` long, if that fits. Any finer digits are cut.
    pub fn instant(&self, order: DateOrder, unit_nanos: i64) -> Option<i64> {
        let time = self.time.unwrap_or(0);
        let midnight = i64::from(self.days[order as usize]?).checked_mul(86_400 * NANOS_PER_SECOND / unit_nanos)?;
        midnight.checked_add(time.div_euclid(unit_nanos))
    }
}

#[inline]
fn day(year: u32, month: u32, day: u32) -> Option<i32> {
    Some(NaiveDate::from_ymd_opt(year as i32, month, day)?.to_epoch_days())
}

#[inline]
fn digits(text: &[u8]) -> Option<u32> {
    if !(1..=9).contains(&text.len()) {
        return None;
    }
    text.iter().try_fold(0, |value, byte| byte.is_ascii_digit().then(|| value * 10 + u32::from(byte - b'0')))
}

/// A year of four digits, or of two, counted from 1969 as POSIX does.
fn year(text: &str) -> Option<u32> {
    match (text.len(), digits(text.as_bytes())?) {
        (4, year) => Some(year),
        (2, year) => Some(year + if year < 69 { 2000 } else { 1900 }),
        _ => None,
    }
}

fn small(text: &str) -> Option<u32> {
    if text.len() <= 2 { digits(text.as_bytes()) } else { None }
}

/// `20200403`, which is a date only where one is expected.
pub(crate) fn compact(text: &str) -> Option<Moment> {
    let text = text.strip_suffix(".0").unwrap_or(text);
    let value = digits(text.as_bytes())?;
    if text.len() != 8 || value < 19_000_000 {
        return None;
    }
    day(value / 10_000, value / 100 % 100, value % 100).map(Moment::on)
}

/// A spreadsheet's day number, which is a date only where the user says so.
pub(crate) fn serial(text: &str) -> Option<Moment> {
    let value = digits(text.as_bytes()).filter(|value| (61..100_000).contains(value))?;
    Some(Moment::on(value as i32 - SERIAL_EPOCH))
}

/// The first day of `Jan-24`, `January 2024`, `2024-01` or `01/2024`, which is a date only where one is required.
pub(crate) fn month(text: &str) -> Option<Moment> {
    let (first, second) = text.split_once(['-', ' ', '/', '.'])?;
    let second = second.trim_start_matches([' ', '-', '\'']);
    let (year_text, month) = match (month_named(first), first.len(), second.len()) {
        (Some(month), ..) => (second, month),
        (_, 4, _) => (first, month_named(second).or_else(|| small(second))?),
        (_, _, 4) => (second, small(first)?),
        _ => return None,
    };
    day(year(year_text)?, month, 1).map(Moment::on)
}

/// `+10000-01-01` or `-0044-03-15T12:00:00`, as years outside 0 to 9999 are printed.
fn signed_year(text: &str) -> Option<Moment> {
    let (date, time) = text.split_once('T').map_or((text, None), |(date, time)| (date, Some(time)));
    let is_padded = date[1..].find('-').is_some_and(|digits| digits >= 4);
    if !is_padded {
        return None;
    }
    let date = Moment::on(date.parse::<NaiveDate>().ok()?.to_epoch_days());
    time.map_or(Some(date), |time| with_time(date, time))
}

#[inline]
pub(crate) fn parse(text: &str) -> Option<Moment> {
    let bytes = text.as_bytes();
    if let [_, _, _, _, b'-', _, _, b'-', _, _] | [_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b' ', ..] = bytes {
        let date = Moment::on(day(digits(&bytes[..4])?, digits(&bytes[5..7])?, digits(&bytes[8..10])?)?);
        return if bytes.len() == 10 { Some(date) } else { with_time(date, &text[11..]) };
    }
    if !(6..=64).contains(&text.len()) {
        return None;
    }
    if text.starts_with(['+', '-']) {
        return signed_year(text);
    }
    let Some(colon) = text.find(':') else { return calendar(text) };
    let (date, _) = text[..colon].rsplit_once([' ', 'T'])?;
    with_time(calendar(date.trim_end_matches([' ', ',']))?, &text[date.len() + 1..])
}

fn calendar(text: &str) -> Option<Moment> {
    match text.bytes().find(|byte| !byte.is_ascii_digit()) {
        Some(between @ (b'/' | b'-' | b'.')) if text.bytes().all(|byte| byte.is_ascii_digit() || byte == between) => {
            numeric(text, char::from(between))
        }
        _ => spelled(text).map(Moment::on),
    }
}

fn numeric(text: &str, between: char) -> Option<Moment> {
    let mut parts = text.splitn(3, between);
    let (a, b, c) = (parts.next()?, parts.next()?, parts.next()?);
    let date = |y, m, d| day(year(y)?, small(m)?, small(d)?);
    if a.len() == 4 {
        return date(a, b, c).map(Moment::on);
    }
    let days = [date(c, b, a), date(c, a, b), date(a, b, c)];
    (days != [None; 3]).then(|| Moment { days, short_year: (c.len() <= 2).then_some(between), ..Moment::default() })
}

/// A date with one month name and two numbers.
fn spelled(text: &str) -> Option<i32> {
    let mut numbers = [""; 2];
    let mut count = 0;
    let mut month = None;
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let length = |same: fn(char) -> bool| rest.find(|c| !same(c)).unwrap_or(rest.len());
        let end = if first.is_ascii_digit() {
            let end = length(|c| c.is_ascii_digit());
            *numbers.get_mut(count)? = &rest[..end];
            count += 1;
            end
        } else if first.is_alphabetic() {
            let end = length(char::is_alphabetic);
            match month_named(&rest[..end]) {
                Some(found) if month.is_none() => month = Some(found),
                _ if listed(FILLERS, &rest[..end].to_lowercase()) => {}
                _ => return None,
            }
            end
        } else if " ,./-\u{a0}".contains(first) {
            first.len_utf8()
        } else {
            return None;
        };
        rest = &rest[end..];
    }
    let [a, b] = numbers;
    let (y, d) = if a.len() == 4 { (a, b) } else { (b, a) };
    day(year(y)?, month?, small(d)?)
}

/// The month, from 1, that `word` names.
pub(crate) fn month_named(word: &str) -> Option<u32> {
    let find = |test: &dyn Fn(&str) -> bool| MONTHS.iter().zip(1..).find(|(names, _)| test(names)).map(|(_, n)| n);
    find(&|names| names[..3].eq_ignore_ascii_case(word)).or_else(|| {
        let word = word.to_lowercase();
        find(&|names| listed(names, &word))
    })
}

/// Adds `9:30`, `09:30:15.25`, `9:30 PM` or `09:30:15+01:00` to a date.
fn with_time(date: Moment, text: &str) -> Option<Moment> {
    let mut rest = text.as_bytes();
    let (mut hour, _) = take_digits(&mut rest, b"")?;
    let (minute, 2) = take_digits(&mut rest, b":")? else { return None };
    let second = take_digits(&mut rest, b":").map(|(second, _)| second);
    let nanos = second.and_then(|_| take_digits(&mut rest, b".")).map_or(0, |(part, n)| part * 10i64.pow(9 - n));
    rest = rest.trim_ascii_start();
    if let [half @ (b'a' | b'A' | b'p' | b'P'), b'm' | b'M', after @ ..] = rest {
        if !(1..=12).contains(&hour) {
            return None;
        }
        let is_afternoon = matches!(half, b'p' | b'P');
        hour = hour % 12 + if is_afternoon { 12 } else { 0 };
        rest = after.trim_ascii_start();
    }
    let offset_minutes = match rest {
        b"" | b"Z" | b"z" | b"UTC" | b"GMT" => 0,
        [sign @ (b'+' | b'-'), h, hh, minutes @ ..] => {
            let minutes = match minutes {
                [] => 0,
                [b':', m, mm] | [m, mm] => digits(&[*m, *mm]).filter(|minutes| *minutes < 60)?,
                _ => return None,
            };
            let hours = digits(&[*h, *hh]).filter(|hours| *hours < 24)?;
            i64::from(hours * 60 + minutes) * if *sign == b'-' { -1 } else { 1 }
        }
        _ => return None,
    };
    let second = second.unwrap_or(0);
    if hour >= 24 || minute >= 60 || second >= 60 {
        return None;
    }
    let time = ((hour * 60 + minute - offset_minutes) * 60 + second) * NANOS_PER_SECOND + nanos;
    Some(Moment { time: Some(time), zoned: !rest.is_empty(), ..date })
}

/// Takes `lead` and the digits after it off the front, and returns their value and count.
#[inline]
fn take_digits(rest: &mut &[u8], lead: &[u8]) -> Option<(i64, u32)> {
    let after = rest.strip_prefix(lead)?;
    let count = after.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let value = digits(&after[..count])?;
    *rest = &after[count..];
    Some((i64::from(value), count as u32))
}
