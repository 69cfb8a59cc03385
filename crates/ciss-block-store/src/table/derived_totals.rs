//! Totals by value for the segments that do not store them, such as those written while their table was small.

use ciss_plan::{ColumnType, KeySet};

use crate::packing::range_of;
use crate::segment::format::ValueEntry;
use crate::value_totals::{ColumnTotals, KeyTotals, Measure};
use crate::{MAX_TOTALLED_KEYS, Result, Rows, Run, Table, Total, ValueTotals};

/// The totals of one column over all such segments, with the table's keys.
#[derive(Debug)]
pub(crate) struct DerivedTotals {
    entries: Vec<ValueEntry>,
    totals: Vec<Total>,
}

impl DerivedTotals {
    pub fn read(table: &Table, column: usize) -> Result<Self> {
        let layout = table.layout();
        let columns: Vec<usize> = layout.measures.iter().copied().chain([column]).collect();
        let mut all = ColumnTotals::default();
        for (index, segment) in table.segments().iter().enumerate().filter(|(at, _)| table.lacks_totals(*at, column)) {
            for piece in 0..segment.piece_count() {
                let entry = segment.piece(piece)?;
                let run = Run { segment: index, piece, rows: 0..entry.rows as usize };
                table.read_ahead(&run, &columns)?;
                table.prefetch([&run].into_iter(), &columns)?;
                let keys = Rows(table).keys(&run, column)?;
                let range = range_of(&keys);
                if range.span() > MAX_TOTALLED_KEYS {
                    return Err(segment.file.damaged("its rows do not bear out a column's range"));
                }
                // The sums of a measure that has no keys are never used.
                let read = |&measure: &usize| match table.column(measure)?.keyed {
                    true => Rows(table).keys(&run, measure),
                    false => Ok(vec![0; keys.len()]),
                };
                let values = layout.measures.iter().map(read).collect::<Result<Vec<_>>>()?;
                let is_float = |measure: usize| layout.columns[measure].kind == ColumnType::Float;
                let measures = layout.measures.iter().zip(&values);
                let measures: Vec<_> = measures.map(|(&at, keys)| Measure { keys, is_float: is_float(at) }).collect();
                all.add(entry.stratum, &KeyTotals::of(&keys, range, &measures));
            }
        }
        let (entries, totals) = all.sorted(layout.measures.len());
        Ok(Self { entries, totals })
    }

    /// The totals of these keys, each with its stratum's number as its place.
    pub fn among<'a>(&'a self, keys: &'a KeySet) -> impl Iterator<Item = ValueTotals<'a>> {
        let measures = self.totals.len() / self.entries.len().max(1);
        let wanted = self.entries.iter().enumerate().filter(|(_, entry)| keys.contains(entry.key));
        wanted.map(move |(index, entry)| ValueTotals {
            key: entry.key,
            stratum: entry.stratum as usize,
            rows: entry.rows,
            totals: &self.totals[index * measures..][..measures],
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::sync::Arc;

    use arrow::array::{ArrayRef, Int64Array, RecordBatch};
    use ciss_plan::Column;

    use super::*;
    use crate::{Layout, LocalStorage, Manifest, Store};

    #[test]
    fn a_large_table_has_totals_that_its_small_segments_do_not_store() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(Arc::new(LocalStorage::new(folder.path())));
        let columns = ["shop", "amount"].map(|name| Column { name: name.into(), kind: ColumnType::Integer });
        let mut manifest = Manifest::new("t", Layout::new(columns.into(), vec![1], 7));
        let transaction = store.begin("t", std::time::Duration::ZERO).unwrap();
        let shop = |row: i64| row % 2999;
        let amount = |row: i64| -(1 << (32 + row % 8)) - row;
        for (partition, rows) in [(0, 0..400_000), (1, 400_000..800_000)] {
            let column = |value: fn(i64) -> i64| Arc::new(Int64Array::from_iter_values(rows.clone().map(value)));
            let batch = RecordBatch::try_from_iter([("shop", column(shop) as ArrayRef), ("amount", column(amount))]);
            let mut writer = transaction.writer(&manifest.layout, None).unwrap();
            writer.push(&batch.unwrap(), &mut manifest.layout.draw(1, partition)).unwrap();
            manifest.segments.extend(writer.finish().unwrap());
        }
        transaction.commit(&manifest).unwrap();

        let table = store.open("t").unwrap();
        assert!(table.column(0).unwrap().has_value_totals());
        assert!(table.segments().iter().all(|segment| !segment.stores_totals(0)));
        let mut expected = BTreeMap::new();
        (0..800_000).for_each(|row| *expected.entry(shop(row)).or_insert(0) += i128::from(amount(row)));
        let mut found = BTreeMap::new();
        let add = |some: ValueTotals<'_>| *found.entry(some.key).or_insert(0) += some.totals[0].exact();
        table.value_totals(0, &KeySet::default().complement(), add).unwrap();
        assert_eq!(found, expected);
    }
}
