//! Chooses each column's type, decimal mark and date order from all the files, or says what is ambiguous.

use std::collections::HashMap;

use arrow::datatypes::DataType;

use super::{
    Column, Placed, TextFile,
    column_type::{date_type, loses_nanoseconds, number_type},
    intent::Kind,
    kind::Spread,
    profile::{Class, Extent, Profile},
    readings::Readings,
};
use crate::{
    ColumnFormat, DateOrder, DecimalMark, ReadOptions,
    error::{IngestError, Result, cut_to_microseconds},
    format::{CUT_TO_MICROSECONDS, DASH_FOR_ZERO, NO_VALUES, PERCENTAGES},
    names::{self, Role},
    value::{
        date,
        number::{self, habit},
    },
};

/// How one column of one file is to be read.
struct Choice {
    /// The column's place among those of all the files.
    position: usize,
    /// Its decimal mark or date order, as a place in the list of them, if that matters.
    reading: Option<usize>,
}

/// What holds for a column in every file.
struct SettledColumn {
    kind: Kind,
    data_type: DataType,
    dash_is_zero: bool,
    is_cut_to_microseconds: bool,
}

/// Sets the format of every column of `files`.
pub(crate) fn settle(files: &mut [&mut TextFile], options: &ReadOptions, warnings: &mut Vec<String>) -> Result<()> {
    let mut positions = HashMap::new();
    let mut groups: Vec<Vec<Placed>> = Vec::new();
    for file in files.iter() {
        for column in &file.columns {
            let position = *positions.entry(names::key(&column.format.name)).or_insert(groups.len());
            groups.resize_with(groups.len().max(position + 1), Vec::new);
            groups[position].push(Placed { path: &file.content.name, column });
        }
    }
    let spreads: Vec<Spread> = groups.into_iter().map(Spread::new).collect();
    let sole_figure = !spreads.iter().any(Spread::is_money);
    let kinds: Vec<Kind> = spreads.iter().map(|spread| spread.kind(sole_figure, warnings)).collect::<Result<_>>()?;

    let proven_across = |(spread, kind): (&Spread, &Kind)| agreed(spread.parts.iter().map(|part| proven(*part, *kind)));
    let across_files: Vec<_> = spreads.iter().zip(&kinds).map(proven_across).collect();
    let mut choices = Vec::new();
    let mut extents = vec![Extent::default(); spreads.len()];
    for file in files.iter() {
        let placed = |column| Placed { path: &file.content.name, column };
        let columns: Vec<_> =
            file.columns.iter().map(|column| (placed(column), positions[&names::key(&column.format.name)])).collect();
        let in_file = |kind| {
            let peers = columns.iter().filter(|(part, at)| kinds[*at] == kind && speaks_for_file(*part, kind));
            agreed(peers.map(|(part, _)| proven(*part, kind)))
        };
        let mark_in_file = in_file(Kind::Number);
        let order_in_file = in_file(Kind::Date);
        for &(part, position) in &columns {
            let kind = kinds[position];
            // The most telling come first.
            let hints = [
                if kind == Kind::Date { order_in_file } else { mark_in_file },
                part.column.intent.inherited.as_ref().and_then(|column| reading_of(column, kind)),
                across_files[position],
                agreed(options.inherited.iter().map(|column| reading_of(column, kind))),
                (kind == Kind::Number && is_sterling(part)).then_some(DecimalMark::Point as usize),
            ];
            let reading = choose(part, kind, options, hints)?;
            let extent = part.column.profile.numbers.extents[reading.unwrap_or(0).min(1)];
            extents[position] = extents[position].union(extent);
            choices.push(Choice { position, reading });
        }
    }
    let mut settled = Vec::new();
    for ((spread, kind), extent) in spreads.iter().zip(kinds).zip(extents) {
        settled.push(SettledColumn::of(spread, kind, extent)?);
    }

    refuse_doubtful_rows(files)?;
    refuse_idle_debit(files, options)?;
    for (spread, column) in spreads.iter().zip(&settled) {
        if column.is_cut_to_microseconds {
            warnings.push(cut_to_microseconds(spread.parts[0].path, &spread.parts[0].column.format.name));
        }
    }
    for (column, choice) in files.iter_mut().flat_map(|file| &mut file.columns).zip(choices) {
        settled[choice.position].apply(column, choice.reading);
    }
    Ok(())
}

impl SettledColumn {
    fn of(spread: &Spread<'_>, kind: Kind, extent: Extent) -> Result<Self> {
        let data_type = match kind {
            Kind::Text => DataType::Utf8,
            Kind::Boolean => DataType::Boolean,
            Kind::Number => number_type(spread, extent)?,
            Kind::Date => date_type(spread)?,
        };
        let is_cut_to_microseconds = kind == Kind::Date && loses_nanoseconds(spread);
        Ok(Self { kind, data_type, dash_is_zero: spread.dash_is_zero(), is_cut_to_microseconds })
    }

    fn apply(&self, column: &mut Column, reading: Option<usize>) {
        column.dash_is_zero = self.dash_is_zero;
        let format = &mut column.format;
        format.data_type = self.data_type.clone();
        format.habits = habits(&column.profile, self.kind, self.dash_is_zero);
        if self.is_cut_to_microseconds {
            format.habits.push(CUT_TO_MICROSECONDS.to_owned());
        }
        match self.kind {
            Kind::Number => {
                format.decimal_mark = reading.map(|mark| DecimalMark::ALL[mark]);
                let has_sides = column.profile.numbers.marked.0.is_some();
                format.debit = if has_sides { column.intent.debit } else { None };
            }
            Kind::Date => format.date_order = reading.map(|order| DateOrder::ALL[order]),
            Kind::Text if column.profile.filled() == 0 && column.intent.required.is_none() => {
                format.habits.push(NO_VALUES.to_owned());
            }
            _ => {}
        }
    }
}

fn refuse_doubtful_rows(files: &[&mut TextFile]) -> Result<()> {
    for file in files {
        if let Some(row) = &file.doubtful_row {
            return Err(IngestError::line(&file.content.name, row.line, &row.problem));
        }
    }
    Ok(())
}

fn refuse_idle_debit(files: &[&mut TextFile], options: &ReadOptions) -> Result<()> {
    let has_sides = files.iter().flat_map(|file| &file.columns).any(|column| column.profile.numbers.marked.0.is_some());
    if options.debit.is_some() && options.inherited.is_empty() && !has_sides {
        let problem = "‹debit› has no effect, because no amount has DR or CR in its own cell; drop it, \
                       and if another column gives the side, apply it in the query";
        return Err(IngestError::Option(problem.into()));
    }
    Ok(())
}

/// A column's evidence, and the readings that it leaves open.
fn open_readings(profile: &Profile, kind: Kind) -> (&Readings, Vec<usize>) {
    if kind != Kind::Date {
        return (&profile.numbers.marks, profile.numbers.possible_marks());
    }
    let mut orders = profile.dates.possible_orders();
    // Nobody who writes 17/05/21 is expected to mean the year 2017, though with dashes they might.
    if orders.len() > 1 && profile.dates.short_years && !profile.dates.dashed_short_years {
        orders.retain(|order| *order != DateOrder::Ymd as usize);
    }
    (&profile.dates.orders, orders)
}

fn proven(part: Placed<'_>, kind: Kind) -> Option<usize> {
    if let [only] = open_readings(&part.column.profile, kind).1[..] { Some(only) } else { None }
}

/// Whether a column's way of writing is good evidence for its neighbours. A section number such as 1.2 is not.
fn speaks_for_file(part: Placed<'_>, kind: Kind) -> bool {
    let numbers = &part.column.profile.numbers;
    let role = part.column.intent.role;
    let clear = numbers.habits & habit::GROUPED != 0 || numbers.extents.iter().any(|extent| extent.scale >= 2);
    kind == Kind::Date || role.is_money() || clear && role != Role::Code
}

/// Pounds are written with a decimal point everywhere, which is not true of dollars or euros.
fn is_sterling(part: Placed<'_>) -> bool {
    part.column.profile.numbers.currency.as_ref().is_some_and(|(currency, _)| currency == "£")
}

fn reading_of(format: &ColumnFormat, kind: Kind) -> Option<usize> {
    if kind == Kind::Date {
        format.date_order.map(|order| order as usize)
    } else {
        format.decimal_mark.map(|mark| mark as usize)
    }
}

/// The one reading that all who have an opinion share.
fn agreed(opinions: impl Iterator<Item = Option<usize>>) -> Option<usize> {
    let mut opinions = opinions.flatten();
    let first = opinions.next()?;
    opinions.all(|other| other == first).then_some(first)
}

/// The reading of one column of one file, or `None` if all readings give the same values.
fn choose(part: Placed<'_>, kind: Kind, options: &ReadOptions, hints: [Option<usize>; 5]) -> Result<Option<usize>> {
    let (count, given) = match kind {
        Kind::Number => (DecimalMark::ALL.len(), options.decimal_mark.map(|mark| mark as usize)),
        Kind::Date => (DateOrder::ALL.len(), options.date_order.map(|order| order as usize)),
        _ => return Ok(None),
    };
    let flag = |reading: usize| match kind {
        Kind::Date => format!("‹date_order {}›", DateOrder::ALL[reading].word()),
        _ => format!("‹decimal_mark {}›", DecimalMark::ALL[reading].word()),
    };
    let (readings, open) = open_readings(&part.column.profile, kind);
    if open.len() == count && readings.doubt(&open).is_none() {
        return Ok(None);
    }
    if let Some(given) = given {
        let Some(spot) = readings.against(given) else { return Ok(Some(given)) };
        let problem = format!("does not fit {}", flag(given));
        return Err(IngestError::Misfit { place: part.place(spot), problem, fix: "correct it, or drop it".into() });
    }
    let hinted = hints.into_iter().flatten().find(|hint| readings.against(*hint).is_none());
    match (hinted, readings.doubt(&open)) {
        _ if open.len() == 1 && hinted != Some(DateOrder::Ymd as usize) => Ok(Some(open[0])),
        (Some(hint), _) => Ok(Some(hint)),
        // Dates such as 01/01/2020 can be read, but teach nothing about later files.
        (None, None) => Ok(None),
        (None, Some(spot)) => {
            let choice = |&reading: &usize| {
                format!("{} to read it as {}", flag(reading), value_under(&spot.text, kind, reading))
            };
            let choices = open.iter().map(choice).collect::<Vec<_>>().join(", or ");
            Err(IngestError::Ambiguous { place: part.place(spot), choices })
        }
    }
}

fn value_under(cell: &str, kind: Kind, reading: usize) -> String {
    let value = if kind == Kind::Date {
        let day = date::parse(cell).and_then(|moment| chrono::NaiveDate::from_epoch_days(moment.days[reading]?));
        day.map(|day| day.to_string())
    } else {
        number::parse(cell).and_then(|number| number.float(DecimalMark::ALL[reading])).map(|value| value.to_string())
    };
    value.unwrap_or_else(|| "such".to_owned())
}

fn habits(profile: &Profile, kind: Kind, dash_is_zero: bool) -> Vec<String> {
    let numbers = &profile.numbers;
    let shows = |bit: u8| kind == Kind::Number && numbers.habits & bit != 0;
    let all_numbers = profile.count(Class::Number) == profile.filled();
    let habits = [
        (shows(habit::GROUPED), "thousands separators"),
        (shows(habit::PARENTHESES), "negatives in parentheses"),
        (shows(habit::PERCENT), PERCENTAGES),
        (shows(habit::TRAILING_MINUS), "trailing minus"),
        (kind == Kind::Number && dash_is_zero && profile.count(Class::Dash) > 0, DASH_FOR_ZERO),
        (kind == Kind::Date && profile.dates.short_years, "two-digit years"),
        (kind == Kind::Text && all_numbers && numbers.habits & habit::CODE_LIKE != 0, "codes kept as written"),
    ];
    let mut shown: Vec<String> =
        habits.into_iter().filter(|(shown, _)| *shown).map(|(_, words)| words.to_owned()).collect();
    if kind == Kind::Number
        && let Some((currency, _)) = &numbers.currency
    {
        shown.push(format!("in {currency}"));
    }
    shown
}
