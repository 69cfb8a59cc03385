//! The group of each row of a block.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array};
use ciss_plan::GroupKey;

use super::{CodeBuffer, Reader};
use crate::groups::{Groups, entry_of};
use crate::mask::Mask;
use crate::{Result, ScanError};

/// The parts of a block's dense group numbers.
pub(super) struct Digits<'a> {
    /// What the keys that are constant in the block add.
    pub shared: u32,
    /// Each other key, with its stride.
    pub varying: Vec<(&'a GroupKey, u32)>,
}

impl<'a> Reader<'a> {
    /// The group of each selected row, in a block whose rows do not share one.
    pub(super) fn row_groups(&mut self, mask: &Mask) -> Result<Box<CodeBuffer>> {
        match self.digits() {
            Some(digits) => self.dense_groups(&digits, mask),
            None => self.interned_groups(mask),
        }
    }

    pub(super) fn digits(&self) -> Option<Digits<'a>> {
        let Groups::Dense { strides, .. } = &*self.scan.groups else { return None };
        let keys = &self.scan.request().groups;
        let mut digits = Digits { shared: 0, varying: Vec::new() };
        for (index, key) in keys.iter().enumerate() {
            match self.scan.groups.constant_code(keys, index, &|field| self.range(field)) {
                Some(code) => digits.shared += code * strides[index],
                None => digits.varying.push((key, strides[index])),
            }
        }
        Some(digits)
    }

    pub(super) fn dense_groups(
        &mut self,
        Digits { shared, varying }: &Digits<'_>,
        mask: &Mask,
    ) -> Result<Box<CodeBuffer>> {
        let (last, stride) = varying[varying.len() - 1];
        let shared = *shared;
        let span = mask.span();
        let mut groups = self.codes(last, mask)?;
        if (shared, stride) != (0, 1) {
            self.scan.instructions.run(
                #[inline(always)]
                || {
                    groups.0[span.clone()]
                        .iter_mut()
                        .for_each(|group| *group = group.wrapping_mul(stride).wrapping_add(shared))
                },
            );
        }
        for &(key, stride) in &varying[..varying.len() - 1] {
            let codes = self.codes(key, mask)?;
            let pairs = groups.0[span.clone()].iter_mut().zip(&codes.0[span.clone()]);
            self.scan.instructions.run(
                #[inline(always)]
                || pairs.for_each(|(group, code)| *group = group.wrapping_add(code.wrapping_mul(stride))),
            );
            self.scratch.code_buffers.push(codes);
        }
        Ok(groups)
    }

    /// The place of each selected row's value among the key's values.
    fn codes(&mut self, key: &GroupKey, mask: &Mask) -> Result<Box<CodeBuffer>> {
        match key {
            &GroupKey::Coded { field, first, codes: None, ref values } => {
                self.entries(field, first, values.len(), mask)
            }
            &GroupKey::Coded { field, first, codes: Some(ref codes), .. } => {
                let mut entries = self.entries(field, first, codes.len(), mask)?;
                entries.0[mask.span()].iter_mut().for_each(|entry| *entry = codes[*entry as usize]);
                Ok(entries)
            }
            GroupKey::Cases { cases, .. } => {
                let mut codes = self.code_buffer();
                let mut undecided = *mask;
                codes.0[mask.span()].fill(0);
                for (condition, code) in cases {
                    let mut passing = undecided;
                    self.filter(condition, &mut passing)?;
                    passing.for_each(|row| codes.0[row] = *code);
                    undecided.remove(&passing);
                }
                Ok(codes)
            }
            GroupKey::Opaque { .. } => Err(ScanError::Internal("an opaque key has no codes".into())),
        }
    }

    /// The place of each row's key in a table of so many entries, as [`entry_of`] gives it.
    fn entries(&mut self, field: usize, first: i64, count: usize, mask: &Mask) -> Result<Box<CodeBuffer>> {
        let mut entries = self.code_buffer();
        let last = count as u32 - 1;
        let is_near = |key: i64| key.abs_diff(first) < 1 << 31;
        match self.packed(field)?.filter(|block| is_near(block.range.min) && is_near(block.range.max)) {
            Some(block) => {
                self.scan.instructions.unpack_offsets(&block, first, last, mask, &mut entries.0);
                if let Some(bits) = block.validity {
                    let mut nulls = *mask;
                    nulls.remove(&Mask::of_validity(bits));
                    nulls.for_each(|row| entries.0[row] = last);
                }
            }
            None => {
                let keys = self.keys(field, mask)?;
                mask.span().for_each(|row| entries.0[row] = entry_of(keys.0[row], first, count) as u32);
                self.recycle(keys);
            }
        }
        Ok(entries)
    }

    pub(super) fn interned_groups(&mut self, mask: &Mask) -> Result<Box<CodeBuffer>> {
        let rows = mask.rows();
        let mut columns: Vec<ArrayRef> = Vec::new();
        for key in &self.scan.request().groups {
            columns.push(if let GroupKey::Opaque { expression, .. } = key {
                self.evaluate(&**expression, mask)?
            } else {
                let codes = self.codes(key, mask)?;
                let selected = UInt32Array::from_iter_values(rows.iter().map(|&row| codes.0[row]));
                self.scratch.code_buffers.push(codes);
                Arc::new(selected)
            });
        }
        let numbers = self.scan.groups.intern(&columns)?;
        let mut groups = self.code_buffer();
        for (row, number) in rows.into_iter().zip(numbers) {
            groups.0[row] = number;
        }
        Ok(groups)
    }
}
