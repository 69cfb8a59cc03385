//! Answers and their explanations.

use ciss::{Answer, AnswerColumn, Cell, Explanation, Stop};

use super::layout::{columns, printable};
use super::numbers::{duration, grouped, percent};

/// An explanation shows this many of its answer's rows.
const EXPLAINED_ROWS: usize = 100;

/// The cells of an answer's first rows. Amounts have commas between their thousands if `separators`.
pub fn cells(answer: &Answer, separators: bool, most_rows: usize) -> Vec<Vec<String>> {
    let row = |row| answer.columns.iter().map(|column| cell(column, row, separators)).collect();
    (0..answer.row_count().min(most_rows)).map(row).collect()
}

/// A value, or an estimate with its margin.
fn cell(column: &AnswerColumn, row: usize, separators: bool) -> String {
    match column.cell(row) {
        Cell::Null => "NULL".to_owned(),
        _ if !column.items.is_empty() => {
            let items: Vec<String> = column.items.iter().map(|item| cell(item, row, separators)).collect();
            format!("[{}]", items.join(", "))
        }
        Cell::Exact(text) if separators && column.holds_amounts() => grouped(text),
        Cell::Exact(text) => text,
        Cell::Estimated { low, high, .. } => match (column.margin(row), low.zip(high)) {
            (Some(shown), _) => format!("{} ± {}", grouped(shown.estimate), grouped(shown.margin)),
            (None, Some((low, high))) => format!("{} to {}", grouped(low), grouped(high)),
            (None, None) => "unknown".to_owned(),
        },
    }
}

fn share_read(answer: &Answer) -> String {
    format!(
        "read {} of {} rows",
        percent(answer.rows_read as f64 / answer.rows_total.max(1) as f64),
        grouped(answer.rows_total)
    )
}

/// The rows, and under them how far to trust them and what they took.
pub fn answer(answer: &Answer, separators: bool) -> String {
    excerpt(answer, separators, usize::MAX, usize::MAX).table + &footer(answer)
}

/// A part of an answer's rows.
pub struct Excerpt {
    /// The rows under their headings.
    pub table: String,
    /// What that leaves out, in words.
    pub left_out: Option<String>,
}

/// An answer's first rows, with long cells cut short.
pub fn excerpt(answer: &Answer, separators: bool, most_rows: usize, most_letters: usize) -> Excerpt {
    let headings: Vec<_> =
        answer.columns.iter().map(|column| (column.name.as_str(), column.values.data_type().is_numeric())).collect();
    let mut rows = cells(answer, separators, most_rows);
    let mut is_cut = false;
    for text in rows.iter_mut().flatten().filter(|text| text.len() > most_letters) {
        if let Some((end, _)) = text.char_indices().nth(most_letters) {
            text.replace_range(end.., "…");
            is_cut = true;
        }
    }
    let mut omissions = Vec::new();
    let hidden = answer.row_count() - rows.len();
    if hidden > 0 {
        omissions.push(format!("and {} more rows", grouped(hidden)));
    }
    if is_cut {
        omissions.push(format!("cells are cut at {most_letters} letters"));
    }
    let left_out = if omissions.is_empty() { None } else { Some(omissions.join("; ")) };
    Excerpt { table: columns(&headings, &rows), left_out }
}

/// How far to trust an answer and what it took, with a line for each warning.
pub fn footer(answer: &Answer) -> String {
    let trust =
        if answer.stop == Some(Stop::Exact) { "exact".to_owned() } else { format!("{} confidence", answer.confidence) };
    let mut text = format!("{trust}, {}, {}", share_read(answer), duration(answer.elapsed));
    if let Some(reason) = &answer.reason_for_exact {
        text += &format!("; not estimated, because {}", printable(reason));
    }
    text.push('\n');
    for warning in answer.warnings() {
        text += &format!("note: {}\n", printable(&warning));
    }
    text
}

/// One line on a query that is still running: its first estimate.
pub fn live(answer: &Answer) -> String {
    let first = answer.columns.iter().find(|column| column.estimable && answer.row_count() > 0);
    let estimate =
        first.map_or_else(String::new, |column| format!("{} = {}, ", printable(&column.name), cell(column, 0, true)));
    format!("{estimate}{} (Ctrl-C keeps this)", share_read(answer))
}

/// The ends of a stratum.
pub fn stratum_ends(stratum: &ciss::StratumInfo) -> [String; 2] {
    [stratum.low, stratum.high].map(|end| end.map_or_else(|| "NULL".to_owned(), grouped))
}

/// Whether and why a query was sampled, each stratum's part, and the answer.
pub fn explanation(explanation: &Explanation) -> String {
    let mut text = match explanation.sampled {
        true => format!("Sampled in {} rounds, because {}.\n\n", explanation.rounds, explanation.reason),
        false => format!("Exact, because {}.\n\n", explanation.reason),
    };
    if !explanation.strata.is_empty() {
        let headings = ["from", "to", "rows", "rate", "hit rate", "variance", "blocks read", "skipped"];
        let rows: Vec<_> = explanation.strata.iter().map(stratum_row).collect();
        text += &columns(&headings.map(|heading| (heading, true)), &rows);
        text.push('\n');
    }
    let Excerpt { table, left_out } = excerpt(&explanation.answer, true, EXPLAINED_ROWS, usize::MAX);
    text += &table;
    if let Some(left_out) = left_out {
        text += &left_out;
        text.push('\n');
    }
    text + &footer(&explanation.answer)
}

fn stratum_row(report: &ciss::StratumReport) -> Vec<String> {
    let [low, high] = stratum_ends(&report.stratum);
    let rate = if report.settled { "settled".to_owned() } else { percent(report.rate) };
    let hit_rate = match (report.hit_rate, report.hit_rate_deviation) {
        (Some(rate), Some(deviation)) => format!("{rate:.3} ± {deviation:.3}"),
        (Some(rate), None) => format!("{rate:.3}"),
        (None, _) => String::new(),
    };
    let variance = report.variance.map_or_else(String::new, |variance| format!("{variance:.2e}"));
    let rows = grouped(report.stratum.rows);
    vec![low, high, rows, rate, hit_rate, variance, grouped(report.blocks_read), grouped(report.blocks_skipped)]
}
