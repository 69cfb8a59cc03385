//! What a sheet says about its cells besides their values.

use std::sync::Arc;

use crate::{names::listed, value::number};

/// Currencies that number formats show, besides those that are read in text.
const MORE_CURRENCIES: &str = "aed ars bdt bgn bhd clp cop dzd egp ft ghs hkd hrk huf idr ils isk jod kes krw kwd kzt \
    lei lkr mad myr ngn omr pen php pkr qar rm rmb ron rp rs rsd rub sar sgd thb tnd try twd tzs uah ugx vnd xaf xof";
/// Signs that stand for another currency in each country.
const SHARED_SIGNS: [&str; 4] = ["$", "kr", "kr.", "¥"];
const SIDES: [&str; 2] = ["Dr", "Cr"];

/// A cell's row and column, from 0.
pub(super) type Position = (u32, u32);

/// A number whose format shows a currency, or a side of the account.
pub(super) struct MarkedNumber<'a> {
    pub line: u64,
    pub column: usize,
    pub unit: &'a str,
}

#[derive(Default)]
pub(super) struct SheetMarks {
    /// The formulas that have no saved result.
    pub(super) uncalculated: Vec<Position>,
    /// The currency, or the side of the account, that each number's format shows.
    units: Vec<(Position, Arc<str>)>,
}

impl SheetMarks {
    pub(super) fn add_unit(&mut self, at: Position, unit: &str) {
        let same = self.units.last().map(|(_, last)| last).filter(|last| ***last == *unit);
        self.units.push((at, same.cloned().unwrap_or_else(|| unit.into())));
    }

    /// The line and column of each formula that has no saved result.
    pub fn uncalculated(&self) -> impl Iterator<Item = (u64, usize)> {
        self.uncalculated.iter().map(|&(row, column)| (u64::from(row) + 1, column as usize))
    }

    /// The numbers whose formats show a currency.
    pub fn currencies(&self) -> impl Iterator<Item = MarkedNumber<'_>> {
        self.numbers().filter(|number| !SIDES.contains(&number.unit))
    }

    /// The numbers whose formats show Dr or Cr whatever their sign.
    pub fn sides(&self) -> impl Iterator<Item = MarkedNumber<'_>> {
        self.numbers().filter(|number| SIDES.contains(&number.unit))
    }

    fn numbers(&self) -> impl Iterator<Item = MarkedNumber<'_>> {
        self.units.iter().map(|((row, column), unit)| MarkedNumber {
            line: u64::from(*row) + 1,
            column: *column as usize,
            unit,
        })
    }
}

/// The currency in a number format such as `[$€-2] #,##0.00` or `"£"#,##0`, or the side in `0.00" Dr"`.
pub(super) fn unit_of_format(code: &str) -> Option<String> {
    let unescaped = code.replace('\\', "");
    let shows = |side: &&str| unescaped.split(|c: char| !c.is_alphabetic()).any(|word| word.eq_ignore_ascii_case(side));
    // A format that shows both takes the side from the number's sign.
    if let [side] = SIDES.into_iter().filter(shows).collect::<Vec<_>>()[..]
        && !code.contains(';')
    {
        return Some(side.to_owned());
    }
    let mut shown = String::new();
    let mut rest = code.split(';').next()?.chars();
    while let Some(c) = rest.next() {
        match c {
            '[' => {
                // `[$-409]` names a locale and no currency.
                let inside: String = rest.by_ref().take_while(|c| *c != ']').collect();
                let tag = inside.strip_prefix('$').unwrap_or_default();
                let (sign, locale) = tag.split_once('-').unwrap_or((tag, ""));
                if SHARED_SIGNS.contains(&sign) && !["", "409", "en-US"].contains(&locale) {
                    return Some(format!("{sign} (locale {locale})"));
                } else if !sign.is_empty() {
                    return Some(sign.to_owned());
                }
            }
            // These leave the width of the next character blank, or fill the cell with it.
            '_' | '*' => _ = rest.next(),
            '"' | '\\' | '#' | '0' | '?' | ',' | '.' | '(' | ')' | '-' | '+' | ' ' | '\u{a0}' => {}
            _ => shown.push(c),
        }
    }
    let is_currency = number::without_currency(&shown).is_empty() || listed(MORE_CURRENCIES, &shown.to_lowercase());
    (!shown.is_empty() && is_currency).then_some(shown)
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
            ("#,##0.00 \"HUF\"", Some("HUF")),
            ("0 \"PCS\"", None),
            ("[$$-409]0.00", Some("$")),
            ("[$$-1009]0.00", Some("$ (locale 1009)")),
            ("0.00\" Cr\"", Some("Cr")),
            ("0.00\" Dr\";0.00\" Cr\"", None),
        ] {
            assert_eq!(super::unit_of_format(code).as_deref(), expected, "{code}");
        }
    }
}
