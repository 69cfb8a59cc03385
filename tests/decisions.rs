//! When a sampled query stops, and what it then says of itself.

use std::time::Duration;

use ciss::{Answer, Cell, Database, Error, LoadOptions, QueryOptions, Stop};
use ciss_synth::{Ledger, Shape};
use tempfile::TempDir;

const PREMIUMS: &str = "FROM t WHERE kind = 'premium' AND reconciled";

fn ledger() -> (TempDir, Database) {
    let (folder, ledger) = (tempfile::tempdir().unwrap(), Ledger { rows: 1_000_000, seed: 3, shape: Shape::LogNormal });
    let database = Database::open(folder.path()).unwrap();
    let options = LoadOptions { seed: Some(1), ..LoadOptions::default() };
    database.load("t", Ledger::schema(), ledger.batches().map(Ok), &options).unwrap();
    (folder, database)
}

fn keys(answer: &Answer) -> Vec<Cell> {
    (0..answer.row_count()).map(|row| answer.columns[0].cell(row)).collect()
}

#[test]
fn rows_chosen_by_estimates_are_the_true_ones_and_are_not_called_exact() {
    let (_folder, database) = ledger();
    let ask = |sql: &str| database.query(sql, &QueryOptions::default()).unwrap();
    let totals = ask(&format!("SELECT SUM(amount) {PREMIUMS} GROUP BY channel ORDER BY 1 DESC"));
    let between = totals.estimate(0, 0).unwrap().value.midpoint(totals.estimate(1, 0).unwrap().value);
    for ending in [format!("HAVING SUM(amount) > {between}"), "ORDER BY SUM(amount) DESC LIMIT 1".to_owned()] {
        let sql = format!("SELECT channel {PREMIUMS} GROUP BY channel {ending}");
        let answer = ask(&format!("{sql} ERROR WITHIN 0.001%"));
        assert_eq!((keys(&answer), answer.stop), (keys(&ask(&sql)), Some(Stop::Tolerance)), "{sql}");
        assert!(answer.unlisted_groups.is_none() && answer.rows_read < answer.rows_total / 5, "{sql}");
    }
}

#[test]
fn a_query_that_is_stopped_keeps_its_interval_and_an_exact_one_fails() {
    let (_folder, database) = ledger();
    let sql = format!("SELECT SUM(amount) {PREMIUMS}");
    let truth = database.query(&sql, &QueryOptions::default()).unwrap().estimate(0, 0).unwrap().value;
    let holds = |answer: &Answer| answer.estimate(0, 0).is_some_and(|found| found.low < truth && truth < found.high);

    let hurried = QueryOptions { time_limit: Some(Duration::from_nanos(1)), ..QueryOptions::default() };
    let answer = database.query(&sql, &hurried).unwrap();
    assert!(answer.stop == Some(Stop::TimeLimit) && holds(&answer));

    let options = QueryOptions::within("0.001%".parse().unwrap());
    let mut rounds = database.rounds(&sql, &options).unwrap();
    let second = rounds.nth(1).unwrap().unwrap();
    options.cancel.cancel();
    let last = rounds.next().unwrap().unwrap();
    assert!(last.stop == Some(Stop::Cancelled) && holds(&last) && last.estimate(0, 0) == second.estimate(0, 0));
    assert!(rounds.next().is_none() && rounds.finish().is_err());

    let exact = QueryOptions { cancel: options.cancel, ..QueryOptions::default() };
    assert!(matches!(database.query(&sql, &exact), Err(Error::Cancelled)));
}

#[test]
fn reclustering_follows_the_queries_and_keeps_the_sample() {
    let (_folder, database) = ledger();
    let ask = |sql: String| database.query(&sql, &QueryOptions::default()).unwrap();
    let of_brokers = |first: u32| {
        format!(
            "SELECT SUM(amount) FROM t WHERE broker_id BETWEEN {first} AND {first} + 9 AND amount > 30 AND entry_id % 2 = 0"
        )
    };
    let blocks = || (0..10).map(|index| ask(of_brokers(100 * index)).blocks_read).sum::<u64>();
    let sampled = || ask(format!("SELECT SUM(amount) {PREMIUMS} ERROR WITHIN 2%")).estimate(0, 0).unwrap();
    let (before, estimate) = (blocks(), sampled());

    let options = ciss::CompactOptions { recluster: Some(ciss::Recluster::ForQueries), ..Default::default() };
    let compaction = database.compact("t", &options).unwrap();
    assert_eq!(compaction.cluster_by[0], "broker_id");
    assert!(compaction.expected_gain.unwrap() > 2.0 && 2 * blocks() < before, "{} against {before}", blocks());
    // Squares are added in another order, which moves the bets in their last digits.
    assert!((sampled().value / estimate.value - 1.0).abs() < 1e-7);
}
