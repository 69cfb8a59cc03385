//! Amounts and their sums, and whether a row's amounts are those sums.

use crate::{DecimalMark, value::number::Number};

/// Sums are kept in units of `10^-SCALE`.
const SCALE: i32 = 12;
/// Rows of one pattern add up by chance if this many do not for each one that does.
pub(super) const CHANCE: usize = 20;

/// Whether an amount has so many digits that other amounts seldom add up to it by chance.
pub(super) fn is_distinctive(units: i128) -> bool {
    units.unsigned_abs().to_string().trim_end_matches('0').len() >= 4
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
        let sign = if self.units < 0 { "-" } else { "" };
        let point = if decimals.is_empty() { "" } else { "." };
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

    /// The sum of the first column in which a row has an amount, as a plain decimal.
    pub fn text_of(&self, stated: &[Option<Amount>]) -> String {
        stated.iter().zip(&self.amounts).find_map(|(stated, sum)| Some(sum.text((*stated)?))).unwrap_or_default()
    }

    /// Whether a row's first amount other than zero is the sum of its column.
    pub fn fit(&self, stated: &[Option<Amount>]) -> bool {
        let mut given = stated.iter().enumerate().filter_map(|(column, amount)| Some((column, (*amount)?)));
        given.find(|(_, amount)| amount.units != 0).is_some_and(|(column, amount)| self.agree(column, amount))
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
