//! Tables with several bodies, and tables with many commits.

use std::collections::BTreeMap;
use std::path::Path;

use ciss::arrow::array::Float64Array;
use ciss::{CompactOptions, Error};

use super::*;
use crate::tables::{answer, names_in};

const DAYS: i64 = 140;
const ROWS_A_DAY: i64 = 100_000;

fn shop(id: i64) -> i64 {
    id * 7 % 50
}

fn amount(id: i64) -> i64 {
    1000 + id % 977
}

/// One day's rows. The fee is a float, and on day 70 one of them drowns all others.
fn day(day: i64, ids: std::ops::Range<i64>) -> RecordBatch {
    let column = |of: &dyn Fn(i64) -> i64| Arc::new(Int64Array::from_iter_values(ids.clone().map(of))) as ArrayRef;
    let fees = ids.clone().map(|id| if id == 70 * ROWS_A_DAY { 1e30 } else { 0.5 });
    let memos = ids.clone().map(|id| if id == 30 * ROWS_A_DAY { "a-secret-name" } else { "usual" });
    let (fees, memos) =
        (Arc::new(Float64Array::from_iter_values(fees)), Arc::new(StringArray::from_iter_values(memos)));
    let columns = [("day", column(&|_| day)), ("shop", column(&shop)), ("amount", column(&amount))];
    RecordBatch::try_from_iter(columns.into_iter().chain([("fee", fees as _), ("memo", memos as _)])).unwrap()
}

fn sizes(path: &Path) -> BTreeMap<String, u64> {
    let size = |name: String| (name.clone(), path.join("t").join(name).metadata().unwrap().len());
    names_in(&path.join("t")).into_iter().map(size).collect()
}

/// Checks the sums of one shop, which stored totals must give, when some days have only their first 50 rows.
#[track_caller]
fn assert_totals(database: &Database, restated: &[i64]) {
    let ids = (0..DAYS * ROWS_A_DAY).filter(|id| !restated.contains(&(id / ROWS_A_DAY)) || id % ROWS_A_DAY / 50 == 1);
    let (rows, sum) = ids.filter(|&id| shop(id) == 0).fold((0, 0), |(rows, sum), id| (rows + 1, sum + amount(id)));
    let fees = if restated.contains(&70) { f64::from(rows) / 2.0 } else { 1e30 };
    let sql = "SELECT COUNT(*), SUM(amount), SUM(fee) FROM t WHERE shop = 0";
    let found = database.query(sql, &Default::default()).unwrap();
    assert_eq!([0, 1, 2].map(|column| found.estimate(0, column).unwrap().value), [rows.into(), sum as f64, fees]);
    assert_eq!(found.rows_read, 0);
}

#[test]
fn a_restatement_rewrites_only_the_files_that_hold_its_rows() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path()).unwrap();
    let days = (0..DAYS).map(|number| Ok(day(number, number * ROWS_A_DAY..(number + 1) * ROWS_A_DAY)));
    let options = LoadOptions {
        measures: vec!["amount".into(), "fee".into()],
        bounds: vec![1500.0],
        seed: Some(1),
        ..Default::default()
    };
    database.load("t", day(0, 0..0).schema(), days, &options).unwrap();
    assert_totals(&database, &[]);

    let share_written = |number: i64| {
        let before = sizes(folder.path());
        let rows = day(number, number * ROWS_A_DAY + 50..number * ROWS_A_DAY + 100);
        let options = LoadOptions::mode(LoadMode::ReplaceWhere(format!("day = {number}")));
        assert_eq!(database.load("t", rows.schema(), [Ok(rows)], &options).unwrap().rows_removed, ROWS_A_DAY as u64);
        let new = sizes(folder.path()).into_iter().filter(|(name, _)| !before.contains_key(name));
        new.map(|(_, bytes)| bytes).sum::<u64>() as f64 / before.values().sum::<u64>() as f64
    };
    assert!(share_written(30) < 0.45 && share_written(120) < 0.45);
    assert_totals(&database, &[30, 120]);

    assert!(is_stored(folder.path(), "a-secret-name"));
    vacuum(&database).unwrap();
    assert!(!is_stored(folder.path(), "a-secret-name"));
    assert_totals(&database, &[30, 120]);

    // Subtracting this day's fees from the stored totals would leave nothing of the others.
    share_written(70);
    database.compact("t", &CompactOptions::default()).unwrap();
    assert!(share_written(100) < 0.55);
    assert_totals(&database, &[30, 70, 100, 120]);
    undo(&database, 4).unwrap();
    assert_totals(&database, &[30, 100, 120]);
    database.verify("t", &Default::default()).unwrap();
}

#[test]
fn the_manifest_stays_small_and_no_commit_or_file_is_forgotten() {
    let folder = tempfile::tempdir().unwrap();
    let (path, file) = (folder.path().join("db"), folder.path().join("day.csv"));
    let database = Database::open(&path).unwrap();
    let append = |number: u64| {
        std::fs::write(&file, format!("id,amount\n{number},1.50\n")).unwrap();
        database.load_files(Some("t"), &[&file], &LoadOptions::mode(LoadMode::CreateOrAppend))
    };
    for number in 1..=300 {
        append(number).unwrap();
        let sizes = sizes(&path);
        assert!(sizes["ciss.manifest"] < 25_000 && sizes.len() < 12, "{sizes:?}");
    }
    let numbers = |limit, before| {
        let list = database.versions("t", limit, before).unwrap();
        (list.versions.iter().map(|version| version.commit.version).collect::<Vec<_>>(), list.more)
    };
    assert_eq!(numbers(None, None), ((1..=300).rev().collect(), false));
    assert_eq!(numbers(Some(150), Some(200)), ((50..200).rev().collect(), true));
    assert_eq!(database.table_info("t").unwrap().commits.len(), 20);
    assert_eq!(answer(&database, "SELECT COUNT(*) FROM t WHERE id = _version").unwrap(), ["300"]);
    let then = database.version("t", 17).unwrap().commit.time;
    assert_eq!(answer(&database, &format!("SELECT MAX(id) FROM t AT (TIMESTAMP => '{then}')")).unwrap(), ["17"]);

    assert!(matches!(append(7), Err(Error::Conflict(reason)) if reason.contains("(version 7)")));
    undo(&database, 7).unwrap();
    append(7).unwrap();
    database.verify("t", &Default::default()).unwrap();

    let is_page =
        |name: &String| !std::fs::read(path.join("t").join(name)).unwrap().windows(8).any(|bytes| bytes == b"CISS-SG2");
    let page = names_in(&path.join("t")).into_iter().filter(|name| name.ends_with(".seg")).find(is_page).unwrap();
    std::fs::write(path.join("t").join(&page), "nonsense").unwrap();
    assert!(database.verify("t", &Default::default()).unwrap_err().to_string().contains(&page));
    assert_eq!(answer(&database, "SELECT COUNT(*) FROM t").unwrap(), ["300"]);
    let mended = database.load_files(Some("t"), &[&file], &LoadOptions::mode(LoadMode::Replace)).unwrap();
    assert!(mended.warnings[0].contains("damaged"));
    database.verify("t", &Default::default()).unwrap();
    assert_eq!(answer(&database, "SELECT COUNT(*) FROM t AT (VERSION => 9)").unwrap(), ["9"]);
}
