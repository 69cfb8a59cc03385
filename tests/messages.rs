//! What wrong statements and options are told.

use ciss::{Blame, Database, ErrorKind, LoadOptions, QueryOptions};
use ciss_synth::{Ledger, Shape};

use crate::support::run;

/// Words of DataFusion and Arrow, and of Rust's debugging output.
const FOREIGN: &str = "Utf8 Int8 Int32 Int64 Float64 Decimal128 Date32 Time64 Struct Array DataFusion DataType Arrow \
                       ildcard oerc ignature Schema Physical Projection Scalar scalar sqltorel Expr error: Error";

fn ledger(folder: &std::path::Path) -> Database {
    let database = Database::open(folder).unwrap();
    let ledger = Ledger { rows: 2000, seed: 1, shape: Shape::LogNormal };
    database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &LoadOptions::default()).unwrap();
    database
}

#[test]
fn each_wrong_statement_gets_its_kind_and_no_foreign_words() {
    let folder = tempfile::tempdir().unwrap();
    let database = ledger(folder.path());
    let mut faults = Vec::new();
    for group in include_str!("sql/mistakes.txt").split("\n\n") {
        let (kind, statements) = group.split_once('\n').unwrap();
        for sql in statements.lines() {
            let error = database.query(sql, &QueryOptions::default()).expect_err(sql);
            let message = error.to_string();
            let is_foreign = FOREIGN.split(' ').any(|word| message.contains(word));
            if format!("{:?}", error.kind()) != format!("Sql({kind})") || is_foreign {
                faults.push(format!("{sql}\n    {:?}, not {kind}: {message}", error.kind()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn messages_name_the_cause_and_leave_users_text_alone() {
    let folder = tempfile::tempdir().unwrap();
    let database = ledger(folder.path());
    let message = |sql| database.query(sql, &QueryOptions::default()).unwrap_err().to_string();
    assert_eq!(message("SELECT SUM(kind) FROM ledger"), "SUM needs a number, not text");
    assert_eq!(message("SELECT corr(kind, amount) FROM ledger"), "corr does not take (text, decimal(18,2))");
    assert!(message("SELECT kind, amount FROM ledger GROUP BY 1").starts_with(r#"SELECT uses "ledger.amount", which"#));
    assert_eq!(message("SELECT CAST('Utf8View $1 overflow' AS INTEGER)"), "'Utf8View $1 overflow' is not a number");
}

#[test]
fn damage_is_told_from_a_mistake() {
    let folder = tempfile::tempdir().unwrap();
    drop(ledger(folder.path()));
    std::fs::write(folder.path().join("ledger/ciss.manifest"), "{").unwrap();
    let database = Database::open(folder.path()).unwrap();
    let kind = |sql| database.query(sql, &QueryOptions::default()).unwrap_err().kind();
    assert_eq!(kind("FROM ledger"), ErrorKind::Damage);
    assert_eq!(kind("FROM other").blame(), Blame::Mistake);
}

#[test]
fn the_library_names_an_option_and_the_command_its_flag() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.csv");
    std::fs::write(&file, "day,amount\n03/04/2020,1.50\n").unwrap();
    let database = Database::open(folder.path().join("db")).unwrap();
    let message = database.load_files(None, &[file], &LoadOptions::default()).unwrap_err().to_string();
    assert!(message.contains("‹date_order dmy›") && !message.contains("--"), "{message}");
    let printed = run(folder.path(), &["load", "db", "t.csv"]).stderr;
    assert!(printed.contains("--date-order dmy") && !printed.contains('‹'), "{printed}");
}

#[test]
fn a_quoted_value_is_not_reworded() {
    let error = Database::open(":memory:").unwrap().query("SELECT 'Utf8View'::INTEGER", &QueryOptions::default());
    assert_eq!(error.unwrap_err().to_string(), "'Utf8View' is not a number");
}
