//! Decimals of up to 38 digits, as text and in Postgres's groups of four digits.

use std::fmt;

use crate::failure::{Failure, Result, State};

const MAX_DIGITS: usize = 38;
const NEGATIVE: u16 = 0x4000;

/// `units` over ten to the power of `scale`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Decimal {
    pub units: i128,
    pub scale: u8,
}

fn too_long() -> Failure {
    State::OutOfRange.because(format!("a decimal must be finite, and may have {MAX_DIGITS} digits"))
}

impl Decimal {
    /// `None` if the text is no number.
    pub fn parse(text: &str) -> Option<Result<Self>> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent: i32 = exponent.parse().ok()?;
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = [whole, fraction].concat();
        let is_number = !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit());
        let scale = fraction.len() as i64 - i64::from(exponent);
        is_number.then(|| Self::of_digits(&digits, scale, mantissa.starts_with('-')))
    }

    /// Zeros at the end of the fraction are dropped only if there is no room for them.
    fn of_digits(digits: &str, mut scale: i64, is_negative: bool) -> Result<Self> {
        let mut digits = digits.trim_start_matches('0');
        if digits.is_empty() {
            return Ok(Self { units: 0, scale: scale.clamp(0, MAX_DIGITS as i64) as u8 });
        }
        while scale > 0 && digits.len().max(scale as usize) > MAX_DIGITS {
            digits = digits.strip_suffix('0').ok_or_else(too_long)?;
            scale -= 1;
        }
        let zeros = (-scale).max(0) as usize;
        if digits.len() + zeros > MAX_DIGITS {
            return Err(too_long());
        }
        let size = digits.parse::<i128>().map_err(|_| too_long())? * 10_i128.pow(zeros as u32);
        Ok(Self { units: if is_negative { -size } else { size }, scale: scale.max(0) as u8 })
    }

    /// The digits before the point and after it.
    fn parts(self) -> (String, String) {
        let scale = usize::from(self.scale);
        let mut whole = format!("{:0width$}", self.units.unsigned_abs(), width = scale + 1);
        let fraction = whole.split_off(whole.len() - scale);
        (whole, fraction)
    }

    pub fn write_binary(self, out: &mut Vec<u8>) {
        let (whole, fraction) = self.parts();
        let (whole_width, fraction_width) = (whole.len().next_multiple_of(4), fraction.len().next_multiple_of(4));
        let digits = format!("{whole:0>whole_width$}{fraction:0<fraction_width$}");
        let group = |four: &[u8]| four.iter().fold(0, |group, digit| group * 10 + u16::from(digit - b'0'));
        let mut groups: Vec<u16> = digits.as_bytes().chunks(4).map(group).collect();
        while groups.pop_if(|last| *last == 0).is_some() {}
        let leading_zeros = groups.iter().take_while(|&&group| group == 0).count();
        let groups = &groups[leading_zeros..];
        let weight = if groups.is_empty() { 0 } else { (whole_width / 4) as i16 - 1 - leading_zeros as i16 };
        let sign = if self.units < 0 { NEGATIVE } else { 0 };
        let head = [groups.len() as u16, weight as u16, sign, self.scale.into()];
        out.extend(head.iter().chain(groups).flat_map(|word| word.to_be_bytes()));
    }

    /// `None` if the bytes are malformed.
    pub fn from_binary(bytes: &[u8]) -> Option<Result<Self>> {
        let (words, []) = bytes.as_chunks() else { return None };
        let words: Vec<u16> = words.iter().map(|&word| u16::from_be_bytes(word)).collect();
        let (&[count, weight, sign, scale], groups) = words.split_first_chunk()?;
        if groups.len() != usize::from(count) || groups.iter().any(|&group| group > 9999) {
            return None;
        }
        if sign != 0 && sign != NEGATIVE {
            return Some(Err(too_long()));
        }
        let mut digits: String = groups.iter().map(|group| format!("{group:04}")).collect();
        let mut places = 4 * (i64::from(count) - 1 - i64::from(weight as i16));
        while places > i64::from(scale) && digits.ends_with('0') {
            digits.pop();
            places -= 1;
        }
        let missing = (i64::from(scale).min(MAX_DIGITS as i64) - places).clamp(0, 2 * MAX_DIGITS as i64);
        digits.extend(std::iter::repeat_n('0', missing as usize));
        Some(Self::of_digits(&digits, places + missing, sign == NEGATIVE))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (whole, fraction) = self.parts();
        let sign = if self.units < 0 { "-" } else { "" };
        let point = if fraction.is_empty() { "" } else { "." };
        write!(f, "{sign}{whole}{point}{fraction}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn binary(decimal: Decimal) -> Vec<u8> {
        let mut bytes = Vec::new();
        decimal.write_binary(&mut bytes);
        bytes
    }

    #[test]
    fn every_length_and_scale_comes_back_from_both_forms() {
        for scale in 0..=38 {
            for length in 0..=38 {
                let nines = 10_i128.pow(length) - 1;
                for units in [nines, -nines, (nines + 1) / 10, nines / 7] {
                    let decimal = Decimal { units, scale };
                    assert_eq!(Decimal::parse(&decimal.to_string()).unwrap().unwrap(), decimal);
                    assert_eq!(Decimal::from_binary(&binary(decimal)).unwrap().unwrap(), decimal);
                }
            }
        }
    }

    #[test]
    fn the_binary_form_is_that_of_postgres() {
        let of = |text| binary(Decimal::parse(text).unwrap().unwrap());
        assert_eq!(of("-12345.60"), [0, 3, 0, 1, 0x40, 0, 0, 2, 0, 1, 0x09, 0x29, 0x17, 0x70]);
        assert_eq!(of("0.00001"), [0, 1, 0xff, 0xfe, 0, 0, 0, 5, 0x03, 0xe8]);
        assert_eq!(of("0.00"), [0, 0, 0, 0, 0, 0, 0, 2]);
    }

    #[test]
    fn digits_that_do_not_fit_are_refused_and_never_rounded() {
        for text in ["1e38", "1e-39", "1e2000000000", &"1".repeat(39), &format!("0.{}", "3".repeat(39))] {
            assert!(Decimal::parse(text).unwrap().is_err(), "{text}");
        }
        assert_eq!(Decimal::parse("1.5E3").unwrap().unwrap().to_string(), "1500");
        assert!(["", ".", "1.2.3", "--1", "1e", "NaN"].iter().all(|text| Decimal::parse(text).is_none()));
    }
}
