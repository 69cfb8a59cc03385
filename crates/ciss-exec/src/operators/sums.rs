//! The groups of a leaf as rows.

use std::sync::Arc;

use arrow::array::{UInt32Array, new_empty_array};
use arrow::compute::take;

use super::{Evaluation, UNLISTED_GROUPS, needs_exact};
use crate::frame::{Cell, Column, Frame, Standing};
use crate::sampling::Group;
use crate::value::Estimate;
use crate::{Leaf, Result, Sums};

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
        for kind in &sums.key_types {
            self.spend_on_cells(kind, groups.len())?;
        }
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
}
