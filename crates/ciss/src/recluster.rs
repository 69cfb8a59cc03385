//! Chooses the order within layers from the queries that have been asked.
//!
//! Each candidate order is tried on some of the table's own rows. A filter that passes a share s of a column's range
//! is taken to meet a block with chance s + w, where w is the share of all rows within the block's own range.

use ciss_block_store::{BLOCK_ROWS, Clustering, Rows, Table, clustered_order};
use ciss_plan::LEVELS;

use crate::Result;
use crate::usage::Pattern;

/// About as many rows as the layers have that a selective query reads.
const TRIAL_ROWS: usize = 1 << 15;
/// The most used columns, of which orders are made.
const MAX_COLUMNS: usize = 5;

/// Some rows of a table, and the queries to try on them.
pub(crate) struct OrderTrial {
    /// The keys of each column that is used or sorted by; empty for the rest.
    keys: Vec<Vec<i64>>,
    /// The same, sorted.
    ranked: Vec<Vec<i64>>,
    rows: usize,
    /// The columns and shares of each pattern, and its count.
    workload: Vec<(Vec<(usize, f64)>, f64)>,
}

impl OrderTrial {
    /// A trial that can judge the table's order, those of the workload's columns, and one by `others`.
    pub fn new(table: &Table, patterns: &[Pattern], others: &[usize]) -> Result<Option<Self>> {
        let layout = table.layout();
        let keyed =
            |column: &usize| *column < layout.own_columns() && table.column(*column).is_ok_and(|summary| summary.keyed);
        let resolve =
            |(name, share): &(String, f64)| layout.column_named(name).filter(keyed).map(|column| (column, *share));
        let workload: Vec<(Vec<_>, f64)> = patterns
            .iter()
            .map(|pattern| (pattern.columns.iter().filter_map(resolve).collect(), pattern.queries))
            .collect();
        let largest = (0..table.strata().len()).max_by_key(|&stratum| table.strata()[stratum].rows);
        let Some(stratum) = largest.filter(|_| workload.iter().any(|pattern| !pattern.0.is_empty())) else {
            return Ok(None);
        };

        let (mut runs, mut rows) = (Vec::new(), 0);
        for level in (0..LEVELS)
            .rev()
            .take_while(|&level| table.strata()[stratum].rows as f64 * ciss_plan::rate(level + 1) < TRIAL_ROWS as f64)
        {
            table.layers(stratum, level..level + 1, &mut runs, &mut [])?;
            rows = runs.iter().map(|run| run.rows.len()).sum();
        }
        // The rows come sorted by the present order, which would flatter every candidate that ties them.
        let mut shuffled: Vec<usize> = (0..rows).collect();
        shuffled.sort_by_key(|&row| (row as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut keys = vec![Vec::new(); layout.columns.len()];
        let used = workload.iter().flat_map(|pattern| &pattern.0).map(|(column, _)| column);
        for column in used.chain(&layout.clustering.columns).chain(others).copied().filter(keyed) {
            if keys[column].is_empty() {
                let stored =
                    runs.iter().map(|run| Rows(table).keys(run, column)).collect::<Result<Vec<_>, _>>()?.concat();
                keys[column] = shuffled.iter().map(|&row| stored[row]).collect();
            }
        }
        let mut ranked = keys.clone();
        ranked.iter_mut().for_each(|keys| keys.sort_unstable());
        Ok(Some(Self { keys, ranked, rows, workload }).filter(|_| rows > 0))
    }

    /// How many queries the trial stands for.
    pub fn queries(&self) -> f64 {
        self.workload.iter().map(|pattern| pattern.1).sum()
    }

    /// The mean share of blocks that a query is expected to read under an order.
    pub fn cost(&self, clustering: &Clustering) -> f64 {
        let columns = clustering.columns.iter().map(|&column| &self.keys[column][..]).filter(|keys| !keys.is_empty());
        let order = clustered_order(columns, self.rows, clustering.interleaved);
        let mut read = 0.0;
        for block in order.chunks(BLOCK_ROWS) {
            let width = |(keys, ranked): (&Vec<i64>, &Vec<i64>)| {
                let keys = || block.iter().filter_map(|&row| keys.get(row as usize));
                let between = |(low, high): (&i64, &i64)| {
                    ranked.partition_point(|key| key < high) - ranked.partition_point(|key| key < low)
                };
                keys().min().zip(keys().max()).map_or(0, between) as f64 / self.rows as f64
            };
            let widths: Vec<f64> = self.keys.iter().zip(&self.ranked).map(width).collect();
            let chance = |columns: &[(usize, f64)]| {
                columns.iter().map(|&(column, share)| (share + widths[column]).min(1.0)).product::<f64>()
            };
            read += self.workload.iter().map(|(columns, queries)| queries * chance(columns)).sum::<f64>();
        }
        read / (self.queries() * self.rows.div_ceil(BLOCK_ROWS) as f64)
    }

    /// The cheapest order, with ties going to `present` and then to the simplest.
    pub fn best(&self, present: &Clustering) -> Clustering {
        let uses = |column: usize| -> f64 {
            self.workload
                .iter()
                .filter(|pattern| pattern.0.iter().any(|used| used.0 == column))
                .map(|pattern| pattern.1)
                .sum()
        };
        let mut columns: Vec<usize> = (0..self.keys.len()).filter(|&column| uses(column) > 0.0).collect();
        columns.sort_by(|&a, &b| uses(b).total_cmp(&uses(a)));
        columns.truncate(MAX_COLUMNS);

        let (mut orders, mut longest) = (Vec::new(), vec![Vec::new()]);
        for _ in 0..3 {
            let longer = |order: &Vec<usize>| {
                columns
                    .iter()
                    .filter(|column| !order.contains(column))
                    .map(|&column| [&order[..], &[column]].concat())
                    .collect::<Vec<_>>()
            };
            longest = longest.iter().flat_map(longer).collect();
            orders.extend(longest.iter().cloned());
        }
        orders.push(columns);
        let candidates = orders
            .into_iter()
            .flat_map(|columns| [false, true].map(|interleaved| Clustering { columns: columns.clone(), interleaved }));
        let mut best = (self.cost(present), present.clone());
        for candidate in candidates {
            let cost = self.cost(&candidate);
            if cost < 0.98 * best.0 {
                best = (cost, candidate);
            }
        }
        best.1
    }
}
