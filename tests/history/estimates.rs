//! Whether intervals hold for earlier versions, whose rows lie among later and removed ones.

use ciss::Answer;
use rand::prelude::*;

use super::*;
use crate::simulation::{Trial, simulate};

struct Case {
    sql: String,
    truth: f64,
    most_read: f64,
}

impl Trial for Case {
    const TOLERANCE: f64 = 0.05;

    fn sql(&self) -> &str {
        &self.sql
    }

    fn most_read(&self) -> f64 {
        self.most_read
    }

    fn holds_in(&self, answer: &Answer) -> bool {
        answer.estimate(0, 0).is_some_and(|found| found.low <= self.truth && self.truth <= found.high)
    }
}

/// Rows of some months. Loads differ in `scale`, so that a row of the wrong version would shift a total.
fn entries(ids: std::ops::Range<i64>, months: std::ops::Range<i64>, scale: f64) -> Vec<Entry> {
    let mut random = StdRng::seed_from_u64(ids.start as u64);
    let entry = |id| Entry {
        id,
        month: random.random_range(months.clone()),
        memo: String::new(),
        amount: (scale * random.random_range(0.0..6.0f64).exp()) as i64,
    };
    ids.map(entry).collect()
}

fn earlier_versions(seeds: u64) {
    let first = entries(0..60_000, 0..4, 10.0);
    let appended = entries(60_000..90_000, 2..6, 30.0);
    let restated = entries(90_000..100_000, 2..3, 100.0);
    let restated_again = entries(100_000..105_000, 0..1, 3.0);
    let sum = |entries: &[Entry], is_gone: fn(i64) -> bool| -> f64 {
        entries.iter().filter(|entry| entry.id % 3 > 0 && !is_gone(entry.month)).map(|entry| entry.amount as f64).sum()
    };
    let all = |entries| sum(entries, |_| false);
    let second = all(&first) + all(&appended);
    let third = sum(&first, |month| month == 2) + sum(&appended, |month| month == 2) + all(&restated);
    let fifth = sum(&first, |month| month == 0) + all(&appended) + all(&restated_again);

    let total = |table: &str| format!("SELECT SUM(amount) FROM {table} WHERE id % 3 > 0");
    let at = |version: u64| total(&format!("t AT (VERSION => {version})"));
    let cases = [
        (at(1), all(&first), 0.2),
        (at(2), second, 0.2),
        (at(3), third, 0.2),
        // The rows that an undo revived, and the retired copies of them.
        (at(4), second, 0.2),
        (total("t"), fifth, 0.2),
        (format!("SELECT ({}) - ({})", at(3), at(1)), third - all(&first), 0.3),
        (format!("SELECT ({}) + ({})", at(2), total("t")), second + fifth, 0.2),
        (total("t") + " AND _version = 2", sum(&appended, |month| month == 2), 0.3),
    ];
    let cases = cases.map(|(sql, truth, most_read)| Case { sql, truth, most_read });
    simulate("versions", seeds, &cases, |database, seed| {
        load(database, batch_of(&first), LoadMode::Create, seed);
        load(database, batch_of(&appended), LoadMode::Append, 0);
        load(database, batch_of(&restated), LoadMode::ReplaceWhere("month = 2".into()), 0);
        undo(database, 3).unwrap();
        load(database, batch_of(&restated_again), LoadMode::ReplaceWhere("month = 0".into()), 0);
    });
}

#[test]
fn intervals_hold_for_earlier_versions() {
    earlier_versions(20);
}

#[test]
#[ignore = "slow"]
fn so_they_do_over_two_hundred_seeds() {
    earlier_versions(200);
}
