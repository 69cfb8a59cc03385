//! The convergence plot of a query's rounds.

use ciss_plot::{Chart, Convergence, Step};

use crate::{Answer, Cell, Error, Result};

/// The most cells of one answer that are plotted.
const MAX_PANELS: usize = 12;

/// An SVG document that plots estimates and bounds against blocks read, with one panel for each of the last answer's
/// first twelve sums, counts and averages. `truth`, if given, is drawn in the first.
///
/// ```
/// # use ciss_synth::{Ledger, Shape};
/// # let folder = tempfile::tempdir()?;
/// # let database = ciss::Database::open(folder.path())?;
/// # let ledger = Ledger { rows: 300_000, seed: 1, shape: Shape::LogNormal };
/// # database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &Default::default())?;
/// let sql = "SELECT SUM(amount) FROM ledger WHERE policy_id % 2 = 0 ERROR WITHIN 2%";
/// let rounds = database.rounds(sql, &Default::default())?.collect::<ciss::Result<Vec<_>>>()?;
/// assert!(ciss::convergence_svg(&rounds, None)?.starts_with("<svg"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn convergence_svg(rounds: &[Answer], truth: Option<f64>) -> Result<String> {
    let nothing = || Error::Invalid("there is nothing to plot: the answer has no sum, count or average".into());
    let last = rounds.last().ok_or_else(nothing)?;
    let cells = (0..last.row_count()).flat_map(|row| (0..last.columns.len()).map(move |column| (row, column)));
    let cells = cells.filter(|&(row, column)| last.columns[column].estimable && last.estimate(row, column).is_some());
    let mut panels: Vec<_> = cells.take(MAX_PANELS).map(|(row, column)| panel(rounds, last, row, column)).collect();
    let (first, others) = panels.split_first_mut().ok_or_else(nothing)?;
    first.truth = truth;
    for panel in others {
        panel.legend = false;
    }
    let svg = match &panels[..] {
        [only] => only.to_svg(),
        several => ciss_plot::grid(several, if several.len() > 4 { 3 } else { 2 }, (420, 280)),
    };
    svg.map_err(|error| Error::Internal(error.to_string()))
}

fn panel(rounds: &[Answer], last: &Answer, row: usize, column: usize) -> Convergence {
    // Rows come and change places between rounds, so a row is known by its keys, and among equals by its place.
    let group = keys(last, row);
    let place = (0..row).filter(|&earlier| keys(last, earlier) == group).count();
    let step = |answer: &Answer| {
        let row = (0..answer.row_count()).filter(|&row| keys(answer, row) == group).nth(place)?;
        let found = answer.estimate(row, column)?;
        Some(Step { read: answer.blocks_read, estimate: found.value, low: found.low, high: found.high })
    };
    let name = &last.columns[column].name;
    let title = match &group[..] {
        [] => format!("{name} ({}, {})", last.method, last.confidence),
        keys => format!("{}: {name}", keys.join(", ")),
    };
    Convergence::new(title, rounds.iter().filter_map(step).collect())
}

fn keys(answer: &Answer, row: usize) -> Vec<String> {
    let text = |cell| if let Cell::Exact(text) = cell { text } else { "NULL".to_owned() };
    answer.columns.iter().filter(|column| !column.estimable).map(|column| text(column.cell(row))).collect()
}
