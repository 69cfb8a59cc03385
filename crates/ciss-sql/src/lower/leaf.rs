//! What lowering gives: a request for a scan, with its tables.

use ciss_plan::ScanRequest;
use ciss_scan::Sources;

/// Sums by group over one table and its dimensions.
#[derive(Debug)]
pub struct LeafPlan {
    /// What to add up.
    pub request: ScanRequest,
    /// The tables.
    pub sources: Sources,
}

impl LeafPlan {
    /// How many groups it can have, if the values of all its keys are known.
    pub(crate) fn most_groups(&self) -> Option<usize> {
        self.request.groups.iter().try_fold(1usize, |groups, key| groups.checked_mul(key.values()?.len()))
    }

    /// How many groups the keys whose values are known can make.
    pub(crate) fn listed_groups(&self) -> u64 {
        let sizes = self.request.groups.iter().filter_map(|key| key.values()).map(|values| values.len() as u64);
        sizes.fold(1, u64::saturating_mul).min(self.sources.fact.rows())
    }
}
