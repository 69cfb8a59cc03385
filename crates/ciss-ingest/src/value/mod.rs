//! Parsers for single cells. Each returns every reading that a cell allows, and leaves the choice to its column.

pub(crate) mod date;
pub(crate) mod number;
pub(crate) mod short;

/// A dash on its own, which accountants write for zero.
pub(crate) fn is_dash(text: &str) -> bool {
    let bare = number::without_currency(text.strip_prefix('\'').unwrap_or(text));
    matches!(bare, "-" | "--" | "–" | "—" | "−" | ".-" | ",-")
}

/// The words that databases export for NULL.
pub(crate) fn is_null(text: &str) -> bool {
    text == r"\N" || text.eq_ignore_ascii_case("null")
}

/// The words that people write for "no value". In a money column they could hide an amount.
pub(crate) fn is_not_available(text: &str) -> bool {
    ["na", "n/a", "#n/a", "none", "nat"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

pub(crate) fn boolean(text: &str) -> Option<bool> {
    [false, true].into_iter().find(|value| text.eq_ignore_ascii_case(if *value { "true" } else { "false" }))
}

/// NaN or an infinity.
pub(crate) fn non_finite(text: &str) -> Option<f64> {
    if text.ends_with(['n', 'N', 'f', 'F', 'y', 'Y']) { text.parse().ok() } else { None }
}

/// Whether the cell is a number or a date, as opposed to a word.
pub(crate) fn is_value(text: &str) -> bool {
    number::parse(text).is_some() || date::parse(text).is_some()
}
