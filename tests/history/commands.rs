//! A month-end at the command line.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::is_stored;
use crate::support::{command, run, succeed};
use crate::tables::{answer_in, folder_with};

/// The table `t` of three months, loaded one by one.
struct Books(TempDir);

impl Books {
    fn new() -> Self {
        let books = Self(folder_with(&[
            ("1.csv", "month,payee,amount\n1,Anne,1.00\n"),
            ("2.csv", "month,payee,amount\n2,Bert,20.00\n"),
            ("3.csv", "month,payee,amount\n3,Cleopatra,300.00\n"),
            ("final.csv", "month,payee,amount\n3,Dora,350.00\n"),
            ("empty.csv", "month,payee,amount\n"),
        ]));
        ["1.csv", "2.csv", "3.csv"].iter().for_each(|file| _ = books.load(file, &["--append"]));
        books
    }

    fn load(&self, file: &str, flags: &[&str]) -> String {
        succeed(self.0.path(), &[&["load", "db", file, "--table", "t"], flags].concat())
    }

    fn run(&self, line: &str) -> String {
        succeed(self.0.path(), &line.split(' ').collect::<Vec<_>>())
    }

    #[track_caller]
    fn refuses(&self, line: &str, words: &str) {
        let refusal = run(self.0.path(), &line.split(' ').collect::<Vec<_>>());
        assert!(refusal.status != Some(0) && refusal.stderr.contains(words), "{line}: {}", refusal.stderr);
    }

    fn total(&self, at: &str) -> String {
        answer_in(self.0.path(), &format!("SELECT SUM(amount) FROM t {at}")).remove(0)
    }
}

#[test]
fn the_history_says_who_changed_what_and_why() {
    let books = Books::new();
    let arguments =
        ["load", "db", "final.csv", "--table", "t", "--replace-where", "month = 3", "--message", "late invoice"];
    assert!(command(books.0.path(), &arguments).env("CISS_USER", "books").output().unwrap().status.success());
    let version: Value = serde_json::from_str(&books.run("history db t --version 4 --format json")).unwrap();
    let fields = ["user", "message", "condition", "rows_removed"].map(|field| version[field].clone());
    assert_eq!(fields, [json!("books"), json!("late invoice"), json!("month = 3"), json!(1)]);
    assert_eq!([&version["totals_before"][0]["total"], &version["totals"][0]["total"]], ["321.00", "371.00"]);
    assert_eq!(version["files"][0]["path"], "final.csv");
    let info = books.run("info db");
    assert!(info.contains("History: 1 removed rows") && info.contains("late invoice"), "{info}");
    books.refuses("history db t --version 9", "its latest is 4");
}

#[test]
fn an_undone_file_is_no_duplicate_until_it_is_back() {
    let books = Books::new();
    books.refuses("load db 2.csv --table t --append", "same content");
    assert!(books.run("undo db t --version 2").contains("Table after: 2 rows, amount 301.00"));
    books.refuses("undo db t --version 2", "version 4 has undone it already");
    books.run("undo db t");
    books.refuses("load db 2.csv --table t --append", "same content");
    books.run("undo db t --version 2");
    books.load("2.csv", &["--append"]);
    books.refuses("undo db t --version 6", "version 7 has loaded again");

    books.load("final.csv", &["--replace"]);
    books.run("load db 1.csv --table t --append --dry-run");
    books.run("compact db t");
    books.run("undo db t");
    books.refuses("load db 1.csv --table t --append", "same content");
    assert_eq!([books.total(""), books.total("AT (VERSION => 8)")], ["321.00", "350.00"]);
}

#[test]
fn an_ambiguous_undo_is_refused_until_the_later_changes_are_undone() {
    let books = Books::new();
    assert!(books.load("empty.csv", &["--replace-where", "month = 3"]).contains("warning: empty.csv has no rows"));
    books.refuses("undo db t --version 3", "later changes have removed or replaced 1 of the 1 rows");
    assert!(books.load("final.csv", &["--replace-where", "month >= 3"]).contains("warning: no row of the table meets"));
    books.refuses("undo db t --version 4", "rows where month >= 3, which version 5 has restated");
    for (version, total) in [(5, "21.00"), (4, "321.00"), (3, "21.00")] {
        books.run(&format!("undo db t --version {version}"));
        assert_eq!(books.total(""), total);
    }
    books.load("final.csv", &["--replace"]);
    books.load("1.csv", &["--append"]);
    books.refuses("undo db t --version 9", "later changes build on that");
    books.refuses("undo db t --version 2", "version 9 has replaced the whole table");
    books.refuses("undo db t --version 11", "its latest is 10");
}

#[test]
fn a_vacuum_spares_what_is_recent_or_tagged() {
    let books = Books::new();
    books.run("tag db t close");
    books.refuses("tag db t close --version 1", "names version 3");
    books.load("final.csv", &["--replace-where", "month = 3"]);
    books.run("vacuum db --keep 0");
    books.refuses("drop db t", "--force");
    assert_eq!(books.total("AT (TAG => 'close')"), "321.00");

    books.run("tag db t close --remove");
    books.refuses("vacuum db --keep 6m", "5min");
    assert!(books.run("vacuum db").contains("erased 0 rows") && is_stored(&books.0.path().join("db"), "Cleopatra"));
    assert!(books.run("vacuum db --keep 1us").contains("erased 1 row,"));
    assert!(!is_stored(&books.0.path().join("db"), "Cleopatra"));
    books.refuses("tag db t close --version 3", "no longer kept");
    books.refuses("undo db t", "no longer kept");
    assert_eq!([books.total(""), books.total("AT (VERSION => 2)")], ["371.00", "21.00"]);

    books.run("tag db t last");
    books.run("drop db t --force");
}

#[test]
fn an_append_creates_no_table_over_segments_that_have_lost_their_manifest() {
    let books = Books::new();
    std::fs::remove_file(books.0.path().join("db/t/ciss.manifest")).unwrap();
    books.refuses("load db final.csv --table t --append", "it is missing");
}

/// A folder whose table `t` has the first of these files.
fn with_files(files: &[(&str, &str)]) -> Books {
    let books = Books(folder_with(files));
    books.load(files[0].0, &["--append"]);
    books
}

impl Books {
    fn rows(&self, sql: &str) -> Vec<String> {
        answer_in(self.0.path(), sql)
    }
}

#[test]
fn an_undo_forgets_how_its_load_was_read() {
    let books = with_files(&[("1.csv", "day,amount\n2024-01-15,10.00\n"), ("2.csv", "day,amount\n03/04/2024,20.00\n")]);
    books.load("2.csv", &["--append", "--date-order", "mdy"]);
    books.run("undo db t");
    books.refuses("load db 2.csv --table t --append", "--date-order");
}

#[test]
fn an_undo_takes_back_the_columns_that_its_load_added_or_widened() {
    let books = with_files(&[
        ("1.csv", "qty,day,amount\n12,2024-01-31,1.00\n"),
        ("2.csv", "qty,day,amount\n13,2024-02-29,2.00\n"),
        ("wrong.csv", "qty,day,memo,amount\n1.5,2024-03-01 10:00,oops,4.00\n"),
    ]);
    books.load("2.csv", &["--append"]);
    let all = "SELECT *, _version FROM t ORDER BY qty";
    let before = books.rows(all);
    books.load("wrong.csv", &["--append"]);
    let widened = books.rows("SELECT * FROM t");
    books.run("undo db t");
    assert_eq!(books.rows(all), before);
    assert_eq!(books.rows("SELECT * FROM t AT (VERSION => 3)"), widened);
    books.refuses("load db 2.csv --table t --append", "version 2");
    books.run("undo db t");
    assert_eq!(books.rows("SELECT * FROM t"), widened);
    for step in ["undo db t", "undo db t --version 2", "vacuum db --keep 0", "verify db"] {
        books.run(step);
    }
    assert_eq!(books.rows("SELECT * FROM t"), ["12|2024-01-31|1.00"]);
    assert!(!is_stored(&books.0.path().join("db"), "oops"));
}

#[test]
fn neither_an_undone_first_load_nor_an_empty_column_settles_types() {
    let books = with_files(&[
        ("wrong.csv", "name,fee\nAnne,1.00\n"),
        ("1.csv", "period,memo,amount\n,,1.00\n"),
        ("2.csv", "period,memo,amount\n2,,2.00\n10,,3.00\n"),
        ("3.csv", "period,memo,amount\n,late,4.00\n"),
    ]);
    books.run("undo db t");
    ["1.csv", "2.csv", "3.csv"].iter().for_each(|file| _ = books.load(file, &["--append"]));
    assert_eq!(books.rows("SELECT max(period), max(memo), sum(amount) FROM t"), ["10|late|10.00"]);
}

#[test]
fn a_load_can_be_undone_once_its_restatement_has_been() {
    let books = Books::new();
    books.load("final.csv", &["--replace-where", "month = 3"]);
    books.run("undo db t");
    books.load("final.csv", &["--append", "--allow-duplicate"]);
    books.run("undo db t --version 3");
    assert_eq!(books.total(""), "371.00");
}

#[test]
fn lost_history_holds_up_neither_a_restatement_nor_a_vacuum() {
    let books = Books::new();
    books.load("final.csv", &["--replace-where", "month = 3"]);
    let table = books.0.path().join("db/t");
    let manifest = std::fs::read_to_string(table.join("ciss.manifest")).unwrap();
    let manifest: Value = serde_json::from_str(manifest.lines().nth(1).unwrap()).unwrap();
    std::fs::remove_file(table.join(manifest["kept"][0].as_str().unwrap())).unwrap();
    books.load("2.csv", &["--replace-where", "month = 2"]);
    books.run("vacuum db --keep 0");
    books.run("verify db");
    assert_eq!(books.total(""), "371.00");
    assert!(!is_stored(&books.0.path().join("db"), "Cleopatra"));
}
