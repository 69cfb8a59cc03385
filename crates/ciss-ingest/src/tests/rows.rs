//! Which rows are data.

use super::{assert_refused, read, read_with};
use crate::ReadOptions;

const HEAD: &str = "date,supplier,area,amount\n";
const BODY: &str = "2024-01-05,Acme,North,10.00\n2024-01-06,Brill,North,25.50\n2024-01-07,Cobb,South,4.25\n";
const AMOUNTS: [&str; 3] = ["10.00", "25.50", "4.25"];

#[test]
fn titles_units_totals_and_footnotes_are_listed_and_left_out() {
    let text = format!(
        "Spend report\nPrinted:,2024-02-01\n\nWho,,,Values\n{HEAD},,,£\n{BODY},,,\n,,TOTAL,39.75\nSource: ledger\n"
    );
    let loaded = read(text);
    assert_eq!(loaded.column("amount"), AMOUNTS);
    let title = "above the header";
    let note = "no amount, and most fields empty";
    assert_eq!(
        loaded.left_out(),
        [(1, title), (2, title), (4, title), (6, "units under the header"), (11, "total row"), (12, note)]
    );
    let total = &loaded.report.files[0].totals[0];
    assert_eq!((total.stated.as_str(), total.found.as_str(), total.rows), ("39.75", "39.75", 3));
}

#[test]
fn a_total_is_known_by_its_gaps_and_its_sum() {
    for foot in [
        ",,,39.75",
        "Grand total,,,39.76",
        "Total,-,-,39.75",
        "** TOTAL **,,,39.75",
        "2024-01-31,Grand Total,All,39.75",
        "Total,Total,Total,39.75",
        ",Total for North and South,,39.75",
    ] {
        assert_eq!(read(format!("{HEAD}{BODY}{foot}\n")).column("amount"), AMOUNTS, "{foot}");
    }
    assert_eq!(read(format!("{HEAD}Total,,,39.75\n{BODY}")).column("amount"), AMOUNTS);
    assert_eq!(read("who,amount\nA,5\nB,-5\nTotal,0\n").report.rows, 2);
    assert_eq!(read("team,2019,2020\nA,1,2.5\nB,3,4\nTotal,4,6.5\n").column("2020"), ["2.5", "4.0"]);
    assert_eq!(read(",Current,Total\nA,5,5\nB,,0\nB1,2,2\nB2,4,4\nTotal for B,6,6\nTOTAL,11,11\n").report.rows, 4);
}

#[test]
fn rows_that_only_resemble_totals_are_data() {
    assert_eq!(read(format!("{HEAD}{BODY}2024-01-08,Total Gas & Power,South,19.75\n")).report.rows, 4);
    assert_eq!(read(format!("{HEAD}{BODY}2024-01-08,Total,South,60.00\n")).report.rows, 4);
    assert_eq!(read("who,amount\nA,10\nB,20\nTotal Gas & Power,17\n").report.rows, 3);
    assert_eq!(read("who,amount\nA,100.25\nB,200.50\nC,300.75\n").report.rows, 3);
    assert_eq!(read(format!("{HEAD}{BODY}2024-01-08,Acme,Balance sheet,5.00\n")).report.rows, 4);
    let loaded = read(format!("{HEAD}{BODY},,,12.00\n{BODY}"));
    assert_eq!(loaded.report.rows, 7);
    assert!(loaded.report.warnings[0].contains("line 5"));
}

#[test]
fn a_row_that_only_might_be_a_total_or_a_balance_stops_the_load_until_it_is_settled() {
    for (text, line) in [
        (format!("{HEAD}{BODY}2024-01-08,Total,South,39.75\n"), 5),
        (format!("{HEAD}{BODY}2024-01-08,,,39.75\n{BODY}"), 5),
        (format!("{HEAD}{BODY},,,39.75\n{BODY},,,7.00\n,,,8.00\n{BODY}"), 5),
        (format!("{HEAD}{BODY},,,41.00\n"), 5),
        (format!("{HEAD}{BODY}Total,,,39.75\n,Commission,,3.00\n"), 6),
        (format!("{HEAD}2024-01-01,Opening balance,North,500.00\n{BODY}"), 2),
        (format!("{HEAD}{BODY}2024-01-31,Balance c/f,,539.75\n"), 5),
        ("who,amount\nA,10\nB,20\nTotal Gas & Power,30\n".into(), 4),
        ("who,amount\nA,10.25\nB,21.00\nC,5.50\nRazem,36.75\n".into(), 5),
    ] {
        assert_refused(&text, &[&format!("line {line}:"), &format!("--keep-lines {line}")]);
        let lines = vec![line.to_string().parse().unwrap()];
        let kept = read_with(&text, &ReadOptions { keep_lines: lines.clone(), ..ReadOptions::default() }).unwrap();
        let skipped = read_with(&text, &ReadOptions { skip_lines: lines, ..ReadOptions::default() }).unwrap();
        assert_eq!(kept.report.rows, skipped.report.rows + 1, "{text}");
    }
}

#[test]
fn totals_and_balances_in_other_words_are_not_added_in() {
    let starred = "element,amount\nPaper,11\nInk,21\n* Office,32\nRail,6\nAir,8\n* Travel,14\n";
    assert_eq!(read(starred).column("element"), ["Paper", "Ink", "Rail", "Air"]);
    assert_refused("name,amount\nSales,90\nTotal Income,90\nRent,30\nTotal Costs,30\nNet Income,60\n", &["line 6"]);
    assert_refused(format!("{HEAD}2024-01-05,A,x,10\n,,,10\n2024-01-06,B,y,7\n,,,7\n"), &["--skip-lines 3,5,"]);
    let account = "day,text,ref,amount\n2024-03-01,Stand,,1000\n2024-03-14,A,R1,-850\n2024-03-15,B,S1,400\n";
    assert_refused(format!("{account}2024-03-31,Stand,,550\n"), &["balance", "--skip-lines 2,5,"]);
}

#[test]
fn a_total_that_fails_because_of_unnamed_subtotals_points_to_them() {
    let below = "who,amount\nPaper,11\nInk,23\nOffice,34\nRail,50\nAir,70\nTravel,120\nTotal,154\n";
    assert_refused(below, &["--skip-lines 4,7,"]);
    let above = "who,amount\nOffice,34\nPaper,11\nInk,23\nTravel,120\nRail,50\nAir,70\nTotal,154\n";
    assert_refused(above, &["--skip-lines 2,5,"]);
    let vouched = "name,amount\nSales,100\nFees,50\nTotal,150\nRent,30\nFuel,20\nTotal,50\nNet Income,100\n";
    assert_refused(vouched, &["line 8: \"Net Income"]);
}

#[test]
fn a_total_that_does_not_add_up_stops_the_load() {
    let text = format!("{HEAD}{BODY}Total,,,50.00\n");
    assert_refused(&text, &["line 5", "39.75", "--skip-lines 5"]);
    assert_refused("who,amount\nA,10\nB,20\nTotal,31.5\n", &["line 4"]);
    assert_refused("who,debit,credit\nA,10,1\nB,20,2\nTotal,30,9\nC,1,1\n", &["line 4", "add up to 3;"]);
    let skip = ReadOptions { skip_lines: vec!["5".parse().unwrap()], ..ReadOptions::default() };
    assert_eq!(read_with(&text, &skip).unwrap().column("amount"), AMOUNTS);
    let keep = ReadOptions { keep_lines: vec!["5".parse().unwrap()], ..ReadOptions::default() };
    assert_eq!(read_with(&text, &keep).unwrap().report.rows, 4);
    assert_refused(format!("{HEAD}{}Total,,,39.75\n", BODY.replace("25.50", "tbc")), &["line 3", "tbc"]);
}

#[test]
fn subtotals_are_left_out_at_every_level() {
    let row = |who: &str, amount: u32| format!("2024-01-05,{who},x{amount},{amount}\n");
    let [a, b, c, d] = [row("A", 11), row("B", 23), row("B", 47), row("C", 95)];
    for text in [
        format!("{HEAD}{a},A Total,,11\n{b}{c},B Total,,70\n,,North total,81\n{d},C Total,,95\nGrand Total,,,176\n"),
        format!("{HEAD}{a}*,,,11\n{b}{c}*,,,70\n{d}*,,,95\n**,,,176\n"),
        format!("{HEAD}{a},Razem,,11\n{b}{c},Razem,,70\n{d},Razem,,95\nTotal,,,176\n"),
        format!("{HEAD}North\n{a}{b}{c}Total North,,,81\n\nSouth\n{d}Total,,,95\n"),
    ] {
        assert_eq!(read(&text).column("amount"), ["11.00", "23.00", "47.00", "95.00"], "{text}");
    }
}

#[test]
fn stacked_tables_share_one_header() {
    let loaded =
        read("Travel,\nItem,Net amount\nRail,5\nAir,6\nTotal,11\n,\nPaper,\n,\nArticle,NET-AMOUNT\nPens,7\nTotal,7\n");
    assert_eq!(loaded.column("Item"), ["Rail", "Air", "Pens"]);
    assert_refused("from,to,amount\nA,B,1\nto,from,amount\nC,D,2\n", &["line 3"]);
}

#[test]
fn data_rows_with_gaps_are_kept() {
    assert_eq!(read(format!("{HEAD}{BODY},Dove,,\n{BODY}")).report.rows, 7);
    assert_eq!(read("who,amount\nA,\nB,2\nC,-\nD,\n").column("amount"), ["NULL", "2.00", "0.00", "NULL"]);
    assert_eq!(read(format!("{HEAD}{BODY},Dove,,0.00\n")).report.rows, 4);
    assert_eq!(read(format!("{HEAD},Dove,,\n{BODY}2024-01-09,,,\n\"\",,,\n")).report.rows, 6);
    let budget = "team,Y1,Y2,Y3,Y4,spend\nA,1,2,3,10,15.00\nB,2,3,4,20,25.00\nC,,,,700,\n";
    assert_eq!(read(budget).column("Y4"), ["10", "20", "700"]);
    let many: String = (0..50).map(|n| format!(",Name {n},,\n")).collect();
    assert_eq!(read(format!("{HEAD}{BODY}{many}")).report.rows, 53);
}

#[test]
fn a_stray_word_in_the_first_row_does_not_make_it_the_header() {
    assert_refused("who,amount\nA,n/a\nB,2\nC,3\n", &["line 2", "n/a"]);
    assert_refused("who,x\n\nA,n/a\nB,2.25\nC,3.25\n", &["line 3", "n/a"]);
}

#[test]
fn titles_and_footnotes_of_a_narrow_table_are_not_mistaken_for_rows() {
    let loaded = read("Spend in 2020;\nRun date;13/01/2020\nBP;Who\n1.200.000;A\n300;B\n;Source: general ledger\n");
    assert_eq!(loaded.column("BP"), ["1200000", "300"]);
}

#[test]
fn a_file_without_a_header_needs_a_flag() {
    assert_refused(BODY, &["line 1", "--header-line 0"]);
    let options = ReadOptions { header_line: Some(0), ..ReadOptions::default() };
    assert_eq!(read_with(BODY, &options).unwrap().column("column_4"), AMOUNTS);
}

#[test]
fn empty_and_repeated_names_are_made_distinct() {
    let loaded = read(",note,Note,amount,,\n1,a,b,2,,\n2,c,d,3,,\n");
    assert_eq!(loaded.types(), ["column_1 Int64", "note Utf8", "Note_2 Utf8", "amount Decimal128(18, 2)"]);
}

#[test]
fn malformed_rows_are_refused_by_line() {
    assert_refused(format!("{HEAD}{BODY}2024-01-08,Dove,East,1,200.00\n"), &["line 5", "5 fields"]);
    assert_refused("who,amount,\nA,5.00,\nB,1,200.00\n", &["line 3"]);
    assert_refused(format!("{HEAD}2024-01-08,\"Dove,East,1.00\n{BODY}"), &["line 2", "quote"]);
    assert_refused(
        format!("{HEAD}2024-01-08,\"Dove,East,1.00\n{BODY}2024-01-09,\"Eve\",East,2\n"),
        &["line 2", "quote"],
    );
    assert_refused(format!("{HEAD}{BODY}2024-01-08,Dove\nand Sons,East,1.00\n{BODY}"), &["line 5", "2 of 4"]);
    assert_refused("who,amount,area\nA,10.00,North\nB,20.00,South\nC,3", &["line 4", "cut off"]);
    assert_refused("", &["empty"]);
}

#[test]
fn evidence_counts_wherever_it_lies_in_a_long_file() {
    let rows: String = (0..20_000).map(|n| format!("0{}/02/2024,\"line\n{n}\",{n},1.234\r\n", 1 + n % 9)).collect();
    let head = "date,memo,ref,amount\r\n";
    let loaded = read(format!("{head}{rows}13/02/2024,last,007,1.5\r\nTotal,,,24681.5\r\n"));
    assert!(loaded.batches.len() > 5);
    assert_eq!(loaded.types(), ["date Date32", "memo Utf8", "ref Utf8", "amount Decimal128(18, 3)"]);
    assert_eq!(loaded.column("date")[0], "2024-02-01");
    assert!(loaded.column("ref").iter().take(20_000).zip(0..).all(|(text, n)| *text == format!("{n}")));
    assert_eq!(loaded.left_out(), [(40_003, "total row")]);
    assert_refused(format!("{head}{rows}13/02/2024,last,7,soon\r\n"), &["line 40002, column 4", "soon"]);
}
