//! Learns from a file's first rows whether it has subtotals that lack no field and have no known label.

use std::{cmp::Reverse, collections::HashMap, ops::Range};

use super::{HEAD_ROWS, Layout};
use crate::{
    names::listed,
    text::{
        header::Look,
        labels::{Label, words},
        rows::Row,
        subtotals::{Entry, Suspicion, doubling_splits},
        totals::CHANCE,
    },
};

const SIDES: &str = "d c dr cr debit credit s h soll haben débit crédit 40 50";

/// The words that a file's subtotals share in one column.
pub(in crate::text) struct SumName {
    column: usize,
    words: Vec<String>,
}

impl SumName {
    #[cold]
    pub fn is_on(&self, row: Row<'_>) -> bool {
        self.words.iter().all(|word| has_word(row.cell(self.column), word))
    }
}

impl Layout {
    /// Looks for sums among `head`. That includes skipped rows, so that skipping some subtotals does not hide the rest.
    pub(super) fn find_sum_rows(&mut self, head: &[Row<'_>]) {
        let Some(&column) = self.amounts.first() else { return };
        let (rows, entries): (Vec<Row>, Vec<Entry>) = head
            .iter()
            .filter_map(|&row| {
                let units = self.amount(row, column, self.usual_mark())?.units;
                Some((row, Entry { line: row.line, units, suspicion: Suspicion::Open }))
            })
            .unzip();
        let is_called_balance =
            |row: &&Row<'_>| self.label_places.iter().any(|&at| Label::of(row.cell(at)) == Some(Label::NamedBalance));
        self.has_balance_category = rows.iter().filter(is_called_balance).count() > CHANCE.max(rows.len() / 4);
        if !self.is_journal(&rows) {
            self.may_count_twice = head.len() < HEAD_ROWS && doubling_splits(&entries).next().is_some();
            self.sum_name = self.name_of_sums(&rows, &entries);
        }
    }

    /// Whether a column gives each row's side, so that credits are the sums of debits as a matter of course.
    fn is_journal(&self, rows: &[Row<'_>]) -> bool {
        let gives_side = |column: &usize| rows.iter().all(|row| listed(SIDES, &row.cell(*column).to_lowercase()));
        self.subjects.iter().any(gives_side)
    }

    /// The name of complete rows that are mostly the sums of the rows between them.
    fn name_of_sums(&self, rows: &[Row<'_>], entries: &[Entry]) -> Option<SumName> {
        let mut places: HashMap<(usize, &str), Vec<usize>> = HashMap::new();
        let is_complete = |row: &Row<'_>| self.watched.iter().all(|column| !row.is_gap(*column));
        for (at, row) in rows.iter().enumerate().filter(|(_, row)| is_complete(row)) {
            for &column in self.label_places.iter().filter(|column| self.looks[**column] == Look::Word) {
                for word in words(row.cell(column)) {
                    places.entry((column, word)).or_default().push(at);
                }
            }
        }
        let mut running = vec![0i128];
        for entry in entries {
            running.push(running[running.len() - 1].wrapping_add(entry.units));
        }
        let has_label = |at: &usize| rows[*at].filled().any(|(_, cell)| Label::of(cell).is_some());
        let judged = places.into_iter().filter_map(|(key, mut places)| {
            places.dedup();
            let sums = [false, true].into_iter().find_map(|above| habitual_sums(&running, &places, above))?;
            (!sums.iter().all(has_label)).then_some((sums.len(), Reverse(places.len()), key, sums))
        });
        let (.., (column, _), sums) = judged.max()?;
        let is_shared = |word: &&str| sums.iter().all(|at| has_word(rows[*at].cell(column), word));
        let shared = words(rows[sums[0]].cell(column)).filter(is_shared);
        Some(SumName { column, words: shared.map(str::to_owned).collect() })
    }
}

fn has_word(cell: &str, word: &str) -> bool {
    words(cell).any(|own| own == word)
}

/// Those of `places` whose row is the sum of its group, if that is beyond chance. `running` is the sum before each row.
fn habitual_sums(running: &[i128], places: &[usize], stand_above: bool) -> Option<Vec<usize>> {
    let row_count = running.len() - 1;
    let sum = |rows: &Range<usize>| running[rows.end].wrapping_sub(running[rows.start]);
    let group = |(index, &at): (usize, &usize)| match stand_above {
        true => (at, at + 1..places.get(index + 1).map_or(row_count, |next| *next)),
        false => (at, index.checked_sub(1).map_or(0, |before| places[before] + 1)..at),
    };
    let adds_up = |(at, rows): &(usize, Range<usize>)| sum(rows) != 0 && sum(rows) == sum(&(*at..at + 1));
    let right: Vec<_> = places.iter().enumerate().map(group).filter(adds_up).collect();
    let mut of_several = right.iter().filter(|(_, rows)| rows.len() > 1).map(|(_, rows)| sum(rows));
    let has_two_sums = of_several.next().is_some_and(|first| of_several.any(|other| other != first));
    let covered: usize = right.iter().map(|(_, rows)| rows.len() + 1).sum();
    let is_habit = has_two_sums && right.len() * 2 > places.len() && covered * 2 > row_count;
    is_habit.then(|| right.into_iter().map(|(at, _)| at).collect())
}
