//! A new table's layout: what the user asks for, and for the rest what its first rows suggest.

use std::collections::{BTreeSet, HashSet};

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};
use ciss_block_store::{Layout, Stratification};
use ciss_ingest::pick_measure;
use ciss_plan::{Column, ColumnType};

use super::LoadOptions;
use crate::columns::{columns_named, ingest_schema};
use crate::{Error, Result};

/// A column with more values than this is not few-valued.
const FEW_VALUES: usize = 64;
/// A layer that queries sample has some dozens of blocks, so more combinations than this leave the date no say.
const COMBINATIONS_BEFORE_DATE: usize = 16;
const MAX_COLUMNS: usize = 4096;

/// A seed short enough to read out, and to survive any JSON parser.
pub(crate) fn random_seed() -> u64 {
    rand::random::<u32>().into()
}

pub(super) fn new_layout(columns: Vec<Column>, sample: &[RecordBatch], options: &LoadOptions) -> Result<Layout> {
    if !(1..=MAX_COLUMNS).contains(&columns.len()) {
        return Err(Error::Limit(format!("a table has from 1 to {MAX_COLUMNS} columns, not {}", columns.len())));
    }
    let mut layout = Layout::new(columns, Vec::new(), options.seed.unwrap_or_else(random_seed));
    layout.measures = columns_named(&layout, &options.measures)?;
    if let Some(column) = layout.measures.iter().map(|&at| &layout.columns[at]).find(|column| !column.kind.is_numeric())
    {
        return Err(Error::Invalid(format!("column {:?} is {}, so it cannot be a measure", column.name, column.kind)));
    }
    if layout.measures.is_empty() {
        layout.measures.extend(pick_measure(&ingest_schema(&layout.schema()), sample));
    }
    if !options.bounds.is_empty() {
        layout.strata = Stratification::with_bounds(&options.bounds)?;
    }
    if layout.measures.len() > 1 {
        let sizes = layout.measures.iter().map(|&column| mean_size(sample, column)).collect::<Result<Vec<_>>>()?;
        let weight = |size: &f64| {
            let ratio = sizes[0] / size;
            if ratio.is_normal() { ratio } else { 1.0 }
        };
        layout.strata.weights = sizes.iter().map(weight).collect();
    }
    layout.clustering.columns = match &options.cluster_by[..] {
        [] => pick_order(&layout, sample)?,
        names => columns_named(&layout, names)?,
    };
    layout.indexes = columns_named(&layout, &options.indexes)?;
    Ok(layout)
}

/// Refuses options that ask an existing table for another layout than it has.
pub(super) fn check_unchanged(layout: &Layout, options: &LoadOptions) -> Result<()> {
    let differ = |names: &[String], columns: &[usize]| {
        Ok::<_, Error>(!names.is_empty() && columns_named(layout, names)? != columns)
    };
    let other_bounds = !options.bounds.is_empty() && {
        let mut asked = Stratification::with_bounds(&options.bounds)?;
        asked.weights.clone_from(&layout.strata.weights);
        asked != layout.strata
    };
    let refuse = |what: &str, remedy: &str| {
        Err(Error::Conflict(format!("the table has {what}; leave the option out, or change it with {remedy}")))
    };
    if differ(&options.measures, &layout.measures)? {
        return refuse("other measures", "‹replace›");
    }
    if other_bounds {
        return refuse("other bounds", "‹replace›");
    }
    if differ(&options.cluster_by, &layout.clustering.columns)? {
        return refuse("another order", "‹compact(recluster)›");
    }
    if columns_named(layout, &options.indexes)?.iter().any(|column| !layout.indexes.contains(column)) {
        return refuse("other indexes", "‹compact(index)›");
    }
    Ok(())
}

fn mean_size(sample: &[RecordBatch], column: usize) -> Result<f64> {
    let mut total = 0.0;
    let mut rows = 0.0;
    for batch in sample {
        let values = cast(batch.column(column), &DataType::Float64)?;
        let finite = values.as_primitive::<Float64Type>().iter().flatten().filter(|value| value.is_finite());
        total += finite.map(f64::abs).sum::<f64>();
        rows += values.len() as f64;
    }
    Ok(total / rows)
}

/// Few-valued columns, text first, and then the first date.
fn pick_order(layout: &Layout, sample: &[RecordBatch]) -> Result<Vec<usize>> {
    let of_type = |wanted: fn(&ColumnType) -> bool| {
        (0..layout.columns.len())
            .filter(move |&column| wanted(&layout.columns[column].kind) && layout.measure_of(column).is_none())
    };
    let date = of_type(|kind| *kind == ColumnType::Date)
        .chain(of_type(|kind| matches!(kind, ColumnType::Timestamp { .. })))
        .next();
    let room = if date.is_some() { COMBINATIONS_BEFORE_DATE } else { FEW_VALUES * COMBINATIONS_BEFORE_DATE };
    let mut order = Vec::new();
    let mut combinations = 1;
    for column in of_type(|kind| *kind == ColumnType::Text).chain(of_type(|kind| *kind == ColumnType::Integer)) {
        if 2 * combinations > room {
            break;
        }
        let values = count_values(sample, column)?;
        if (2..=FEW_VALUES).contains(&values) && (order.is_empty() || combinations * values <= room) {
            order.push(column);
            combinations *= values;
        }
    }
    order.extend(date);
    Ok(order)
}

/// The distinct values of a column in rows spread over the sample, counted no further than past a few.
fn count_values(sample: &[RecordBatch], column: usize) -> Result<usize> {
    const ROWS_PER_BATCH: usize = 2048;
    let mut values = HashSet::new();
    for batch in sample {
        let text = arrow::util::display::ArrayFormatter::try_new(batch.column(column), &Default::default())?;
        for row in (0..batch.num_rows()).step_by(batch.num_rows().div_ceil(ROWS_PER_BATCH).max(1)) {
            values.insert(text.value(row).to_string());
            if values.len() > FEW_VALUES {
                return Ok(values.len());
            }
        }
    }
    Ok(values.len())
}

/// The values that the sample has in each column, if that is text with only some hundreds of short ones.
pub(super) fn common_words(layout: &Layout, sample: &[RecordBatch]) -> Result<Vec<Vec<String>>> {
    const MOST_BYTES: usize = 16 << 10;
    let words_of = |(index, column): (usize, &Column)| {
        if column.kind != ColumnType::Text {
            return Ok(Vec::new());
        }
        let mut words = BTreeSet::new();
        let mut bytes = 0;
        for batch in sample {
            for word in cast(batch.column(index), &DataType::Utf8View)?.as_string_view().iter().flatten() {
                if !words.contains(word) {
                    bytes += word.len();
                    if bytes > MOST_BYTES {
                        return Ok(Vec::new());
                    }
                    words.insert(word.to_owned());
                }
            }
        }
        Ok(words.into_iter().collect())
    };
    layout.columns.iter().enumerate().map(words_of).collect()
}
