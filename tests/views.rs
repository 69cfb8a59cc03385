//! Saved and temporary views.

use std::io::Write;
use std::process::Stdio;

use ciss::{Database, Error, ErrorKind, LoadOptions, Parameters, QueryOptions, Session};
use serde_json::json;

use crate::sql_logic::small_tables;
use crate::support::{command, ledger_in_memory, rows_of, run, succeed};

fn ask(session: &Session, sql: &str) -> ciss::Result<serde_json::Value> {
    session.query(sql, &Parameters::NONE, &QueryOptions::default()).map(|answer| rows_of(&answer))
}

#[test]
fn a_query_on_views_is_estimated_as_its_expansion_is() {
    let database = ledger_in_memory(400_000, 1);
    database
        .save_view("Claims", "SELECT product, -amount AS paid, policy_id FROM ledger WHERE kind = 'claim'")
        .unwrap();
    let session = database.session();
    ask(&session, "CREATE TEMP VIEW even AS SELECT SUM(paid) FROM claims WHERE policy_id % 2 = 0").unwrap();
    let options = QueryOptions::within("5%".parse().unwrap());
    let found = session.query("SELECT \"SUM(paid)\" FROM even", &Parameters::NONE, &options).unwrap();
    let written = "SELECT SUM(-amount) FROM ledger WHERE kind = 'claim' AND policy_id % 2 = 0";
    let expected = database.query(written, &options).unwrap();
    assert_eq!((rows_of(&found), found.rows_read), (rows_of(&expected), expected.rows_read));
    assert_eq!(found.stop, Some(ciss::Stop::Tolerance));
}

#[test]
fn other_handles_and_prepared_statements_see_each_change() {
    let folder = tempfile::tempdir().unwrap();
    let database = small_tables(folder.path());
    database.save_view("some", "FROM ledger WHERE kind = 'fee'").unwrap();
    let session = Database::open(folder.path()).unwrap().session();
    let prepared = session.prepare("SELECT COUNT(*) FROM some").unwrap();
    let count = || prepared.query(&QueryOptions::default()).map(|answer| rows_of(&answer));
    assert_eq!(count().unwrap(), json!([[2]]));
    database.save_view("SOME", "FROM ledger WHERE kind = 'premium';").unwrap();
    assert_eq!(count().unwrap(), json!([[3]]));
    database.drop_view("some").unwrap();
    assert!(count().unwrap_err().to_string().contains("there is no table \"some\""));
    ask(&session, "CREATE TEMP VIEW some AS FROM policies").unwrap();
    assert_eq!(count().unwrap(), json!([[4]]));

    let state = serde_json::to_string(&session.state()).unwrap();
    let resumed = database.resume(serde_json::from_str(&state).unwrap());
    assert_eq!(ask(&resumed, "SELECT COUNT(*) FROM some").unwrap(), json!([[4]]));
    assert!(ask(&database.session(), "FROM some").is_err() && database.views().unwrap().is_empty());
    assert_eq!(database.table_names().unwrap(), ["ledger", "policies"]);
}

#[test]
fn a_view_that_could_not_be_queried_is_refused_and_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let database = small_tables(folder.path());
    database.save_view("a", "FROM ledger").unwrap();
    database.save_view("b", "FROM a").unwrap();
    let before = database.views().unwrap();
    for (name, sql, words) in [
        ("a", "FROM b", "depends on itself"),
        ("c", "SELECT knd FROM ledger", "there is no column \"knd\""),
        ("c", "FROM ledger WHERE id = ?", "cannot have parameters"),
        ("c", "SELECT SUM(amount) FROM ledger ERROR WITHIN 1%", "cannot set a tolerance"),
        ("c", "SELECT id, amount AS ID FROM ledger", "two columns named"),
        ("c", "DELETE FROM ledger", "SELECT"),
        ("c", "SELECT 1; SELECT 2", "one statement"),
        ("Ledger", "SELECT 1", "is a table"),
        ("../c", "SELECT 1", "cannot name a view"),
    ] {
        let error = database.save_view(name, sql).unwrap_err().to_string();
        assert!(error.contains(words), "{sql}: {error}");
    }
    assert_eq!(database.views().unwrap(), before);
    let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/sql/ledger.csv");
    assert!(matches!(database.load_files(Some("B"), &[file], &LoadOptions::default()), Err(Error::Conflict(_))));

    let doubled =
        |depth: u32| database.save_view(&format!("v{depth}"), &format!("FROM v{0} UNION ALL FROM v{0}", depth - 1));
    database.save_view("v0", "SELECT id FROM ledger").unwrap();
    assert_eq!((1..20).try_for_each(doubled).unwrap_err().kind(), ErrorKind::Limit);
    let bounded = QueryOptions { bounded_only: true, ..QueryOptions::default() };
    assert!(matches!(database.query("DESCRIBE v8", &bounded), Err(Error::Unbounded { .. })));

    std::fs::write(folder.path().join("ciss.views/ciss.views"), b"torn").unwrap();
    assert_eq!(database.query("FROM a", &bounded).unwrap_err().kind(), ErrorKind::Damage);
    assert_eq!(database.save_view("c", "SELECT 1").unwrap_err().kind(), ErrorKind::Damage);
    assert!(database.query("SELECT COUNT(*) FROM ledger", &bounded).is_ok());
}

#[test]
fn the_command_saves_lists_and_drops_views_and_the_shell_keeps_its_own() {
    let folder = tempfile::tempdir().unwrap();
    small_tables(&folder.path().join("db"));
    let ciss = |arguments: &[&str]| succeed(folder.path(), arguments);
    assert_eq!(ciss(&["view", "db", "Fees", "FROM ledger WHERE kind = 'fee'"]), "Saved view Fees\n");
    assert_eq!(ciss(&["view", "db"]), "Fees: FROM ledger WHERE kind = 'fee'\n");

    let mut shell = command(folder.path(), &["shell", "db", "--format", "csv"]);
    let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let script = "CREATE TEMP VIEW n AS SELECT COUNT(*) AS n FROM fees;\nFROM n;\n.tables\n";
    shell.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
    assert_eq!(shell.wait_with_output().unwrap().stdout, b"n\n2\nFees\nledger\nn\npolicies\n");

    assert_eq!(ciss(&["view", "db", "fees", "--drop"]), "Dropped view fees\n");
    assert_eq!(ciss(&["view", "db", "--format", "json"]), "[]\n");
    assert!(run(folder.path(), &["view", "none", "v", "SELECT 1"]).stderr.contains("there is no database"));
    assert!(!folder.path().join("none").exists());
}

#[test]
fn a_column_that_a_view_has_lost_is_not_taken_from_the_query_around_it() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("old.csv"), "a,x\n1,2\n").unwrap();
    std::fs::write(folder.path().join("new.csv"), "a\n1\n").unwrap();
    let sql = "SELECT SUM((SELECT COUNT(*) FROM twos)) AS n FROM (VALUES (2), (3)) outside(x)";
    let ask = || crate::support::run(folder.path(), &["query", "db", sql, "--format", "csv"]);
    succeed(folder.path(), &["load", "db", "old.csv", "--table", "u"]);
    succeed(folder.path(), &["view", "db", "twos", "SELECT a FROM u WHERE x = 2"]);
    assert_eq!(ask().stdout, "n\n2\n");
    succeed(folder.path(), &["load", "db", "new.csv", "--table", "u", "--replace"]);
    assert!(ask().stderr.contains("there is no column \"x\""));
}
