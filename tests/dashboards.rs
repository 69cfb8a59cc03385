//! The forms that Superset, Tableau and Power BI write are estimated, and their answers hold.

use std::collections::HashMap;
use std::sync::Arc;

use ciss::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use ciss::{Answer, Confidence, Database, LoadOptions, QueryOptions, Stop};

const SUMS: &str = "SELECT product, month, SUM(amount) AS a0 FROM t WHERE id % 3 <> 0 GROUP BY product, month";
const TOP_TWO: &str = "SELECT product AS product__, SUM(amount) AS total FROM t WHERE id % 3 <> 0 GROUP BY product \
                       ORDER BY total DESC LIMIT 2";

/// Four products of different sizes over three months. The largest has no rows in the first month, and a few in the second.
fn table(seed: u64) -> Database {
    let ids = || 0..600_000i64;
    let product = |id: i64| id % 4;
    let month = |id: i64| if product(id) == 3 { 2 - i64::from(id < 8) } else { id / 7 % 3 };
    let amount = |id: i64| (1 + id * 7919 % 100) * (1 + product(id));
    let column = |value: &dyn Fn(i64) -> i64| Arc::new(ids().map(value).collect::<Int64Array>()) as ArrayRef;
    let columns = [
        ("id", column(&|id| id)),
        ("product", column(&product)),
        ("month", column(&month)),
        ("amount", column(&amount)),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let options = LoadOptions { seed: Some(seed), cluster_by: vec!["id".into()], ..LoadOptions::default() };
    let database = Database::open(":memory:").unwrap();
    database.load("t", batch.schema(), [Ok(batch)], &options).unwrap();
    database
}

fn forms() -> [String; 6] {
    let joined = |on: &str| {
        format!(
            "SELECT product, month, SUM(amount) AS a0 FROM t JOIN ({TOP_TWO}) AS series_limit ON product {on} product__ \
             WHERE id % 3 <> 0 GROUP BY product, month ORDER BY a0 DESC LIMIT 10000"
        )
    };
    [
        format!("{SUMS} HAVING (COUNT(1) > 0)"),
        format!("{SUMS} HAVING product + month > 1"),
        format!("SELECT * FROM ({SUMS}) _ WHERE NOT _.a0 IS NULL LIMIT 1000001"),
        format!("SELECT * FROM ({SUMS}) _ WHERE product <> 1 ORDER BY a0 DESC LIMIT 10000"),
        joined("="),
        joined("IS NOT DISTINCT FROM"),
    ]
}

fn key(answer: &Answer, row: usize) -> [i64; 2] {
    [0, 1].map(|column| answer.estimate(row, column).unwrap().value as i64)
}

/// Whether each listed row is a true one with its sum in its interval, and each other is within the bound on those.
fn holds(answer: &Answer, truth: &Answer) -> bool {
    let listed = (0..answer.row_count()).map(|row| (key(answer, row), answer.estimate(row, 2).unwrap()));
    let mut listed: HashMap<_, _> = listed.collect();
    let unlisted = answer.unlisted_groups.as_ref().and_then(|columns| columns[0].estimate(0));
    let is_covered = |row| {
        let sum = truth.estimate(row, 2).unwrap().value;
        listed.remove(&key(truth, row)).or(unlisted).is_some_and(|bounds| bounds.low <= sum && sum <= bounds.high)
    };
    (0..truth.row_count()).all(is_covered) && listed.is_empty()
}

#[test]
fn the_forms_need_no_full_read_for_a_group_that_is_empty_and_their_answers_hold() {
    const SEEDS: u64 = 12;
    let options =
        QueryOptions { confidence: Confidence::new(0.5).unwrap(), ..QueryOptions::within("10%".parse().unwrap()) };
    let exact = table(0);
    let truths = forms().map(|sql| exact.query(&sql, &QueryOptions::default()).unwrap());
    let mut misses = [0; 6];
    let mut cheap_answers = 0;
    for database in (0..SEEDS).map(table) {
        for ((sql, truth), misses) in forms().iter().zip(&truths).zip(&mut misses) {
            let answer = database.query(sql, &options).unwrap();
            // A sample that meets the tiny group must read on to give it the tolerance.
            let has_tiny_group = (0..answer.row_count()).any(|row| key(&answer, row) == [3, 1]);
            let is_cheap = answer.stop == Some(Stop::Tolerance) && answer.rows_read < answer.rows_total / 2;
            assert!(is_cheap || has_tiny_group, "{sql}: {answer:?}");
            cheap_answers += u64::from(is_cheap);
            *misses += u64::from(!holds(&answer, truth));
        }
    }
    assert!(misses.iter().all(|&misses| misses <= SEEDS / 2), "{misses:?}");
    assert!(cheap_answers >= 2 * SEEDS, "{cheap_answers}");
}

#[test]
fn a_condition_on_a_sum_still_settles_every_group() {
    let database = table(1);
    for ending in ["HAVING SUM(amount) > 0", "HAVING COUNT(*) > 0 AND SUM(amount) > 0", "ORDER BY a0 LIMIT 2"] {
        let answer = database.query(&format!("{SUMS} {ending} ERROR WITHIN 10%"), &Default::default()).unwrap();
        let truth = database.query(&format!("{SUMS} {ending}"), &Default::default()).unwrap();
        assert!(answer.unlisted_groups.is_none() && holds(&answer, &truth), "{ending}");
    }
}
