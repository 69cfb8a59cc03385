//! Numbers without false digits.

use std::fmt::Display;
use std::time::Duration;

/// A number with commas between its thousands.
pub fn grouped(number: impl Display) -> String {
    let mut text = number.to_string();
    let start = usize::from(text.starts_with('-'));
    let whole = text[start..].find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len() - start);
    for from_end in (3..whole).step_by(3) {
        text.insert(start + whole - from_end, ',');
    }
    text
}

/// A count with its noun, such as `1 row` or `2,000 rows`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = grouped(count);
    let ending = if count == "1" { "" } else { "s" };
    format!("{count} {noun}{ending}")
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_set_apart() {
        assert_eq!([grouped(-100), grouped(-1000), grouped("1234567.8912")], ["-100", "-1,000", "1,234,567.8912"]);
    }
}
