//! Which type and format a column gets.

use super::{assert_refused, assert_says, load, read, read_with, write};
use crate::{ColumnFormat, ColumnType, DateOrder, DebitSign, DecimalMark, ReadOptions};

/// A table of one key and the given column.
fn table(name: &str, cells: &[&str]) -> String {
    cells.iter().fold(format!("who\t{name}\n"), |text, cell| format!("{text}someone\t{cell}\n"))
}

#[track_caller]
fn assert_reads(name: &str, cells: &[&str], expected: &[&str]) {
    assert_eq!(read(table(name, cells)).column(name), expected);
}

#[test]
fn money_is_exact_however_it_is_written() {
    let expected = ["1234.50", "-7.00", "-8.25", "0.00", "-9.00"];
    assert_reads("amount", &["£1,234.5", "(£7)", "8.25-", "£ -", "-£9"], &expected);
    assert_reads("Betrag", &["1.234,50 €", "(7,00 €)", "8,25-", "–", "−9"], &expected);
    assert_reads("amount", &["=\"1234.50\"", "'-7", "\"=\"\"-8.25\"\"\"", "'-", "-9.-"], &expected);
    assert_reads("Betrag", &["1.234,50", "-7,- €", "-8,25", "0,--", "-9,–"], &expected);
    assert_reads("x", &["1\u{a0}234,50", "-7", "-8,25", "-", "- 9"], &expected);
    assert_reads("amount", &["CHF 1'234.50", "-7E0", "-8.25e+00", "0", "-000009.00"], &expected);
    assert_reads("amount", &["12,34,567.00", "12345678901234567890.12"], &["1234567.00", "12345678901234567890.12"]);
}

#[test]
fn types_follow_from_all_the_cells() {
    let loaded = read(
        "zip,qty,ok,ratio,account,big,mixed,at\n01234,1,true,0.12345678901234566,1.10,92233720368547758070,1,2024-01-01 10:00\n\
         99999,NA,FALSE,NaN,1.1,1,A1,2024-01-02\n1,2,true,0.5,2,3,4,2024-01-03\n",
    );
    let types = [
        "zip Utf8",
        "qty Int64",
        "ok Boolean",
        "ratio Float64",
        "account Utf8",
        "big Utf8",
        "mixed Utf8",
        "at Timestamp(µs)",
    ];
    assert_eq!(loaded.types(), types);
    assert_eq!(loaded.column("qty"), ["1", "NULL", "2"]);
    assert_eq!(loaded.column("ratio"), ["0.12345678901234566", "NaN", "0.5"]);
    assert_reads("VAT registration", &["123456789", "987654321", "GB12"], &["123456789", "987654321", "GB12"]);
    assert_reads("country", &["NA", "null", "FR"], &["NA", "null", "FR"]);
}

#[test]
fn dates_are_read_in_any_usual_form() {
    for cells in [
        ["03/04/2020", "13/04/2020"],
        ["4/3/20", "4/13/20"],
        ["3.4.2020", "13.4.2020"],
        ["2020/04/03", "2020-4-13"],
        ["03-Apr-20", "Monday, April 13th, 2020"],
        ["3 avril 2020", "13 de abril de 2020"],
        ["20200403", "13APR2020"],
    ] {
        assert_reads("date", &cells, &["2020-04-03", "2020-04-13"]);
    }
    assert_reads(
        "at",
        &["2020-04-03T01:00:00+05:30", "2020-04-03 01:00Z"],
        &["2020-04-02T19:30:00Z", "2020-04-03T01:00:00Z"],
    );
    assert_reads(
        "at",
        &["4/13/2020 12:05 AM", "4/13/2020 1:05:09.5 pm"],
        &["2020-04-13T00:05:00", "2020-04-13T13:05:09.500"],
    );
    assert_reads("batch", &["20200403", "20200413"], &["20200403", "20200413"]);
}

#[test]
fn an_ambiguous_column_names_the_flag_that_settles_it() {
    let numbers = table("amount", &["12", "1.234"]);
    assert_refused(
        &numbers,
        &["line 3, column 2", "--decimal-mark point to read it as 1.234", "comma to read it as 1234"],
    );
    let comma = ReadOptions { decimal_mark: Some(DecimalMark::Comma), ..ReadOptions::default() };
    assert_eq!(read_with(&numbers, &comma).unwrap().column("amount"), ["12.00", "1234.00"]);
    assert_says(read_with(table("amount", &["1.234", "1.5"]), &comma), &["line 3", "does not fit"]);

    let dates = table("date", &["01/01/2020", "03/04/2020"]);
    assert_refused(&dates, &["line 3, column 2", "--date-order dmy to read it as 2020-04-03"]);
    let month_first = ReadOptions { date_order: Some(DateOrder::Mdy), ..ReadOptions::default() };
    assert_eq!(read_with(&dates, &month_first).unwrap().column("date"), ["2020-01-01", "2020-03-04"]);
    assert_refused(table("date", &["17-05-21"]), &["--date-order ymd to read it as 2017-05-21"]);
}

#[test]
fn neighbours_totals_and_other_files_settle_a_column() {
    assert_eq!(read("net;tax\n1.234;0,50\n").column("net"), ["1234.00"]);
    assert_reads("amount", &["£26,629"], &["26629.00"]);
    assert_refused("section;net\n1.2;1.234\n", &["ambiguous"]);
    assert_eq!(read("paid on,due\n03/04/2020,13/04/2020\n").column("paid on"), ["2020-04-03"]);
    assert_eq!(
        read("who;amount\nA;600.000\nB;700.000\nTotal;1.300.000\n").column("amount"),
        ["600000.00", "700000.00"]
    );
    let (_folder, paths) =
        write(&[("a.csv", b"date;net\n03/04/2020;1.234\n"), ("b.csv", b"NET;Date\n2,5;13/04/2020\n")]);
    let loaded = load(&paths, &ReadOptions::default()).unwrap();
    assert_eq!(loaded.column("date"), ["2020-04-03", "2020-04-13"]);
    assert_eq!(loaded.column("net"), ["1234.00", "2.50"]);
}

#[test]
fn an_append_inherits_types_and_formats() {
    let first = read("date;code;net\n13/04/2020;007;1,5\n").report.columns;
    let inherited: Vec<ColumnFormat> = serde_json::from_str(&serde_json::to_string(&first).unwrap()).unwrap();
    assert_eq!(inherited, first);
    let options = ReadOptions { inherited, ..ReadOptions::default() };
    let loaded = read_with("date;code;net\n03/04/2020;12;1.234\n", &options).unwrap();
    assert_eq!(loaded.types(), ["date Date32", "code Utf8", "net Decimal128(18, 2)"]);
    assert_eq!((loaded.column("date"), loaded.column("net")), (vec!["2020-04-03".into()], vec!["1234.00".into()]));
    assert_eq!(read_with("date;net\n03/04/2020;0,125\n", &options).unwrap().column("net"), ["0.125"]);
    assert_says(read_with("date;net\nsoon;1\n", &options), &["line 2", "is not a date"]);
}

#[test]
fn a_money_column_never_becomes_text_in_silence() {
    for stray in ["n/a", "NaN", "#DIV/0!", "about 5", "1,23,4", "(-5)", "2020-01-01"] {
        assert_refused(table("amount", &["1.50", stray, "2"]), &["line 3, column 2 (\"amount\")", stray, "--null"]);
        assert_refused(table("BP", &["1.50", stray, "2"]), &["line 3"]);
    }
    assert_refused(table("amount", &["1.5M", "2.5M"]), &["--type amount=text"]);
    assert_refused(table("amount", &["1.50", "2,50"]), &["line 3", "same way"]);
    assert_refused(table("amount", &["£1.50", "$2.50"]), &["line 3", "currency"]);
    let measure = ReadOptions { measures: vec!["REF".into()], ..ReadOptions::default() };
    assert_says(read_with(table("ref", &["1", "x"]), &measure), &["line 3"]);
}

#[test]
fn the_user_can_name_nulls_and_types() {
    let types = vec![("A".into(), ColumnType::Text), ("b".into(), ColumnType::Date), ("c".into(), ColumnType::Integer)];
    let options = ReadOptions { null_words: vec!["tbc".into()], types, ..ReadOptions::default() };
    let loaded = read_with("a,b,c,amount\n1.50,43924,007,tbc\n", &options).unwrap();
    assert_eq!(
        ["a", "b", "c", "amount"].map(|name| loaded.column(name).remove(0)),
        ["1.50", "2020-04-03", "7", "NULL"]
    );
    assert_says(read_with("b,c\n1,2\n", &options), &["\"A\"", "--type"]);
}

#[test]
fn a_dash_is_zero_only_in_money() {
    assert_reads("broker", &["0", "7", "-"], &["0", "7", "NULL"]);
    assert_reads("amount", &["0", "7", "-"], &["0.00", "7.00", "0.00"]);
}

#[test]
fn debits_and_credits_take_the_sign_that_the_user_gives() {
    let statement = table("amount", &["850.00 DR", "2,100.00Cr", "Dr 42", "0.00"]);
    let debit = |sign| ReadOptions { debit: Some(sign), ..ReadOptions::default() };
    assert_refused(&statement, &["line 2", "--debit negative"]);
    let loaded = read_with(&statement, &debit(DebitSign::Negative)).unwrap();
    assert_eq!(loaded.column("amount"), ["-850.00", "2100.00", "-42.00", "0.00"]);
    let append = ReadOptions { inherited: loaded.report.columns, ..ReadOptions::default() };
    assert_eq!(read_with(table("amount", &["5.00 DR"]), &append).unwrap().column("amount"), ["-5.00"]);

    let card = table("amount", &["30.00", "12.00 CR"]);
    assert_eq!(read_with(&card, &debit(DebitSign::Positive)).unwrap().column("amount"), ["30.00", "-12.00"]);
    assert_says(read_with(&card, &debit(DebitSign::Negative)), &["line 3", "same sign"]);
    assert_reads("voucher", &["CR 12", "DR7"], &["CR 12", "DR7"]);
}

#[test]
fn percentages_and_months_are_read_when_their_type_is_given() {
    let text = "rate,period\n20%,Jan-24\n5.5 %,2023-12\n";
    assert_eq!(read(text).types(), ["rate Utf8", "period Utf8"]);
    let types = vec![("rate".into(), ColumnType::Decimal), ("period".into(), ColumnType::Date)];
    let loaded = read_with(text, &ReadOptions { types, ..ReadOptions::default() }).unwrap();
    assert_eq!(loaded.column("rate"), ["0.200", "0.055"]);
    assert_eq!(loaded.column("period"), ["2024-01-01", "2023-12-01"]);
}

#[test]
fn nanoseconds_give_way_to_far_years() {
    assert_reads("at", &["2024-07-01 00:30:00.1234567"], &["2024-07-01T00:30:00.123456700"]);
    let loaded = read(table("at", &["2024-07-01 00:30:00.1234567", "9999-12-31 23:59:59.9999999"]));
    assert_eq!(loaded.column("at"), ["2024-07-01T00:30:00.123456", "9999-12-31T23:59:59.999999"]);
    assert!(loaded.report.warnings[0].contains("microseconds"));
}

#[test]
fn the_debit_flag_is_refused_where_it_would_do_nothing() {
    let options = ReadOptions { debit: Some(DebitSign::Negative), ..ReadOptions::default() };
    assert_says(read_with("who,amount,side\nA,850.00,DR\nB,200.00,CR\n", &options), &["--debit has no effect"]);
}

#[test]
fn a_large_float_keeps_its_cents() {
    assert_eq!(crate::value::number::without_binary_noise(12_345_678_901_234.56), 12_345_678_901_234.56);
}
