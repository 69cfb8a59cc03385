//! Finding a filter's blocks in an index.

use std::sync::OnceLock;

use arrow::array::Array;
use ciss_block_store::{BLOCK_ROWS, Run, Sought, Table};
use ciss_plan::{Predicate, ScanRequest, SoughtTexts};

use crate::{Result, Sources};

/// A block that an index names costs about as much as this many in a scan.
const BLOCK_COST: u64 = 8;
/// Up to this many blocks are looked up in a table of any size.
const FEW_BLOCKS: u64 = 256;
/// An index names a block in vain for about this many rows of the table.
const ROWS_PER_FALSE_BLOCK: u64 = 1 << 22;

/// The values of an indexed column of which each row that passes has one.
#[derive(Debug)]
pub(crate) struct Lookup {
    column: usize,
    sought: Sought,
    /// By stratum.
    runs: OnceLock<Vec<(usize, Run)>>,
}

impl Lookup {
    /// The look-up that names the fewest blocks, if any beats a scan.
    ///
    /// A leaf that has one is not sampled. That bears on the rounds of the others, so only facts of the whole table
    /// may decide it, and never what the index holds.
    pub fn choose(request: &ScanRequest, sources: &Sources) -> Result<Option<Self>> {
        let table = &sources.fact;
        let indexes = &table.layout().indexes;
        let mut most_blocks = (table.rows() / BLOCK_ROWS as u64 / BLOCK_COST).max(FEW_BLOCKS);
        let blocks_for =
            |values: u64, rows_each: u64| values.saturating_mul(rows_each + table.rows() / ROWS_PER_FALSE_BLOCK);
        let mut best = None;
        for part in request.filter.conjuncts() {
            let Predicate::Test(field, keys) = part else { continue };
            let field = request.fields[*field];
            if field.join.is_some() || !indexes.contains(&field.column) || keys.has_null() {
                continue;
            }
            let summary = table.column(field.column)?;
            let blocks = blocks_for(keys.count_in(summary.range), table.rows().div_ceil(summary.range.span().max(1)));
            if summary.keyed && blocks <= most_blocks {
                let keys = keys.clipped(summary.range).flat_map(|(low, high)| low..=high).collect();
                best = Some((field.column, Sought { keys, texts: Vec::new() }));
                most_blocks = blocks;
            }
        }
        if let Some(SoughtTexts { column, texts }) = &request.sought_texts
            && indexes.contains(column)
            && blocks_for(texts.len() as u64, 1) <= most_blocks
        {
            best = Some((*column, Sought { keys: keys_of(table, *column, texts)?, texts: texts.clone() }));
        }
        Ok(best.map(|(column, sought)| Self { column, sought, runs: OnceLock::new() }))
    }

    /// The blocks of a stratum that may hold a row that passes.
    pub fn runs(&self, table: &Table, stratum: usize) -> Result<Vec<Run>> {
        let all = match self.runs.get() {
            Some(all) => all,
            None => {
                let found = table.look_up(self.column, &self.sought)?;
                self.runs.get_or_init(|| found)
            }
        };
        let from = &all[all.partition_point(|(at, _)| *at < stratum)..];
        Ok(from.iter().take_while(|(at, _)| *at == stratum).map(|(_, run)| run.clone()).collect())
    }
}

/// The keys of those texts that came before the column's dictionary was full.
fn keys_of(table: &Table, column: usize, texts: &[String]) -> Result<Vec<i64>> {
    let Some(dictionary) = &table.column(column)?.dictionary else { return Ok(Vec::new()) };
    let mut sorted: Vec<&str> = texts.iter().map(String::as_str).collect();
    sorted.sort_unstable();
    let values = dictionary.values();
    Ok((0..values.len())
        .filter(|&key| sorted.binary_search(&values.value(key)).is_ok())
        .map(|key| key as i64)
        .collect())
}
