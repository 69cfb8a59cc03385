//! Short numbers for axes and tables.

const UNITS: [(f64, &str); 4] = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K")];

/// `value` to three significant digits, such as `1.25M` or `40K`.
pub fn short_number(value: f64) -> String {
    tick(value, value.abs(), value.abs() / 100.0)
}

/// A label on an axis that reaches `largest`, with the digits to tell apart values that differ by `step`.
pub(crate) fn tick(value: f64, largest: f64, step: f64) -> String {
    if value.abs() <= step * 1e-6 {
        return "0".to_owned();
    }
    let (unit, suffix) = UNITS.into_iter().find(|&(unit, _)| largest >= unit).unwrap_or((1.0, ""));
    let decimals = |unit: f64| (-(step / unit).log10().floor()).clamp(0.0, 15.0) as usize;
    if !(1e-6..1e16).contains(&largest) {
        return format!("{value:.*e}", decimals(10_f64.powf(largest.log10().floor())));
    }
    let digits = format!("{:.*}", decimals(unit), value / unit);
    let digits = if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits };
    format!("{digits}{suffix}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits() {
        let found = [0.0, 0.125, 7.0, 100.0, 40_000.0, -1_254_000.0, 3e20].map(short_number);
        assert_eq!(found, ["0", "0.125", "7", "100", "40K", "-1.25M", "3.00e20"]);
    }

    #[test]
    fn close_ticks_differ() {
        assert_eq!([1.2040e9, 1.2045e9].map(|value| tick(value, 1.21e9, 5e5)), ["1.204B", "1.2045B"]);
    }
}
