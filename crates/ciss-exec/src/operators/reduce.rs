//! Aggregates of cells, for windows and for further aggregations.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::UInt32Array;
use ciss_plan::{Operator, Verdict};

use super::{Evaluation, NO_INTERVAL, needs_exact};
use crate::frame::{Column, Frame, Standing};
use crate::value::{Decision, Dependence, Estimate, Lever, PART_BYTES, Quantity, Samples};
use crate::{ExecError, Reduction, ReductionKind, Result};

/// What it costs to start an exact aggregate, counted as bytes.
const START_BYTES: usize = 1024;

impl Evaluation<'_> {
    /// The aggregate over each range of `rows`.
    pub(super) fn reduce(
        &mut self,
        frame: &Frame,
        reduction: &Reduction,
        rows: &[u32],
        ranges: &[Range<usize>],
    ) -> Result<Column> {
        let restarted = ranges.windows(2).filter(|pair| pair[0].start != pair[1].start).map(|pair| pair[1].len());
        self.spend(16 * restarted.sum::<usize>() + START_BYTES * ranges.len())?;
        let column = frame.columns[reduction.column].take(&UInt32Array::from(rows.to_vec()))?;
        let exact = reduction.exact.reduce(&column.exact, ranges).map_err(ExecError::Expression)?;
        if column.is_exact() && frame.is_certain() {
            return Ok(Column::exact(exact));
        }
        if !exact.data_type().is_numeric() {
            return needs_exact(NO_INTERVAL);
        }
        let distinct_ranges = || ranges.chunk_by(|a, b| a == b);
        let estimates = column.estimates()?;
        let member = |at: usize| Member { cell: &estimates[at], standing: frame.standing(rows[at] as usize) };
        let bytes: Vec<usize> = (0..rows.len())
            .map(|at| member(at).cell.bytes() + PART_BYTES * member(at).standing.exists.calls.len())
            .collect();
        for range in distinct_ranges().map(|same| same[0].clone()) {
            // Each rival for an extreme is merged with all those before it.
            let passes = if matches!(reduction.kind, ReductionKind::Least | ReductionKind::Greatest) {
                range.len().div_ceil(8)
            } else {
                1
            };
            self.spend(passes.saturating_mul(bytes[range].iter().sum()))?;
        }
        let is_exact = |at: usize| column.estimate(at).is_none() && !member(at).standing.exists.is_open();
        let mut cells = Vec::with_capacity(ranges.len());
        for same in distinct_ranges() {
            let range = &same[0];
            let cell = if range.clone().all(is_exact) {
                None
            } else {
                let members: Vec<Member<'_>> = range.clone().map(member).collect();
                Some(Arc::new(estimate(reduction.kind, &members, self.samples)))
            };
            cells.resize(cells.len() + same.len(), cell);
        }
        Ok(Column::new(exact, cells))
    }
}

struct Member<'a> {
    cell: &'a Estimate,
    standing: &'a Standing,
}

impl Member<'_> {
    /// Whether it is a row, and not NULL.
    fn counts(&self) -> Decision {
        self.standing.exists.clone().and(self.cell.is_present.clone())
    }

    /// What it adds to a sum.
    fn share(&self) -> Quantity {
        let is_plain = self.standing.is_merely_unseen || !self.standing.exists.is_open();
        if self.cell.vanishes && is_plain {
            return self.cell.value.clone();
        }
        Quantity::choose(self.counts(), || self.cell.value.clone(), || Quantity::constant(0.0))
    }
}

fn estimate(kind: ReductionKind, members: &[Member<'_>], samples: Samples<'_>) -> Estimate {
    let total = || Quantity::sum(&members.iter().map(Member::share).collect::<Vec<_>>(), samples);
    let count = || {
        let one = |member: &Member<'_>| {
            Quantity::choose(member.counts(), || Quantity::constant(1.0), || Quantity::constant(0.0))
        };
        Quantity::sum(&members.iter().map(one).collect::<Vec<_>>(), samples)
    };
    let is_present = members.iter().map(Member::counts).fold(Decision::known(false), Decision::or);
    let value = match kind {
        ReductionKind::Count => return Estimate::new(Quantity { is_discrete: true, ..count() }, Decision::known(true)),
        ReductionKind::Sum => total(),
        ReductionKind::Average => Quantity::combine(Operator::Divide, total(), count(), samples),
        ReductionKind::Least => extreme(Operator::Least, members, samples),
        ReductionKind::Greatest => extreme(Operator::Greatest, members, samples),
    };
    Estimate::new(value, is_present)
}

/// MIN or MAX. It lies between that of the members that are sure to count, and that of all which may.
fn extreme(operator: Operator, members: &[Member<'_>], samples: Samples<'_>) -> Quantity {
    let combine = |a: Quantity, b: Quantity| Quantity::combine(operator, a, b, samples);
    let sure = members.iter().filter(|member| member.counts().verdict == Verdict::All);
    let open = members.iter().filter(|member| member.counts().is_open());
    let Some(sure) = sure.map(|member| member.cell.value.clone()).reduce(combine) else {
        return Quantity::unknown();
    };
    let with = |so_far: Quantity, member: &Member<'_>| {
        let both = combine(so_far.clone(), member.cell.value.clone());
        if both.bounds == so_far.bounds { so_far } else { Quantity::choose(member.counts(), || both, || so_far) }
    };
    let mut extreme = open.fold(sure, with);
    // It is no wider than the widest of its rivals, so they need not share the room.
    let is_rival = |value: &&Quantity| value.bounds.intersect(extreme.bounds).width() >= 0.0;
    let rivals: Vec<&Quantity> = members.iter().map(|member| &member.cell.value).filter(is_rival).collect();
    extreme.dependence =
        Dependence::Levers(Lever::merged(rivals.iter().flat_map(|rival| rival.levers(1.0 / rivals.len() as f64))));
    extreme
}
