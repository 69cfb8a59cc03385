//! The rows of a scanned query's result, filtered, sorted and cut.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt32Array, new_null_array};
use arrow::compute::kernels::zip::zip;
use arrow::compute::{SortColumn, SortOptions, lexsort_to_indices, take};
use ciss_plan::{Interval, Verdict};
use ciss_scan::{Scan, Totals};
use ciss_sql::datafusion::common::float_semantics::normalize_floats;
use ciss_sql::{Finish, Output, Result, SqlError};

use super::grid::{Figure, Grid};
use super::judge::{Content, Judgement, Standing, slots};
use super::{Cells, Unlisted};
use crate::answer::Bounds;

/// The result from exact totals, or with a `judgement` from estimates too.
pub(super) fn build(
    scan: &Scan,
    finish: &Finish,
    totals: &Totals,
    judgement: Option<&Judgement>,
    max_rows: usize,
) -> Result<Cells> {
    let standing = |place: usize| {
        judgement.map(|judgement| &judgement.standings[judgement.standings.len() - totals.groups().len() + place])
    };
    let is_exact = |place, sum| standing(place).is_none_or(|standing| standing.exact[sum]);
    let mut places: Vec<usize> = (0..totals.groups().len()).filter(|&place| totals.is_seen(place)).collect();
    let mut skip = finish.skip;
    match judgement {
        // The rows that are certain need no more cutting. Short of that, the likely ones are given.
        Some(judgement) if judgement.is_final || judgement.is_exact => {
            places.retain(|&place| standing(place).is_some_and(|standing| standing.is_row == Verdict::All));
            skip = 0;
        }
        Some(judgement) => {
            places.retain(|&place| standing(place).is_some_and(|standing| likely_passes(finish, judgement, standing)))
        }
        None => {}
    }
    let mut rows = Rows { slots: slots(scan, finish, totals, &places, is_exact)?, places };
    if let (Some(having), None) = (&finish.having, judgement) {
        let passes = rows.exact(having)?;
        let passing = (0..passes.len()).filter(|&row| passes.is_valid(row) && passes.as_boolean().value(row));
        rows.keep(&passing.map(|row| row as u32).collect())?;
    }
    let column = |rows: &Rows, output: &Output| {
        let content = |&place: &usize| {
            judgement.zip(standing(place)).map_or(Content::Exact, |(judgement, standing)| {
                standing.content(output, &judgement.knowns, judgement.tolerance)
            })
        };
        rows.column(output, &rows.places.iter().map(content).collect::<Vec<_>>())
    };
    if rows.places.len() > 1 || finish.is_limited() {
        // Rows are sorted by their figures as those are shown.
        let by_figure =
            |(key, order): &(Output, _)| Ok(SortColumn { values: column(&rows, key)?.0, options: Some(*order) });
        let columns =
            finish.order.iter().map(by_figure).chain(by_keys(finish, &rows.slots).map(Ok)).collect::<Result<_>>()?;
        let order = sorted(columns, rows.places.len(), finish.fetch.map(|fetch| fetch.saturating_add(skip)))?;
        rows.keep(&order.slice(skip.min(order.len()), order.len().saturating_sub(skip)))?;
    }
    if rows.places.len() > max_rows {
        return Err(SqlError::too_many_rows(max_rows));
    }

    let columns = finish.outputs.iter().map(|output| column(&rows, output)).collect::<Result<_>>()?;
    Ok(Cells {
        columns,
        unlisted: judgement.map(|judgement| unlisted(finish, judgement, &rows.places)).transpose()?.flatten(),
    })
}

fn likely_passes(finish: &Finish, judgement: &Judgement, standing: &Standing) -> bool {
    let formula =
        finish.having.as_ref().and_then(|having| having.formula.as_ref()).filter(|_| standing.passes == Verdict::Some);
    formula.map_or(standing.passes, |formula| formula.holds(&standing.guesses, &judgement.knowns, standing.group))
        != Verdict::None
}

/// Ties go by the groups' keys, so that no order depends on which groups the sample found first.
pub(super) fn by_keys(finish: &Finish, slots: &[ArrayRef]) -> impl Iterator<Item = SortColumn> {
    let ascending = Some(SortOptions::default().nulls_last());
    slots[..finish.key_count()].iter().map(move |values| SortColumn { values: values.clone(), options: ascending })
}

/// The order of `rows` rows, or of the first `limit`.
pub(super) fn sorted(mut columns: Vec<SortColumn>, rows: usize, limit: Option<usize>) -> Result<UInt32Array> {
    if columns.is_empty() || rows < 2 || limit == Some(0) {
        return Ok((0..limit.unwrap_or(rows).min(rows) as u32).collect());
    }
    columns.iter_mut().for_each(|column| column.values = normalize_floats(&column.values));
    Ok(lexsort_to_indices(&columns, limit.filter(|&limit| limit < rows))?)
}

/// Some groups, and their slots.
struct Rows {
    places: Vec<usize>,
    slots: Vec<ArrayRef>,
}

impl Rows {
    fn keep(&mut self, rows: &UInt32Array) -> Result<()> {
        self.slots = self.slots.iter().map(|slot| take(slot, rows, None)).collect::<Result<_, _>>()?;
        self.places = rows.values().iter().map(|&row| self.places[row as usize]).collect();
        Ok(())
    }

    fn exact(&self, output: &Output) -> Result<ArrayRef> {
        output.evaluate(&self.slots, self.places.len())
    }

    fn column(&self, output: &Output, contents: &[Content]) -> Result<(ArrayRef, Option<Bounds>)> {
        let is_exact: BooleanArray = contents.iter().map(|content| Some(matches!(content, Content::Exact))).collect();
        if is_exact.false_count() == 0 {
            return Ok((self.exact(output)?, None));
        }
        let exact = (is_exact.true_count() > 0).then(|| self.exact(output)).transpose()?;
        let part = |of: fn(Figure) -> f64| -> Result<ArrayRef> {
            let units = contents
                .iter()
                .map(|content| if let Content::Estimated(figure) = content { of(*figure) } else { f64::NAN });
            let estimated = Grid::of(output).array(units, &output.data_type)?;
            Ok(exact.as_ref().map_or(Ok(estimated.clone()), |exact| zip(&is_exact, exact, &estimated))?)
        };
        let estimated = contents.iter().map(|content| matches!(content, Content::Estimated(_))).collect();
        let bounds =
            Bounds { estimated, low: part(|figure| figure.bounds.low)?, high: part(|figure| figure.bounds.high)? };
        Ok((part(|figure| figure.estimate)?, Some(bounds)))
    }
}

/// For each output that depends on sums, bounds on any group that may be a row and is not listed.
fn unlisted(finish: &Finish, judgement: &Judgement, listed: &[usize]) -> Result<Option<Unlisted>> {
    let listed: std::collections::HashSet<usize> = listed.iter().copied().collect();
    let is_missing = |standing: &&Standing| {
        standing.is_row != Verdict::None && standing.group.is_none_or(|place| !listed.contains(&place))
    };
    let missing: Vec<&Standing> = judgement.standings.iter().filter(is_missing).collect();
    let column = |output: &Output| {
        let Some(formula) = &output.formula else { return Ok(None) };
        let each = missing.iter().map(|standing| formula.bounds(&standing.states, &judgement.knowns, standing.group));
        let grid = Grid::of(output);
        let bounds = grid.figure(f64::NAN, each.reduce(Interval::hull).unwrap_or(Interval::ALL), None).bounds;
        let end = |units: f64| grid.array([units].into_iter(), &output.data_type);
        Ok(Some((
            new_null_array(&output.data_type, 1),
            Bounds { estimated: vec![true], low: end(bounds.low)?, high: end(bounds.high)? },
        )))
    };
    (!missing.is_empty()).then(|| finish.outputs.iter().map(column).collect()).transpose()
}
