//! Seeded random tests: values against the libraries that wrote them, and noise against panics.

use chrono::{Datelike, NaiveDate};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{read, read_with, typed};
use crate::{
    DateOrder, DecimalMark, IngestError, ReadOptions,
    value::{date, number, short::Short},
};

fn pick<T: Copy>(rng: &mut StdRng, choices: &[T]) -> T {
    *choices.choose(rng).unwrap()
}

fn noise(rng: &mut StdRng, parts: &[&str], most: usize) -> String {
    (0..rng.random_range(0..=most)).map(|_| pick(rng, parts)).collect()
}

#[test]
fn any_way_of_writing_a_number_reads_back() {
    let rng = &mut StdRng::seed_from_u64(1);
    for _ in 0..200_000 {
        let (width, scale) = (rng.random_range(1..=30), rng.random_range(0..=6));
        let size = rng.random_range(0..10i128.pow(width));
        let (mark, point, group) = match pick(rng, DecimalMark::ALL) {
            DecimalMark::Point => (DecimalMark::Point, ".", pick(rng, &["", "", ",", " ", "'"])),
            DecimalMark::Comma => (DecimalMark::Comma, ",", pick(rng, &["", ".", "\u{a0}", "\u{202f}"])),
        };
        let digits = format!("{size:0width$}", width = scale + 1);
        let (whole, decimals) = digits.split_at(digits.len() - scale);
        let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(|run| str::from_utf8(run).unwrap()).collect();
        let bare = groups.join(group) + if scale > 0 { point } else { "" } + decimals;
        let (sign, pattern) = pick(
            rng,
            &[
                (1, "#"),
                (1, "+#"),
                (1, "£#"),
                (1, "# EUR"),
                (-1, "-#"),
                (-1, "(#)"),
                (-1, "#-"),
                (-1, "$(#)"),
                (-1, "-€ #"),
            ],
        );
        let text = pattern.replace('#', &bare);
        assert_eq!(number::parse(&text).and_then(|n| n.scaled(mark, scale as i32)), Some(sign * size), "{text}");
    }
}

#[test]
fn noise_is_a_number_only_with_its_own_digits_and_agrees_with_the_standard_parser() {
    let rng = &mut StdRng::seed_from_u64(2);
    let parts = [
        "0",
        "1",
        "7",
        "25",
        "999",
        "123456789012",
        ".",
        ".",
        ",",
        "-",
        "+",
        "e",
        "E",
        "(",
        ")",
        " ",
        "£",
        "\u{a0}",
        "٣",
    ];
    let mut compared = 0;
    for _ in 0..500_000 {
        let text = noise(rng, &parts, 7);
        let padded: [u8; 16] = std::array::from_fn(|at| text.as_bytes().get(at).copied().unwrap_or(b'7'));
        if let Some(quick) = Short::new(&padded, text.len() as u32).and_then(Short::number) {
            let expected = number::parse(&text).and_then(|number| number.scaled(DecimalMark::Point, 7));
            assert_eq!(quick.scaled(7).map(i128::from), expected, "{text}");
        }
        let Some(parsed) = number::parse(&text) else { continue };
        let digits: String = text.chars().take_while(|c| !"eE".contains(*c)).filter(char::is_ascii_digit).collect();
        let digits = digits + if text.contains(".-") || text.contains(",-") { "00" } else { "" };
        assert_eq!(Ok(parsed.digits.unsigned_abs()), digits.parse(), "{text}");
        if let Ok(expected) = text.parse::<f64>() {
            assert_eq!(parsed.float(DecimalMark::Point), Some(expected), "{text}");
            compared += 1;
        }
    }
    assert!(compared > 10_000);
}

#[test]
fn any_way_of_writing_a_date_reads_back() {
    use DateOrder::*;
    let rng = &mut StdRng::seed_from_u64(3);
    let days = [
        (Dmy, "%d/%m/%Y"),
        (Dmy, "%-d.%-m.%y"),
        (Dmy, "%d-%m-%Y"),
        (Mdy, "%-m/%-d/%Y"),
        (Mdy, "%m-%d-%y"),
        (Ymd, "%y-%m-%d"),
        (Mdy, "%F"),
        (Dmy, "%Y/%m/%d"),
        (Mdy, "%d-%b-%y"),
        (Dmy, "%B %-d, %Y"),
        (Dmy, "%a, %d %b %Y"),
        (Dmy, "%Y-%b-%d"),
    ];
    for _ in 0..100_000 {
        let day = NaiveDate::from_epoch_days(rng.random_range(0..35_000)).unwrap();
        let (order, pattern) = pick(rng, &days);
        let (clock, unit) = pick(
            rng,
            &[("", 86_400_000), (" %R", 60_000), (" %-I:%M:%S %p", 1000), ("T%T%.3f%:z", 1), (" %T %z", 1000)],
        );
        let offset = if clock.contains('z') { rng.random_range(-48..48) * 900 } else { 0 };
        let local = day.and_time(chrono::NaiveTime::MIN)
            + chrono::Duration::milliseconds(rng.random_range(0..86_400_000) / unit * unit);
        let moment = local.and_local_timezone(chrono::FixedOffset::east_opt(offset).unwrap()).unwrap();
        let text = moment.format(&format!("{pattern}{clock}")).to_string();
        assert_eq!(
            date::parse(&text).and_then(|m| m.instant(order, 1_000_000)),
            Some(moment.timestamp_millis()),
            "{text}"
        );
    }
}

#[test]
fn noise_is_a_date_only_with_its_own_day() {
    let rng = &mut StdRng::seed_from_u64(4);
    let parts = [
        "2020",
        "31",
        "02",
        "9",
        "30",
        "/",
        "/",
        "-",
        "-",
        ".",
        " ",
        " ",
        ":",
        "T",
        "Feb",
        "août",
        "pm",
        "Z",
        "+",
        "é",
        "2020-02-28",
    ];
    let mut dates = 0;
    for _ in 0..500_000 {
        let text = noise(rng, &parts, 9);
        for day in date::parse(&text).into_iter().flat_map(|moment| moment.days).flatten() {
            assert!(text.contains(&NaiveDate::from_epoch_days(day).unwrap().day().to_string()), "{text}");
            dates += 1;
        }
    }
    assert!(dates > 1000);
}

#[test]
fn text_written_by_the_csv_crate_reads_back_across_pieces() {
    let rng = &mut StdRng::seed_from_u64(5);
    let parts = ["a", "é", ",", ";", "\t", "\"", "\"\"", "\n", "\r\n", "\r", " ", "longer text"];
    for separator in [b',', b';', b'\t'] {
        let cells: Vec<String> = (0..20_000).map(|_| format!("<{}>", noise(rng, &parts, 6))).collect();
        let terminator = pick(rng, &[csv::Terminator::CRLF, csv::Terminator::Any(b'\n')]);
        let mut writer = csv::WriterBuilder::new().delimiter(separator).terminator(terminator).from_writer(Vec::new());
        writer.write_record(["id", "memo", "amount"]).unwrap();
        for (id, cell) in cells.iter().enumerate() {
            writer.write_record([&id.to_string(), cell, "1.50"]).unwrap();
        }
        assert!(read(writer.into_inner().unwrap()).column("memo") == cells);
    }
}

#[test]
fn text_without_quotes_is_split_and_trimmed_as_the_standard_library_does() {
    let rng = &mut StdRng::seed_from_u64(10);
    let parts =
        [" ", " ", "\u{a0}", "é", "a", "b c", "a cell that is long enough to reach over a whole block of bytes"];
    let cells: Vec<String> = (0..20_000).map(|_| noise(rng, &parts, 4)).collect();
    let rows: String = cells.iter().map(|cell| format!("{cell};x;1.50{}", pick(rng, &["\n", "\r\n", "\r"]))).collect();
    let options = ReadOptions { keep_lines: vec!["1-".parse().unwrap()], ..ReadOptions::default() };
    let expected = cells.iter().map(|cell| Some(cell.trim()).filter(|cell| !cell.is_empty()).unwrap_or("NULL"));
    assert!(read_with(format!("memo;kind;amount\n{rows}"), &options).unwrap().column("memo").iter().eq(expected));
}

#[test]
fn noise_never_panics_and_every_line_is_loaded_or_listed() {
    let rng = &mut StdRng::seed_from_u64(6);
    let cells = [
        "",
        "",
        "-",
        "1",
        "2",
        "3",
        "1.5",
        "1,5",
        "1e300",
        "Total",
        "a",
        "amount",
        "date",
        "2020-01-01",
        "13/01/20",
        "£",
        "n/a",
    ];
    let mut loads = 0;
    for _ in 0..3000 {
        let (width, lines) = (rng.random_range(1..5), rng.random_range(1..9));
        let mut line = || {
            (0..width + usize::from(rng.random_bool(0.03))).map(|_| pick(rng, &cells)).collect::<Vec<_>>().join(";")
                + "\n"
        };
        let text: String = (0..lines).map(|_| line()).collect();
        match read_with(&text, &ReadOptions::default()) {
            Ok(loaded) => {
                let listed: u64 = loaded.report.files[0].left_out.iter().map(|run| run.last_line - run.line + 1).sum();
                assert_eq!(1 + loaded.report.rows + listed, lines, "{text}");
                loads += 1;
            }
            Err(error) => assert!(
                !matches!(error, IngestError::Decoder(_)) && !error.to_string().contains("fit the type"),
                "{error}\n{text}"
            ),
        }
    }
    assert!(loads > 500);
}

#[test]
#[cfg(feature = "workbooks")]
fn damaged_binary_files_give_errors_not_crashes() {
    let rng = &mut StdRng::seed_from_u64(7);
    for whole in [typed::parquet(&typed::ledger(), true), include_bytes!("ledger.xlsx").to_vec()] {
        let options = ReadOptions { sheets: vec!["April".into()], ..ReadOptions::default() };
        let refused = (0..500).filter(|_| {
            let mut bytes = whole.clone();
            bytes[rng.random_range(0..whole.len())] ^= 1 << rng.random_range(0..8);
            read_with(bytes, &options).is_err()
        });
        assert!(refused.count() > 50);
    }
}
