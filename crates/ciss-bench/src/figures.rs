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
        let blank = |x_label, scale, mark| DotChart { title: String::new(), x_label, scale, rows: Vec::new(), mark };

        let promised = results.benchmark.confidence.level();
        let model = blank("runs that hold the true value", Scale::Percent, Some(promised));
        let coverage = Figure {
            name: "coverage".into(),
            caption: "Each dot is one cell. The line is the level promised, and orange cells fail.".into(),
            svg: dots(results, &cells, &model, |cell| cell.coverage)?,
        };

        let decades = || cells.iter().map(|cell| cell.rows_read.max(1.0).log10());
        let least = decades().fold(f64::MAX, f64::min).floor() as i32;
        let most = decades().fold(0.0, f64::max).ceil() as i32;
        let rows_total = cells.first().map(|cell| cell.first.rows_total as f64);
        let model = blank("rows read at the stop", Scale::Decades(least, most.max(least + 1)), rows_total);
        let rows_read = Figure {
            name: "rows-read".into(),
            caption: "Each dot is one cell's median. The line is the whole table, and orange cells fail on coverage."
                .into(),
            svg: dots(results, &cells, &model, |cell| cell.rows_read.max(1.0))?,
        };

        let tolerance = cells.last().map(|cell| &cell.first.tolerance);
        let firsts: Vec<_> =
            cells.iter().map(|cell| cell.first).filter(|run| Some(&run.tolerance) == tolerance).collect();
        let by_query = firsts.chunk_by(|a, b| (a.ledger, a.correlation) == (b.ledger, b.correlation));
        let runs = by_query.map(|runs| side_by_side(results, runs)).collect::<Result<_>>()?;
        Ok(Self { coverage, rows_read, runs })
    }

    pub fn all(&self) -> impl Iterator<Item = &Figure> {
        [&self.coverage, &self.rows_read].into_iter().chain(&self.runs)
    }
}

/// A chart like `model` for each correlation, with a row for each method and a dot for each cell.
fn dots(results: &Results, cells: &[Cell<'_>], model: &DotChart, value: fn(&Cell<'_>) -> f64) -> Result<String> {
    let correlations = results.correlations();
    let methods = distinct(cells.iter().map(|cell| cell.first.method));
    let mut charts = Vec::new();
    for &correlation in &correlations {
        let row = |&method: &&'static str| {
            let own = cells.iter().filter(|cell| cell.first.method == method && cell.first.correlation == correlation);
            (method, own.map(|cell| (value(cell), cell.fails)).collect())
        };
        let title = if correlations.len() > 1 { format!("correlation: {correlation}") } else { String::new() };
        charts.push(DotChart { title, rows: methods.iter().map(row).collect(), ..model.clone() });
    }
    Ok(grid(&charts, 3, (400, 360))?)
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
    let panels: Vec<_> = runs.iter().enumerate().map(panel).collect();
    Ok(Figure { name, caption, svg: grid(&panels, 4, (330, 300))? })
}
