//! A block's fields, as ranges, keys or Arrow arrays.

use arrow::array::{ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;
use ciss_block_store::{BLOCK_ROWS, Block, Rows, Run};
use ciss_plan::{KeyRange, NULL_KEY, Opaque};
use fearless_simd::dispatch;

use super::{Buffer, Reader};
use crate::mask::Mask;
use crate::{Result, ScanError};

impl<'a> Reader<'a> {
    #[inline(always)]
    pub(super) fn range(&self, field: usize) -> KeyRange {
        self.run.range(self.scan, self.block, field)
    }

    /// The field's keys as they are stored, if they are.
    #[inline(always)]
    pub(super) fn packed(&mut self, field: usize) -> Result<Option<Block<'a>>> {
        let Some((chunk, None)) = self.run.chunks[field].as_ref().filter(|(chunk, _)| !chunk.is_plain(self.block))
        else {
            return Ok(None);
        };
        self.touched = true;
        Ok(Some(chunk.block(self.block)?))
    }

    /// The field's key on each selected row. For values that have no keys, only NULL is told apart.
    pub(super) fn keys(&mut self, field: usize, mask: &Mask) -> Result<Box<Buffer>> {
        let mut keys = self.buffer();
        let source = self.scan.request().fields[field];
        match (self.run.chunks[field], source.join) {
            (Some((chunk, text)), _) if !chunk.is_plain(self.block) => {
                self.touched = true;
                let block = chunk.block(self.block)?;
                dispatch!(self.scan.instructions.0, simd => block.unpack(simd, mask.vectors(), &mut keys.0));
                if let Some(text) = text {
                    text.recode(self.run.run.segment, &mut keys.0[mask.span()]);
                }
            }
            (_, Some(join)) => {
                let mut found = self.buffer();
                let count = self.slots(join, mask, &mut found)?;
                self.scan.sources.dimensions[join].keys(source.column, &mut found.0[..count])?;
                let mut found_keys = found.0.iter();
                mask.for_each(|row| keys.0[row] = found_keys.next().copied().unwrap_or(NULL_KEY));
                self.recycle(found);
            }
            _ => {
                let values = self.array(field, mask)?;
                for (index, row) in mask.rows().into_iter().enumerate() {
                    keys.0[row] = if values.is_null(index) { NULL_KEY } else { 0 };
                }
            }
        }
        Ok(keys)
    }

    /// Writes the dimension's slot for each selected row side by side, so that their look-ups overlap.
    fn slots(&mut self, join: usize, mask: &Mask, slots: &mut Buffer) -> Result<usize> {
        let dimension = &self.scan.sources.dimensions[join];
        let field = self.scan.request().joins[join].field;
        if dimension.has_text_key() {
            let keys = self.array(field, mask)?;
            for (slot, key) in slots.0.iter_mut().zip(keys.as_string_view()) {
                *slot = dimension.slot_of_text(key).into();
            }
            return Ok(keys.len());
        }
        let keys = self.keys(field, mask)?;
        let mut count = 0;
        mask.for_each(|row| {
            slots.0[count % BLOCK_ROWS] = dimension.slot_of_key(keys.0[row]).into();
            count += 1;
        });
        self.recycle(keys);
        Ok(count)
    }

    /// The field's values on the selected rows.
    pub(super) fn array(&mut self, field: usize, mask: &Mask) -> Result<ArrayRef> {
        let source = self.scan.request().fields[field];
        let rows = Rows(self.scan.table());
        if let Some(join) = source.join {
            let mut slots = self.buffer();
            let count = self.slots(join, mask, &mut slots)?;
            let values = self.scan.sources.dimensions[join].values(source.column, slots.0[..count].to_vec());
            self.recycle(slots);
            return values;
        }
        if self.run.chunks[field].is_some_and(|(chunk, _)| chunk.is_plain(self.block)) {
            self.touched = true;
            let first = self.block * BLOCK_ROWS;
            let values =
                rows.array(&Run { rows: first..first + self.rows.end, ..self.run.run.clone() }, source.column)?;
            let selected = UInt32Array::from_iter_values(mask.rows().into_iter().map(|row| row as u32));
            return Ok(take(&values, &selected, None)?);
        }
        let keys = self.keys(field, mask)?;
        let mut selected = Vec::with_capacity(mask.count());
        mask.for_each(|row| selected.push(keys.0[row]));
        self.recycle(keys);
        Ok(rows.values(source.column, selected)?)
    }

    /// The expression's value on the selected rows, and on no others, where it might fail.
    pub(super) fn evaluate(&mut self, expression: &dyn Opaque, mask: &Mask) -> Result<ArrayRef> {
        let columns = expression.fields().iter().map(|&field| self.array(field, mask)).collect::<Result<_>>()?;
        expression.evaluate(columns, mask.count()).map_err(ScanError::Expression)
    }
}
