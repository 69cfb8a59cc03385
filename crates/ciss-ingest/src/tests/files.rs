//! Separators, encodings, containers and sets of files.

use std::io::Write;

use super::{assert_refused, assert_says, load, read, read_with, write};
use crate::{Input, ReadOptions};

const LEDGER: &str = "who,amount\n\"Café, \"\"Le Coin\"\"\",\"€1,200.50\"\nBrill,€3.00\n";

#[track_caller]
fn assert_is_ledger(bytes: impl AsRef<[u8]>) -> String {
    let loaded = read(bytes);
    assert_eq!(loaded.column("who"), ["Café, \"Le Coin\"", "Brill"]);
    assert_eq!(loaded.column("amount"), ["1200.50", "3.00"]);
    loaded.report.files[0].fingerprint.clone()
}

#[test]
fn encodings_line_ends_and_compression_make_no_difference() {
    let fingerprint = assert_is_ledger(LEDGER);
    let marked = format!("\u{feff}{LEDGER}");
    assert_is_ledger(&marked);
    assert_is_ledger(marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_is_ledger(marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    assert_is_ledger(LEDGER.replace("50\"", "50\"\t"));
    assert_is_ledger(LEDGER.replace('\n', "\r"));
    assert_is_ledger(LEDGER.replace(",\"€", ", \"€").trim_end());
    assert_ne!(assert_is_ledger(LEDGER.replace('\n', "\r\n")), fingerprint);
    assert_eq!(assert_is_ledger(zstd::encode_all(LEDGER.as_bytes(), 1).unwrap()), fingerprint);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(LEDGER.as_bytes()).unwrap();
    let gzip = gzip.finish().unwrap();
    assert_eq!(assert_is_ledger(&gzip), fingerprint);
    assert_refused(&gzip[..gzip.len() - 10], &["cannot read"]);
}

#[test]
fn other_encodings_need_their_name() {
    let options = |name: &str| ReadOptions { encoding: Some(name.into()), ..ReadOptions::default() };
    let cyrillic = encoding_rs::WINDOWS_1251.encode("who,amount\nМир,1\n").0;
    assert_eq!(read_with(&cyrillic, &options("cp1251")).unwrap().column("who"), ["Мир"]);
    assert_says(read_with(&cyrillic, &options("utf-8")), &["line 2", "--encoding"]);
    assert_refused(&cyrillic, &["line 2", "--encoding windows-1252"]);
    assert_refused(b"who,amount\nM\xc3\xbcller,1\nCaf\xe9,2\n", &["line 3"]);
    assert_says(read_with(b"who,amount\nA,1\n\x81 ,2\n", &options("shift_jis")), &["line 3", "Shift_JIS"]);
    assert_eq!(read_with("\u{feff}who,n\né,1\n", &options("cp1251")).unwrap().column("who"), ["é"]);
    assert_eq!(read("who,n\n\u{fffd},1\n").column("who"), ["\u{fffd}"]);
    // Tables know the files that they have loaded by this.
    let fingerprint = read_with(&cyrillic, &options("cp1251")).unwrap().report.files[0].fingerprint.clone();
    assert_eq!(fingerprint, format!("{:032x}", xxhash_rust::xxh3::xxh3_128(&cyrillic)));
    let unmarked: Vec<u8> = LEDGER.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_refused(&unmarked, &["--encoding utf-16le"]);
    assert_eq!(read_with(&unmarked, &options("utf-16le")).unwrap().report.rows, 2);
}

#[test]
fn the_separator_is_not_confused_with_marks_inside_values() {
    for text in [
        "Spend, by team, 2020\nwho;amount\nA;1,5\nB;2,5\n",
        "who|amount\nA, B|1.5\nC, D|2.5\n",
        "who,amount\nA;B,1.5\nC;D,2.5\n",
        "who;amount\n12, High St;1,5\n14, Low St;2,5\n",
        "sep=:\nwho:amount\nA:1.5\nB:2.5\n",
        "amount\n1,5\n2,5\n",
    ] {
        assert_eq!(read(text).column("amount"), ["1.50", "2.50"], "{text}");
    }
    assert_eq!(read("a,b\n1,2\n3,4\n").column("b"), ["2", "4"]);
    assert_eq!(read("a,b\n12\" pipe,1\n\"Acme\" Ltd,2\n").column("a"), ["12\" pipe", "\"Acme\" Ltd"]);
}

#[test]
fn json_lines_keep_every_digit_and_every_key() {
    let loaded = read(
        "{\"id\":\"007\",\"amount\":12345678901234567.891,\"tags\":[1, 2]}\n\n{\"Amount\":1.234,\"on\":\"2020-04-03\",\"id\":null}\n{}\n",
    );
    assert_eq!(loaded.types(), ["id Utf8", "amount Decimal128(38, 3)", "tags Utf8", "on Date32"]);
    assert_eq!(loaded.column("amount"), ["12345678901234567.891", "1.234", "NULL"]);
    assert_eq!(loaded.column("tags"), ["[1, 2]", "NULL", "NULL"]);
    assert_refused("{\"a\":1}\n{\"a\":1,\"a\":2}\n", &["line 2", "twice"]);
    assert_refused("{\"a\":1}\n{\"a\":", &["line 2"]);
    let late_key = read("{\"a\":1}\n".repeat(20_000) + "{\"b\":true,\"a\":2}\n");
    assert_eq!((late_key.column("a").pop(), late_key.column("b").pop()), (Some("2".into()), Some("true".into())));
}

#[test]
fn sparse_json_lines_keep_every_value() {
    let loaded = read((0..20_000).map(|n| format!("{{\"id\":{n},\"k{}\":1}}\r\n", n % 300)).collect::<String>());
    assert_eq!(loaded.report.columns.len(), 301);
    assert_eq!(loaded.column("k299").iter().filter(|cell| *cell == "1").count(), 66);
}

#[test]
fn a_lake_is_refused_from_any_path_into_it() {
    for marker in ["t/_delta_log/0.json", "t/metadata/00001-a.metadata.json", "t/.hoodie/hoodie.properties"] {
        let (folder, _) = write(&[(marker, b"{}"), ("t/data/y=1/a.csv", b"n\n1\n")]);
        for path in ["", "t", "t/data/y=1", "t/data/*/*.csv", "t/data/y=1/a.csv"] {
            assert_says(load(&[folder.path().join(path)], &ReadOptions::default()), &["deleted rows", "Python"]);
        }
    }
}

#[test]
#[cfg(feature = "workbooks")]
fn a_workbook_is_read_like_text_but_trusts_its_numbers() {
    let book = include_bytes!("ledger.xlsx");
    assert_refused(book, &["\"April\", \"May\"", "--sheet April"]);
    let sheets =
        |names: &[&str]| ReadOptions { sheets: names.iter().map(|&n| n.into()).collect(), ..ReadOptions::default() };
    let loaded = read_with(book, &sheets(&["april", "May"])).unwrap();
    assert_eq!(loaded.column("amount"), ["1.234", "0.300", "1200.000", "5.000"]);
    assert_eq!(loaded.column("date"), ["2020-04-03", "2020-04-13", "2020-04-14", "2020-05-01"]);
    assert_eq!(loaded.left_out(), [(1, "above the header"), (7, "total row")]);
    assert_says(read_with(book, &sheets(&["Draft"])), &["[Draft]: line 3", "formula"]);
    assert_says(read_with(book, &sheets(&["June"])), &["no sheet \"June\""]);
}

#[test]
fn folders_and_patterns_load_in_order_with_columns_matched_by_name() {
    let files: [(&str, &[u8]); 4] = [
        ("b.jsonl", b"{\"N\":2.5,\"extra\":\"x\"}"),
        ("a.csv", b"who,n\nA,1\n"),
        ("README.md", b"hello"),
        ("_SUCCESS", b""),
    ];
    let (folder, _) = write(&files);
    let loaded = load(&[folder.path().into()], &ReadOptions::default()).unwrap();
    assert_eq!(
        (loaded.column("n"), loaded.column("extra")),
        (vec!["1.0".into(), "2.5".into()], vec!["NULL".into(), "x".into()])
    );
    assert_eq!(loaded.report.warnings.len(), 3, "{:?}", loaded.report.warnings);
    assert_eq!(load(&[folder.path().join("*.csv")], &ReadOptions::default()).unwrap().report.rows, 1);
    assert_says(load(&[folder.path().join("*.tsv")], &ReadOptions::default()), &["found no"]);
    assert_says(load(&[folder.path().join("c.csv")], &ReadOptions::default()), &["cannot read", "c.csv"]);
}

#[test]
fn files_that_name_their_money_differently_are_refused() {
    let (_folder, paths) = write(&[("a.csv", b"who,Amount\nA,1\n"), ("b.csv", b"who,Value\nB,2\n")]);
    assert_says(load(&paths, &ReadOptions::default()), &["\"Amount\"", "b.csv has \"Value\""]);
}

#[test]
fn partition_folders_become_columns() {
    let (folder, _) = write(&[("year=2023/area=N%2FE/0.csv", b"n\n1\n"), ("year=2024/area=NULL/0.csv", b"n\n1\n")]);
    let loaded = load(&[folder.path().into()], &ReadOptions::default()).unwrap();
    assert_eq!(loaded.types(), ["n Int64", "year Int64", "area Utf8"]);
    assert_eq!(loaded.column("year"), ["2023", "2024"]);
    assert_ne!(loaded.report.files[0].fingerprint, loaded.report.files[1].fingerprint);
    assert_eq!(loaded.column("area"), ["N/E", "NULL"]);
}

#[test]
fn a_folder_may_have_any_name_and_be_typed_or_left_out() {
    let (folder, _) = write(&[("_cost centre=07/fiscal-year=2024/0.csv", b"n,memo\n1,x\n")]);
    let paths = [folder.path().into()];
    assert_eq!(load(&paths, &ReadOptions::default()).unwrap().types()[2..], ["_cost centre Utf8", "fiscal-year Int64"]);
    let types = vec![("_cost centre".into(), crate::ColumnType::Integer)];
    let options = ReadOptions { types, excluded: vec!["MEMO".into(), "fiscal-year".into()], ..ReadOptions::default() };
    assert_eq!(load(&paths, &options).unwrap().types(), ["n Int64", "_cost centre Int64"]);
    let misspelt = ReadOptions { excluded: vec!["meno".into()], ..ReadOptions::default() };
    assert_says(load(&paths, &misspelt), &["\"meno\"", "--exclude"]);
}

#[test]
fn batches_repeat_until_the_file_changes() {
    let (_folder, paths) = write(&[("a.csv", LEDGER.as_bytes())]);
    let input = Input::open(&paths, &ReadOptions::default()).unwrap();
    let batches = || input.batches().collect::<Result<Vec<_>, _>>();
    assert_eq!(batches().unwrap(), batches().unwrap());
    std::fs::write(&paths[0], format!("{LEDGER}Cobb,€4.00\n")).unwrap();
    assert_says(batches(), &["a.csv changed"]);
}

#[test]
fn a_replacement_character_is_text_if_the_file_really_holds_it() {
    let utf16 = |middle: u16| -> Vec<u8> {
        let units = "\u{feff}who,amount\nA".encode_utf16().chain([middle]).chain("B,1\n".encode_utf16());
        units.flat_map(u16::to_le_bytes).collect()
    };
    assert_eq!(read(utf16(0xfffd)).column("who"), ["A\u{fffd}B"]);
    assert_refused(utf16(0xd800), &["line 2", "not valid"]);
}
