//! The Bayesian models, plots and the convergence benchmark.

use std::path::Path;

use ciss::arrow::array::AsArray;
use ciss::arrow::datatypes::{Decimal128Type, Int64Type};
use ciss::{Cell, Database, LoadOptions, Method, QueryOptions, Stop, Tolerance};
use ciss_synth::{Ledger, Shape};
use serde_json::Value;

use crate::support::{run, succeed};

const LEDGER: Ledger = Ledger { rows: 200_000, seed: 3, shape: Shape::LogNormal };
const SQL: &str = "SELECT SUM(amount) AS v FROM ledger WHERE policy_id % 3 = 0";

/// A folder whose `db` holds the ledger, loaded in two commits.
fn loaded() -> (tempfile::TempDir, Database) {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path().join("db")).unwrap();
    let batches: Vec<_> = LEDGER.batches().collect();
    for part in batches.chunks(3) {
        let options = LoadOptions { seed: Some(1), ..LoadOptions::mode(ciss::LoadMode::CreateOrAppend) };
        database.load("ledger", Ledger::schema(), part.iter().cloned().map(Ok), &options).unwrap();
    }
    (folder, database)
}

/// The sum of the amounts that pass `keep`, which is given the policy and the cents, from the generator's own rows.
fn true_cents(keep: impl Fn(i64, i128) -> bool) -> i128 {
    let of_batch = |batch: ciss::arrow::array::RecordBatch| {
        let policies = batch["policy_id"].as_primitive::<Int64Type>().values().iter();
        let rows = policies.zip(batch["amount"].as_primitive::<Decimal128Type>());
        rows.filter_map(|(&policy, cents)| cents.filter(|&cents| keep(policy, cents))).sum::<i128>()
    };
    LEDGER.batches().map(of_batch).sum()
}

fn options(method: Method, tolerance: Tolerance) -> QueryOptions {
    QueryOptions { method, ..QueryOptions::within(tolerance) }
}

#[test]
fn every_method_ends_at_the_exact_answer() {
    let (_folder, database) = loaded();
    let cents = true_cents(|policy, _| policy % 3 == 0);
    for method in Method::all() {
        let options = options(method, Tolerance::absolute(1e-9).unwrap());
        let answer = database.query(SQL, &options).unwrap();
        assert_eq!(answer.columns[0].cell(0), Cell::Exact(format!("{}.{:02}", cents / 100, cents % 100)), "{method}");
        assert!(answer.stop == Some(Stop::Exact) && !answer.is_model_based(), "{method}");
        let nothing = database.query(&format!("{SQL} AND policy_id % 6 = 1 ERROR WITHIN 1B"), &options).unwrap();
        assert_eq!(nothing.columns[0].cell(0), Cell::Null, "{method}");
    }
}

#[test]
fn models_estimate_sums_and_counts_beside_strata_that_are_settled() {
    let (_folder, database) = loaded();
    let mixed = true_cents(|policy, cents| policy % 3 == 0 || cents > 409_600) as f64 / 100.0;
    let count = "SELECT COUNT(*) FROM ledger WHERE entry_id % 2 = 0".to_owned();
    let both_signs = "SELECT SUM(entry_id - 50000) FROM ledger WHERE entry_id % 2 = 0".to_owned();
    for (sql, truth) in [(format!("{SQL} OR amount > 4096"), mixed), (count, 1e5), (both_signs, 5_000_100_000.0)] {
        for method in Method::all().skip(1) {
            let answer = database.query(&sql, &options(method, Tolerance::absolute(0.2 * truth).unwrap())).unwrap();
            let found = answer.estimate(0, 0).unwrap();
            assert!(answer.stop == Some(Stop::Tolerance) && answer.is_model_based(), "{method}: {sql}");
            assert!(found.high - found.low <= 0.4 * truth, "{method}: {found:?}");
            assert!((found.value / truth - 1.0).abs() < 0.5, "{method}: {found:?} for {truth}");
        }
    }
}

#[test]
fn what_no_model_can_estimate_is_answered_exactly() {
    let (_folder, database) = loaded();
    let options = options("row".parse().unwrap(), Tolerance::relative(0.2).unwrap());
    for sql in [format!("{SQL} GROUP BY channel"), SQL.replace("SUM", "AVG"), SQL.replace("SUM", "1e-6 * SUM")] {
        let explained = database.explain(&sql, &options).unwrap();
        assert!(!explained.sampled && explained.reason.contains("one plain SUM"), "{sql}: {}", explained.reason);
        let exact = database.query(&sql, &QueryOptions::default()).unwrap();
        assert_eq!(explained.answer.columns[0].cell(0), exact.columns[0].cell(0));
    }
}

#[test]
fn a_cancelled_model_gives_the_interval_it_reached() {
    let (_folder, database) = loaded();
    let options = options("abc".parse().unwrap(), Tolerance::relative(1e-6).unwrap());
    let mut rounds = database.rounds(SQL, &options).unwrap();
    let reached = rounds.nth(30).unwrap().unwrap();
    options.cancel.cancel();
    let last = rounds.finish().unwrap();
    assert_eq!((last.stop, last.estimate(0, 0)), (Some(Stop::Cancelled), reached.estimate(0, 0)));
}

fn read(folder: &Path, name: &str) -> String {
    std::fs::read_to_string(folder.join(name)).unwrap()
}

#[test]
fn the_command_says_model_based_and_explains_traces_and_plots() {
    let (folder, _database) = loaded();
    let folder = folder.path();
    let ask = |command, more: &[&str]| run(folder, &[&[command, "db", SQL, "--within", "10%"], more].concat());
    let pooled = ["--method", "pooled:uniform", "--format", "json"];
    let answer = ask("query", &[&pooled[..], &["--plot", "p.svg", "--trace", "t.jsonl"]].concat()).stdout;
    let json: Value = serde_json::from_str(&answer).unwrap();
    assert_eq!((&json["method"], &json["model_based"]), (&"pooled".into(), &true.into()));
    let trace = read(folder, "t.jsonl");
    assert!(trace.lines().count() > 10 && trace.ends_with(&answer));
    assert!(read(folder, "p.svg").contains("v (pooled, 95%)"));
    assert!(ask("query", &["--method", "row"]).stdout.contains("model-based (row)"));
    assert!(ask("query", &["--method", "row", "--format", "csv"]).stderr.contains("model-based (row)"));
    assert!(!ask("query", &[]).stdout.contains("model-based"));

    // The strata's variances are those of the interval.
    let explained: Value = serde_json::from_str(&ask("explain", &pooled).stdout).unwrap();
    let variance: f64 = explained["strata"].as_array().unwrap().iter().filter_map(|one| one["variance"].as_f64()).sum();
    let [low, high] = ["low", "high"].map(|end| json["rows"][0][0][end].as_f64().unwrap());
    assert!(((high - low) / (2.0 * 1.959_964 * variance.sqrt()) - 1.0).abs() < 1e-5);

    for wrong in [["--method", "bayes"], ["--method", "pooled:0,0"], ["--plot", "p.png"]] {
        assert_eq!(ask("query", &wrong).status, Some(2), "{wrong:?}");
    }
    let grouped = "SELECT channel, SUM(amount) AS v FROM ledger WHERE policy_id % 3 = 0 GROUP BY 1 ERROR WITHIN 30%";
    succeed(folder, &["query", "db", grouped, "--plot", "g.svg"]);
    assert!(["broker: v", "direct: v"].iter().all(|title| read(folder, "g.svg").contains(title)));
}

#[test]
fn the_benchmark_shows_the_row_models_failing_where_certified_holds() {
    let folder = tempfile::tempdir().unwrap();
    let settings = "bench convergence --out out --shape light --rows 400K --cost-rows 50K --seeds 20 --within 20%";
    succeed(folder.path(), &settings.split(' ').collect::<Vec<_>>());
    let runs = read(folder.path(), "out/convergence.csv");
    assert_eq!(runs.lines().count(), 1 + 3 * 8 * 20);
    let covered = |correlation: &str, method: &str| {
        let cell = format!("light,{correlation},20%,{method},");
        runs.lines().filter(|line| line.starts_with(&cell) && line.contains(",true,false,")).count()
    };
    assert!(covered("strong", "certified") >= 19 && covered("none", "row") >= 18);
    assert!(covered("strong", "row") <= 12 && covered("strong", "replacing-beta") <= 12);
    let report = read(folder.path(), "out/report.html");
    assert!(report.contains("Undecided:</b> certified") && !report.contains("src=") && !report.contains("href="));
    assert!(report.contains("a cell passes with 16 of 20 runs covering. Use more than 29."));
    assert_eq!(read(folder.path(), "out/cost.csv").lines().count(), 7);
}

#[test]
fn the_benchmark_takes_a_users_query_and_leaves_the_table_alone() {
    let (folder, database) = loaded();
    let version = database.table_info("ledger").unwrap().version;
    let bench = |sql: &str| {
        run(folder.path(), &["bench", "convergence", "db", sql, "--out", "o", "--seeds", "3", "--within", "10%"])
    };
    let done = bench(&format!("{SQL} AND kind <> '<script>'"));
    assert_eq!(done.status, Some(0), "{}", done.stderr);
    assert!(!read(folder.path(), "o/report.html").contains("<script>"));
    let truth = true_cents(|policy, _| policy % 3 == 0) as f64 / 100.0;
    let runs = read(folder.path(), "o/convergence.csv");
    let estimates: Vec<f64> =
        runs.lines().skip(1).map(|line| line.split(',').nth(6).unwrap().parse().unwrap()).collect();
    assert!(estimates.len() == 24 && estimates.iter().all(|estimate| (estimate / truth - 1.0).abs() < 0.5), "{runs}");
    assert_ne!(estimates[0], estimates[8], "each seed has its own sample");
    assert_eq!(database.table_info("ledger").unwrap().version, version);

    let refused = bench(&format!("{SQL} GROUP BY kind"));
    assert!(refused.status == Some(1) && refused.stderr.contains("at most a WHERE"), "{}", refused.stderr);
}
