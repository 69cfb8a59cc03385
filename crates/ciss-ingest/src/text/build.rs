//! The last reading of a file, which turns cells into Arrow arrays.

use std::{collections::HashMap, ops::Range, sync::Arc};

use arrow::{
    array::{
        ArrayBuilder, ArrayRef, BooleanBuilder, Date32Builder, Decimal128Builder, Float64Builder, Int64Builder,
        RecordBatch,
    },
    compute::cast,
    datatypes::{DataType, Field, TimeUnit},
};

use super::{
    Column, Placed, TextFile,
    readings::Spot,
    rows::{Row, TextRows},
    words::Words,
};
use crate::{
    DateOrder, DecimalMark,
    batching::new_batch,
    error::{IngestError, Result, excerpt},
    names,
    pipeline::{Job, Stream, flat_map},
    types::type_name,
    value::{self, short::Short},
    wanted::Wanted,
};

/// A column remembers the values of 2^this of its latest cells.
const SEEN_BITS: u32 = 5;

enum Builder {
    Text(Words),
    Boolean(BooleanBuilder),
    Integer(Int64Builder),
    /// With its scale.
    Decimal(Decimal128Builder, i32),
    Float(Float64Builder),
    Date(Date32Builder),
    /// With the nanoseconds in its unit.
    Timestamp(Int64Builder, i64),
}

impl TextFile {
    /// A job for each piece, which makes batches of up to `batch_rows` rows.
    pub fn jobs(self: Arc<Self>, batch_rows: usize, wanted: Wanted) -> Stream<Job<RecordBatch>> {
        flat_map(self.content.pieces(), move |rows| {
            let file = self.clone();
            let wanted = wanted.clone();
            let starts = (0..rows.len()).step_by(batch_rows);
            starts.map(move |start| file.batch(&rows, start..rows.len().min(start + batch_rows), &wanted))
        })
    }

    pub(super) fn batch(&self, rows: &TextRows, range: Range<usize>, wanted: &Wanted) -> Result<RecordBatch> {
        let has_records = self.content.has_records();
        let keys: HashMap<String, usize> = rows.keys.iter().map(|key| names::key(key)).zip(0..).collect();
        let position = |column: &Column| {
            if has_records { keys.get(&names::key(&column.format.name)).copied() } else { Some(column.index) }
        };
        let mut builders: Vec<_> = (self.columns.iter())
            .filter(|column| wanted.has(&column.format.name))
            .filter_map(|column| Some((column, position(column)?, Builder::new(&column.format.data_type, range.len()))))
            .collect();
        let mut count = 0;
        let is_data = |row: Row<'_>| {
            Ok(row.line > self.header_line
                && (has_records || !row.is_blank())
                && self.left_out.binary_search(&row.line).is_err())
        };
        rows.stripes(range, is_data, |stripe| {
            count += stripe.len();
            builders.iter_mut().try_for_each(|(column, position, builder)| {
                let cells = Cells { rows: stripe, position: *position, null_words: &self.options.null_words };
                builder.extend(&cells, column).map_err(|spot| IngestError::Misfit {
                    place: Placed { path: &self.content.name, column }.place(&spot),
                    problem: format!("does not fit the type {}", type_name(&column.format.data_type)),
                    fix: "correct it, or load the file again if it was being written".into(),
                })
            })
        })?;
        let mut fields = Vec::new();
        let mut arrays = Vec::new();
        for (column, _, builder) in builders {
            let array = match &column.format.data_type {
                time @ DataType::Timestamp(..) => cast(&builder.finish(), time).map_err(IngestError::decoder)?,
                _ => builder.finish(),
            };
            fields.push(Field::new(&column.format.name, array.data_type().clone(), true));
            arrays.push(array);
        }
        new_batch(fields, arrays, count)
    }
}

/// One column of some rows.
struct Cells<'a> {
    rows: &'a [Row<'a>],
    position: usize,
    null_words: &'a [String],
}

impl<'a> Cells<'a> {
    /// Pushes each cell's value, or `dash` for a lone dash. Returns a cell that is neither a value nor a NULL.
    ///
    /// `quick` reads the usual cells, and may decline any.
    #[inline(always)]
    fn read<T: Copy>(
        &self,
        dash: Option<T>,
        quick: impl Fn(Short) -> Option<T>,
        parse: impl Fn(&'a str, bool) -> Option<T>,
        mut push: impl FnMut(Option<T>),
    ) -> Result<(), Spot> {
        let mut seen = [(Short::default(), None); 1 << SEEN_BITS];
        for row in self.rows {
            let Some(short) = row.short(self.position) else {
                push(self.value(row, dash, &parse)?);
                continue;
            };
            if let Some(value) = quick(short).filter(|_| self.null_words.is_empty()) {
                push(Some(value));
                continue;
            }
            let slot = &mut seen[short.slot(SEEN_BITS)];
            if slot.0 != short {
                *slot = (short, self.value(row, dash, &parse)?);
            }
            push(slot.1);
        }
        Ok(())
    }

    #[inline(never)]
    fn value<T>(
        &self,
        row: &Row<'a>,
        dash: Option<T>,
        parse: &impl Fn(&'a str, bool) -> Option<T>,
    ) -> Result<Option<T>, Spot> {
        let cell = row.cell(self.position);
        if self.is_null(cell) {
            return Ok(None);
        }
        match parse(cell, row.is_native(self.position)) {
            Some(value) => Ok(Some(value)),
            None if value::is_null(cell) || value::is_not_available(cell) => Ok(None),
            None if value::is_dash(cell) => Ok(dash),
            None => Err(Spot { line: row.line, text: excerpt(cell) }),
        }
    }

    fn is_null(&self, cell: &str) -> bool {
        cell.is_empty() || self.null_words.iter().any(|word| word == cell)
    }

    fn read_text(&self, out: &mut Words) {
        for row in self.rows {
            let short = row.short(self.position);
            if !short.is_some_and(|short| !short.is_empty() && out.repeat(short)) {
                let cell = row.cell(self.position);
                if self.is_null(cell) { out.push_null() } else { out.push(cell, short) }
            }
        }
    }
}

impl Builder {
    fn new(data_type: &DataType, rows: usize) -> Self {
        match data_type {
            DataType::Boolean => Self::Boolean(BooleanBuilder::with_capacity(rows)),
            DataType::Int64 => Self::Integer(Int64Builder::with_capacity(rows)),
            DataType::Decimal128(_, scale) => Self::Decimal(
                Decimal128Builder::with_capacity(rows).with_data_type(data_type.clone()),
                i32::from(*scale),
            ),
            DataType::Float64 => Self::Float(Float64Builder::with_capacity(rows)),
            DataType::Date32 => Self::Date(Date32Builder::with_capacity(rows)),
            DataType::Timestamp(unit, _) => {
                let nanos = match unit {
                    TimeUnit::Second => 1_000_000_000,
                    TimeUnit::Millisecond => 1_000_000,
                    TimeUnit::Microsecond => 1000,
                    TimeUnit::Nanosecond => 1,
                };
                Self::Timestamp(Int64Builder::with_capacity(rows), nanos)
            }
            _ => Self::Text(Words::new(rows)),
        }
    }

    fn extend(&mut self, cells: &Cells<'_>, column: &Column) -> Result<(), Spot> {
        let intent = &column.intent;
        let mark = column.format.decimal_mark.unwrap_or(DecimalMark::Point);
        let any_order = || column.profile.dates.possible_orders().first().map(|order| DateOrder::ALL[*order]);
        let order = column.format.date_order.or_else(any_order).unwrap_or(DateOrder::Dmy);
        let zero = column.dash_is_zero.then_some(0i8);
        let plain = |short: Short| short.number().filter(|number| mark == DecimalMark::Point || number.scale == 0);
        match self {
            Self::Text(out) => {
                cells.read_text(out);
                Ok(())
            }
            Self::Boolean(out) => {
                cells.read(None, |_| None, |cell, _| value::boolean(cell), |value| out.append_option(value))
            }
            Self::Integer(out) => cells.read(
                zero.map(i64::from),
                |short| plain(short)?.scaled(0),
                |cell, native| intent.number(cell, native)?.scaled(mark, 0)?.try_into().ok(),
                |value| out.append_option(value),
            ),
            Self::Decimal(out, scale) => cells.read(
                zero.map(i128::from),
                |short| plain(short)?.scaled(*scale as u32).map(i128::from),
                |cell, native| intent.number(cell, native)?.scaled(mark, *scale),
                |value| out.append_option(value),
            ),
            Self::Float(out) => cells.read(
                zero.map(f64::from),
                |_| None,
                |cell, native| {
                    let plain = if mark == DecimalMark::Point { cell.parse().ok() } else { value::non_finite(cell) };
                    plain.or_else(|| intent.number(cell, native)?.float(mark))
                },
                |value| out.append_option(value),
            ),
            Self::Date(out) => cells.read(
                None,
                |_| None,
                |cell, _| intent.date(cell)?.days[order as usize],
                |value| out.append_option(value),
            ),
            Self::Timestamp(out, nanos) => cells.read(
                None,
                |_| None,
                |cell, _| intent.date(cell)?.instant(order, *nanos),
                |value| out.append_option(value),
            ),
        }
    }

    fn finish(self) -> ArrayRef {
        match self {
            Self::Text(out) => out.finish(),
            Self::Boolean(mut out) => ArrayBuilder::finish(&mut out),
            Self::Integer(mut out) | Self::Timestamp(mut out, _) => ArrayBuilder::finish(&mut out),
            Self::Decimal(mut out, _) => ArrayBuilder::finish(&mut out),
            Self::Float(mut out) => ArrayBuilder::finish(&mut out),
            Self::Date(mut out) => ArrayBuilder::finish(&mut out),
        }
    }
}
