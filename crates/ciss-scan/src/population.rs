//! The rows that a statistic or a ranking is taken over, and what stored totals say of them.

use std::ops::Range;
use std::sync::Arc;

use ciss_plan::{LEVELS, Predicate, Sum, Term};

use crate::bounds::Bounder;
use crate::passes::RowCount;
use crate::{Reading, Result, Scan, StoredAnswers};

/// Up to this many possible groups are listed.
const MOST_LISTED: usize = 1 << 14;

#[derive(Debug)]
pub(crate) struct Population {
    /// Its only sum counts them.
    pub scan: Arc<Scan>,
    pub stored: StoredAnswers,
    pub bounder: Bounder,
    /// The counts in the strata that stored totals settle. A group and stratum may come up several times.
    pub known: Vec<RowCount>,
    /// Every group that can have rows, in order, unless they are very many.
    pub groups: Option<Vec<u32>>,
    /// The strata that may have rows.
    pub strata: Vec<usize>,
}

impl Population {
    /// The rows of a scan that also meet a condition. Unless `are_counts_wanted`, only cheap totals are used.
    pub fn new(scan: &Scan, condition: Predicate, are_counts_wanted: bool) -> Result<Self> {
        let scan = scan.narrowed(condition, vec![Sum { condition: Predicate::Constant(true), term: Term::One }])?;
        let mut known = Vec::new();
        let mut has_rows = vec![false; scan.table().strata().len()];
        let stored = StoredAnswers::new(&scan, !are_counts_wanted, |part| {
            has_rows[part.stratum] = true;
            known.push(RowCount { group: part.group, stratum: part.stratum, rows: part.tally.count });
            Ok(())
        })?;
        let strata = (0..has_rows.len()).filter(|&stratum| has_rows[stratum] || !stored.covers(stratum)).collect();
        let mut bounder = Bounder::default();
        let mut groups = bounder.bounds(&scan, &stored, MOST_LISTED)?.groups;
        if stored.covers_all() {
            groups = Some(known.iter().map(|count| count.group).collect());
        }
        if let Some(groups) = &mut groups {
            groups.sort_unstable();
            groups.dedup();
        }
        Ok(Self { scan, stored, bounder, known, groups, strata })
    }

    /// Some levels of each of some strata.
    pub fn readings(&self, strata: impl IntoIterator<Item = usize>, levels: Range<usize>) -> Result<Vec<Reading>> {
        strata.into_iter().map(|stratum| self.scan.reading(stratum, levels.clone(), vec![true])).collect()
    }

    /// All the rows of those of its strata that `is_wanted` accepts.
    pub fn whole_strata(&self, is_wanted: impl Fn(usize) -> bool) -> Result<Vec<Reading>> {
        self.readings(self.strata.iter().copied().filter(|&stratum| is_wanted(stratum)), 0..LEVELS)
    }
}
