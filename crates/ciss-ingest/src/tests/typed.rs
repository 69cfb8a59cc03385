//! Parquet, Arrow IPC and batches, which bring their own types.

use std::sync::Arc;

use arrow::{
    array::*,
    datatypes::{DataType, Field, Int8Type, Schema, TimeUnit},
    ipc::writer::{FileWriter, StreamWriter},
};
use parquet::{arrow::ArrowWriter, file::properties::WriterProperties};

use super::{assert_refused, assert_says, load, read, read_with, write};
use crate::{ColumnType, ReadOptions, conform, pick_measure, storable_schema, widen};

fn batch(columns: Vec<(&str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn decimals(values: Vec<i128>, precision: u8, scale: i8) -> ArrayRef {
    Arc::new(Decimal128Array::from(values).with_precision_and_scale(precision, scale).unwrap())
}

pub(super) fn ledger() -> RecordBatch {
    batch(vec![
        ("id", Arc::new(UInt64Array::from(vec![1, 2, u64::MAX]))),
        ("kind", Arc::new(LargeStringArray::from(vec![Some("fee"), None, Some("")]))),
        ("tag", Arc::new(DictionaryArray::<Int8Type>::from_iter(["a", "b", "a"]))),
        ("n", Arc::new(Int32Array::from(vec![Some(-1), None, Some(3)]))),
        ("amount", decimals(vec![150, -1, 0], 9, 2)),
    ])
}

pub(super) fn parquet(batch: &RecordBatch, dictionary: bool) -> Vec<u8> {
    let properties =
        WriterProperties::builder().set_max_row_group_row_count(Some(2)).set_dictionary_enabled(dictionary);
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn every_container_gives_the_same_values() {
    let ledger = ledger();
    let mut file = FileWriter::try_new(Vec::new(), &ledger.schema()).unwrap();
    let mut stream = StreamWriter::try_new(Vec::new(), &ledger.schema()).unwrap();
    file.write(&ledger).and(stream.write(&ledger)).unwrap();
    let packed = zstd::encode_all(&parquet(&ledger, true)[..], 1).unwrap();
    for bytes in [
        parquet(&ledger, true),
        parquet(&ledger, false),
        packed,
        file.into_inner().unwrap(),
        stream.into_inner().unwrap(),
    ] {
        let loaded = read(&bytes);
        assert_eq!(
            loaded.types(),
            ["id Decimal128(20, 0)", "kind Utf8", "tag Utf8", "n Int64", "amount Decimal128(9, 2)"]
        );
        assert_eq!(loaded.column("id")[2], u64::MAX.to_string());
        assert_eq!(loaded.column("kind"), ["fee", "NULL", ""]);
        assert_eq!(loaded.column("tag"), ["a", "b", "a"]);
        assert_eq!(loaded.column("n"), ["-1", "NULL", "3"]);
        assert_eq!(loaded.column("amount"), ["1.50", "-0.01", "0.00"]);
        assert_refused(&bytes[..bytes.len() - 20], &["input"]);
    }
}

#[test]
fn dictionary_pages_arrive_as_dictionaries() {
    let text_type = |dictionary| read(parquet(&ledger(), dictionary)).batches[0].column(1).data_type().clone();
    assert_eq!(text_type(true), DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into()));
    assert_eq!(text_type(false), DataType::Utf8View);
}

#[test]
fn files_of_different_types_are_widened_or_refused() {
    let typed = parquet(&ledger(), true);
    let (_folder, paths) = write(&[("a", &typed), ("b", b"AMOUNT\n0.125\n"), ("c", b"n\nmany\n")]);
    assert_eq!(
        load(&paths[..2], &ReadOptions::default()).unwrap().column("amount"),
        ["1.500", "-0.010", "0.000", "0.125"]
    );
    assert_says(load(&paths, &ReadOptions::default()), &["\"n\"", "is integer in", "but text in"]);
}

#[test]
fn a_folder_may_hold_unnamed_empty_and_differently_typed_parts() {
    let part = |column: ArrayRef| parquet(&batch(vec![("n", column)]), true);
    let whole = part(Arc::new(Int32Array::from(vec![1])));
    let floats = part(Arc::new(Float32Array::from(vec![0.2])));
    let no_rows = part(Arc::new(StringArray::from(Vec::<&str>::new())));
    let (folder, _) = write(&[("000000_0", &whole), ("data", &floats), ("e.parquet", &no_rows), ("f.parquet", b"")]);
    assert_eq!(load(&[folder.path().into()], &ReadOptions::default()).unwrap().column("n"), ["1.0", "0.2"]);
}

#[test]
fn typed_columns_can_be_given_another_type_or_left_out() {
    let lists = ListArray::from_iter_primitive::<arrow::datatypes::Int32Type, _, _>([Some([Some(1), None]), None]);
    let file = parquet(
        &batch(vec![
            ("tags", Arc::new(lists)),
            ("day", Arc::new(StringArray::from(vec!["03/04/2020", "13/04/2020"]))),
            ("amount", Arc::new(Float64Array::from(vec![0.1 + 0.2, 1.25]))),
            ("name", Arc::new(BinaryArray::from(vec!["é".as_bytes(), b"b"]))),
            ("blob", Arc::new(BinaryArray::from(vec![&b"a\xff"[..], b""]))),
        ]),
        true,
    );
    let options = |types: &[&str], excluded: &[&str]| ReadOptions {
        types: types.iter().map(|text| ColumnType::parse_assignment(text).unwrap()).collect(),
        excluded: excluded.iter().map(|&name| name.into()).collect(),
        ..ReadOptions::default()
    };
    assert_refused(&file, &["--exclude tags", "--type tags=text"]);
    assert_says(read_with(&file, &options(&[], &["tags"])), &["\"blob\"", "not UTF-8"]);
    assert_says(read_with(&file, &options(&["day=integer"], &["tags", "blob"])), &["line 1", "03/04/2020"]);
    let loaded = read_with(&file, &options(&["tags=text", "day=date", "amount=decimal", "blob=text"], &[])).unwrap();
    assert_eq!(loaded.column("tags"), ["[1,null]", "NULL"]);
    assert_eq!(loaded.column("day"), ["2020-04-03", "2020-04-13"]);
    assert_eq!(loaded.column("amount"), ["0.30", "1.25"]);
    assert_eq!(loaded.column("name"), ["é", "b"]);
    assert_eq!(loaded.column("blob"), ["a\\xff", ""]);
}

#[test]
fn widening_never_loses() {
    use DataType::*;
    let zoned = Timestamp(TimeUnit::Second, Some("UTC".into()));
    assert_eq!(widen(&Decimal128(18, 2), &Decimal128(9, 4)), Some(Decimal128(20, 4)));
    assert_eq!(widen(&Int32, &Decimal128(9, 2)), Some(Decimal128(21, 2)));
    assert_eq!(widen(&Null, &Date64), Some(Date32));
    for (a, b) in [(Decimal128(9, 2), Float64), (Decimal128(38, 0), Decimal128(9, 2)), (Utf8, Int64), (Date32, zoned)] {
        assert_eq!((widen(&a, &b), widen(&b, &a)), (None, None));
    }
}

#[test]
fn conforming_changes_no_value() {
    let to = |data_type, column: ArrayRef| {
        conform(&batch(vec![("X", column)]), &Arc::new(Schema::new(vec![Field::new("x", data_type, true)])))
    };
    let cents = DataType::Decimal128(5, 2);
    assert_eq!(to(cents.clone(), decimals(vec![1230], 18, 3)).unwrap().column(0), &decimals(vec![123], 5, 2));
    assert_says(to(cents.clone(), decimals(vec![1234], 18, 3)), &["\"x\"", "rounded"]);
    assert_says(to(cents.clone(), decimals(vec![100_000], 18, 2)), &["\"x\""]);
    assert_says(to(cents, Arc::new(StringArray::from(vec!["1"]))), &["\"x\""]);
    assert_says(to(DataType::Float64, Arc::new(Int64Array::from(vec![(1 << 53) + 1]))), &["rounded"]);
    assert_says(to(DataType::Date32, Arc::new(Date64Array::from(vec![1]))), &["rounded"]);
    let nanos = DataType::Timestamp(TimeUnit::Nanosecond, None);
    assert_says(to(nanos.clone(), Arc::new(TimestampSecondArray::from(vec![1 << 40]))), &["\"x\""]);
    assert_says(to(nanos, Arc::new(Date32Array::from(vec![2_932_896]))), &["\"x\""]);
    assert_says(conform(&ledger(), &Arc::new(Schema::empty())), &["\"id\" is not in the table"]);
}

#[test]
fn unstorable_columns_are_refused_by_name() {
    let schema = |name: &str, data_type| {
        Schema::new(vec![Field::new("a", DataType::Utf8, true), Field::new(name, data_type, true)])
    };
    let with_bytes = schema("blob", DataType::FixedSizeBinary(3));
    assert_says(storable_schema(&with_bytes), &["\"blob\" is raw bytes", "drop it"]);
    assert_says(crate::types::storable_file_schema(&with_bytes), &["\"blob\"", "--exclude blob"]);
    assert_says(storable_schema(&schema("A", DataType::Utf8)), &["\"A\"", "twice"]);
    assert_says(storable_schema(&schema(" ", DataType::Utf8)), &["position 2"]);
}

#[test]
fn the_measure_is_the_money_column() {
    for (text, expected) in [
        (
            "l_orderkey,l_quantity,l_extendedprice,l_discount,l_tax\n1,17.00,21168.23,0.04,0.02\n",
            Some("l_extendedprice"),
        ),
        ("quantity,unit_price,customer_id,amount\n6,2.55,17850,15.30\n", Some("amount")),
        ("Expense area,Cost centre,VAT amount,Net value,Balance\n100,4,2.00,10.00,900.00\n", Some("Net value")),
        ("Exercice,Nature,BP\n2014,616,10.50\n", Some("BP")),
        ("id,v\n1,70\n2,5\n", Some("v")),
        ("payment_id,year,exposure,power,density\n7,2020,0.25,5,1217\n", None),
    ] {
        let sample = read(text).batches;
        let schema = sample[0].schema();
        assert_eq!(pick_measure(&schema, &sample).map(|index| schema.field(index).name().as_str()), expected);
    }
}
