//! The groups of a block whose rows do not share one.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array};
use ciss_plan::{GroupKey, KeySet, Operator, Term, Verdict};

use super::numbers::combine;
use super::sums::RowGroups;
use super::{Buffer, Reader};
use crate::groups::{Groups, code_of, entry_of};
use crate::mask::Mask;
use crate::{Result, ScanError, Tally};

/// Picking out one group with vectors costs about as much as adding this many rows one by one.
const ROWS_PER_PASS: usize = 128;
/// The same for a group whose rows lie side by side.
const ROWS_PER_STRETCH: usize = 32;
/// The same in the kernel that does all keys at once.
const ROWS_PER_KEY: usize = 16;

impl Reader<'_> {
    pub(super) fn sum_by_group(&mut self, mask: &Mask) -> Result<()> {
        let keys = &self.scan.request().groups;
        let groups = match &self.scan.groups {
            Groups::Dense { strides, .. } => {
                let (mut shared, mut varying) = (0, Vec::new());
                for (index, key) in keys.iter().enumerate() {
                    match self.scan.groups.constant_code(keys, index, &|field| self.range(field)) {
                        Some(code) => shared += code * strides[index],
                        None => varying.push((key, strides[index])),
                    }
                }
                if let [(key, stride)] = varying[..] {
                    let group_of = |code| shared + code * stride;
                    if self.sum_all_keys_at_once(key, group_of, mask)? || self.sum_key_by_key(key, group_of, mask)? {
                        return Ok(());
                    }
                }
                let mut groups = self.codes(varying[0].0, |code| shared + code * varying[0].1, mask)?;
                for &(key, stride) in &varying[1..] {
                    let more = self.codes(key, |code| code * stride, mask)?;
                    combine(
                        self.scan.instructions,
                        Operator::Add,
                        false,
                        (&mut groups.0[mask.span()], &more.0[mask.span()]),
                    );
                    self.recycle(more);
                }
                groups
            }
            Groups::Interned { .. } => self.interned_groups(mask)?,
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

    /// The place of each selected row's value among the key's values, passed through `then`.
    #[inline(always)]
    fn codes(&mut self, key: &GroupKey, then: impl Fn(u32) -> u32, mask: &Mask) -> Result<Box<Buffer>> {
        Ok(match key {
            &GroupKey::Coded { field, first, ref codes, ref values } => {
                let (keys, entries) = (self.keys(field, mask)?, values.len());
                match codes {
                    Some(codes) => self.map(keys, mask, |key| then(codes[entry_of(key, first, codes.len())]).into()),
                    None => self.map(keys, mask, |key| then(entry_of(key, first, entries) as u32).into()),
                }
            }
            GroupKey::Cases { cases, .. } => {
                let (mut codes, mut undecided) = (self.constant(then(0).into(), mask), *mask);
                for (condition, code) in cases {
                    let mut passing = undecided;
                    self.filter(condition, &mut passing)?;
                    passing.for_each(|row| codes.0[row] = then(*code).into());
                    undecided.remove(&passing);
                }
                codes
            }
            GroupKey::Opaque { .. } => return Err(ScanError::Internal("an opaque key has no codes".into())),
        })
    }

    fn interned_groups(&mut self, mask: &Mask) -> Result<Box<Buffer>> {
        let (rows, mut columns) = (mask.rows(), Vec::<ArrayRef>::new());
        for key in &self.scan.request().groups {
            columns.push(if let GroupKey::Opaque { expression, .. } = key {
                self.evaluate(&**expression, mask)?
            } else {
                let codes = self.codes(key, |code| code, mask)?;
                let selected = UInt32Array::from_iter_values(rows.iter().map(|&row| codes.0[row] as u32));
                self.recycle(codes);
                Arc::new(selected)
            });
        }
        let (numbers, mut groups) = (self.scan.groups.intern(&columns)?, self.buffer());
        self.scratch.make_room(numbers.iter().max().map_or(0, |&most| most as usize + 1), self.wanted.len());
        rows.into_iter().zip(numbers).for_each(|(row, number)| groups.0[row] = number.into());
        Ok(groups)
    }
}
