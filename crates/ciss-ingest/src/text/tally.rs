//! Running sums of a file's data rows, and the points from which a total might count.

use super::totals::{Amount, Sums};

/// How many breaks a subtotal may reach back to.
const MAX_BREAKS: usize = 256;

pub(super) struct Tally {
    pub all: Sums,
    /// A careless `SUM` over the whole column counts earlier totals too.
    with_totals: Sums,
    /// The sums at the top of the file, and at each later header, blank row, heading or total.
    breaks: Vec<Sums>,
    /// For each subject column, its latest value and the sums just before the run of rows that have it.
    runs: Vec<(String, Sums)>,
}

impl Tally {
    pub fn new(amounts: usize, subjects: usize) -> Self {
        let zero = Sums { rows: 0, amounts: vec![Amount::default(); amounts] };
        let runs = vec![(String::new(), zero.clone()); subjects];
        Self { all: zero.clone(), with_totals: zero.clone(), breaks: vec![zero], runs }
    }

    pub fn add<'a>(&mut self, amounts: &[Option<Amount>], subjects: impl Iterator<Item = &'a str>) {
        for ((value, before), subject) in self.runs.iter_mut().zip(subjects).filter(|(run, subject)| run.0 != *subject)
        {
            subject.clone_into(value);
            before.rows = self.all.rows;
            before.amounts.clone_from(&self.all.amounts);
        }
        self.all.add(amounts);
        self.with_totals.add(amounts);
    }

    pub fn mark_break(&mut self) {
        if self.breaks.last().is_some_and(|last| last.rows < self.all.rows) {
            if self.breaks.len() == MAX_BREAKS {
                self.breaks.remove(MAX_BREAKS / 2);
            }
            self.breaks.push(self.all.clone());
        }
    }

    /// The sums since the last break, or of the whole file if no row has followed it.
    pub fn latest(&self) -> Sums {
        let last = self.breaks.last().filter(|last| last.rows < self.all.rows);
        self.all.since(last.unwrap_or(&self.breaks[0]))
    }

    /// Finds the rows above that `fits` accepts as the ones that `stated` totals, and closes that group.
    pub fn close(&mut self, stated: &[Option<Amount>], fits: impl Fn(&Sums) -> bool) -> Option<Sums> {
        let starts = self.breaks.iter().rev().chain(self.runs.iter().map(|(_, before)| before));
        let found = starts.map(|start| self.all.since(start)).find(|sums| sums.rows > 0 && fits(sums));
        let sums = found.or_else(|| (self.all.rows > 0 && fits(&self.with_totals)).then(|| self.all.clone()))?;
        self.breaks.retain(|start| start.rows <= self.all.rows - sums.rows);
        self.mark_break();
        self.with_totals.add(stated);
        self.with_totals.rows = self.all.rows;
        Some(sums)
    }
}
