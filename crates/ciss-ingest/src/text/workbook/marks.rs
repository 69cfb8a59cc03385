//! What a sheet says about its cells besides their values.

use std::sync::Arc;

use crate::value::number;

/// A cell's row and column, from 0.
pub(super) type Position = (u32, u32);

#[derive(Default)]
pub(in crate::text) struct Marks {
    /// The formulas that have no saved result.
    pub(super) uncalculated: Vec<Position>,
    currencies: Vec<(Position, Arc<str>)>,
}

impl Marks {
    pub(super) fn add_currency(&mut self, at: Position, currency: &str) {
        let same = self.currencies.last().map(|(_, last)| last).filter(|last| ***last == *currency);
        self.currencies.push((at, same.cloned().unwrap_or_else(|| currency.into())));
    }

    /// The line and column of each formula that has no saved result.
    pub fn uncalculated(&self) -> impl Iterator<Item = (u64, usize)> {
        self.uncalculated.iter().map(|&(row, column)| (u64::from(row) + 1, column as usize))
    }

    /// The line, column and currency of each number whose format shows one.
    pub fn currencies(&self) -> impl Iterator<Item = (u64, usize, &str)> {
        self.currencies.iter().map(|((row, column), currency)| (u64::from(*row) + 1, *column as usize, &**currency))
    }
}

/// The currency in a number format such as `[$€-2] #,##0.00` or `"£"#,##0`.
pub(super) fn currency_of_format(code: &str) -> Option<String> {
    let mut shown = String::new();
    let mut rest = code.split(';').next()?.chars();
    while let Some(c) = rest.next() {
        match c {
            '[' => {
                // `[$-409]` names a locale and no currency.
                let inside: String = rest.by_ref().take_while(|c| *c != ']').collect();
                let sign = inside.strip_prefix('$').and_then(|tag| tag.split('-').next());
                if let Some(sign) = sign.filter(|sign| !sign.is_empty()) {
                    return Some(sign.to_owned());
                }
            }
            // These leave the width of the next character blank, or fill the cell with it.
            '_' | '*' => _ = rest.next(),
            '"' | '\\' | '#' | '0' | '?' | ',' | '.' | '(' | ')' | '-' | '+' | ' ' | '\u{a0}' => {}
            _ => shown.push(c),
        }
    }
    (!shown.is_empty() && number::without_currency(&shown).is_empty()).then_some(shown)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_currency_is_told_from_a_locale_a_colour_and_padding() {
        for (code, expected) in [
            ("[$€-2] #,##0.00", Some("€")),
            ("#,##0.00\\ [$lei-418]", Some("lei")),
            ("_-\"£\"* #,##0.00_-;\\-\"£\"* #,##0.00_-", Some("£")),
            ("[Red]#,##0.00 \"EUR\"", Some("EUR")),
            ("#,##0.00\\ _€", None),
            ("[$-409]0.00", None),
            ("General", None),
        ] {
            assert_eq!(super::currency_of_format(code).as_deref(), expected, "{code}");
        }
    }
}
