//! Decides whether a column holds numbers, dates, truth values or text.

use super::{
    Placed,
    intent::{Intent, Kind},
    profile::{Class, Profile},
    readings::{Readings, Spot},
};
use crate::{
    ColumnType,
    error::{IngestError, Result},
    format::DASH_FOR_ZERO,
    hint::type_hint,
    hint_value,
    names::{Role, rank},
    value::{date, number::habit},
};

/// One column across all the files that have it.
pub(super) struct Spread<'a> {
    pub parts: Vec<Placed<'a>>,
    pub merged: Profile,
}

/// A cell that keeps its column from being of some kind.
struct Misfit<'a> {
    part: Placed<'a>,
    spot: &'a Spot,
    problem: String,
    /// It is no value of that kind at all, and so could be declared a NULL.
    is_word: bool,
}

impl<'a> Spread<'a> {
    pub fn new(parts: Vec<Placed<'a>>) -> Self {
        let mut merged = Profile::default();
        for part in &parts {
            merged.merge(&part.column.profile);
        }
        Self { parts, merged }
    }

    pub fn intent(&self) -> &'a Intent {
        &self.parts[0].column.intent
    }

    /// Whether the column is money, so that a word in it must stop the load.
    pub fn is_money(&self) -> bool {
        let all = &self.merged;
        let intent = self.intent();
        let numbers = all.count(Class::Number);
        let filled = all.filled() - all.count(Class::Null) - all.count(Class::Dash);
        let has_cents = all.numbers.extents.iter().any(|extent| extent.scale == 2);
        match intent.role {
            _ if intent.is_measure => true,
            _ if intent.required.is_some_and(|kind| kind != Kind::Number) => false,
            _ if all.numbers.habits & habit::PERCENT != 0 => false,
            Role::Money(rank::AMOUNT) => numbers > 0 || all.words_with_digits * 2 >= filled,
            Role::Money(_) if all.numbers.look_like_money() => numbers * 4 >= filled,
            Role::Money(_) => numbers * 2 >= filled && all.numbers.habits & habit::CODE_LIKE == 0,
            Role::Unknown if all.numbers.currency.is_some() => numbers * 2 >= filled,
            Role::Unknown => {
                (has_cents || all.numbers.habits & !(habit::CODE_LIKE | habit::SIDES) != 0) && numbers * 3 >= filled * 2
            }
            _ => false,
        }
    }

    /// Whether a lone dash among the column's numbers is zero, as opposed to no value.
    pub fn dash_is_zero(&self) -> bool {
        let intent = self.intent();
        let inherits_zeros = intent
            .inherited
            .as_ref()
            .is_some_and(|column| column.has_habit(DASH_FOR_ZERO) && !column.data_type.is_integer());
        intent.role.is_money() || self.is_money() || inherits_zeros
    }

    /// Refuses amounts marked DR or CR whose sign is open.
    fn check_sides(&self) -> Result<()> {
        let marked =
            self.parts.iter().find_map(|part| Some(part.place(part.column.profile.numbers.marked.0.as_ref()?)));
        let Some(place) = marked else { return Ok(()) };
        let numbers = &self.merged.numbers;
        let Some(debit) = self.intent().debit else {
            let choices = "‹debit negative› if DR is money out, as on a bank statement, or ‹debit positive› if CR is";
            return Err(IngestError::Ambiguous { place, choices: choices.into() });
        };
        if numbers.has_unmarked && numbers.habits & self.intent().negative_side() == 0 {
            let problem =
                format!("would have the same sign under ‹debit {}› as the amounts with no mark", debit.word());
            return Err(IngestError::Misfit {
                place,
                problem,
                fix: "pass the other sign, or mark every amount".into(),
            });
        }
        Ok(())
    }

    /// The column's kind. `sole_figure` says that the table has no money column for certain.
    pub fn kind(&self, sole_figure: bool, warnings: &mut Vec<String>) -> Result<Kind> {
        let all = &self.merged;
        let intent = self.intent();
        let commonest = [(Kind::Number, Class::Number), (Kind::Date, Class::Date), (Kind::Boolean, Class::Boolean)]
            .map(|(kind, class)| (kind, all.count(class)))
            .into_iter()
            .max_by_key(|(_, count)| *count)
            .filter(|(_, count)| *count > 0);
        let is_money = self.is_money() && (all.filled() > 0 || intent.role != Role::Money(rank::SIDE_SUM));
        let required = intent.required.or(is_money.then_some(Kind::Number));
        let kind = match (required, commonest) {
            (Some(Kind::Text), _) => return Ok(Kind::Text),
            (Some(kind), _) => kind,
            (None, Some((kind, _))) if !self.holds_codes(kind) => kind,
            (None, None) if all.filled() == 0 && intent.role == Role::Date => Kind::Date,
            (None, _) => return Ok(Kind::Text),
        };
        let tenths = if all.numbers.look_like_money() { 6 } else { 9 };
        let nearly_all = commonest.is_some_and(|(_, count)| count * 10 >= all.filled() * tenths);
        let may_be_money =
            required.is_none() && sole_figure && nearly_all && kind == Kind::Number && intent.role == Role::Unknown;
        let Some(Misfit { part, spot, problem, is_word }) = self.misfit(kind, is_money, may_be_money) else {
            if kind == Kind::Number {
                self.check_sides()?;
            }
            self.mention(kind, warnings);
            return Ok(kind);
        };
        let place = part.place(spot);
        let name = &part.column.format.name;
        if required.is_none() && !may_be_money {
            if intent.role != Role::Code && commonest.is_some_and(|(_, count)| count * 2 >= all.filled()) {
                warnings.push(format!("{place} {problem}, so the column is text"));
            }
            return Ok(Kind::Text);
        }
        let mut fixes = vec!["correct it".to_owned()];
        let is_float = part.column.profile.first(Class::NonFinite).is_some_and(|first| first.line == spot.line);
        if kind == Kind::Number && is_float && intent.inherited.is_none() {
            fixes.push(format!("pass {} to load the column as floats", type_hint(name, "float")));
        }
        if is_word {
            fixes.push(format!("pass ‹null {}› to load it as NULL", hint_value(&spot.text)));
        }
        if intent.inherited.is_none() && !intent.is_measure {
            fixes.push(format!("pass {} to load the column as text", type_hint(name, "text")));
        }
        Err(IngestError::Misfit { place, problem, fix: fixes.join(", or ") })
    }

    /// Whether cells that parse as `kind` are really identifiers, whose spelling matters.
    fn holds_codes(&self, kind: Kind) -> bool {
        let numbers = &self.merged.numbers;
        let is_code = self.intent().role == Role::Code;
        let fractional = numbers.extents.iter().any(|extent| extent.fractional);
        match kind {
            Kind::Number if numbers.habits & habit::SIDES != 0 && (is_code || !fractional) => true,
            Kind::Number if is_code && (fractional || numbers.currency.is_some()) => true,
            Kind::Number => !fractional && (numbers.habits & habit::CODE_LIKE != 0 || numbers.beyond_i64),
            Kind::Date => is_code && self.merged.dates.short_years,
            _ => false,
        }
    }

    /// The first cell that keeps the column from being of `kind`.
    fn misfit(&self, kind: Kind, is_money: bool, may_be_money: bool) -> Option<Misfit<'a>> {
        let declared = self.intent().declared;
        let inherits_floats = self.intent().inherited.as_ref().map(|column| column.data_type.is_floating());
        let takes_floats =
            declared.map(|declared| declared == ColumnType::Float).or(inherits_floats).unwrap_or(!is_money);
        let (own, noun) = match kind {
            Kind::Number => (Class::Number, "a number"),
            Kind::Date => (Class::Date, "a date"),
            _ => (Class::Boolean, "true or false"),
        };
        let fits = |class: &Class| match class {
            Class::Null | Class::Dash => true,
            Class::NotAvailable => !is_money && !may_be_money,
            Class::NonFinite => kind == Kind::Number && takes_floats,
            class => *class == own,
        };
        self.parts.iter().find_map(|&part| {
            let profile: &'a Profile = &part.column.profile;
            let strays = Class::ALL.iter().filter(|class| !fits(class)).filter_map(|class| profile.first(*class));
            match strays.min_by_key(|spot| spot.line) {
                Some(spot) => Some(Misfit { part, spot, problem: format!("is not {noun}"), is_word: true }),
                None if kind == Kind::Date => self.clashing_date(part),
                None => self.clashing_number(part),
            }
        })
    }

    fn clashing_date(&self, part: Placed<'a>) -> Option<Misfit<'a>> {
        let dates = &part.column.profile.dates;
        if dates.possible_orders().is_empty() {
            return Some(Misfit::between(part, &dates.orders));
        }
        let others_have_zones = self.merged.dates.zoned.0.is_some();
        if !others_have_zones {
            return None;
        }
        let spot = dates.unzoned.0.as_ref()?;
        Some(Misfit { part, spot, problem: "has no time zone, though others do".to_owned(), is_word: false })
    }

    fn clashing_number(&self, part: Placed<'a>) -> Option<Misfit<'a>> {
        let numbers = &part.column.profile.numbers;
        if numbers.possible_marks().is_empty() {
            return Some(Misfit::between(part, &numbers.marks));
        }
        if self.intent().declared.is_some() {
            return None;
        }
        let (_, first) = numbers.currency.as_ref()?;
        let spot = numbers.other_currency.0.as_ref()?;
        let problem = format!("is in another currency than {:?} on line {}", first.text, first.line);
        Some(Misfit { part, spot, problem, is_word: false })
    }

    /// Points out what a reader of the receipt would not expect of a column that fits its kind.
    fn mention(&self, kind: Kind, warnings: &mut Vec<String>) {
        let first = |class| self.parts.iter().find_map(|part| Some(part.place(part.column.profile.first(class)?)));
        if let Some(place) = first(Class::NotAvailable) {
            warnings.push(format!(
                "{place} and its like were loaded as NULL ({} in all)",
                self.merged.count(Class::NotAvailable)
            ));
        }
        let serials =
            kind == Kind::Number && self.intent().expects_dates() && self.merged.numbers.extents[0].whole == 5;
        if serials
            && let Some(place) = first(Class::Number)
            && date::serial(&place.found).is_some()
        {
            let hint = type_hint(&place.name, "date");
            warnings.push(format!("{place} was loaded as a number; if it is a spreadsheet's date, pass {hint}"));
        }
    }
}

impl<'a> Misfit<'a> {
    /// The later of two cells that between them rule out the first two readings. Every reading must be ruled out.
    fn between(part: Placed<'a>, readings: &'a Readings) -> Self {
        let mut against: Vec<&Spot> = (0..2).filter_map(|reading| readings.against(reading)).collect();
        against.sort_by_key(|spot| spot.line);
        let problem = format!("is not written the same way as {:?} on line {}", against[0].text, against[0].line);
        Self { part, spot: against[1], problem, is_word: false }
    }
}
