//! Numbers without false digits.

use std::fmt::Display;
use std::time::Duration;

use ciss::Estimate;

/// A number with commas between its thousands.
pub fn grouped(number: impl Display) -> String {
    let mut text = number.to_string();
    let start = usize::from(text.starts_with('-'));
    let whole = text[start..].find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len() - start);
    (3..whole).step_by(3).for_each(|from_end| text.insert(start + whole - from_end, ','));
    text
}

/// A time to two or three digits.
pub fn duration(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..0.01 => format!("{:.2} ms", seconds * 1e3),
        seconds @ ..1.0 => format!("{:.0} ms", seconds * 1e3),
        seconds => format!("{seconds:.1} s"),
    }
}

pub fn bytes(count: u64) -> String {
    let power = (count.max(1).ilog10() / 3).clamp(1, 4);
    format!("{:.1} {}", count as f64 / 1e3f64.powi(power as i32), ["kB", "MB", "GB", "TB"][power as usize - 1])
}

/// A share as a percentage, to two digits if it is small.
pub fn percent(share: f64) -> String {
    let places = if share > 0.0 { (-1.0 - share.log10().floor()).clamp(0.0, 10.0) } else { 0.0 };
    format!("{:.*}%", places as usize, 100.0 * share)
}

/// An estimate to the place of its margin's second digit, and no finer than `places` decimals. The margin is rounded
/// up, so that what is shown holds the whole interval.
pub fn plus_minus(Estimate { value, low, high }: Estimate, places: Option<i32>) -> Option<String> {
    let margin = (value - low).max(high - value);
    if !(margin.is_finite() && value.is_finite()) {
        return None;
    }
    let finest = places.map_or_else(|| value.abs().max(1e-290).log10().floor() as i32 - 14, |places| -places);
    let power = if margin > 0.0 { margin.log10().floor() as i32 - 1 } else { finest }.max(finest);
    let step = 10f64.powi(power);
    let shown = (value / step).round();
    let margin = ((shown - low / step).max(high / step - shown) - 1e-9).ceil();
    let text = |steps: f64| match power {
        ..0 => grouped(format!("{:.*}", power.unsigned_abs() as usize, steps * step + 0.0)),
        _ if steps == 0.0 => "0".to_owned(),
        _ => grouped(format!("{steps:.0}{}", "0".repeat(power as usize))),
    };
    Some(format!("{} ± {}", text(shown), text(margin.abs())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_shows_only_the_digits_that_its_margin_allows() {
        let show = |value, low, high, places| plus_minus(Estimate { value, low, high }, places).unwrap();
        assert_eq!(show(1_204_311_872.55, 1_194_502_113.10, 1_214_080_455.91, Some(2)), "1,204,300,000 ± 9,800,000");
        assert_eq!(show(-0.68149, -0.6871, -0.6760, None), "-0.6815 ± 0.0056");
        assert_eq!(show(101.0, 100.0, 102.0, Some(0)), "101 ± 1");
        assert_eq!([grouped(-100), grouped(-1000), grouped("1234567.8912")], ["-100", "-1,000", "1,234,567.8912"]);
    }
}
