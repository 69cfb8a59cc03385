//! How a query was answered.

use ciss_exec::{Aggregate, Node};
use serde::Serialize;

use super::run::Run;
use super::{Rounds, StratumReport};
use crate::{Answer, Database, Parameters, QueryOptions, Result, Stop, StratumInfo};

/// An answer, and how it came about.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// Whether the answer rests on a sample.
    pub sampled: bool,
    /// Why it does or does not.
    pub reason: String,
    /// How many rounds were sampled.
    pub rounds: usize,
    /// How many native scans it has. DataFusion reads the tables of a query that has none.
    pub scans: usize,
    /// Whether DataFusion ran any of it, other than a small part that the scans depend on.
    pub on_datafusion: bool,
    /// What each stratum contributed to the first scan.
    pub strata: Vec<StratumReport>,
    /// The answer.
    pub answer: Answer,
}

impl Database {
    /// Answers a statement, and says whether it was sampled and why, and what each stratum contributed.
    pub fn explain(&self, sql: &str, options: &QueryOptions) -> Result<Explanation> {
        self.explain_with(sql, &Parameters::NONE, options)
    }

    /// The same, with values for its parameters.
    pub fn explain_with(&self, sql: &str, parameters: &Parameters, options: &QueryOptions) -> Result<Explanation> {
        self.rounds_with(sql, parameters, options)?.finish_explained()
    }
}

impl Rounds {
    /// Runs the remaining rounds, and explains the last answer.
    pub fn finish_explained(mut self) -> Result<Explanation> {
        let answer = self.advance(false)?;
        self.explain(answer)
    }

    /// Explains the answer that the latest round gave.
    pub fn explain(&self, answer: Answer) -> Result<Explanation> {
        let sampled = answer.stop != Some(Stop::Exact);
        let reason = match sampled {
            true => "its aggregates can be estimated, and an estimate is allowed",
            false => self.reason_for_exact(),
        };
        let run = &self.run;
        Ok(Explanation {
            sampled,
            reason: reason.to_owned(),
            rounds: run.model.as_ref().map_or(run.execution.rounds(), |model| model.rounds),
            scans: run.scans.len(),
            on_datafusion: run.remainder.is_err(),
            strata: reports(run)?,
            answer,
        })
    }
}

fn reports(run: &Run) -> Result<Vec<StratumReport>> {
    let Some(scan) = run.scans.first() else { return Ok(Vec::new()) };
    if run.model.is_none() && !run.execution.has_leaves() {
        return Ok(Vec::new());
    }
    let mut reports: Vec<StratumReport> =
        StratumInfo::all_of(scan.table())?.into_iter().map(StratumReport::blank).collect();
    if let Some(model) = &run.model {
        model.describe(&mut reports);
        return Ok(reports);
    }
    for (stratum, report) in reports.iter_mut().enumerate() {
        let progress = run.execution.progress(0, stratum);
        report.settled = progress.is_settled;
        report.rate = progress.rate;
        report.blocks_read = progress.effort.blocks_read;
        report.blocks_skipped = progress.effort.blocks_skipped;
        if let Some((sum, posterior)) = progress.posterior {
            let units = run.remainder.as_ref().ok().and_then(|remainder| units_of(remainder, sum)).unwrap_or(1.0);
            report.hit_rate = Some(posterior.slope * scan.control_units(sum) / units);
            report.variance = Some(posterior.unread_squares / progress.rate / (units * units));
        }
    }
    Ok(reports)
}

/// How many units of one of the first leaf's sums make one unit of value.
fn units_of(node: &Node, sum: usize) -> Option<f64> {
    match node {
        Node::Sums(sums) if sums.leaf == 0 => {
            let mut summed = sums.aggregates.iter().filter_map(Aggregate::as_summed);
            Some(summed.find(|aggregate| aggregate.total == sum)?.units())
        }
        other => other.inputs().iter().find_map(|input| units_of(input, sum)),
    }
}
