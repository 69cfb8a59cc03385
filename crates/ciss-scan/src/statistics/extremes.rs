//! MIN and MAX, and other values of the rows that have them.

use std::sync::Arc;

use ciss_plan::{End, KeyRange, Operand};

use super::GroupKeys;
use crate::bars::{Bars, NO_BAR, Scores};
use crate::block::{Selection, Visitor};
use crate::population::Population;
use crate::{Passes, Result};

/// The extremes of some rows, each found once.
pub(super) struct Extremes<'a> {
    rows: &'a Population,
    found: Vec<Arc<Bars>>,
    ties: Vec<Arc<Ties>>,
}

impl<'a> Extremes<'a> {
    pub fn new(rows: &'a Population) -> Self {
        Self { rows, found: Vec::new(), ties: Vec::new() }
    }

    pub fn keys(&mut self, operand: &Operand, end: End, passes: &mut Passes) -> Result<GroupKeys> {
        let bars = self.bars(operand, end, passes)?;
        Ok(self.listed(&bars.scores, end))
    }

    /// The least key of `other` among the rows of each group where `operand` is at one end.
    ///
    /// Earlier calls for the same end come first, so that all the keys are those of one row.
    pub fn keys_at(&mut self, operand: &Operand, end: End, other: &Operand, passes: &mut Passes) -> Result<GroupKeys> {
        let bars = self.bars(operand, end, passes)?;
        let rows = self.rows;
        let earlier: Vec<Arc<Ties>> = self.ties.iter().filter(|ties| Arc::ptr_eq(&ties.bars, &bars)).cloned().collect();
        let used = earlier.iter().map(|ties| &ties.other).chain([operand, other]).map(|operand| &operand.number);
        let scan = rows.scan.for_visitor(bars.reaching(bars.lowest()), &used.collect::<Vec<_>>())?;
        let ties = Arc::new(Ties { bars, earlier, other: other.clone(), least: Scores::new(&scan) });
        self.ties.push(ties.clone());
        let readings = rows.whole_strata(|stratum| ties.wants(None, &scan.ranges_in(stratum)))?;
        passes.visit(&scan, readings, ties.clone(), |()| Ok(()))?;
        Ok(self.listed(&ties.least, End::Least))
    }

    fn bars(&mut self, operand: &Operand, end: End, passes: &mut Passes) -> Result<Arc<Bars>> {
        if let Some(bars) = self.found.iter().find(|bars| bars.operand == *operand && bars.end == end) {
            return Ok(bars.clone());
        }
        let bars = Bars::find(self.rows, operand, end, 1, passes)?;
        self.found.push(bars.clone());
        Ok(bars)
    }

    fn listed(&self, scores: &Scores, end: End) -> GroupKeys {
        let all = (0..self.rows.scan.groups.count() as u32).map(|group| (group, scores.get(group)));
        all.filter(|(_, score)| *score != NO_BAR).map(|(group, score)| (group, end.score(score))).collect()
    }
}

/// Looks at the rows that are level with their group's bar.
struct Ties {
    bars: Arc<Bars>,
    earlier: Vec<Arc<Ties>>,
    other: Operand,
    least: Scores,
}

impl Visitor for Ties {
    type Found = ();

    fn wants(&self, group: Option<u32>, ranges: &impl Fn(usize) -> KeyRange) -> bool {
        self.bars.best_in(ranges) >= self.bars.of(group)
    }

    fn visit(&self, rows: &mut Selection<'_, '_>, (): &mut ()) -> Result<()> {
        let Bars { operand, end, scores, .. } = &*self.bars;
        let earlier = self.earlier.iter().map(|ties| (&ties.other, End::Least, &ties.least));
        for (operand, end, scores) in std::iter::once((operand, *end, scores)).chain(earlier) {
            rows.retain(operand, |group, key| end.score(key) == scores.get(group))?;
            if rows.mask.is_empty() {
                return Ok(());
            }
        }
        rows.for_each(&self.other, |group, key| self.least.raise(group, End::Least.score(key)))
    }
}
