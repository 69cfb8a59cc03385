//! Decides, in file order, whether each odd row is data, a total or a note.

use std::sync::Arc;

use super::{
    layout::{Layout, RowKind, Shape},
    pieces::Content,
    profile::Profile,
    rows::{Row, Rows},
    survey::Findings,
    totals::{Amount, Label, Sums, Tally},
};
use crate::{
    DecimalMark, ReadOptions, StatedTotal,
    error::{IngestError, Result},
    pipeline::in_order,
    value::number,
};

/// A longer run of different rows without amounts is a part of the table, not a footnote.
const MAX_NOTES: usize = 30;
const MAX_TEMPLATE_ROWS: usize = 100_000;
const MAX_WARNINGS: usize = 10;

/// An odd row whose fate depends on the rows after it.
struct Held {
    rows: Arc<Rows>,
    index: usize,
    shape: Shape,
}

impl Held {
    fn row(&self) -> Row<'_> {
        self.rows.row(self.index)
    }
}

struct Review<'a> {
    path: &'a str,
    layout: &'a Layout,
    options: &'a ReadOptions,
    findings: &'a mut Findings,
    marks: Vec<DecimalMark>,
    tally: Tally,
    /// The latest run of rows without amounts, how many of them differ, and whether data came just before.
    notes: Vec<Held>,
    distinct_notes: usize,
    after_data: bool,
    /// A total that stands above all the data.
    top_total: Option<Held>,
    /// A row that would be a wrong total if no more data followed.
    last_doubt: Option<Held>,
}

/// Reads the file again, adding the odd rows that are data to `findings` and leaving out the others.
pub(super) fn review(
    content: &Content,
    layout: &Arc<Layout>,
    options: &ReadOptions,
    findings: &mut Findings,
) -> Result<()> {
    let mark = |profile: &Profile| match (options.decimal_mark, profile.numbers.marks.against(0)) {
        (Some(mark), _) => Some(mark),
        (None, Some(_)) => Some(DecimalMark::Comma),
        (None, None) => profile.numbers.marks.against(1).map(|_| DecimalMark::Point),
    };
    // Where only the total row shows the decimal mark, it decides.
    let marks = layout.amounts.iter().map(|&c| mark(&findings.profiles[c]).or(mark(&findings.odd_profiles[c])));
    let marks: Vec<_> = marks.collect();
    let common = marks.iter().flatten().next().copied().unwrap_or(DecimalMark::Point);
    let mut review = Review {
        path: &content.name,
        layout,
        options,
        marks: marks.iter().map(|mark| mark.unwrap_or(common)).collect(),
        findings,
        tally: Tally::new(layout.amounts.len()),
        notes: Vec::new(),
        distinct_notes: 0,
        after_data: false,
        top_total: None,
        last_doubt: None,
    };
    let shared = layout.clone();
    let classified = content.jobs(move |piece| {
        let kinds: Result<Vec<RowKind>> = piece.rows.iter().map(|row| shared.classify(row)).collect();
        Ok((kinds?, piece.rows))
    });
    for piece in in_order(classified) {
        let (kinds, rows) = piece?;
        for (index, kind) in kinds.into_iter().enumerate() {
            match kind {
                RowKind::Data => review.data(rows.row(index))?,
                RowKind::Odd(shape) => review.odd(Held { rows: rows.clone(), index, shape })?,
                RowKind::RepeatedHeader => review.end_table()?,
                _ => review.gap()?,
            }
        }
    }
    review.finish()
}

impl Review<'_> {
    fn amounts(&self, row: Row<'_>) -> Vec<Option<Amount>> {
        let amount = |(&column, &mark)| Amount::of(&number::parse_cell(row.cell(column), row.is_native(column))?, mark);
        self.layout.amounts.iter().zip(&self.marks).map(amount).collect()
    }

    fn data(&mut self, row: Row<'_>) -> Result<()> {
        self.settle_notes(true)?;
        self.tally.add(&self.amounts(row));
        (self.after_data, self.last_doubt) = (true, None);
        Ok(())
    }

    fn gap(&mut self) -> Result<()> {
        self.settle_notes(false)?;
        self.tally.mark_break();
        self.after_data = false;
        Ok(())
    }

    fn end_table(&mut self) -> Result<()> {
        self.gap()?;
        match self.last_doubt.take() {
            Some(held) if held.shape.label.is_some() => Err(self.wrong_total(&held)),
            Some(held) => {
                self.warn(held.row(), "lacks most fields but is not the sum of the rows above");
                Ok(())
            }
            None => Ok(()),
        }
    }

    fn finish(mut self) -> Result<()> {
        self.end_table()?;
        if let Some(held) = self.top_total.take() {
            let (stated, all) = (self.amounts(held.row()), self.tally.all.clone());
            if !fits(&stated, &all, held.shape) {
                return Err(self.wrong_total(&held));
            }
            self.leave_total(held.row(), &stated, &all);
        }
        Ok(())
    }

    fn odd(&mut self, held: Held) -> Result<()> {
        let (row, shape) = (held.row(), held.shape);
        if !shape.has_amount
            && (shape.filled * 2 <= self.layout.usual.len() || shape.label == Some(Label::Plain) && shape.lacks_most)
        {
            let repeats = self.notes.last().is_some_and(|last| last.row().filled().eq(row.filled()));
            self.distinct_notes += usize::from(!repeats);
            self.notes.push(held);
            if self.distinct_notes > MAX_NOTES || self.notes.len() > MAX_TEMPLATE_ROWS {
                std::mem::take(&mut self.notes).iter().try_for_each(|note| self.keep(note))?;
            }
            return Ok(());
        }
        let only_label = self.layout.labels.len() <= 1;
        let lacks_fields = match shape.label {
            Some(Label::Plain | Label::Trailing) => shape.lacking > 0 || shape.lacks_most || only_label,
            Some(Label::Leading) => shape.lacking > 0,
            None => shape.lacks_most,
        };
        let stated = self.amounts(row);
        if shape.has_amount && lacks_fields {
            if let Some(sums) = self.tally.close(&stated, |sums| fits(&stated, sums, shape)) {
                self.last_doubt = None;
                self.leave_total(row, &stated, &sums);
                return self.gap();
            }
            if shape.label == Some(Label::Plain)
                && self.tally.all.rows == 0
                && self.top_total.is_none()
                && shape.lacks_most
            {
                self.top_total = Some(held);
                return self.gap();
            }
            if shape.lacks_most && matches!(shape.label, Some(Label::Plain | Label::Trailing)) {
                return Err(self.wrong_total(&held));
            }
        } else if shape.label.is_some() && self.tally.all.rows > 1 && fits(&stated, &self.tally.all, shape) {
            self.warn(row, "is the sum of the rows above but has every field of a data row");
        }
        self.data(row)?;
        self.keep(&held)?;
        if shape.has_amount && lacks_fields && (shape.lacks_most || shape.label == Some(Label::Plain)) {
            self.last_doubt = Some(held);
        }
        Ok(())
    }

    /// A sparse row without an amount is a note if it stands apart from the data; among data rows it is one of them.
    fn settle_notes(&mut self, before_data: bool) -> Result<()> {
        if self.notes.is_empty() {
            self.distinct_notes = 0;
            return Ok(());
        }
        let (usual, overlong) = (self.layout.usual.len(), self.distinct_notes > MAX_NOTES);
        let (at_edge, apart) = (!(self.after_data && before_data), !self.after_data && !before_data);
        for note in std::mem::take(&mut self.notes) {
            let shape = note.shape;
            let nameless = shape.lacking == self.layout.subjects.len() && shape.lacking > 0;
            let is_note = match shape.has_word {
                true if shape.misplaced_word && shape.filled == 1 => true,
                true => {
                    apart || at_edge && (shape.filled * 3 <= usual || shape.short || nameless || shape.label.is_some())
                }
                false => at_edge && (shape.filled * 5 <= usual || nameless),
            };
            if is_note && !overlong {
                self.findings.leave_out(note.row(), "no amount, and most fields empty");
                self.tally.mark_break();
            } else {
                self.keep(&note)?;
            }
        }
        self.distinct_notes = 0;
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
                return Err(IngestError::line(self.path, line, problem));
            }
            self.warn(row, "has fewer fields than the header");
        }
        self.findings.rows += 1;
        for (column, profile) in self.findings.profiles.iter_mut().enumerate() {
            profile.see(&[row], column, &layout.intents[column], &self.options.null_words);
        }
        Ok(())
    }

    fn leave_total(&mut self, row: Row<'_>, stated: &[Option<Amount>], sums: &Sums) {
        self.findings.leave_out(row, "total row");
        for (index, (stated, found)) in stated.iter().zip(&sums.amounts).enumerate() {
            let Some(stated) = stated else { continue };
            let column = self.layout.amounts[index];
            if sums.agree(index, *stated) {
                self.findings.proofs.push((column, self.marks[index]));
            }
            self.findings.totals.push(StatedTotal {
                line: row.line,
                column: self.layout.names[column].clone(),
                stated: stated.text(*found),
                found: found.text(*stated),
                rows: sums.rows,
            });
        }
    }

    fn warn(&mut self, row: Row<'_>, doubt: &str) {
        if self.findings.warnings.len() < MAX_WARNINGS {
            let (path, line, text) = (self.path, row.line, row.summary());
            let fix = format!("--skip-lines {line} leaves it out");
            self.findings.warnings.push(format!("{path}: line {line}: {text:?} {doubt}, and was loaded; {fix}"));
        }
    }

    fn wrong_total(&self, held: &Held) -> IngestError {
        let (line, text) = (held.row().line, held.row().summary());
        let problem = format!(
            "{text:?} looks like a total, but the other rows do not add up to it; \
             leave it out with --skip-lines {line}, or load it as data with --keep-lines {line}"
        );
        IngestError::line(self.path, line, problem)
    }
}

/// Whether a row's amounts are `sums`. Without a label, coincidence is likelier, and so the test is stricter.
fn fits(stated: &[Option<Amount>], sums: &Sums, shape: Shape) -> bool {
    let given = || stated.iter().enumerate().filter_map(|(column, amount)| Some((column, (*amount)?)));
    let agrees = |(column, amount)| sums.agree(column, amount);
    let mut nonzero = given().filter(|(_, amount)| amount.units != 0).peekable();
    match shape.label {
        Some(_) if nonzero.peek().is_none() => given().all(agrees),
        Some(Label::Plain | Label::Trailing) => nonzero.any(agrees),
        Some(Label::Leading) if shape.lacks_most => nonzero.any(agrees),
        _ => sums.rows > 1 && nonzero.next().is_some_and(agrees),
    }
}
