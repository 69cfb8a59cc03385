//! Finds amounts that are sums of their neighbours, with no regard to what their rows are called.

use std::collections::HashMap;

use super::totals::is_distinctive;

/// One row's amount.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub line: u64,
    pub units: i128,
    pub suspicion: Suspicion,
}

/// What a row's other cells say about its being a total.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Suspicion {
    None,
    /// They leave it open.
    Open,
    /// It has a gap or a label.
    Marked,
}

impl Entry {
    pub fn may_be_total(&self) -> bool {
        self.suspicion != Suspicion::None
    }

    fn is_marked(&self) -> bool {
        self.suspicion == Suspicion::Marked
    }
}

/// Some rows taken as totals, and the rest.
pub(super) struct Split {
    pub total_lines: Vec<u64>,
    pub totals: Vec<i128>,
    pub totals_sum: i128,
    pub other_rows: usize,
    pub others_sum: i128,
}

/// The lines of the entries that equal the sum of at least `fewest_rows` others just before them.
pub(super) fn sums_of_earlier<'a>(entries: impl Iterator<Item = &'a Entry>, fewest_rows: usize) -> Vec<u64> {
    let mut rows_at_sum = HashMap::from([(0, 0)]);
    let mut sum = 0i128;
    let mut rows = 0;
    let mut lines = Vec::new();
    for entry in entries.filter(|entry| entry.units != 0) {
        let start = rows_at_sum.get(&sum.saturating_sub(entry.units));
        if entry.may_be_total() && start.is_some_and(|start| rows - start >= fewest_rows) {
            lines.push(entry.line);
        } else {
            sum = sum.saturating_add(entry.units);
            rows += 1;
            rows_at_sum.entry(sum).or_insert(rows);
        }
    }
    lines
}

/// The lines of the marked rows that are the sum of the rows up to the next one, if at least half of them are.
/// If most are, the others are totals that are wrong, and are listed too.
pub(super) fn heads_of_groups(entries: &[Entry]) -> Vec<u64> {
    let groups: Vec<&[Entry]> =
        entries.chunk_by(|_, next| !next.is_marked()).filter(|group| group[0].is_marked()).collect();
    let adds_up = |group: &&[Entry]| group[0].units != 0 && sum(&group[1..]) == group[0].units;
    let right: Vec<&[Entry]> = groups.iter().copied().filter(adds_up).collect();
    let of_several_rows = right.iter().filter(|group| group.len() > 2).count();
    // A group of one row proves nothing.
    if of_several_rows == 0 || right.len() * 2 < groups.len() {
        return Vec::new();
    }
    let listed = if of_several_rows > groups.len() - right.len() { groups } else { right };
    listed.iter().map(|group| group[0].line).collect()
}

fn sum(entries: &[Entry]) -> i128 {
    entries.iter().fold(0, |sum, entry| sum.saturating_add(entry.units))
}

/// The ways in which `entries` could hold totals: one at either end, several below or above their rows, or all the
/// marked rows.
pub(super) fn splits(entries: &[Entry], fewest_rows: usize) -> impl Iterator<Item = Split> {
    let alone = |entry: Option<&Entry>| Vec::from_iter(entry.filter(|e| e.may_be_total()).map(|entry| entry.line));
    let below = sums_of_earlier(entries.iter(), fewest_rows);
    let mut above = sums_of_earlier(entries.iter().rev(), fewest_rows);
    above.reverse();
    let marked = entries.iter().filter(|entry| entry.is_marked()).map(|entry| entry.line).collect();
    let choices = [alone(entries.last()), alone(entries.first()), below, above, marked];
    choices.into_iter().filter(|lines| !lines.is_empty()).map(|total_lines| {
        let (totals, others): (Vec<Entry>, Vec<Entry>) =
            entries.iter().partition(|entry| total_lines.binary_search(&entry.line).is_ok());
        Split {
            total_lines,
            totals: totals.iter().map(|total| total.units).collect(),
            totals_sum: sum(&totals),
            other_rows: others.len(),
            others_sum: sum(&others),
        }
    })
}

/// The ways to take some rows as totals that count all the others over again.
pub(super) fn doubling_splits(entries: &[Entry]) -> impl Iterator<Item = Split> {
    [2, 1].into_iter().flat_map(|rows| splits(entries, rows)).filter(|split| {
        let is_exact = split.total_lines.len() > 1 || split.totals_sum == split.others_sum;
        // As many totals as rows would be mere pairs, such as the two sides of a journal.
        let has_groups = split.total_lines.len() < split.other_rows;
        // Running totals, and subtotals of only some rows, count the rows unevenly.
        let ends_in_total =
            split.totals.last() == Some(&split.others_sum) && split.totals.iter().all(|&total| is_distinctive(total));
        (is_multiple(split.totals_sum, split.others_sum) && is_exact || ends_in_total) && has_groups
    })
}

/// Whether `sum` is `part` counted once or a few times, as it is when each level of totals is added in.
pub(super) fn is_multiple(sum: i128, part: i128) -> bool {
    part != 0 && (1..=4).any(|times| part.checked_mul(times) == Some(sum))
}
