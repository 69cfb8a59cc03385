//! The aggregates of a leaf's groups, as exact values or estimates.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array};
use arrow::datatypes::DataType;
use ciss_plan::{FloatFunction, Operator};

use super::{ESTIMATE_BYTES, Evaluation};
use crate::frame::{Cell, Column};
use crate::sampling::{Group, SumState};
use crate::value::{Decision, Estimate, Quantity};
use crate::{Aggregate, Leaf, Result, Spread, Summed, SummedKind};

impl Evaluation<'_> {
    /// An aggregate over each of some sets of groups.
    pub(super) fn aggregate<'g>(
        &mut self,
        leaf: &Leaf,
        aggregate: &Aggregate,
        rows: impl ExactSizeIterator<Item = &'g [Group]> + Clone,
    ) -> Result<Column> {
        self.spend_on_cells(aggregate.data_type(), rows.len())?;
        if leaf.is_exact() {
            return Ok(Column::exact(exact_values(leaf, aggregate, rows.map(Some))?));
        }
        self.spend(rows.clone().map(<[Group]>::len).sum::<usize>() * ESTIMATE_BYTES)?;
        let estimate = |groups| match aggregate {
            Aggregate::Summed(summed) => self.estimate(leaf, summed, groups),
            Aggregate::Spread(spread) => self.estimate_spread(leaf, spread, groups),
            Aggregate::Statistic { index, data_type } => self.estimate_quantile(leaf, *index, data_type, groups),
        };
        let cells: Vec<Cell> = rows.clone().map(estimate).collect();
        let exact_rows = rows.zip(&cells).map(|(groups, cell)| cell.is_none().then_some(groups));
        Ok(Column::new(exact_values(leaf, aggregate, exact_rows)?, cells))
    }

    fn estimate(&mut self, leaf: &Leaf, aggregate: &Summed, groups: &[Group]) -> Cell {
        let total = leaf.state(aggregate.total, groups, self.samples);
        let count = if aggregate.count == aggregate.total {
            Cow::Borrowed(&total)
        } else {
            Cow::Owned(leaf.state(aggregate.count, groups, self.samples))
        };
        let is_present =
            if aggregate.kind == SummedKind::Count { Decision::known(true) } else { count.has_rows.clone() };
        let is_count_known = count.is_exact || aggregate.kind != SummedKind::Average;
        if total.is_exact && is_count_known && !is_present.is_open() && groups != [Group::Unseen] {
            self.note_exact(leaf, aggregate, &total);
            return None;
        }
        let mut value = total.value.times(aggregate.units().recip());
        if aggregate.kind == SummedKind::Average {
            value = Quantity::combine(Operator::Divide, value, count.value.clone(), self.samples);
        }
        Some(Arc::new(Estimate { value, is_present, vanishes: aggregate.kind != SummedKind::Average }))
    }

    /// An exact group is as much a measure of what is small as an estimated one.
    fn note_exact(&mut self, leaf: &Leaf, aggregate: &Summed, total: &SumState) {
        if let Some(((table, sum), tolerance)) = leaf.sampled_sum(aggregate.total).zip(self.tolerance) {
            let room = tolerance.room(total.value.guess.abs() / aggregate.units());
            self.aimer.allow(table, sum, room * aggregate.units());
        }
    }

    /// (Σx² − (Σx)² / n) / n, or with n − 1 for a sample.
    fn estimate_spread(&self, leaf: &Leaf, spread: &Spread, groups: &[Group]) -> Cell {
        let samples = self.samples;
        let [count, total, squares] =
            [spread.count, spread.total, spread.squares].map(|sum| leaf.state(sum, groups, samples));
        if count.is_exact && total.is_exact && squares.is_exact && groups != [Group::Unseen] {
            return None;
        }
        let combine = |operator, left, right| Quantity::combine(operator, left, right, samples);
        let least = Quantity::constant(f64::from(spread.is_of_sample));
        let is_present = if spread.is_of_sample {
            Quantity::is_less(least.clone(), count.value.clone(), samples)
        } else {
            count.has_rows
        };
        let mean = combine(Operator::Divide, total.value.clone(), count.value.clone());
        let deviations = combine(Operator::Subtract, squares.value, combine(Operator::Multiply, mean, total.value));
        let deviations = combine(Operator::Greatest, deviations, Quantity::constant(0.0));
        let variance = combine(Operator::Divide, deviations, combine(Operator::Subtract, count.value, least));
        let variance = variance.times(spread.units.powi(-2));
        let value =
            if spread.is_deviation { variance.not_negative().apply(FloatFunction::Sqrt, samples) } else { variance };
        Some(Arc::new(Estimate { value, is_present, vanishes: false }))
    }

    fn estimate_quantile(&self, leaf: &Leaf, statistic: usize, kind: &DataType, groups: &[Group]) -> Cell {
        let (table, quantile) = leaf.open_quantile(statistic, *groups.first()?)?;
        let units = if let DataType::Decimal128(_, scale) = kind { 10f64.powi((*scale).into()) } else { 1.0 };
        let value = Quantity::quantile(table, quantile, self.samples).times(units.recip());
        // It is taken to be there, so that rows are looked for.
        let is_present = if value.guess.is_nan() { Decision::open(true, Vec::new()) } else { Decision::known(true) };
        Some(Arc::new(Estimate { value, is_present, vanishes: false }))
    }
}

/// The aggregate over each set of groups, with NULL where there is none.
fn exact_values<'g>(
    leaf: &Leaf,
    aggregate: &Aggregate,
    rows: impl Iterator<Item = Option<&'g [Group]>>,
) -> Result<ArrayRef> {
    match aggregate {
        Aggregate::Summed(summed) => {
            let tallies = |groups| Ok([leaf.tally(summed.total, groups)?, leaf.tally(summed.count, groups)?]);
            summed.exact_values(rows.map(|groups| groups.map(tallies).transpose()))
        }
        Aggregate::Spread(spread) => {
            let value = |groups| {
                let [count, total, squares] =
                    [spread.count, spread.total, spread.squares].map(|sum| leaf.tally(sum, groups));
                spread.exact_value([count?, total?, squares?])
            };
            Ok(Arc::new(rows.map(|groups| groups.map_or(Ok(None), value)).collect::<Result<Float64Array>>()?))
        }
        Aggregate::Statistic { index, .. } => leaf.statistic(*index, rows.map(Option::unwrap_or_default)),
    }
}
