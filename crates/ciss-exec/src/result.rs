//! The cells of a frame as they are shown.

use arrow::array::{ArrayRef, BooleanArray, UInt32Array, new_null_array};
use arrow::compute::kernels::zip::zip;
use arrow::datatypes::DataType;
use ciss_plan::{Interval, Verdict};

use crate::frame::{Column, Frame};
use crate::value::Estimate;
use crate::{Figure, Grid, Result, Tolerance};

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

pub(crate) fn cells(frame: &Frame, tolerance: Option<Tolerance>) -> Result<Cells> {
    let all_shown = |frame: &Frame| frame.columns.iter().map(|column| shown(column, tolerance)).collect::<Result<_>>();
    if frame.is_certain() {
        return Ok(Cells { columns: all_shown(frame)?, unlisted: None });
    }
    let is_listed = |&row: &u32| {
        let standing = frame.standing(row as usize);
        standing.exists.is_likely && !standing.is_phantom
    };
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
