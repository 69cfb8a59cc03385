//! Summing a block whose rows do not share one group.

use ciss_plan::{GroupKey, KeySet, Term, Verdict};

use super::sums::RowGroups;
use super::{Buffer, Reader};
use crate::groups::code_of;
use crate::mask::Mask;
use crate::{Result, Tally};

/// Picking out one group with vectors costs about as much as adding this many rows one by one.
const ROWS_PER_PASS: usize = 128;
/// The same for a group whose rows lie side by side.
const ROWS_PER_STRETCH: usize = 32;
/// The same in the kernel that does all keys at once.
const ROWS_PER_KEY: usize = 16;

impl Reader<'_> {
    pub(super) fn sum_by_group(&mut self, mask: &Mask) -> Result<()> {
        let groups = match self.digits() {
            Some(digits) => {
                if let [(key, stride)] = digits.varying[..] {
                    let group_of = |code| digits.shared + code * stride;
                    if self.sum_all_keys_at_once(key, group_of, mask)? || self.sum_key_by_key(key, group_of, mask)? {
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
        if !self.sum_stretch_by_stretch(&groups, mask)? {
            if self.scan.groups.are_many() {
                mask.for_each(|row| self.scratch.note_used(groups.0[row] as u32));
            }
            self.sum_all(RowGroups::Each(&groups), mask)?;
        }
        self.recycle(groups);
        Ok(())
    }

    /// Sums each stretch of rows that share a group, if the block's order makes them long, as it does a date's months.
    fn sum_stretch_by_stretch(&mut self, groups: &Buffer, mask: &Mask) -> Result<bool> {
        let (span, mut rest) = (mask.span(), *mask);
        let changes = self.scan.instructions.run(
            #[inline(always)]
            || groups.0[span.clone()].windows(2).filter(|pair| pair[0] != pair[1]).count(),
        );
        if changes > mask.count() / ROWS_PER_STRETCH {
            return Ok(false);
        }
        let mut end = span.start;
        for stretch in groups.0[span].chunk_by(i64::eq) {
            end += stretch.len();
            let mut selected = rest;
            rest.remove(&Mask::of(0..end));
            selected.remove(&rest);
            if !selected.is_empty() {
                self.sum_one_group(stretch[0] as u32, &selected)?;
            }
        }
        Ok(true)
    }

    /// The commonest case in one kernel: few keys, and counts beside one sum of a plain column, all over the same rows.
    fn sum_all_keys_at_once(&mut self, key: &GroupKey, group_of: impl Fn(u32) -> u32, mask: &Mask) -> Result<bool> {
        let (request, &GroupKey::Coded { field, .. }) = (self.scan.request(), key) else { return Ok(false) };
        let (wanted, mut summed) = (self.wanted, None);
        let sums = || request.sums.iter().enumerate().filter(|(index, _)| wanted[*index]);
        for (index, sum) in sums() {
            match &sum.term {
                _ if sum.condition.verdict(&|field| self.range(field)) != Verdict::All => return Ok(false),
                Term::Witness | Term::One => {}
                Term::Number(number) if summed.is_none() && !number.is_float() => {
                    summed = Some(self.multiple_of_field(index, number))
                }
                _ => return Ok(false),
            }
        }
        let Some((value_field, factor)) = summed.unwrap_or(Some((field, 1))) else { return Ok(false) };
        if self.range(field).span() > (mask.count() / ROWS_PER_KEY) as u64 {
            return Ok(false);
        }
        let Some((keys, values)) = self.packed(field)?.zip(self.packed(value_field)?) else { return Ok(false) };
        let mut outcome = Ok(());
        let done = self.scan.instructions.sum_by_key(&keys, &values, mask, |value, tally| {
            let group = group_of(code_of(key, value));
            self.scratch.note_used(group);
            for (index, sum) in sums() {
                let part =
                    if matches!(sum.term, Term::Number(_)) { tally.times(factor) } else { Tally::rows(tally.count) };
                if let Err(error) = self.scratch.tallies[group as usize * wanted.len() + index].add(&part) {
                    outcome = Err(error.into());
                }
            }
        });
        outcome.map(|()| done)
    }

    /// Sums each of a field's keys in turn with the vector kernels, if the block has few enough.
    fn sum_key_by_key(&mut self, key: &GroupKey, group_of: impl Fn(u32) -> u32, mask: &Mask) -> Result<bool> {
        let &GroupKey::Coded { field, .. } = key else { return Ok(false) };
        let range = self.range(field);
        if range.nulls || range.span() > (mask.count() / ROWS_PER_PASS) as u64 {
            return Ok(false);
        }
        let Some(block) = self.packed(field)? else { return Ok(false) };
        let mut left = *mask;
        for value in range.min..=range.max {
            let mut selected = left;
            if value < range.max {
                self.scan.instructions.test_packed(&block, &KeySet::between(value, value), &mut selected);
                left.remove(&selected);
            }
            if !selected.is_empty() {
                self.sum_one_group(group_of(code_of(key, value)), &selected)?;
            }
        }
        Ok(true)
    }
}
