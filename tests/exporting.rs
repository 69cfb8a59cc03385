//! What goes in comes out.

use std::fs::{self, File};
use std::sync::Arc;

use ciss::arrow::array::*;
use ciss::arrow::compute::{cast, concat_batches, sort_to_indices, take};
use ciss::arrow::datatypes::{DataType, TimeUnit};
use ciss::{CompactOptions, Database, LoadMode, LoadOptions};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use rand::prelude::*;

use crate::support::{run, succeed};
use crate::tables::folder_with;

/// Values that are, by the column, all small, all wild, or small with a rare extreme, and NULL at any rate.
fn values<T: Clone>(
    random: &mut StdRng,
    rows: usize,
    extremes: &[T],
    draw: impl Fn(&mut StdRng, u32) -> T,
) -> Vec<Option<T>> {
    let nulls = *[0.0, 0.0, 0.01, 0.5, 1.0].choose(random).unwrap();
    let (extreme, bits) = (*[0.0, 0.001, 0.3].choose(random).unwrap(), random.random_range(0..=64));
    let value = |random: &mut StdRng| {
        if random.random_bool(extreme) { extremes.choose(random).unwrap().clone() } else { draw(random, bits) }
    };
    (0..rows).map(|_| (!random.random_bool(nulls)).then(|| value(random))).collect()
}

fn integer(random: &mut StdRng, bits: u32) -> i64 {
    random.random::<i64>().checked_shr(64 - bits).unwrap_or(7)
}

/// Rows of every stored type, and of some that are widened to one, numbered by their first column.
fn every_type(random: &mut StdRng, rows: usize) -> RecordBatch {
    let widest = 10i128.pow(38) - 1;
    let decimals = |random: &mut StdRng, precision: u8, scale: i8, most: i128| -> ArrayRef {
        let extremes = [most, -most, 0, i128::from(i64::MIN).max(-most)];
        let values = values(random, rows, &extremes, |random, bits| i128::from(integer(random, bits)) % most);
        Arc::new(Decimal128Array::from(values).with_precision_and_scale(precision, scale).unwrap())
    };
    let times = |random: &mut StdRng, unit, zone: Option<&str>| {
        let most_bits = if unit == TimeUnit::Second { 42 } else { 52 };
        let values =
            Int64Array::from(values(random, rows, &[0, -1], |random, bits| integer(random, bits.min(most_bits))));
        cast(&values, &DataType::Timestamp(unit, zone.map(Into::into))).unwrap()
    };
    let odd_floats = [f64::NAN, -0.0, 0.0, f64::INFINITY, f64::NEG_INFINITY, f64::MIN, 5e-324];
    let odd_text = ["", " ", "\0", "=1+1", "naïve 🧦", &"long ".repeat(200)].map(String::from);
    let columns: [(&str, ArrayRef); 15] = [
        ("row", Arc::new(Int64Array::from_iter_values(0..rows as i64))),
        ("flag", Arc::new(BooleanArray::from(values(random, rows, &[true], |random, _| random.random())))),
        ("whole", Arc::new(Int64Array::from(values(random, rows, &[i64::MIN, i64::MIN + 1, i64::MAX], integer)))),
        ("small", Arc::new(Int8Array::from(values(random, rows, &[i8::MIN], |random, _| random.random())))),
        (
            "unsigned",
            Arc::new(UInt64Array::from(values(random, rows, &[u64::MAX], |r, bits| integer(r, bits).unsigned_abs()))),
        ),
        ("money", decimals(random, 18, 2, 10i128.pow(18) - 1)),
        ("wide", decimals(random, 38, 10, widest)),
        (
            "real",
            Arc::new(Float64Array::from(values(random, rows, &odd_floats, |r, bits| integer(r, bits) as f64 / 7.0))),
        ),
        (
            "day",
            Arc::new(Date32Array::from(values(random, rows, &[-90_000_000, 90_000_000], |r, bits| {
                integer(r, bits / 3) as i32
            }))),
        ),
        ("seconds", times(random, TimeUnit::Second, None)),
        ("millis", times(random, TimeUnit::Millisecond, Some("+05:30"))),
        ("micros", times(random, TimeUnit::Microsecond, None)),
        ("nanos", times(random, TimeUnit::Nanosecond, Some("Europe/Paris"))),
        ("text", Arc::new(StringArray::from(values(random, rows, &odd_text, |r, bits| integer(r, bits).to_string())))),
        (
            "unique",
            Arc::new(StringViewArray::from_iter((0..rows).map(|row| (row % 50 > 0).then(|| format!("memo {row}"))))),
        ),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

fn round_trip(seed: u64, rows: usize) {
    let (random, folder) = (&mut StdRng::seed_from_u64(seed), tempfile::tempdir().unwrap());
    let (original, database) = (every_type(random, rows), Database::open(folder.path().join("db")).unwrap());
    let count = random.random_range(1..3);
    let measures = ["money", "wide", "real", "whole"].sample(random, count).map(|name| (*name).to_owned()).collect();
    let cluster_by = vec![original.schema().fields().choose(random).unwrap().name().clone()];
    let options = LoadOptions { measures, cluster_by, seed: Some(seed), ..LoadOptions::mode(LoadMode::CreateOrAppend) };
    let appended = random.random_range(0..=rows / 10);
    for part in [original.slice(0, rows - appended), original.slice(rows - appended, appended)] {
        database.load("t", original.schema(), [Ok(part)], &options).unwrap();
    }
    if seed % 3 == 1 {
        database.compact("t", &CompactOptions { reshuffle: true, seed: Some(1), ..CompactOptions::default() }).unwrap();
    }
    database.verify("t", &Default::default()).unwrap_or_else(|error| panic!("seed {seed}: {error}"));

    let path = folder.path().join("out.parquet");
    assert_eq!(database.export("t", &path, false, &Default::default()).unwrap(), rows as u64);
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap();
    let schema = reader.schema().clone();
    let exported = concat_batches(&schema, &reader.build().unwrap().collect::<Result<Vec<_>, _>>().unwrap()).unwrap();
    let order = sort_to_indices(exported.column(0), None, None).unwrap();
    for (field, column) in original.schema().fields().iter().zip(original.columns()) {
        let back = take(exported.column_by_name(field.name()).unwrap(), &order, None).unwrap();
        let widened = ["small", "unsigned", "seconds", "unique"].contains(&field.name().as_str());
        assert!(widened || back.data_type() == column.data_type(), "{field} came back as {}", back.data_type());
        // Arrays compare bit by bit, which tells -0.0 from 0.0.
        assert!(back.as_ref() == cast(column, back.data_type()).unwrap().as_ref(), "seed {seed}: {field}");
    }
}

#[test]
fn parquet_returns_every_value_of_every_type() {
    for (seed, rows) in (0..60).zip([0, 1, 2, 17, 1024, 1025, 3000].into_iter().cycle()) {
        round_trip(seed, rows);
    }
}

#[test]
fn and_text_that_outgrows_its_dictionary() {
    round_trip(1, 400_000);
}

#[test]
#[ignore = "slow"]
fn and_tables_large_enough_for_a_body() {
    (100..104).for_each(|seed| round_trip(seed, 1_500_000));
}

#[test]
fn csv_keeps_text_as_text_and_no_file_is_overwritten_unasked() {
    let folder = folder_with(&[("t.csv", "=who,amount\n@SUM(A1),-1.50\n"), ("out.csv", "mine")]);
    succeed(folder.path(), &["load", "db", "t.csv"]);
    let refusal = run(folder.path(), &["export", "db", "t", "out.csv"]);
    assert!(refusal.status == Some(1) && refusal.stderr.contains("--force"), "{}", refusal.stderr);
    assert_eq!(fs::read_to_string(folder.path().join("out.csv")).unwrap(), "mine");
    succeed(folder.path(), &["export", "db", "t", "out.csv", "--force"]);
    assert_eq!(fs::read_to_string(folder.path().join("out.csv")).unwrap(), "'=who,amount\n'@SUM(A1),-1.50\n");
}
