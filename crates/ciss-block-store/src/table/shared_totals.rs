//! The totals by value that the bodies of one load share, once rows have been taken out of some of them.

use std::collections::HashMap;

use arrow::buffer::BooleanBuffer;
use ciss_plan::{ColumnType, KeyRange, NULL_KEY, float_key, key_float};

use crate::packing::range_of;
use crate::segment::format::ValueEntry;
use crate::value_totals::{ColumnTotals, KeyTotals, Measure};
use crate::{MAX_TOTALLED_KEYS, Result, Rows, Run, Table, Total, ValueTotals};

/// A float total that loses more than this many times what it keeps has lost too many digits.
const MOST_CANCELLED: f64 = 64.0;

/// Whole pieces, each with a bit set for the rows that leave.
pub type Leaving<'a> = &'a [(Run, &'a BooleanBuffer)];

/// What a keeper's totals of one column come to without some rows, with their range of keys.
///
/// Text gets the key that `codes` has for the table's. It is `None` if a total of floats cannot be found by subtraction.
pub(crate) fn remaining_totals(
    table: &Table,
    keeper: usize,
    column: usize,
    leaving: Leaving<'_>,
    codes: &[i64],
) -> Result<Option<(ColumnTotals, KeyRange)>> {
    let layout = table.layout();
    let are_floats: Vec<bool> =
        layout.measures.iter().map(|&at| layout.columns[at].kind == ColumnType::Float).collect();
    // Each measure's total is followed by that of its magnitudes.
    let width = 2 * are_floats.len();
    let (entries, totals) = totals_of(table, column, leaving, &are_floats)?.sorted(width);
    let places: HashMap<(i64, u64), usize> =
        entries.iter().enumerate().map(|(place, entry)| ((entry.key, entry.stratum), place)).collect();
    let no_totals = vec![Total::default(); width];

    let dictionary = &table.column(column)?.dictionary;
    let mut remaining = Vec::new();
    let mut is_precise = true;
    table.segments()[keeper].visit_values(column, (NULL_KEY, i64::MAX), |mut all: ValueTotals<'_>| {
        if let Some(text) = dictionary {
            text.recode(keeper, std::slice::from_mut(&mut all.key));
        }
        let place = places.get(&(all.key, all.stratum as u64));
        let rows = all.rows.saturating_sub(place.map_or(0, |&place| entries[place].rows));
        if rows == 0 {
            return;
        }
        let gone = place.map_or(&no_totals[..], |place| &totals[place * width..][..width]);
        let mut left = Vec::new();
        for ((all, gone), &is_float) in all.totals.iter().zip(gone.chunks(2)).zip(&are_floats) {
            let float = if is_float { all.float - gone[0].float } else { 0.0 };
            let magnitude = gone[1].float;
            is_precise &= magnitude == 0.0 || float.is_finite() && magnitude <= MOST_CANCELLED * float.abs();
            left.push(Total::new(all.exact().wrapping_sub(gone[0].exact()), float));
        }
        let key = usize::try_from(all.key).ok().and_then(|key| codes.get(key)).copied().unwrap_or(all.key);
        remaining.push((ValueEntry { key, stratum: all.stratum as u64, rows }, left));
    })?;
    remaining.sort_by_key(|(entry, _)| entry.key);
    let keys: Vec<i64> = remaining.iter().map(|(entry, _)| entry.key).collect();
    let mut all = ColumnTotals::default();
    for (entry, totals) in &remaining {
        all.push(entry, totals);
    }
    Ok(is_precise.then(|| (all, range_of(&keys))))
}

fn totals_of(table: &Table, column: usize, leaving: Leaving<'_>, are_floats: &[bool]) -> Result<ColumnTotals> {
    let mut all = ColumnTotals::default();
    for (run, rows) in leaving {
        let segment = &table.segments()[run.segment];
        let read = |column: usize| -> Result<Vec<i64>> {
            // The sums of a measure that has no keys are never used.
            if !segment.is_keyed(column) {
                return Ok(vec![0; rows.count_set_bits()]);
            }
            let keys = Rows(table).keys(run, column)?;
            Ok(rows.set_indices().map(|row| keys[row]).collect())
        };
        let keys = read(column)?;
        let range = range_of(&keys);
        if range.span() > MAX_TOTALLED_KEYS {
            return Err(segment.file.damaged("its rows do not bear out a column's range"));
        }
        let mut values = Vec::new();
        for (&measure, &is_float) in table.layout().measures.iter().zip(are_floats) {
            let signed = read(measure)?;
            let magnitude = |&key: &i64| if is_float && key != NULL_KEY { float_key(key_float(key).abs()) } else { 0 };
            let magnitudes = signed.iter().map(magnitude).collect();
            values.extend([(signed, is_float), (magnitudes, is_float)]);
        }
        let measures: Vec<_> = values.iter().map(|(keys, is_float)| Measure { keys, is_float: *is_float }).collect();
        all.add(segment.piece(run.piece)?.stratum, &KeyTotals::of(&keys, range, &measures));
    }
    Ok(all)
}
