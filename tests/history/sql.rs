//! `AT` and `_version`.

use tempfile::TempDir;

use super::*;
use crate::support::succeed;
use crate::tables::{answer, folder_with};

/// The table `t` has ids 1 and 2, then also 3, and then another row 2. `own` has a column called `_version`.
fn books() -> (TempDir, Database) {
    let folder = folder_with(&[
        ("t.csv", "id,Kind,amount\n1,fee,1.00\n2,claim,20.00\n"),
        ("more.csv", "id,Kind,amount\n3,fee,300.00\n"),
        ("fix.csv", "id,Kind,amount\n2,claim,25.00\n"),
        ("own.csv", "id,_version\n1,77\n2,88\n"),
    ]);
    succeed(folder.path(), &["load", "db", "t.csv"]);
    succeed(folder.path(), &["load", "db", "more.csv", "--table", "t", "--append"]);
    succeed(folder.path(), &["tag", "db", "t", "Close"]);
    succeed(folder.path(), &["load", "db", "fix.csv", "--table", "t", "--replace-where", "id = 2"]);
    succeed(folder.path(), &["load", "db", "own.csv"]);
    let database = Database::open(folder.path().join("db")).unwrap();
    (folder, database)
}

#[test]
fn a_version_can_stand_wherever_a_table_can() {
    let (_folder, database) = books();
    let time = database.version("t", 2).unwrap().commit.time;
    let at_time = format!("SELECT SUM(amount) FROM t AT (TIMESTAMP => '{time}')");
    let just_before =
        format!("SELECT SUM(amount) FROM t AT (TIMESTAMP => TIMESTAMPTZ '{time}' - INTERVAL '1 microsecond')");
    let elsewhere = chrono::DateTime::parse_from_rfc3339(&time)
        .unwrap()
        .with_timezone(&chrono::FixedOffset::east_opt(7200).unwrap());
    let in_zone = format!("SELECT SUM(amount) FROM t AT (TIMESTAMP => '{}')", elsewhere.to_rfc3339());
    for (sql, rows) in [
        ("SELECT SUM(t.amount) FROM t AT (VERSION => 1)", "21.00"),
        ("select sum(amount) from main.T at (tag => 'Close')", "321.00"),
        ("SELECT * FROM t AT (VERSION => 3 - 2) WHERE id = 2", "2|claim|20.00"),
        (&at_time, "321.00"),
        (&in_zone, "321.00"),
        (&just_before, "21.00"),
        ("SELECT SUM(amount) FROM t AT (TIMESTAMP => now())", "326.00"),
        ("SELECT SUM(amount) FROM t AT (TIMESTAMP => DATE '2999-01-01')", "326.00"),
        ("SELECT SUM(a.amount - before.amount) FROM t a JOIN t AT (VERSION => 2) before USING (id)", "5.00"),
        ("SELECT SUM(b.amount) FROM t AS a AT (VERSION => 2) LEFT JOIN t b AT (VERSION => 1) ON a.id = b.id", "21.00"),
        ("SELECT (SELECT SUM(amount) FROM t) - (SELECT SUM(amount) FROM t AT (VERSION => 1))", "305.00"),
        ("SELECT * FROM t AT (VERSION => 2) EXCEPT SELECT * FROM t", "2|claim|20.00"),
        ("SELECT id FROM t WHERE NOT EXISTS (SELECT 1 FROM t AT (VERSION => 1) o WHERE o.id = t.id)", "3"),
        ("WITH t AS (FROM t AT (VERSION => 1)) SELECT COUNT(*) FROM t", "2"),
        ("SELECT SUM(c) FROM t AT (VERSION => 1) AS x (a, b, c)", "21.00"),
        ("PIVOT (SELECT kind, amount FROM t AT (VERSION => 2)) ON kind USING SUM(amount)", "20.00|301.00"),
        ("SELECT _version, SUM(amount) FROM t GROUP BY 1", "1|1.00 2|300.00 3|25.00"),
        ("SELECT * FROM t WHERE _VERSION = 3", "2|claim|25.00"),
        ("SELECT * EXCLUDE (kind), _version FROM t AT (VERSION => 2) WHERE id = 2", "2|20.00|1"),
        ("SELECT t.* FROM t ORDER BY t._version DESC LIMIT 1", "2|claim|25.00"),
        (
            "SELECT * FROM t a JOIN t AT (VERSION => 2) b ON a.id = b.id AND a._version > b._version",
            "2|claim|25.00|2|claim|20.00",
        ),
        ("SELECT * FROM own WHERE _version = 77", "1|77"),
        ("SELECT own._version, t._version FROM t JOIN own AT (VERSION => 1) USING (id)", "77|1 88|3"),
        ("SELECT _version FROM t JOIN own USING (id)", "77 88"),
        ("SELECT _version FROM own WHERE id = 1 UNION ALL SELECT MAX(_version) FROM t", "3 77"),
    ] {
        assert_eq!(answer(&database, sql).unwrap_or_else(|error| panic!("{sql}: {error}")).join(" "), rows, "{sql}");
    }
}

#[test]
fn what_names_no_version_is_refused_with_the_reason() {
    let (_folder, database) = books();
    for (sql, words) in [
        ("FROM t AT (VERSION => 4)", "has no version 4; its latest is 3"),
        ("FROM t AT (VERSION => 0)", "has no version 0"),
        ("FROM t AT (VERSION => -1)", "whole number"),
        ("FROM t AT (VERSION => 1.5)", "whole number"),
        ("FROM t AT (VERSION => id)", "whole number"),
        ("FROM t AT (VERSION => NULL)", "whole number"),
        ("FROM t AT (TAG => 'close')", "no tag \"close\"; it has \"Close\""),
        ("FROM t AT (TAG => 2)", "single quotes"),
        ("FROM t AT (TIMESTAMP => '2001-01-01')", "its history begins at"),
        ("FROM t AT (TIMESTAMP => 'soon')", "takes a time"),
        ("FROM t AT (SNAPSHOT => 1)", "VERSION, TAG or TIMESTAMP"),
        ("FROM t AT (VERSION => 1", "bad SQL"),
        ("FROM (SELECT * FROM t) AT (VERSION => 1)", "must follow the name"),
        ("FROM (SELECT * FROM t) s AT (VERSION => 1)", "bad SQL"),
        ("FROM tt AT (VERSION => 1)", "no table \"tt\""),
        ("WITH w AS (FROM t) FROM w AT (VERSION => 1)", "WITH clause"),
        ("SELECT _version FROM (SELECT * FROM t)", "no column \"_version\""),
        ("SELECT a._version, b._version FROM t a NATURAL JOIN t b", "NATURAL"),
    ] {
        let error = answer(&database, sql).unwrap_err();
        assert!(matches!(&error, ciss::Error::Sql(problem) if problem.message.contains(words)), "{sql}: {error}");
    }
}

#[test]
fn an_answer_names_its_versions_and_a_prepared_statement_follows_a_tag() {
    let (folder, database) = books();
    let versions = |sql: &str| {
        let tables = database.query(sql, &Default::default()).unwrap().tables;
        tables.into_iter().map(|table| format!("{} {}", table.name, table.version)).collect::<Vec<_>>()
    };
    assert_eq!(versions("FROM t AT (TAG => 'Close')"), ["t 2"]);
    assert_eq!(versions("FROM t AT (VERSION => 1), t b"), ["t@1 1", "t 3"]);

    let prepared = database.prepare("SELECT SUM(amount) FROM t AT (TAG => 'Close')").unwrap();
    let total = || prepared.query(&Default::default()).unwrap().estimate(0, 0).unwrap().value;
    succeed(folder.path(), &["load", "db", "own.csv", "--table", "t", "--replace"]);
    assert_eq!(total(), 321.0);
    succeed(folder.path(), &["tag", "db", "t", "Close", "--remove"]);
    succeed(folder.path(), &["tag", "db", "t", "Close", "--version", "1"]);
    assert_eq!(total(), 21.0);
}

#[test]
fn earlier_versions_are_widened_with_their_table() {
    let (folder, database) = books();
    std::fs::write(folder.path().join("wide.csv"), "id,Kind,amount,memo\n4,fee,0.125,late\n").unwrap();
    succeed(folder.path(), &["load", "db", "wide.csv", "--table", "t", "--replace-where", "kind = 'fee'"]);
    let rows = ["1|fee|1.000|NULL|1", "2|claim|20.000|NULL|1", "3|fee|300.000|NULL|2"];
    assert_eq!(answer(&database, "SELECT *, _version FROM t AT (VERSION => 2)").unwrap(), rows);
    undo(&database, 4).unwrap();
    assert_eq!(answer(&database, "SELECT SUM(amount) FROM t").unwrap(), ["326.00"]);
    database.verify("t", &Default::default()).unwrap();
}
