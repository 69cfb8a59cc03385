//! A chart of an answer's rows, with their error bars.

use std::collections::{BTreeMap, HashSet};

use arrow::array::AsArray;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use ciss_plot::{Bars, Lines, Reading};

use crate::{Answer, AnswerColumn, Cell, Error, Estimate, Result, Stop};

const MAX_PANELS: usize = 6;
const MAX_BARS: usize = 100;
const MAX_POINTS: usize = 10_000;
const WIDTH: u32 = 760;

impl Answer {
    /// An SVG document with a panel for each column of `y`: by default the first six sums, counts and averages, or else
    /// the last column of numbers.
    ///
    /// If `x` is a column of times or numbers, or is left out and there is one of times, each group is a line along it.
    /// Otherwise each row is a bar.
    pub fn chart_svg(&self, x: Option<&str>, y: &[String]) -> Result<String> {
        let panels = self.charted_columns(y)?;
        let is_key =
            |column: &&AnswerColumn| !column.estimable && panels.iter().all(|&panel| !std::ptr::eq(panel, *column));
        let mut keys: Vec<_> = self.columns.iter().filter(is_key).collect();
        let is_time =
            |column: &&AnswerColumn| matches!(column.values.data_type(), DataType::Date32 | DataType::Timestamp(..));
        let x = x.map(|name| self.column_named(name)).transpose()?;
        let x = x.or_else(|| keys.iter().copied().find(|key| is_time(key) && self.tells_rows_apart(key, &keys)));
        keys.retain(|&key| x.is_none_or(|x| !std::ptr::eq(key, x)));
        let svg = match x.filter(|x| is_time(x) || is_number(x)) {
            Some(axis) => {
                let charts = panels.iter().map(|column| self.lines(column, axis, &keys)).collect::<Result<Vec<_>>>()?;
                ciss_plot::grid(&charts, 1, (WIDTH, 380))
            }
            None => {
                let keys: Vec<_> = x.into_iter().chain(keys).collect();
                let charts = panels.iter().map(|column| self.bars(column, &keys)).collect::<Result<Vec<_>>>()?;
                ciss_plot::grid(&charts, 1, (WIDTH, 110 + 24 * self.row_count() as u32))
            }
        };
        svg.map_err(|error| Error::Internal(error.to_string()))
    }

    /// Whether the other keys alone leave rows alike, as they do not beside a date such as `MIN(posted)`.
    fn tells_rows_apart(&self, key: &AnswerColumn, keys: &[&AnswerColumn]) -> bool {
        let others: Vec<_> = keys.iter().copied().filter(|&other| !std::ptr::eq(other, key)).collect();
        let mut seen = HashSet::new();
        (0..self.row_count()).any(|row| !seen.insert(label(&others, row)))
    }

    fn column_named(&self, name: &str) -> Result<&AnswerColumn> {
        self.columns.iter().find(|column| column.name == name).ok_or_else(|| {
            let names: Vec<_> = self.columns.iter().map(|column| column.name.as_str()).collect();
            Error::Invalid(format!("there is no column {name:?}; there are: {}", names.join(", ")))
        })
    }

    fn charted_columns(&self, names: &[String]) -> Result<Vec<&AnswerColumn>> {
        let mut columns = names.iter().map(|name| self.column_named(name)).collect::<Result<Vec<_>>>()?;
        if let Some(column) = columns.iter().find(|column| !is_number(column)) {
            return Err(Error::Invalid(format!(
                "{:?} is {}, so it cannot be charted",
                column.name,
                column.type_name()
            )));
        }
        let mut numbers = self.columns.iter().filter(|column| is_number(column));
        if columns.is_empty() {
            columns.extend(numbers.clone().filter(|column| column.estimable).take(MAX_PANELS));
        }
        if columns.is_empty() {
            let nothing = || Error::Invalid("there is nothing to chart: the answer has no numbers".into());
            columns.push(numbers.next_back().ok_or_else(nothing)?);
        }
        Ok(columns)
    }

    fn title(&self, column: &AnswerColumn) -> String {
        let model = if self.is_model_based() { ", model-based" } else { "" };
        let missing = if self.unlisted_groups.is_some() { "; groups may be missing" } else { "" };
        match self.stop {
            Some(Stop::Exact) => format!("{} (exact)", column.name),
            _ => format!("{} ({} intervals{model}{missing})", column.name, self.confidence),
        }
    }

    fn bars(&self, column: &AnswerColumn, keys: &[&AnswerColumn]) -> Result<Bars> {
        check_count(self.row_count(), MAX_BARS, "bars")?;
        let rows = (0..self.row_count()).map(|row| (label(keys, row), reading(column, row)));
        Ok(Bars { title: self.title(column), rows: rows.collect() })
    }

    fn lines(&self, column: &AnswerColumn, axis: &AnswerColumn, keys: &[&AnswerColumn]) -> Result<Lines> {
        check_count(self.row_count(), MAX_POINTS, "points")?;
        let ticks = cast(&axis.values, &DataType::Int64)?;
        let place = |row| match is_number(axis) {
            true => axis.estimate(row).map(|place| place.value).filter(|place| place.is_finite()),
            false => ticks.is_valid(row).then(|| ticks.as_primitive::<Int64Type>().value(row) as f64),
        };
        let mut rows: Vec<(f64, usize)> = (0..self.row_count()).filter_map(|row| Some((place(row)?, row))).collect();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut lines = BTreeMap::<String, Vec<_>>::new();
        for &(place, row) in &rows {
            lines.entry(label(keys, row)).or_default().push((place, reading(column, row)));
        }
        check_count(lines.len(), Lines::MOST, "lines")?;
        let title = match self.row_count() - rows.len() {
            0 => self.title(column),
            unplaced => format!("{}, less {unplaced} rows with no {}", self.title(column), axis.name),
        };
        let without_midnight = |label: String| label.split("T00:00:00").next().unwrap_or_default().to_owned();
        let places = rows.iter().map(|&(place, row)| (place, without_midnight(label(&[axis], row))));
        Ok(Lines { title, places: places.collect(), lines: lines.into_iter().collect() })
    }
}

fn is_number(column: &AnswerColumn) -> bool {
    column.values.data_type().is_numeric()
}

fn check_count(count: usize, most: usize, what: &str) -> Result<()> {
    if count > most {
        return Err(Error::Limit(format!(
            "a chart has at most {most} {what}, not {count}; filter the rows, or add a LIMIT"
        )));
    }
    Ok(())
}

fn reading(column: &AnswerColumn, row: usize) -> Reading {
    let missing = Estimate { value: f64::NAN, low: f64::NAN, high: f64::NAN };
    let Estimate { value, low, high } = column.estimate(row).unwrap_or(missing);
    Reading { value, low, high }
}

fn label(keys: &[&AnswerColumn], row: usize) -> String {
    let text = |key: &&AnswerColumn| match key.cell(row) {
        Cell::Exact(text) | Cell::Estimated { estimate: Some(text), .. } => text,
        _ => "NULL".to_owned(),
    };
    keys.iter().map(text).collect::<Vec<_>>().join(", ")
}
