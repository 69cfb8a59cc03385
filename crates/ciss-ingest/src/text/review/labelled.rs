//! Rows that are called totals: which rows they cover, and what to say if they do not add up.

use super::Review;
use crate::{
    StatedTotal,
    text::{
        classify::{HeldRow, RowShape},
        doubts::{Cause, Doubt},
        labels::Label,
        rows::Row,
        subtotals::{self, Entry, Split, Suspicion},
        totals::{Amount, Sums},
    },
};

/// Only so many wrong totals are searched for a cause, and listed.
const MAX_WRONG_TOTALS: usize = 20;

impl Review<'_> {
    /// Whether the row is called a balance, and if that could be somebody's name, lacks fields as one does.
    pub(super) fn is_balance(&self, shape: RowShape) -> bool {
        if !shape.has_number {
            return false;
        }
        match shape.label {
            Some(Label::NamedBalance) => shape.lacks_some || shape.lacks_most,
            label => label == Some(Label::Balance),
        }
    }

    /// Whether a row with this total's label cannot be data.
    pub(super) fn must_add_up(&self, label: Label, shape: RowShape) -> bool {
        label.is_plain() || shape.lacks_most || shape.lacks_date || self.layout.labels.len() <= 1
    }

    /// The row's label, if together with the fields that the row lacks it says that this is a total.
    pub(super) fn total_label(&self, held: &HeldRow) -> Option<Label> {
        let shape = held.shape;
        if !shape.has_number {
            return None;
        }
        let label = shape.label?;
        let names_group = || self.names_group(held.row());
        let lacks_fields = shape.lacks_some || shape.lacks_most || self.layout.labels.len() <= 1;
        match label {
            Label::Unmistakable => Some(label),
            Label::NamedBalance => None,
            Label::Named if names_group() => Some(Label::Plain),
            Label::Leading if lacks_fields && names_group() => Some(Label::Plain),
            Label::Leading => (shape.lacks_most || shape.lacks_date).then_some(label),
            _ => lacks_fields.then_some(label),
        }
    }

    /// Whether the row is called the total of a heading or of the latest row's group.
    pub(super) fn names_group(&self, row: Row<'_>) -> bool {
        row.filled().any(|(_, cell)| Label::of(cell).is_some() && self.running.has_group_for(cell))
    }

    /// The sums of the rows above that the row's amounts are a total of.
    pub(super) fn covered_rows(&self, held: &HeldRow, label: Option<Label>, stated: &[Option<Amount>]) -> Option<Sums> {
        if stated.iter().all(Option::is_none) {
            return None;
        }
        // A margin may stand between one total and the rows of the next.
        let under_total = self.edges.rows_under_total();
        let past_margin = || self.running.last_rows().nth(under_total.checked_sub(2)?).filter(|sums| sums.rows > 1);
        let groups = || self.running.groups().chain(held.shape.label.and_then(|_| past_margin()));
        if label.is_none() {
            let fewest_rows = self.fewest_rows.get(&held.shape.pattern).copied().unwrap_or(2);
            return groups().find(|sums| sums.rows >= fewest_rows && sums.fit(stated));
        }
        // A total with a name may begin at any row, such as that of a customer whose jobs follow.
        let is_named = held.shape.label.is_some_and(|label| !label.is_plain());
        let mut groups = groups().chain(self.running.last_rows().take_while(move |_| is_named));
        let fits = |sums: &Sums| sums.rows > 0 && self.disagreement(stated, sums).is_none();
        if let Some(sums) = groups.find(fits) {
            return Some(sums);
        }
        fits(&self.running.with_totals).then(|| self.running.all.clone())
    }

    /// The first of a row's main amounts that is not the sum of its column.
    fn disagreement(&self, stated: &[Option<Amount>], sums: &Sums) -> Option<usize> {
        let given = || stated.iter().enumerate().filter_map(|(index, amount)| Some((index, (*amount)?)));
        let rank = |index: usize| self.layout.rank(self.layout.amounts[index]);
        let top = given().map(|(index, _)| rank(index)).max()?;
        given().find(|&(index, amount)| rank(index) == top && !sums.agree(index, amount)).map(|(index, _)| index)
    }

    pub(super) fn check_top_total(&mut self, row: Row<'_>) {
        let stated = self.amounts(row);
        let all = self.running.all.clone();
        if stated.iter().any(Option::is_some) && self.disagreement(&stated, &all).is_none() {
            self.edges.vouch_from(0);
            self.leave_total(row, &all);
        } else {
            self.wrong_total(row, &all);
        }
    }

    pub(super) fn leave_total(&mut self, row: Row<'_>, sums: &Sums) {
        self.findings.leave_out(row, "total row");
        for (index, (stated, found)) in self.amounts(row).into_iter().zip(&sums.amounts).enumerate() {
            let Some(stated) = stated else { continue };
            let column = self.layout.amounts[index];
            let agrees = sums.agree(index, stated);
            if agrees {
                self.findings.proofs.push((column, self.marks[index]));
            }
            self.findings.totals.push(StatedTotal {
                line: row.line,
                column: self.layout.names[column].clone(),
                stated: stated.text(*found),
                found: found.text(stated),
                agrees,
                rows: sums.rows,
            });
        }
    }

    /// Leaving out a total would hide any subtotals that keep it from adding up, so those are looked for first.
    pub(super) fn wrong_total(&mut self, row: Row<'_>, sums: &Sums) {
        let stated = self.amounts(row);
        let Some((index, amount)) = self.disagreement(&stated, sums).and_then(|at| Some((at, stated[at]?))) else {
            return self.doubts.raise(Doubt::new(row, Cause::Stray));
        };
        // A careless sum of the whole column counts every row twice, and vouches for nothing.
        let is_careless = subtotals::is_multiple(amount.units, self.running.all.amounts[index].units);
        if !is_careless && self.disagreement(&stated, &self.running.with_candidates).is_none() {
            self.doubts.vouch_for_candidates();
        }
        if self.doubts.count() >= MAX_WRONG_TOTALS {
            return;
        }
        // The rows that a total has just vouched for hide no subtotal.
        if !self.after_total
            && let Some(split) = self.hidden_subtotals(sums.rows, index, amount)
        {
            return self.doubts.raise_subtotals(split.total_lines);
        }
        let found = sums.amounts[index];
        let cause = if sums.rows > 2 && subtotals::is_multiple(found.units, amount.units) {
            Cause::CountedTwice(found.text(amount))
        } else {
            Cause::DoesNotAddUp(found.text(amount))
        };
        self.doubts.raise(Doubt::new(row, cause));
    }

    /// Subtotals among the last `group_rows` rows, or else among all, without which the others add up to `stated`.
    fn hidden_subtotals(&self, group_rows: u64, index: usize, stated: Amount) -> Option<Split> {
        let any_row = |entry| Entry { suspicion: Suspicion::Open, ..entry };
        let explains = |split: &Split| {
            let repeats_rows = split.total_lines.len() > 1 || subtotals::is_multiple(split.totals_sum, stated.units);
            split.others_sum == stated.units && repeats_rows
        };
        for rows in [group_rows, self.running.all.rows] {
            let entries: Vec<Entry> = self.running.entries(rows, index).into_iter().map(any_row).collect();
            for fewest_rows in [2, 1] {
                if let Some(split) = subtotals::splits(&entries, fewest_rows).find(explains) {
                    return Some(split);
                }
            }
        }
        None
    }
}
