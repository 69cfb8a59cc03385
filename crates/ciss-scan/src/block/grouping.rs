//! Summing a block whose rows do not share one group.

use ciss_plan::GroupKey;

use super::sums::RowGroups;
use super::{CodeBuffer, Reader};
use crate::Result;
use crate::groups::code_of;
use crate::mask::Mask;

/// What summing one group with vectors costs, counted in rows that are added one by one.
struct GroupCost {
    /// If its rows must be picked out.
    picked: usize,
    /// If they lie side by side.
    stretch: usize,
}

const COST_BESIDE_TALLIES: GroupCost = GroupCost { picked: 128, stretch: 32 };
const COST_BESIDE_CELLS: GroupCost = GroupCost { picked: 320, stretch: 128 };

impl Reader<'_> {
    pub(super) fn sum_by_group(&mut self, mask: &Mask) -> Result<()> {
        let is_packed = (0..self.wanted.len()).all(|sum| !self.wanted[sum] || self.packing(sum).is_some());
        let cost = if is_packed { COST_BESIDE_CELLS } else { COST_BESIDE_TALLIES };
        let groups = match self.digits() {
            Some(digits) => {
                if let [(key, stride)] = digits.varying[..] {
                    let group_of = |code| digits.shared + code * stride;
                    let is_summed = self.sum_key_by_key(key, group_of, mask.count() / cost.picked, mask)?;
                    if is_summed {
                        return Ok(());
                    }
                }
                self.dense_groups(&digits, mask)?
            }
            None => {
                let groups = self.interned_groups(mask)?;
                let mut last = 0;
                mask.for_each(|row| last = last.max(groups.0[row]));
                self.scratch.make_room(last as usize + 1, self.wanted.len());
                groups
            }
        };
        let is_summed = self.sum_stretch_by_stretch(&groups, mask.count() / cost.stretch, mask)?;
        if !is_summed {
            self.scratch.make_room_in_cells(self.scan)?;
            self.sum_all(RowGroups::Each(&groups), mask)?;
        }
        self.scratch.code_buffers.push(groups);
        Ok(())
    }

    /// Sums each stretch of rows that share a group, if the block's order makes them few, as it does a date's months.
    fn sum_stretch_by_stretch(&mut self, groups: &CodeBuffer, most_changes: usize, mask: &Mask) -> Result<bool> {
        const GLANCE: usize = 64;
        let span = mask.span();
        let mut rest = *mask;
        let changes = |groups: &[u32]| {
            self.scan.instructions.run(
                #[inline(always)]
                || groups.iter().zip(&groups[1..]).map(|(group, next)| u32::from(group != next)).sum::<u32>() as usize,
            )
        };
        let all = &groups.0[span.clone()];
        if changes(&all[..all.len().min(GLANCE)]) > most_changes || changes(all) > most_changes {
            return Ok(false);
        }
        let mut end = span.start;
        for stretch in all.chunk_by(u32::eq) {
            end += stretch.len();
            let mut selected = rest;
            rest.remove(&Mask::of(0..end));
            selected.remove(&rest);
            if !selected.is_empty() {
                self.sum_all(RowGroups::One(stretch[0]), &selected)?;
            }
        }
        Ok(true)
    }

    /// Sums each of a field's keys in turn with the vector kernels, if the block has few enough.
    fn sum_key_by_key(
        &mut self,
        key: &GroupKey,
        group_of: impl Fn(u32) -> u32,
        most_keys: usize,
        mask: &Mask,
    ) -> Result<bool> {
        let &GroupKey::Coded { field, .. } = key else { return Ok(false) };
        let range = self.range(field);
        if range.nulls || range.span() > most_keys as u64 {
            return Ok(false);
        }
        let Some(block) = self.packed(field)? else { return Ok(false) };
        let mut left = *mask;
        for value in range.min..=range.max {
            let mut selected = left;
            if value < range.max {
                self.scan.instructions.keep_run(&block, (value.abs_diff(range.min) as u32, 0), &mut selected);
                left.remove(&selected);
            }
            if !selected.is_empty() {
                self.sum_all(RowGroups::One(group_of(code_of(key, value))), &selected)?;
            }
        }
        Ok(true)
    }
}
