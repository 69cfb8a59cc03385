//! Adding up the selected rows of a block.

use arrow::array::{Array, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type};
use ciss_plan::{NULL_KEY, Number, Opaque, Term, key_float};

use super::numbers::{bits, float};
use super::packed::Packing;
use super::{Buffer, CodeBuffer, Keeping, Reader};
use crate::mask::Mask;
use crate::stored::stored_tally;
use crate::{Result, ScanError, Tally};

/// The group of each row.
#[derive(Clone, Copy)]
pub(super) enum RowGroups<'a> {
    One(u32),
    Each(&'a CodeBuffer),
}

impl Reader<'_> {
    pub(super) fn sum_all(&mut self, groups: RowGroups<'_>, mask: &Mask) -> Result<()> {
        let request = self.scan.request();
        let sums = self.wanted.len();
        let mut every_row_counted = false;
        // A grouped request's first sum only witnesses that groups exist, which any sum over all rows does as well.
        for (index, sum) in request.sums.iter().enumerate().rev().filter(|(index, _)| self.wanted[*index]) {
            let is_done = match groups {
                _ if index == 0 && !request.groups.is_empty() && every_row_counted && sum.term == Term::Witness => true,
                RowGroups::One(group) => sum.term == Term::Witness && self.scratch.has_rows(group, index, sums),
                RowGroups::Each(_) => sum.term == Term::One && self.is_counted_with_total(index),
            };
            if is_done {
                continue;
            }
            let mut selected = *mask;
            self.filter(&sum.condition, &mut selected)?;
            if selected.is_empty() {
                continue;
            }
            match (&sum.term, groups) {
                (Term::Opaque { expression, .. }, _) => {
                    self.sum_opaque(index, &**expression, groups, &selected)?;
                    continue;
                }
                (Term::Number(number), RowGroups::One(group)) => {
                    let tally = self.tally(index, number, &selected)?;
                    self.scratch.add(group, index, sums, &tally)?;
                }
                (_, RowGroups::One(group)) => {
                    let count = self.scan.instructions.run(
                        #[inline(always)]
                        || selected.count(),
                    );
                    self.scratch.add(group, index, sums, &Tally::rows(count as u64))?;
                }
                (term, RowGroups::Each(groups)) => match (self.packing(index), term) {
                    (Some(packing), _) => self.add_packed(index, packing, groups, &selected)?,
                    _ if self.scratch.keeping == Keeping::Wide => self.add_wide(index, groups, &selected)?,
                    (_, Term::Number(number)) => self.scatter(index, number, groups, &selected)?,
                    _ => self.each_tally(index, groups, &selected, |tally, _| tally.count += 1),
                },
            }
            every_row_counted |= selected == *mask;
        }
        Ok(())
    }

    /// Whether a count comes from the cells of a total over the same rows.
    fn is_counted_with_total(&self, count: usize) -> bool {
        let total =
            self.scan.counters.iter().position(|&counter| counter == Some(count)).filter(|&total| self.wanted[total]);
        total.is_some_and(|total| matches!(self.packing(total), Some(Packing::Field { .. })))
    }

    /// The tally of a number over the selected rows.
    fn tally(&mut self, sum: usize, number: &Number, mask: &Mask) -> Result<Tally> {
        if let Some((field, factor)) = self.multiple_of_field(sum, number) {
            if let Some((chunk, _)) = self.run.chunks[field]
                && *mask == Mask::of(0..chunk.rows(self.block))
                && let Some(stored) = chunk.moments(self.block)?
            {
                let tally = stored_tally(chunk.rows(self.block) as u64, stored.total, number.is_float());
                return Ok(Tally { squares: stored.squares, ..tally }.times(factor));
            }
            if let Some(block) = self.packed(field)?.filter(|block| block.high.is_none() && !number.is_float()) {
                return Ok(self.scan.instructions.sum_packed(&block, mask, self.sampling).times(factor));
            }
        }
        let values = self.number(number, mask)?;
        let controls = self.controls(sum, mask)?;
        let tally = self.scan.instructions.sum(&values.0, number.is_float(), controls.as_ref().map(|all| &all.0), mask);
        self.scratch.buffers.extend(controls.into_iter().chain([values]));
        Ok(tally)
    }

    /// The field and factor, if in this stratum the sum's number is a constant multiple of one field.
    #[inline]
    pub(super) fn multiple_of_field(&self, sum: usize, number: &Number) -> Option<(usize, i64)> {
        match self.scan.controls[sum] {
            Some(control) => Some((control.field, self.scan.factor(sum, self.stratum)?)),
            None => Some((number.as_field()?, 1)),
        }
    }

    /// The control of each selected row as a float, if Σtx is wanted and cannot be had more cheaply.
    fn controls(&mut self, sum: usize, mask: &Mask) -> Result<Option<Box<Buffer>>> {
        let Some(control) = self.scan.controls[sum].filter(|control| self.sampling && !control.is_term) else {
            return Ok(None);
        };
        let keys = self.keys(control.field, mask)?;
        let present = |key| if key == NULL_KEY { 0 } else { key };
        Ok(Some(if control.float {
            self.map(keys, mask, |key| bits(key_float(present(key))))
        } else {
            self.map(keys, mask, |key| bits(present(key) as f64))
        }))
    }

    /// Adds a number on each selected row to the tally of the row's group.
    fn scatter(&mut self, sum: usize, number: &Number, groups: &CodeBuffer, mask: &Mask) -> Result<()> {
        let values = self.number(number, mask)?;
        let controls = self.controls(sum, mask)?;
        // No table has enough 64-bit numbers to overflow 128 bits.
        let add_exact = |tally: &mut Tally, row: usize| {
            tally.count += 1;
            tally.exact = tally.exact.wrapping_add(values.0[row].into());
            values.0[row] as f64
        };
        let add_float = |tally: &mut Tally, row: usize| {
            tally.count += 1;
            tally.float += float(values.0[row]);
            float(values.0[row])
        };
        match (number.is_float(), &controls) {
            (false, None) if !self.sampling => {
                self.each_tally(sum, groups, mask, |tally, row| _ = add_exact(tally, row))
            }
            (false, None) => {
                self.each_tally(sum, groups, mask, |tally, row| tally.squares += add_exact(tally, row).powi(2))
            }
            (floats, _) => self.each_tally(sum, groups, mask, |tally, row| {
                let value = if floats { add_float(tally, row) } else { add_exact(tally, row) };
                tally.squares += value * value;
                tally.cross += controls.as_ref().map_or(0.0, |controls| value * float(controls.0[row]));
            }),
        }
        self.scratch.buffers.extend(controls.into_iter().chain([values]));
        Ok(())
    }

    #[inline(always)]
    fn each_tally(&mut self, sum: usize, groups: &CodeBuffer, mask: &Mask, add: impl Fn(&mut Tally, usize)) {
        let scratch = &mut *self.scratch;
        let sums = self.wanted.len();
        mask.for_each(
            #[inline(always)]
            |row| {
                let place = scratch.place_of(groups.0[row], sums) as usize;
                add(&mut scratch.tallies[place * sums + sum], row);
            },
        );
    }

    fn sum_opaque(&mut self, sum: usize, expression: &dyn Opaque, groups: RowGroups<'_>, mask: &Mask) -> Result<()> {
        let mut values = self.evaluate(expression, mask)?;
        let controls = self.controls(sum, mask)?;
        if values.as_primitive_opt::<Int64Type>().is_some() {
            values = cast(&values, &DataType::Decimal128(38, 0))?;
        }
        let (exact, floats) = (values.as_primitive_opt::<Decimal128Type>(), values.as_primitive_opt::<Float64Type>());
        if exact.is_none() && floats.is_none() {
            return Err(ScanError::Internal(format!("a term has type {}", values.data_type())));
        }
        for (index, row) in mask.rows().into_iter().enumerate().filter(|(index, _)| values.is_valid(*index)) {
            let exact = exact.map_or(0, |all| all.value(index));
            let float_value = floats.map_or(0.0, |all| all.value(index));
            let value = if self.sampling { exact as f64 + float_value } else { 0.0 };
            let cross = controls.as_ref().map_or(0.0, |controls| value * float(controls.0[row]));
            let group = match groups {
                RowGroups::One(group) => group,
                RowGroups::Each(groups) => groups.0[row],
            };
            let tally = Tally { count: 1, exact, float: float_value, squares: value * value, cross };
            self.scratch.add(group, sum, self.wanted.len(), &tally)?;
        }
        self.scratch.buffers.extend(controls);
        Ok(())
    }
}
