//! Nothing exact gives the sample away, and nothing but the sample and the query decides an estimate.

use std::sync::Arc;

use ciss::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use ciss::{CompactOptions, Database, LoadMode, LoadOptions, QueryOptions, Stop};
use ciss_synth::{Ledger, Shape};
use rand::prelude::*;
use tempfile::TempDir;

/// The same rows, in two commits, with the sample of this seed.
fn ledger(seed: u64) -> (TempDir, Database) {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path()).unwrap();
    for (rows, part) in [(70_000, 1), (9_000, 2)] {
        let ledger = Ledger { rows, seed: part, shape: Shape::LogNormal };
        let options = LoadOptions { seed: Some(seed), ..LoadOptions::mode(LoadMode::CreateOrAppend) };
        database.load("t", Ledger::schema(), ledger.batches().map(Ok), &options).unwrap();
    }
    (folder, database)
}

/// Statements whose rows, or their order, SQL leaves open.
const OPEN: [&str; 30] = [
    "SELECT entry_id FROM t LIMIT 20000",
    "SELECT * FROM t WHERE kind = 'claim' LIMIT 50 OFFSET 3000",
    "SELECT entry_id, amount FROM t WHERE policy_id % 9 = 0",
    "SELECT entry_id FROM t ORDER BY kind LIMIT 100",
    "SELECT entry_id FROM t WHERE amount > 900 ORDER BY region DESC",
    "SELECT DISTINCT policy_id FROM t LIMIT 100",
    "SELECT policy_id, MAX(amount) FROM t GROUP BY 1 LIMIT 100",
    "SELECT policy_id, MAX(reconciled) AS m FROM t GROUP BY 1 ORDER BY m LIMIT 100",
    "SELECT SUM(amount) FROM (SELECT * FROM t LIMIT 30000)",
    "SELECT a.entry_id FROM t a JOIN t b ON a.entry_id = b.policy_id LIMIT 100",
    "SELECT entry_id FROM t WHERE amount > 5000 UNION ALL SELECT policy_id FROM t WHERE amount < -5000",
    "SELECT entry_id FROM t UNION ALL SELECT policy_id FROM t LIMIT 100",
    "SELECT DISTINCT ON (kind) kind, entry_id, amount FROM t",
    "SELECT kind, first(entry_id), last(amount), any_value(policy_id), arg_max(entry_id, region) FROM t GROUP BY 1",
    "SELECT string_agg(entry_id::TEXT), string_agg(DISTINCT region) FROM t WHERE amount > 5000",
    "SELECT entry_id FROM t QUALIFY row_number() OVER () <= 100",
    "SELECT entry_id FROM t QUALIFY row_number() OVER (PARTITION BY region ORDER BY kind) <= 3",
    "SELECT entry_id, lag(entry_id) OVER (ORDER BY kind), SUM(amount) OVER (ROWS 2 PRECEDING) FROM t WHERE amount > 900",
    "SELECT DISTINCT last_value(entry_id) OVER (ORDER BY kind) FROM t",
    "SELECT DISTINCT (SELECT i.entry_id FROM t i WHERE i.region = o.region LIMIT 1) FROM t o",
    "SELECT a.entry_id, b.entry_id FROM t a JOIN t b USING (region) LIMIT 20 OFFSET 30000",
    "SELECT a.entry_id, b.entry_id, c.entry_id FROM t a, t b, t c LIMIT 5",
    "SELECT a.entry_id, b.entry_id FROM t a LEFT JOIN t b USING (kind) WHERE a.policy_id % 50 = 7 LIMIT 5",
    "WITH m AS MATERIALIZED (SELECT * FROM t WHERE amount > 5000) SELECT t.entry_id FROM t JOIN m USING (kind) LIMIT 5",
    "WITH RECURSIVE r(n) AS (SELECT entry_id FROM t WHERE amount > 5000 UNION ALL SELECT n + 1 FROM r) \
     SELECT n FROM r WHERE n % 2 = 0 LIMIT 3000",
    "SELECT entry_id, row_number() OVER () FROM t LIMIT 30000",
    "SELECT entry_id, entry_id IN (SELECT policy_id FROM t) FROM (SELECT * FROM t LIMIT 30000) LIMIT 100",
    "SELECT approx_median(amount), approx_percentile_cont(amount, 0.9), approx_distinct(policy_id) FROM t",
    "SELECT region, any_value(entry_id ORDER BY kind) FROM t GROUP BY 1",
    "SELECT region FROM (SELECT region, SUM(amount) FROM t WHERE reconciled GROUP BY 1 LIMIT 3) ERROR WITHIN 20%",
];

#[test]
fn what_sql_leaves_open_is_the_same_whatever_the_sample() {
    let tables = [1, 2].map(ledger);
    for sql in OPEN {
        let rows = |database: &Database| database.query(sql, &QueryOptions::default()).unwrap().to_arrow().unwrap();
        let [one, other] = [&tables[0].1, &tables[1].1].map(rows);
        assert!(one.num_rows() > 0 && one.columns() == other.columns(), "{sql}");
    }
    let exports = tables.map(|(folder, database)| {
        database.export("t", folder.path().join("t.csv"), false, &Default::default()).unwrap();
        std::fs::read_to_string(folder.path().join("t.csv")).unwrap()
    });
    assert!(exports[0].lines().count() == 79_001 && exports[0] == exports[1]);
}

#[test]
fn pages_of_a_listing_follow_on_from_each_other() {
    let (_folder, database) = ledger(1);
    for listing in [
        "SELECT entry_id, amount FROM t",
        "SELECT entry_id, row_number() OVER () FROM t",
        "SELECT a.entry_id, b.entry_id FROM t a JOIN t b USING (region)",
    ] {
        let page = |ending: &str| {
            database.query(&format!("{listing} {ending}"), &QueryOptions::default()).unwrap().to_arrow().unwrap()
        };
        let all = page("LIMIT 79000");
        for start in [0, 16_000, 50_000, 78_990] {
            assert_eq!(page(&format!("LIMIT 10 OFFSET {start}")), all.slice(start, 10), "{listing} {start}");
        }
    }
}

#[test]
fn the_slices_of_a_large_join_hold_each_row_once() {
    let (_folder, database) = ledger(1);
    let pairs = "SELECT a.entry_id AS x, b.entry_id AS y FROM t a JOIN t b ON a.entry_id % 400 = b.entry_id % 400 \
                 WHERE a.amount < 0 AND b.entry_id % 3 > 0";
    let totals = |ending: &str| {
        let sql = format!("SELECT count(*), sum(x), sum(y), sum(x * y) FROM ({pairs} {ending})");
        crate::tables::answer(&database, &sql).unwrap()
    };
    assert_eq!(totals("LIMIT 1000000000"), totals(""));
}

/// Rows with many rare regions, whose codes a merge numbers in the order of their levels.
fn regional_rows(random: &mut StdRng) -> RecordBatch {
    let rows = 0..200_000;
    let region = |_| format!("r{}", (600.0 * random.random::<f64>().powi(6)) as u32);
    let regions: ArrayRef = Arc::new(StringArray::from_iter_values(rows.clone().map(region)));
    let amounts: ArrayRef = Arc::new(Int64Array::from_iter_values(rows.clone().map(|_| random.random_range(50..500))));
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(rows));
    RecordBatch::try_from_iter([("id", ids), ("region", regions), ("amount", amounts)]).unwrap()
}

#[test]
fn merging_changes_no_estimate() {
    let some = "FROM t WHERE id % 3 > 0 AND region IN ('r0', 'r1', 'r2', 'r3') GROUP BY 1 ORDER BY 1 ERROR WITHIN 40%";
    let statements =
        [format!("SELECT region, SUM(amount), COUNT(*) {some}"), format!("SELECT upper(region), AVG(amount) {some}")];
    let mut estimated = 0;
    for seed in 0..30 {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(folder.path()).unwrap();
        let rows = regional_rows(&mut StdRng::seed_from_u64(seed));
        let options = LoadOptions { seed: Some(seed), measures: vec!["amount".into()], ..LoadOptions::default() };
        database.load("t", rows.schema(), [Ok(rows)], &options).unwrap();
        let ask = |sql: &String| database.query(sql, &QueryOptions::default()).unwrap();
        let before = statements.each_ref().map(ask);
        database.compact("t", &CompactOptions::default()).unwrap();
        for (before, after) in before.into_iter().zip(statements.each_ref().map(ask)) {
            assert_eq!((before.stop, before.row_count()), (after.stop, after.row_count()), "seed {seed}");
            estimated += usize::from(before.stop == Some(Stop::Tolerance));
            for row in 0..before.row_count() {
                let [one, other] = [&before, &after].map(|answer| answer.estimate(row, 1).unwrap());
                // Squares are added in single precision, block by block.
                let slack = 1.0 + 1e-4 * (one.high - one.low);
                assert!((one.low - other.low).abs() <= slack && (one.high - other.high).abs() <= slack, "seed {seed}");
            }
        }
    }
    assert!(estimated >= 50, "{estimated}");
}
