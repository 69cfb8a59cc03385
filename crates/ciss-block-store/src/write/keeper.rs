//! Writing a keeper again, without the rows that leave its bodies.

use ciss_plan::NULL_KEY;

use super::directory::SegmentBuilder;
use super::keys::Coder;
use crate::folder::Folder;
use crate::table::{Leaving, remaining_totals};
use crate::{MAX_TOTALLED_KEYS, Result, SegmentRef, Table, UnusedWords};

pub(crate) fn write_keeper(
    folder: &Folder,
    table: &Table,
    keeper: usize,
    leaving: Leaving<'_>,
    unused: &UnusedWords,
) -> Result<Option<SegmentRef>> {
    let layout = table.layout().with_stamps(&[]);
    let mut coders = Coder::for_columns(&layout.columns);
    let mut columns = Vec::new();
    for (column, coder) in coders.iter_mut().enumerate() {
        if !table.segments()[keeper].stores_totals(column) || !table.column(column)?.has_value_totals() {
            continue;
        }
        let words = table.column(column)?.dictionary.iter().flat_map(|text| text.values().iter().flatten());
        let code = |word| if unused.has(column, word) { NULL_KEY } else { coder.dictionary.code(word).into() };
        let codes: Vec<i64> = words.map(code).collect();
        let Some(remaining) = remaining_totals(table, keeper, column, leaving, &codes)? else { return Ok(None) };
        columns.push((column, remaining));
    }
    let mut file = SegmentBuilder::create(folder, &layout)?;
    for (column, (totals, range)) in columns {
        file.set_totals(column, totals, range);
    }
    let SegmentRef { file, bytes, salt, .. } = file.finish(&coders, false, MAX_TOTALLED_KEYS)?;

    let earlier = &table.manifest().segments[keeper];
    let left: u64 = leaving.iter().map(|(_, rows)| rows.count_set_bits() as u64).sum();
    Ok(Some(SegmentRef { file, bytes, salt, totalled_rows: earlier.totalled_rows - left, ..earlier.clone() }))
}
