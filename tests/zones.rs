//! Timestamps with a zone, around New York's changes of the clocks. The expected values are DuckDB's in that zone.

use std::sync::Arc;

use ciss::arrow::array::{ArrayRef, Int64Array, RecordBatch, TimestampSecondArray};
use ciss::{Database, LoadMode, LoadOptions};

use crate::tables::answer;

/// The instants 2024-03-10 06:30, 07:30, 2024-07-01 02:00, 2024-11-03 05:30 and 06:30 in UTC.
const INSTANTS: [i64; 5] = [1_710_052_200, 1_710_055_800, 1_719_799_200, 1_730_611_800, 1_730_615_400];

fn rows(instants: &[i64]) -> RecordBatch {
    let times: ArrayRef = Arc::new(TimestampSecondArray::from(instants.to_vec()).with_timezone("America/New_York"));
    let amounts: ArrayRef = Arc::new(Int64Array::from_iter_values((0..instants.len()).map(|row| 1 << row)));
    RecordBatch::try_from_iter([("ts", times), ("amount", amounts)]).unwrap()
}

#[test]
fn conditions_on_a_zoned_column_pick_the_same_rows_in_a_scan_on_datafusion_and_in_a_restatement() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path()).unwrap();
    for (condition, amounts) in [
        ("ts >= TIMESTAMPTZ '2024-07-01 00:00:00+00'", 28),
        ("ts >= '2024-07-01'", 24),
        ("ts < DATE '2024-07-01'", 7),
        ("ts = TIMESTAMP '2024-03-10 02:30'", 2),
        ("ts = TIMESTAMPTZ '2024-11-03 01:30'", 16),
        ("ts <= to_timestamp(1710055800)", 3),
        ("ts::TIMESTAMP = TIMESTAMP '2024-11-03 01:30:00'", 24),
        ("ts::TEXT = '2024-11-03 01:30:00-04'", 8),
        ("strftime(ts, '%Y-%m-%d %H') = '2024-06-30 22'", 4),
        ("strftime(ts, '%z %Z %%z') = '-05 America/New_York %z'", 17),
        ("strftime(ts::DATE, '%z%Z') = '+00'", 31),
        ("date_trunc('month', ts) = '2024-06-01'", 4),
        ("date_diff('hour', TIMESTAMPTZ '2024-03-10 00:00', ts) = 2", 2),
        ("ts + INTERVAL 1 DAY = '2024-03-11 01:30'", 1),
        ("time_bucket(INTERVAL 1 DAY, ts) = '2024-07-01 00:00:00+00'", 4),
        ("time_bucket(INTERVAL 1 DAY, ts, 'America/New_York') = '2024-06-30'", 4),
        ("ts AT TIME ZONE 'Europe/Paris' = '2024-07-01 04:00'", 4),
        (
            "ts < now() AND now()::DATE = current_date AND abs(epoch(now()) - epoch(current_timestamp::TIMESTAMP)) > 14000",
            31,
        ),
    ] {
        let load = |instants: &[i64], mode| {
            database.load("t", rows(&[]).schema(), [Ok(rows(instants))], &LoadOptions::mode(mode))
        };
        load(&INSTANTS, LoadMode::Replace).unwrap();
        for total in ["SUM(amount)", "SUM(DISTINCT amount)"] {
            let sql = format!("SELECT {total} FROM t WHERE {condition}");
            assert_eq!(answer(&database, &sql).unwrap(), [amounts.to_string()], "{sql}");
        }
        load(&[], LoadMode::ReplaceWhere(condition.into())).unwrap();
        let left = answer(&database, "SELECT coalesce(SUM(amount), 0) FROM t").unwrap();
        assert_eq!(left, [(31 - amounts).to_string()], "{condition}");
    }
}
