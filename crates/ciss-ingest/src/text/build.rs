//! The last reading of a file, which turns cells into Arrow arrays.

use std::{collections::HashMap, sync::Arc};

use arrow::{
    array::{
        ArrayBuilder, ArrayRef, BooleanBuilder, Date32Builder, Decimal128Builder, Float64Builder, Int64Builder,
        RecordBatch, RecordBatchOptions, StringBuilder,
    },
    compute::cast,
    datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit},
};

use super::{
    Column, Placed, TextFile,
    readings::Spot,
    rows::{Row, Rows},
};
use crate::{
    DateOrder, DecimalMark, conform,
    error::{IngestError, Result, excerpt},
    names,
    pipeline::{Job, Stream},
    value::{self, number},
};

enum Builder {
    Text(StringBuilder),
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
    /// A job for each piece, which makes one batch of `schema`.
    pub fn jobs(self: Arc<Self>, schema: SchemaRef) -> Stream<Job<RecordBatch>> {
        self.content.clone().jobs(move |piece| conform(&self.batch(&piece.rows)?, &schema))
    }

    fn batch(&self, rows: &Rows) -> Result<RecordBatch> {
        let is_json = self.content.is_json();
        let keys: HashMap<String, usize> = rows.keys.iter().map(|key| names::key(key)).zip(0..).collect();
        let position = |column: &Column| {
            if is_json { keys.get(&names::key(&column.format.name)).copied() } else { Some(column.index) }
        };
        let text_bytes = rows.text.len() / self.columns.len().max(1);
        let mut builders: Vec<_> = (self.columns.iter())
            .filter_map(|column| {
                Some((column, position(column)?, Builder::new(&column.format.data_type, rows.len(), text_bytes)))
            })
            .collect();
        let mut count = 0;
        let is_data = |_, row: Row<'_>| {
            Ok(row.line > self.header_line
                && (is_json || !row.is_blank())
                && self.left_out.binary_search(&row.line).is_err())
        };
        rows.stripes(is_data, |stripe| {
            count += stripe.len();
            builders.iter_mut().try_for_each(|(column, position, builder)| {
                let cells = Cells { rows: stripe, position: *position, null_words: &self.options.null_words };
                builder.extend(&cells, column).map_err(|spot| IngestError::Misfit {
                    place: Placed { path: &self.content.name, column }.place(&spot),
                    problem: format!("does not fit the type {}", column.format.data_type),
                    fix: "correct it, or load the file again if it was being written".into(),
                })
            })
        })?;
        let failed = |error: arrow::error::ArrowError| IngestError::Decoder(error.to_string());
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for (column, _, builder) in builders {
            fields.push(Field::new(&column.format.name, column.format.data_type.clone(), true));
            arrays.push(cast(&builder.finish(), &column.format.data_type).map_err(failed)?);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(count));
        RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options).map_err(failed)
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
    #[inline]
    fn read<T: Copy>(
        &self,
        dash: Option<T>,
        parse: impl Fn(&'a str, bool) -> Option<T>,
        mut push: impl FnMut(Option<T>),
    ) -> Result<(), Spot> {
        for row in self.rows {
            let cell = row.cell(self.position);
            if cell.is_empty() || self.null_words.iter().any(|word| word == cell) {
                push(None);
                continue;
            }
            match parse(cell, row.is_native(self.position)) {
                Some(value) => push(Some(value)),
                None if value::is_null(cell) || value::is_not_available(cell) => push(None),
                None if value::is_dash(cell) => push(dash),
                None => return Err(Spot { line: row.line, text: excerpt(cell) }),
            }
        }
        Ok(())
    }
}

impl Builder {
    fn new(data_type: &DataType, rows: usize, text_bytes: usize) -> Self {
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
            _ => Self::Text(StringBuilder::with_capacity(rows, text_bytes)),
        }
    }

    fn extend(&mut self, cells: &Cells<'_>, column: &Column) -> Result<(), Spot> {
        let intent = &column.intent;
        let mark = column.format.decimal_mark.unwrap_or(DecimalMark::Point);
        let any_order = || column.profile.dates.orders.possible(3).first().map(|order| DateOrder::ALL[*order]);
        let order = column.format.date_order.or_else(any_order).unwrap_or(DateOrder::Dmy);
        let zero = intent.dash_is_zero().then_some(0i8);
        match self {
            Self::Text(out) => cells.read(None, |cell, _| Some(cell), |value| out.append_option(value)),
            Self::Boolean(out) => cells.read(None, |cell, _| value::boolean(cell), |value| out.append_option(value)),
            Self::Integer(out) => cells.read(
                zero.map(i64::from),
                |cell, native| number::parse_cell(cell, native)?.scaled(mark, 0)?.try_into().ok(),
                |value| out.append_option(value),
            ),
            Self::Decimal(out, scale) => cells.read(
                zero.map(i128::from),
                |cell, native| number::parse_cell(cell, native)?.scaled(mark, *scale),
                |value| out.append_option(value),
            ),
            Self::Float(out) => cells.read(
                zero.map(f64::from),
                |cell, native| {
                    let plain = if mark == DecimalMark::Point { cell.parse().ok() } else { value::non_finite(cell) };
                    plain.or_else(|| number::parse_cell(cell, native)?.float(mark))
                },
                |value| out.append_option(value),
            ),
            Self::Date(out) => {
                cells.read(None, |cell, _| intent.date(cell)?.days[order as usize], |value| out.append_option(value))
            }
            Self::Timestamp(out, nanos) => {
                cells.read(None, |cell, _| intent.date(cell)?.instant(order, *nanos), |value| out.append_option(value))
            }
        }
    }

    fn finish(self) -> ArrayRef {
        match self {
            Self::Text(mut out) => ArrayBuilder::finish(&mut out),
            Self::Boolean(mut out) => ArrayBuilder::finish(&mut out),
            Self::Integer(mut out) | Self::Timestamp(mut out, _) => ArrayBuilder::finish(&mut out),
            Self::Decimal(mut out, _) => ArrayBuilder::finish(&mut out),
            Self::Float(mut out) => ArrayBuilder::finish(&mut out),
            Self::Date(mut out) => ArrayBuilder::finish(&mut out),
        }
    }
}
