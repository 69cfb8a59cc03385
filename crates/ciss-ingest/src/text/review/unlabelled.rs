//! Rows that are not called totals, but have gaps or add up as totals do.

use super::Review;
use crate::{
    error::Result,
    text::{
        classify::Held,
        doubts::{Candidate, Cause, Doubt},
        header::Look,
        rows::Row,
        subtotals::{self, Split},
        totals::{Amount, Sums, is_distinctive},
    },
};

impl Review<'_> {
    /// Leaves out a row that adds up, though only the rest of the file can show that it is a total.
    pub(super) fn propose_total(&mut self, held: &Held, sums: &Sums) {
        let row = held.row();
        let shape = held.shape;
        let is_own_word = |cell| Look::of(cell) == Look::Word && !self.tally.repeats(cell);
        let beyond_chance = sums.rows >= 4 || sums.amounts.iter().any(|sum| is_distinctive(sum.units));
        let stands_out =
            shape.lacks_most && !self.has_own_value(row) || shape.label.is_some() && self.layout.has_only_names();
        let closes_account = sums.rows == self.tally.all.rows && self.has_own_value(row);
        if let Some(opening) = self.opening.take_if(|first| closes_account && first.shape.pattern == shape.pattern) {
            self.doubts.raise(Doubt::new(opening.row(), Cause::Balance));
            self.doubts.raise(Doubt::new(row, Cause::Balance));
        }
        self.doubts.see_sum(shape.pattern);
        self.doubts.propose(Candidate {
            doubt: Doubt::new(row, Cause::AddsUp),
            pattern: shape.pattern,
            rows_before: self.tally.all.rows - sums.rows,
            has_own_label: row.filled().any(|(_, cell)| is_own_word(cell)),
            may_end_table: sums.rows > 1 && stands_out && (shape.nameless || shape.misplaced_word || beyond_chance),
        });
        self.tally.close(sums.rows);
        self.leave_total(row, sums);
    }

    /// Loads an odd row that is no total of the rows above, and notes whatever is doubtful about it.
    pub(super) fn incomplete_row(&mut self, held: &Held, stated: &[Option<Amount>]) -> Result<()> {
        let row = held.row();
        let shape = held.shape;
        let above = self.tally.latest();
        let miss = || Doubt::new(row, Cause::DoesNotAddUp(above.text_of(stated)));
        let has_amount = stated.iter().flatten().any(|amount| amount.units != 0);
        let is_echo = has_amount && self.tally.groups().any(|sums| sums.rows == 1 && sums.fit(stated));
        if is_echo {
            self.doubts.see_echo(shape.pattern);
        } else if has_amount {
            self.doubts.see_miss(shape.pattern, miss);
        }
        if shape.misplaced_word && shape.lacks_most && shape.has_number && !shape.short {
            self.doubts.raise(Doubt::new(row, Cause::Stray));
        } else if self.could_be_wrong_total(held, stated, &above) {
            self.foot = Some(miss());
        } else if self.after_total && shape.lacks_most && has_amount {
            self.foot.get_or_insert_with(|| Doubt::new(row, Cause::Stray));
        } else if shape.nameless && has_amount {
            self.findings.warn(row, "has an amount and nothing else, but is not a total of the rows above");
        }
        if self.tally.all.rows == 0 {
            self.opening = Some(held.clone());
        }
        self.count_row(row, shape.lacks_some || self.layout.has_only_names())?;
        if is_echo && above.rows == 1 {
            self.tally.mark_break();
        }
        self.keep(held)
    }

    /// Whether a row has little but an amount, and that is too large to be one more row's.
    fn could_be_wrong_total(&self, held: &Held, stated: &[Option<Amount>], above: &Sums) -> bool {
        let (shares, fewest_rows) = match (held.shape.nameless, self.layout.subjects.len()) {
            (true, 2..) => (0.5..f64::INFINITY, 2),
            (true, _) => (0.9..f64::INFINITY, 3),
            (false, _) if held.shape.lacks_most && !self.has_own_value(held.row()) => (0.9..1.1, 3),
            (false, _) => return false,
        };
        let share = |(stated, sum): (&Option<Amount>, &Amount)| Some((*stated)?.units as f64 / sum.units as f64);
        let is_near =
            |sums: &Sums| stated.iter().zip(&sums.amounts).find_map(share).is_some_and(|share| shares.contains(&share));
        [above, &self.tally.all].into_iter().any(|sums| sums.rows >= fewest_rows && is_near(sums))
    }

    /// Whether the row has a date or a code that the row above it does not have.
    fn has_own_value(&self, row: Row<'_>) -> bool {
        let mut subjects = self.layout.subjects.iter().map(|column| row.cell(*column));
        subjects.any(|cell| cell != "-" && Look::of(cell).is_value() && !self.tally.repeats(cell))
    }

    /// Totals above their rows, and those with nothing to lack, show in that they add up to all the other rows.
    pub(super) fn find_rows_counted_twice(&mut self) {
        let entries = self.tally.entries(self.tally.all.rows, 0);
        subtotals::heads_of_groups(&entries).into_iter().for_each(|line| self.doubts.raise(Doubt::subtotal(line)));
        let beyond_chance = |split: &Split| match self.layout.has_only_names() {
            true if split.total_lines.len() == 1 && split.other_rows >= 4 => true,
            true => split.other_rows >= 3 && is_distinctive(split.others_sum),
            false => split.other_rows >= 2,
        };
        let is_double = |split: &Split| subtotals::is_multiple(split.totals_sum, split.others_sum);
        let is_exact = |split: &Split| split.total_lines.len() > 1 || split.totals_sum == split.others_sum;
        let mut splits = subtotals::splits(&entries, 2);
        if let Some(split) = splits.find(|split| is_double(split) && is_exact(split) && beyond_chance(split)) {
            split.total_lines.into_iter().for_each(|line| self.doubts.raise(Doubt::subtotal(line)));
        }
    }
}
