//! `ciss load` of a new table, and its receipt.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{command, real_data, run, succeed};
use crate::tables::{answer_in, folder_with, names_in};

const SPEND: &str = "Spend in April\n\ndate;supplier;code;amount\n03/04/2020;Acme;007;1.200,50 €\n\
    13/04/2020;Total Gas & Power;010;(200,00 €)\n;Total;;1.000,51 €\n";

#[test]
fn the_receipt_accounts_for_every_line_and_column() {
    let folder = folder_with(&[("spend.csv", SPEND)]);
    let text = succeed(folder.path(), &["load", "db", "spend.csv"]);
    for part in [
        "Loaded 2 rows into spend",
        "Measure: amount, total 1000.50",
        "day first",
        "decimal comma, thousands separators, negatives in parentheses, in €",
        "left out line 1: above the header: Spend in April",
        "left out line 6: total row",
        "1000.51, differs by rounding from 1000.50",
    ] {
        assert!(text.contains(part), "{part} is not in:\n{text}");
    }
    let rows = ["2020-04-03|Acme|007|1200.50", "2020-04-13|Total Gas & Power|010|-200.00"];
    assert_eq!(answer_in(folder.path(), "SELECT * FROM spend"), rows);
}

#[test]
fn a_dry_run_gives_the_receipt_to_programs_and_writes_nothing() {
    let folder = folder_with(&[("spend.csv", SPEND)]);
    let text = succeed(folder.path(), &["load", "db", "spend.csv", "--dry-run", "--format", "json"]);
    let receipt: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((&receipt["rows"], &receipt["commit"]), (&json!(2), &Value::Null));
    assert_eq!(receipt["measures"], json!([{"column": "amount", "total": "1000.50"}]));
    assert_eq!(receipt["files"][0]["left_out"][2]["reason"], "total row");
    assert_eq!(names_in(folder.path()), ["spend.csv"]);
}

#[test]
fn the_flag_that_a_refusal_names_settles_it() {
    for (text, flag, row) in [
        ("who,amount\nA,1.234\n", ["--decimal-mark", "comma"], "A|1234.00"),
        ("date,amount\n03/04/2020,5\n", ["--date-order", "mdy"], "2020-03-04|5.00"),
        ("who,amount\nA,tbc\nB,2\n", ["--null", "tbc"], "A|NULL"),
        ("who,amount\nA,1.5M\n", ["--type", "amount=text"], "A|1.5M"),
        ("who,amount\nA,1\nB,2\nTotal,9\n", ["--skip-lines", "4"], "A|1.00"),
        ("A,1\nB,2\n", ["--header-line", "0"], "A|1"),
    ] {
        let folder = folder_with(&[("t.csv", text)]);
        let refusal = run(folder.path(), &["load", "db", "t.csv"]);
        assert_eq!(refusal.status, Some(1));
        assert!(
            refusal.stderr.contains("t.csv: line ") && refusal.stderr.contains(&flag.join(" ")),
            "{}",
            refusal.stderr
        );
        assert_eq!(names_in(folder.path()), ["t.csv"]);
        succeed(folder.path(), &["load", "db", "t.csv", flag[0], flag[1]]);
        assert_eq!(answer_in(folder.path(), "SELECT * FROM t")[0], row);
    }
}

#[test]
fn standard_input_and_patterns_are_loaded() {
    let folder = folder_with(&[("a.csv", "who,amount\nA,1\n"), ("b.csv", "AMOUNT,Who\n2.5,B\n")]);
    succeed(folder.path(), &["load", "db", "*.csv", "--table", "t"]);
    let mut piped = command(folder.path(), &["load", "db", "-", "--table", "t", "--append"]);
    let mut child = piped.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"{\"who\": \"C\", \"amount\": 4}\n").unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(answer_in(folder.path(), "SELECT * FROM t"), ["A|1.00", "B|2.50", "C|4.00"]);
}

#[test]
fn replace_and_drop_remove_only_what_ciss_wrote() {
    let folder = folder_with(&[("t.csv", "amount\n1\n"), ("other.csv", "n,price\n1,2\n")]);
    succeed(folder.path(), &["load", "db", "t.csv"]);
    let (table, own) = (folder.path().join("db/t"), ["ciss-2024.seg", "ciss.notes.new", "notes.txt"]);
    own.iter().for_each(|name| std::fs::write(table.join(name), "mine").unwrap());
    succeed(folder.path(), &["load", "db", "other.csv", "--table", "t", "--replace"]);
    assert_eq!(answer_in(folder.path(), "SELECT * FROM t"), ["1|2.00"]);
    succeed(folder.path(), &["vacuum", "db", "--keep", "0"]);
    assert_eq!(names_in(&table).len(), own.len() + 2);
    succeed(folder.path(), &["drop", "db", "t"]);
    assert_eq!(names_in(&table), own);
}

#[test]
fn a_table_name_cannot_reach_outside_the_database() {
    let folder = folder_with(&[("t.csv", "amount\n1\n")]);
    let absolute = folder.path().join("outside");
    for name in ["..", "../outside", "a/../../outside", "..\\outside", absolute.to_str().unwrap(), ""] {
        for arguments in [&["load", "db", "t.csv", "--replace", "--table", name][..], &["drop", "db", name]] {
            assert!(run(folder.path(), arguments).stderr.contains("cannot name a table"), "{arguments:?}");
        }
    }
    succeed(folder.path(), &["load", "db", "t.csv", "--table", "%2e%2e%2foutside"]);
    assert_eq!(names_in(folder.path()), ["db", "t.csv"]);
}

#[test]
#[ignore = "needs the published ledgers"]
fn with_test_data_published_ledgers_load_to_their_rows_and_sums() {
    let expected = std::fs::read_to_string(real_data("messy/expected.tsv")).unwrap();
    for line in expected.lines().skip(1) {
        let [file, column, rows, sum, traits] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (folder, path) = (folder_with(&[]), real_data(&format!("messy/{file}")));
        let encoding = if traits.contains("1252") || traits.contains("not UTF-8") { "windows-1252" } else { "utf-8" };
        let load = run(folder.path(), &["load", "db", path.to_str().unwrap(), "--table", "t", "--encoding", encoding]);
        if traits.starts_with("malformed") {
            assert!(load.status == Some(1) && load.stderr.contains("line 2"), "{}", load.stderr);
            continue;
        }
        assert!(load.stdout.contains(&format!("Measure: {column}, total {sum}")), "{}{}", load.stdout, load.stderr);
        let sql = format!("SELECT COUNT(*), SUM(\"{column}\") FROM t");
        assert_eq!(answer_in(folder.path(), &sql), [format!("{rows}|{sum}")]);
    }
}

#[test]
#[ignore = "needs the faulty inputs"]
fn with_test_data_inputs_that_are_easily_misread_give_their_values_or_stop() {
    let expected = std::fs::read_to_string(real_data("faults/expected.tsv")).unwrap();
    for line in expected.lines().skip(1) {
        let [file, flags, sql, value, cause, _] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let folder = folder_with(&[]);
        let path = real_data(&format!("faults/{file}")).display().to_string();
        let mut arguments = vec!["load", "db", &path, "--table", "t"];
        arguments.extend(flags.split_once(' ').into_iter().flat_map(|(flag, value)| [flag, value.trim_matches('"')]));
        let load = run(folder.path(), &arguments);
        if load.status == Some(0) {
            let answer = succeed(folder.path(), &["query", "db", sql, "--format", "csv"]);
            let found: f64 = answer.lines().nth(1).unwrap().parse().unwrap();
            assert_eq!(Ok(found), value.parse(), "{file}");
        } else {
            let names_cause = !cause.is_empty() && load.stderr.replace(&path, "").contains(cause);
            assert!(load.status == Some(1) && names_cause, "{file}: {}", load.stderr);
        }
    }
}

#[test]
fn nothing_is_committed_unless_the_control_totals_match() {
    let folder = folder_with(&[("t.csv", "who,amount\nA,-1200.50\nB,0.25\n"), ("u.csv", "who,amount\nC,1\n")]);
    for (flag, value, found) in [
        ("--expect-rows", "3", "has 2 rows"),
        ("--expect-total", "-1200.26", "is -1200.25"),
        ("--expect-total", "-1200.251", "is -1200.25"),
        ("--expect-total", "1200.25", "is -1200.25"),
    ] {
        let refusal = run(folder.path(), &["load", "db", "t.csv", flag, value]);
        assert!(refusal.status == Some(1) && refusal.stderr.contains(found), "{}", refusal.stderr);
        assert_eq!(names_in(folder.path()), ["t.csv", "u.csv"]);
    }
    succeed(folder.path(), &["load", "db", "t.csv", "--expect-rows", "2", "--expect-total", "-1,200.250"]);
    let append =
        |total| run(folder.path(), &["load", "db", "u.csv", "--table", "t", "--append", "--expect-total", total]);
    assert_eq!(append("-1199.25").status, Some(1));
    assert_eq!(append("1").status, Some(0));
    assert_eq!(answer_in(folder.path(), "SELECT COUNT(*) FROM t"), ["3"]);
}

#[test]
fn an_exported_table_loads_back_unchanged() {
    let records = r#"{"who": "Dove"}
        {"who": "Acme", "day": "2024-01-05", "at": "2024-01-05T10:00:00.123456789", "amount": -1200.50, "n": -3}
        {"who": "Brill", "day": "+10000-01-01", "share": 0.1234567890123, "rate": 1234567.1234567891, "amount": 7}
        {"who": "Cobb", "day": "0001-01-01", "at": "1969-12-31T23:59:59.5", "share": 1e-20, "amount": 0.25}
        {"n": 700}
        {"day": "2024-01-06"}
        {}"#;
    let folder = folder_with(&[("t.jsonl", records)]);
    succeed(folder.path(), &["load", "db", "t.jsonl"]);
    succeed(folder.path(), &["export", "db", "t", "u.csv"]);
    succeed(folder.path(), &["load", "db", "u.csv"]);
    let rows = answer_in(folder.path(), "SELECT * FROM t");
    assert_eq!(rows.len(), 7);
    assert_eq!(answer_in(folder.path(), "SELECT * FROM u"), rows);
}

#[test]
fn a_wide_table_stores_little_more_than_its_values() {
    let names: Vec<String> = (1..200).map(|column| format!("c{column}")).collect();
    let mut text = format!("amount,{}\n", names.join(","));
    for row in 0..5000u64 {
        let cells: Vec<String> = (1..=200).map(|column| ((row * column * 7919 + column) % 997).to_string()).collect();
        text += &(cells.join(",") + "\n");
    }
    let folder = folder_with(&[("t.csv", &text)]);
    succeed(folder.path(), &["load", "db", "t.csv"]);
    let files = std::fs::read_dir(folder.path().join("db/t")).unwrap();
    let bytes: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!(bytes < 2 * 5000 * 200, "{bytes} bytes for a million values of ten bits");
}
