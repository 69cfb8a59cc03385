//! A table stored by each released format version stays readable.
//!
//! Each `fixtures/format-N/db` was made from the two CSV files beside it, and must never be made again:
//! `ciss load db first.csv --table t --seed 1`, then `ciss load db second.csv --table t --append`.
//!
//! Format 2 began with `--index id` too, and went on with `ciss tag db t close`,
//! `ciss load db second.csv --table t --replace-where "id = 1"`, `ciss undo db t`,
//! `ciss load db second.csv --table t --replace`, `ciss undo db t`, 80 times `ciss compact db t`,
//! `ciss load db second.csv --table t --replace-where "id = 1 AND amount > 1"`, `ciss load db third.csv --table t --append`
//! and `ciss view db fees "SELECT id, amount FROM t WHERE kind = 'fee'"`. Its table `bulk` has 100,000 amounts of 1.25
//! in each of 90 periods, which is enough for two bodies and a keeper.

use std::path::{Path, PathBuf};

use ciss::{Database, LoadMode, LoadOptions};
use tempfile::TempDir;

use crate::history::undo;
use crate::tables::{answer, copy_of};

fn fixture(format: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../tests/fixtures/format-{format}"))
}

/// The fixture itself must never change.
fn open_copy(format: u32) -> (TempDir, Database) {
    let copy = copy_of(&fixture(format).join("db"));
    let database = Database::open(copy.path()).unwrap();
    (copy, database)
}

#[test]
fn format_1_is_read_checked_and_appended_to() {
    let (_copy, database) = open_copy(1);
    database.verify("t", &Default::default()).unwrap();
    let info = database.table_info("t").unwrap();
    assert_eq!((info.version, info.segments, info.rows), (2, 2, 11));
    let sums = "SELECT kind, COUNT(*), SUM(amount) FROM t GROUP BY 1";
    assert_eq!(answer(&database, sums).unwrap(), ["NULL|1|NULL", "claim|3|-30.75", "fee|6|63.50", "prämie|1|12.25"]);
    assert_eq!(
        answer(&database, "SELECT * FROM t WHERE id IN (2, 11)").unwrap(),
        [
            "11|prämie|2024-02-03|2024-02-03T08:00:00Z|true|0.5|123456789012345678901234.5|12.25",
            "2|fee|2024-01-14|2024-01-14T08:30:00Z|false|NaN|2.5|9.00",
        ]
    );
    let again = LoadOptions { allow_duplicate: true, ..LoadOptions::mode(LoadMode::Append) };
    let receipt = database.load_files(Some("t"), &[fixture(1).join("second.csv")], &again).unwrap();
    assert_eq!(receipt.commit.unwrap().totals[0].total.as_deref(), Some("57.25"));
}

#[test]
fn format_1_keeps_history_from_its_last_version_on() {
    let (_copy, database) = open_copy(1);
    let rows = answer(&database, "SELECT * FROM t").unwrap();
    let load = |mode| database.load_files(Some("t"), &[fixture(1).join("second.csv")], &LoadOptions::mode(mode));
    assert!(load(LoadMode::Append).unwrap_err().to_string().contains("(version 2)"));
    load(LoadMode::ReplaceWhere("id >= 10".into())).unwrap();
    database.compact("t", &Default::default()).unwrap();
    assert_eq!(answer(&database, "SELECT _version, COUNT(*) FROM t GROUP BY 1").unwrap(), ["0|9", "3|1"]);
    assert_eq!(answer(&database, "SELECT * FROM t AT (VERSION => 2)").unwrap(), rows);
    for refusal in [answer(&database, "FROM t AT (VERSION => 1)").unwrap_err(), undo(&database, 2).unwrap_err()] {
        assert!(refusal.to_string().contains("before the upgrade"), "{refusal}");
    }
    undo(&database, 3).unwrap();
    assert_eq!(answer(&database, "SELECT * FROM t").unwrap(), rows);
    database.verify("t", &Default::default()).unwrap();
    assert_eq!(database.version("t", 2).unwrap().commit.totals_before[0].total.as_deref(), Some("32.75"));
}

/// One segment stores no totals for `id`, which spans too many keys for so few rows. The other does.
#[test]
fn format_2_is_read_checked_and_appended_to() {
    let (_copy, database) = open_copy(2);
    database.verify("t", &Default::default()).unwrap();
    let sums = "SELECT id, COUNT(*), SUM(amount) FROM t WHERE id IN (1, 4000) GROUP BY 1";
    assert_eq!(database.table_info("t").unwrap().indexes, ["id"]);
    assert_eq!(answer(&database, "FROM fees WHERE id = 7 AND amount < 1 AND amount > 0").unwrap(), ["7|0.125"]);
    // That takes back the load's wider amounts too.
    undo(&database, 88).unwrap();
    assert_eq!(answer(&database, sums).unwrap(), ["1|2|3.00", "4000|1|-512.00"]);
    let ones = |at: &str| answer(&database, &format!("SELECT amount, _version FROM t AT ({at}) WHERE id = 1")).unwrap();
    assert_eq!(ones("TAG => 'close'"), ["1.00|1", "2.00|2"]);
    assert_eq!(ones("VERSION => 3"), ["2.00|3"]);
    assert_eq!(ones("VERSION => 5"), ["2.00|5"]);
    assert_eq!(ones("VERSION => 86"), ["1.000|6", "2.000|6"]);
    assert_eq!(database.version("t", 3).unwrap().commit.condition.as_deref(), Some("id = 1"));
    let again = LoadOptions { allow_duplicate: true, ..LoadOptions::mode(LoadMode::Append) };
    database.load_files(Some("t"), &[fixture(2).join("second.csv")], &again).unwrap();
    assert_eq!(answer(&database, sums).unwrap(), ["1|3|5.00", "4000|1|-512.00"]);
}

#[test]
fn the_bodies_and_keeper_of_format_2_are_read_and_restated() {
    let (copy, database) = open_copy(2);
    database.verify("bulk", &Default::default()).unwrap();
    let late = "SELECT COUNT(*), SUM(amount) FROM bulk WHERE period >= 88";
    assert_eq!(answer(&database, late).unwrap(), ["200000|250000.00"]);
    let restated = copy.path().join("restated.csv");
    std::fs::write(&restated, "period,amount\n89,2.00\n").unwrap();
    let options = LoadOptions::mode(LoadMode::ReplaceWhere("period = 89".into()));
    database.load_files(Some("bulk"), &[restated], &options).unwrap();
    assert_eq!(answer(&database, late).unwrap(), ["100001|125002.00"]);
}
