//! From the width that a cell needs to the width that each of its sums needs.

use arrow::array::Float64Array;
use ciss_plan::Verdict;
use ciss_sampler::certified::Aim;
use ciss_scan::Totals;
use ciss_sql::{Formula, Output};

use super::judge::{Content, Standing};
use super::sampling::Sampling;
use crate::QueryOptions;

/// A sum that the arithmetic says is narrow enough, in a cell that is not, is narrowed by this factor.
const ONWARD: f64 = 0.7;

pub(super) struct Aims<'a> {
    sampling: &'a Sampling,
    knowns: &'a [Float64Array],
    options: &'a QueryOptions,
    aims: Vec<Aim>,
    /// For each sum, the least half-width that a listed group has been allowed.
    smallest: Vec<f64>,
}

/// One sum's part in a formula.
struct Lever {
    sum: usize,
    series: usize,
    /// How much the formula moves with the sum.
    slope: f64,
    half_width: f64,
}

impl<'a> Aims<'a> {
    pub fn new(sampling: &'a Sampling, totals: &Totals, knowns: &'a [Float64Array], options: &'a QueryOptions) -> Self {
        Self { sampling, knowns, options, aims: vec![Aim::Done; sampling.series_count(totals)], smallest: Vec::new() }
    }

    pub fn finish(self) -> Vec<Aim> {
        self.aims
    }

    fn ask(&mut self, series: usize, mut half_width: f64) {
        if self.options.time_limit.is_some() {
            // Any round may be the last, so each aims at what it can reach.
            half_width = half_width
                .max(3.0 * self.sampling.sampler.difficulty(series) / (3.0 * self.sampling.rows.max(1) as f64).sqrt());
            half_width = half_width.min(ONWARD * self.sampling.sampler.interval(series).width() / 2.0);
        }
        self.aims[series] = match self.aims[series] {
            Aim::HalfWidth(other) if half_width > 0.0 => Aim::HalfWidth(other.min(half_width)),
            Aim::Done if half_width > 0.0 && half_width.is_finite() => Aim::HalfWidth(half_width),
            _ => Aim::More,
        };
    }

    fn open_series(&self, standing: &Standing, sums: impl Iterator<Item = usize>) -> Vec<(usize, usize)> {
        let series = sums.filter_map(|sum| Some((sum, self.sampling.series(standing.group, sum)?)));
        series.filter(|&(_, series)| !self.sampling.sampler.is_exact(series)).collect()
    }

    /// Reads on for a group without knowing how far.
    pub fn more(&mut self, standing: &Standing) {
        self.open_series(standing, 0..standing.states.len())
            .into_iter()
            .for_each(|(_, series)| self.aims[series] = Aim::More);
    }

    /// How much a formula moves with one of its sums.
    fn slope(&self, standing: &Standing, formula: &Formula, sum: usize) -> f64 {
        let mut probe = standing.guesses.clone();
        probe[sum].total = probe[sum].total.widen((probe[sum].total.magnitude() * 1e-5).max(1e-200));
        formula.smooth_bounds(&probe, self.knowns, standing.group).width() / probe[sum].total.width()
    }

    fn levers(&self, standing: &Standing, formula: &Formula, sums: &[usize]) -> Vec<Lever> {
        let lever = |(sum, series): (usize, usize)| Lever {
            sum,
            series,
            slope: self.slope(standing, formula, sum),
            half_width: standing.states[sum].total.width() / 2.0,
        };
        self.open_series(standing, sums.iter().copied()).into_iter().map(lever).collect()
    }

    /// Asks of the formula's sums what brings it to `half_width`.
    fn narrow(&mut self, standing: &Standing, formula: &Formula, sums: &[usize], half_width: f64) {
        let levers = self.levers(standing, formula, sums);
        self.share_out(levers, half_width);
    }

    fn share_out(&mut self, mut levers: Vec<Lever>, mut room: f64) {
        if levers.iter().any(|lever| !lever.slope.is_finite()) || room.is_nan() {
            return levers.iter().for_each(|lever| self.aims[lever.series] = Aim::More);
        }
        // Rows cost (slope × difficulty / share)², whose sum is least with shares in this proportion.
        let single = levers.len() == 1;
        let weight = |lever: &Lever| {
            if single {
                lever.slope
            } else {
                (lever.slope * self.sampling.sampler.difficulty(lever.series)).powf(2.0 / 3.0)
            }
        };
        let mut wanting: Vec<(&Lever, f64)> =
            levers.iter().map(|lever| (lever, weight(lever))).filter(|(_, weight)| *weight > 0.0).collect();
        let weights = |wanting: &[(&Lever, f64)]| wanting.iter().map(|(_, weight)| weight).sum::<f64>();
        // A sum that is already within its share leaves the rest of it to the others.
        while let Some(done) = wanting
            .iter()
            .position(|(lever, weight)| lever.slope * lever.half_width <= room * weight / weights(&wanting))
        {
            let (lever, _) = wanting.swap_remove(done);
            room -= lever.slope * lever.half_width;
        }
        let asks: Vec<(usize, f64)> = wanting
            .iter()
            .map(|(lever, weight)| (lever.series, room * weight / weights(&wanting) / lever.slope))
            .collect();
        if asks.is_empty() {
            levers.drain(..).for_each(|lever| self.ask(lever.series, ONWARD * lever.half_width));
        }
        asks.into_iter().for_each(|(series, half_width)| self.ask(series, half_width));
    }

    /// Sees to one cell of a row that is certain.
    pub fn for_cell(&mut self, standing: &Standing, output: &Output, content: Content) {
        let Some(formula) = output.formula.as_ref() else { return };
        let unfinished = matches!(content, Content::Estimated(figure) if !figure.is_within);
        if unfinished && formula.holds(&standing.guesses, self.knowns, standing.group) == Verdict::None {
            return self.more(standing);
        }
        let size = standing.guess(formula, self.knowns).abs();
        let room = self
            .options
            .tolerance
            .map_or(size * 1e-9, |tolerance| tolerance.amount.max(tolerance.share * size / (1.0 + tolerance.share)));
        self.smallest.resize(standing.states.len(), f64::INFINITY);
        let estimated: Vec<usize> =
            output.sums.iter().copied().filter(|&sum| self.sampling.is_estimated(sum)).collect();
        for &sum in &estimated {
            let allowed = room / (self.slope(standing, formula, sum) * estimated.len() as f64);
            if allowed > 0.0 {
                self.smallest[sum] = self.smallest[sum].min(allowed);
            }
        }
        if unfinished {
            self.narrow(standing, formula, &output.sums, room);
        }
    }

    /// Narrows a formula until its interval no longer holds `threshold`.
    pub fn separate(&mut self, standing: &Standing, formula: &Formula, sums: &[usize], threshold: f64) {
        let value = formula.smooth_bounds(&standing.guesses, self.knowns, standing.group);
        let (value, half_width) = (
            value.low.midpoint(value.high),
            formula.bounds(&standing.states, self.knowns, standing.group).width() / 2.0,
        );
        // An estimate may lie near the threshold by chance, so the aim closes in by steps.
        let step = (half_width / 3.0).min(0.1 * self.size(standing, formula, sums));
        self.narrow(standing, formula, sums, (0.85 * (value - threshold).abs()).max(step).min(ONWARD * half_width));
    }

    /// How large the sums are that go into a formula, in its own units.
    fn size(&self, standing: &Standing, formula: &Formula, sums: &[usize]) -> f64 {
        self.levers(standing, formula, sums)
            .iter()
            .map(|lever| lever.slope * standing.guesses[lever.sum].total.magnitude())
            .sum()
    }

    /// Sees to a group that HAVING has yet to decide on, or that would be a row if it existed.
    pub fn for_membership(&mut self, standing: &Standing, having: Option<&Output>) {
        if let Some((having, formula)) = having.and_then(|having| Some((having, having.formula.as_ref()?))) {
            for difference in formula.close_calls(&standing.states, self.knowns, standing.group) {
                self.separate(standing, &difference, &having.sums, 0.0);
            }
        }
        let undirected = self
            .open_series(standing, 0..standing.states.len())
            .iter()
            .all(|&(_, series)| self.aims[series] == Aim::Done);
        if undirected {
            self.more(standing);
        }
    }

    /// Sees to a group that has not been seen, and says whether it is as small as the listed ones' errors.
    ///
    /// A sum that no listed group has been allowed an error in gives no measure of smallness, so none is allowed.
    pub fn for_unseen(&mut self, standing: &Standing) -> bool {
        let open = self.open_series(standing, 0..standing.states.len());
        let allowance = |sum: usize| self.smallest.get(sum).copied().filter(|allowed| allowed.is_finite());
        let allowances: Option<Vec<f64>> = open.iter().map(|&(sum, _)| allowance(sum)).collect();
        let Some(allowances) = allowances.filter(|_| self.smallest.iter().any(|allowed| allowed.is_finite())) else {
            self.more(standing);
            return false;
        };
        let mut small = true;
        for ((sum, series), allowed) in open.into_iter().zip(allowances) {
            let size = standing.states[sum].total.magnitude();
            if size > allowed {
                small = false;
                self.ask(series, 0.9 * allowed);
            }
        }
        small
    }
}
