//! Whether intervals hold through each thing that can be done with sums, by simulation over load seeds.
//!
//! The true rows are those of a plain DataFusion context, which shares no code with the executor.

use std::collections::HashMap;

use ciss::arrow::array::{AsArray, RecordBatch};
use ciss::arrow::compute::cast;
use ciss::arrow::datatypes::{DataType, Float64Type};
use ciss::arrow::util::display::array_value_to_string;
use ciss::datafusion::prelude::SessionContext;
use ciss::{Answer, Cell, Database, LoadMode, LoadOptions, QueryOptions, Stop, Tolerance};
use ciss_synth::{Ledger, Shape};

use crate::coverage::Plain;
use crate::simulation::{Trial, simulate};

const ROWS: &str = "FROM t WHERE kind = 'premium' AND policy_id % 4 > 0";

/// A query whose last column is its value, and whose others tell its rows apart.
struct Case {
    sql: String,
    /// The same for DataFusion, if that does not know the syntax.
    plain_sql: Option<String>,
    /// The most that the median run may read, as a share of the rows.
    most_read: f64,
}

fn cases() -> Vec<Case> {
    let case = |sql: String, most_read| Case { sql, plain_sql: None, most_read };
    let total = "CAST(SUM(amount) AS DOUBLE)";
    let by = |key: &str| format!("(SELECT {key} AS a, {total} AS v {ROWS} GROUP BY 1) AS s");
    let (channels, years) = (by("channel"), by("EXTRACT(YEAR FROM posted)"));
    let cells =
        format!("(SELECT channel AS a, EXTRACT(YEAR FROM posted) AS b, {total} AS v {ROWS} GROUP BY 1, 2) AS s");
    let of_kind = |table: &str, kind: &str| {
        format!(
            "(SELECT reconciled AS a, {total} AS v FROM {table} WHERE kind = '{kind}' AND policy_id % 4 > 0 GROUP BY 1)"
        )
    };
    let (premiums, claims) = (of_kind("t", "premium"), of_kind("t", "claim"));
    let halves = "CAST(SUM(CASE WHEN entry_id % 2 = 0 THEN amount ELSE -amount END) AS DOUBLE)";
    let rates = "(VALUES (true, 'premium', 1.5), (false, 'premium', 0.5), (true, 'fee', 3.0)) AS r(done, class, rate)";
    vec![
        case(format!("SELECT channel, reconciled, SUM(amount) {ROWS} GROUP BY ROLLUP (channel, reconciled)"), 0.6),
        case(format!("SELECT channel, AVG(amount) {ROWS} GROUP BY CUBE (channel)"), 0.2),
        case(format!("SELECT a, v / SUM(v) OVER () FROM {channels}"), 0.2),
        case(format!("SELECT a, SUM(v) OVER (ORDER BY a) FROM {years}"), 0.2),
        case(format!("SELECT a, AVG(v) OVER (ORDER BY a ROWS 2 PRECEDING) FROM {years}"), 0.2),
        case(format!("SELECT a, v / LAG(v) OVER (ORDER BY a) FROM {years}"), 0.3),
        case(format!("SELECT a, v FROM {channels} QUALIFY RANK() OVER (ORDER BY v DESC) <= 2"), 0.3),
        case(format!("SELECT a, SUM(v) OVER (ORDER BY v DESC) FROM {channels}"), 0.4),
        case(format!("SELECT 'in', a, v FROM {premiums} UNION ALL SELECT 'out', a, v FROM {claims}"), 0.4),
        case(format!("SELECT p.a, c.v / p.v FROM {premiums} AS p JOIN {claims} AS c ON p.a = c.a"), 0.5),
        case(
            format!("SELECT p.a, p.v - c.v FROM {premiums} AS p FULL JOIN {} AS c ON p.a = c.a", of_kind("u", "claim")),
            0.4,
        ),
        case(format!("SELECT a, v / (SELECT {total} {ROWS}) FROM {channels}"), 0.2),
        case(format!("SELECT a, AVG(v) FROM {cells} GROUP BY a"), 0.2),
        case(format!("SELECT MAX(v) FROM {years}"), 0.2),
        case(format!("SELECT a, v FROM {channels} WHERE v > 0.2 * (SELECT {total} {ROWS})"), 0.4),
        case(format!("SELECT channel, SUM(amount) {ROWS} GROUP BY 1 HAVING COUNT(*) > 20000"), 0.3),
        case(format!("SELECT product, SUM(amount) {ROWS} GROUP BY 1 ORDER BY 2 DESC LIMIT 2"), 0.3),
        case(format!("SELECT SUM(amount * rate) FROM t JOIN {rates} ON reconciled = done AND kind = class"), 0.1),
        case(
            "SELECT band, SUM(amount) FROM t JOIN p ON t.policy_id = p.policy_id WHERE kind = 'premium' GROUP BY 1"
                .into(),
            0.2,
        ),
        // Some kinds never pass, so their groups are possible and do not exist.
        case(
            format!(
                "SELECT SUM(whole) FROM (SELECT SUM(amount) AS v, (SELECT {total} {ROWS}) AS whole FROM t WHERE length(kind) + entry_id * 0 > 5 GROUP BY kind) AS s"
            ),
            1.0,
        ),
        case(
            format!(
                "SELECT a, 1 FROM (SELECT a FROM {} ORDER BY v DESC LIMIT 8) AS top LIMIT 2 OFFSET 3",
                by("product")
            ),
            1.0,
        ),
        case(format!("SELECT a, v / FIRST_VALUE(v) OVER (ORDER BY a) FROM {years}"), 0.3),
        // The denominator is a difference of two equal halves, so its sign is in doubt almost to the end.
        case(format!("SELECT {total} / {halves} {ROWS}"), 1.0),
        // Nearly all fees pass, so this takes the narrower control.
        case("SELECT SUM(amount) FROM t WHERE kind = 'fee' AND policy_id > 200".into(), 0.1),
        case(format!("SELECT SUM(amount / nullif(CAST(broker_id AS BIGINT) - 1, 0)) {ROWS} AND broker_id < 30"), 0.3),
        Case {
            sql: format!("PIVOT (SELECT reconciled, kind, amount {ROWS}) ON kind USING SUM(amount)"),
            plain_sql: Some(format!("SELECT reconciled, SUM(amount) {ROWS} GROUP BY 1")),
            most_read: 0.2,
        },
    ]
}

type Truth = HashMap<Vec<String>, Option<f64>>;

fn truth(context: &SessionContext, sql: &str) -> Truth {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let batches = runtime.block_on(async { context.sql(sql).await?.collect().await }).unwrap();
    let mut rows = Truth::new();
    for batch in batches {
        let (values, keys) = batch.columns().split_last().unwrap();
        let values = cast(values, &DataType::Float64).unwrap();
        for (row, value) in values.as_primitive::<Float64Type>().iter().enumerate() {
            rows.insert(keys.iter().map(|key| array_value_to_string(key, row).unwrap()).collect(), value);
        }
    }
    rows
}

/// Whether every listed value holds its truth. The last answer must also have just the true rows.
fn holds(answer: &Answer, truth: &Truth) -> bool {
    let (values, keys) = answer.columns.split_last().unwrap();
    let row_holds = |row: usize| {
        let text = |cell: Cell| if let Cell::Exact(text) = cell { text } else { String::new() };
        let key: Vec<String> = keys.iter().map(|key| text(key.cell(row))).collect();
        match (values.estimate(row), truth.get(&key)) {
            // DataFusion keeps only six places of an average of decimals.
            (Some(found), Some(Some(truth))) => {
                (found.low - 1e-6 * truth.abs()..=found.high + 1e-6 * truth.abs()).contains(truth)
            }
            (None, Some(truth)) => truth.is_none(),
            _ => answer.stop.is_none(),
        }
    };
    (0..answer.row_count()).all(row_holds) && (answer.stop.is_none() || answer.row_count() == truth.len())
}

impl Trial for (Case, Truth) {
    const TOLERANCE: f64 = 0.1;

    fn sql(&self) -> &str {
        &self.0.sql
    }

    fn most_read(&self) -> f64 {
        self.0.most_read
    }

    fn holds_in(&self, answer: &Answer) -> bool {
        holds(answer, &self.1)
    }

    /// An exact answer counts as reading everything, however many blocks it skipped.
    fn share_read(last: &Answer) -> f64 {
        if last.stop == Some(Stop::Exact) { 1.0 } else { last.rows_read as f64 / last.rows_total as f64 }
    }
}

fn every_operator(seeds: u64) {
    let ledger = |seed| Plain::of(Ledger { rows: 400_000, seed, shape: Shape::LogNormal }.batches()).0;
    let policies = ciss::arrow::array::Int64Array::from_iter_values(0..20_000);
    let bands = policies.unary::<_, ciss::arrow::datatypes::Int64Type>(|policy| policy % 3);
    let policies = RecordBatch::try_from_iter([
        ("policy_id", std::sync::Arc::new(policies) as _),
        ("band", std::sync::Arc::new(bands) as _),
    ]);
    let tables = [("t", ledger(8)), ("u", ledger(9)), ("p", policies.unwrap())];
    let context = SessionContext::new();
    tables.iter().for_each(|(name, rows)| _ = context.register_batch(*name, rows.clone()).unwrap());
    let with_truth = |case: Case| {
        let truth = truth(&context, case.plain_sql.as_ref().unwrap_or(&case.sql));
        (case, truth)
    };
    let cases: Vec<(Case, Truth)> = cases().into_iter().map(with_truth).collect();
    simulate("operators", seeds, &cases, |database, seed| {
        for (table, (name, rows)) in (0..).zip(&tables) {
            let options = LoadOptions { seed: Some(3 * seed + table), ..LoadOptions::mode(LoadMode::Replace) };
            database.load(name, rows.schema(), [Ok(rows.clone())], &options).unwrap();
        }
    });
}

#[test]
fn intervals_hold_through_every_operator() {
    every_operator(15);
}

#[test]
#[ignore = "takes a minute or two"]
fn intervals_hold_through_every_operator_over_200_seeds() {
    every_operator(200);
}

#[test]
fn a_prepared_statement_sees_later_rows_and_other_columns() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path().join("db")).unwrap();
    let load = |text: &str, mode| {
        let file = folder.path().join("t.csv");
        std::fs::write(&file, text).unwrap();
        database.load_files(None, &[file], &LoadOptions::mode(mode)).unwrap();
    };
    load("kind,amount\nfee,1.50\nclaim,2.25\n", LoadMode::Replace);
    let prepared = database.prepare("SELECT SUM(amount) FROM t WHERE kind = 'fee'").unwrap();
    let total = || prepared.query(&QueryOptions::default()).map(|answer| answer.columns[0].cell(0));
    assert_eq!(total().unwrap(), Cell::Exact("1.50".into()));
    load("kind,amount\nrefund,7.00\nfee,3.00\n", LoadMode::Append);
    assert_eq!(total().unwrap(), Cell::Exact("4.50".into()));
    load("amount,note,kind\n8.1255,x,fee\n", LoadMode::Replace);
    assert_eq!(total().unwrap(), Cell::Exact("8.1255".into()));
    load("cost,kind\n8.50,fee\n", LoadMode::Replace);
    assert!(total().unwrap_err().to_string().contains("no column \"amount\""));
}

#[test]
fn windows_of_windows_do_not_multiply_their_work() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path()).unwrap();
    let ledger = Ledger { rows: 200_000, seed: 1, shape: Shape::LogNormal };
    database
        .load("t", Ledger::schema(), ledger.batches().map(Ok), &LoadOptions { seed: Some(1), ..LoadOptions::default() })
        .unwrap();
    let mut sql = format!("SELECT abs(CAST(SUM(amount) AS DOUBLE) * COUNT(*)) AS a {ROWS} GROUP BY product");
    for _ in 0..12 {
        sql = format!("SELECT greatest(a, a * 1) AS a FROM (SELECT SUM(a) OVER () AS a FROM ({sql}))");
    }

    let truth = database.query(&sql, &QueryOptions::default()).unwrap().estimate(0, 0).unwrap().value;
    let answer = database.query(&sql, &QueryOptions::within(Tolerance::relative(0.3).unwrap())).unwrap();
    let found = answer.estimate(0, 0).unwrap();
    assert!(answer.stop == Some(Stop::Tolerance) && found.low <= truth && truth <= found.high, "{found:?}");
}
