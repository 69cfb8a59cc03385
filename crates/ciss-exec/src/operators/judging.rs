//! Whether the last frame is good enough.

use super::Evaluation;
use crate::frame::{Column, Frame};
use crate::result::figure_of;
use crate::{ExecError, Result};

/// How near the end a result is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Quality {
    Rough,
    /// The rows are certain, but for small unseen groups, and every cell is within the tolerance.
    WithinTolerance,
    Exact,
}

impl Evaluation<'_> {
    /// Judges the last frame, and aims the next round at what it lacks.
    pub fn judge(&mut self, frame: &Frame) -> Result<Quality> {
        if frame.is_certain() && frame.columns.iter().all(Column::is_exact) && !self.has_compared {
            return Ok(Quality::Exact);
        }
        let mut is_within = self.tolerance.is_some() && self.are_keys_within;
        let (open, certain): (Vec<usize>, Vec<usize>) =
            (0..frame.rows).partition(|&row| frame.standing(row).exists.is_open());
        for (index, column) in frame.columns.iter().enumerate() {
            let kind = column.exact.data_type();
            if !kind.is_numeric() && !frame.is_exact_key(index) {
                let reason = "a value that is not a number depends on its sums";
                return Err(ExecError::NeedsExact { leaves: (0..self.leaves.len()).collect(), reason });
            }
            for estimate in certain.iter().filter_map(|&row| column.estimate(row)) {
                let figure = figure_of(estimate, kind, self.tolerance);
                is_within &= figure.is_within;
                self.aimer.for_cell(estimate, figure.is_within);
            }
        }
        for standing in open.into_iter().map(|row| frame.standing(row)) {
            if standing.is_merely_unseen {
                is_within &= self.aimer.for_unseen(&standing.exists.calls);
            } else {
                is_within = false;
                self.aimer.answer(&standing.exists.calls);
            }
        }
        Ok(if is_within { Quality::WithinTolerance } else { Quality::Rough })
    }
}
