//! Chooses the order within layers from the queries that have been asked.
//!
//! Each candidate order is tried on some of the table's own rows. A filter that passes a share s of a column's range
//! is taken to meet a block with chance s + w, where w is the share of all rows within the block's own range.

use ciss_block_store::{BLOCK_ROWS, Clustering, Rows, Run, Table, clustered_order};
use ciss_plan::LEVELS;

use crate::Result;
use crate::usage::Pattern;

/// About as many rows as the layers have that a selective query reads.
const TRIAL_ROWS: usize = 1 << 15;
/// The most used columns, of which orders are made.
const MAX_COLUMNS: usize = 5;
/// Every order of up to this many of those is tried.
const MAX_PERMUTED: usize = 3;
/// A candidate wins only if it costs less than this share of the best so far.
const WINNING_SHARE: f64 = 0.98;

/// A [`Pattern`] with the places of its columns in the table.
struct Demand {
    /// Each column, with the share of its range that the queries let through.
    filters: Vec<(usize, f64)>,
    queries: f64,
}

impl Demand {
    fn columns(&self) -> impl Iterator<Item = usize> {
        self.filters.iter().map(|&(column, _)| column)
    }

    /// The chance that a query meets a block, given the block's width in each column.
    fn chance(&self, widths: &[f64]) -> f64 {
        self.filters.iter().map(|&(column, share)| (share + widths[column]).min(1.0)).product()
    }
}

/// Some rows of a table, and the queries to try on them.
pub(crate) struct OrderTrial {
    /// The keys of each column that is used or sorted by; empty for the rest.
    keys: Vec<Vec<i64>>,
    /// The same, sorted.
    ranked: Vec<Vec<i64>>,
    rows: usize,
    workload: Vec<Demand>,
}

impl OrderTrial {
    /// A trial that can judge the table's order, those of the workload's columns, and one by `others`.
    pub fn new(table: &Table, patterns: &[Pattern], others: &[usize]) -> Result<Option<Self>> {
        let layout = table.layout();
        let keyed =
            |column: &usize| *column < layout.own_columns() && table.column(*column).is_ok_and(|summary| summary.keyed);
        let resolve =
            |(name, share): &(String, f64)| layout.column_named(name).filter(keyed).map(|column| (column, *share));
        let demand = |pattern: &Pattern| Demand {
            filters: pattern.columns.iter().filter_map(resolve).collect(),
            queries: pattern.queries,
        };
        let workload: Vec<Demand> = patterns.iter().map(demand).collect();
        if workload.iter().all(|demand| demand.filters.is_empty()) {
            return Ok(None);
        }

        let runs = thin_layers_of_largest_stratum(table)?;
        let rows = runs.iter().map(|run| run.rows.len()).sum();
        // The rows come sorted by the present order, which would flatter every candidate that ties them.
        let mut shuffled: Vec<usize> = (0..rows).collect();
        shuffled.sort_by_key(|&row| (row as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut keys = vec![Vec::new(); layout.columns.len()];
        let used = workload.iter().flat_map(Demand::columns);
        let sorted_by = layout.clustering.columns.iter().chain(others).copied();
        for column in used.chain(sorted_by).filter(keyed) {
            if keys[column].is_empty() {
                let stored =
                    runs.iter().map(|run| Rows(table).keys(run, column)).collect::<Result<Vec<_>, _>>()?.concat();
                keys[column] = shuffled.iter().map(|&row| stored[row]).collect();
            }
        }
        let mut ranked = keys.clone();
        for keys in &mut ranked {
            keys.sort_unstable();
        }
        Ok((rows > 0).then_some(Self { keys, ranked, rows, workload }))
    }

    /// How many queries the trial stands for.
    pub fn queries(&self) -> f64 {
        self.workload.iter().map(|demand| demand.queries).sum()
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
            read += self.workload.iter().map(|demand| demand.queries * demand.chance(&widths)).sum::<f64>();
        }
        read / (self.queries() * self.rows.div_ceil(BLOCK_ROWS) as f64)
    }

    /// The cheapest order, with ties going to `present` and then to the simplest.
    pub fn best(&self, present: &Clustering) -> Clustering {
        let mut best = present.clone();
        let mut least_cost = self.cost(present);
        for columns in orders_of(self.most_used_columns()) {
            for interleaved in [false, true] {
                let candidate = Clustering { columns: columns.clone(), interleaved };
                let cost = self.cost(&candidate);
                if cost < WINNING_SHARE * least_cost {
                    best = candidate;
                    least_cost = cost;
                }
            }
        }
        best
    }

    fn most_used_columns(&self) -> Vec<usize> {
        let uses = |column: usize| -> f64 {
            let users = self.workload.iter().filter(|demand| demand.columns().any(|used| used == column));
            users.map(|demand| demand.queries).sum()
        };
        let mut columns: Vec<usize> = (0..self.keys.len()).filter(|&column| uses(column) > 0.0).collect();
        columns.sort_by(|&a, &b| uses(b).total_cmp(&uses(a)));
        columns.truncate(MAX_COLUMNS);
        columns
    }
}

/// About [`TRIAL_ROWS`] rows, or all of that stratum.
fn thin_layers_of_largest_stratum(table: &Table) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    let strata = table.strata();
    let Some(largest) = (0..strata.len()).max_by_key(|&stratum| strata[stratum].rows) else { return Ok(runs) };
    for level in (0..LEVELS).rev() {
        let rows_so_far = strata[largest].rows as f64 * ciss_plan::rate(level + 1);
        if rows_so_far >= TRIAL_ROWS as f64 {
            break;
        }
        table.layers(largest, level..level + 1, &mut runs, &mut [])?;
    }
    Ok(runs)
}

/// Every short order of some columns, the shortest first, and then all of them as they are given.
fn orders_of(columns: Vec<usize>) -> Vec<Vec<usize>> {
    let mut orders = Vec::new();
    let mut longest: Vec<Vec<usize>> = vec![Vec::new()];
    for _ in 0..MAX_PERMUTED {
        let mut longer = Vec::new();
        for order in &longest {
            let unused = columns.iter().filter(|column| !order.contains(column));
            longer.extend(unused.map(|&column| [&order[..], &[column]].concat()));
        }
        orders.extend_from_slice(&longer);
        longest = longer;
    }
    orders.push(columns);
    orders
}
