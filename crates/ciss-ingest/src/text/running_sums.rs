//! Running sums of a file's data rows, and the points from which a total might count.

use std::collections::VecDeque;

use super::{
    labels::is_total_of,
    rows::Row,
    subtotals::{Entry, Suspicion},
    totals::{Amount, Sums},
};

/// How many breaks and headings a subtotal may reach back to.
const MAX_BREAKS: usize = 256;
/// How many amounts of single rows are remembered.
const MAX_RECENT_AMOUNTS: usize = 1 << 16;

pub(super) struct RunningSums {
    pub all: Sums,
    /// A careless `SUM` over the whole column counts earlier totals too.
    pub with_totals: Sums,
    /// The data rows, and those that are left out only because they add up.
    pub with_candidates: Sums,
    /// The sums at the top of the file, and at each later header, blank row, heading or total.
    breaks: Vec<Sums>,
    /// For each subject column, its latest value and the sums just before the run of rows that have it.
    runs: Vec<(String, Sums)>,
    headings: VecDeque<String>,
    recent: VecDeque<RecentRow>,
}

struct RecentRow {
    line: u64,
    suspicion: Suspicion,
    amounts: Vec<Option<Amount>>,
}

impl RunningSums {
    pub fn new(amounts: usize, subjects: usize) -> Self {
        let zero = Sums { rows: 0, amounts: vec![Amount::default(); amounts] };
        Self {
            all: zero.clone(),
            with_totals: zero.clone(),
            with_candidates: zero.clone(),
            runs: vec![(String::new(), zero.clone()); subjects],
            breaks: vec![zero],
            headings: VecDeque::new(),
            recent: VecDeque::new(),
        }
    }

    pub fn add(&mut self, row: Row<'_>, subjects: &[usize], amounts: Vec<Option<Amount>>, suspicion: Suspicion) {
        for ((value, before), &column) in self.runs.iter_mut().zip(subjects) {
            if value != row.cell(column) {
                row.cell(column).clone_into(value);
                before.rows = self.all.rows;
                before.amounts.clone_from(&self.all.amounts);
            }
        }
        self.all.add(&amounts);
        self.with_totals.add(&amounts);
        self.with_candidates.add(&amounts);
        if self.recent.len() * amounts.len().max(1) >= MAX_RECENT_AMOUNTS {
            self.recent.pop_front();
        }
        self.recent.push_back(RecentRow { line: row.line, suspicion, amounts });
    }

    pub fn mark_break(&mut self) {
        if self.breaks.last().is_some_and(|last| last.rows < self.all.rows) {
            if self.breaks.len() == MAX_BREAKS {
                self.breaks.remove(MAX_BREAKS / 2);
            }
            self.breaks.push(self.all.clone());
        }
    }

    /// Notes a row that may name the group under it.
    pub fn mark_heading(&mut self, row: Row<'_>) {
        if self.headings.len() == MAX_BREAKS {
            self.headings.pop_front();
        }
        self.headings.extend(row.filled().next().map(|(_, name)| name.to_owned()));
    }

    /// Whether a label such as `Total Birch` names a heading or the latest row.
    pub fn has_group_for(&self, label: &str) -> bool {
        self.runs.iter().map(|(value, _)| value).chain(&self.headings).any(|name| is_total_of(label, name))
    }

    /// Whether one of the latest row's subjects is `cell`.
    pub fn repeats(&self, cell: &str) -> bool {
        self.runs.iter().any(|(value, _)| value == cell)
    }

    /// Whether one of the latest rows has these amounts.
    pub fn has_lately_seen(&self, stated: &[Option<Amount>]) -> bool {
        let units = |amount: &Option<Amount>| amount.map(|amount| amount.units);
        self.recent.iter().rev().take(MAX_BREAKS).any(|row| row.amounts.iter().map(units).eq(stated.iter().map(units)))
    }

    /// The sums since the last break, or of the whole file if no row has followed it.
    pub fn latest(&self) -> Sums {
        let last = self.breaks.last().filter(|last| last.rows < self.all.rows);
        self.all.since(last.unwrap_or(&self.breaks[0]))
    }

    /// The sums of each group of rows that ends here.
    pub fn groups(&self) -> impl Iterator<Item = Sums> {
        let starts = self.breaks.iter().rev().chain(self.runs.iter().map(|(_, before)| before));
        starts.map(|start| self.all.since(start)).filter(|sums| sums.rows > 0)
    }

    /// The sums of the last row, the last two, and so on.
    pub fn last_rows(&self) -> impl Iterator<Item = Sums> {
        self.recent.iter().rev().take(MAX_BREAKS).scan(self.all.since(&self.all), |sums, row| {
            sums.add(&row.amounts);
            Some(sums.clone())
        })
    }

    /// Ends the group of the last `rows` rows.
    pub fn close(&mut self, rows: u64) {
        self.breaks.retain(|start| start.rows <= self.all.rows - rows);
        self.mark_break();
    }

    pub fn add_total(&mut self, stated: &[Option<Amount>]) {
        self.with_totals.add(stated);
        self.with_totals.rows = self.all.rows;
    }

    /// One amount of each of the last `rows` rows, or of none if they are too many to remember.
    pub fn entries(&self, rows: u64, amount: usize) -> Vec<Entry> {
        let Some(first) = self.recent.len().checked_sub(rows as usize) else { return Vec::new() };
        let entry = |row: &RecentRow| {
            let units = row.amounts.get(amount).copied().flatten()?.units;
            Some(Entry { line: row.line, units, suspicion: row.suspicion })
        };
        self.recent.range(first..).filter_map(entry).collect()
    }
}
