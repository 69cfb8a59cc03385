//! Indexes, through every way that a table changes.

use std::ops::Range;
use std::sync::Arc;

use ciss::arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch, StringArray};
use ciss::arrow::datatypes::Int64Type;
use ciss::{CompactOptions, Database, LoadMode, LoadOptions, QueryOptions, Recluster};

fn policy(id: i64) -> Option<i64> {
    (id % 50 != 0).then_some(id * 7919 % 200_003)
}

/// `note` outgrows a dictionary, and `shop` has other codes in each load.
fn load(database: &Database, ids: Range<i64>, options: &LoadOptions) -> ciss::Result<()> {
    let numbers = |of: fn(i64) -> Option<i64>| Arc::new(ids.clone().map(of).collect::<Int64Array>()) as ArrayRef;
    let texts = |of: fn(i64) -> String| Arc::new(StringArray::from_iter_values(ids.clone().map(of))) as ArrayRef;
    let batch = RecordBatch::try_from_iter([
        ("id", numbers(Some)),
        ("amount", numbers(|id| Some(id * 31 % 5000))),
        ("policy", numbers(policy)),
        ("shop", texts(|id| format!("shop {}", id * 13 % 90_001))),
        ("note", texts(|id| format!("note {id}"))),
    ])?;
    database.load("t", batch.schema(), [Ok(batch)], options).map(drop)
}

fn named(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

/// Checks some look-ups in a table of these ids, and gives the largest share of its rows that one read.
fn look_up(database: &Database, table: &str, is_there: impl Fn(i64) -> bool) -> f64 {
    type Passes = fn(i64) -> bool;
    let cases: [(&str, Passes); 4] = [
        ("policy IN (17, 123456, -4)", |id| matches!(policy(id), Some(17 | 123_456))),
        ("policy = 99 AND amount >= 0", |id| policy(id) == Some(99)),
        ("shop = 'shop 89999'", |id| id * 13 % 90_001 == 89_999),
        ("note IN ('note 5', 'note 555555', 'note 640000', 'none')", |id| [5, 555_555, 640_000].contains(&id)),
    ];
    let read = cases.map(|(condition, passes)| {
        let answer =
            database.query(&format!("SELECT id FROM {table} WHERE {condition}"), &QueryOptions::default()).unwrap();
        let truth: Vec<i64> = (0..700_000).filter(|&id| is_there(id) && passes(id)).collect();
        assert_eq!(answer.columns[0].values.as_primitive::<Int64Type>().values(), &truth[..], "{condition}");
        // An aggregate, and DataFusion's provider, find the same rows.
        for call in ["count(*)", "count(id) + 0 * mode(id)"] {
            let counted =
                database.query(&format!("SELECT {call} FROM {table} WHERE {condition}"), &QueryOptions::default());
            assert_eq!(
                counted.unwrap().estimate(0, 0).map_or(0.0, |count| count.value),
                truth.len() as f64,
                "{condition}"
            );
        }
        answer.rows_read as f64 / answer.rows_total as f64
    });
    read.into_iter().fold(0.0, f64::max)
}

#[test]
fn an_index_is_kept_through_appends_restatements_and_compaction() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path()).unwrap();
    let indexes = named(&["policy", "Shop", "note"]);
    load(&database, 0..600_000, &LoadOptions { indexes, ..LoadOptions::default() }).unwrap();
    assert!(look_up(&database, "t", |id| id < 600_000) < 0.03);

    for ids in [600_000..630_000, 630_000..700_000] {
        load(&database, ids, &LoadOptions::mode(LoadMode::Append)).unwrap();
    }
    assert!(look_up(&database, "t", |_| true) < 0.03);
    load(&database, 0..3, &LoadOptions::mode(LoadMode::ReplaceWhere("id < 100000".into()))).unwrap();
    let is_left = |id| !(3..100_000).contains(&id);
    assert!(look_up(&database, "t", is_left) < 0.03);
    assert!(look_up(&database, "t AT (VERSION => 3)", |_| true) < 0.03);

    let dropping = CompactOptions { dropped_indexes: named(&["policy"]), ..CompactOptions::default() };
    assert_eq!(database.compact("t", &dropping).unwrap().indexes, ["shop", "note"]);
    assert!(look_up(&database, "t", is_left) > 0.5);
    database.verify("t", &ciss::Control::default()).unwrap();
}

#[test]
fn reclustering_proposes_the_index_that_compaction_then_adds() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path()).unwrap();
    load(&database, 0..600_000, &LoadOptions::default()).unwrap();
    let is_there = |id| id < 600_000;
    assert!(look_up(&database, "t", is_there) > 0.5);
    let appending = LoadOptions { indexes: named(&["policy"]), ..LoadOptions::mode(LoadMode::Append) };
    assert!(load(&database, 0..1, &appending).unwrap_err().to_string().contains("‹compact(index)›"));

    let by_id = CompactOptions { recluster: Some(Recluster::By(named(&["id"]))), ..CompactOptions::default() };
    let indexes = database.compact("t", &by_id).unwrap().proposed_indexes;
    assert_eq!(indexes, ["policy", "shop", "note"]);
    assert_eq!(database.compact("t", &CompactOptions { indexes, ..by_id }).unwrap().proposed_indexes, [""; 0]);
    assert!(look_up(&database, "t", is_there) < 0.03);
}
