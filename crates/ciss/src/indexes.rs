//! Which columns have an index, and which would gain from one.

use ciss_block_store::Layout;

use crate::usage::Pattern;

/// A filter that passes less than this share of a column's values finds most blocks without a row.
const LOOKUP_SHARE: f64 = 1.0 / 4096.0;

fn looked_up<'a>(layout: &'a Layout, pattern: &'a Pattern) -> impl Iterator<Item = usize> + 'a {
    let narrow = pattern.columns.iter().filter(|(_, share)| *share < LOOKUP_SHARE);
    narrow.filter_map(|(name, _)| layout.column_named(name))
}

/// Whether an index serves some queries, so that the order of the rows does not matter to them.
pub(crate) fn is_served(layout: &Layout, pattern: &Pattern) -> bool {
    looked_up(layout, pattern).any(|column| layout.indexes.contains(&column))
}

/// The columns that queries look up with neither an index nor the order of the rows to help.
pub(crate) fn proposed(layout: &Layout, patterns: &[Pattern]) -> Vec<usize> {
    let unserved = patterns.iter().filter(|pattern| !is_served(layout, pattern));
    let mut columns: Vec<usize> = unserved.flat_map(|pattern| looked_up(layout, pattern)).collect();
    columns.retain(|column| !layout.clustering.columns.contains(column));
    columns.sort_unstable();
    columns.dedup();
    columns
}
