//! Runs every method on a table, once for each seed.

use std::path::Path;
use std::thread;

use ciss::{Answer, Database, Method, Settings, Stop, Tolerance};
use ciss_plot::Step;
use serde::Serialize;

use crate::baselines::BASELINES;
use crate::{BenchError, Job, Result, at};

/// Each worker keeps a copy of the table on disk.
const MAX_WORKERS: u64 = 4;

/// One run of one method: a row of `convergence.csv`.
#[derive(Debug, Clone, Serialize)]
pub struct Trial {
    /// The ledger's shape, or `own`.
    pub ledger: &'static str,
    /// How alike the rows of a block are, or `own`.
    pub correlation: &'static str,
    /// The tolerance asked for.
    pub tolerance: String,
    /// A method or a baseline.
    pub method: &'static str,
    /// The seed of the sample.
    pub seed: u64,
    /// The true value.
    pub truth: f64,
    /// The last estimate.
    pub estimate: f64,
    /// Its lower bound.
    pub low: f64,
    /// Its upper bound.
    pub high: f64,
    /// Whether those hold the true value.
    pub covered: bool,
    /// Whether it read on to the exact answer.
    pub exact: bool,
    /// The rows read by then.
    pub rows_read: u64,
    /// The rows of the table.
    pub rows_total: u64,
    /// For the first seed, every interval on the way.
    #[serde(skip)]
    pub(crate) path: Vec<Step>,
}

/// A query, with what each row adds to it.
pub(crate) struct Question {
    pub ledger: &'static str,
    pub correlation: &'static str,
    pub sql: String,
    pub terms: Vec<f64>,
    pub truth: f64,
}

/// A database for one thread's own use.
pub(crate) fn open(folder: &Path) -> Result<Database> {
    Ok(Database::open_with(folder, Settings { threads: 1, record_usage: false, ..Settings::default() })?)
}

pub(crate) fn temporary_folder() -> Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("ciss-bench-").tempdir().map_err(at(&std::env::temp_dir()))
}

/// Whether two sums of the same terms differ by no more than rounding.
pub(crate) fn agree(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * a.abs().max(b.abs())
}

/// Asks every question of every method. `fill` puts the table, sampled by a seed, into an empty folder.
pub(crate) fn run(
    job: &Job<'_>,
    questions: &[Question],
    fill: impl Fn(&Path, u64) -> Result<Database> + Sync,
) -> Result<Vec<Trial>> {
    let seeds = job.benchmark.seeds;
    let workers = thread::available_parallelism().map_or(1, |cores| cores.get() as u64).min(MAX_WORKERS);
    let work = |worker: u64| {
        let mut trials = Vec::new();
        for seed in (1 + worker..=seeds).step_by(workers as usize) {
            job.begin(&format!("{} ledger: seed {seed} of {seeds}", questions[0].ledger))?;
            let folder = temporary_folder()?;
            let database = fill(folder.path(), seed)?;
            for question in questions {
                trials.extend(question.ask(job, &database, seed)?);
            }
        }
        Ok(trials)
    };
    let parts: Result<Vec<Vec<Trial>>> = thread::scope(|scope| {
        let threads: Vec<_> = (0..workers).map(|worker| scope.spawn(move || work(worker))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    let mut trials = parts?.concat();
    trials.sort_by_key(|trial| trial.seed);
    Ok(trials)
}

impl Question {
    fn ask(&self, job: &Job<'_>, database: &Database, seed: u64) -> Result<Vec<Trial>> {
        let baselines = BASELINES.map(|baseline| (baseline.name, baseline.path(&self.terms, job.z(), seed)));
        let mut trials = Vec::new();
        for &tolerance in &job.benchmark.tolerances {
            for method in Method::all() {
                let rounds = database.rounds(&self.sql, &job.options(tolerance, method))?;
                let answers = if seed == 1 { rounds.collect::<ciss::Result<_>>()? } else { vec![rounds.finish()?] };
                let exact = match answers.last().and_then(|answer| answer.stop) {
                    Some(Stop::Cancelled) => return Err(ciss::Error::Cancelled.into()),
                    stop => stop == Some(Stop::Exact),
                };
                let path = answers.iter().filter_map(step).collect();
                trials.push(self.trial(tolerance, method.name(), seed, path, exact)?);
            }
            for (name, path) in &baselines {
                let is_narrow = |step: &Step| {
                    let least_size = step.low.max(-step.high).max(0.0);
                    step.high - step.low < 2.0 * tolerance.allowed_error(least_size)
                };
                let end = path.iter().position(is_narrow).map_or(path.len(), |last| last + 1);
                trials.push(self.trial(tolerance, name, seed, path[..end].to_vec(), end == path.len())?);
            }
        }
        Ok(trials)
    }

    fn trial(
        &self,
        tolerance: Tolerance,
        method: &'static str,
        seed: u64,
        path: Vec<Step>,
        exact: bool,
    ) -> Result<Trial> {
        let &Step { read, estimate, low, high } =
            path.last().ok_or_else(|| BenchError::Invalid("no row matches, so there is nothing to estimate".into()))?;
        Ok(Trial {
            ledger: self.ledger,
            correlation: self.correlation,
            tolerance: tolerance.to_string(),
            method,
            seed,
            truth: self.truth,
            estimate,
            low,
            high,
            covered: agree(self.truth, self.truth.max(low).min(high)),
            exact,
            rows_read: read,
            rows_total: self.terms.len() as u64,
            path: if seed == 1 { path } else { Vec::new() },
        })
    }
}

fn step(answer: &Answer) -> Option<Step> {
    let found = answer.estimate(0, 0)?;
    Some(Step { read: answer.rows_read, estimate: found.value, low: found.low, high: found.high })
}
