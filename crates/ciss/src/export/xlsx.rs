//! Rows as a workbook.
//!
//! A sheet's numbers have 15 digits, and its times have no zone and start in 1900. A column with a value that it cannot
//! hold is written as text, all of it, so that nothing is rounded and no SUM quietly passes over a part.

use std::io::{self, Write};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::{cast, concat_batches};
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type, SchemaRef, TimeUnit};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use rust_xlsxwriter::{DocProperties, Format, Workbook, Worksheet};

use crate::answer::METADATA_KEY;

const MAX_ROWS: usize = (1 << 20) - 1;
const MAX_COLUMNS: usize = 1 << 14;
const MAX_LETTERS: usize = 32_767;
const MAX_DIGITS: u32 = 15;
const MAX_PLACES: i8 = 30;
/// A sheet's number for 1970-01-01.
const EPOCH: f64 = 25_569.0;
/// From March 1900, before which programs disagree, to the end of 9999.
const DAYS: std::ops::Range<f64> = 61.0..2_958_466.0;
/// The rows that a column's width is taken from.
const MEASURED_ROWS: usize = 200;

/// What a column is written as.
enum Cells {
    Numbers(Vec<Option<f64>>, Box<Format>),
    Booleans,
    Text,
}

/// Writes one sheet, and returns a warning for each column of numbers or times that it had to write as text.
pub(super) fn write(
    out: impl Write + Send,
    schema: SchemaRef,
    batches: impl Iterator<Item = RecordBatch>,
) -> io::Result<Vec<String>> {
    let rows = gather(&schema, batches)?;
    let mut warnings = Vec::new();
    let mut plan = Vec::new();
    for (field, values) in schema.fields().iter().zip(rows.columns()) {
        let cells = cells_of(values);
        if cells.is_none() {
            let name = field.name();
            let what = if values.data_type().is_numeric() { "digits" } else { "times" };
            warnings.push(format!("column {name:?} was written as text, since a spreadsheet cannot hold its {what}"));
        }
        plan.push(cells.unwrap_or(Cells::Text));
    }
    let mut book = Workbook::new();
    if let Some(about) = schema.metadata().get(METADATA_KEY) {
        book.set_properties(&DocProperties::new().set_comment(about));
    }
    let sheet = book.add_worksheet_with_constant_memory().map_err(io::Error::other)?;
    fill(sheet, &rows, &plan).map_err(io::Error::other)?;
    book.save_to_writer(out).map_err(io::Error::other)?;
    Ok(warnings)
}

fn gather(schema: &SchemaRef, batches: impl Iterator<Item = RecordBatch>) -> io::Result<RecordBatch> {
    let too_many =
        |most: usize, what: &str| io::Error::other(format!("a sheet holds {most} {what}; write Parquet or CSV"));
    if schema.fields().len() > MAX_COLUMNS {
        return Err(too_many(MAX_COLUMNS, "columns"));
    }
    let mut all = Vec::new();
    let mut rows = 0;
    for batch in batches {
        rows += batch.num_rows();
        if rows > MAX_ROWS {
            return Err(too_many(MAX_ROWS, "rows"));
        }
        all.push(batch);
    }
    concat_batches(&all.first().map_or(schema.clone(), RecordBatch::schema), &all).map_err(io::Error::other)
}

/// `None` if a sheet would change a value.
fn cells_of(values: &ArrayRef) -> Option<Cells> {
    let (numbers, format) = match *values.data_type() {
        DataType::Boolean => return Some(Cells::Booleans),
        DataType::Decimal128(_, scale @ 1..=MAX_PLACES) => {
            (exact_numbers(values, scale)?, format!("#,##0.{}", "0".repeat(scale as usize)))
        }
        DataType::Decimal128(_, 0) => (exact_numbers(values, 0)?, "0".into()),
        ref kind if kind.is_integer() => (exact_numbers(values, 0)?, "0".into()),
        ref kind if kind.is_floating() => (floats(values)?, "General".into()),
        DataType::Date32 => (days(values, 1)?, "yyyy-mm-dd".into()),
        DataType::Timestamp(unit, None) => (days(values, 86_400 * per_second(unit))?, "yyyy-mm-dd hh:mm:ss".into()),
        ref kind if kind.is_numeric() || matches!(kind, DataType::Timestamp(..)) => return None,
        _ => return Some(Cells::Text),
    };
    Some(Cells::Numbers(numbers, Format::new().set_num_format(format).into()))
}

fn per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}

/// Each value converted, or `None` if one cannot be.
fn each<T>(values: impl Iterator<Item = Option<T>>, convert: impl Fn(T) -> Option<f64>) -> Option<Vec<Option<f64>>> {
    values.map(|value| value.map_or(Some(None), |value| convert(value).map(Some))).collect()
}

fn exact_numbers(values: &ArrayRef, scale: i8) -> Option<Vec<Option<f64>>> {
    let decimals = cast(values, &DataType::Decimal128(38, scale)).ok()?;
    each(decimals.as_primitive::<Decimal128Type>().iter(), |mut units| {
        let mut places = i32::from(scale);
        let is_too_long = |units: i128| units.unsigned_abs() >= 10u128.pow(MAX_DIGITS);
        while is_too_long(units) && places > 0 && units % 10 == 0 {
            units /= 10;
            places -= 1;
        }
        if is_too_long(units) {
            return None;
        }
        // Reading the digits gives the nearest float, which dividing by a large power of ten may not.
        format!("{units}e-{places}").parse().ok()
    })
}

fn floats(values: &ArrayRef) -> Option<Vec<Option<f64>>> {
    let floats = cast(values, &DataType::Float64).ok()?;
    each(floats.as_primitive::<Float64Type>().iter(), |value| value.is_finite().then_some(value))
}

fn days(values: &ArrayRef, per_day: i64) -> Option<Vec<Option<f64>>> {
    let per_millisecond = (per_day / 86_400_000).max(1);
    let ticks = cast(values, &DataType::Int64).ok()?;
    each(ticks.as_primitive::<Int64Type>().iter(), |ticks| {
        let day = EPOCH + ticks as f64 / per_day as f64;
        (DAYS.contains(&day) && ticks % per_millisecond == 0).then_some(day)
    })
}

fn fill(
    sheet: &mut Worksheet,
    rows: &RecordBatch,
    plan: &[Cells],
) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let options = FormatOptions::default();
    let texts = rows.columns().iter().map(|values| ArrayFormatter::try_new(values, &options));
    let texts = texts.collect::<Result<Vec<_>, _>>()?;
    let fields = rows.schema_ref().fields();
    // The format keeps text from becoming a formula or a number when it is edited.
    let as_text = Format::new().set_num_format("@");
    sheet.set_freeze_panes(1, 0)?;
    for (column, (field, text)) in (0..).zip(fields.iter().zip(&texts)) {
        let lengths = (0..rows.num_rows().min(MEASURED_ROWS)).map(|row| text.value(row).to_string().len());
        let longest = lengths.fold(field.name().len(), usize::max);
        sheet.set_column_width(column, (1.25 * longest as f64 + 3.0).min(60.0))?;
        sheet.write_string_with_format(0, column, field.name(), &as_text.clone().set_bold())?;
        match &plan[usize::from(column)] {
            Cells::Numbers(_, format) => sheet.set_column_format(column, format)?,
            Cells::Text => sheet.set_column_format(column, &as_text)?,
            Cells::Booleans => sheet,
        };
    }
    for (line, row) in (1..).zip(0..rows.num_rows()) {
        for (column, (values, cells)) in (0..).zip(rows.columns().iter().zip(plan)) {
            match cells {
                _ if values.is_null(row) => continue,
                Cells::Numbers(numbers, _) => sheet.write(line, column, numbers[row])?,
                Cells::Booleans => sheet.write_boolean(line, column, values.as_boolean().value(row))?,
                Cells::Text => {
                    let text = texts[usize::from(column)].value(row).try_to_string()?;
                    if text.len() > MAX_LETTERS && text.encode_utf16().count() > MAX_LETTERS {
                        let name = fields[usize::from(column)].name();
                        return Err(
                            format!("{name:?} is longer in row {line} than a cell's {MAX_LETTERS} letters").into()
                        );
                    }
                    sheet.write_string(line, column, text)?
                }
            };
        }
    }
    Ok(())
}
