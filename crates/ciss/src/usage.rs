//! Which columns queries filter and group on. Their values are never noted.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ciss_block_store::{Store, StoreError};
use ciss_plan::{Field, GroupKey, Predicate};
use ciss_scan::Scan;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A long-lived handle writes what it has noted this often.
const SAVE_EVERY: Duration = Duration::from_secs(5);
const MAX_PATTERNS: usize = 256;
/// Past this many queries all counts are halved, so that recent habits outweigh old ones.
const MEMORY: f64 = 10_000.0;
/// A block that lies in one group is summed about twice as fast, which counts like a filter that passes half.
const GROUPING_SHARE: f64 = 0.5;

/// Queries that use the same columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pattern {
    /// Each column's name, with the mean share of its range that the queries let through.
    pub columns: Vec<(String, f64)>,
    pub queries: f64,
}

impl Pattern {
    fn names(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().map(|(name, _)| name)
    }

    /// That of one scan, unless it uses no column that the table could be sorted by.
    fn of(scan: &Scan) -> Option<Self> {
        let request = scan.request();
        let table = scan.table();
        let layout = table.layout();
        let tests = request.filter.conjuncts().iter().filter_map(|part| match part {
            Predicate::Test(field, keys) => {
                let range = scan.range(*field);
                Some((request.fields[*field], keys.count_in(range) as f64 / range.span().max(1) as f64))
            }
            _ => None,
        });
        let keys = request.groups.iter().filter_map(|key| match key {
            GroupKey::Coded { field, .. } => Some((request.fields[*field], GROUPING_SHARE)),
            _ => None,
        });
        let texts = request.sought_texts.iter().map(|sought| {
            (Field { join: None, column: sought.column }, sought.texts.len() as f64 / table.rows() as f64)
        });
        let mut columns = Vec::new();
        for (field, share) in tests.chain(keys).chain(texts) {
            let is_own = field.join.is_none() && field.column < layout.own_columns();
            // The strata already sort the rows by their measure.
            if is_own && layout.measures.first() != Some(&field.column) {
                columns.push((layout.columns[field.column].name.clone(), share));
            }
        }
        columns.sort_by(|a, b| a.0.cmp(&b.0));
        columns.dedup_by(|a, b| a.0 == b.0);
        (!columns.is_empty()).then_some(Self { columns, queries: 1.0 })
    }
}

fn merge(patterns: &mut Vec<Pattern>, new: Pattern) {
    if let Some(known) = patterns.iter_mut().find(|known| known.names().eq(new.names())) {
        known.queries += new.queries;
        let weight = new.queries / known.queries;
        for ((_, mean), (_, share)) in known.columns.iter_mut().zip(new.columns) {
            *mean += weight * (share - *mean);
        }
    } else if patterns.len() < 2 * MAX_PATTERNS {
        patterns.push(new);
    }
}

#[derive(Debug)]
pub(crate) struct UsageLog {
    store: Store,
    pending: Mutex<Pending>,
}

/// What is not saved yet.
#[derive(Debug)]
struct Pending {
    by_table: HashMap<String, Vec<Pattern>>,
    since: Instant,
}

impl Pending {
    fn new() -> Self {
        Self { by_table: HashMap::new(), since: Instant::now() }
    }
}

impl UsageLog {
    pub fn new(store: Store) -> Self {
        Self { store, pending: Mutex::new(Pending::new()) }
    }

    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes a scan that has to read blocks.
    pub fn record(&self, scan: &Scan) {
        let Some(pattern) = Pattern::of(scan) else { return };
        let mut pending = self.pending();
        let patterns = pending.by_table.entry(scan.table().manifest().name.to_lowercase()).or_default();
        merge(patterns, pattern);
        if pending.since.elapsed() > SAVE_EVERY {
            drop(pending);
            self.save();
        }
    }

    /// All that is known of a table's use.
    pub fn read(&self, table: &str) -> Result<Vec<Pattern>> {
        let mut patterns = self.saved(table)?;
        for new in self.pending().by_table.get(&table.to_lowercase()).into_iter().flatten() {
            merge(&mut patterns, new.clone());
        }
        Ok(patterns)
    }

    fn saved(&self, table: &str) -> Result<Vec<Pattern>> {
        self.store.usage(table).map(Option::unwrap_or_default).map_err(|error| match error {
            StoreError::Damaged { path, .. } => {
                Error::Invalid(format!("{path} is damaged; it holds no rows, and can be deleted"))
            }
            other => other.into(),
        })
    }

    pub fn forget(&self, table: &str) {
        self.pending().by_table.remove(&table.to_lowercase());
    }

    /// Adds what is pending to each table's file. A database that cannot be written to just goes without.
    fn save(&self) {
        let pending = std::mem::replace(&mut *self.pending(), Pending::new());
        for (table, noted) in pending.by_table {
            let Ok(mut patterns) = self.saved(&table) else { continue };
            for new in noted {
                merge(&mut patterns, new);
            }
            patterns.sort_by(|a, b| b.queries.total_cmp(&a.queries));
            patterns.truncate(MAX_PATTERNS);
            while patterns.iter().map(|pattern| pattern.queries).sum::<f64>() > MEMORY {
                for pattern in &mut patterns {
                    pattern.queries /= 2.0;
                }
            }
            let _ = self.store.note_usage(&table, &patterns);
        }
    }
}

impl Drop for UsageLog {
    fn drop(&mut self) {
        self.save();
    }
}
