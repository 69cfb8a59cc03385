//! Decides, in file order, whether each odd row is data, a total or a note.

use std::sync::Arc;

use super::{
    classify::{Held, RowKind},
    findings::Findings,
    layout::Layout,
    notes::Notes,
    pieces::Content,
    profile::Profile,
    rows::Row,
    tally::Tally,
    totals::{Amount, Label, Sums},
};
use crate::{
    DecimalMark, StatedTotal,
    error::{IngestError, Result},
    pipeline::in_order,
    value::number,
};

/// Which rows without a label may be totals. How often such rows add up shows what the file's habit is.
#[derive(Clone, Copy, PartialEq)]
enum Unlabelled {
    /// Any that totals several rows.
    Usual,
    /// The file has bare subtotals, so a group of one row has one too.
    EvenOfOneRow,
    /// The file leaves repeated fields blank, so a match is chance, except perhaps on this last line.
    OnlyOn(u64),
}

/// What became of the rows that have an amount, no label and few other fields.
#[derive(Default)]
struct Bare {
    totals: u64,
    /// One of them covers only a part of the file.
    has_subtotal: bool,
    /// Those that merely repeat the one row above them.
    echoes: u64,
    unmatched: u64,
    last_line: u64,
}

struct Review<'a> {
    layout: &'a Layout,
    findings: Findings,
    marks: &'a [DecimalMark],
    unlabelled: Unlabelled,
    bare: Bare,
    tally: Tally,
    notes: Notes,
    after_data: bool,
    /// A total that stands above all the data.
    top_total: Option<Held>,
    /// A row that is a wrong total if no more data follows, and the sums above it.
    last_doubt: Option<(Held, Sums)>,
}

/// Reads the file again, and returns `surveyed` with the odd rows that are data added and the others left out.
pub(super) fn review(content: &Content, layout: &Arc<Layout>, surveyed: &Findings) -> Result<Findings> {
    let mark = |profile: &Profile| match profile.numbers.marks.possible(2)[..] {
        [only] => Some(DecimalMark::ALL[only]),
        _ => layout.options.decimal_mark,
    };
    // Where only the total row shows the decimal mark, it decides.
    let shown = |&column: &usize| mark(&surveyed.profiles[column]).or(mark(&surveyed.odd_profiles[column]));
    let common = layout.amounts.iter().find_map(shown);
    let inherited = |column: usize| layout.intents[column].inherited.as_ref()?.decimal_mark;
    let guess = if content.separator() == Some(b';') { DecimalMark::Comma } else { DecimalMark::Point };
    let marks: Vec<_> = layout.amounts.iter().map(|c| shown(c).or(common).or(inherited(*c)).unwrap_or(guess)).collect();
    let run = |unlabelled| {
        let review = Review {
            layout,
            findings: surveyed.clone(),
            marks: &marks,
            unlabelled,
            bare: Bare::default(),
            tally: Tally::new(layout.amounts.len(), layout.subjects.len()),
            notes: Notes::default(),
            after_data: false,
            top_total: None,
            last_doubt: None,
        };
        review.run(content, layout.clone())
    };
    let (findings, bare) = run(Unlabelled::Usual)?;
    if bare.totals > 0 && bare.unmatched > bare.totals + bare.echoes {
        Ok(run(Unlabelled::OnlyOn(bare.last_line))?.0)
    } else if bare.echoes > 0 && bare.has_subtotal && bare.totals + bare.echoes > bare.unmatched {
        Ok(run(Unlabelled::EvenOfOneRow)?.0)
    } else {
        Ok(findings)
    }
}

impl Review<'_> {
    fn run(mut self, content: &Content, layout: Arc<Layout>) -> Result<(Findings, Bare)> {
        let classified = content.jobs(move |piece| {
            let kinds: Result<Vec<_>> =
                (0..piece.rows.len()).map(|index| layout.classify(&piece.rows, index)).collect();
            Ok((kinds?, piece.rows))
        });
        for piece in in_order(classified) {
            let (kinds, rows) = piece?;
            for (index, kind) in kinds.into_iter().enumerate() {
                match kind {
                    RowKind::Data => self.data(rows.row(index))?,
                    RowKind::Odd(shape) => self.odd(Held { rows: rows.clone(), index, shape })?,
                    RowKind::RepeatedHeader => self.end_table()?,
                    _ => self.gap()?,
                }
            }
        }
        self.end_table()?;
        if let Some(held) = self.top_total.take() {
            let (stated, all) = (self.amounts(held.row()), self.tally.all.clone());
            if all.fit(&stated, true) { self.leave_total(held.row(), &all) } else { self.wrong_total(held.row(), &all) }
        }
        Ok((self.findings, self.bare))
    }

    fn amounts(&self, row: Row<'_>) -> Vec<Option<Amount>> {
        let amount = |(&column, &mark)| Amount::of(&number::parse_cell(row.cell(column), row.is_native(column))?, mark);
        self.layout.amounts.iter().zip(self.marks).map(amount).collect()
    }

    fn data(&mut self, row: Row<'_>) -> Result<()> {
        self.settle_notes(true)?;
        self.tally.add(&self.amounts(row), self.layout.subjects.iter().map(|column| row.cell(*column)));
        (self.after_data, self.last_doubt) = (true, None);
        self.bare.has_subtotal |= self.bare.totals > 0;
        Ok(())
    }

    fn gap(&mut self) -> Result<()> {
        self.settle_notes(false)?;
        self.tally.mark_break();
        self.after_data = false;
        Ok(())
    }

    fn end_table(&mut self) -> Result<()> {
        if let Some((held, sums)) = self.last_doubt.take() {
            self.wrong_total(held.row(), &sums);
        }
        self.gap()
    }

    fn odd(&mut self, held: Held) -> Result<()> {
        let (row, shape) = (held.row(), held.shape);
        if shape.sparse {
            return self.notes.push(held).iter().try_for_each(|data| self.keep(data));
        }
        let named_total = matches!(shape.label, Some(Label::Plain | Label::Trailing));
        let lacks_fields = shape.lacks_some
            || shape.lacks_most
            || named_total && (self.layout.labels.len() <= 1 || is_unmistakable(row));
        let is_bare = shape.has_amount && shape.label.is_none() && shape.lacks_most;
        let stated = self.amounts(row);
        let mut may_be_total = shape.has_amount && lacks_fields;
        if may_be_total {
            // The less a row looks like a total, the more rows must add up to it before chance is ruled out.
            let fewest_rows = match (shape.label, self.unlabelled) {
                (Some(_), _) if named_total || shape.lacks_most => 1,
                (None, Unlabelled::OnlyOn(line)) => {
                    if line == row.line {
                        self.tally.all.rows
                    } else {
                        u64::MAX
                    }
                }
                (None, Unlabelled::EvenOfOneRow) if shape.lacks_most => 1,
                _ if shape.lacks_most => 2,
                _ => 5,
            };
            let fits = |sums: &Sums| sums.rows >= fewest_rows && sums.fit(&stated, fewest_rows == 1 && !is_bare);
            self.bare.last_line = row.line;
            if let Some(sums) = self.tally.close(&stated, fits) {
                self.bare.totals += u64::from(is_bare);
                self.bare.has_subtotal |= is_bare && sums.rows < self.tally.all.rows;
                self.last_doubt = None;
                self.leave_total(row, &sums);
                return self.gap();
            }
            if named_total && shape.lacks_most {
                if self.tally.all.rows == 0 && self.top_total.is_none() {
                    self.top_total = Some(held);
                } else {
                    self.wrong_total(row, &self.tally.latest());
                }
                return self.gap();
            }
        } else if shape.label.is_some() && self.tally.all.rows > 1 && self.tally.all.fit(&stated, false) {
            self.findings.doubt(row, "is the sum of the rows above, but has every field of a data row");
            may_be_total = true;
        }
        let above = self.tally.latest();
        self.data(row)?;
        self.keep(&held)?;
        if is_bare && above.rows == 1 && above.fit(&stated, false) {
            self.bare.echoes += 1;
            self.tally.mark_break();
        } else {
            self.bare.unmatched += u64::from(is_bare);
        }
        if is_bare && shape.nameless || shape.has_amount && shape.label.is_some() && shape.lacks_most {
            self.findings.doubt(row, "has an amount and little else, but is not a total of the rows above");
        }
        if may_be_total && shape.label.is_some_and(|l| l == Label::Plain || shape.lacks_most) {
            self.last_doubt = Some((held, above));
        }
        Ok(())
    }

    fn settle_notes(&mut self, before_data: bool) -> Result<()> {
        for (held, is_note) in self.notes.settle(self.layout, self.after_data, before_data) {
            if is_note {
                self.findings.leave_out(held.row(), "no amount, and most fields empty");
                self.tally.mark_break();
            } else {
                self.keep(&held)?;
            }
        }
        Ok(())
    }

    /// Counts an odd row as data, unless it has been cut short.
    fn keep(&mut self, held: &Held) -> Result<()> {
        let (row, layout) = (held.row(), self.layout);
        if held.shape.short {
            let ends_file = held.rows.unterminated && held.index + 1 == held.rows.len();
            if ends_file || layout.amounts.iter().any(|column| *column >= row.len() && layout.usual.contains(column)) {
                let (fields, columns, line) = (row.len(), layout.header.len().max(row.len() + 1), row.line);
                let problem = format!(
                    "the row stops after {fields} of {columns} fields, so it may be cut off or broken across lines; \
                     mend it, load it as it is with --keep-lines {line}, or leave it out with --skip-lines {line}"
                );
                return Err(IngestError::line(&layout.path, line, problem));
            }
            self.findings.doubt(row, "has fewer fields than the header");
        }
        self.findings.rows += 1;
        for (column, profile) in self.findings.profiles.iter_mut().enumerate() {
            profile.see(&[row], column, &layout.intents[column], &layout.options.null_words);
        }
        Ok(())
    }

    fn leave_total(&mut self, row: Row<'_>, sums: &Sums) {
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

    fn wrong_total(&mut self, row: Row<'_>, sums: &Sums) {
        let stated = self.amounts(row);
        let objection = match stated.iter().zip(&sums.amounts).find_map(|(stated, found)| Some(found.text((*stated)?)))
        {
            Some(found) if !sums.fit(&stated, true) => format!("its rows add up to {found}"),
            _ => "it also looks like a data row".to_owned(),
        };
        let (line, text) = (row.line, row.summary());
        let problem = format!(
            "{text:?} looks like a total, but {objection}; \
             leave it out with --skip-lines {line}, or load it as data with --keep-lines {line}"
        );
        self.findings.wrong_total.get_or_insert((line, problem));
    }
}

/// Whether the row has a label that, unlike "Total", could not be somebody's name.
fn is_unmistakable(row: Row<'_>) -> bool {
    row.filled().any(|(_, cell)| cell.len() > "totals".len() && Label::of(cell) == Some(Label::Plain))
}
