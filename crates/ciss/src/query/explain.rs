//! How a query was answered.

use ciss_plan::rate;
use serde::Serialize;

use super::scanned::Scanned;
use super::{Rounds, Way};
use crate::{Answer, Database, Method, QueryOptions, Result, Stop, StratumInfo};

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
    /// What each stratum of the scanned table contributed. Empty if the query ran on DataFusion.
    pub strata: Vec<StratumReport>,
    /// The answer.
    pub answer: Answer,
}

/// One stratum's part in an answer. The posterior is that of the first estimated sum, over all groups.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct StratumReport {
    /// The stratum.
    #[serde(flatten)]
    pub stratum: StratumInfo,
    /// Whether stored statistics answered for it.
    pub settled: bool,
    /// The share of its rows that the layers read stand for.
    pub rate: f64,
    /// The posterior share of its measure that passes the filter, unless nothing of it is estimated.
    pub hit_rate: Option<f64>,
    /// The standard deviation of a model's belief in the hit rate. The certified method has none.
    pub hit_rate_deviation: Option<f64>,
    /// The predicted variance of its estimate.
    pub variance: Option<f64>,
    /// The blocks whose column data was touched.
    pub blocks_read: u64,
    /// The blocks that their statistics answered for.
    pub blocks_skipped: u64,
}

impl Database {
    /// Answers a statement, and says whether it was sampled and why, and what each stratum contributed.
    pub fn explain(&self, sql: &str, options: &QueryOptions) -> Result<Explanation> {
        let mut rounds = self.rounds(sql, options)?;
        let answer = rounds.advance(false)?;
        rounds.explain(answer)
    }
}

impl Rounds {
    /// Explains the answer that the latest round gave.
    pub fn explain(&self, answer: Answer) -> Result<Explanation> {
        let sampled = answer.stop != Some(Stop::Exact);
        let reason = match self.reason_for_exact() {
            _ if sampled => "it is made of sums, counts and averages, and an estimate is allowed",
            Some(reason) => reason,
            None if self.options.method != Method::Certified => "the model read every block that could add to it",
            None => "it could be sampled, but reading the rest was cheaper than a sample that met the tolerance",
        };
        let (rounds_read, strata) = match &self.way {
            Way::Scan(scanned, Some(modelled)) => {
                let mut reports = reports(scanned)?;
                modelled.describe(scanned, &mut reports);
                (modelled.rounds, reports)
            }
            Way::Scan(scanned, None) => {
                (scanned.sampled.as_ref().map_or(0, |(sampling, _)| sampling.rounds), reports(scanned)?)
            }
            Way::General(_) => (0, Vec::new()),
        };
        Ok(Explanation { sampled, reason: reason.to_owned(), rounds: rounds_read, strata, answer })
    }
}

fn reports(scanned: &Scanned) -> Result<Vec<StratumReport>> {
    let sampled = scanned.sampled.as_ref().filter(|_| !scanned.is_exact);
    let report = |(index, stratum): (usize, StratumInfo)| {
        let (settled, effort) = (scanned.settlement.covers(index), scanned.efforts[index]);
        let rate = sampled.map_or(f64::from(u8::from(!settled)), |(sampling, _)| rate(sampling.level(index)));
        let posterior = sampled.filter(|_| 0.0 < rate && rate < 1.0).and_then(|(sampling, judgement)| {
            let sum = sampling.first_sum()?;
            let series = judgement
                .standings
                .iter()
                .filter(|standing| standing.is_seen)
                .filter_map(|standing| sampling.series(standing.group, sum));
            let posteriors = series.filter_map(|series| Some(sampling.sampler.outlooks(series).nth(index)?.posterior));
            let (slope, squares) =
                posteriors.fold((0.0, 0.0), |all, one| (all.0 + one.slope, all.1 + one.unread_squares));
            let units = scanned.finish.units(sum);
            Some((slope * scanned.scan.control_units(sum) / units, squares / rate / (units * units)))
        });
        let (hit_rate, variance) = posterior.unzip();
        StratumReport {
            stratum,
            settled,
            rate,
            hit_rate,
            hit_rate_deviation: None,
            variance,
            blocks_read: effort.blocks_read,
            blocks_skipped: effort.blocks_skipped,
        }
    };
    Ok(StratumInfo::all_of(scanned.scan.table())?.into_iter().enumerate().map(report).collect())
}
