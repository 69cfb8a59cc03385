//! Appends, restatements, and readers and writers at the same time.

use std::sync::Arc;
use std::sync::mpsc::sync_channel;
use std::time::Duration;

use ciss::arrow::array::{ArrayRef, FixedSizeBinaryArray, Float64Array, Int64Array, NullArray, RecordBatch};
use ciss::{CompactOptions, Database, Error, LoadMode, LoadOptions, QueryOptions, Settings, Tolerance};
use ciss_synth::Ledger;
use tempfile::TempDir;

use crate::support::{run, succeed};
use crate::tables::{answer, answer_in, folder_with, load_ledger};

const FIRST: &str = "date;period;code;net\n13/04/2020;P1;007;1,50\n13/04/2020;P1;007;1,50\n14/05/2020;P2;010;20,00\n15/05/2020;;011;300,00\n";

/// A table `t` of the rows above, beside a file `new.csv`.
fn table_and(new: &str) -> TempDir {
    let folder = folder_with(&[("t.csv", FIRST), ("new.csv", new)]);
    succeed(folder.path(), &["load", "db", "t.csv"]);
    folder
}

const APPEND: &[&str] = &["load", "db", "new.csv", "--table", "t", "--append"];

#[test]
fn an_append_is_read_like_the_table() {
    let folder = table_and("NET;date;period;code\n1.234;03/04/2020;P3;12\n");
    succeed(folder.path(), APPEND);
    assert_eq!(answer_in(folder.path(), "SELECT * FROM t WHERE period = 'P3'"), ["2020-04-03|P3|12|1234.00"]);
}

#[test]
fn an_append_widens_the_table_without_loss() {
    let folder = table_and("date;period;code;net;memo\n16/05/2020 09:30;P3;1;0,125;late\n");
    let receipt = succeed(folder.path(), APPEND);
    assert!(receipt.contains("\"net\" was widened") && receipt.contains("\"memo\" is new"), "{receipt}");
    assert_eq!(
        answer_in(folder.path(), "SELECT date, net, memo FROM t WHERE period > 'P1'"),
        ["2020-05-14T00:00:00|20.000|NULL", "2020-05-16T09:30:00|0.125|late"]
    );
    assert_eq!(answer_in(folder.path(), "SELECT SUM(net) FROM t"), ["323.125"]);
    succeed(folder.path(), &["verify", "db"]);
}

#[test]
fn a_data_frame_may_bring_whole_numbers_for_floats_and_columns_with_no_type() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path()).unwrap();
    let id: ArrayRef = Arc::new(FixedSizeBinaryArray::try_from_iter([[0xab; 16]].into_iter()).unwrap());
    let load = |amount: ArrayRef, n: ArrayRef| {
        let batch = RecordBatch::try_from_iter([("id", id.clone()), ("amount", amount), ("n", n)]).unwrap();
        database.load("t", batch.schema(), [Ok(batch)], &LoadOptions::mode(LoadMode::CreateOrAppend))
    };
    let whole = |value: i64| Arc::new(Int64Array::from(vec![value]));
    load(Arc::new(Float64Array::from(vec![1.5])), whole(7)).unwrap();
    load(whole(2), Arc::new(NullArray::new(1))).unwrap();
    assert!(load(whole((1 << 53) + 1), whole(7)).unwrap_err().to_string().contains("rounded"));
    assert_eq!(answer(&database, "SELECT amount, n FROM t").unwrap(), ["1.5|7", "2.0|NULL"]);
    assert_eq!(answer(&database, "SELECT DISTINCT id FROM t").unwrap(), ["abababab-abab-abab-abab-abababababab"]);
}

#[test]
fn an_append_that_does_not_fit_is_refused_and_changes_nothing() {
    for (new, words) in [
        ("date;period;code\n13/04/2020;P3;1\n", "no column \"net\""),
        ("date;term;code;net\n13/04/2020;P3;1;2\n", "rename it"),
        ("date;period;code;net\n13/04/2020;P3;1;n/a\n", "line 2, column 4"),
        ("date;period;code;net\nsoon;P3;1;2\n", "is not a date"),
        (FIRST, "same content as t.csv"),
    ] {
        let folder = table_and(new);
        let refusal = run(folder.path(), APPEND);
        assert!(refusal.status == Some(1) && refusal.stderr.contains(words), "{}", refusal.stderr);
        assert_eq!(answer_in(folder.path(), "SELECT COUNT(*), SUM(net) FROM t"), ["4|323.00"]);
    }
}

#[test]
fn a_file_can_be_loaded_twice_on_purpose() {
    let folder = table_and(FIRST);
    succeed(folder.path(), &[APPEND, &["--allow-duplicate"]].concat());
    assert_eq!(answer_in(folder.path(), "SELECT COUNT(*) FROM t"), ["8"]);
    assert!(
        run(folder.path(), &["load", "db", "t.csv", "new.csv", "--table", "u"]).stderr.contains("in this load too")
    );
}

#[test]
fn a_restatement_swaps_the_matching_rows_in_one_commit() {
    let folder = table_and("date;period;code;net\n01/04/2020;P1;007;7,255\n");
    let restate = |condition| ["load", "db", "new.csv", "--table", "t", "--replace-where", condition];
    for (condition, words) in [("period = 'P2'", "data row 1 does not meet"), ("perod = 'P1'", "perod"), ("net", "")] {
        let refusal = run(folder.path(), &restate(condition));
        assert!(refusal.status == Some(1) && refusal.stderr.contains(words), "{}", refusal.stderr);
    }
    let receipt = succeed(folder.path(), &restate("period = 'P1'"));
    for part in ["Replaced: 2 rows, net 3.000", "before: 4 rows, net 323.00", "now: 3 rows, net 327.255"] {
        assert!(receipt.contains(part), "{part} is not in:\n{receipt}");
    }
    assert_eq!(answer_in(folder.path(), "SELECT period, net FROM t"), ["NULL|300.000", "P1|7.255", "P2|20.000"]);
    let info = succeed(folder.path(), &["info", "db"]);
    let commit =
        |action: &str, rest: [&str; 2]| info.lines().any(|l| l.contains(action) && rest.iter().all(|r| l.contains(r)));
    assert!(
        commit("create", ["323.00", "t.csv"]) && commit("replace where period = 'P1'", ["327.255", "new.csv"]),
        "{info}"
    );
}

#[test]
fn a_second_writer_waits_or_is_told() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path()).unwrap();
    load_ledger(&database, LoadMode::Create, 100, 0).unwrap();
    let (rows, arriving) = sync_channel(0);
    std::thread::scope(|scope| {
        let first =
            scope.spawn(|| database.load("t", Ledger::schema(), arriving, &LoadOptions::mode(LoadMode::Append)));
        let ledger = Ledger { rows: 10, seed: 1, shape: Default::default() };
        rows.send(Ok(ledger.batches().next().unwrap())).unwrap();

        let hasty = Settings { writer_patience: Duration::ZERO, ..Settings::default() };
        let hasty = Database::open_with(folder.path(), hasty).unwrap();
        assert!(matches!(load_ledger(&hasty, LoadMode::Append, 5, 2), Err(Error::Busy(_))));
        assert!(matches!(hasty.drop_table("t"), Err(Error::Busy(_))));
        assert_eq!(answer(&hasty, "SELECT COUNT(*) FROM t").unwrap(), ["100"]);

        let patient = scope.spawn(|| load_ledger(&database, LoadMode::Append, 1, 3));
        drop(rows);
        assert_eq!(first.join().unwrap().unwrap().commit.unwrap().rows, 110);
        assert_eq!(patient.join().unwrap().unwrap().commit.unwrap().rows, 111);
    });
}

#[test]
fn queries_see_one_snapshot_while_writers_compete() {
    // Every commit adds rows that cancel out, and the scan below must read blocks to see that.
    let folder = folder_with(&[("t.csv", "id,amount\n1,5.25\n100001,-5.25\n")]);
    succeed(folder.path(), &["load", "db", "t.csv"]);
    let database = Database::open(folder.path().join("db")).unwrap();
    std::thread::scope(|scope| {
        let write = || {
            for _ in 0..10 {
                succeed(folder.path(), &["load", "db", "t.csv", "--append", "--allow-duplicate"]);
                succeed(folder.path(), &["compact", "db", "t"]);
            }
        };
        let writers = [scope.spawn(write), scope.spawn(write)];
        while !writers.iter().all(|writer| writer.is_finished()) {
            let sql = "SELECT SUM(amount), COUNT(*) - (SELECT COUNT(*) FROM t) FROM t WHERE id % 2 = 1";
            assert_eq!(answer(&database, sql).unwrap(), ["0.00|0"]);
        }
    });
    assert_eq!(answer(&database, "SELECT COUNT(*) FROM t").unwrap(), ["42"]);
}

/// Appends ledgers one by one, and holds the table against the same rows loaded at once.
fn append_many(appends: u64, rows: u64) {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [appended, whole] = [0, 1].map(|index| Database::open(folders[index].path()).unwrap());
    for seed in 0..appends {
        load_ledger(&appended, LoadMode::CreateOrAppend, rows, seed).unwrap();
    }
    let batches = (0..appends).flat_map(|seed| Ledger { rows, seed, shape: ciss_synth::Shape::LogNormal }.batches());
    whole
        .load("t", Ledger::schema(), batches.map(Ok), &LoadOptions { seed: Some(1), ..LoadOptions::default() })
        .unwrap();

    let by_kind = "SELECT kind, region, COUNT(*), SUM(amount), SUM(policy_id) FROM t GROUP BY 1, 2";
    assert_eq!(answer(&appended, by_kind).unwrap(), answer(&whole, by_kind).unwrap());
    assert!(appended.table_info("t").unwrap().segments <= 12);
    appended.verify("t", &Default::default()).unwrap();

    let sql = "SELECT SUM(amount) FROM t WHERE kind = 'claim' AND policy_id % 2 = 0";
    let truth: f64 = answer(&whole, sql).unwrap()[0].parse().unwrap();
    let options = QueryOptions::within(Tolerance::relative(0.2).unwrap());
    let [sampled, at_once] = [&appended, &whole].map(|database| database.query(sql, &options).unwrap());
    let estimate = sampled.estimate(0, 0).unwrap();
    assert!(estimate.low < truth && truth < estimate.high, "{estimate:?} misses {truth}");
    assert!(sampled.rows_read <= 2 * at_once.rows_read, "{} against {}", sampled.rows_read, at_once.rows_read);

    appended.compact("t", &CompactOptions::default()).unwrap();
    assert_eq!(answer(&appended, by_kind).unwrap(), answer(&whole, by_kind).unwrap());
}

#[test]
fn appended_rows_are_sampled_at_once() {
    append_many(30, 20_000);
}

#[test]
#[ignore = "slow"]
fn a_thousand_appends_compact_themselves() {
    append_many(1000, 2000);
}

#[test]
fn totals_by_value_answer_for_segments_with_and_without_them() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path()).unwrap();
    let mut expected = [0; 3];
    let mut rows = 0;
    let mut reads_rows = Vec::new();
    for count in [20_000, 50_000, 400_000] {
        let ids = rows..rows + count;
        let amount = |id: i64| 1 << (id % 7);
        ids.clone().filter(|id| id % 2000 < 3).for_each(|id| expected[(id % 2000) as usize] += amount(id));
        let column = |value: &dyn Fn(i64) -> i64| Arc::new(Int64Array::from_iter_values(ids.clone().map(value))) as _;
        let columns = [("id", column(&|id| id)), ("shop", column(&|id| id % 2000)), ("amount", column(&amount))];
        let batch = RecordBatch::try_from_iter(columns).unwrap();
        database.load("t", batch.schema(), [Ok(batch)], &LoadOptions::mode(LoadMode::CreateOrAppend)).unwrap();
        rows += count;

        let sql = "SELECT shop, SUM(amount) FROM t WHERE shop < 3 GROUP BY 1";
        assert_eq!(answer(&database, sql).unwrap(), [0, 1, 2].map(|shop| format!("{shop}|{}", expected[shop])));
        database.verify("t", &Default::default()).unwrap();
        reads_rows.push(database.query(sql, &Default::default()).unwrap().rows_read > 0);
    }
    assert_eq!(reads_rows, [true, true, false]);
}
