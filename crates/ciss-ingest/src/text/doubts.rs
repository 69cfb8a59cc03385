//! Rows that may or may not be data: what clears them, and how the first that is left stops the load.

use std::{collections::HashMap, mem::discriminant};

use super::{classify::Pattern, rows::Row, totals::CHANCE};

/// In place of the fewest rows that a total can cover, for a pattern whose rows are data.
pub(super) const NEVER_A_TOTAL: u64 = u64::MAX;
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
    /// It looks like rows that are totals, though the rows above have this sum.
    AmongTotals(String),
    /// It is a total, and the rows above have this sum, which is a multiple of it.
    CountedTwice(String),
    /// It has a figure, and does not look like the rows above.
    Stray,
    /// It is the first or last row, and lacks the date that the others have.
    Undated,
    /// It is the first or last row, lacks a field that the others have, and is far larger than they are.
    Outsize,
    /// It stands under a total, and no total counts it.
    UnderTotal,
    /// It has the name of rows that are sums of their neighbours.
    NamedAsSum,
}

impl Cause {
    /// Whether one message lists the rows of both causes.
    fn is_like(&self, other: &Self) -> bool {
        let is_subtotal = |cause: &Self| matches!(cause, Self::AddsUp | Self::AmongTotals(_));
        discriminant(self) == discriminant(other) || is_subtotal(self) && is_subtotal(other)
    }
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
}

/// A row that stops the load.
#[derive(Clone)]
pub(super) struct DoubtfulRow {
    pub line: u64,
    /// What to tell the user.
    pub problem: String,
}

/// A row that adds up, and is left out for now.
pub(super) struct Candidate {
    pub doubt: Doubt,
    pub pattern: Pattern,
    /// How many data rows stand before those that it covers.
    pub rows_before: u64,
    /// It has a word that could be its name as a total.
    pub has_own_label: bool,
    /// It would be a total if no data followed it.
    pub may_end_table: bool,
}

/// How a row's amount compares with the rows above it.
#[derive(Clone, Copy)]
pub(super) enum Fit {
    Sum,
    /// A sum such as ledgers with few different amounts are full of.
    CommonSum,
    /// The amount of a group of one row.
    Echo,
    /// The same, on a row that is otherwise like any data row.
    CommonEcho,
}

/// How the rows of one pattern compare with the rows above them.
#[derive(Default)]
struct PatternRecord {
    sums: usize,
    common_sums: usize,
    echoes: usize,
    common_echoes: usize,
    misses: usize,
    first_misses: Vec<Doubt>,
    /// A total of the whole table counts its rows as data.
    is_vouched_for: bool,
}

impl PatternRecord {
    fn adds_up_by_chance(&self) -> bool {
        let all_sums = self.sums + self.common_sums;
        all_sums > 0 && self.misses >= all_sums && self.misses > CHANCE * self.sums
    }

    fn is_mostly_totals(&self) -> bool {
        let all_sums = self.sums + self.common_sums;
        all_sums > 0 && all_sums + self.echoes + self.common_echoes > self.misses
    }

    /// The fewest rows that a total of the pattern can cover, if that is not two.
    fn fewest_rows(&self) -> Option<u64> {
        if self.is_vouched_for || self.adds_up_by_chance() {
            return Some(NEVER_A_TOTAL);
        }
        let has_echoes = self.echoes + self.common_echoes > 0;
        let only_echoes = self.echoes > 1 && self.misses == 0;
        (has_echoes && self.is_mostly_totals() || only_echoes).then_some(1)
    }
}

#[derive(Default)]
pub(super) struct Doubts {
    raised: Vec<Doubt>,
    candidates: Vec<Candidate>,
    records: HashMap<Pattern, PatternRecord>,
}

impl Doubts {
    pub fn raise(&mut self, doubt: Doubt) {
        if self.raised.len() <= 10 * MAX_LISTED {
            self.raised.push(doubt);
        }
    }

    pub fn raise_all(&mut self, doubts: impl IntoIterator<Item = Doubt>) {
        for doubt in doubts {
            self.raise(doubt);
        }
    }

    /// Doubts rows that are sums of others, whose text is no longer at hand.
    pub fn raise_subtotals(&mut self, lines: Vec<u64>) {
        self.raise_all(lines.into_iter().map(|line| Doubt { line, text: "the row".into(), cause: Cause::AddsUp }));
    }

    pub fn count(&self) -> usize {
        self.raised.len()
    }

    pub fn has_balance(&self) -> bool {
        self.raised.iter().any(|doubt| doubt.cause == Cause::Balance)
    }

    pub fn see(&mut self, pattern: Pattern, fit: Fit) {
        let record = self.records.entry(pattern).or_default();
        match fit {
            Fit::Sum => record.sums += 1,
            Fit::CommonSum => record.common_sums += 1,
            Fit::Echo => record.echoes += 1,
            Fit::CommonEcho => record.common_echoes += 1,
        }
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

    /// Notes that a total adds up only with the candidates, which makes them data.
    pub fn vouch_for_candidates(&mut self) {
        for candidate in &self.candidates {
            self.records.entry(candidate.pattern).or_default().is_vouched_for = true;
        }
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
        self.records.iter().filter_map(|(pattern, record)| Some((*pattern, record.fewest_rows()?)))
    }

    /// The first row that is still in doubt.
    pub fn verdict(mut self) -> Option<DoubtfulRow> {
        for candidate in self.candidates {
            let record = &self.records[&candidate.pattern];
            let is_habit = candidate.has_own_label && record.sums > 1 && record.misses == 0;
            if !is_habit {
                self.raised.push(candidate.doubt);
            }
        }
        // Where most rows of a pattern are totals, the others are totals that are wrong.
        let habitual = self.records.into_values().filter(PatternRecord::is_mostly_totals);
        // They go first, so that a row with two causes is listed with the rows like it.
        self.raised.splice(..0, habitual.flat_map(|record| record.first_misses));
        self.raised.sort_by_key(|doubt| doubt.line);
        self.raised.dedup_by_key(|doubt| doubt.line);
        let first = self.raised.first()?;
        let is_alike = |doubt: &&Doubt| doubt.cause.is_like(&first.cause);
        let lines: Vec<String> = self.raised.iter().filter(is_alike).map(|doubt| doubt.line.to_string()).collect();
        Some(DoubtfulRow { line: first.line, problem: message(first, &lines) })
    }
}

fn message(first: &Doubt, lines: &[String]) -> String {
    let text = &first.text;
    let finding = match &first.cause {
        Cause::Balance => "looks like a balance, which would be added to the movements".to_owned(),
        Cause::AddsUp => "is the sum of rows next to it, so it may be a total".to_owned(),
        Cause::DoesNotAddUp(sum) | Cause::AmongTotals(sum) => {
            format!("looks like a total, but its rows add up to {sum}")
        }
        Cause::Stray => "has a figure but does not look like the rows above, so it may be a total".to_owned(),
        Cause::Undated => "lacks the date that the other rows have, so it may be a balance or a total".to_owned(),
        Cause::Outsize => "lacks a field and dwarfs the other rows, so it may be a balance or a total".to_owned(),
        Cause::UnderTotal => "stands under a total and no total counts it, so it may be a summary".to_owned(),
        Cause::NamedAsSum => "is named like rows that are sums of their neighbours, so it may be a total".to_owned(),
        Cause::CountedTwice(sum) => {
            return format!(
                "{text} looks like a total, but its rows add up to {sum}, so some of them are probably subtotals; \
                 find those and name their lines with ‹skip_lines›, or load this row as data with ‹keep_lines {}›",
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
    let all = if lines.len() > MAX_LISTED { " (‹keep_lines 1-› loads every row)" } else { "" };
    format!(
        "{text} {finding}{others}; leave {them} out with ‹skip_lines {listed}›, \
         or load {them} as data with ‹keep_lines {listed}›{all}"
    )
}
