//! A summary of all the cells of a column, from which its type and format follow.

use super::{
    intent::{Intent, Kind},
    readings::{First, Readings, Spot},
    rows::Row,
};
use crate::{
    DateOrder, DecimalMark,
    value::{
        self,
        date::{self, Moment},
        number::{self, Number, habit},
        short::Short,
    },
};

/// After this many more words than values, a column that is not named as money is plainly text.
const PLAINLY_TEXT: u64 = 100;

/// A profile remembers the classes of 2^this of its latest cells.
const SEEN_BITS: u32 = 7;

/// The days on either side of 1970 that 64 bits of nanoseconds reach in any zone.
const NANOSECOND_DAYS: i32 = 106_749;

/// What a cell that is not empty can be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Number,
    Date,
    Boolean,
    Dash,
    Null,
    NotAvailable,
    NonFinite,
    Word,
}

impl Class {
    pub const ALL: [Self; 8] = [
        Self::Number,
        Self::Date,
        Self::Boolean,
        Self::Dash,
        Self::Null,
        Self::NotAvailable,
        Self::NonFinite,
        Self::Word,
    ];
}

#[derive(Clone, Default)]
pub(super) struct Profile {
    counts: [u64; 8],
    firsts: [First; 8],
    pub words_with_digits: u64,
    pub numbers: Numbers,
    pub dates: Dates,
}

#[derive(Clone, Default)]
pub(super) struct Numbers {
    pub marks: Readings,
    /// The extent of the values under each decimal mark.
    pub extents: [Extent; 2],
    pub habits: u8,
    /// The first currency seen, and the first cell that has another.
    pub currency: Option<(String, Spot)>,
    pub other_currency: First,
    pub beyond_i64: bool,
    /// The first amount that is marked DR or CR, and whether a positive one is not.
    pub marked: First,
    pub has_unmarked: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    /// The most digits before the decimal mark, and after it.
    pub whole: i32,
    pub scale: i32,
    /// Some value is not a whole number.
    pub fractional: bool,
    /// Not all the values have as many decimals.
    pub ragged: bool,
}

#[derive(Clone, Default)]
pub(super) struct Dates {
    pub orders: Readings,
    pub zoned: First,
    pub unzoned: First,
    pub timed: First,
    pub nanoseconds: bool,
    /// The first time other than midnight.
    pub past_midnight: First,
    /// Some year is beyond the reach of 64 bits of nanoseconds.
    pub far_years: bool,
    pub short_years: bool,
    /// Some date is like `17-05-21`, where the year could well come first.
    pub dashed_short_years: bool,
}

impl Extent {
    pub fn union(self, other: Self) -> Self {
        let differ = self.scale != other.scale && self.whole + self.scale > 0 && other.whole + other.scale > 0;
        Self {
            whole: self.whole.max(other.whole),
            scale: self.scale.max(other.scale),
            fractional: self.fractional || other.fractional,
            ragged: self.ragged || other.ragged || differ,
        }
    }
}

impl Profile {
    pub fn count(&self, class: Class) -> u64 {
        self.counts[class as usize]
    }

    pub fn first(&self, class: Class) -> Option<&Spot> {
        self.firsts[class as usize].0.as_ref()
    }

    pub fn filled(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Whether so many cells are words that no others could make the column anything but text.
    pub fn is_plainly_text(&self, intent: &Intent) -> bool {
        match intent.required {
            Some(kind) => kind == Kind::Text && self.filled() > 0,
            None => !intent.role.is_money() && self.count(Class::Word) * 2 > self.filled() + PLAINLY_TEXT,
        }
    }

    /// Takes note of one column of `rows`.
    pub fn see(&mut self, rows: &[Row<'_>], column: usize, intent: &Intent, null_words: &[String]) {
        if self.is_plainly_text(intent) {
            return;
        }
        let expects_dates = intent.expects_dates();
        // A cell, or a number of some shape, says nothing new when it comes again.
        let mut seen = [(Short::default(), Class::Word); 1 << SEEN_BITS];
        let by_shape = !expects_dates && null_words.is_empty();
        for row in rows {
            let short = row.short(column);
            if short.is_some_and(Short::is_empty) {
                continue;
            }
            let key = short.map(|short| short.number().filter(|_| by_shape).map_or(short, |number| number.shape()));
            if let Some(key) = key
                && let (known, class) = seen[key.slot(SEEN_BITS)]
                && known == key
            {
                self.counts[class as usize] += 1;
                continue;
            }
            if let Some(class) = self.see_cell(*row, column, intent, null_words)
                && let Some(key) = key.filter(|_| class != Class::Word)
            {
                seen[key.slot(SEEN_BITS)] = (key, class);
            }
        }
    }

    #[inline(never)]
    fn see_cell(&mut self, row: Row<'_>, column: usize, intent: &Intent, null_words: &[String]) -> Option<Class> {
        let cell = row.cell(column);
        if cell.is_empty() || null_words.iter().any(|word| word == cell) {
            return None;
        }
        // No cell is both a number and a date, so try first what the column has held so far.
        let early_date = match intent.expects_dates() {
            true => intent.date(cell),
            false if self.count(Class::Date) > 0 => date::parse(cell),
            false => None,
        };
        let class = if let Some(moment) = early_date {
            self.dates.see(&moment, row.line, cell)
        } else if let Some(number) = intent.number(cell, row.is_native(column)) {
            self.numbers.see(&number, row.line, cell)
        } else {
            self.see_other(row.line, cell)
        };
        self.counts[class as usize] += 1;
        self.firsts[class as usize].see(row.line, cell);
        Some(class)
    }

    fn see_other(&mut self, line: u64, cell: &str) -> Class {
        match date::parse(cell) {
            Some(moment) => self.dates.see(&moment, line, cell),
            None if value::boolean(cell).is_some() => Class::Boolean,
            None if value::is_null(cell) => Class::Null,
            None if value::is_not_available(cell) => Class::NotAvailable,
            None if value::is_dash(cell) => Class::Dash,
            None if value::non_finite(cell).is_some() => Class::NonFinite,
            None => {
                self.words_with_digits += u64::from(cell.contains(char::is_numeric));
                Class::Word
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for class in 0..self.counts.len() {
            self.counts[class] += other.counts[class];
            self.firsts[class].merge(&other.firsts[class]);
        }
        self.words_with_digits += other.words_with_digits;
        self.numbers.merge(&other.numbers);
        self.dates.merge(&other.dates);
    }
}

impl Numbers {
    #[inline]
    fn see(&mut self, number: &Number, line: u64, cell: &str) -> Class {
        self.marks.see(number.scales, line, cell);
        for &mark in DecimalMark::ALL {
            let Some(scale) = number.scales[mark as usize] else { continue };
            let extent = &mut self.extents[mark as usize];
            extent.ragged |= extent.scale != scale && extent.whole + extent.scale > 0;
            extent.whole = extent.whole.max(number.width - scale);
            extent.scale = extent.scale.max(scale);
            extent.fractional = extent.fractional || scale > 0 && number.scaled(mark, 0).is_none();
            if number.width - scale > 18 {
                self.beyond_i64 |= number.scaled(mark, 0).is_none_or(|whole| i64::try_from(whole).is_err());
            }
        }
        self.habits |= number.habits;
        if let Some(currency) = number.currency {
            self.see_currency(number::currency_name(currency), || Spot { line, text: cell.to_owned() });
        }
        if number.habits & habit::SIDES != 0 {
            self.marked.see(line, cell);
        } else {
            self.has_unmarked |= number.digits > 0;
        }
        Class::Number
    }

    pub fn see_currency(&mut self, name: &str, spot: impl Fn() -> Spot) {
        let sign = number::currency_sign(name);
        let (first_sign, _) = self.currency.get_or_insert_with(|| (sign.to_owned(), spot()));
        if first_sign != sign {
            self.other_currency.merge(&First(Some(spot())));
        }
    }

    fn merge(&mut self, other: &Self) {
        self.marks.merge(&other.marks);
        self.extents = [0, 1].map(|mark| self.extents[mark].union(other.extents[mark]));
        self.habits |= other.habits;
        self.beyond_i64 |= other.beyond_i64;
        self.other_currency.merge(&other.other_currency);
        self.marked.merge(&other.marked);
        self.has_unmarked |= other.has_unmarked;
        if let Some((currency, spot)) = &other.currency {
            self.see_currency(currency, || spot.clone());
        }
    }

    /// The decimal marks that every cell allows, as places in [`DecimalMark::ALL`].
    pub fn possible_marks(&self) -> Vec<usize> {
        self.marks.possible(DecimalMark::ALL.len())
    }

    /// Whether the numbers have decimals, thousands separators, a currency or an accountant's minus.
    pub fn look_like_money(&self) -> bool {
        self.currency.is_some() || self.habits & !habit::CODE_LIKE != 0 || self.extents.iter().any(|e| e.scale > 0)
    }
}

impl Dates {
    /// The orders that every cell allows, as places in [`DateOrder::ALL`].
    pub fn possible_orders(&self) -> Vec<usize> {
        self.orders.possible(DateOrder::ALL.len())
    }

    #[inline]
    fn see(&mut self, moment: &Moment, line: u64, cell: &str) -> Class {
        self.orders.see(moment.days, line, cell);
        if moment.zoned { &mut self.zoned } else { &mut self.unzoned }.see(line, cell);
        if let Some(time) = moment.time {
            self.timed.see(line, cell);
            self.nanoseconds |= time % 1000 != 0;
            if time != 0 {
                self.past_midnight.see(line, cell);
            }
        }
        self.far_years |= moment.days.iter().flatten().any(|day| day.abs() > NANOSECOND_DAYS);
        self.short_years |= moment.short_year.is_some();
        self.dashed_short_years |= moment.short_year == Some('-');
        Class::Date
    }

    fn merge(&mut self, other: &Self) {
        self.orders.merge(&other.orders);
        self.zoned.merge(&other.zoned);
        self.unzoned.merge(&other.unzoned);
        self.timed.merge(&other.timed);
        self.past_midnight.merge(&other.past_midnight);
        self.nanoseconds |= other.nanoseconds;
        self.far_years |= other.far_years;
        self.short_years |= other.short_years;
        self.dashed_short_years |= other.dashed_short_years;
    }
}
