//! Projections and filters.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt32Array, new_null_array};
use arrow::compute::take;
use ciss_plan::Verdict;

use super::{Evaluation, NO_INTERVAL, needs_exact};
use crate::frame::{Cell, Column, Frame};
use crate::value::{Decision, Estimate, Operands};
use crate::{Computed, ExecError, Expression, Result, UnseenGroups};

impl Evaluation<'_> {
    pub(super) fn project(&mut self, mut frame: Frame, expressions: &[Expression]) -> Result<Frame> {
        frame.columns = expressions.iter().map(|expression| self.column(&frame, expression)).collect::<Result<_>>()?;
        Ok(frame)
    }

    pub(super) fn filter(&mut self, frame: Frame, condition: &Expression, unseen: UnseenGroups) -> Result<Frame> {
        let holds = self.column(&frame, condition)?;
        let exact: &BooleanArray = holds.exact.as_boolean();
        let passes = |row: usize| exact.is_valid(row) && exact.value(row);
        if holds.is_exact() && frame.is_certain() {
            return frame.take(&(0..frame.rows as u32).filter(|&row| passes(row as usize)).collect());
        }
        self.has_compared |= !holds.is_exact();
        let standing = |row: usize| {
            let decision =
                holds.estimate(row).map_or(Decision::known(passes(row)), |estimate| estimate.is_present.clone());
            let before = frame.standing(row);
            let is_spared = unseen == UnseenGroups::Spared && before.is_merely_unseen && before.exists.is_open();
            if is_spared && decision.verdict != Verdict::None { before.clone() } else { before.provided(decision) }
        };
        let standings = (0..frame.rows).map(standing).collect();
        frame.with_standings(standings)
    }

    fn column(&mut self, frame: &Frame, expression: &Expression) -> Result<Column> {
        let computed = match expression {
            Expression::Column(column) => return Ok(frame.columns[*column].clone()),
            Expression::Computed(computed) => computed,
        };
        self.spend_on_cells(&computed.data_type, frame.rows)?;
        let inputs: Vec<&Column> = computed.exact.fields().iter().map(|&column| &frame.columns[column]).collect();
        let column = if inputs.iter().all(|input| input.is_exact()) {
            Column::exact(exactly(computed, inputs.iter().map(|input| input.exact.clone()).collect(), frame.rows)?)
        } else {
            let is_exact: Vec<bool> =
                (0..frame.rows).map(|row| inputs.iter().all(|input| input.estimate(row).is_none())).collect();
            Column::new(where_exact(computed, &inputs, &is_exact)?, self.estimates(frame, computed, &is_exact)?)
        };
        if computed.data_type.is_string() {
            self.spend(column.exact.get_buffer_memory_size())?;
        }
        Ok(column)
    }

    fn estimates(&mut self, frame: &Frame, computed: &Computed, is_exact: &[bool]) -> Result<Vec<Cell>> {
        let Some(formula) = &computed.formula else {
            let unknown = |row: usize| match is_exact[row] {
                true => Ok(None),
                false if frame.standing(row).is_phantom => Ok(Some(Arc::new(Estimate::unknown(Vec::new())))),
                false => needs_exact(NO_INTERVAL),
            };
            return (0..frame.rows).map(unknown).collect();
        };

        let operands = formula.operands.iter().map(|operand| self.column(frame, operand)?.estimates());
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let bytes: Vec<usize> = operands.iter().map(|cells| cells.iter().map(|cell| cell.bytes()).sum()).collect();
        let mut used = 0usize;
        let mut count_use = |field: usize| used = used.saturating_add(bytes[field / 2]);
        formula.number.visit_fields(&mut count_use);
        formula.present.visit_fields(&mut count_use);
        self.spend(used)?;
        let estimate = |row: usize| {
            let values: Vec<&Estimate> = operands.iter().map(|operand| &*operand[row]).collect();
            Arc::new(Operands { values: &values, samples: self.samples }.evaluate(formula))
        };
        Ok((0..frame.rows).map(|row| (!is_exact[row]).then(|| estimate(row))).collect())
    }
}

fn exactly(computed: &Computed, inputs: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef> {
    computed.exact.evaluate(inputs, rows).map_err(ExecError::Expression)
}

/// The expression on the rows whose inputs are exact, with NULL for the others.
fn where_exact(computed: &Computed, inputs: &[&Column], is_exact: &[bool]) -> Result<ArrayRef> {
    let rows: UInt32Array = (0..is_exact.len() as u32).filter(|&row| is_exact[row as usize]).collect();
    if rows.is_empty() {
        return Ok(new_null_array(&computed.data_type, is_exact.len()));
    }
    let inputs = inputs.iter().map(|input| take(&input.exact, &rows, None)).collect::<Result<_, _>>()?;
    let values = exactly(computed, inputs, rows.len())?;
    let mut places = 0..;
    let places: UInt32Array = is_exact.iter().map(|&is_exact| if is_exact { places.next() } else { None }).collect();
    Ok(take(&values, &places, None)?)
}
