//! SQL at and past its limits of length, nesting and memory.

use ciss::{Database, LoadOptions, QueryOptions, Settings};
use ciss_synth::{Ledger, Shape};

use crate::sql_logic::small_tables;

fn nested(before: &str, inner: &str, after: &str, depth: usize) -> String {
    format!("{}{inner}{}", before.repeat(depth), after.repeat(depth))
}

/// Statements that nest this deep, each in its own way.
fn deep_statements(depth: usize) -> Vec<String> {
    let ways = [
        ("(", ")"),
        ("", " + 1"),
        ("- ", ""),
        ("", "::BIGINT"),
        ("abs(", ")"),
        ("CAST(", " AS BIGINT)"),
        ("CASE WHEN id > 1 THEN ", " END"),
        ("CASE ", " WHEN 1 THEN 2 WHEN 2 THEN 1 END"),
    ];
    let sum = |(before, after)| format!("SELECT SUM({}) FROM ledger", nested(before, "id", after, depth));
    let others = [
        format!("SELECT MAX({}) FROM ledger", nested("abs(", "id", ")", depth)),
        format!("SELECT COUNT(*) FROM ledger WHERE {}", nested("NOT ", "id > 1", "", depth)),
        format!("SELECT COUNT(*) FROM {}", nested("(SELECT id FROM ", "ledger", ")", depth)),
        nested("", "SELECT 1", " UNION ALL SELECT 1", depth),
    ];
    ways.into_iter().map(sum).chain(others).collect()
}

/// The error of each statement, if it has one, when asked from a thread with little stack.
fn errors(statements: &[String]) -> Vec<Option<String>> {
    let folder = tempfile::tempdir().unwrap();
    let database = small_tables(folder.path());
    let error = |sql: &String| database.query(sql, &QueryOptions::default()).err().map(|error| error.to_string());
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(256 << 10);
        thread.spawn_scoped(scope, || statements.iter().map(error).collect()).unwrap().join().unwrap()
    })
}

fn assert_refused(statements: &[String], reason: &str) {
    for (sql, error) in statements.iter().zip(errors(statements)) {
        assert!(error.as_ref().is_some_and(|error| error.contains(reason)), "{sql:.80}: {error:?}");
    }
}

#[test]
fn nesting_within_the_limit_is_answered() {
    let mut statements = deep_statements(120);
    statements.push(format!("SELECT SUM({}) FROM ledger", nested("(", "id", " > 0)::INT", 40)));
    let ids: Vec<String> = (0..3000).map(|id| id.to_string()).collect();
    statements.push(format!("SELECT COUNT(*) FROM ledger WHERE id = {}", ids.join(" OR id = ")));
    assert_eq!(errors(&statements), vec![None; statements.len()]);
}

#[test]
fn the_tersest_nesting_has_enough_stack_at_every_depth() {
    let terse = |depth: usize| {
        let tables: String = (0..depth).map(|table| format!(",t t{table}")).collect();
        let joins: String = (0..depth).map(|table| format!(" FULL JOIN t t{table} USING(a)")).collect();
        [
            format!("FROM{}", nested("(FROM", " ledger", ")", depth)),
            nested("(", "FROM ledger", ")", depth),
            format!("SELECT {}id FROM ledger", "-+".repeat(depth / 2)),
            format!("SELECT id{} FROM ledger", "^1".repeat(depth)),
            format!("SELECT id{} FROM ledger", "/1".repeat(depth)),
            format!("SELECT id{} FROM ledger", "%9".repeat(depth)),
            format!("WITH t AS(SELECT 1 a)SELECT 1 FROM t{tables}"),
            format!("WITH t AS(SELECT 1 a)FROM t{joins}"),
        ]
    };
    let statements: Vec<String> = [8, 16, 32, 64, 120].into_iter().flat_map(terse).collect();
    assert_eq!(errors(&statements), vec![None; statements.len()]);
}

#[test]
fn nested_statements_that_are_no_queries_are_refused() {
    let statements = ["DESC ", "EXPLAIN ", "IF 1 THEN "].map(|word| nested(word, "FROM ledger", "", 120));
    assert_refused(&statements, "only SELECT");
}

#[test]
fn with_clauses_are_deep_by_what_they_stand_for() {
    let chain = |links: usize| {
        let link = |at: usize| format!(",c{} AS(FROM{})", at + 1, nested("(FROM", &format!(" c{at}"), ")", 49));
        format!("WITH c0 AS(FROM ledger){}FROM c{links}", (0..links).map(link).collect::<String>())
    };
    assert_eq!(errors(&[chain(19)]), [None]);
    assert_refused(&[chain(21)], "queries inside one another");
}

#[test]
fn nesting_past_the_limit_is_refused() {
    for depth in [130, 15_000] {
        assert_refused(&deep_statements(depth), "nested more than 128 deep");
    }
    assert_refused(&[format!("SELECT {}", nested("", "1", "+1", 500_000))], "nested more than 128 deep");
}

#[test]
fn statements_that_double_at_every_step_are_refused() {
    let ways = [("coalesce(", ", 1)"), ("position(", ")"), ("(SELECT ", ")"), ("(", " BETWEEN 0 AND 1)")];
    assert_refused(&ways.map(|(before, after)| format!("SELECT {}", nested(before, "1", after, 40))), "more than 12");
    let steps = |step: fn(usize, usize) -> String| (0..40).map(|last| step(last, last + 1)).collect::<String>();
    let clauses = steps(|last, next| format!(", t{next} AS (FROM t{last} UNION ALL FROM t{last})"));
    let aliases = steps(|last, next| format!(", a{last} + a{last} AS a{next}"));
    let statements = [format!("WITH t0 AS (SELECT 1){clauses} FROM t40"), format!("SELECT 1 AS a0{aliases}")];
    assert_refused(&statements, "written out");
}

#[test]
fn long_statements_are_refused() {
    assert_refused(&[format!("SELECT '{}'", "a".repeat(1 << 20))], "longer than 1048576 bytes");
    assert_refused(&[format!("SELECT 1{}", ", 1".repeat(4096))], "more than 4096 columns");
    assert_refused(&[format!("SELECT true{}", " OR true".repeat(20_001))], "more than 20000 operators");
}

#[test]
fn a_query_stays_within_its_memory_and_result_size() {
    let folder = tempfile::tempdir().unwrap();
    let settings = Settings { memory: 1 << 20, spill: 1 << 18, threads: 1, ..Settings::default() };
    let database = Database::open_with(folder.path(), settings).unwrap();
    let ledger = Ledger { rows: 200_000, seed: 1, shape: Shape::LogNormal };
    database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &LoadOptions::default()).unwrap();
    let options = QueryOptions { max_rows: 1000, ..QueryOptions::default() };
    let error = |sql| database.query(sql, &options).unwrap_err().to_string();
    assert!(error("SELECT mode(amount) FROM ledger").contains("more memory than it is allowed"));
    assert!(
        error("SELECT COUNT(*) FROM (SELECT entry_id, amount FROM ledger UNION SELECT 0, 0)")
            .contains("temporary files")
    );
    assert!(error("SELECT * FROM ledger").contains("more than 1000 rows"));
    assert_eq!(database.query("SELECT MAX(amount) FROM ledger", &options).unwrap().row_count(), 1);
}

#[test]
fn indexing_a_joined_table_stops_at_the_time_limit_and_the_next_query_goes_on_from_there() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path()).unwrap();
    let ledger = Ledger { rows: 400_000, seed: 1, shape: Shape::LogNormal };
    database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &LoadOptions::default()).unwrap();
    let sql = "SELECT SUM(a.amount) FROM ledger a JOIN ledger b ON a.policy_id = b.entry_id WHERE b.kind = 'claim'";
    let hurried = QueryOptions { time_limit: Some(std::time::Duration::from_nanos(1)), ..QueryOptions::default() };
    let outcomes = std::iter::repeat_with(|| database.query(sql, &hurried)).take(50);
    let stopped = outcomes.take_while(|outcome| matches!(outcome, Err(ciss::Error::TimeLimit(_)))).count();
    assert!((5..20).contains(&stopped), "{stopped}");
    let total = |sql: &str| crate::tables::answer(&database, sql).unwrap();
    assert_eq!(
        total(sql),
        total("SELECT SUM(amount) FROM ledger WHERE policy_id IN (SELECT entry_id FROM ledger WHERE kind = 'claim')")
    );
}
