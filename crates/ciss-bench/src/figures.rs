//! The report's plots.

use ciss_plot::{Convergence, DotChart, Scale, grid};

use crate::summary::{Cell, distinct};
use crate::{Result, Results, Trial};

pub(crate) struct Figure {
    /// Its file's stem.
    pub name: String,
    pub caption: String,
    pub svg: String,
}

pub(crate) struct Figures {
    pub coverage: Figure,
    pub rows_read: Figure,
    /// For each query, the first seed's run of every method at the last tolerance.
    pub runs: Vec<Figure>,
}

impl Figures {
    pub fn of(results: &Results) -> Result<Self> {
        let cells = results.cells();
        let dots = |name: &str, caption: &str, model: DotChart, value: fn(&Cell<'_>) -> f64| -> Result<Figure> {
            let correlations = results.correlations();
            let chart = |&correlation: &&str| {
                let row = |method| {
                    let cells = cells
                        .iter()
                        .filter(|cell| (cell.first.method, cell.first.correlation) == (method, correlation));
                    (method, cells.map(|cell| (value(cell), cell.fails)).collect())
                };
                DotChart {
                    title: if correlations.len() > 1 { format!("correlation: {correlation}") } else { String::new() },
                    rows: distinct(cells.iter().map(|cell| cell.first.method)).into_iter().map(row).collect(),
                    ..model.clone()
                }
            };
            let svg = grid(&correlations.iter().map(chart).collect::<Vec<_>>(), 3, (400, 360))?;
            Ok(Figure { name: name.to_owned(), caption: caption.to_owned(), svg })
        };
        let blank = |x_label, scale, mark| DotChart { title: String::new(), x_label, scale, rows: Vec::new(), mark };
        let decades = || cells.iter().map(|cell| cell.rows_read.max(1.0).log10());
        let (least, most) = (decades().fold(f64::MAX, f64::min).floor(), decades().fold(0.0, f64::max).ceil());
        let rows_total = cells.first().map(|cell| cell.first.rows_total as f64);

        let tolerance = cells.last().map(|cell| &cell.first.tolerance);
        let firsts: Vec<_> =
            cells.iter().map(|cell| cell.first).filter(|run| Some(&run.tolerance) == tolerance).collect();
        Ok(Self {
            coverage: dots(
                "coverage",
                "Each dot is one cell. The line is the level promised, and orange cells fail.",
                blank("runs that hold the true value", Scale::Percent, Some(results.benchmark.confidence.level())),
                |cell| cell.coverage,
            )?,
            rows_read: dots(
                "rows-read",
                "Each dot is one cell's median. The line is the whole table, and orange cells fail on coverage.",
                blank(
                    "rows read at the stop",
                    Scale::Decades(least as i32, (most as i32).max(least as i32 + 1)),
                    rows_total,
                ),
                |cell| cell.rows_read.max(1.0),
            )?,
            runs: firsts
                .chunk_by(|a, b| (a.ledger, a.correlation) == (b.ledger, b.correlation))
                .map(|runs| side_by_side(results, runs))
                .collect::<Result<_>>()?,
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Figure> {
        [&self.coverage, &self.rows_read].into_iter().chain(&self.runs)
    }
}

/// One query's runs, on the same axes.
fn side_by_side(results: &Results, runs: &[&Trial]) -> Result<Figure> {
    let Trial { ledger, correlation, tolerance, truth, rows_total, .. } = runs[0];
    let allowed = results.benchmark.tolerances.last().map_or(0.0, |tolerance| tolerance.allowed_error(*truth));
    let panel = |(place, run): (usize, &&Trial)| {
        let verdict = match (run.exact, run.covered) {
            (true, true) => "ends exact".to_owned(),
            (_, true) => "holds".to_owned(),
            _ => format!("misses, off by {:.1}%", 100.0 * (run.estimate / truth - 1.0).abs()),
        };
        Convergence {
            truth: Some(*truth),
            x_label: "rows read",
            errors: Some(allowed..=1e3 * allowed),
            span: Some(rows_total / 1_000..*rows_total),
            legend: place == 0,
            ..Convergence::new(format!("{}: {verdict}", run.method), run.path.clone())
        }
    };
    let (name, caption) = match results.correlations().len() {
        1 => ("runs".to_owned(), format!("within {tolerance}")),
        _ => {
            (format!("runs-{ledger}-{correlation}"), format!("{ledger}, correlation {correlation}, within {tolerance}"))
        }
    };
    Ok(Figure { name, caption, svg: grid(&runs.iter().enumerate().map(panel).collect::<Vec<_>>(), 4, (330, 300))? })
}
