//! Receipts and descriptions of tables.

use ciss::ingest::FileReport;
use ciss::{ColumnInfo, Compaction, Hint, MeasureTotal, Receipt, Speller, TableInfo};

use super::answers::stratum_ends;
use super::layout::{columns, lines};
use super::numbers::{bytes, grouped};
use super::totals::{state, total, totals};
use crate::numbers::counted;

fn layout(
    measures: &[MeasureTotal],
    cluster_by: &[String],
    indexes: &[String],
    seed: u64,
    spell: Speller,
) -> Vec<String> {
    let mut lines: Vec<_> =
        measures.iter().map(|measure| format!("Measure: {}, total {}", measure.column, total(measure))).collect();
    if lines.is_empty() {
        let option = spell(Hint::Option { name: "measure", value: None });
        lines.push(format!("Measure: none; a money column can be named with {option}"));
    }
    lines.push(format!("Clustered by: {}", order(cluster_by)));
    lines.extend(indexed(indexes));
    lines.push(format!("Seed: {seed}"));
    lines
}

fn indexed(indexes: &[String]) -> Option<String> {
    (!indexes.is_empty()).then(|| format!("Indexed: {}", indexes.join(", ")))
}

fn order(cluster_by: &[String]) -> String {
    if cluster_by.is_empty() { "nothing".to_owned() } else { cluster_by.join(", ") }
}

fn column_list(list: &[ColumnInfo]) -> String {
    let rows: Vec<_> =
        list.iter().map(|column| vec![column.name.clone(), column.type_name.clone(), column.format.clone()]).collect();
    columns(&[("column", false), ("type", false), ("read as", false)], &rows)
}

/// Some lines of a file that are not data, and why.
pub fn left_out(gap: &ciss::ingest::LeftOut) -> String {
    let place = if gap.line == gap.last_line {
        format!("line {}", gap.line)
    } else {
        format!("lines {}-{}", gap.line, gap.last_line)
    };
    format!("left out {place}: {}{}{}", gap.reason, if gap.text.is_empty() { "" } else { ": " }, gap.text)
}

fn file(file: &FileReport) -> Vec<String> {
    let mut lines = vec![format!("{}: {}, {}", file.path, counted(file.rows, "row"), file.read_as)];
    for gap in &file.left_out {
        lines.push(format!("  {}", left_out(gap)));
    }
    for total in &file.totals {
        let verdict = if total.stated == total.found {
            "matches".to_owned()
        } else {
            let how = if total.agrees { "differs by rounding" } else { "DIFFERS" };
            format!("{how} from {}, the sum of", total.found)
        };
        let rows = grouped(total.rows);
        lines.push(format!(
            "  the total of {} on line {}, {}, {verdict} its {rows} rows",
            total.column, total.line, total.stated
        ));
    }
    lines
}

/// What a load did.
pub fn receipt(receipt: &Receipt, spell: Speller) -> String {
    let rows = format!("{} into {}", counted(receipt.rows, "row"), receipt.table);
    let mut head = vec![match &receipt.commit {
        Some(commit) => format!("Loaded {rows} (version {})", commit.version),
        None => format!("Would load {rows}; nothing was changed"),
    }];
    head.extend(layout(&receipt.measures, &receipt.cluster_by, &receipt.indexes, receipt.seed, spell));
    if !receipt.removed.is_empty() {
        head.push(format!("Replaced: {}, {}", counted(receipt.rows_removed, "row"), totals(&receipt.removed)));
    }
    if let Some(previous) = &receipt.previous {
        head.push(state("Table before", previous.rows, &previous.totals));
        head.extend(receipt.commit.iter().map(|commit| state("Table now", commit.rows, &commit.totals)));
    }
    let notes =
        receipt.files.iter().flat_map(file).chain(receipt.warnings.iter().map(|warning| format!("warning: {warning}")));
    [lines(head), column_list(&receipt.columns), lines(notes)].join("\n")
}

/// A table's size, layout, columns and history.
pub fn table(info: &TableInfo, with_strata: bool, spell: Speller) -> String {
    let size = format!(
        "{} rows, {}, {} strata, {} blocks",
        grouped(info.rows),
        bytes(info.bytes),
        info.strata.len(),
        grouped(info.blocks)
    );
    let head = [format!("{} (version {}): {size}, {}", info.name, info.version, counted(info.segments, "segment"))];
    let mut parts = vec![
        lines(head.into_iter().chain(layout(&info.measures, &info.cluster_by, &info.indexes, info.seed, spell))),
        column_list(&info.columns),
    ];
    if with_strata {
        let row = |stratum: &ciss::StratumInfo| {
            let figures = [grouped(stratum.rows), grouped(stratum.blocks), grouped(format!("{:.2}", stratum.total))];
            stratum_ends(stratum).into_iter().chain(figures).collect()
        };
        parts.push(columns(
            &["from", "to", "rows", "blocks", "total"].map(|heading| (heading, true)),
            &info.strata.iter().map(row).collect::<Vec<_>>(),
        ));
    }
    parts.push(super::history::summary(info, spell));
    parts.join("\n")
}

/// What a compaction did; `for_queries` says whether it was to choose the order.
pub fn compaction(done: &Compaction, for_queries: bool, spell: Speller) -> String {
    let interleaved = if done.interleaved { " (interleaved)" } else { "" };
    let mut summary = vec![
        format!(
            "Compacted {} from {} segments to {} (version {})",
            done.table, done.segments_before, done.segments, done.commit.version
        ),
        format!("Clustered by: {}{interleaved}", order(&done.cluster_by)),
        format!("Seed: {}", done.seed),
    ];
    summary.extend(indexed(&done.indexes));
    if let Some(gain) = done.expected_gain {
        summary.push(format!("Expected gain: the queries asked so far should read {gain:.1} times fewer blocks"));
    } else if for_queries {
        summary.push("No filtered or grouped query has been recorded, so the order stays".to_owned());
    }
    for column in &done.proposed_indexes {
        let option = spell(Hint::Option { name: "index", value: Some(column) });
        summary.push(format!("Queries look up {column}; compact with `{option}` to speed them up"));
    }
    lines(summary)
}
