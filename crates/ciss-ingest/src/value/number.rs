//! Numbers as ledgers write them: `1,234.50`, `(1.234,50 €)`, `1 234-`, `1.2345E+03`.

use crate::{DecimalMark, types::MAX_DIGITS};

/// Signs and codes that may stand before or after an amount. Longer ones come before their own ends.
/// `Â£` and `â‚¬` are what is left of `£` and `€` after a program has saved UTF-8 as if it were Windows-1252.
const CURRENCIES: &[&str] = &[
    "US$", "CA$", "AU$", "NZ$", "HK$", "R$", "A$", "C$", "Â£", "â‚¬", "$", "£", "€", "¥", "₹", "₩", "₽", "₺", "₪", "₦",
    "₱", "฿", "zł", "Kč", "kr.", "kr", "Fr.", "EUR", "GBP", "USD", "CHF", "JPY", "CAD", "AUD", "NZD", "SEK", "NOK",
    "DKK", "PLN", "CZK", "INR", "CNY", "BRL", "MXN", "ZAR",
];

/// Habits of writing that a number shows, as bits.
pub(crate) mod habit {
    pub const GROUPED: u8 = 1;
    pub const PARENTHESES: u8 = 2;
    pub const TRAILING_MINUS: u8 = 4;
    /// A number would not be written so, but a code might: `007`, `12E3`.
    pub const CODE_LIKE: u8 = 8;
    /// Marked DR, or CR. Its digits have no sign yet.
    pub const DEBIT: u8 = 16;
    pub const CREDIT: u8 = 32;
    pub const SIDES: u8 = DEBIT | CREDIT;
    pub const PERCENT: u8 = 64;
}

/// A number whose digits are known, but perhaps not where its decimals start.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Number {
    /// All the digits as one signed integer.
    pub digits: i128,
    /// How many digits that is.
    pub width: i32,
    /// For each [`DecimalMark`] under which the text is a number, how many of the digits are decimals.
    pub scales: [Option<i32>; 2],
    pub habits: u8,
    /// The currency's position in a fixed list; see [`currency_name`].
    pub currency: Option<u8>,
}

pub(crate) fn currency_name(currency: u8) -> &'static str {
    CURRENCIES[usize::from(currency)]
}

/// One name for the ways in which a currency is written.
pub(crate) fn currency_sign(name: &str) -> &str {
    match name {
        "GBP" | "Â£" => "£",
        "EUR" | "â‚¬" => "€",
        "USD" | "US$" => "$",
        other => other,
    }
}

/// A float rounded to the 15 digits that a spreadsheet keeps, or to the cent if that is finer.
/// Any digits after those are the noise of binary arithmetic.
pub(crate) fn without_binary_noise(number: f64) -> f64 {
    if number.fract() == 0.0 && number.abs() < 1e16 {
        number
    } else if number.abs() >= 1e13 {
        format!("{number:.2}").parse().unwrap_or(number)
    } else {
        format!("{number:.14e}").parse().unwrap_or(number)
    }
}

impl Number {
    /// The value in units of `10^-scale`, if that is exact and fits.
    #[inline]
    pub fn scaled(&self, mark: DecimalMark, scale: i32) -> Option<i128> {
        let shift = scale - self.scales[mark as usize]?;
        if shift == 0 || self.digits == 0 {
            return Some(self.digits);
        }
        let factor = 10i128.checked_pow(shift.unsigned_abs())?;
        if shift > 0 {
            self.digits.checked_mul(factor)
        } else {
            (self.digits % factor == 0).then(|| self.digits / factor)
        }
    }

    /// The nearest float.
    pub fn float(&self, mark: DecimalMark) -> Option<f64> {
        let scale = self.scales[mark as usize]?;
        // Both operands are exact here, so the division rounds once.
        if self.width <= 15 && (0..=18).contains(&scale) {
            return Some(self.digits as i64 as f64 / 10i64.pow(scale as u32) as f64);
        }
        format!("{}e{}", self.digits, -scale).parse().ok()
    }
}

/// Reads a cell. A `native` one was a number in its workbook or JSON, so its point is a decimal point.
#[inline]
pub(crate) fn parse_cell(text: &str, native: bool) -> Option<Number> {
    let mut number = parse(text)?;
    if native {
        number.scales[1] = number.scales[0];
        number.habits = 0;
    }
    Some(number)
}

#[inline]
pub(crate) fn parse(text: &str) -> Option<Number> {
    plain(text.as_bytes()).or_else(|| decorated(text))
}

/// `20%` as 0.20.
pub(crate) fn percentage(text: &str) -> Option<Number> {
    let number = parse(text.strip_suffix('%')?.trim_end()).filter(|number| number.currency.is_none())?;
    let scales = number.scales.map(|scale| Some(scale? + 2));
    Some(Number { scales, habits: number.habits | habit::PERCENT, ..number })
}

/// Takes DR or CR off an amount. `CR12` and `12CR` are more likely codes.
fn strip_side(text: &str) -> Option<(&str, u8)> {
    let side = |mark: &str| match mark {
        _ if mark.eq_ignore_ascii_case("dr") => Some(habit::DEBIT),
        _ => mark.eq_ignore_ascii_case("cr").then_some(habit::CREDIT),
    };
    let undotted = text.strip_suffix('.').unwrap_or(text);
    let after = undotted.split_at_checked(undotted.len().saturating_sub(2));
    let before = text.split_at_checked(2).map(|(mark, rest)| (rest.strip_prefix(". ").unwrap_or(rest), mark));
    let (rest, side) = after.into_iter().chain(before).find_map(|(rest, mark)| Some((rest, side(mark)?)))?;
    (!rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')).then_some((rest, side))
}

/// The usual case, `-123.45`, in one pass over at most 18 digits.
#[inline]
fn plain(text: &[u8]) -> Option<Number> {
    let negative = *text.first()? == b'-';
    let text = &text[usize::from(negative)..];
    if text.len() > 18 {
        return None;
    }
    let mut digits = 0i64;
    let mut whole = text.len();
    for (index, &byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + i64::from(byte - b'0'),
            b'.' if whole == text.len() => whole = index,
            _ => return None,
        }
    }
    if whole == 0 || whole + 1 == text.len() {
        return None;
    }
    let scale = text.len().saturating_sub(whole + 1) as i32;
    let zero_first = text[0] == b'0';
    let point_may_group = scale == 3 && whole <= 3 && !zero_first;
    Some(Number {
        digits: i128::from(if negative { -digits } else { digits }),
        width: whole as i32 + scale,
        scales: [Some(scale), (scale == 0 || point_may_group).then_some(0)],
        habits: if zero_first && whole > 1 { habit::CODE_LIKE } else { 0 },
        currency: None,
    })
}

pub(crate) fn without_currency(text: &str) -> &str {
    strip_currency(text).map_or(text, |(rest, _)| rest)
}

fn strip_currency(text: &str) -> Option<(&str, u8)> {
    let strip = |sign: &str| text.strip_prefix(sign).or_else(|| text.strip_suffix(sign));
    CURRENCIES.iter().zip(0..).find_map(|(sign, index)| Some((strip(sign)?.trim(), index)))
}

/// Peels signs, parentheses and a currency off, in any order, and reads what is left.
fn decorated(mut text: &str) -> Option<Number> {
    if !text.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
    }
    // An apostrophe keeps a spreadsheet from taking a sign for the start of a formula.
    text = text.strip_prefix('\'').filter(|rest| rest.starts_with(['-', '+'])).unwrap_or(text);
    let mut negative = None;
    let mut currency = None;
    let mut habits = 0;
    // The decimal mark of an amount such as `7,-`.
    let mut no_cents = None;
    let bare = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == ',')
            && text.ends_with(|c: char| c.is_ascii_digit())
    };
    while !bare(text) {
        let (rest, minus, shown) = if let Some(rest) = text.strip_prefix(['-', '−', '–']) {
            (rest, true, 0)
        } else if let Some(rest) = text.strip_prefix('+') {
            (rest, false, 0)
        } else if let Some(rest) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
            (rest, true, habit::PARENTHESES)
        } else if let Some((rest, side)) = strip_side(text) {
            (rest, false, side)
        } else if let Some(rest) = text.strip_suffix(['-', '–', '—']).map(|rest| rest.trim_end_matches('-'))
            && rest.strip_suffix([',', '.']).is_some_and(|whole| whole.ends_with(|c: char| c.is_ascii_digit()))
            && no_cents.is_none()
        {
            no_cents = rest.chars().next_back();
            text = &rest[..rest.len() - 1];
            continue;
        } else if let Some(rest) = text.strip_suffix(['-', '−']) {
            (rest, true, habit::TRAILING_MINUS)
        } else if currency.is_none() {
            let (rest, sign) = strip_currency(text)?;
            currency = Some(sign);
            text = rest;
            continue;
        } else {
            return None;
        };
        // A number has one sign at most.
        if negative.is_some() {
            return None;
        }
        negative = Some(minus);
        habits |= shown;
        text = rest.trim();
    }
    let mut number = match no_cents {
        Some(mark) => unsigned(&format!("{text}{mark}00"))?,
        None => unsigned(text)?,
    };
    number.digits *= if negative == Some(true) { -1 } else { 1 };
    Some(Number { currency, habits: number.habits | habits, ..number })
}

/// Digits with marks between them, and perhaps an exponent.
fn unsigned(text: &str) -> Option<Number> {
    let (body, exponent) = text.split_once(['e', 'E']).map_or((text, None), |(body, power)| (body, Some(power)));
    let mut digits = 0i128;
    let mut width = 0;
    // Each run of digits: the mark before it, and its length.
    let mut runs = [(' ', 0); 16];
    let mut last = 0;
    for c in body.chars() {
        if let Some(digit) = c.to_digit(10) {
            width += i32::from(digits != 0 || digit != 0);
            if width > MAX_DIGITS || runs[last].1 > 400 {
                return None;
            }
            digits = digits * 10 + i128::from(digit);
            runs[last].1 += 1;
        } else {
            last += 1;
            runs.get_mut(last)?.0 = match c {
                '.' | ',' => c,
                ' ' | '\u{a0}' | '\u{202f}' | '\u{2009}' => ' ',
                '\'' | '’' => '\'',
                _ => return None,
            };
        }
    }
    let runs = &runs[..=last];
    let zero_first = body.starts_with('0');
    let mut scales = ['.', ','].map(|mark| scale_under(mark, runs, zero_first || exponent.is_some()));
    let mut habits = if zero_first && runs[0].1 > 1 { habit::CODE_LIKE } else { 0 };
    if last > 1 || last == 1 && scales.contains(&Some(0)) && !scales.contains(&Some(3)) {
        habits |= habit::GROUPED;
    }
    if let Some(power) = exponent {
        if last == 0 && !power.starts_with(['+', '-']) {
            habits |= habit::CODE_LIKE;
        }
        let power = power.parse::<i32>().ok().filter(|power| (-400..=308).contains(power))?;
        scales = scales.map(|scale| Some(scale? - power));
    }
    (scales != [None; 2]).then_some(Number { digits, width, scales, habits, currency: None })
}

/// The number of decimals if `mark` is the decimal mark and the other marks group thousands properly.
fn scale_under(mark: char, runs: &[(char, i32)], no_groups: bool) -> Option<i32> {
    let (whole, scale) = match runs.split_last()? {
        (&(before, length), whole) if before == mark && length > 0 => (whole, length),
        _ => (runs, 0),
    };
    let valid = match whole {
        [(_, length)] => length + scale > 0,
        [(_, first), middle @ .., (group, 3)] if *group != mark && !no_groups => {
            let all = |length| middle.iter().all(|run| *run == (*group, length));
            // The second form is the Indian one, 12,34,567.
            (1..=3).contains(first) && all(3) || (1..=2).contains(first) && *group == ',' && all(2)
        }
        _ => false,
    };
    valid.then_some(scale)
}
