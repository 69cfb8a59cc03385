//! The top and foot of a table and the rows under a total, where balances and summaries stand under any name.

use crate::text::{
    doubts::{Cause, Doubt},
    header::Look,
    rows::Row,
    totals::CHANCE,
};

/// A row with an amount, which is in doubt unless a total counts it.
struct Suspect {
    rows_before: u64,
    size: u128,
    doubt: Doubt,
}

/// The rows that lack something, above the first row that has it and below the last.
#[derive(Default)]
struct Ends {
    top: Vec<Suspect>,
    foot: Vec<Suspect>,
    usual_rows: u64,
    /// Such rows stand between the others too, or are too many to be anything but data.
    are_ordinary: bool,
}

impl Ends {
    fn see(&mut self, lacks: bool, suspect: impl FnOnce() -> Option<Suspect>) {
        if !lacks {
            self.usual_rows += 1;
            self.are_ordinary |= !self.foot.is_empty();
        } else if !self.are_ordinary {
            let end = if self.usual_rows > 0 { &mut self.foot } else { &mut self.top };
            end.extend(suspect());
            self.are_ordinary = end.len() > CHANCE;
        }
    }

    fn into_suspects(self) -> impl Iterator<Item = Suspect> {
        let ends = if self.are_ordinary { [Vec::new(), Vec::new()] } else { [self.top, self.foot] };
        ends.into_iter().flatten()
    }
}

/// What a data row lacks.
#[derive(Clone, Copy, Default)]
pub(super) struct Lacks {
    pub date: bool,
    pub field: bool,
}

#[derive(Default)]
pub(super) struct Edges {
    has_dates: bool,
    undated: Ends,
    incomplete: Ends,
    largest_complete: u128,
    /// The rows since the latest total, unless they have shown that the data goes on.
    under_total: Option<Vec<Suspect>>,
    /// Those under earlier totals.
    uncounted: Vec<Suspect>,
}

impl Edges {
    pub fn new(has_dates: bool) -> Self {
        Self { has_dates, ..Self::default() }
    }

    /// Takes note of a data row whose largest amount has this `size`. One of size zero is never in doubt.
    pub fn see(&mut self, row: Row<'_>, lacks: Lacks, size: u128, rows_before: u64) {
        let suspect = |cause| (size > 0).then(|| Suspect { rows_before, size, doubt: Doubt::new(row, cause) });
        let has_name = || row.filled().any(|(_, cell)| Look::of(cell) == Look::Word);
        self.undated.see(lacks.date, || suspect(Cause::Undated));
        self.incomplete.see(lacks.field, || suspect(Cause::Outsize).filter(|_| has_name()));
        if !lacks.field {
            self.largest_complete = self.largest_complete.max(size);
        }
        let is_entry = self.has_dates && !lacks.field;
        if is_entry || self.rows_under_total() >= CHANCE {
            self.under_total = None;
        }
        if let Some(rows) = &mut self.under_total {
            rows.extend(suspect(Cause::UnderTotal));
        }
    }

    pub fn see_total(&mut self) {
        let under_previous = self.under_total.replace(Vec::new());
        self.uncounted.extend(under_previous.unwrap_or_default());
    }

    pub fn rows_under_total(&self) -> usize {
        self.under_total.as_ref().map_or(0, Vec::len)
    }

    /// A total that is wrong or skipped cannot tell which rows it counts, so it clears those since the last one.
    pub fn see_unchecked_total(&mut self) {
        self.under_total = None;
    }

    /// Clears the rows under a total that another sum counts, which are all but the first `rows_before`.
    pub fn count_from(&mut self, rows_before: u64) {
        if let Some(rows) = &mut self.under_total {
            keep_before(rows, rows_before);
        }
        keep_before(&mut self.uncounted, rows_before);
    }

    /// Clears every row that a total counts.
    pub fn vouch_from(&mut self, rows_before: u64) {
        self.count_from(rows_before);
        for ends in [&mut self.undated, &mut self.incomplete] {
            keep_before(&mut ends.top, rows_before);
            keep_before(&mut ends.foot, rows_before);
        }
    }

    pub fn into_doubts(self) -> impl Iterator<Item = Doubt> {
        let is_ledger = self.has_dates && self.incomplete.usual_rows >= 3;
        let outsize =
            self.incomplete.into_suspects().filter(move |row| is_ledger && row.size / 2 > self.largest_complete);
        let uncounted = self.uncounted.into_iter().chain(self.under_total.into_iter().flatten());
        uncounted.chain(self.undated.into_suspects()).chain(outsize).map(|row| row.doubt)
    }
}

fn keep_before(rows: &mut Vec<Suspect>, rows_before: u64) {
    rows.truncate(rows.partition_point(|row| row.rows_before < rows_before));
}
