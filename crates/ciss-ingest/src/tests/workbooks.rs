//! Workbooks. Each `merged.*` has the same sheets, written by XlsxWriter, xlwt or odfpy.
//! `formats.xlsx` was written by XlsxWriter.

use std::io::{Cursor, Write};

use super::{Loaded, assert_refused, assert_says, read, read_with};
use crate::{IngestError, ReadOptions};

const XLSX: &[u8] = include_bytes!("merged.xlsx");
const XLS: &[u8] = include_bytes!("merged.xls");
const ODS: &[u8] = include_bytes!("merged.ods");

fn read_sheet(book: &[u8], sheet: &str, options: ReadOptions) -> Result<Loaded, IngestError> {
    read_with(book, &ReadOptions { sheets: vec![sheet.into()], ..options })
}

#[test]
fn a_merged_label_stands_for_each_row_and_a_merged_amount_counts_once() {
    for book in [XLSX, XLS, ODS] {
        let loaded = read_sheet(book, "Sales", ReadOptions::default()).unwrap();
        assert_eq!(loaded.column("region"), ["N", "N", "S"]);
        assert_eq!(loaded.column("year"), ["2024"; 3]);
        assert_eq!(loaded.column("date"), ["2024-03-14", "2024-03-15", "2024-03-16"]);
        assert_eq!(loaded.column("amount"), ["100.50", "20.25", "40.00"]);
        assert_eq!(loaded.column("fee"), ["5.00", "NULL", "1.00"]);
    }
}

#[test]
fn a_formula_without_a_result_stops_the_load_unless_it_is_left_out() {
    for book in [XLSX, XLS, ODS] {
        assert_says(read_sheet(book, "Formulas", ReadOptions::default()), &["line 2", "formula in column 2"]);
        let skip = ReadOptions { skip_lines: vec!["2".parse().unwrap()], ..ReadOptions::default() };
        assert_eq!(read_sheet(book, "Formulas", skip).unwrap().column("amount"), ["3.00"]);
    }
}

#[test]
fn currencies_in_number_formats_are_not_added_together() {
    for book in [XLSX, XLS, ODS] {
        assert_says(read_sheet(book, "Currencies", ReadOptions::default()), &["line 3", "another currency"]);
    }
}

#[test]
fn what_is_only_named_a_workbook_is_taken_for_what_it_is() {
    assert_refused("\n<HTML xmlns:x=\"a\"><table><tr><td>1,200.00</td></tr></table>", &["HTML page"]);
    assert_refused("<?xml version=\"1.0\"?>\n<Workbook>", &["XML"]);
    assert_eq!(read("<who>\tamount\nA\t1\n").column("amount"), ["1.00"]);
}

#[test]
fn a_side_that_only_the_format_shows_and_a_zero_for_a_result_stop_the_load() {
    let book = include_bytes!("formats.xlsx");
    assert_says(read_sheet(book, "Sides", ReadOptions::default()), &["line 3", "Dr from Cr"]);
    assert_says(read_sheet(book, "Dollars", ReadOptions::default()), &["line 3", "another currency"]);
    assert_says(read_sheet(book, "Half calculated", ReadOptions::default()), &["line 3", "formula in column 2"]);
}

#[test]
fn a_currency_counts_in_each_column_that_its_cell_is_repeated_in() {
    let cell = |value: u32, currency: &str, repeats: u32| {
        format!(
            r#"<table:table-cell table:number-columns-repeated="{repeats}" office:value-type="currency"
                office:value="{value}.5" office:currency="{currency}"/>"#
        )
    };
    let header = ["net", "fee"].map(|name| {
        format!(r#"<table:table-cell office:value-type="string"><text:p>{name}</text:p></table:table-cell>"#)
    });
    let rows = [header.concat(), cell(1, "USD", 1) + &cell(2, "GBP", 1), cell(5, "USD", 2)];
    let rows = rows.map(|cells| format!("<table:table-row>{cells}</table:table-row>")).concat();

    let mut template = zip::ZipArchive::new(Cursor::new(ODS)).unwrap();
    let mut book = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for name in ["mimetype", "META-INF/manifest.xml"] {
        book.raw_copy_file(template.by_name(name).unwrap()).unwrap();
    }
    book.start_file("content.xml", zip::write::SimpleFileOptions::default()).unwrap();
    write!(book, r#"<office:spreadsheet><table:table table:name="A">{rows}</table:table></office:spreadsheet>"#)
        .unwrap();
    assert_refused(book.finish().unwrap().into_inner(), &["line 3", "another currency"]);
}
