//! Answers and their explanations.

use ciss::{Answer, AnswerColumn, Cell, Explanation, Stop};

use super::layout::{columns, printable};
use super::numbers::{duration, grouped, percent};

/// An explanation shows this many of its answer's rows.
const EXPLAINED_ROWS: usize = 100;

/// A value, or an estimate with its margin. Amounts have commas between their thousands if `separators`.
pub fn cell(column: &AnswerColumn, row: usize, separators: bool) -> String {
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
    excerpt(answer, separators, usize::MAX, usize::MAX).0 + &footer(answer)
}

/// An answer's first rows under their headings, with long cells cut short; and what that leaves out, in words.
pub fn excerpt(answer: &Answer, separators: bool, most_rows: usize, most_letters: usize) -> (String, Option<String>) {
    let headings: Vec<_> =
        answer.columns.iter().map(|column| (column.name.as_str(), column.values.data_type().is_numeric())).collect();
    let row = |row| answer.columns.iter().map(|column| cell(column, row, separators)).collect();
    let mut rows: Vec<Vec<String>> = (0..answer.row_count().min(most_rows)).map(row).collect();
    let mut is_cut = false;
    for text in rows.iter_mut().flatten().filter(|text| text.len() > most_letters) {
        if let Some((end, _)) = text.char_indices().nth(most_letters) {
            text.replace_range(end.., "…");
            is_cut = true;
        }
    }
    let hidden = answer.row_count() - rows.len();
    let more = (hidden > 0).then(|| format!("and {} more rows", grouped(hidden)));
    let cut = is_cut.then(|| format!("cells are cut at {most_letters} letters"));
    (columns(&headings, &rows), more.into_iter().chain(cut).reduce(|more, cut| format!("{more}; {cut}")))
}

/// How far to trust an answer and what it took, with a line for each warning.
pub fn footer(answer: &Answer) -> String {
    let trust =
        if answer.stop == Some(Stop::Exact) { "exact".to_owned() } else { format!("{} confidence", answer.confidence) };
    let why = answer
        .reason_for_exact
        .as_ref()
        .map_or(String::new(), |reason| format!("; not estimated, because {}", printable(reason)));
    let mut text = format!("{trust}, {}, {}{why}\n", share_read(answer), duration(answer.elapsed));
    answer.warnings().iter().for_each(|warning| text += &format!("note: {}\n", printable(warning)));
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
        let headings = ["from", "to", "rows", "rate", "hit rate", "variance", "blocks read", "skipped"]
            .map(|heading| (heading, true));
        let row = |report: &ciss::StratumReport| {
            let figures = [
                grouped(report.stratum.rows),
                if report.settled { "settled".to_owned() } else { percent(report.rate) },
                match (report.hit_rate, report.hit_rate_deviation) {
                    (Some(rate), Some(deviation)) => format!("{rate:.3} ± {deviation:.3}"),
                    (rate, _) => rate.map_or_else(String::new, |rate| format!("{rate:.3}")),
                },
                report.variance.map_or_else(String::new, |variance| format!("{variance:.2e}")),
                grouped(report.blocks_read),
                grouped(report.blocks_skipped),
            ];
            stratum_ends(&report.stratum).into_iter().chain(figures).collect()
        };
        text += &(columns(&headings, &explanation.strata.iter().map(row).collect::<Vec<_>>()) + "\n");
    }
    let (rows, left_out) = excerpt(&explanation.answer, true, EXPLAINED_ROWS, usize::MAX);
    text + &rows + &left_out.map_or_else(String::new, |left_out| left_out + "\n") + &footer(&explanation.answer)
}
