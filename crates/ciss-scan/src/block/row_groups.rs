//! The group of each row of a block.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array};
use ciss_plan::{GroupKey, Operator};

use super::numbers::combine;
use super::{Buffer, Reader};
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
    pub(super) fn row_groups(&mut self, mask: &Mask) -> Result<Box<Buffer>> {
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
        &Digits { shared, ref varying }: &Digits<'_>,
        mask: &Mask,
    ) -> Result<Box<Buffer>> {
        let (first, stride) = varying[0];
        let mut groups = self.codes(first, |code| shared + code * stride, mask)?;
        for &(key, stride) in &varying[1..] {
            let more = self.codes(key, |code| code * stride, mask)?;
            combine(self.scan.instructions, Operator::Add, false, (&mut groups.0[mask.span()], &more.0[mask.span()]));
            self.recycle(more);
        }
        Ok(groups)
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

    pub(super) fn interned_groups(&mut self, mask: &Mask) -> Result<Box<Buffer>> {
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

        rows.into_iter().zip(numbers).for_each(|(row, number)| groups.0[row] = number.into());
        Ok(groups)
    }
}
