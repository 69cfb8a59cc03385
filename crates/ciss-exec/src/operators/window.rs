//! Window functions.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, UInt32Array};
use arrow::compute::{SortColumn, cast};
use arrow::datatypes::DataType;
use ciss_plan::Interval;

use super::grouping::{exact_keys, stretches};
use super::places::{is_order_known, sort_columns};
use super::{Evaluation, NO_INTERVAL, UNLISTED_GROUPS, needs_exact};
use crate::frame::{Cell, Column, Frame, ascending};
use crate::result::shown;
use crate::value::{Call, Decision, Dependence, Estimate, PART_BYTES, Quantity};
use crate::{Extent, RankKind, Result, Window, WindowFunction};

/// The rows of a frame, partition after partition and each in its order.
struct Arrangement {
    rows: UInt32Array,
    partitions: Vec<Range<usize>>,
    /// For each place in `rows`.
    surroundings: Vec<Surroundings>,
}

/// The places around one row.
struct Surroundings {
    partition: Range<usize>,
    /// The rows that are equal to it in the order.
    peers: Range<usize>,
}

impl Arrangement {
    fn rows_of(&self, partition: &Range<usize>) -> UInt32Array {
        self.rows.slice(partition.start, partition.len())
    }

    fn extents(&self, extent: Extent) -> Vec<Range<usize>> {
        let range = |(at, Surroundings { partition, peers }): (usize, &Surroundings)| {
            let current = if extent.has_peers { peers.clone() } else { at..at + 1 };
            let moved =
                |from: usize, by: i64| from.saturating_add_signed(by as isize).clamp(partition.start, partition.end);
            let start = extent.start.map_or(partition.start, |by| moved(current.start, by));
            let end = extent.end.map_or(partition.end, |by| moved(current.end, by));
            start..end.max(start)
        };
        self.surroundings.iter().enumerate().map(range).collect()
    }
}

impl Evaluation<'_> {
    pub(super) fn window(&mut self, mut frame: Frame, window: &Window) -> Result<Frame> {
        self.spend(frame.rows * 64)?;
        let arrangement = self.arrange(&frame, window)?;
        let end_rows = |extent: Extent, end: fn(Range<usize>) -> Option<usize>| -> UInt32Array {
            arrangement.extents(extent).into_iter().map(|places| Some(arrangement.rows.value(end(places)?))).collect()
        };
        let column = match &window.function {
            WindowFunction::Rank(kind, data_type) => self.rank(&frame, window, &arrangement, *kind, data_type)?,
            _ if frame.has_phantom() => return needs_exact(UNLISTED_GROUPS),
            &WindowFunction::Shift { column, offset, default } => {
                let choices = Column::concat(&[&frame.columns[column], &frame.columns[default]])?;
                let choice = |(at, around): (usize, &Surroundings)| match at.checked_add_signed(offset as isize) {
                    Some(other) if around.partition.contains(&other) => arrangement.rows.value(other),
                    _ => frame.rows as u32 + arrangement.rows.value(at),
                };
                choices.take(&arrangement.surroundings.iter().enumerate().map(choice).collect())?
            }
            &WindowFunction::First(column, extent) => frame.columns[column].take(&end_rows(extent, Iterator::min))?,
            &WindowFunction::Last(column, extent) => frame.columns[column].take(&end_rows(extent, Iterator::max))?,
            WindowFunction::Reduce(reduction, extent) => {
                self.reduce(&frame, reduction, arrangement.rows.values(), &arrangement.extents(*extent))?
            }
        };
        let column = self.unless_in_doubt(column, &frame, window, &arrangement)?;
        let mut places = vec![0; frame.rows];
        for (&row, at) in arrangement.rows.values().iter().zip(0..) {
            places[row as usize] = at;
        }
        frame.columns.push(column.take(&places.into())?);
        Ok(frame)
    }

    fn arrange(&self, frame: &Frame, window: &Window) -> Result<Arrangement> {
        let partition = if window.partition.is_empty() { Vec::new() } else { exact_keys(frame, &window.partition)? };
        let mut order = sort_columns(frame, &window.order);
        for (key, sorted) in window.order.iter().zip(&mut order).filter(|(key, _)| !frame.is_exact_key(key.column)) {
            if !sorted.values.data_type().is_numeric() {
                return needs_exact(NO_INTERVAL);
            }
            sorted.values = shown(&frame.columns[key.column], None)?.values;
        }
        let all_keys: Vec<SortColumn> = partition.iter().cloned().map(ascending).chain(order).collect();
        let values: Vec<ArrayRef> = all_keys.iter().map(|key| key.values.clone()).collect();
        let rows = frame.order_by(all_keys, None)?;
        let partitions = stretches(&partition, &rows)?;
        let each_place = |stretches: &[Range<usize>]| -> Vec<Range<usize>> {
            stretches.iter().flat_map(|stretch| std::iter::repeat_n(stretch.clone(), stretch.len())).collect()
        };
        let peers = each_place(&stretches(&values, &rows)?);
        let around = each_place(&partitions).into_iter().zip(peers);
        let surroundings = around.map(|(partition, peers)| Surroundings { partition, peers }).collect();
        Ok(Arrangement { rows, partitions, surroundings })
    }

    fn rank(
        &mut self,
        frame: &Frame,
        window: &Window,
        arrangement: &Arrangement,
        kind: RankKind,
        data_type: &DataType,
    ) -> Result<Column> {
        let mut ranks = Vec::with_capacity(frame.rows);
        for (at, Surroundings { partition, peers }) in arrangement.surroundings.iter().enumerate() {
            ranks.push(match kind {
                _ if at == partition.start => 1,
                RankKind::RowNumber => 1 + (at - partition.start) as i64,
                RankKind::Rank => 1 + (peers.start - partition.start) as i64,
                RankKind::Dense => ranks[at - 1] + i64::from(at == peers.start),
            });
        }
        if is_order_known(frame, &window.order) {
            return Ok(Column::exact(cast(&Int64Array::from(ranks), data_type)?));
        }
        let mut cells: Vec<Cell> = Vec::new();
        for partition in &arrangement.partitions {
            let places = self.places(&frame.take(&arrangement.rows_of(partition))?, &window.order, kind)?;
            for (row, place) in places.of_rows.iter().enumerate() {
                self.spend(if kind == RankKind::Dense { place.guess * PART_BYTES } else { 0 })?;
                ranks[partition.start + row] = 1 + place.best as i64;
                let worst = if place.worst == usize::MAX { 1e18 } else { 1.0 + place.worst as f64 };
                let bounds = Interval::new(1.0 + place.best as f64, worst);
                let rank = Quantity::new(bounds, 1.0 + place.guess as f64, Dependence::Place(places.contest.clone()));
                let rank = Quantity { calls: places.calls(row, kind), is_discrete: true, ..rank };
                cells.push((place.best != place.worst).then(|| Arc::new(Estimate::new(rank, Decision::known(true)))));
            }
        }
        Ok(Column::new(cast(&Int64Array::from(ranks), data_type)?, cells))
    }

    /// Makes unknown the cells of each partition in which a row or an order that the function goes by is in doubt.
    fn unless_in_doubt(
        &mut self,
        column: Column,
        frame: &Frame,
        window: &Window,
        arrangement: &Arrangement,
    ) -> Result<Column> {
        let has_exact_order = window.order.iter().all(|key| frame.is_exact_key(key.column));
        let stands = match &window.function {
            WindowFunction::Rank(..) | WindowFunction::Reduce(_, Extent { start: None, end: None, .. }) => true,
            WindowFunction::Reduce(_, extent) if extent.has_peers => has_exact_order,
            _ => is_order_known(frame, &window.order),
        };
        if stands {
            return Ok(column);
        }
        let mut cells: Vec<Cell> = (0..frame.rows).map(|at| column.estimate(at).cloned()).collect();
        for partition in &arrangement.partitions {
            let rows = frame.take(&arrangement.rows_of(partition))?;
            let places = self.places(&rows, &window.order, RankKind::RowNumber)?;
            let unplaced =
                (0..rows.rows).filter(|&row| [places.of_rows[row].best, places.of_rows[row].worst] != [row; 2]);
            let mut calls: Vec<Call> = (0..rows.rows).flat_map(|row| rows.standing(row).exists.calls.clone()).collect();
            let is_certain = rows.is_certain() && unplaced.clone().next().is_none();
            if is_certain {
                continue;
            }
            if !column.exact.data_type().is_numeric() {
                return needs_exact(NO_INTERVAL);
            }
            if rows.is_certain() {
                calls.extend(unplaced.flat_map(|row| places.calls(row, RankKind::RowNumber)));
            }
            self.spend(partition.len() * calls.len() * PART_BYTES)?;
            // The likely values still show how narrow the sums must get, so that no round is lost.
            let likely = column.take(&(partition.start as u32..partition.end as u32).collect())?.estimates()?;
            for (cell, likely) in cells[partition.clone()].iter_mut().zip(likely) {
                let value =
                    Quantity::new(Interval::ALL, likely.value.guess, Dependence::Levers(likely.value.levers(1.0)));
                let is_present = Decision::open(likely.is_present.is_likely, calls.clone());
                *cell = Some(Arc::new(Estimate::new(value, is_present)));
            }
        }
        Ok(Column::new(column.exact, cells))
    }
}
