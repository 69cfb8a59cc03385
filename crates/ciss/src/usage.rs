//! Which columns queries filter and group on. Their values are never noted.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ciss_block_store::{Store, StoreError};
use ciss_plan::{GroupKey, Predicate};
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

fn merge(patterns: &mut Vec<Pattern>, new: Pattern) {
    let alike = |known: &&mut Pattern| {
        known.columns.iter().map(|column| &column.0).eq(new.columns.iter().map(|column| &column.0))
    };
    if let Some(known) = patterns.iter_mut().find(alike) {
        known.queries += new.queries;
        let weight = new.queries / known.queries;
        known.columns.iter_mut().zip(new.columns).for_each(|(mean, more)| mean.1 += weight * (more.1 - mean.1));
    } else if patterns.len() < 2 * MAX_PATTERNS {
        patterns.push(new);
    }
}

#[derive(Debug)]
pub(crate) struct UsageLog {
    store: Store,
    /// What is not saved yet, by table, and when the last save was.
    pending: Mutex<(HashMap<String, Vec<Pattern>>, Instant)>,
}

impl UsageLog {
    pub fn new(store: Store) -> Self {
        Self { store, pending: Mutex::new((HashMap::new(), Instant::now())) }
    }

    fn pending(&self) -> MutexGuard<'_, (HashMap<String, Vec<Pattern>>, Instant)> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes a scan that has to read blocks.
    pub fn record(&self, scan: &Scan) {
        let (request, table) = (scan.request(), scan.table());
        let tests = request.filter.conjuncts().iter().filter_map(|part| match part {
            Predicate::Test(field, keys) => {
                let range = scan.range(*field);
                let passing: f64 = keys.clipped(range).map(|(low, high)| high.abs_diff(low) as f64 + 1.0).sum();
                Some((*field, passing / range.span().max(1) as f64))
            }
            _ => None,
        });
        let keys = request.groups.iter().filter_map(|key| {
            if let GroupKey::Coded { field, .. } = key { Some((*field, GROUPING_SHARE)) } else { None }
        });
        let own = tests
            .chain(keys)
            .map(|(field, share)| (request.fields[field], share))
            .filter(|(field, _)| field.join.is_none() && field.column < table.layout().own_columns());
        // The strata already sort the rows by their measure.
        let sortable = own.filter(|(field, _)| table.layout().measures.first() != Some(&field.column));
        let mut columns: Vec<_> =
            sortable.map(|(field, share)| (table.layout().columns[field.column].name.clone(), share)).collect();
        columns.sort_by(|a, b| a.0.cmp(&b.0));
        columns.dedup_by(|a, b| a.0 == b.0);
        if columns.is_empty() {
            return;
        }
        let mut pending = self.pending();
        merge(pending.0.entry(table.manifest().name.to_lowercase()).or_default(), Pattern { columns, queries: 1.0 });
        if pending.1.elapsed() > SAVE_EVERY {
            drop(pending);
            self.save();
        }
    }

    /// All that is known of a table's use.
    pub fn read(&self, table: &str) -> Result<Vec<Pattern>> {
        let mut patterns = self.saved(table)?;
        self.pending()
            .0
            .get(&table.to_lowercase())
            .into_iter()
            .flatten()
            .for_each(|new| merge(&mut patterns, new.clone()));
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
        self.pending().0.remove(&table.to_lowercase());
    }

    /// Adds what is pending to each table's file. A database that cannot be written to just goes without.
    fn save(&self) {
        let (pending, _) = std::mem::replace(&mut *self.pending(), (HashMap::new(), Instant::now()));
        for (table, new) in pending {
            let Ok(mut patterns) = self.saved(&table) else { continue };
            new.into_iter().for_each(|new| merge(&mut patterns, new));
            patterns.sort_by(|a, b| b.queries.total_cmp(&a.queries));
            patterns.truncate(MAX_PATTERNS);
            while patterns.iter().map(|pattern| pattern.queries).sum::<f64>() > MEMORY {
                patterns.iter_mut().for_each(|pattern| pattern.queries /= 2.0);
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
