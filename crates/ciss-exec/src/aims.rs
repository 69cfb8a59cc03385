//! From the width that a cell needs, or the question that it leaves open, to the aims of the next round.

use std::collections::HashMap;
use std::sync::Arc;

use ciss_sampler::certified::{Aim, Aims};

use crate::Tolerance;
use crate::value::{Call, Contest, Estimate, Form, Quantity, Samples, Target};

/// A target that the arithmetic says is narrow enough, in a cell that is not, is narrowed by this factor.
const ONWARD: f64 = 0.7;

pub(crate) struct Aimer<'a> {
    samples: Samples<'a>,
    tolerance: Option<Tolerance>,
    /// For each table.
    aims: Vec<Aims>,
    /// Sums and ratios of series that are too wide. Each gets bets of its own, unless its parts will do.
    fractions: Vec<(Target, f64)>,
    /// For each table and sum, the least half-width that a listed group is allowed. Kept only if a group is unseen.
    pub smallest: Option<HashMap<(usize, usize), f64>>,
    /// Series to look for rows of, if nothing else is asked.
    last_resorts: Vec<(usize, usize)>,
    /// The calls that have been answered, by address. Each is held, so that no address is used twice.
    gaps: HashMap<*const Quantity, Arc<Quantity>>,
    edges: HashMap<(*const Contest, usize), Arc<Contest>>,
}

/// One target's part in the width of a number.
struct Part {
    target: Target,
    slope: f64,
    half_width: f64,
    /// Its share of the room.
    weight: f64,
}

impl<'a> Aimer<'a> {
    pub fn new(samples: Samples<'a>, tolerance: Option<Tolerance>, is_hurried: bool) -> Self {
        let aims = samples.samplers.iter().map(|sampler| Aims {
            series: vec![Aim::Done; sampler.series_count()],
            quantiles: vec![Aim::Done; sampler.quantile_count()],
            fractions: Vec::new(),
            is_hurried,
        });
        Self {
            samples,
            tolerance,
            aims: aims.collect(),
            fractions: Vec::new(),
            smallest: None,
            last_resorts: Vec::new(),
            gaps: HashMap::new(),
            edges: HashMap::new(),
        }
    }

    /// The aims for each table.
    pub fn finish(mut self) -> Vec<Aims> {
        for (target, half_width) in std::mem::take(&mut self.fractions) {
            if let Form::Fraction(fraction) = &target.form
                && !self.parts_will_do(&target, half_width)
            {
                self.aims[target.table].fractions.push(((**fraction).clone(), half_width));
            }
        }
        if self.aims.iter().all(Aims::is_empty) {
            for (table, series) in std::mem::take(&mut self.last_resorts) {
                self.more(table, series);
            }
        }
        self.aims
    }

    /// Whether what is asked of a sum's series brings it to `half_width` by adding their intervals.
    fn parts_will_do(&self, target: &Target, half_width: f64) -> bool {
        let sampler = &self.samples.samplers[target.table];
        let aims = &self.aims[target.table].series;
        let mut is_narrowing = false;
        let mut reached = 0.0;
        for &(series, slope) in target.slopes(self.samples).terms() {
            let mut own = sampler.interval(series).width() / 2.0;
            if let Aim::HalfWidth(asked) = aims[series] {
                is_narrowing = true;
                own = own.min(asked);
            }
            reached += slope.abs() * own;
        }
        target.denominator().is_none() && is_narrowing && reached <= 1.001 * half_width
    }

    fn more(&mut self, table: usize, series: usize) {
        if !self.samples.samplers[table].is_exact(series) {
            self.aims[table].series[series] = Aim::More;
        }
    }

    /// Brings a target to `half_width`, or reads on if that is no width.
    fn ask(&mut self, target: &Target, half_width: f64) {
        let table = target.table;
        let is_width = half_width.is_normal() && half_width > 0.0;
        let aim = match target.form {
            Form::Quantile(quantile) => &mut self.aims[table].quantiles[quantile],
            _ if !is_width => return target.fraction().series().for_each(|series| self.more(table, series)),
            Form::Fraction(_) => return self.fractions.push((target.clone(), half_width)),
            Form::Series(series) => &mut self.aims[table].series[series],
        };
        *aim = match *aim {
            Aim::HalfWidth(other) if is_width => Aim::HalfWidth(other.min(half_width)),
            Aim::Done if is_width => Aim::HalfWidth(half_width),
            _ => Aim::More,
        };
    }

    /// Asks of a number's targets what brings it to within `room`.
    fn narrow(&mut self, quantity: &Quantity, mut room: f64) {
        let parts = self.parts(quantity);
        if room.is_nan() || parts.iter().any(|part| !part.slope.is_finite()) {
            for part in &parts {
                self.ask(&part.target, f64::NAN);
            }
            return;
        }
        let mut wanting: Vec<&Part> = parts.iter().filter(|part| part.weight > 0.0).collect();
        let mut weights: f64 = wanting.iter().map(|part| part.weight).sum();
        // A target that is already within its share leaves the rest of it to the others.
        while let Some(done) =
            wanting.iter().position(|part| part.slope * part.half_width <= room * part.weight / weights)
        {
            let part = wanting.swap_remove(done);
            room -= part.slope * part.half_width;
            weights = wanting.iter().map(|part| part.weight).sum();
        }
        if wanting.is_empty() {
            for part in &parts {
                self.ask(&part.target, ONWARD * part.half_width);
            }
        }
        for part in wanting {
            self.ask(&part.target, room * part.weight / weights / part.slope);
        }
    }

    fn parts(&self, quantity: &Quantity) -> Vec<Part> {
        let levers = quantity.levers(1.0);
        let is_single = levers.len() == 1;
        let parts = levers.into_iter().map(|lever| {
            let target = lever.target;
            let slope = lever.slope.abs();
            if let Form::Quantile(_) = target.form {
                // Its own size stands in for its difficulty.
                let size = slope * target.estimate(self.samples).abs().max(f64::MIN_POSITIVE);
                let half_width = target.interval(self.samples).width() / 2.0;
                return Part { target, slope, half_width, weight: if is_single { 1.0 } else { size.powf(2.0 / 3.0) } };
            }
            let sampler = &self.samples.samplers[target.table];
            let slopes = target.slopes(self.samples);
            let each = |of: &dyn Fn(usize) -> f64| -> f64 {
                slopes.terms().iter().map(|&(series, slope)| slope.abs() * of(series)).sum()
            };
            let width_by_series = each(&|series| sampler.interval(series).width());
            let half_width = target.interval(self.samples).width().min(width_by_series) / 2.0;
            // Rows cost (slope × difficulty / share)², whose sum is least with shares in this proportion.
            let weight =
                if is_single { 1.0 } else { (slope * each(&|series| sampler.difficulty(series))).powf(2.0 / 3.0) };
            Part { target, slope, half_width, weight }
        });
        parts.collect()
    }

    /// Sees to one cell of a row that is certain.
    pub fn for_cell(&mut self, estimate: &Estimate, is_within: bool) {
        let size = estimate.guess().abs();
        let room = self.tolerance.map_or(size * 1e-9, |tolerance| tolerance.room(size));
        self.note_room(&estimate.value, room);
        if is_within {
            return;
        }
        self.answer(&estimate.is_present.calls);
        self.answer(&estimate.value.calls);
        let is_too_wide = estimate.value.bounds.width() > 2.0 * room || room.is_nan();
        if estimate.is_present.is_likely && (is_too_wide || !estimate.is_present.is_open()) {
            self.narrow(&estimate.value, room);
        }
    }

    /// Notes how far off each of a listed cell's sums may be.
    fn note_room(&mut self, quantity: &Quantity, room: f64) {
        if self.smallest.is_none() {
            return;
        }
        let mut steepest: HashMap<(usize, usize), f64> = HashMap::new();
        for lever in quantity.levers(1.0) {
            let table = lever.target.table;
            for &(series, slope) in lever.target.slopes(self.samples).terms() {
                let known = steepest.entry((table, self.samples.samplers[table].sum_of(series))).or_default();
                *known = known.max((slope * lever.slope).abs());
            }
        }
        let sums = steepest.len() as f64;
        for ((table, sum), slope) in steepest {
            self.allow(table, sum, room / (slope * sums));
        }
    }

    /// Notes that a listed group may be this far off in a sum.
    pub fn allow(&mut self, table: usize, sum: usize, half_width: f64) {
        if let Some(smallest) = &mut self.smallest
            && half_width.is_normal()
        {
            let least = smallest.entry((table, sum)).or_insert(half_width);
            *least = least.min(half_width);
        }
    }

    /// Aims at the questions that leave one thing open. Rows are looked for only if no number could decide it.
    pub fn answer(&mut self, calls: &[Call]) {
        let has_numbers = calls.iter().any(|call| !matches!(call, Call::Find { .. }));
        for call in calls {
            match call {
                &Call::Find { table, series } if has_numbers => self.last_resorts.push((table, series)),
                &Call::Find { table, series } => self.more(table, series),
                Call::Separate(gap) => {
                    let is_new = self.gaps.insert(Arc::as_ptr(gap), gap.clone()).is_none();
                    if is_new {
                        self.separate(gap, 0.0);
                    }
                }
                Call::Edge(contest, places) => self.part_at(contest, *places),
            }
        }
    }

    /// Narrows a number until its interval no longer holds `threshold`.
    fn separate(&mut self, quantity: &Quantity, threshold: f64) {
        self.answer(&quantity.calls);
        let half_width = quantity.bounds.width() / 2.0;
        let sizes = quantity.levers(1.0).into_iter().map(|lever| {
            let sampler = &self.samples.samplers[lever.target.table];
            let slopes = lever.target.slopes(self.samples);
            let size: f64 = match lever.target.form {
                Form::Quantile(_) => lever.target.estimate(self.samples).abs(),
                _ => slopes.terms().iter().map(|&(series, slope)| (slope * sampler.estimate(series)).abs()).sum(),
            };
            lever.slope.abs() * size
        });
        // An estimate may lie near the threshold by chance, so the aim closes in by steps.
        let step = (half_width / 3.0).min(0.1 * sizes.sum::<f64>());
        let distance = (quantity.guess - threshold).abs();
        let room = if distance.is_nan() { distance } else { (0.85 * distance).max(step).min(ONWARD * half_width) };
        self.narrow(quantity, room);
    }

    /// Moves every entrant to one side of the edge after so many places.
    fn part_at(&mut self, contest: &Arc<Contest>, places: usize) {
        let is_answered = self.edges.insert((Arc::as_ptr(contest), places), contest.clone()).is_some();
        if is_answered {
            return;
        }

        let edge = contest.edge(places);
        for entrant in &contest.entrants {
            match edge {
                Some(edge) if entrant.range.low > edge => {}
                Some(edge) if entrant.position.bounds.contains(edge) && !entrant.position.levers(1.0).is_empty() => {
                    self.separate(&entrant.position, edge);
                }
                _ => self.answer(&entrant.doubts),
            }
        }
    }

    /// Sees to a group that has not been seen, and says whether it is as small as the listed ones' errors.
    ///
    /// A sum that no listed group has been allowed an error in gives no measure of smallness, so none is allowed.
    pub fn for_unseen(&mut self, calls: &[Call]) -> bool {
        let smallest = self.smallest.take().unwrap_or_default();
        let mut is_small = !smallest.is_empty();
        for call in calls {
            let &Call::Find { table, series } = call else { continue };
            let sampler = &self.samples.samplers[table];
            let allowed = smallest.get(&(table, sampler.sum_of(series))).copied().unwrap_or(0.0);
            if sampler.interval(series).magnitude() > allowed {
                is_small = false;
                self.ask(&Target { table, form: Form::Series(series) }, 0.9 * allowed);
            }
        }
        self.smallest = Some(smallest);
        is_small
    }
}
