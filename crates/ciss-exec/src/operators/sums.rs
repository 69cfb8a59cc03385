//! The groups of a leaf as rows.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array, new_empty_array};
use arrow::compute::take;
use ciss_plan::Operator;

use super::{ESTIMATE_BYTES, Evaluation, UNLISTED_GROUPS, needs_exact};
use crate::frame::{Cell, Column, Frame, Standing};
use crate::sampling::{Group, SumState};
use crate::value::{Decision, Estimate, Quantity};
use crate::{Aggregate, AggregateKind, Leaf, Result, Sums};

impl Evaluation<'_> {
    pub(super) fn sums(&mut self, sums: &Sums) -> Result<Frame> {
        let leaf = &self.leaves[sums.leaf];
        let groups = leaf.possible_groups(self.samples);
        let mut frame = self.keyed_rows(leaf, sums, &groups)?;
        let Some(grouping) = &sums.grouping else {
            for aggregate in &sums.aggregates {
                frame.columns.push(self.aggregate(leaf, aggregate, groups.chunks(1))?);
            }
            return Ok(frame);
        };
        if frame.has_phantom() {
            return needs_exact(UNLISTED_GROUPS);
        }
        let subtotals = self.groups(&frame, &frame.unsorted_keys, grouping)?;
        let members: Vec<Group> = subtotals.rows.iter().map(|&row| groups[row as usize]).collect();
        let each = || subtotals.members.iter().map(|part| &members[part.clone()]);
        let aggregates = sums.aggregates.iter().map(|aggregate| self.aggregate(leaf, aggregate, each()));
        let aggregates = aggregates.collect::<Result<_>>()?;
        subtotals.into_frame(&frame, aggregates)
    }

    /// The keys and the standing of each group.
    fn keyed_rows(&mut self, leaf: &Leaf, sums: &Sums, groups: &[Group]) -> Result<Frame> {
        sums.key_types.iter().try_for_each(|kind| self.spend_on_cells(kind, groups.len()))?;
        let mut keys = leaf.keys(groups)?;
        if keys.is_empty() {
            keys.extend(sums.key_types.iter().map(new_empty_array));
        }
        let mut columns: Vec<Column> = keys.iter().cloned().map(Column::exact).collect();
        if groups.last() == Some(&Group::Unseen) {
            let known = groups.len() - 1;
            let rows: UInt32Array = (0..known as u32).map(Some).chain([None]).collect();
            keys = keys.iter().map(|key| take(key, &rows, None)).collect::<Result<_, _>>()?;
            let mut cells: Vec<Cell> = vec![None; known];
            cells.push(Some(Arc::new(Estimate::unknown(Vec::new()))));
            columns = keys.iter().map(|key| Column::new(key.clone(), cells.clone())).collect();
        }
        let mut frame = Frame::new(columns, groups.len());
        frame.unsorted_keys = keys;
        if leaf.is_exact() || groups.iter().all(|&group| leaf.is_seen(group)) {
            return Ok(frame);
        }
        self.aimer.smallest.get_or_insert_default();
        let standing = |&group: &Group| Standing {
            exists: leaf.existence(group, self.samples),
            is_merely_unseen: true,
            is_phantom: group == Group::Unseen,
        };
        frame.with_standings(groups.iter().map(standing).collect())
    }

    /// An aggregate over each of some sets of groups.
    fn aggregate<'g>(
        &mut self,
        leaf: &Leaf,
        aggregate: &Aggregate,
        rows: impl ExactSizeIterator<Item = &'g [Group]> + Clone,
    ) -> Result<Column> {
        self.spend_on_cells(&aggregate.data_type, rows.len())?;
        if leaf.is_exact() {
            return Ok(Column::exact(exact_values(leaf, aggregate, rows.map(Some))?));
        }
        self.spend(rows.clone().map(<[Group]>::len).sum::<usize>() * ESTIMATE_BYTES)?;
        let cells: Vec<Cell> = rows.clone().map(|groups| self.estimate(leaf, aggregate, groups)).collect();
        let exact_rows = rows.zip(&cells).map(|(groups, cell)| cell.is_none().then_some(groups));
        Ok(Column::new(exact_values(leaf, aggregate, exact_rows)?, cells))
    }

    fn estimate(&mut self, leaf: &Leaf, aggregate: &Aggregate, groups: &[Group]) -> Cell {
        let total = leaf.state(aggregate.total, groups, self.samples);
        let count = match aggregate.count == aggregate.total {
            true => Cow::Borrowed(&total),
            false => Cow::Owned(leaf.state(aggregate.count, groups, self.samples)),
        };
        let is_present =
            if aggregate.kind == AggregateKind::Count { Decision::known(true) } else { count.has_rows.clone() };
        let is_count_known = count.is_exact || aggregate.kind != AggregateKind::Average;
        if total.is_exact && is_count_known && !is_present.is_open() && groups != [Group::Unseen] {
            self.note_exact(leaf, aggregate, &total);
            return None;
        }
        let mut value = total.value.times(aggregate.units().recip());
        if aggregate.kind == AggregateKind::Average {
            value = Quantity::combine(Operator::Divide, value, count.value.clone(), self.samples);
        }
        Some(Arc::new(Estimate { value, is_present, vanishes: aggregate.kind != AggregateKind::Average }))
    }

    /// An exact group is as much a measure of what is small as an estimated one.
    fn note_exact(&mut self, leaf: &Leaf, aggregate: &Aggregate, total: &SumState) {
        if let Some(((table, sum), tolerance)) = leaf.sampled_sum(aggregate.total).zip(self.tolerance) {
            let room = tolerance.room(total.value.guess.abs() / aggregate.units());
            self.aimer.allow(table, sum, room * aggregate.units());
        }
    }
}

/// The aggregate over each set of groups, with NULL where there is none.
fn exact_values<'g>(
    leaf: &Leaf,
    aggregate: &Aggregate,
    rows: impl Iterator<Item = Option<&'g [Group]>>,
) -> Result<ArrayRef> {
    let tallies = |groups| Ok([leaf.tally(aggregate.total, groups)?, leaf.tally(aggregate.count, groups)?]);
    aggregate.exact_values(rows.map(|groups| groups.map(tallies).transpose()))
}
