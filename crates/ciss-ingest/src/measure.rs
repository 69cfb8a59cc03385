//! Finds the money column of a table.

use std::cmp::Ordering;

use arrow::{
    array::{AsArray, RecordBatch},
    compute::cast,
    datatypes::{DataType, Float64Type, Schema},
};

use crate::{names::Role, storable};

const SAMPLE_ROWS: usize = 10_000;

struct Candidate {
    index: usize,
    /// That of its name as money, or 0.
    rank: u8,
    has_decimals: bool,
    /// The mean magnitude of its values.
    size: f64,
}

impl Candidate {
    fn likelier_first(&self, other: &Self) -> Ordering {
        let merit = |column: &Self| (column.size > 0.0, column.rank, column.has_decimals);
        merit(other).cmp(&merit(self)).then(other.size.total_cmp(&self.size))
    }
}

/// The column that people are most likely to sum, judged by its name, then its type, then the size of its values.
///
/// Identifiers, codes, years, rates and quantities are never chosen. The batches of `sample` have the columns of
/// `schema`, and may be absent.
pub fn pick_measure(schema: &Schema, sample: &[RecordBatch]) -> Option<usize> {
    let mut candidates = Vec::new();
    let mut plain_integers = Vec::new();
    for (index, field) in schema.fields().iter().enumerate() {
        let Some(data_type) = storable(field.data_type()).filter(DataType::is_numeric) else { continue };
        let whole = matches!(data_type, DataType::Int64 | DataType::Decimal128(_, 0));
        let values = values(sample, index);
        let size = values.iter().map(|value| value.abs()).sum::<f64>() / values.len().max(1) as f64;
        let candidate = |rank| Candidate { index, rank, has_decimals: !whole, size };
        match Role::of(field.name()) {
            Role::Money(_) if whole && Role::is_doubtful(field.name()) => {
                if look_like_labels(&values) {
                    continue;
                }
                plain_integers.push(index);
            }
            Role::Money(rank) => candidates.push(candidate(rank)),
            // Whole numbers are decimals if they were written with thousands separators; wider ones are usually keys.
            Role::Unknown if matches!(data_type, DataType::Decimal128(18, 0)) && !look_like_labels(&values) => {
                candidates.push(candidate(0))
            }
            Role::Unknown if whole && !look_like_labels(&values) => plain_integers.push(index),
            // Values that stay below one are shares of something.
            Role::Unknown if !whole && (size >= 1.0 || values.is_empty() && data_type != DataType::Float64) => {
                candidates.push(candidate(0));
            }
            _ => {}
        }
    }
    if let Some(best) = candidates.into_iter().min_by(Candidate::likelier_first) {
        return Some(best.index);
    }
    if let [only] = plain_integers[..] { Some(only) } else { None }
}

fn values(sample: &[RecordBatch], index: usize) -> Vec<f64> {
    let mut values = Vec::new();
    for column in sample.iter().filter_map(|batch| batch.columns().get(index)) {
        let wanted = column.len().min(SAMPLE_ROWS - values.len());
        if let Ok(floats) = cast(&column.slice(0, wanted), &DataType::Float64) {
            values.extend(floats.as_primitive::<Float64Type>().iter().flatten().filter(|value| value.is_finite()));
        }
    }
    values
}

/// Whether whole numbers are years, a serial number or codes of one length.
fn look_like_labels(values: &[f64]) -> bool {
    let (low, high) = values.iter().fold((f64::MAX, f64::MIN), |(low, high), v| (low.min(*v), high.max(*v)));
    let years = low >= 1900.0 && high <= 2100.0;
    let serial = values.len() > 2 && values.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
    let one_length = values.len() >= 20 && low >= 1000.0 && low.log10().floor() == high.log10().floor();
    years || serial || one_length
}
