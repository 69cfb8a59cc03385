//! The convergence benchmark: how often each method's interval holds the true value, and how much it reads.
//!
//! It goes through the `ciss` library's public interface, and loads every table afresh for each seed.
//!
//! ```no_run
//! let results = ciss_bench::Benchmark::default().run(&ciss::CancelToken::default(), &|stage| eprintln!("{stage}"))?;
//! results.write("report".as_ref())?;
//! # Ok::<(), ciss_bench::BenchError>(())
//! ```

#![forbid(unsafe_code)]

mod baselines;
mod cost;
mod figures;
mod own;
mod population;
mod report;
mod summary;
mod synthetic;
mod trials;

use std::path::{Path, PathBuf};

use ciss::{CancelToken, Confidence, Method, QueryOptions, Tolerance};
use ciss_synth::Shape;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal};

pub use self::cost::Cost;
pub use self::summary::{Cell, Overview};
pub use self::trials::Trial;

/// The most rows of a table whose coverage is measured, since its terms are held in memory.
pub const MAX_ROWS: u64 = 500_000_000;

/// Why the benchmark could not be run.
#[derive(Debug, thiserror::Error)]
pub enum BenchError {
    /// The settings or the query are unusable.
    #[error("{0}")]
    Invalid(String),
    /// A load or a query failed.
    #[error(transparent)]
    Database(#[from] ciss::Error),
    /// A plot could not be drawn.
    #[error(transparent)]
    Plot(#[from] ciss_plot::PlotError),
    /// A file could not be read or written.
    #[error("cannot use {path}: {source}")]
    File {
        /// The file.
        path: String,
        /// Why not.
        source: std::io::Error,
    },
}

type Result<T, E = BenchError> = std::result::Result<T, E>;

fn at(path: &Path) -> impl Fn(std::io::Error) -> BenchError {
    |source| BenchError::File { path: path.display().to_string(), source }
}

/// What the methods are tried on.
#[derive(Debug, Clone)]
pub enum Subject {
    /// Generated ledgers, with filters whose hits are spread evenly or gathered into blocks.
    Synthetic {
        /// One ledger is made in each shape.
        shapes: Vec<Shape>,
        /// The rows of those on which coverage is measured.
        rows: u64,
        /// The rows of those on which cost is measured, or 0 to leave that out.
        cost_rows: u64,
    },
    /// A user's query. The database is only read: the runs are on temporary copies.
    Own {
        /// The database's directory.
        database: PathBuf,
        /// One SUM or COUNT over one table.
        sql: String,
    },
}

/// The settings of a run. Equal settings give equal results.
#[derive(Debug, Clone)]
pub struct Benchmark {
    /// The tables and queries.
    pub subject: Subject,
    /// Each query is asked at each of these.
    pub tolerances: Vec<Tolerance>,
    /// The level that the intervals promise.
    pub confidence: Confidence,
    /// How many samples each table gets.
    pub seeds: u64,
}

impl Benchmark {
    /// The default rows of a ledger for coverage.
    pub const ROWS: u64 = 3_000_000;
    /// The default rows of a ledger for cost.
    pub const COST_ROWS: u64 = 100_000_000;
    /// The default number of seeds.
    pub const SEEDS: u64 = 40;
}

impl Default for Benchmark {
    fn default() -> Self {
        Self {
            subject: Subject::Synthetic { shapes: Shape::ALL.to_vec(), rows: Self::ROWS, cost_rows: Self::COST_ROWS },
            tolerances: [0.05, 0.01].into_iter().flat_map(Tolerance::relative).collect(),
            confidence: Confidence::default(),
            seeds: Self::SEEDS,
        }
    }
}

/// What a benchmark found.
#[derive(Debug)]
pub struct Results {
    /// Its settings.
    pub benchmark: Benchmark,
    /// Every run of every method.
    pub trials: Vec<Trial>,
    /// The rows that each query needs, by the certified method and by its yardsticks.
    pub costs: Vec<Cost>,
}

/// A benchmark under way.
struct Job<'a> {
    benchmark: &'a Benchmark,
    cancel: &'a CancelToken,
    progress: &'a (dyn Fn(&str) + Sync),
}

impl Job<'_> {
    fn begin(&self, stage: &str) -> Result<()> {
        (self.progress)(stage);
        if self.cancel.is_cancelled() { Err(ciss::Error::Cancelled.into()) } else { Ok(()) }
    }

    fn control(&self) -> ciss::Control {
        ciss::Control { cancel: self.cancel.clone(), progress: None }
    }

    fn options(&self, tolerance: Tolerance, method: Method) -> QueryOptions {
        let confidence = self.benchmark.confidence;
        QueryOptions { method, confidence, cancel: self.cancel.clone(), ..QueryOptions::within(tolerance) }
    }

    /// How many standard deviations a normal interval reaches on each side.
    fn z(&self) -> f64 {
        -Normal::standard().inverse_cdf((1.0 - self.benchmark.confidence.level()) / 2.0)
    }
}

impl Benchmark {
    /// Runs it, telling `progress` of each stage. Its tables go in the system's temporary directory.
    pub fn run(self, cancel: &CancelToken, progress: &(dyn Fn(&str) + Sync)) -> Result<Results> {
        if self.seeds == 0 || self.tolerances.is_empty() {
            return Err(BenchError::Invalid("a benchmark needs at least one seed and one tolerance".into()));
        }
        let job = Job { benchmark: &self, cancel, progress };
        let mut trials = Vec::new();
        let mut costs = Vec::new();
        match &self.subject {
            Subject::Synthetic { shapes, rows, cost_rows } => {
                let sizes_fit = (1_000..=MAX_ROWS).contains(rows) && !(1..1_000).contains(cost_rows);
                if shapes.is_empty() || !sizes_fit {
                    let needs = format!("a benchmark needs a shape, and ledgers of 1,000 to {MAX_ROWS} rows");
                    return Err(BenchError::Invalid(needs));
                }
                for &shape in shapes {
                    trials.extend(synthetic::trials(&job, shape, *rows)?);
                    if *cost_rows > 0 {
                        costs.extend(cost::of_ledger(&job, shape, *cost_rows)?);
                    }
                }
            }
            Subject::Own { database, sql } => (trials, costs) = own::measure(&job, database, sql)?,
        }
        Ok(Results { benchmark: self, trials, costs })
    }
}

impl Results {
    /// Writes `report.html`, `convergence.csv`, `cost.csv` and the report's plots into a directory that exists.
    pub fn write(&self, directory: &Path) -> Result<()> {
        let figures = figures::Figures::of(self)?;
        let write = |name: &str, text: &str| {
            let path = directory.join(name);
            std::fs::write(&path, text).map_err(at(&path))
        };
        write("report.html", &report::html(self, &figures))?;
        figures.all().try_for_each(|figure| write(&format!("{}.svg", figure.name), &figure.svg))?;
        write_csv(&directory.join("convergence.csv"), &self.trials)?;
        write_csv(&directory.join("cost.csv"), &self.costs)
    }
}

fn write_csv(path: &Path, rows: &[impl Serialize]) -> Result<()> {
    let write = || {
        let mut file = csv::Writer::from_path(path)?;
        rows.iter().try_for_each(|row| file.serialize(row))?;
        file.flush()
    };
    write().map_err(at(path))
}
