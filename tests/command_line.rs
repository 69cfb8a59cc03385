//! The commands, as a user runs them.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{real_data, run, succeed};

const BOOKS: &str = "kind,Line Value,note\nfee,10.50,=1+1\nfee,-0.25,\nclaim,-900.00,\"a,b\"\n";

fn books() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("books.csv"), BOOKS).unwrap();
    succeed(folder.path(), &["load", "db", "books.csv", "--seed", "7"]);
    folder
}

#[test]
fn the_json_answer_has_the_promised_fields() {
    let sql = "SELECT KIND, SUM(\"line value\") AS V FROM Books GROUP BY 1";
    let text = succeed(books().path(), &["query", "db", sql, "--format", "json"]);
    assert!(text.contains("[\"claim\",-900.00]"), "{text}");
    let mut answer: Value = serde_json::from_str(&text).unwrap();
    assert!(answer["elapsed_ms"].take().is_f64());
    let expected = json!({
        "columns": [{"name": "kind", "type": "text"}, {"name": "V", "type": "decimal(38,2)"}],
        "rows": [["claim", -900.0], ["fee", 10.25]],
        "stop": "exact", "method": "certified", "confidence": 0.95, "unlisted_groups": null,
        "rows_read": 0, "rows_total": 3, "blocks_read": 0, "blocks_skipped": 0, "blocks_total": 3,
        "tables": {"books": {"version": 1, "seed": 7}}, "elapsed_ms": null,
    });
    assert_eq!(answer, expected);
}

#[test]
fn csv_has_bounds_whenever_estimates_are_allowed_and_keeps_text_as_text() {
    let folder = books();
    let csv = |sql| succeed(folder.path(), &["query", "db", sql, "--format", "csv"]);
    let sql = "SELECT MIN(note) AS first, COUNT(*) AS n FROM books ERROR WITHIN 1% AT CONFIDENCE 99% WITHIN 5 SECONDS";
    assert_eq!(csv(sql), "first,n,n_low,n_high\n'=1+1,3,3,3\n");
    assert_eq!(csv("SELECT COUNT(*) AS n, SUM(\"Line Value\") AS v FROM books WHERE kind = 'none'"), "n,v\n0,\n");
}

#[test]
fn each_mistake_gives_one_line_that_names_it() {
    let folder = books();
    let huge = "SELECT SUM(CAST('9' || repeat('0', 37) AS DECIMAL(38,0))) FROM books";
    for (arguments, status, words) in [
        (&["query", "db", "SELECT SUM(knd) FROM books"][..], 1, "no column \"knd\"; did you mean \"kind\"?"),
        (&["query", "db", "SELECT COUNT(*) FROM boks"], 1, "no table \"boks\"; did you mean \"books\"?"),
        (&["query", "db", "SELECT SUM( FROM books"], 1, "bad SQL"),
        (&["query", "db", huge], 1, "overflows"),
        (&["query", "db", "COPY books TO 'out.csv'"], 1, "only SELECT"),
        (&["query", "db", "SELECT COUNT(*) FROM books ERROR WITHIN 0%"], 1, "above 0%"),
        (&["query", "nowhere", "SELECT COUNT(*) FROM books"], 1, "no database at nowhere"),
        (&["query", "db", "SELECT 1", "--within", "0"], 2, "above zero"),
        (&["query", "db", "SELECT 1", "--within", "-1"], 2, "above zero"),
        (&["query", "db", "SELECT 1", "--within", "abc"], 2, "not a tolerance"),
        (&["query", "db", "SELECT 1", "--within", "0.01"], 2, "write 1%"),
        (&["query", "db", "SELECT 1", "--confidence", "95"], 2, "between 0 and 1"),
        (&["load", "db", "absent.csv"], 1, "absent.csv"),
        (&["load", "db", "books.csv"], 1, "--append"),
        (&["load", "db", "books.csv", "--table", "../up"], 1, "cannot name a table"),
    ] {
        let run = run(folder.path(), arguments);
        assert_eq!((run.status, run.stdout.as_str()), (Some(status), ""), "{arguments:?}");
        assert!(run.stderr.lines().next().unwrap().contains(words), "{arguments:?}: {}", run.stderr);
        assert!(status == 2 || run.stderr.lines().count() == 1, "{}", run.stderr);
    }
    let left: Vec<_> =
        std::fs::read_dir(folder.path().join("db")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(left, ["books"]);
}

#[test]
fn the_demo_estimates_and_brackets_its_exact_answer() {
    let text = succeed(tempfile::tempdir().unwrap().path(), &["demo", "--rows", "300K", "--within", "5%"]);
    assert!(text.contains(" ± ") && text.contains("inside the interval"), "{text}");
}

#[test]
#[ignore = "needs the real tables"]
fn with_test_data_real_tables_give_their_published_totals() {
    let folder = tempfile::tempdir().unwrap();
    for (table, total) in [("tfl_spend", "13616555326.08"), ("online_retail", "9747747.93")] {
        succeed(folder.path(), &["load", "db", real_data(&format!("real/{table}.parquet")).to_str().unwrap()]);
        assert!(succeed(folder.path(), &["query", "db", &format!("SELECT SUM(amount) FROM {table}")]).contains(total));
    }
}

#[test]
fn a_trace_replaces_only_an_earlier_trace() {
    let folder = books();
    let trace_to = |file| run(folder.path(), &["query", "books.csv", "SELECT COUNT(*) FROM books", "--trace", file]);
    assert!(trace_to("books.csv").stderr.contains("is not a trace; pass --force"));
    assert_eq!(std::fs::read_to_string(folder.path().join("books.csv")).unwrap(), BOOKS);
    assert_eq!([trace_to("trace").stderr, trace_to("trace").stderr], ["", ""]);
    assert_eq!(std::fs::read_to_string(folder.path().join("trace")).unwrap().lines().count(), 1);
}

#[test]
fn a_parquet_answer_can_be_read_back_or_is_refused() {
    let folder = books();
    let write = |sql, file| run(folder.path(), &["query", ":memory:", sql, "--out", file]);
    assert!(write("SELECT 1 a, 2 a", "a.parquet").stderr.contains("two columns are named \"a\""));
    assert!(write("SELECT 1", "none/a.parquet").stderr.contains("its folder does not exist"));
    assert!(write("SELECT INTERVAL 2 DAY AS span", "a.parquet").stdout.starts_with("Wrote 1 row to"));
    assert_eq!(succeed(folder.path(), &["query", "a.parquet", "FROM a", "--format", "csv"]), "span\n2 days\n");
    assert!(succeed(folder.path(), &["query", "a.parquet", "SHOW COLUMNS FROM a"]).contains("span"));
}
