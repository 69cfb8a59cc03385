//! A query that runs on the scan: sampled while that pays, and then read to the end.

use std::sync::Arc;

use ciss_plan::LEVELS;
use ciss_scan::{Effort, Interrupt, Partial, Reading, Scan, ScanError, Settlement, Totals};
use ciss_sql::{Finish, Result, ScanPlan};

use super::judge::Judgement;
use super::sampling::Sampling;
use super::{Cells, table};
use crate::{Database, QueryOptions, Stop};

#[derive(Debug)]
pub(super) struct Scanned {
    pub scan: Arc<Scan>,
    pub finish: Finish,
    pub settlement: Settlement,
    /// What stored totals and finished rounds have given.
    pub totals: Totals,
    /// What each stratum has taken.
    pub efforts: Vec<Effort>,
    /// While there are estimates: the rounds, and what they come to.
    pub sampled: Option<(Sampling, Judgement)>,
    pub is_exact: bool,
    pub reason_for_exact: Option<&'static str>,
}

pub(super) enum Outcome {
    Narrowed,
    Stopped(Stop),
}

impl Scanned {
    pub fn new(database: &Database, plan: ScanPlan, options: &QueryOptions) -> Result<Self> {
        let scan = Arc::new(Scan::new(plan.request, plan.sources, database.0.settings.instructions)?);
        let mut reason_for_exact = match options.allows_estimates() {
            true => plan.finish.needs_exact_sums(),
            false => Some("no tolerance or time limit was given"),
        };
        let mut totals = Totals::new(&scan);
        let settlement = Settlement::new(&scan, reason_for_exact.is_none(), &mut totals)?;
        let strata = scan.table().strata().len();
        if (0..strata).all(|stratum| settlement.covers(stratum)) {
            reason_for_exact = Some("stored totals answer it");
        } else if database.0.settings.record_usage {
            database.0.usage.record(&scan);
        }
        let mut sampled = None;
        if reason_for_exact.is_none() {
            let sampling =
                Sampling::new(&scan, &settlement, &mut totals, options, database.0.store.storage().is_remote())?;
            sampled = sampling.map(|sampling| (sampling, Judgement::default()));
            reason_for_exact = sampled.is_none().then_some("it has too many groups for sampling to pay");
        }
        let efforts = vec![Effort::default(); strata];
        Ok(Self { scan, finish: plan.finish, settlement, totals, efforts, sampled, is_exact: false, reason_for_exact })
    }

    /// Reads one more round, or all the rest.
    pub fn step(&mut self, database: &Database, options: &QueryOptions, interrupt: &Interrupt) -> Result<Outcome> {
        let outcome = match self.read_on(database, options, interrupt) {
            Err(ScanError::Interrupted) if self.sampled.is_some() => {
                Outcome::Stopped(if options.cancel.is_cancelled() { Stop::Cancelled } else { Stop::TimeLimit })
            }
            Ok(()) if self.is_exact => return Ok(Outcome::Stopped(Stop::Exact)),
            outcome => outcome.map(|()| Outcome::Narrowed)?,
        };
        let Some((sampling, judgement)) = &mut self.sampled else { return Ok(outcome) };
        *judgement = Judgement::new(&self.scan, &self.finish, sampling, &self.totals, options)?;
        Ok(match outcome {
            Outcome::Narrowed if judgement.is_exact => Outcome::Stopped(Stop::Exact),
            Outcome::Narrowed if judgement.is_final => Outcome::Stopped(Stop::Tolerance),
            other => other,
        })
    }

    fn read_on(&mut self, database: &Database, options: &QueryOptions, interrupt: &Interrupt) -> Result<(), ScanError> {
        let (scan, workers, strata) = (&self.scan, &database.0.workers, self.efforts.len());
        let mut levels = vec![LEVELS; strata];
        let mut found: Vec<Partial> = Vec::new();
        if let Some((sampling, judgement)) = &mut self.sampled {
            levels = (0..strata).map(|stratum| sampling.level(stratum)).collect();
            // The first round is small, and without it there is hardly an answer, so only cancelling stops it.
            let interrupt =
                Interrupt { deadline: interrupt.deadline.filter(|_| sampling.rounds > 0), ..interrupt.clone() };
            if interrupt.is_due() {
                return Err(ScanError::Interrupted);
            }
            if let Some(round) = sampling.plan(scan, &self.settlement, &judgement.aims)? {
                workers.read(scan, round.readings.clone(), true, &interrupt, |partial| {
                    found.push(partial);
                    Ok(())
                })?;
                found.iter().for_each(|partial| self.efforts[partial.stratum] += partial.effort);
                if sampling.absorb(scan, &round, &found, &mut self.totals, options)? {
                    return Ok(());
                }
                round.steps.iter().for_each(|step| levels[step.stratum] = step.levels.start);
                self.reason_for_exact = Some("it has too many groups for sampling to pay");
            }
        }
        // If this is interrupted, the estimates still need the totals as they were.
        let mut totals = if self.sampled.is_some() {
            self.totals.clone()
        } else {
            std::mem::replace(&mut self.totals, Totals::new(scan))
        };
        found.iter().try_for_each(|partial| totals.add(partial))?;
        let mut readings = Vec::new();
        for stratum in (0..strata).filter(|&stratum| !self.settlement.covers(stratum)) {
            let mut reading = Reading { stratum, runs: Vec::new(), wanted: self.settlement.wanted(stratum) };
            scan.table().layers(stratum, 0..levels[stratum], &mut reading.runs, &mut [])?;
            readings.push(reading);
        }
        workers.read(scan, readings, false, interrupt, |partial| {
            self.efforts[partial.stratum] += partial.effort;
            totals.add(&partial)
        })?;
        (self.totals, self.is_exact) = (totals, true);
        Ok(())
    }

    pub fn effort(&self) -> Effort {
        let mut all = Effort::default();
        self.efforts.iter().for_each(|&effort| all += effort);
        all
    }

    /// The result as it stands.
    pub fn cells(&self, options: &QueryOptions) -> Result<Cells> {
        let judgement = self.sampled.as_ref().map(|(_, judgement)| judgement).filter(|_| !self.is_exact);
        table::build(&self.scan, &self.finish, &self.totals, judgement, options.max_rows)
    }
}
