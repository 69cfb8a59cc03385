//! Queries on files and on tables in memory, which leave nothing on disk.

use std::path::Path;

use ciss::{CompactOptions, Database, LoadMode, LoadOptions, QueryOptions, Stop};
use ciss_synth::{Ledger, Shape};
use serde_json::json;

use crate::support::{ledger_in_memory, rows_of, run, succeed};

fn entries(folder: &Path) -> Vec<String> {
    let names = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> = names.collect();
    names.sort();
    names
}

#[test]
fn a_file_answers_as_the_table_loaded_from_it_does() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["ledger.csv", "ledger.parquet"] {
        succeed(folder.path(), &["generate", name, "--rows", "150K"]);
        let path = [folder.path().join(name)];
        let [loaded, unloaded] = [(); 2].map(|()| Database::open(":memory:").unwrap());
        loaded.load_files(None, &path, &LoadOptions::default()).unwrap();
        unloaded.register_files(None, &path, &Default::default()).unwrap();
        for sql in [
            "SELECT COUNT(*) FROM ledger",
            "DESCRIBE ledger",
            "SELECT kind, year(posted), SUM(amount), MAX(fx_rate) FROM ledger WHERE reconciled GROUP BY ALL",
            "FROM ledger ORDER BY amount DESC, entry_id LIMIT 5",
            "SELECT COUNT(*) FROM ledger a JOIN ledger b ON a.entry_id = b.policy_id WHERE b.amount > (SELECT AVG(amount) FROM ledger)",
        ] {
            let [expected, found] =
                [&loaded, &unloaded].map(|database| database.query(sql, &Default::default()).unwrap());
            assert_eq!(rows_of(&found), rows_of(&expected), "{name}: {sql}");
        }
        let ids = unloaded.query("SELECT entry_id FROM ledger WHERE entry_id % 40000 = 7 LIMIT 3", &Default::default());
        assert_eq!(rows_of(&ids.unwrap()), json!([[7], [40007], [80007]]));
        let answer = unloaded.query("SELECT SUM(amount) FROM ledger ERROR WITHIN 1%", &Default::default()).unwrap();
        assert_eq!((answer.stop, answer.rows_read, answer.rows_total), (Some(Stop::Exact), 150_000, 150_000));
        assert!(unloaded.query("FROM ledger AT (VERSION => 1)", &Default::default()).is_err());

        std::fs::write(&path[0], "another").unwrap();
        let error = unloaded.query("SELECT SUM(amount) FROM ledger", &Default::default()).unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
    }
}

#[test]
fn the_command_reads_a_file_as_a_load_would_and_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let grants = "Grants\n\nClub;Amount\nRowing;(200,00)\nChess;1.200,50\nTotal;1.000,50\n";
    std::fs::write(folder.path().join("Grants 24.csv"), grants).unwrap();
    let query = |arguments: &[&str]| run(folder.path(), &[&["query", "--format", "csv"], arguments].concat());
    let listed = query(&["Grants 24.csv", "FROM \"grants 24\""]);
    assert_eq!(listed.stdout, "Club,Amount\nRowing,-200.00\nChess,1200.50\n");
    assert!(listed.stderr.contains("left out line 6"), "{}", listed.stderr);
    let sum = query(&["*.csv", "SELECT SUM(amount) AS v FROM t WHERE club = ?", "--table", "t", "--param", "Chess"]);
    assert_eq!(sum.stdout, "v\n1200.50\n");
    assert!(query(&["Grants 24.csv", "FROM grants24"]).stderr.contains("did you mean \"grants 24\""));
    assert!(query(&["absent.csv", "SELECT 1"]).stderr.contains("absent.csv"));
    assert_eq!(query(&[":memory:", "SELECT 1 AS n"]).stdout, "n\n1\n");
    assert_eq!(run(folder.path(), &["load", ":memory:", "Grants 24.csv"]).status, Some(1));
    assert_eq!(entries(folder.path()), ["Grants 24.csv"]);
}

#[test]
fn a_registered_table_is_estimated_and_belongs_to_its_handle() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path().join("db")).unwrap();
    let register = |rows: u64| {
        let ledger = Ledger { rows, seed: 3, shape: Shape::LogNormal };
        let options = LoadOptions { seed: Some(1), ..LoadOptions::default() };
        database.register("Ledger", Ledger::schema(), ledger.batches().map(Ok), &options).unwrap();
    };
    let ask =
        |database: &Database, sql: &str| database.query(sql, &QueryOptions::default()).map(|answer| rows_of(&answer));
    register(300_000);
    let sql = "SELECT SUM(amount) FROM ledger WHERE kind = 'claim' AND policy_id % 2 = 0 ERROR WITHIN 5%";
    assert_eq!(ask(&database.clone(), sql).unwrap(), ask(&ledger_in_memory(300_000, 1), sql).unwrap());
    let prepared = database.prepare("SELECT COUNT(*) FROM ledger").unwrap();
    register(10);
    assert_eq!(rows_of(&prepared.query(&QueryOptions::default()).unwrap()), json!([[10]]));
    assert_eq!(ask(&database, "SHOW TABLES").unwrap(), json!([["ledger"]]));
    assert!(ask(&Database::open(folder.path().join("db")).unwrap(), sql).is_err());
    database.unregister("LEDGER").unwrap();
    assert!(ask(&database, sql).is_err() && database.unregister("ledger").is_err());
    drop((database, prepared));
    assert!(entries(folder.path()).is_empty());
}

#[test]
fn a_database_in_memory_keeps_history_as_one_on_disk_does() {
    let database = ledger_in_memory(5000, 1);
    let more = Ledger { rows: 100, seed: 4, shape: Shape::LogNormal };
    database.load("ledger", Ledger::schema(), more.batches().map(Ok), &LoadOptions::mode(LoadMode::Append)).unwrap();
    database.compact("ledger", &CompactOptions::default()).unwrap();
    database.verify("ledger", &Default::default()).unwrap();
    let sql = "SELECT COUNT(*), (SELECT COUNT(*) FROM ledger AT (VERSION => 1)) FROM ledger";
    assert_eq!(rows_of(&database.query(sql, &Default::default()).unwrap()), json!([[5100, 5000]]));
    assert!(Database::open(":memory:").unwrap().table_names().unwrap().is_empty());
    database.drop_table("ledger").unwrap();
    assert!(database.table_names().unwrap().is_empty() && !Path::new(":memory:").exists());
}
