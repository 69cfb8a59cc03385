//! A table's rows and sums, as receipts and the history give them.

use ciss::MeasureTotal;

use crate::numbers::counted;

pub(super) fn total(measure: &MeasureTotal) -> &str {
    measure.total.as_deref().unwrap_or("too wide to keep")
}

pub(super) fn totals(measures: &[MeasureTotal]) -> String {
    measures.iter().map(|measure| format!("{} {}", measure.column, total(measure))).collect::<Vec<_>>().join(", ")
}

pub(super) fn state(label: &str, rows: u64, measures: &[MeasureTotal]) -> String {
    let comma = if measures.is_empty() { "" } else { ", " };
    format!("{label}: {}{comma}{}", counted(rows, "row"), totals(measures))
}
