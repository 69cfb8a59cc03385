//! Rows that are not called totals, but have gaps or add up as totals do.

use super::{Review, edges::Lacks};
use crate::{
    error::Result,
    text::{
        classify::HeldRow,
        doubts::{Candidate, Cause, Doubt, Fit, NEVER_A_TOTAL},
        header::Look,
        labels::{Label, mentions_balance},
        rows::{Row, is_gap},
        subtotals::{self, Entry, Split, Suspicion, doubling_splits},
        totals::{Amount, Sums, is_distinctive},
    },
};

impl Review<'_> {
    /// Leaves out a row that adds up, though only the rest of the file can show that it is a total.
    pub(super) fn propose_total(&mut self, held: &HeldRow, stated: &[Option<Amount>], sums: &Sums) {
        let row = held.row();
        let shape = held.shape;
        let is_dated_entry = shape.is_slight() && !self.layout.dates.is_empty();
        let is_nobody = shape.nameless || shape.misplaced_word && !self.has_own_value(row);
        let says_total = shape.label.is_some_and(|label| label != Label::NamedBalance)
            && self.layout.has_only_names()
            && sums.amounts.iter().any(|sum| is_distinctive(sum.units));
        let closes_account = sums.rows == self.running.all.rows && self.has_own_value(row);
        let mut fit = self.fit(held, stated, sums.rows);
        if let Some(opening) = self.opening.take_if(|first| closes_account && first.shape.pattern == shape.pattern) {
            self.doubts.raise(Doubt::new(opening.row(), Cause::Balance));
            self.doubts.raise(Doubt::new(row, Cause::Balance));
            fit = Fit::Sum;
        }
        self.doubts.see(shape.pattern, fit);
        self.doubts.propose(Candidate {
            doubt: Doubt::new(row, Cause::AddsUp),
            pattern: shape.pattern,
            rows_before: self.running.all.rows - sums.rows,
            has_own_label: self.has_own_word(row) && !is_dated_entry,
            may_end_table: sums.rows > 1 && (is_nobody || says_total),
        });
        self.edges.count_from(self.running.all.rows - sums.rows);
        self.running.close(sums.rows);
        self.running.with_candidates.add(stated);
        self.leave_total(row, sums);
    }

    /// How much it tells that a row has the sum of the `rows` above it.
    fn fit(&self, held: &HeldRow, stated: &[Option<Amount>], rows: u64) -> Fit {
        let shape = held.shape;
        let is_dated_entry = !shape.lacks_some && !self.layout.dates.is_empty();
        let is_payee = shape.label == Some(Label::Leading) && is_dated_entry && !self.names_group(held.row());
        let is_slight = shape.is_slight() || is_payee;
        let is_named = self.has_own_word(held.row());
        if rows == 1 {
            return if is_slight && is_named { Fit::CommonEcho } else { Fit::Echo };
        }
        let is_round = !stated.iter().flatten().any(|amount| is_distinctive(amount.units));
        let is_common = is_slight && (is_named && is_round || self.running.has_lately_seen(stated));
        if is_common { Fit::CommonSum } else { Fit::Sum }
    }

    /// Loads an odd row that is no total of the rows above, and notes whatever is doubtful about it.
    pub(super) fn incomplete_row(&mut self, held: &HeldRow, stated: &[Option<Amount>]) -> Result<()> {
        let row = held.row();
        let shape = held.shape;
        let above = self.running.latest();
        let has_amount = has_amount(stated);
        // Equal amounts often follow each other, so only a row that stands alone can be echoed.
        let may_echo = above.rows == 1 || self.running.all.rows == self.rows_at_last_gap + 1;
        let is_echo = may_echo && self.running.groups().any(|sums| sums.rows == 1 && sums.fit(stated));
        if is_echo {
            self.doubts.see(shape.pattern, self.fit(held, stated, 1));
        } else if has_amount {
            self.doubts.see_miss(shape.pattern, || Doubt::new(row, Cause::AmongTotals(above.text_of(stated))));
        }
        self.note_doubts(held, stated, &above);
        if self.running.all.rows == 0 {
            self.opening = Some(held.clone());
        }
        let is_marked = shape.lacks_some || shape.label.is_some() || self.layout.has_only_names();
        let is_data = self.fewest_rows.get(&shape.pattern) == Some(&NEVER_A_TOTAL);
        let lacks = Lacks { date: shape.lacks_date, field: shape.lacks_some || shape.lacks_most };
        self.count_row(row, lacks, if is_marked && !is_data { Suspicion::Marked } else { Suspicion::None })?;
        self.rows_at_last_gap = self.running.all.rows;
        if is_echo && above.rows == 1 {
            self.running.mark_break();
        }
        self.keep(held)
    }

    /// Notes why a row that does not add up may still not be data.
    fn note_doubts(&mut self, held: &HeldRow, stated: &[Option<Amount>], above: &Sums) {
        let row = held.row();
        let shape = held.shape;
        let has_gap = shape.lacks_some || shape.lacks_most;
        if !has_gap {
            self.foot.clear();
        }
        let hints_at_balance = has_gap && row.filled().any(|(_, cell)| mentions_balance(cell));
        let is_called_balance =
            shape.label == Some(Label::NamedBalance) && (has_gap || !self.layout.has_balance_category);
        if shape.misplaced_word && shape.lacks_most && shape.has_number && !shape.short {
            self.doubts.raise(Doubt::new(row, Cause::Stray));
        } else if self.could_be_wrong_total(held, stated, above) {
            self.edges.see_unchecked_total();
            let doubt = Doubt::new(row, Cause::DoesNotAddUp(above.text_of(stated)));
            if shape.label.is_some() && has_gap { self.doubts.raise(doubt) } else { self.foot.push(doubt) }
        } else if is_called_balance || hints_at_balance && has_amount(stated) {
            let doubt = Doubt::new(row, Cause::Balance);
            if shape.label.is_some() {
                self.named_balances.push(doubt.clone());
            }
            if self.running.all.rows == 0 { self.doubts.raise(doubt) } else { self.foot.push(doubt) }
        } else if self.after_total && has_gap && !shape.is_slight() && has_amount(stated) {
            // Tax under a subtotal is no entry, even if a later total counts it.
            self.foot.push(Doubt::new(row, Cause::Stray));
        } else if shape.nameless && has_amount(stated) {
            self.findings.warn(row, "has an amount and nothing else, but is not a total of the rows above");
        }
    }

    /// Whether a row has a label or little but an amount, and that is too large to be one more row's.
    fn could_be_wrong_total(&self, held: &HeldRow, stated: &[Option<Amount>], above: &Sums) -> bool {
        let (shares, fewest_rows) = match (held.shape.nameless, self.layout.subjects.len()) {
            // With only a date beside it, "Total" is as complete as a total can be.
            (false, ..=2) if held.shape.label == Some(Label::Plain) => (f64::NEG_INFINITY..f64::INFINITY, 2),
            (false, _) if held.shape.label.is_some() => (0.8..1.25, 2),
            (true, 2..) => (0.5..f64::INFINITY, 2),
            (true, _) => (0.9..f64::INFINITY, 3),
            (false, _) if held.shape.lacks_most && !self.has_own_value(held.row()) => (0.9..1.1, 3),
            (false, _) => return false,
        };
        let share = |(stated, sum): (&Option<Amount>, &Amount)| Some((*stated)?.units as f64 / sum.units as f64);
        let is_near =
            |sums: &Sums| stated.iter().zip(&sums.amounts).find_map(share).is_some_and(|share| shares.contains(&share));
        [above, &self.running.all].into_iter().any(|sums| sums.rows >= fewest_rows && is_near(sums))
    }

    /// Whether the row has a word that the row above it does not have.
    fn has_own_word(&self, row: Row<'_>) -> bool {
        let is_word = |cell: &str| Look::of(cell) == Look::Word && !is_gap(cell.as_bytes());
        row.filled().any(|(_, cell)| is_word(cell) && !self.running.repeats(cell))
    }

    /// Whether the row has a date or a code that the row above it does not have.
    fn has_own_value(&self, row: Row<'_>) -> bool {
        let mut subjects = self.layout.subjects.iter().map(|column| row.cell(*column));
        subjects.any(|cell| cell != "-" && Look::of(cell).is_value() && !self.running.repeats(cell))
    }

    /// Totals above their rows, and those with nothing to lack, show in that they add up to all the other rows.
    pub(super) fn find_rows_counted_twice(&mut self) {
        let entries = self.running.entries(self.running.all.rows, 0);
        self.doubts.raise_subtotals(subtotals::heads_of_groups(&entries));
        let has_only_names = self.layout.has_only_names();
        let if_marked = |entry: &Entry| match entry.suspicion {
            Suspicion::Open => Entry { suspicion: Suspicion::None, ..*entry },
            _ => *entry,
        };
        let marked: Vec<Entry> = if has_only_names { Vec::new() } else { entries.iter().map(if_marked).collect() };
        // Complete rows take more to tell from chance.
        let beyond_chance = |split: &Split| {
            split.total_lines.len() == 1 && split.other_rows >= 4
                || split.other_rows >= 3
                    && split.totals.iter().chain([&split.others_sum]).any(|&sum| is_distinctive(sum))
        };
        let mut found = doubling_splits(&marked).next();
        if found.is_none() && (has_only_names || self.layout.may_count_twice) {
            found = doubling_splits(&entries).find(beyond_chance);
        }
        if let Some(split) = found {
            // The rows under a total are judged once these are out of the way.
            self.edges.count_from(0);
            self.doubts.raise_subtotals(split.total_lines);
        }
    }
}

fn has_amount(stated: &[Option<Amount>]) -> bool {
    stated.iter().flatten().any(|amount| amount.units != 0)
}
