//! What the runs of one query share, and the scans that they set up with it.

use ciss_exec::{Accuracy, Allowance, Leaf};
use ciss_scan::{Interrupt, LeafScan, LeafStatistics, Passes, Scan, ScanError, Totals};
use ciss_sql::{LeafPlan, Result};

use crate::{Database, QueryOptions};

/// The bytes of cells that a query may make where its memory must be bounded.
const BOUNDED_BYTES: usize = 1 << 28;

/// What a query and its subqueries run under.
#[derive(Debug)]
pub(super) struct Terms {
    pub database: Database,
    pub options: QueryOptions,
    pub interrupt: Interrupt,
}

impl Terms {
    pub fn allowance(&self) -> Allowance {
        let memory = self.database.0.settings.memory;
        Allowance(if self.options.bounded_only { BOUNDED_BYTES } else { memory.max(BOUNDED_BYTES) })
    }

    pub fn accuracy(&self) -> Accuracy {
        Accuracy {
            tolerance: self.options.tolerance.map(Into::into),
            alpha: 1.0 - self.options.confidence.level(),
            is_hurried: self.options.time_limit.is_some(),
            is_remote: self.database.0.store.storage().is_remote(),
        }
    }

    pub fn passes(&self) -> Passes {
        Passes::new(self.database.0.workers.clone(), self.interrupt.clone())
    }

    pub fn bind(&self, LeafPlan { request, sources }: LeafPlan) -> Result<Scan> {
        Ok(Scan::new(request, sources, self.database.0.settings.instructions)?)
    }

    pub fn note_use(&self, scan: &Scan) {
        let is_registered = || self.database.0.registered.get(&scan.table().manifest().name.to_lowercase()).is_some();
        if self.database.0.settings.record_usage && !is_registered() {
            self.database.0.usage.record(scan);
        }
    }

    pub fn scan(&self, plan: LeafPlan, sampling: bool) -> Result<(LeafScan, Totals)> {
        let (leaf, totals) =
            LeafScan::new(self.bind(plan)?, sampling, self.database.0.workers.clone(), self.interrupt.clone())?;
        if !leaf.stored.covers_all() || !leaf.scan.request().statistics.is_empty() {
            self.note_use(&leaf.scan);
        }
        Ok((leaf, totals))
    }

    /// Works out the statistics of a scan that are not to be estimated.
    pub fn leaf(&self, (source, stored): (LeafScan, Totals), sampling: bool) -> Result<Leaf, ScanError> {
        let scan = source.scan.clone();
        let leaf = Leaf::new(Box::new(source), stored);
        if scan.request().statistics.is_empty() {
            return Ok(leaf);
        }
        Ok(leaf.with_statistics(Box::new(LeafStatistics::new(scan, sampling, self.passes())?)))
    }
}
