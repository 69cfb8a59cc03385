//! Which groups an estimated answer has, and in what order.

use std::sync::Arc;

use ciss::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use ciss::{Answer, Cell, Database, LoadOptions, QueryOptions, Stop};
use rand::prelude::*;

const SEEDS: u64 = 12;

/// Asks each of some samples of one table. Its groups `g` are 4% apart, and its region `rare` has 90 rows.
fn for_each_sample(check: impl Fn(&dyn Fn(&str) -> Answer)) {
    let (rows, mut random) = (0..300_000i64, StdRng::seed_from_u64(5));
    let column =
        |value: &mut dyn FnMut(i64) -> i64| Arc::new(Int64Array::from_iter_values(rows.clone().map(value))) as ArrayRef;
    let region = |id: i64| if id % 3333 == 7 { "rare" } else { ["north", "south"][id as usize % 2] };
    let batch = RecordBatch::try_from_iter([
        ("id", column(&mut |id| id)),
        ("g", column(&mut |id| id % 5)),
        ("region", Arc::new(StringArray::from_iter_values(rows.clone().map(region)))),
        ("amount", column(&mut |id| if id < 30 { 1 << 20 } else { random.random_range(900..1100) * (25 + id % 5) })),
    ])
    .unwrap();
    for seed in 0..SEEDS {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(folder.path()).unwrap();
        let options = LoadOptions { seed: Some(seed), measures: vec!["amount".into()], ..LoadOptions::default() };
        database.load("t", batch.schema(), [Ok(batch.clone())], &options).unwrap();
        check(&|sql| database.query(sql, &QueryOptions::default()).unwrap());
    }
}

fn texts(answer: &Answer, column: usize) -> Vec<String> {
    let text = |row| match answer.columns[column].cell(row) {
        Cell::Exact(text) => text,
        other => format!("{other:?}"),
    };
    (0..answer.row_count()).map(text).collect()
}

#[test]
fn a_group_that_has_not_been_seen_is_missing_only_if_it_is_small_beside_the_listed_ones() {
    for_each_sample(|ask| {
        let rare = "SELECT region, SUM(amount) FROM t WHERE id % 7 > 0 GROUP BY region HAVING region = 'rare'";
        assert_eq!(texts(&ask(&format!("{rare} ERROR WITHIN 5%")), 0), ["rare"]);
        // The first group is read whole at once, and the second is ten times its size.
        let key = "CASE WHEN amount = 1048576 THEN 'first' ELSE 'second' END";
        let sql = format!("SELECT {key}, SUM(amount) FROM t WHERE amount = 1048576 OR id % 1000 = 500 GROUP BY 1");
        assert_eq!(texts(&ask(&format!("{sql} ERROR WITHIN 5%")), 0), ["first", "second"]);
    });
}

#[test]
fn a_sum_that_is_only_sorted_by_gets_the_tolerance_and_shown_estimates_are_in_order() {
    for_each_sample(|ask| {
        let hidden =
            ask("SELECT g FROM t WHERE id % 7 > 0 AND id >= 30 GROUP BY g ORDER BY SUM(amount) DESC ERROR WITHIN 1.5%");
        assert_eq!(texts(&hidden, 0), ["4", "3", "2", "1", "0"]);
        for shown in ["SUM(amount)", "round(SUM(amount) / 1e6, 1)"] {
            let answer = ask(&format!(
                "SELECT {shown} FROM t WHERE id % 7 > 0 GROUP BY id % 11 ORDER BY SUM(amount) ERROR WITHIN 9%"
            ));
            let values: Vec<f64> = (0..11).map(|row| answer.estimate(row, 0).unwrap().value).collect();
            assert!(values.is_sorted() && answer.stop == Some(Stop::Tolerance), "{values:?}");
        }
    });
}

#[test]
fn a_rounded_sum_has_a_rounded_estimate_and_rounded_bounds() {
    for_each_sample(|ask| {
        for (expression, step) in
            [("round(SUM(amount) / -1e8, 1)", 0.1), ("round(SUM(amount), -7)", 1e7), ("floor(AVG(amount))", 1.0)]
        {
            let sql = format!("SELECT {expression} FROM t WHERE id % 7 > 2");
            let (found, truth) = (ask(&format!("{sql} ERROR WITHIN 5%")), ask(&sql).estimate(0, 0).unwrap().value);
            assert_eq!(found.stop, Some(Stop::Tolerance));
            let found = found.estimate(0, 0).unwrap();
            let is_rounded =
                |value: f64| value == format!("{:.1}", (value / step).round() * step).parse::<f64>().unwrap();
            assert!([found.low, found.value, found.high].into_iter().all(is_rounded), "{expression}: {found:?}");
            assert!((found.value - truth).abs() <= 0.05 * truth.abs(), "{expression}: {found:?}");
        }
    });
}
