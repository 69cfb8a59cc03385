//! The bookkeeping between the scan's groups and the sampler's series.

use ciss_block_store::Moments;
use ciss_plan::{Interval, Term, Verdict};
use ciss_sampler::certified::{Aim, Pace, Sampler, Step};
use ciss_scan::{Partial, Prospects, Reading, Result, Scan, Settlement, Totals};
use ciss_sql::SumState;

use crate::QueryOptions;

/// Following one sum of one group through one stratum costs about as much as scanning this many rows.
const ROWS_PER_PART: u64 = 200;
/// This many such parts are always followed, and no more than this many.
const CHEAP_PARTS: usize = 1 << 12;
const MAX_PARTS: usize = 1 << 20;

/// One of the groups that are followed: the one at a place in the totals, or the phantom, which is all the rest.
pub(super) type Group = Option<usize>;

#[derive(Debug)]
pub(super) struct Sampling {
    pub sampler: Sampler,
    /// The place of each sum among a group's series, unless it needs no estimate.
    offsets: Vec<Option<usize>>,
    /// How many series each group has.
    width: usize,
    /// Whether the first group of series is the phantom's.
    pub has_phantom: bool,
    /// For each sum, the strata that stored totals leave open.
    open: Vec<Vec<usize>>,
    pub rounds: usize,
    /// The rows of the layers read.
    pub rows: u64,
}

/// A planned round.
pub(super) struct Round {
    pub steps: Vec<Step>,
    pub readings: Vec<Reading>,
    /// For each step, the sums of each measure.
    moments: Vec<Moments>,
}

fn pace(options: &QueryOptions, remote: bool) -> Pace {
    match Pace::default() {
        // A round trip costs more than rows do.
        pace if remote => Pace { first_rows: 2048.0, growth: 30.0, ..pace },
        // The round that the limit cuts short is lost, so rounds stay small, and each makes the most of itself.
        pace if options.time_limit.is_some() => Pace { growth: 4.0, interim_stake: 0.7, ..pace },
        pace => pace,
    }
}

impl Sampling {
    /// Starts following the groups that are known, unless there are too many.
    pub fn new(
        scan: &Scan,
        settlement: &Settlement,
        totals: &mut Totals,
        options: &QueryOptions,
        remote: bool,
    ) -> Result<Option<Self>> {
        let (prospects, sums, strata) =
            (Prospects::new(scan, settlement)?, &scan.request().sums, scan.table().strata());
        let estimated: Vec<usize> =
            (0..sums.len()).filter(|&sum| sums[sum].term != Term::Witness && !settlement.answers(sum)).collect();
        let alpha = (1.0 - options.confidence.level()) / (prospects.most_groups * estimated.len().max(1) as f64);
        let mut sampling = Self {
            sampler: Sampler::new(
                strata.iter().map(|stratum| stratum.rows).collect(),
                prospects.facts.clone(),
                alpha,
                pace(options, remote),
            ),
            offsets: (0..sums.len()).map(|sum| estimated.iter().position(|&other| other == sum)).collect(),
            width: estimated.len(),
            has_phantom: prospects.candidates.is_none(),
            open: (0..sums.len())
                .map(|sum| (0..strata.len()).filter(|&stratum| settlement.is_open(sum, stratum)).collect())
                .collect(),
            rounds: 0,
            rows: 0,
        };
        if !sampling.can_follow(scan, prospects.candidates.as_ref().map_or(totals.groups().len(), Vec::len), options) {
            return Ok(None);
        }
        prospects.candidates.iter().flatten().for_each(|&group| _ = totals.place(group));
        for group in sampling.groups(totals) {
            for &sum in &estimated {
                let known = group.map_or(0.0, |place| scan.term_sums(sum, &totals.at(place)[sum]).total);
                let candidate = group.filter(|_| !sampling.has_phantom).map(|place| totals.groups()[place]);
                sampling.sampler.track(sum, known, prospects.caps(sum, candidate));
            }
        }
        Ok(Some(sampling))
    }

    fn can_follow(&self, scan: &Scan, groups: usize, options: &QueryOptions) -> bool {
        let parts = groups * self.width.max(1) * scan.table().strata().len();
        let pays = parts <= CHEAP_PARTS || parts as u64 * ROWS_PER_PART <= scan.table().rows();
        parts <= MAX_PARTS && (pays || options.time_limit.is_some())
    }

    /// The groups, in the order of their series.
    pub fn groups(&self, totals: &Totals) -> impl Iterator<Item = Group> + use<> {
        self.has_phantom.then_some(None).into_iter().chain((0..totals.groups().len()).map(Some))
    }

    #[inline]
    pub fn series(&self, group: Group, sum: usize) -> Option<usize> {
        Some(group.map_or(0, |place| place + usize::from(self.has_phantom)) * self.width + self.offsets[sum]?)
    }

    pub fn series_count(&self, totals: &Totals) -> usize {
        (totals.groups().len() + usize::from(self.has_phantom)) * self.width
    }

    pub fn level(&self, stratum: usize) -> usize {
        self.sampler.level(stratum)
    }

    pub fn is_estimated(&self, sum: usize) -> bool {
        self.offsets[sum].is_some()
    }

    /// The first sum that is estimated.
    pub fn first_sum(&self) -> Option<usize> {
        self.offsets.iter().position(Option::is_some)
    }

    /// Whether every row that can add to a sum has been read.
    pub fn is_complete(&self, sum: usize) -> bool {
        self.open[sum].iter().all(|&stratum| self.level(stratum) == 0)
    }

    /// What is known of a sum, its estimate, and whether its tally is exact.
    pub fn state(
        &self,
        scan: &Scan,
        totals: &Totals,
        group: Group,
        sum: usize,
        complete: bool,
    ) -> (SumState, f64, bool) {
        let tally = group.map(|place| totals.at(place)[sum]).unwrap_or_default();
        let series = self.series(group, sum).filter(|&series| !self.sampler.is_exact(series));
        let all_counted = complete || (series.is_none() && scan.request().sums[sum].term == Term::One);
        let has_rows = if tally.count > 0 { Verdict::All } else { Verdict::of(!all_counted, true) };
        match series {
            Some(series) => {
                (SumState { total: self.sampler.interval(series), has_rows }, self.sampler.estimate(series), false)
            }
            None => {
                let total = scan.term_sums(sum, &tally).total;
                (
                    SumState { total: Interval::point(total).widen(total.abs() * 1e-15), has_rows },
                    total,
                    has_rows != Verdict::Some,
                )
            }
        }
    }

    /// The next round, or `None` if the rest should be read.
    pub fn plan(&mut self, scan: &Scan, settlement: &Settlement, aims: &[Aim]) -> Result<Option<Round>> {
        let Some(steps) = self.sampler.plan(aims) else { return Ok(None) };
        let measures = scan.table().layout().measures.len();
        let (mut readings, mut moments) =
            (Vec::with_capacity(steps.len()), vec![Moments::default(); steps.len() * measures]);
        for (index, Step { stratum, levels }) in steps.iter().enumerate() {
            let mut reading = Reading { stratum: *stratum, runs: Vec::new(), wanted: settlement.wanted(*stratum) };
            scan.table().layers(
                *stratum,
                levels.clone(),
                &mut reading.runs,
                &mut moments[index * measures..][..measures],
            )?;
            readings.push(reading);
        }
        Ok(Some(Round { steps, readings, moments }))
    }

    /// Books a whole round, unless it has found too many groups to follow.
    pub fn absorb(
        &mut self,
        scan: &Scan,
        round: &Round,
        found: &[Partial],
        totals: &mut Totals,
        options: &QueryOptions,
    ) -> Result<bool> {
        if self.has_phantom {
            let mut new: Vec<u32> = found
                .iter()
                .flat_map(Partial::groups)
                .map(|(group, _)| group)
                .filter(|&group| !totals.has(group))
                .collect();
            new.sort_unstable();
            new.dedup();
            if !self.can_follow(scan, totals.groups().len() + new.len(), options) {
                return Ok(false);
            }
            (0..new.len()).flat_map(|_| 0..self.width).for_each(|phantom| _ = self.sampler.fork(phantom));
        }
        let followed = totals.groups().len();
        for partial in found {
            totals.add(partial)?;
            for (group, tallies) in partial.groups() {
                let place = totals.place(group);
                if place >= followed && !self.has_phantom {
                    return Err(ciss_scan::ScanError::Internal(
                        "a group was found that the statistics rule out".into(),
                    ));
                }
                for (sum, tally) in tallies.iter().enumerate() {
                    if let Some(series) = self.series(Some(place), sum) {
                        self.sampler.record(series, partial.stratum, scan.term_sums(sum, tally));
                    }
                }
            }
        }
        let measures = scan.table().layout().measures.len();
        for (index, reading) in round.readings.iter().enumerate() {
            let (rows, moments) = (reading.rows() as u64, &round.moments[index * measures..][..measures]);
            self.rows += rows;
            for sum in (0..self.offsets.len()).filter(|&sum| self.offsets[sum].is_some()) {
                self.sampler.record_control(sum, reading.stratum, scan.control_sums(sum, rows, moments));
            }
        }
        self.sampler.close_round();
        self.rounds += 1;
        Ok(true)
    }
}
