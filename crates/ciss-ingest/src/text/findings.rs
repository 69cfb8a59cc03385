//! What the survey and the review learn about a file.

use super::{doubts::DoubtfulRow, profile::Profile, rows::Row};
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
    more_blanks: Option<UnlistedBlanks>,
    pub totals: Vec<StatedTotal>,
    /// Columns that add up to their total row under a decimal mark.
    pub proofs: Vec<(usize, DecimalMark)>,
    warnings: Vec<RowWarning>,
    /// The first row that may or may not be data.
    pub doubtful_row: Option<DoubtfulRow>,
    pub fingerprint: u128,
}

/// The blank rows that are too many to list.
#[derive(Clone, Copy)]
struct UnlistedBlanks {
    line: u64,
    last_line: u64,
    count: u64,
}

/// A doubt about rows that were loaded, with the line and text of the first.
#[derive(Clone)]
struct RowWarning {
    doubt: &'static str,
    line: u64,
    text: String,
    count: u64,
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
        match self.warnings.iter_mut().find(|warning| warning.doubt == doubt) {
            Some(warning) => warning.count += 1,
            None => self.warnings.push(RowWarning { doubt, line: row.line, text: row.summary(), count: 1 }),
        }
    }

    pub fn warnings(&self, path: &str) -> impl Iterator<Item = String> {
        self.warnings.iter().map(move |RowWarning { doubt, line, text, count }| {
            let others = if *count > 1 { format!(", like {} more", count - 1) } else { String::new() };
            format!("{path}: line {line}: {text:?} {doubt}; it was loaded{others} (‹skip_lines {line}› leaves it out)")
        })
    }

    pub fn stopping_at(self, doubtful_row: Option<DoubtfulRow>) -> Self {
        Self { doubtful_row, ..self }
    }

    /// Everything that was left out, in order.
    pub fn take_left_out(&mut self) -> Vec<LeftOut> {
        let mut left_out = std::mem::take(&mut self.left_out);
        left_out.extend(self.more_blanks.map(|UnlistedBlanks { line, last_line, count }| LeftOut {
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
                let count = entry.last_line - entry.line + 1;
                self.count_blanks(UnlistedBlanks { line: entry.line, last_line: entry.last_line, count });
            }
            _ => self.left_out.push(entry),
        }
    }

    fn count_blanks(&mut self, later: UnlistedBlanks) {
        let all = self.more_blanks.get_or_insert(UnlistedBlanks { count: 0, ..later });
        all.last_line = later.last_line;
        all.count += later.count;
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
        for entry in piece.left_out {
            self.list(entry);
        }
        if let Some(blanks) = piece.more_blanks {
            self.count_blanks(blanks);
        }
        self.fingerprint = piece.fingerprint;
    }
}
