//! Decides, in file order, whether each odd row is data, a total or a note, or must stop the load.

mod edges;
mod labelled;
mod unlabelled;

use std::{collections::HashMap, sync::Arc};

use ciss_threads::Pool;

use self::edges::{Edges, Lacks};
use super::{
    classify::{HeldRow, Pattern, RowKind},
    doubts::{Cause, Doubt, Doubts, Fit},
    findings::Findings,
    labels::Label,
    layout::Layout,
    notes::{Neighbour, Notes},
    pieces::Content,
    profile::Profile,
    rows::Row,
    running_sums::RunningSums,
    subtotals::Suspicion,
    totals::Amount,
};
use crate::{DecimalMark, LineRange, error::Result, pipeline::in_order};

/// The file is read again when its patterns of rows teach something new, at most this often.
const MAX_READINGS: usize = 4;

struct Review<'a> {
    layout: &'a Layout,
    findings: Findings,
    marks: &'a [DecimalMark],
    /// The fewest rows that a total of a pattern can cover, where that is not two.
    fewest_rows: &'a HashMap<Pattern, u64>,
    running: RunningSums,
    notes: Notes,
    doubts: Doubts,
    previous: Neighbour,
    /// The last line with a figure.
    last_line: u64,
    /// No complete row has followed the last total.
    after_total: bool,
    /// A total that stands above all the data.
    top_total: Option<HeldRow>,
    /// A first row with gaps, which is an opening balance if a row like it closes the account.
    opening: Option<HeldRow>,
    /// The rows that are in doubt unless a complete row follows them.
    foot: Vec<Doubt>,
    edges: Edges,
    totals_stand_above: bool,
    /// Rows with names like those of balances, which are in doubt if the file has a balance.
    named_balances: Vec<Doubt>,
    /// How many data rows there were after the last one with a gap.
    rows_at_last_gap: u64,
}

/// Reads the file again, and returns `surveyed` with the odd rows that are data added and the others left out.
pub(super) fn review(content: &Content, layout: &Arc<Layout>, surveyed: &Findings, pool: &Pool) -> Result<Findings> {
    let marks = likely_marks(layout, surveyed);
    let mut fewest_rows = HashMap::new();
    let mut readings = 0;
    loop {
        let review = Review {
            layout,
            findings: surveyed.clone(),
            marks: &marks,
            fewest_rows: &fewest_rows,
            running: RunningSums::new(layout.amounts.len(), layout.subjects.len()),
            notes: Notes::default(),
            doubts: Doubts::default(),
            previous: Neighbour::Edge,
            last_line: 0,
            after_total: false,
            top_total: None,
            opening: None,
            foot: Vec::new(),
            edges: Edges::new(!layout.dates.is_empty()),
            totals_stand_above: false,
            named_balances: Vec::new(),
            rows_at_last_gap: 0,
        };
        let (findings, doubts) = review.run(content, layout.clone(), pool)?;
        readings += 1;
        let is_new = |(pattern, rows): &(Pattern, u64)| fewest_rows.get(pattern).is_none_or(|known| known < rows);
        let lessons: Vec<_> = doubts.lessons().filter(is_new).collect();
        if lessons.is_empty() || readings == MAX_READINGS {
            return Ok(findings.stopping_at(doubts.verdict()));
        }
        fewest_rows.extend(lessons);
    }
}

/// The decimal mark of each amount column, as far as it can be told before the column is settled.
fn likely_marks(layout: &Layout, surveyed: &Findings) -> Vec<DecimalMark> {
    let mark = |profile: &Profile| match profile.numbers.possible_marks()[..] {
        [only] => Some(DecimalMark::ALL[only]),
        _ => layout.options.decimal_mark,
    };
    // Where only the total row shows the decimal mark, it decides.
    let shown = |&column: &usize| mark(&surveyed.profiles[column]).or(mark(&surveyed.odd_profiles[column]));
    let common = layout.amounts.iter().find_map(shown);
    let inherited = |column: usize| layout.intents[column].inherited.as_ref()?.decimal_mark;
    let likely = |column: &usize| shown(column).or(common).or(inherited(*column)).unwrap_or(layout.usual_mark());
    layout.amounts.iter().map(likely).collect()
}

impl Review<'_> {
    fn run(mut self, content: &Content, layout: Arc<Layout>, pool: &Pool) -> Result<(Findings, Doubts)> {
        let classified = content.jobs(move |rows| {
            let kinds: Result<Vec<_>> = rows.iter().map(|row| layout.classify(row)).collect();
            Ok((kinds?, rows))
        });
        for piece in in_order(pool, classified) {
            let (kinds, rows) = piece?;
            for (index, kind) in kinds.into_iter().enumerate() {
                match kind {
                    RowKind::Data => self.complete_row(rows.row(index))?,
                    RowKind::Odd(shape) => self.odd_row(HeldRow { rows: rows.clone(), index, shape })?,
                    RowKind::RepeatedHeader => self.end_table()?,
                    RowKind::Header | RowKind::Units => self.previous = Neighbour::Edge,
                    RowKind::Blank | RowKind::Title => self.gap()?,
                    RowKind::Skipped => self.skipped_row(rows.row(index))?,
                    RowKind::NamedAsSum => {
                        self.doubts.raise(Doubt::new(rows.row(index), Cause::NamedAsSum));
                        self.gap()?;
                    }
                }
            }
        }
        if let Some(held) = self.top_total.take() {
            self.check_top_total(held.row());
        }
        self.find_rows_counted_twice();
        self.end_table()?;
        if self.doubts.has_balance() {
            self.doubts.raise_all(self.named_balances.drain(..));
        }
        Ok((self.findings, self.doubts))
    }

    fn amounts(&self, row: Row<'_>) -> Vec<Option<Amount>> {
        self.layout
            .amounts
            .iter()
            .zip(self.marks)
            .map(|(&column, &mark)| self.layout.amount(row, column, mark))
            .collect()
    }

    fn is_kept(&self, row: Row<'_>) -> bool {
        LineRange::any_holds(&self.layout.options.keep_lines, row.line)
    }

    fn complete_row(&mut self, row: Row<'_>) -> Result<()> {
        self.after_total = false;
        self.foot.clear();
        let is_kept = self.is_kept(row);
        self.count_row(row, Lacks::default(), if is_kept { Suspicion::None } else { Suspicion::Open })
    }

    /// Skipping a total, as a message advises, does not clear the rows under it.
    fn skipped_row(&mut self, row: Row<'_>) -> Result<()> {
        let is_total = |label| !matches!(label, Label::Balance | Label::NamedBalance);
        if row.filled().filter_map(|(_, cell)| Label::of(cell)).any(is_total) {
            self.edges.see_unchecked_total();
            self.see_total();
        }
        if self.running.all.rows > 1 && self.running.all.fit(&self.amounts(row)) {
            self.edges.count_from(0);
        }
        self.gap()
    }

    fn see_total(&mut self) {
        self.totals_stand_above |= self.running.all.rows == 0;
        if !self.totals_stand_above {
            self.edges.see_total();
        }
    }

    fn count_row(&mut self, row: Row<'_>, lacks: Lacks, suspicion: Suspicion) -> Result<()> {
        self.settle_notes(Neighbour::Data)?;
        let amounts = self.amounts(row);
        let size = amounts.iter().flatten().map(|amount| amount.units.unsigned_abs()).max().unwrap_or(0);
        if size == 0 {
            self.running.mark_heading(row);
        }
        self.edges.see(row, lacks, if self.is_kept(row) { 0 } else { size }, self.running.all.rows);
        self.running.add(row, &self.layout.subjects, amounts, suspicion);
        self.previous = Neighbour::Data;
        self.last_line = row.line;
        Ok(())
    }

    fn gap(&mut self) -> Result<()> {
        self.settle_notes(Neighbour::Gap)?;
        self.running.mark_break();
        self.previous = Neighbour::Gap;
        Ok(())
    }

    fn end_table(&mut self) -> Result<()> {
        self.settle_notes(Neighbour::Edge)?;
        self.running.mark_break();
        self.previous = Neighbour::Edge;
        self.after_total = false;
        self.doubts.end_table(self.last_line);
        let edges = std::mem::replace(&mut self.edges, Edges::new(!self.layout.dates.is_empty()));
        self.doubts.raise_all(self.foot.drain(..));
        self.doubts.raise_all(edges.into_doubts());
        Ok(())
    }

    fn odd_row(&mut self, held: HeldRow) -> Result<()> {
        let row = held.row();
        let shape = held.shape;
        if shape.sparse {
            self.running.mark_heading(row);
            for data in self.notes.push(held) {
                self.keep(&data)?;
            }
            return Ok(());
        }
        if self.is_balance(shape) {
            self.doubts.raise(Doubt::new(row, Cause::Balance));
            return self.gap();
        }
        let label = self.total_label(&held);
        let stated = self.amounts(row);
        let covered = self.covered_rows(&held, label, &stated);
        match (label, covered) {
            (Some(_), Some(sums)) => {
                self.running.close(sums.rows);
                self.running.add_total(&stated);
                self.doubts.see(shape.pattern, Fit::Sum);
                self.edges.vouch_from(self.running.all.rows - sums.rows);
                self.doubts.confirm(self.running.all.rows - sums.rows);
                self.leave_total(row, &sums);
            }
            (None, Some(sums)) => self.propose_total(&held, &stated, &sums),
            (Some(label), None) if self.must_add_up(label, shape) => {
                if self.running.all.rows == 0 && self.top_total.is_none() {
                    self.top_total = Some(held);
                    self.see_total();
                    return self.gap();
                }
                self.edges.see_unchecked_total();
                self.wrong_total(row, &self.running.latest());
            }
            (_, None) => return self.incomplete_row(&held, &stated),
        }
        self.last_line = row.line;
        self.after_total = true;
        self.see_total();
        self.gap()
    }

    fn settle_notes(&mut self, next: Neighbour) -> Result<()> {
        for (held, is_note) in self.notes.settle(self.previous, next) {
            if is_note {
                self.findings.leave_out(held.row(), "no amount, and most fields empty");
                self.running.mark_break();
            } else {
                self.keep(&held)?;
            }
        }
        Ok(())
    }

    /// Counts an odd row as data, unless it has been cut short.
    fn keep(&mut self, held: &HeldRow) -> Result<()> {
        let row = held.row();
        let layout = self.layout;
        if held.shape.short {
            layout.check_short(row, held.rows.unterminated && held.index + 1 == held.rows.len())?;
            self.findings.warn(row, "has fewer fields than the header");
        }
        self.findings.rows += 1;
        for (column, profile) in self.findings.profiles.iter_mut().enumerate() {
            profile.see(&[row], column, &layout.intents[column], &layout.options.null_words);
        }
        Ok(())
    }
}
