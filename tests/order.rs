//! Quantiles, extremes and leading rows, against the same rows sorted in memory.

use std::sync::Arc;

use ciss::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use ciss::{Answer, Cell, Database, LoadMode, LoadOptions, QueryOptions, Stop, Tolerance};
use rand::prelude::*;

use crate::simulation::{Trial, simulate};

#[derive(Debug, Clone, Copy)]
struct Row {
    id: i64,
    /// Of both signs, with NULLs, and with one value that a tenth of the rows share.
    amount: Option<i64>,
    shop: i64,
    /// No measure, so that every stratum has all its values.
    weight: i64,
}

fn rows(count: i64) -> Vec<Row> {
    let mut random = StdRng::seed_from_u64(5);
    let row = |id| {
        let size = (6.0 + 3.0 * (random.random::<f64>() + random.random::<f64>())).exp() as i64;
        let amount = match random.random_range(0..20) {
            0 => None,
            1 | 2 => Some(9999),
            3..=7 => Some(-size),
            _ => Some(size),
        };
        Row { id, amount, shop: random.random_range(0..3), weight: random.random_range(50..90) }
    };
    (0..count).map(row).collect()
}

fn load(database: &Database, rows: &[Row], options: LoadOptions) {
    let column = |value: fn(&Row) -> Option<i64>| Arc::new(rows.iter().map(value).collect::<Int64Array>()) as ArrayRef;
    let batch = RecordBatch::try_from_iter([
        ("amount", column(|row| row.amount)),
        ("id", column(|row| Some(row.id))),
        ("shop", column(|row| Some(row.shop))),
        ("weight", column(|row| Some(row.weight))),
    ]);
    let batch = batch.unwrap();
    database.load("t", batch.schema(), [Ok(batch)], &options).unwrap();
}

fn sorted(rows: &[Row], value: impl Fn(&Row) -> Option<i64>) -> Vec<f64> {
    let mut values: Vec<i64> = rows.iter().filter_map(value).collect();
    values.sort_unstable();
    values.into_iter().map(|value| value as f64).collect()
}

fn interpolated(values: &[f64], share: f64) -> f64 {
    let place = share * (values.len() - 1) as f64;
    values[place as usize] + place.fract() * (values[place.ceil() as usize] - values[place as usize])
}

fn deviation(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64).sqrt()
}

/// A query, and the true value of its last column in each row.
struct Case(String, Vec<f64>);

fn cases(rows: &[Row]) -> Vec<Case> {
    let all = sorted(rows, |row| row.amount);
    let filtered = sorted(rows, |row| row.amount.filter(|_| row.id % 3 > 0));
    let of_shop = |shop| sorted(rows, |row| row.amount.filter(|_| row.shop == shop && row.id % 5 > 0));
    let tied = (filtered.partition_point(|&value| value < 9999.0) + 2000) as f64 / filtered.len() as f64;
    let case = |call: &str, rest: &str, truth| Case(format!("SELECT {call} FROM t {rest}"), truth);
    let some = "WHERE id % 3 > 0";
    vec![
        case("median(amount)", "", vec![interpolated(&all, 0.5)]),
        case("quantile_cont(amount, 0.95)", some, vec![interpolated(&filtered, 0.95)]),
        case("quantile_cont(amount, 0.05)", some, vec![interpolated(&filtered, 0.05)]),
        case("quantile_disc(amount, 0.9)", "", vec![all[(0.9 * all.len() as f64).ceil() as usize - 1]]),
        case(&format!("quantile_disc(amount, {tied})"), some, vec![9999.0]),
        case(
            "median(weight)",
            some,
            vec![interpolated(&sorted(rows, |row| (row.id % 3 > 0).then_some(row.weight)), 0.5)],
        ),
        case(
            "shop, max(amount), quantile_cont(amount, 0.9)",
            "WHERE id % 5 > 0 GROUP BY shop ORDER BY shop",
            (0..3).map(|shop| interpolated(&of_shop(shop), 0.9)).collect(),
        ),
        case(
            "quantile_cont(amount, 0.9) - quantile_cont(amount, 0.1)",
            some,
            vec![interpolated(&filtered, 0.9) - interpolated(&filtered, 0.1)],
        ),
        case("stddev_samp(amount)", some, vec![deviation(&filtered)]),
    ]
}

impl Trial for Case {
    const TOLERANCE: f64 = 0.1;

    fn sql(&self) -> &str {
        &self.0
    }

    fn most_read(&self) -> f64 {
        0.25
    }

    fn holds_in(&self, answer: &Answer) -> bool {
        let holds = |(row, truth): (usize, &f64)| {
            let found = answer.columns.last().unwrap().estimate(row);
            found.is_none_or(|found| {
                found.low - 1e-9 * truth.abs() <= *truth && *truth <= found.high + 1e-9 * truth.abs()
            })
        };
        answer.row_count() == self.1.len() && self.1.iter().enumerate().all(holds)
    }

    /// An exact answer counts as reading everything, however few strata it needed.
    fn share_read(last: &Answer) -> f64 {
        if last.stop == Some(Stop::Exact) { 1.0 } else { last.rows_read as f64 / last.rows_total as f64 }
    }
}

fn quantiles_and_deviations(seeds: u64) {
    let rows = rows(400_000);
    simulate("quantiles", seeds, &cases(&rows), |database, seed| {
        load(database, &rows, LoadOptions { seed: Some(seed), ..LoadOptions::mode(LoadMode::Replace) });
    });
}

#[test]
fn intervals_of_quantiles_and_deviations_hold() {
    quantiles_and_deviations(20);
}

#[test]
#[ignore = "takes a minute"]
fn intervals_of_quantiles_and_deviations_hold_over_200_seeds() {
    quantiles_and_deviations(200);
}

/// The table, loaded in two parts.
fn table(rows: &[Row]) -> (Database, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path()).unwrap();
    let (first, second) = rows.split_at(rows.len() * 19 / 20);
    load(&database, first, LoadOptions::default());
    load(&database, second, LoadOptions::mode(LoadMode::Append));
    (database, folder)
}

/// The exact rows of a query that DataFusion has no part in, and the share of the table that it read.
fn natively(database: &Database, sql: &str) -> (Vec<Vec<f64>>, f64) {
    let explained = database.explain(sql, &QueryOptions::default()).unwrap();
    assert!(!explained.on_datafusion, "{sql}: {}", explained.reason);
    let answer = explained.answer;
    let number = |cell: Cell| if let Cell::Exact(text) = cell { text.parse().unwrap() } else { f64::NAN };
    let row = |row| answer.columns.iter().map(|column| number(column.cell(row))).collect();
    ((0..answer.row_count()).map(row).collect(), answer.rows_read as f64 / answer.rows_total as f64)
}

#[test]
fn exact_quantiles_are_those_of_the_sorted_rows() {
    let rows = rows(1_500_000);
    let (database, _folder) = table(&rows);
    for Case(sql, truths) in cases(&rows) {
        let found: Vec<f64> = natively(&database, &sql).0.iter().map(|row| row[row.len() - 1]).collect();
        assert_eq!(found.len(), truths.len());
        assert!(found.iter().zip(&truths).all(|(found, truth)| (found / truth - 1.0).abs() < 1e-9), "{sql}: {found:?}");
    }
    assert!(natively(&database, "SELECT median(amount) FROM t").1 < 0.3);
    let squares = sorted(&rows, |row| Some(row.id * row.id));
    assert_eq!(natively(&database, "SELECT quantile_disc(id * id, 0.5) FROM t").0, [[squares[749_999]]]);
}

#[test]
fn extremes_and_leading_rows_come_from_the_outermost_strata() {
    let rows = rows(600_000);
    let (database, _folder) = table(&rows);
    let mut by_amount: Vec<&Row> = rows.iter().filter(|row| row.amount.is_some() && row.id % 2 == 0).collect();
    by_amount.sort_by_key(|row| (std::cmp::Reverse(row.amount), row.id));
    let shown = |row: &&Row| vec![row.shop as f64, row.id as f64, row.amount.unwrap() as f64];
    let of_shop = |shop: i64, count: usize| by_amount.iter().filter(move |row| row.shop == shop).take(count).map(shown);
    let even = "FROM t WHERE id % 2 = 0";
    let place = "row_number() OVER (PARTITION BY shop ORDER BY amount DESC, id)";
    for (sql, truth) in [
        (
            format!("SELECT shop, id, amount {even} ORDER BY amount DESC, id LIMIT 20"),
            by_amount[..20].iter().map(shown).collect::<Vec<_>>(),
        ),
        (
            format!("SELECT shop, arg_max(id, amount), max(amount) {even} GROUP BY 1"),
            (0..3).flat_map(|shop| of_shop(shop, 1)).collect(),
        ),
        (
            format!("SELECT shop, id, amount {even} QUALIFY {place} <= 3 ORDER BY shop, amount DESC, id"),
            (0..3).flat_map(|shop| of_shop(shop, 3)).collect(),
        ),
    ] {
        let (found, read) = natively(&database, &sql);
        assert_eq!(found, truth, "{sql}");
        assert!(read < 0.05, "{sql} read {read}");
    }
    let all = sorted(&rows, |row| row.amount);
    let whole = natively(&database, "SELECT min(amount), max(amount), count(DISTINCT weight) FROM t");
    assert_eq!(whole, (vec![vec![all[0], all[all.len() - 1], 40.0]], 0.0));
}

#[test]
fn values_at_a_tied_extreme_come_from_one_row() {
    let rows = rows(50_000);
    let (database, _folder) = table(&rows);
    let tied = rows.iter().filter(|row| row.amount == Some(9999));
    let first = tied.min_by_key(|row| (row.weight, -row.id)).unwrap();
    let sql = "SELECT arg_max(weight, amount), arg_max(-id, amount) FROM t WHERE amount <= 9999";
    assert_eq!(natively(&database, sql).0, [[first.weight as f64, -first.id as f64]]);
}

#[test]
fn a_sum_beside_exact_aggregates_is_estimated() {
    let (database, _folder) = table(&rows(400_000));
    let sql = "SELECT shop, sum(amount), min(amount), count(DISTINCT weight) FROM t WHERE id % 3 > 0 GROUP BY 1";
    let answer = database.query(sql, &QueryOptions::within(Tolerance::relative(0.2).unwrap())).unwrap();
    let exact = database.query(sql, &QueryOptions::default()).unwrap();
    assert_eq!(answer.stop, Some(Stop::Tolerance));
    assert!(matches!(answer.columns[1].cell(0), Cell::Estimated { .. }));
    assert_eq!(
        [&answer.columns[2].values, &answer.columns[3].values],
        [&exact.columns[2].values, &exact.columns[3].values]
    );
}

#[test]
fn the_first_of_very_many_groups_are_those_of_all() {
    let rows = rows(300_000);
    let (database, _folder) = table(&rows);
    let mut totals: Vec<(i64, i64)> =
        rows.iter().filter(|row| row.shop > 0).filter_map(|row| Some((row.amount?, row.id))).collect();
    totals.sort_unstable();
    let truth: Vec<Vec<f64>> = totals[2..12].iter().map(|&(total, id)| vec![id as f64, total as f64]).collect();
    let sql = "SELECT id, sum(amount) FROM t WHERE shop > 0 GROUP BY id ORDER BY 2, 1 LIMIT 10 OFFSET 2";
    assert_eq!(natively(&database, sql).0, truth);
}

#[test]
fn a_list_of_quantiles_has_an_interval_for_each() {
    let rows = rows(400_000);
    let (database, _folder) = table(&rows);
    let values = sorted(&rows, |row| row.amount.filter(|_| row.id % 3 > 0));
    let sql = "SELECT quantile_cont(amount, [0.1, 0.9]) AS q, 7 FROM t WHERE id % 3 > 0 ORDER BY 2 LIMIT 1";
    let answer = database.query(sql, &QueryOptions::within(Tolerance::relative(0.1).unwrap())).unwrap();
    assert_eq!(
        (answer.stop, answer.columns.len(), &answer.columns[0].type_name()[..]),
        (Some(Stop::Tolerance), 2, "float[]")
    );
    let truths = [0.1, 0.9].map(|share| interpolated(&values, share));
    for (item, truth) in answer.columns[0].items.iter().zip(truths) {
        assert!(item.estimate(0).is_some_and(|found| found.low <= truth && truth <= found.high));
    }
    assert_eq!(answer.to_arrow().unwrap().num_columns(), 4);
    for sql in [sql, &format!("SELECT * FROM ({sql})")] {
        let exact = serde_json::to_value(database.query(sql, &QueryOptions::default()).unwrap()).unwrap();
        assert_eq!(exact["rows"], serde_json::json!([[truths, 7]]));
    }
}
