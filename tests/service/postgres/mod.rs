//! `ciss serve --postgres`, message by message. `scripts/postgres` drives real clients.

mod client;
mod limits;

use self::client::{Client, bind, execute, parse, serve, sync};
use super::SAMPLED;
use crate::support::succeed;

#[test]
fn a_tolerance_on_the_connection_or_the_session_gives_the_commands_estimate() {
    let served = serve(&[]).with_ledger();
    let printed = |flags: &[&str]| {
        let csv = succeed(served.folder.path(), &[&["query", "db", SAMPLED, "--format", "csv"], flags].concat());
        csv.lines().nth(1).unwrap().to_owned()
    };
    let (exact, bounded) = (printed(&[]), printed(&["--within", "2%"]));
    let estimate = format!("NOTICE; {}", bounded.split(',').next().unwrap());
    let mut client = Client::starting(served.postgres.as_ref().unwrap(), "-c ciss.within=2%");
    assert_eq!([client.replies(), client.ask(SAMPLED)], ["", &estimate]);
    assert_eq!(client.ask(&format!("SET ciss.within = off; {SAMPLED}")), exact);
    assert_eq!(
        client.ask(&format!("RESET ciss.within; SET ciss.bounds TO on; {SAMPLED}")),
        format!("NOTICE; {bounded}")
    );
    assert_eq!(Client::of(&served).ask(SAMPLED), exact);
    assert_eq!(
        [client.ask("SET ciss.within = 'a bit'"), client.ask("SET ciss.wihtin = '1%'")],
        ["ERROR 22023", "ERROR 42704"]
    );
    assert_eq!(
        Client::starting(served.postgres.as_ref().unwrap(), "-c ciss.within=x").replies(),
        "FATAL 22023; closed"
    );
}

#[test]
fn a_parameter_that_holds_sql_stays_a_value() {
    let served = serve(&[]);
    let mut client = Client::of(&served);
    let statements = [
        parse("own", "SELECT $1, COUNT(*) FROM books WHERE kind = $1"),
        parse("pg", "SELECT $1::text, COUNT(*) FROM pg_class WHERE relname = $1"),
    ];
    assert_eq!(client.exchange(&[statements.concat(), sync()]), "");
    for value in ["fee' OR '1' = '1", "'; DROP TABLE books; --", r"\' $1 ? */ ERROR WITHIN 1%"] {
        for statement in ["own", "pg"] {
            assert_eq!(
                client.exchange(&[bind(statement, 0, &[value.as_bytes()]), execute(0), sync()]),
                format!("{value},0")
            );
        }
    }
    assert_eq!(client.exchange(&[bind("own", 0, &[b"fee"]), execute(0), sync()]), "fee,2");
    assert_eq!(client.ask(r"SELECT E'\'; SELECT 2; --', $$a'b$$ FROM books LIMIT 1"), "'; SELECT 2; --,a'b");
}

#[test]
fn an_extended_query_gives_rows_in_portions_and_skips_to_its_sync_after_an_error() {
    let served = serve(&[]);
    let mut client = Client::of(&served);
    let statement = parse("s", "SELECT amount FROM books WHERE amount < $1 ORDER BY 1");
    assert_eq!(
        client.exchange(&[statement.clone(), bind("s", 0, &[b"99"]), execute(2), execute(2), sync()]),
        "-900.00; -0.25; suspended; 10.50"
    );
    let faults = [
        (statement, "42P05"),
        (bind("other", 0, &[]), "26000"),
        (bind("s", 0, &[]), "08P01"),
        (bind("s", 7, &[b"1"]), "22023"),
        (bind("s", 0, &[b"1; --"]), "22P02"),
        (bind("s", 0, &[b"1e99"]), "22003"),
        (bind("s", 1, &[b"\0\x09"]), "22P03"),
        (parse("", "SELECT 1; SELECT 2"), "42601"),
        (Vec::new(), "34000"),
    ];
    for (fault, state) in faults {
        assert_eq!(
            client.exchange(&[fault, execute(0), bind("s", 0, &[b"0"]), execute(0), sync()]),
            format!("ERROR {state}")
        );
    }
    assert_eq!(client.exchange(&[bind("s", 0, &[b"-0.251"]), execute(0), sync()]), "-900.00");
}

#[test]
fn transactions_are_read_only_and_take_back_settings_and_views() {
    let served = serve(&[]);
    let mut client = Client::of(&served);
    let changes = [
        "DELETE FROM books",
        "CREATE TABLE t (a INT)",
        "COPY books TO 'out.csv'",
        "COPY books FROM STDIN",
        "SELECT * INTO t FROM books",
    ];
    for change in changes {
        assert_eq!(client.ask(change), "ERROR 25006", "{change}");
    }
    let steps = [
        (
            "BEGIN READ WRITE; SET ciss.within = '1%'; CREATE TEMP VIEW fees AS FROM public.books WHERE kind = 'fee'",
            "in T",
        ),
        ("SELECT COUNT(*) FROM fees; SELECT relkind FROM pg_class WHERE relname = 'fees'", "2; v; in T"),
        ("SELECT nothing FROM books", "ERROR 42703; in E"),
        ("SELECT 1", "ERROR 25P02; in E"),
        ("COMMIT; SHOW ciss.within; SELECT * FROM fees", "; ERROR 42P01"),
        ("CREATE TEMP VIEW fees AS SELECT 1 AS one; SELECT set_config('ciss.within', '2%', false)", "2%"),
        ("SHOW ciss.within; SELECT * FROM fees", "2%; 1"),
    ];
    for (sql, replies) in steps {
        assert_eq!(client.ask(sql), replies, "{sql}");
    }
    assert_eq!(Client::of(&served).ask("SELECT * FROM fees"), "ERROR 42P01");
}

#[test]
fn a_session_sees_each_commit_or_says_that_it_cannot() {
    let served = serve(&[]);
    let [mut latest, mut repeatable] = [(); 2].map(|()| Client::of(&served));
    let run = [bind("all", 0, &[]), execute(0), sync()];
    assert_eq!(
        latest.exchange(&[parse("all", "SELECT * FROM books ORDER BY 2 LIMIT 1"), run.concat()]),
        "claim,-900.00"
    );
    assert_eq!(repeatable.ask("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT COUNT(*) FROM books"), "3; in T");
    let load = |text: &str, mode: &str| {
        std::fs::write(served.folder.path().join("more.csv"), text).unwrap();
        succeed(served.folder.path(), &["load", "db", "more.csv", "--table", "books", mode]);
    };
    load("kind,amount\nclaim,-1000.00\n", "--append");
    assert_eq!(latest.exchange(&run), "claim,-1000.00");
    assert_eq!(repeatable.ask("SELECT COUNT(*) FROM books"), "ERROR 40001; in E");
    load("day,amount\n2024-01-31,1.50\n", "--replace");
    assert_eq!(latest.exchange(&run), "ERROR 0A000");
}

#[test]
fn a_bare_decimal_keeps_its_scale_here_and_only_here() {
    let served = serve(&[]);
    let sql = "SELECT SUM(CAST(amount * 0.001 AS DECIMAL)) AS numeric FROM books";
    assert_eq!(Client::of(&served).ask(sql), "-0.88975");
    assert_eq!(succeed(served.folder.path(), &["query", "db", sql, "--format", "csv"]), "numeric\n-0.889\n");
}

#[test]
fn every_relation_of_the_catalogue_can_be_read() {
    let served = serve(&[]);
    let mut client = Client::of(&served);
    let names = client.ask("SELECT table_schema || '.' || table_name FROM information_schema.tables");
    assert!(names.contains("pg_catalog.pg_attribute") && names.contains("public.books"));
    for name in names.split("; ") {
        let rows = client.ask(&format!("SELECT * FROM {name}"));
        assert!(!rows.contains("ERROR"), "{name}: {rows}");
    }
}
