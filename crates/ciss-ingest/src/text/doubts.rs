//! Rows that may or may not be data: what clears them, and how the first that is left stops the load.

use std::collections::HashMap;

use super::{classify::Pattern, rows::Row};

/// Rows of one pattern add up by chance if this many do not for each one that does.
pub(super) const CHANCE: usize = 20;
/// The most lines that a message lists.
const MAX_LISTED: usize = 200;

/// Why a row may not be data.
#[derive(Clone, PartialEq)]
pub(super) enum Cause {
    Balance,
    /// It is a sum of other rows, but is not plainly called a total.
    AddsUp,
    /// It is called a total, or stands like one. The rows above have this sum.
    DoesNotAddUp(String),
    /// It is a total, and the rows above have this sum, which is a multiple of it.
    CountedTwice(String),
    /// It has a figure, and does not look like the rows above.
    Stray,
}

#[derive(Clone)]
pub(super) struct Doubt {
    pub line: u64,
    text: String,
    cause: Cause,
}

impl Doubt {
    pub fn new(row: Row<'_>, cause: Cause) -> Self {
        Self { line: row.line, text: format!("{:?}", row.summary()), cause }
    }

    /// A row that is a sum of others, whose text is no longer at hand.
    pub fn subtotal(line: u64) -> Self {
        Self { line, text: "the row".into(), cause: Cause::AddsUp }
    }
}

/// A row that adds up, and is left out for now.
pub(super) struct Candidate {
    pub doubt: Doubt,
    pub pattern: Pattern,
    /// How many data rows stand before those that it covers.
    pub rows_before: u64,
    /// It has a word that the row above it does not have.
    pub has_own_label: bool,
    /// It would be a total if no data followed it.
    pub may_end_table: bool,
}

/// How the rows of one pattern compare with the rows above them.
#[derive(Default)]
struct Record {
    sums: usize,
    /// Rows that repeat the amount of a group of one row.
    echoes: usize,
    misses: usize,
    first_misses: Vec<Doubt>,
}

#[derive(Default)]
pub(super) struct Doubts {
    raised: Vec<Doubt>,
    candidates: Vec<Candidate>,
    records: HashMap<Pattern, Record>,
}

impl Doubts {
    pub fn raise(&mut self, doubt: Doubt) {
        if self.raised.len() <= 10 * MAX_LISTED {
            self.raised.push(doubt);
        }
    }

    pub fn count(&self) -> usize {
        self.raised.len()
    }

    pub fn see_sum(&mut self, pattern: Pattern) {
        self.records.entry(pattern).or_default().sums += 1;
    }

    pub fn see_echo(&mut self, pattern: Pattern) {
        self.records.entry(pattern).or_default().echoes += 1;
    }

    pub fn see_miss(&mut self, pattern: Pattern, doubt: impl FnOnce() -> Doubt) {
        let record = self.records.entry(pattern).or_default();
        record.misses += 1;
        if record.misses <= CHANCE {
            record.first_misses.push(doubt());
        }
    }

    pub fn propose(&mut self, candidate: Candidate) {
        self.candidates.push(candidate);
    }

    /// Clears the labelled candidates within a total that adds up without them.
    pub fn confirm(&mut self, rows_before: u64) {
        let first = self.candidates.iter().rposition(|row| row.rows_before < rows_before).map_or(0, |at| at + 1);
        self.candidates.extract_if(first.., |row| row.has_own_label).for_each(drop);
    }

    /// Clears the candidate on the last line of a table, unless data rows have its pattern too.
    pub fn end_table(&mut self, last_line: u64) {
        let is_foot = |row: &mut Candidate| {
            row.doubt.line == last_line && row.may_end_table && self.records[&row.pattern].misses == 0
        };
        if let Some(foot) = self.candidates.pop_if(is_foot) {
            self.confirm(foot.rows_before);
        }
    }

    /// For the patterns whose habit calls for it, the fewest rows that one of their totals can cover.
    pub fn lessons(&self) -> impl Iterator<Item = (Pattern, u64)> {
        self.records.iter().filter(|(_, record)| record.sums > 0 || record.echoes > 1 && record.misses == 0).filter_map(
            |(pattern, record)| {
                if record.misses > CHANCE * record.sums {
                    Some((*pattern, u64::MAX))
                } else {
                    (record.echoes > 0 && record.misses <= record.sums + record.echoes).then_some((*pattern, 1))
                }
            },
        )
    }

    /// The first line that is still in doubt, and what to tell the user.
    pub fn verdict(mut self) -> Option<(u64, String)> {
        for candidate in self.candidates {
            let record = &self.records[&candidate.pattern];
            let is_habit = candidate.has_own_label && record.sums > 1 && record.misses == 0;
            if !is_habit {
                self.raised.push(candidate.doubt);
            }
        }
        // Where most rows of a pattern are totals, the others are totals that are wrong.
        let habitual = self.records.into_values().filter(|record| record.sums > record.misses);
        self.raised.extend(habitual.flat_map(|record| record.first_misses));
        self.raised.sort_by_key(|doubt| doubt.line);
        self.raised.dedup_by_key(|doubt| doubt.line);
        let first = self.raised.first()?;
        let is_alike = |doubt: &&Doubt| std::mem::discriminant(&doubt.cause) == std::mem::discriminant(&first.cause);
        let lines: Vec<String> = self.raised.iter().filter(is_alike).map(|doubt| doubt.line.to_string()).collect();
        Some((first.line, message(first, &lines)))
    }
}

fn message(first: &Doubt, lines: &[String]) -> String {
    let text = &first.text;
    let finding = match &first.cause {
        Cause::Balance => "looks like a balance, which would be added to the movements".to_owned(),
        Cause::AddsUp => "is the sum of rows next to it, so it may be a total".to_owned(),
        Cause::DoesNotAddUp(sum) => format!("looks like a total, but its rows add up to {sum}"),
        Cause::Stray => "has a figure but does not look like the rows above, so it may be a total".to_owned(),
        Cause::CountedTwice(sum) => {
            return format!(
                "{text} looks like a total, but its rows add up to {sum}, so some of them are probably subtotals; \
                 find those and name their lines with --skip-lines, or load this row as data with --keep-lines {}",
                first.line
            );
        }
    };
    let listed = lines[..lines.len().min(MAX_LISTED)].join(",");
    let (others, them) = match lines.len() - 1 {
        0 => (String::new(), "it"),
        count if count < MAX_LISTED => (format!(", like {count} more"), "them"),
        _ => (", like many more".to_owned(), "the first of them"),
    };
    let all = if lines.len() > MAX_LISTED { " (--keep-lines 1- loads every row)" } else { "" };
    format!(
        "{text} {finding}{others}; leave {them} out with --skip-lines {listed}, \
         or load {them} as data with --keep-lines {listed}{all}"
    )
}
