//! What the rounds so far come to: which rows there are, their cells, and what the next round must do.

use arrow::array::{Array, ArrayRef, AsArray, Float64Array};
use ciss_plan::{Interval, Verdict};
use ciss_sampler::certified::Aim;
use ciss_scan::{Scan, Totals};
use ciss_sql::{Finish, Formula, Output, Result, SumState};

use super::aims::Aims;
use super::grid::{Figure, Grid};
use super::ranking;
use super::sampling::{Group, Sampling};
use crate::{QueryOptions, Tolerance};

#[derive(Debug, Default)]
pub(super) struct Judgement {
    /// For each series.
    pub aims: Vec<Aim>,
    /// Whether the rows are certain and every cell is within the tolerance.
    pub is_final: bool,
    /// Whether they are moreover all exact, and none can be missing.
    pub is_exact: bool,
    /// The phantom, if there is one, and then the group at each place.
    pub standings: Vec<Standing>,
    pub knowns: Vec<Float64Array>,
    pub tolerance: Option<Tolerance>,
}

/// What is known of one group.
#[derive(Debug)]
pub(super) struct Standing {
    pub group: Group,
    pub is_seen: bool,
    pub states: Vec<SumState>,
    /// The states that the estimates would give.
    pub guesses: Vec<SumState>,
    /// Whether each sum's tally is exact.
    pub exact: Vec<bool>,
    /// Whether it passes HAVING, if it exists.
    pub passes: Verdict,
    /// Whether it is a row of the result.
    pub is_row: Verdict,
}

/// One output in one group.
#[derive(Debug, Clone, Copy)]
pub(super) enum Content {
    Exact,
    Null,
    Estimated(Figure),
}

impl Standing {
    fn new(scan: &Scan, sampling: &Sampling, totals: &Totals, group: Group, complete: &[bool], share: f64) -> Self {
        let (mut states, mut guesses, mut exact) = (Vec::new(), Vec::new(), Vec::new());
        for (sum, &complete) in complete.iter().enumerate() {
            let (state, estimate, is_exact) = sampling.state(scan, totals, group, sum, complete);
            let has_rows = if state.has_rows == Verdict::All { Verdict::All } else { Verdict::None };
            states.push(state);
            guesses.push(SumState { total: Interval::point(centred(estimate, state.total, share)), has_rows });
            exact.push(is_exact);
        }
        let is_seen = group.is_some_and(|place| totals.is_seen(place));
        let exists = if is_seen { Verdict::All } else { states[0].has_rows };
        Self { group, is_seen, states, guesses, exact, passes: Verdict::All, is_row: exists }
    }

    pub fn is_exact(&self, output: &Output) -> bool {
        output.sums.iter().all(|&sum| self.exact[sum])
    }

    /// The formula's value at the estimates; NaN if that is NULL or undefined.
    pub fn guess(&self, formula: &Formula, knowns: &[Float64Array]) -> f64 {
        let value = formula.bounds(&self.guesses, knowns, self.group);
        if formula.holds(&self.guesses, knowns, self.group) == Verdict::None {
            f64::NAN
        } else {
            value.low.midpoint(value.high)
        }
    }

    pub fn content(&self, output: &Output, knowns: &[Float64Array], tolerance: Option<Tolerance>) -> Content {
        let Some(formula) = output.formula.as_ref().filter(|_| !self.is_exact(output)) else { return Content::Exact };
        let present = formula.holds(&self.states, knowns, self.group);
        if present == Verdict::None {
            return Content::Null;
        }
        let bounds = formula.bounds(&self.states, knowns, self.group);
        let figure = Grid::of(output).figure(self.guess(formula, knowns), bounds, tolerance);
        Content::Estimated(Figure { is_within: figure.is_within && present == Verdict::All, ..figure })
    }
}

/// An estimate, moved to within `share` of both its bounds if it can be. What is made of it then needs no moving.
fn centred(estimate: f64, bounds: Interval, share: f64) -> f64 {
    let allowed = share * bounds.nearest(0.0).abs();
    let near_both = Interval::new(bounds.high - allowed, bounds.low + allowed).intersect(bounds);
    if near_both.width() >= 0.0 { near_both.nearest(estimate) } else { estimate }
}

impl Judgement {
    pub fn new(
        scan: &Scan,
        finish: &Finish,
        sampling: &Sampling,
        totals: &Totals,
        options: &QueryOptions,
    ) -> Result<Self> {
        let complete: Vec<bool> = (0..scan.request().sums.len()).map(|sum| sampling.is_complete(sum)).collect();
        let share = options.tolerance.map_or(0.0, |tolerance| tolerance.share);
        let mut standings: Vec<Standing> = sampling
            .groups(totals)
            .map(|group| Standing::new(scan, sampling, totals, group, &complete, share))
            .collect();
        let places = totals.groups().len();
        let slots = match finish.has_knowns() || finish.having.is_some() || finish.is_limited() {
            true => slots(scan, finish, totals, &(0..places).collect::<Vec<_>>(), |place, sum| {
                standings[place + usize::from(sampling.has_phantom)].exact[sum]
            })?,
            false => Vec::new(),
        };
        let knowns = finish.knowns(&slots, places)?;
        let mut aims = Aims::new(sampling, totals, &knowns, options);

        if let Some(having) = &finish.having {
            let exact = having.evaluate(&slots, places)?;
            for standing in &mut standings {
                standing.passes = match (standing.group, &having.formula) {
                    (Some(place), _) if standing.is_exact(having) => {
                        Verdict::of(exact.is_valid(place) && exact.as_boolean().value(place), false)
                    }
                    (_, Some(formula)) => formula.holds(&standing.states, &knowns, standing.group),
                    (_, None) => Verdict::Some,
                };
                standing.is_row = standing.is_row.min(standing.passes);
            }
        }
        if finish.is_limited() {
            ranking::decide(finish, &slots, &knowns, &mut standings, &mut aims)?;
        }

        // Without HAVING or a limit, a group that was never seen need only be small.
        let rows_must_be_certain = finish.is_limited() || finish.having.is_some();
        // Rows that were chosen or ordered by estimates are not exact, even if no estimate is shown.
        let mut deciding = finish.having.iter().chain(finish.order.iter().map(|(key, _)| key));
        let mut is_exact = deciding.all(|output| standings.iter().all(|standing| standing.is_exact(output)));
        let mut is_final = options.tolerance.is_some();
        let listed = || standings.iter().filter(|standing| standing.is_row == Verdict::All);
        let sort_keys = finish.order.iter().map(|(key, _)| key).filter(|_| listed().nth(1).is_some());
        for standing in listed() {
            for output in finish.outputs.iter().chain(sort_keys.clone()) {
                let content = standing.content(output, &knowns, options.tolerance);
                is_final &= !matches!(content, Content::Estimated(Figure { is_within: false, .. }));
                is_exact &= matches!(content, Content::Exact);
                aims.for_cell(standing, output, content);
            }
        }
        for standing in standings.iter().filter(|standing| standing.is_row == Verdict::Some) {
            is_exact = false;
            if rows_must_be_certain {
                is_final = false;
                aims.for_membership(standing, finish.having.as_ref());
            } else {
                is_final &= aims.for_unseen(standing);
            }
        }
        Ok(Self { aims: aims.finish(), is_final, is_exact, standings, knowns, tolerance: options.tolerance })
    }
}

/// The keys and exact aggregates of the groups at these places.
pub(super) fn slots(
    scan: &Scan,
    finish: &Finish,
    totals: &Totals,
    places: &[usize],
    is_exact: impl Fn(usize, usize) -> bool,
) -> Result<Vec<ArrayRef>> {
    let groups: Vec<u32> = places.iter().map(|&place| totals.groups()[place]).collect();
    let tally = |row: usize, sum: usize| is_exact(places[row], sum).then(|| &totals.at(places[row])[sum]);
    finish.slots(scan.group_values(&groups)?, places.len(), tally)
}
