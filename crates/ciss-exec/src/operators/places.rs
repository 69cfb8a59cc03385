//! The places that rows may take in an order, as far as the intervals decide them.

use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::SortColumn;
use ciss_plan::Interval;

use super::grouping::stretches;
use super::{Evaluation, needs_exact};
use crate::frame::Frame;
use crate::value::{Call, Contest, Entrant, Quantity};
use crate::{RankKind, Result, SortKey};

/// Where one row may come, counted from zero, if it is a row.
#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    pub best: usize,
    /// `usize::MAX` if any number of unseen groups may come before it.
    pub worst: usize,
    pub guess: usize,
}

/// The places of a frame's rows.
pub(super) struct Places {
    pub contest: Arc<Contest>,
    pub of_rows: Vec<Place>,
}

impl Places {
    /// The questions whose answers fix a row's place.
    pub fn calls(&self, row: usize, kind: RankKind) -> Vec<Call> {
        let guess = self.of_rows[row].guess;
        // A dense rank also depends on whether any earlier rows are equal.
        let first = if kind == RankKind::Dense { 0 } else { guess };
        (first..=guess + 1).map(|places| Call::Edge(self.contest.clone(), places)).collect()
    }
}

pub(super) fn sort_columns(frame: &Frame, keys: &[SortKey]) -> Vec<SortColumn> {
    keys.iter()
        .map(|key| SortColumn { values: frame.columns[key.column].exact.clone(), options: Some(key.options) })
        .collect()
}

/// Whether neither the rows nor their sort keys are in doubt.
pub(super) fn is_order_known(frame: &Frame, keys: &[SortKey]) -> bool {
    frame.is_certain() && keys.iter().all(|key| frame.columns[key.column].is_exact())
}

impl Evaluation<'_> {
    pub(super) fn places(&mut self, frame: &Frame, keys: &[SortKey], kind: RankKind) -> Result<Places> {
        let mut entrants = match keys.iter().position(|key| !frame.is_exact_key(key.column)) {
            None => exact_entrants(frame, keys, kind)?,
            Some(0) if frame.columns[keys[0].column].exact.data_type().is_numeric() => {
                self.has_compared = true;
                estimated_entrants(frame, keys[0])?
            }
            Some(_) => return needs_exact("which rows it keeps depends on sums only to break ties"),
        };
        for (row, (entrant, _)) in entrants.iter_mut().enumerate() {
            entrant.doubts.extend(frame.standing(row).exists.calls.iter().cloned());
        }
        let (entrants, row_guesses): (Vec<Entrant>, Vec<f64>) = entrants.into_iter().unzip();
        let sorted = |value: &dyn Fn(usize) -> Option<f64>| {
            let mut values: Vec<f64> = (0..frame.rows).filter_map(value).collect();
            values.sort_by(f64::total_cmp);
            values
        };
        let is_certain = |row: usize| !frame.standing(row).exists.is_open();
        let certain_lasts = sorted(&|row| is_certain(row).then(|| entrants[row].range.high));
        let possible_firsts = sorted(&|row| Some(entrants[row].range.low));
        let phantom_first = sorted(&|row| frame.standing(row).is_phantom.then(|| entrants[row].range.low));
        let guesses = sorted(&|row| frame.standing(row).exists.is_likely.then(|| row_guesses[row]));
        let apart = apart_lasts((0..frame.rows).filter(|&row| is_certain(row)).map(|row| entrants[row].range));
        let point_firsts = sorted(&|row| (entrants[row].range.width() == 0.0).then(|| entrants[row].range.low));
        let point_values = if kind == RankKind::Dense { distinct(&point_firsts) } else { point_firsts.to_vec() };

        let place = |(entrant, &guess): (&Entrant, &f64)| {
            let Interval { low, high } = entrant.range;
            let below = |values: &[f64], limit: f64| values.partition_point(|&value| value < limit);
            // Those that must come before it give its best place, and those that may its worst.
            let best = below(if kind == RankKind::Dense { &apart } else { &certain_lasts }, low);
            // An estimated key may be NULL, or equal to another's, and later keys then decide.
            let may_lose_ties = || {
                kind == RankKind::RowNumber
                    || low < high
                    || point_firsts.len() < frame.rows
                    || (keys.len() > 1 && !frame.is_exact_key(keys[0].column))
            };
            let worst = if phantom_first.first().is_some_and(|&first| first <= high) {
                usize::MAX
            } else if may_lose_ties() {
                possible_firsts.partition_point(|&first| first <= high) - 1
            } else {
                below(&point_values, high)
            };
            Place { best, worst, guess: below(&guesses, guess).clamp(best, worst.max(best)) }
        };
        let of_rows = entrants.iter().zip(&row_guesses).map(place).collect();
        Ok(Places { contest: Arc::new(Contest { entrants, guesses }), of_rows })
    }
}

fn distinct(sorted: &[f64]) -> Vec<f64> {
    sorted.chunk_by(|a, b| a == b).map(|same| same[0]).collect()
}

/// The upper ends of as many ranges as can be had of which no two overlap, in order.
fn apart_lasts(ranges: impl Iterator<Item = Interval>) -> Vec<f64> {
    let mut ranges: Vec<Interval> = ranges.collect();
    ranges.sort_by(|a, b| a.high.total_cmp(&b.high));
    let mut lasts: Vec<f64> = Vec::new();
    for range in ranges {
        if lasts.last().is_none_or(|&last| last < range.low) {
            lasts.push(range.high);
        }
    }
    lasts
}

/// Each row with its guessed position, when only the rows themselves are in doubt.
fn exact_entrants(frame: &Frame, keys: &[SortKey], kind: RankKind) -> Result<Vec<(Entrant, f64)>> {
    let order: UInt32Array = frame.order_by(sort_columns(frame, keys), None)?;
    let values: Vec<ArrayRef> = sort_columns(frame, keys).into_iter().map(|column| column.values).collect();
    let mut positions = vec![0.0; frame.rows];
    for peers in stretches(&values, &order)? {
        for at in peers.clone() {
            positions[order.value(at) as usize] = if kind == RankKind::RowNumber { at } else { peers.start } as f64;
        }
    }
    let entrant = |(row, at): (usize, f64)| {
        let position = if frame.standing(row).is_phantom { Quantity::unknown() } else { Quantity::constant(at) };
        (Entrant { range: position.bounds, position, doubts: Vec::new() }, at)
    };
    Ok(positions.into_iter().enumerate().map(entrant).collect())
}

fn estimated_entrants(frame: &Frame, key: SortKey) -> Result<Vec<(Entrant, f64)>> {
    let sign = if key.options.descending { -1.0 } else { 1.0 };
    let null = if key.options.nulls_first { f64::NEG_INFINITY } else { f64::INFINITY };
    let entrants = frame.columns[key.column].estimates()?.into_iter().map(|cell| {
        let position = cell.value.times(sign);
        let range = match cell.is_present.verdict {
            ciss_plan::Verdict::All => position.bounds,
            ciss_plan::Verdict::Some => position.bounds.hull(Interval::point(null)),
            ciss_plan::Verdict::None => Interval::point(null),
        };
        let guess = if cell.guess().is_nan() { null } else { sign * cell.guess() };
        (Entrant { position, range, doubts: cell.is_present.calls.clone() }, guess)
    });
    Ok(entrants.collect())
}
