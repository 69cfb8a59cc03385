//! The evidence that a row is a total: what it is called, and whether the rows above add up to it.

use crate::{
    DecimalMark,
    names::listed,
    value::{date::month_named, number::Number},
};

const TOTAL_WORDS: &str = "total totals subtotal subtotals totaal totale totales totalt totaux sum summe somme suma \
    summa gesamt gesamtsumme gesamtbetrag gesamtergebnis insgesamt zwischensumme";
/// Words that go with those without naming anyone.
const COMPANIONS: &str = "grand sub sous net overall general général générale geral of for the all to over above \
    amount value spend expenditure expenses payments paid cost costs income month period year page report k";
/// Sums are kept in units of `10^-SCALE`.
const SCALE: i32 = 12;

/// How a cell says "total", the most convincing first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Label {
    /// `Total`, `Grand total 2020`.
    Plain,
    /// `Travel Total`, as spreadsheets name a subtotal.
    Trailing,
    /// `Total travel`, but also `Total Gas & Power`.
    Leading,
}

impl Label {
    /// A quick test that every label passes and few other cells do.
    #[inline]
    pub fn is_possible(cell: &str) -> bool {
        const FIRST: [&[u8; 4]; 14] = [
            b"tota", b"subt", b"sub-", b"sub ", b"summ", b"suma", b"sum ", b"sum:", b"somm", b"sous", b"gran", b"gesa",
            b"insg", b"zwis",
        ];
        const LAST: [&[u8; 4]; 4] = [b"otal", b"tals", b"tal:", b"umme"];
        let bytes = cell.as_bytes();
        let (Some(first), Some(last)) = (bytes.first_chunk::<4>(), bytes.last_chunk::<4>()) else {
            return cell.eq_ignore_ascii_case("sum");
        };
        let lower = |four: &[u8; 4]| u32::from_le_bytes(*four) | 0x2020_2020;
        let among =
            |four, list: &[&[u8; 4]]| list.iter().fold(false, |found, entry| found | (lower(entry) == lower(four)));
        // Some reports decorate their labels, as in `** Total **`.
        among(first, &FIRST) | among(last, &LAST) | matches!(first, [b'*' | b'=', ..] | [b'-', b'-' | b' ', ..])
    }

    pub fn of(cell: &str) -> Option<Self> {
        if !Self::is_possible(cell) {
            return None;
        }
        let lower = cell.to_lowercase();
        let words = || lower.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        let is_total = |word: &str| listed(TOTAL_WORDS, word);
        if !words().any(is_total) {
            None
        } else if words().all(|word| is_total(word) || listed(COMPANIONS, word) || month_named(word).is_some()) {
            Some(Self::Plain)
        } else if words().next_back().is_some_and(is_total) {
            Some(Self::Trailing)
        } else {
            words().take(2).any(is_total).then_some(Self::Leading)
        }
    }
}

/// An amount in units of `10^-SCALE`, and the decimals that it was written with.
#[derive(Clone, Copy, Default)]
pub(super) struct Amount {
    pub units: i128,
    scale: i32,
}

impl Amount {
    pub fn of(number: &Number, mark: DecimalMark) -> Option<Self> {
        let mark = [mark, DecimalMark::Point, DecimalMark::Comma]
            .into_iter()
            .find(|m| number.scales[*m as usize].is_some())?;
        let units =
            number.scaled(mark, SCALE).or_else(|| Some((number.float(mark)? * 10f64.powi(SCALE)).round() as i128))?;
        Some(Self { units, scale: number.scales[mark as usize]?.clamp(0, SCALE) })
    }

    fn plus(self, other: Self) -> Self {
        Self { units: self.units.saturating_add(other.units), scale: self.scale.max(other.scale) }
    }

    /// The amount as a plain decimal, with at least the decimals of `like`.
    pub fn text(self, like: Self) -> String {
        let digits = format!("{:01$}", self.units.unsigned_abs(), SCALE as usize + 1);
        let (whole, decimals) = digits.split_at(digits.len() - SCALE as usize);
        let decimals = &decimals[..self.scale.max(like.scale) as usize];
        let (sign, point) = (if self.units < 0 { "-" } else { "" }, if decimals.is_empty() { "" } else { "." });
        format!("{sign}{whole}{point}{decimals}")
    }
}

/// The sum of each amount column over some rows.
#[derive(Clone)]
pub(super) struct Sums {
    pub rows: u64,
    pub amounts: Vec<Amount>,
}

impl Sums {
    pub fn add(&mut self, amounts: &[Option<Amount>]) {
        self.rows += 1;
        for (sum, amount) in self.amounts.iter_mut().zip(amounts) {
            *sum = sum.plus(amount.unwrap_or_default());
        }
    }

    pub fn since(&self, earlier: &Self) -> Self {
        let less = |(now, then): (&Amount, &Amount)| now.plus(Amount { units: then.units.saturating_neg(), scale: 0 });
        Self { rows: self.rows - earlier.rows, amounts: self.amounts.iter().zip(&earlier.amounts).map(less).collect() }
    }

    /// Whether a row's amounts are these sums: any of them if it is `labelled` a total, and otherwise the main one.
    pub fn fit(&self, stated: &[Option<Amount>], labelled: bool) -> bool {
        let given = || stated.iter().enumerate().filter_map(|(column, amount)| Some((column, (*amount)?)));
        let agrees = |(column, amount)| self.agree(column, amount);
        let mut nonzero = given().filter(|(_, amount)| amount.units != 0).peekable();
        match nonzero.peek().copied() {
            None => labelled && self.amounts.iter().all(|sum| sum.units == 0),
            Some(main) => agrees(main) || labelled && nonzero.any(agrees),
        }
    }

    /// Whether `stated` is the sum of a column, give or take the rounding of each row and of the total.
    pub fn agree(&self, column: usize, stated: Amount) -> bool {
        let found = self.amounts[column];
        let unit = |scale: i32| 10f64.powi(SCALE - scale);
        let rows = self.rows as f64;
        // Rounding errors add up like a random walk, whose spread is 0.29 of a unit times the root of the rows.
        let rounding = unit(found.scale.min(2)) * (rows / 2.0).min(1.5 * rows.sqrt()) + unit(stated.scale) / 2.0;
        let size = (stated.units as f64).abs();
        found.units.abs_diff(stated.units) as f64 <= (rounding + size * 1e-9).min(size * 1e-3)
    }
}
