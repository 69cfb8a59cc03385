//! Block skipping for readers of whole rows.

use ciss_block_store::{BLOCK_ROWS, Run, Table};
use ciss_plan::{Field, Predicate, Verdict};

use crate::{Effort, Result};

/// The parts of `run` whose blocks may hold a row that passes `filter`. They are counted as read in `effort`.
pub fn unskipped(
    table: &Table,
    run: &Run,
    fields: &[Field],
    filter: &Predicate,
    effort: &mut Effort,
) -> Result<Vec<Run>> {
    let chunks = table.chunks();
    let mut columns = Vec::new();
    for field in fields {
        columns.push((chunks.get(run, field.column)?, &table.column(field.column)?.dictionary));
    }
    let mut kept: Vec<Run> = Vec::new();
    for (block, rows) in run.blocks() {
        let range = |field: usize| {
            let (chunk, dictionary) = &columns[field];
            let codes = chunk.range(block);
            dictionary.as_ref().map_or(codes, |text| text.recode_range(run.segment, codes))
        };
        if filter.verdict(&range) == Verdict::None {
            effort.blocks_skipped += 1;
            continue;
        }
        effort.blocks_read += 1;
        effort.rows_read += rows.len() as u64;
        let rows = block * BLOCK_ROWS + rows.start..block * BLOCK_ROWS + rows.end;
        match kept.last_mut().filter(|last| last.rows.end == rows.start) {
            Some(last) => last.rows.end = rows.end,
            None => kept.push(Run { rows, ..run.clone() }),
        }
    }
    Ok(kept)
}
