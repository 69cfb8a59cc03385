//! Passes over a scan's rows other than for its sums.

use std::sync::Arc;

use ciss_plan::{Number, Predicate, Sum, Term};

use crate::block::{self, Scratch, Visitor};
use crate::workers::{CROWDED_WAVE_ROWS, WAVE_ROWS};
use crate::{Effort, Interrupt, Reading, Result, Scan, Workers};

/// The means to make passes, and what they have taken.
#[derive(Debug, Clone)]
pub struct Passes {
    workers: Arc<Workers>,
    pub(crate) interrupt: Interrupt,
    /// What they have taken.
    pub effort: Effort,
}

/// How many rows one group has in one stratum, or in a part of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RowCount {
    pub group: u32,
    pub stratum: usize,
    pub rows: u64,
}

impl Passes {
    /// None so far.
    pub fn new(workers: Arc<Workers>, interrupt: Interrupt) -> Self {
        Self { workers, interrupt, effort: Effort::default() }
    }

    /// Has a visitor see the rows that pass, and hands over what it finds in an order that no thread decides.
    pub(crate) fn visit<V: Visitor>(
        &mut self,
        scan: &Arc<Scan>,
        readings: Vec<Reading>,
        visitor: Arc<V>,
        mut found: impl FnMut(V::Found) -> Result<()>,
    ) -> Result<()> {
        let wave_rows = if V::FINDS_EACH_ROW { CROWDED_WAVE_ROWS } else { WAVE_ROWS };
        let work =
            move |scan: &Scan, scratch: &mut Scratch, task: &[Reading]| block::visit(scan, scratch, task, &*visitor);
        self.workers.run(scan, readings, wave_rows, &self.interrupt, Arc::new(work), &mut |(some, effort)| {
            self.effort += effort;
            found(some)
        })
    }

    /// Counts the rows that pass a scan whose only sum is their count.
    pub(crate) fn count(
        &mut self,
        scan: &Arc<Scan>,
        readings: Vec<Reading>,
        mut found: impl FnMut(RowCount) -> Result<()>,
    ) -> Result<()> {
        self.workers.read(scan, readings, true, &self.interrupt, |partial| {
            self.effort += partial.effort;
            let count = |(group, tallies): (u32, &[crate::Tally])| RowCount {
                group,
                stratum: partial.stratum,
                rows: tallies[0].count,
            };
            partial.groups().map(count).try_for_each(&mut found)
        })
    }
}

impl Scan {
    /// The scan for a visitor of those rows that also meet a condition. It can ask for these numbers.
    pub(crate) fn for_visitor(&self, condition: Predicate, numbers: &[&Number]) -> Result<Arc<Self>> {
        let naming =
            |number: &&Number| Sum { condition: Predicate::Constant(true), term: Term::Number((*number).clone()) };
        self.narrowed(condition, numbers.iter().map(naming).collect())
    }
}
