//! ORDER BY, OFFSET and LIMIT.

use std::ops::Range;

use arrow::compute::SortColumn;
use ciss_plan::Verdict;

use super::places::{is_order_known, sort_columns};
use super::{Evaluation, NO_INTERVAL, needs_exact};
use crate::frame::Frame;
use crate::result::{figure_of, shown};
use crate::value::{Call, Decision};
use crate::{Order, RankKind, Result, SortKey};

impl Evaluation<'_> {
    pub(super) fn order(&mut self, mut frame: Frame, Order { keys, kept }: &Order) -> Result<Frame> {
        if is_order_known(&frame, keys) {
            let order = frame.order_by(sort_columns(&frame, keys), kept.as_ref().map(|kept| kept.end))?;
            let skipped = kept.as_ref().map_or(0, |kept| kept.start).min(order.len());
            return frame.arranged(&order.slice(skipped, order.len() - skipped));
        }
        if let Some(kept) = kept {
            frame = self.cut(frame, keys, kept)?;
        }
        // Rows are sorted by their figures as those are shown.
        let columns = keys.iter().map(|key| self.figures(&frame, key)).collect::<Result<_>>()?;
        let order = frame.order_by(columns, None)?;
        frame.arranged(&order)
    }

    /// A sort key's values, which need the tolerance even if they are not selected.
    fn figures(&mut self, frame: &Frame, key: &SortKey) -> Result<SortColumn> {
        let column = &frame.columns[key.column];
        if frame.is_exact_key(key.column) {
            return Ok(SortColumn { values: column.exact.clone(), options: Some(key.options) });
        }
        if !column.exact.data_type().is_numeric() {
            return needs_exact(NO_INTERVAL);
        }
        self.has_compared = true;
        let certain: Vec<usize> = (0..frame.rows).filter(|&row| !frame.standing(row).exists.is_open()).collect();
        if certain.len() > 1 {
            for estimate in certain.iter().filter_map(|&row| column.estimate(row)) {
                let is_within = figure_of(estimate, column.exact.data_type(), self.tolerance).is_within;
                self.are_keys_within &= is_within;
                self.aimer.for_cell(estimate, is_within);
            }
        }
        Ok(SortColumn { values: shown(column, self.tolerance)?.values, options: Some(key.options) })
    }

    /// Rules rows in or out by their places.
    fn cut(&mut self, frame: Frame, keys: &[SortKey], kept: &Range<usize>) -> Result<Frame> {
        let places = self.places(&frame, keys, RankKind::RowNumber)?;
        let edges = || [kept.start, kept.end].into_iter().filter(|&edge| edge > 0 && edge < usize::MAX);
        let mut standings = Vec::with_capacity(frame.rows);
        for (row, place) in places.of_rows.iter().enumerate() {
            let may_be_inside = place.best < kept.end && place.worst >= kept.start;
            let may_be_outside = place.best < kept.start || (place.worst >= kept.end && kept.end < usize::MAX);
            let calls = || edges().map(|edge| Call::Edge(places.contest.clone(), edge)).collect();
            let verdict = Verdict::of(may_be_inside, may_be_outside);
            standings.push(frame.standing(row).provided(Decision::of(verdict, kept.contains(&place.guess), calls)));
        }
        // Once all the places are taken, no other row can have one. Until then, only so many are likely to.
        let taken = standings.iter().filter(|row| row.exists.verdict == Verdict::All).count();
        let mut free = kept.len().saturating_sub(taken);
        let is_full = free == 0;
        for standing in standings.iter_mut().filter(|standing| standing.exists.is_open()) {
            standing.exists.is_likely &= free > 0;
            free -= usize::from(standing.exists.is_likely);
            if is_full {
                standing.exists = Decision::known(false);
            }
        }
        frame.with_standings(standings)
    }
}
