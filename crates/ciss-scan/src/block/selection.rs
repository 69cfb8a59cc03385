//! The pass that hands the rows that pass the filter to a visitor.

use ciss_block_store::{BLOCK_ROWS, Run};
use ciss_plan::{KeyRange, Operand, Predicate};

use super::numbers::float;
use super::{Buffer, Candidate, CodeBuffer, Need, Pass, Picked, Reader, Scratch};
use crate::mask::Mask;
use crate::{Effort, Reading, Result, Scan};

/// Something that looks at rows, on any thread and in any order.
pub(crate) trait Visitor: Send + Sync + 'static {
    /// What one task finds.
    type Found: Default + Send + 'static;

    /// Whether that may have something of every row.
    const FINDS_EACH_ROW: bool = false;

    /// Whether rows in these ranges could matter. `group` is theirs, if they share one.
    fn wants(&self, _group: Option<u32>, _ranges: &impl Fn(usize) -> KeyRange) -> bool {
        true
    }

    fn visit(&self, rows: &mut Selection<'_, '_>, found: &mut Self::Found) -> Result<()>;

    /// Ends a task.
    fn end(&self, _found: &mut Self::Found) {}
}

/// What a visitor finds in some readings, and what that takes.
pub(crate) fn visit<V: Visitor>(
    scan: &Scan,
    scratch: &mut Scratch,
    readings: &[Reading],
    visitor: &V,
) -> Result<(V::Found, Effort)> {
    let mut visiting = Visiting { visitor, found: V::Found::default(), effort: Effort::default() };
    super::run(scan, scratch, readings, false, &mut visiting)?;
    visitor.end(&mut visiting.found);
    Ok((visiting.found, visiting.effort))
}

struct Visiting<'a, V: Visitor> {
    visitor: &'a V,
    found: V::Found,
    effort: Effort,
}

impl<V: Visitor> Pass for Visiting<'_, V> {
    fn need_of(&self, scan: &Scan, _: &Reading, candidate: &Candidate<'_>) -> Need {
        let ranges = |field| candidate.run.range(scan, candidate.block, field);
        if self.visitor.wants(candidate.group, &ranges) { Need::Rows } else { Need::Nothing }
    }

    fn read(&mut self, reader: &mut Reader<'_>, candidate: &Candidate<'_>) -> Result<()> {
        // The blocks before it may have raised what it takes to matter.
        if !self.visitor.wants(candidate.group, &|field| reader.range(field)) {
            return Ok(());
        }
        let mask = reader.passing_rows(candidate)?;
        if mask.is_empty() {
            return Ok(());
        }
        let mut selection = Selection { reader, mask, group: candidate.group, groups: None };
        self.visitor.visit(&mut selection, &mut self.found)?;
        selection.reader.scratch.code_buffers.extend(selection.groups);
        Ok(())
    }

    fn end(&mut self, _: &Scan, _: &mut Scratch, _: usize, effort: Effort) -> Result<()> {
        self.effort += effort;
        Ok(())
    }
}

/// Some rows of one block.
pub(crate) struct Selection<'r, 'a> {
    reader: &'r mut Reader<'a>,
    pub mask: Mask,
    /// The group of all its rows, or else that of each once it has been asked for.
    group: Option<u32>,
    groups: Option<Box<CodeBuffer>>,
}

impl Selection<'_, '_> {
    pub fn stratum(&self) -> usize {
        self.reader.stratum
    }

    /// Keeps the rows that meet a condition.
    pub fn filter(&mut self, condition: &Predicate) -> Result<()> {
        self.reader.filter(condition, &mut self.mask)
    }

    /// Calls `visit` with the group and the key of each row.
    #[inline]
    pub fn for_each(&mut self, operand: &Operand, mut visit: impl FnMut(u32, i64)) -> Result<()> {
        let keys = self.keys(operand)?;
        self.number_groups()?;
        match &self.groups {
            Some(groups) => self.mask.for_each(|row| visit(groups.0[row], keys.0[row])),
            None => {
                let group = self.group.unwrap_or(0);
                self.mask.for_each(|row| visit(group, keys.0[row]));
            }
        }
        self.reader.recycle(keys);
        Ok(())
    }

    /// Keeps the rows whose group and key `keep` accepts.
    #[inline]
    pub fn retain(&mut self, operand: &Operand, mut keep: impl FnMut(u32, i64) -> bool) -> Result<()> {
        let keys = self.keys(operand)?;
        self.number_groups()?;
        match &self.groups {
            Some(groups) => self.mask.retain(|row| keep(groups.0[row], keys.0[row])),
            None => self.mask.retain(|row| keep(self.group.unwrap_or(0), keys.0[row])),
        }
        self.reader.recycle(keys);
        Ok(())
    }

    /// Where its rows are.
    pub fn picked(&mut self) -> Picked {
        self.reader.touched = true;
        let first = self.reader.block * BLOCK_ROWS;
        let rows = &self.reader.rows;
        Picked {
            run: Run { rows: first + rows.start..first + rows.end, ..self.reader.run.run.clone() },
            mask: self.mask,
        }
    }

    fn keys(&mut self, operand: &Operand) -> Result<Box<Buffer>> {
        let numbers = self.reader.number(&operand.number, &self.mask)?;
        if !operand.number.is_float() {
            return Ok(numbers);
        }
        Ok(self.reader.map(numbers, &self.mask, |bits| Operand::key_of_float(float(bits))))
    }

    /// The group of a row that was selected when the groups were numbered.
    pub fn group_of(&self, row: usize) -> u32 {
        self.groups.as_ref().map_or(self.group.unwrap_or(0), |groups| groups.0[row])
    }

    /// Finds the group of each row, unless that has been done.
    pub fn number_groups(&mut self) -> Result<()> {
        if self.group.is_none() && self.groups.is_none() {
            self.groups = Some(self.reader.row_groups(&self.mask)?);
        }
        Ok(())
    }
}
