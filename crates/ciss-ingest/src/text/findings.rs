//! What the survey and the review learn about a file.

use super::{profile::Profile, rows::Row};
use crate::{DecimalMark, LeftOut, StatedTotal};

pub(super) const BLANK: &str = "blank";
/// Past this many entries, blank rows are reported together.
const MAX_LISTED_BLANKS: usize = 1000;

/// What was found in a piece or a whole file.
#[derive(Clone, Default)]
pub(super) struct Findings {
    pub rows: u64,
    pub profiles: Vec<Profile>,
    /// The amounts of the rows that await review.
    pub odd_profiles: Vec<Profile>,
    pub has_odd_rows: bool,
    /// For JSON, the name of each profile.
    pub keys: Vec<String>,
    left_out: Vec<LeftOut>,
    /// The lines that are left out, other than blank ones.
    pub lines: Vec<u64>,
    /// The first and last of the blank rows that are too many to list, and their count.
    more_blanks: Option<(u64, u64, u64)>,
    pub totals: Vec<StatedTotal>,
    /// Columns that add up to their total row under a decimal mark.
    pub proofs: Vec<(usize, DecimalMark)>,
    /// Each warning about rows that were loaded: what it is, its first line and text, and how many rows share it.
    warnings: Vec<(&'static str, u64, String, u64)>,
    /// The first row that may or may not be data: its line, and what to tell the user.
    pub doubtful_row: Option<(u64, String)>,
    pub fingerprint: u128,
}

impl Findings {
    pub fn leave_out(&mut self, row: Row<'_>, reason: &str) {
        if reason != BLANK {
            self.lines.push(row.line);
        }
        self.list(LeftOut { line: row.line, last_line: row.line, reason: reason.to_owned(), text: row.summary() });
    }

    /// Notes a reason to think that a loaded row is not what it seems.
    pub fn warn(&mut self, row: Row<'_>, doubt: &'static str) {
        match self.warnings.iter_mut().find(|(known, ..)| *known == doubt) {
            Some((.., count)) => *count += 1,
            None => self.warnings.push((doubt, row.line, row.summary(), 1)),
        }
    }

    pub fn warnings(&self, path: &str) -> impl Iterator<Item = String> {
        self.warnings.iter().map(move |(doubt, line, text, count)| {
            let others = if *count > 1 { format!(", like {} more", count - 1) } else { String::new() };
            format!("{path}: line {line}: {text:?} {doubt}; it was loaded{others} (‹skip_lines {line}› leaves it out)")
        })
    }

    pub fn stopping_at(self, doubtful_row: Option<(u64, String)>) -> Self {
        Self { doubtful_row, ..self }
    }

    /// Everything that was left out, in order.
    pub fn take_left_out(&mut self) -> Vec<LeftOut> {
        let mut left_out = std::mem::take(&mut self.left_out);
        left_out.extend(self.more_blanks.map(|(line, last_line, count)| LeftOut {
            line,
            last_line,
            reason: format!("{count} more blank rows among these"),
            text: String::new(),
        }));
        left_out.sort_by_key(|entry| entry.line);
        left_out
    }

    fn list(&mut self, entry: LeftOut) {
        let is_full = self.left_out.len() >= MAX_LISTED_BLANKS;
        match self.left_out.last_mut() {
            Some(last)
                if last.last_line + 1 == entry.line && (&last.reason, &last.text) == (&entry.reason, &entry.text) =>
            {
                last.last_line = entry.last_line;
            }
            _ if is_full && entry.reason == BLANK => {
                self.count_blanks((entry.line, entry.last_line, entry.last_line - entry.line + 1));
            }
            _ => self.left_out.push(entry),
        }
    }

    fn count_blanks(&mut self, (first, last, count): (u64, u64, u64)) {
        let earlier = self.more_blanks.unwrap_or((first, last, 0));
        self.more_blanks = Some((earlier.0, last, earlier.2 + count));
    }

    /// Adds a later piece, whose profiles belong at `columns`.
    pub fn merge(&mut self, piece: Self, columns: &[usize]) {
        for (all, some) in [(&mut self.profiles, piece.profiles), (&mut self.odd_profiles, piece.odd_profiles)] {
            for (profile, &column) in some.iter().zip(columns) {
                all.resize_with(all.len().max(column + 1), Profile::default);
                all[column].merge(profile);
            }
        }
        self.rows += piece.rows;
        self.has_odd_rows |= piece.has_odd_rows;
        self.lines.extend(piece.lines);
        piece.left_out.into_iter().for_each(|entry| self.list(entry));
        piece.more_blanks.into_iter().for_each(|blanks| self.count_blanks(blanks));
        self.fingerprint = piece.fingerprint;
    }
}
