//! Trials, gathered by cell and by method.

use statrs::distribution::{Binomial, DiscreteCDF};
use statrs::statistics::{Data, Median};

use crate::{Results, Trial};

/// A cell fails if a method that kept its promise would cover so seldom less often than this.
const SIGNIFICANCE: f64 = 0.01;

/// There are enough seeds if a method that misses this many times as often as it promises fails most of its cells.
const NOTICED_EXCESS: f64 = 4.0;
const MOST_ADVISED_SEEDS: u64 = 10_000;
const LEAST_RUNS_FOR_A_SHARE: usize = 100;

/// Whether so few covering runs are too far below the level promised to be chance.
fn fails(level: f64, runs: u64, covered: u64) -> bool {
    Binomial::new(level, runs).is_ok_and(|promised| promised.cdf(covered) < SIGNIFICANCE)
}

/// Whether a cell of so many runs tells a broken promise from chance.
fn are_enough(level: f64, runs: u64) -> bool {
    let poor_level = (1.0 - NOTICED_EXCESS * (1.0 - level)).max(level / 2.0);
    fails(level, runs, (poor_level * runs as f64).ceil() as u64)
}

/// All seeds of one method on one query at one tolerance.
#[derive(Debug, Clone)]
pub struct Cell<'a> {
    /// The first of its trials, which has its names.
    pub first: &'a Trial,
    /// The share of runs whose last interval held the true value.
    pub coverage: f64,
    /// Whether that is too far below the level promised to be chance.
    pub fails: bool,
    /// The median of the rows read.
    pub rows_read: f64,
    /// The share of runs that ended exact.
    pub exact: f64,
}

/// One method over all cells.
#[derive(Debug, Clone)]
pub struct Overview {
    /// The method or baseline.
    pub method: &'static str,
    /// Its coverage at each of [`Results::correlations`], over the runs that stopped on an estimate.
    pub coverage: Vec<Option<f64>>,
    /// How many runs each of those is of.
    pub estimated_runs: Vec<usize>,
    /// Its coverage in its worst cell.
    pub worst: f64,
    /// How many of its cells fail.
    pub failing_cells: usize,
    /// How many cells it has.
    pub cells: usize,
    /// The geometric mean, over cells, of the share of the table that it read.
    pub share_read: f64,
}

pub(crate) fn median(values: impl Iterator<Item = f64>) -> f64 {
    Data::new(values.collect::<Vec<_>>()).median()
}

pub(crate) fn geometric_mean(values: impl Iterator<Item = f64>) -> f64 {
    statrs::statistics::Statistics::geometric_mean(values)
}

/// Each value once, in order of first sight.
pub(crate) fn distinct<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for value in values {
        if !seen.contains(&value) {
            seen.push(value);
        }
    }
    seen
}

impl Results {
    /// The levels of correlation that were tried.
    pub fn correlations(&self) -> Vec<&'static str> {
        distinct(self.trials.iter().map(|trial| trial.correlation))
    }

    /// Every cell, by ledger, correlation, tolerance and method.
    pub fn cells(&self) -> Vec<Cell<'_>> {
        fn key(trial: &Trial) -> [&str; 4] {
            [trial.ledger, trial.correlation, &trial.tolerance, trial.method]
        }
        let cell = |first| {
            let runs: Vec<_> = self.trials.iter().filter(|trial| key(trial) == key(first)).collect();
            let covered = runs.iter().filter(|trial| trial.covered).count();
            Cell {
                first,
                coverage: covered as f64 / runs.len() as f64,
                fails: fails(self.benchmark.confidence.level(), runs.len() as u64, covered as u64),
                rows_read: median(runs.iter().map(|trial| trial.rows_read as f64)),
                exact: runs.iter().filter(|trial| trial.exact).count() as f64 / runs.len() as f64,
            }
        };
        self.trials.iter().filter(|trial| trial.seed == 1).map(cell).collect()
    }

    /// Says so if there are too few seeds for a cell that does not fail to mean much.
    pub fn caution(&self) -> Option<String> {
        let level = self.benchmark.confidence.level();
        let seeds = self.benchmark.seeds;
        // Runs come in whole numbers, so a few more seeds can be too few again.
        let too_few = (seeds..=MOST_ADVISED_SEEDS).rfind(|&more| !are_enough(level, more))?;
        let least_passing = (0..=seeds).find(|&covered| !fails(level, seeds, covered))?;
        Some(format!(
            "Too few seeds to clear a method: a cell passes with {least_passing} of {seeds} runs covering. Use more than {too_few}."
        ))
    }

    /// Each method's record.
    pub fn overview(&self) -> Vec<Overview> {
        let cells = self.cells();
        let correlations = self.correlations();
        let overview = |method| {
            let cells: Vec<_> = cells.iter().filter(|cell| cell.first.method == method).collect();
            let estimates = |&correlation: &&str| -> Vec<f64> {
                let runs =
                    self.trials.iter().filter(|trial| (trial.method, trial.correlation) == (method, correlation));
                runs.filter(|trial| !trial.exact).map(|trial| f64::from(trial.covered)).collect()
            };
            let covered: Vec<Vec<f64>> = correlations.iter().map(estimates).collect();
            let coverage = |runs: &Vec<f64>| (!runs.is_empty()).then(|| runs.iter().sum::<f64>() / runs.len() as f64);
            Overview {
                method,
                coverage: covered.iter().map(coverage).collect(),
                estimated_runs: covered.iter().map(Vec::len).collect(),
                worst: cells.iter().map(|cell| cell.coverage).fold(1.0, f64::min),
                failing_cells: cells.iter().filter(|cell| cell.fails).count(),
                cells: cells.len(),
                share_read: geometric_mean(
                    cells.iter().map(|cell| cell.rows_read.max(1.0) / cell.first.rows_total as f64),
                ),
            }
        };
        distinct(cells.iter().map(|cell| cell.first.method)).into_iter().map(overview).collect()
    }

    /// The overview as text: a row of headings, and a row for each method.
    pub fn overview_table(&self) -> Vec<Vec<String>> {
        let correlations = self.correlations();
        let coverages = correlations.iter().map(|correlation| match correlations.len() {
            1 => "coverage".to_owned(),
            _ => format!("coverage: {correlation}"),
        });
        let rest = ["worst cell", "failing cells", "table read"].map(String::from);
        let headings = ["method".to_owned()].into_iter().chain(coverages).chain(rest).collect();
        let row = |method: Overview| {
            let coverages =
                method.coverage.iter().zip(&method.estimated_runs).map(|(&share, &runs)| coverage_text(share, runs));
            let failing = format!("{} of {}", method.failing_cells, method.cells);
            let rest = [percent(method.worst), failing, percent(method.share_read)];
            [method.method.to_owned()].into_iter().chain(coverages).chain(rest).collect()
        };
        [headings].into_iter().chain(self.overview().into_iter().map(row)).collect()
    }
}

/// A share of few runs may be far off by chance, so it is shown as their count.
fn coverage_text(share: Option<f64>, runs: usize) -> String {
    match share {
        None => "all exact".into(),
        Some(share) if runs < LEAST_RUNS_FOR_A_SHARE => format!("{:.0} of {runs}", share * runs as f64),
        Some(share) => percent(share),
    }
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

#[cfg(test)]
mod tests {
    use super::coverage_text;

    #[test]
    fn a_share_of_few_runs_is_shown_as_a_count() {
        let shown =
            [(Some(0.0), 2), (Some(0.7), 10), (Some(0.97), 400)].map(|(share, runs)| coverage_text(share, runs));
        assert_eq!(shown, ["0 of 2", "7 of 10", "97.0%"]);
    }
}
