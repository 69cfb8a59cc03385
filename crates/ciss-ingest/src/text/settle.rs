//! Chooses each column's type, decimal mark and date order from all the files, or says what is ambiguous.

use std::collections::HashMap;

use arrow::datatypes::DataType;

use super::{
    Placed, TextFile,
    column_type::{date_type, loses_nanoseconds, number_type},
    intent::Kind,
    kind::Spread,
    profile::{Class, Extent, Profile},
    readings::Readings,
};
use crate::{
    ColumnFormat, DateOrder, DecimalMark, ReadOptions,
    error::{IngestError, Result, cut_to_microseconds},
    format::{CUT_TO_MICROSECONDS, DASH_FOR_ZERO, PERCENTAGES},
    names::{self, Role},
    value::{
        date,
        number::{self, habit},
    },
};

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

    let mut choices = Vec::new();
    let mut extents = vec![Extent::default(); spreads.len()];
    let across: Vec<_> =
        spreads.iter().zip(&kinds).map(|(s, kind)| agreed(s.parts.iter().map(|p| proven(*p, *kind)))).collect();
    for file in files.iter() {
        let placed = |column| Placed { path: &file.content.name, column };
        let columns: Vec<_> =
            file.columns.iter().map(|c| (placed(c), positions[&names::key(&c.format.name)])).collect();
        let in_file = |kind| {
            let peers = columns.iter().filter(|(part, at)| kinds[*at] == kind && speaks_for_file(*part, kind));
            agreed(peers.map(|(part, _)| proven(*part, kind)))
        };
        let (mark_in_file, order_in_file) = (in_file(Kind::Number), in_file(Kind::Date));
        for &(part, at) in &columns {
            let kind = kinds[at];
            let hints = [
                if kind == Kind::Date { order_in_file } else { mark_in_file },
                part.column.intent.inherited.as_ref().and_then(|column| reading_of(column, kind)),
                across[at],
                agreed(options.inherited.iter().map(|column| reading_of(column, kind))),
                (kind == Kind::Number && is_sterling(part)).then_some(DecimalMark::Point as usize),
            ];
            let choice = choose(part, kind, options, hints)?;
            extents[at] = extents[at].union(part.column.profile.numbers.extents[choice.unwrap_or(0).min(1)]);
            choices.push((at, choice));
        }
    }
    let types = spreads.iter().zip(&kinds).zip(extents).map(|((spread, kind), extent)| match kind {
        Kind::Text => Ok(DataType::Utf8),
        Kind::Boolean => Ok(DataType::Boolean),
        Kind::Number => number_type(spread, extent),
        Kind::Date => date_type(spread),
    });
    let types: Vec<DataType> = types.collect::<Result<_>>()?;

    if let Some((file, (line, problem))) = files.iter().find_map(|file| Some((file, file.doubtful_row.as_ref()?))) {
        return Err(IngestError::line(&file.content.name, *line, problem));
    }

    let has_sides = files.iter().flat_map(|file| &file.columns).any(|column| column.profile.numbers.marked.0.is_some());
    if options.debit.is_some() && options.inherited.is_empty() && !has_sides {
        let problem = "‹debit› has no effect, because no amount has DR or CR in its own cell; drop it, \
                       and if another column gives the side, apply it in the query";
        return Err(IngestError::Option(problem.into()));
    }

    let dash_is_zero: Vec<bool> = spreads.iter().map(Spread::dash_is_zero).collect();
    let is_cut: Vec<bool> =
        spreads.iter().zip(&kinds).map(|(s, kind)| *kind == Kind::Date && loses_nanoseconds(s)).collect();
    for (spread, _) in spreads.iter().zip(&is_cut).filter(|(_, is_cut)| **is_cut) {
        warnings.push(cut_to_microseconds(spread.parts[0].path, &spread.parts[0].column.format.name));
    }

    for (column, (at, choice)) in files.iter_mut().flat_map(|file| &mut file.columns).zip(choices) {
        let format = &mut column.format;
        format.data_type = types[at].clone();
        column.dash_is_zero = dash_is_zero[at];
        format.habits = habits(&column.profile, kinds[at], dash_is_zero[at]);
        format.habits.extend(is_cut[at].then(|| CUT_TO_MICROSECONDS.to_owned()));
        match kinds[at] {
            Kind::Number => {
                format.decimal_mark = choice.map(|mark| DecimalMark::ALL[mark]);
                format.debit = column.intent.debit.filter(|_| column.profile.numbers.marked.0.is_some());
            }
            Kind::Date => format.date_order = choice.map(|order| DateOrder::ALL[order]),
            _ => {}
        }
    }
    Ok(())
}

/// A column's evidence, and the readings that it leaves open.
fn open_readings(profile: &Profile, kind: Kind) -> (&Readings, Vec<usize>) {
    if kind != Kind::Date {
        return (&profile.numbers.marks, profile.numbers.marks.possible(2));
    }
    let mut orders = profile.dates.orders.possible(3);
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
    let (numbers, role) = (&part.column.profile.numbers, part.column.intent.role);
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
    opinions.next().filter(|first| opinions.all(|other| other == *first))
}

/// The reading of one column of one file, or `None` if all readings give the same values.
fn choose(part: Placed<'_>, kind: Kind, options: &ReadOptions, hints: [Option<usize>; 5]) -> Result<Option<usize>> {
    let (count, given) = match kind {
        Kind::Number => (2, options.decimal_mark.map(|mark| mark as usize)),
        Kind::Date => (3, options.date_order.map(|order| order as usize)),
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
        let (problem, fix) = (format!("does not fit {}", flag(given)), "correct it, or drop it".into());
        return Err(IngestError::Misfit { place: part.place(spot), problem, fix });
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
    let currency = numbers.currency.as_ref().map(|(currency, _)| format!("in {currency}"));
    let habits = [
        (shows(habit::GROUPED), "thousands separators"),
        (shows(habit::PARENTHESES), "negatives in parentheses"),
        (shows(habit::PERCENT), PERCENTAGES),
        (shows(habit::TRAILING_MINUS), "trailing minus"),
        (kind == Kind::Number && dash_is_zero && profile.count(Class::Dash) > 0, DASH_FOR_ZERO),
        (kind == Kind::Date && profile.dates.short_years, "two-digit years"),
        (kind == Kind::Text && all_numbers && numbers.habits & habit::CODE_LIKE != 0, "codes kept as written"),
    ];
    let shown = habits.into_iter().filter(|(shown, _)| *shown).map(|(_, words)| words.to_owned());
    shown.chain(currency.filter(|_| kind == Kind::Number)).collect()
}
