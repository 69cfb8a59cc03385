//! The last frame: whether it is good enough, and its cells as they are shown.

use arrow::array::{ArrayRef, BooleanArray, UInt32Array, new_null_array};
use arrow::compute::kernels::zip::zip;
use arrow::datatypes::DataType;
use ciss_plan::{Interval, Verdict};

use crate::frame::{Column, Frame};
use crate::operators::Evaluation;
use crate::value::Estimate;
use crate::{ExecError, Figure, Grid, Result, Tolerance};

/// The cells of an answer.
#[derive(Debug, Default)]
pub struct Cells {
    /// The rows that are certain or likely.
    pub columns: Vec<ResultColumn>,
    /// If rows may be missing: for each numeric column, one row that bounds any of them.
    pub unlisted: Option<Vec<Option<ResultColumn>>>,
}

/// One column of an answer.
#[derive(Debug, Clone)]
pub struct ResultColumn {
    /// Its exact values and estimates.
    pub values: ArrayRef,
    /// Its intervals, if it has estimates.
    pub bounds: Option<Bounds>,
}

/// The intervals of a column. Exact cells are their own bounds, and NULL means unbounded.
#[derive(Debug, Clone)]
pub struct Bounds {
    /// Whether each cell is an estimate.
    pub estimated: Vec<bool>,
    /// The lower ends.
    pub low: ArrayRef,
    /// The upper ends.
    pub high: ArrayRef,
}

/// How near the end a result is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Quality {
    Rough,
    /// The rows are certain, but for small unseen groups, and every cell is within the tolerance.
    WithinTolerance,
    Exact,
}

pub(crate) fn figure_of(estimate: &Estimate, kind: &DataType, tolerance: Option<Tolerance>) -> Figure {
    let value = &estimate.value;
    let figure = Grid::of(kind).stepped(value.is_stepped).figure(estimate.guess(), value.bounds, tolerance);
    let is_sure = !value.is_discrete || value.bounds.width() == 0.0;
    let is_within = match estimate.is_present.verdict {
        Verdict::All => figure.is_within && is_sure,
        Verdict::Some => false,
        Verdict::None => true,
    };
    Figure { is_within, ..figure }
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

pub(crate) fn cells(frame: &Frame, tolerance: Option<Tolerance>) -> Result<Cells> {
    let all_shown = |frame: &Frame| frame.columns.iter().map(|column| shown(column, tolerance)).collect::<Result<_>>();
    if frame.is_certain() {
        return Ok(Cells { columns: all_shown(frame)?, unlisted: None });
    }
    let is_listed =
        |row: &u32| Some(frame.standing(*row as usize)).is_some_and(|row| row.exists.is_likely && !row.is_phantom);
    let (listed, missing): (Vec<u32>, Vec<u32>) = (0..frame.rows as u32).partition(is_listed);
    let missing = frame.take(&UInt32Array::from(missing))?;
    let unlisted = (missing.rows > 0).then(|| missing.columns.iter().map(hull).collect());
    Ok(Cells { columns: all_shown(&frame.take(&listed.into())?)?, unlisted: unlisted.transpose()? })
}

/// One row that bounds every cell of a column, if it is numeric.
fn hull(column: &Column) -> Result<Option<ResultColumn>> {
    let kind = column.exact.data_type();
    if !kind.is_numeric() {
        return Ok(None);
    }
    let all = column.estimates()?.iter().map(|cell| cell.value.bounds).reduce(Interval::hull).unwrap_or(Interval::ALL);
    let grid = Grid::of(kind);
    let bounds = grid.figure(f64::NAN, all, None).bounds;
    let end = |units: f64| grid.array([units].into_iter(), kind);
    let bounds = Bounds { estimated: vec![true], low: end(bounds.low)?, high: end(bounds.high)? };
    Ok(Some(ResultColumn { values: new_null_array(kind, 1), bounds: Some(bounds) }))
}

/// A column's exact values and figures, as values of its type.
pub(crate) fn shown(column: &Column, tolerance: Option<Tolerance>) -> Result<ResultColumn> {
    if column.is_exact() {
        return Ok(ResultColumn { values: column.exact.clone(), bounds: None });
    }
    let kind = column.exact.data_type();
    let cells = || (0..column.exact.len()).map(|row| column.estimate(row));
    let figure = |cell: &Estimate| (cell.is_present.verdict != Verdict::None).then(|| figure_of(cell, kind, tolerance));
    let figures: Vec<Option<Figure>> = cells().map(|cell| figure(cell?)).collect();
    let is_exact: BooleanArray = cells().map(|cell| Some(cell.is_none())).collect();
    let part = |of: fn(Figure) -> f64| -> Result<ArrayRef> {
        let estimated = Grid::of(kind).array(figures.iter().map(|figure| figure.map_or(f64::NAN, of)), kind)?;
        Ok(if is_exact.true_count() == 0 { estimated } else { zip(&is_exact, &column.exact, &estimated)? })
    };
    let bounds = Bounds {
        estimated: figures.iter().map(Option::is_some).collect(),
        low: part(|figure| figure.bounds.low)?,
        high: part(|figure| figure.bounds.high)?,
    };
    Ok(ResultColumn { values: part(|figure| figure.estimate)?, bounds: Some(bounds) })
}
