//! Rows that look like totals or balances, some of which are data.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{assert_refused, read, read_with};
use crate::ReadOptions;

const HEAD: &str = "date,supplier,ref,amount\n";
const BODY: &str = "2024-05-13,Ash,A1,210.15\n2024-05-14,Beech,A2,64.20\n2024-05-15,Cork,A3,133.30\n";

/// Asserts that the load stops, and that its message lists just `lines`.
#[track_caller]
fn assert_lists(text: impl AsRef<[u8]>, lines: &str) {
    assert_refused(text, &[&format!("--skip-lines {lines}, or")]);
}

/// Four departments, the third of one row, with a subtotal under or above each. The second is off by `error`.
fn report(subtotal: &str, stands_above: bool, error: u32) -> String {
    let groups: [(&str, &[u32]); 4] =
        [("Fleet", &[1213, 707]), ("Heat", &[431, 95]), ("Rent", &[9001]), ("Post", &[18, 223])];
    let mut text = "dept,date,supplier,amount\n".to_owned();
    for (name, amounts) in groups {
        let sum = amounts.iter().sum::<u32>() + if name == "Heat" { error } else { 0 };
        let total = format!("{},{sum}\n", subtotal.replace('#', name));
        let rows: String = amounts.iter().map(|amount| format!("{name},2024-05-13,S{amount},{amount}\n")).collect();
        text += &if stands_above { total + &rows } else { rows + &total };
    }
    text
}

#[test]
fn a_row_with_a_gap_that_repeats_the_amount_above_is_data() {
    for rows in [
        "2024-05-13,Ash,A1,25\n2024-05-14,Beech,,25\n2024-05-15,Cork,A3,12\n2024-05-16,Date,,12\n",
        "2024-05-13,Rent,A1,700.10\n2024-05-13,Bank,,700.10\n2024-05-14,Heat,A2,41.75\n2024-05-14,Bank,,41.75\n",
        "2024-05-13,Ash,A1,90\n,,Stool,90\n2024-05-14,Beech,A2,20\n2024-05-15,Cork,A3,4\n,,Pad,4\n2024-05-16,Elm,A4,7\n",
    ] {
        assert_eq!(read(format!("{HEAD}{rows}")).report.rows as usize, rows.lines().count(), "{rows}");
    }
}

#[test]
fn a_dated_row_with_one_gap_is_never_dropped_for_adding_up() {
    let paid = format!("{BODY}2024-05-30,Payment,,407.65\n");
    assert_lists(format!("{HEAD}{paid}{paid}"), "5,9");
    assert_eq!(read(format!("{HEAD}{paid}{BODY},Total,,1222.95\n")).report.rows, 7);
}

#[test]
fn ledgers_of_few_prices_lose_no_row_and_seldom_stop() {
    let rng = &mut StdRng::seed_from_u64(12);
    let mut stops = 0;
    for (rows, has_total) in [(40, true), (200, true), (200, false), (1500, false)].repeat(15) {
        let mut text = HEAD.to_owned();
        let mut sum = 0;
        for row in 0..rows {
            let amount = [20, 20, 20, 20, 10, 40].choose(rng).unwrap();
            let kind = if rng.random_bool(0.03) { "" } else { ["dues", "gift"].choose(rng).unwrap() };
            text += &format!("2024-05-{:02},Member {},{kind},{amount}\n", 1 + row / 3 % 28, rng.random_range(0..16));
            sum += amount;
        }
        if has_total {
            text += &format!(",Total,,{sum}\n");
        }
        match read_with(&text, &ReadOptions::default()) {
            Ok(loaded) => assert_eq!(loaded.report.rows, rows, "{text}"),
            Err(error) if has_total || rows > 200 => panic!("{error}\n{text}"),
            Err(_) => stops += 1,
        }
    }
    assert!(stops <= 2, "{stops}");
}

#[test]
fn a_name_that_starts_like_a_balance_is_data_on_a_complete_row_among_others() {
    for name in ["Opening Balance Equity", "Balance B.V.", "Final balance payment for roof", "C.F. Martin"] {
        assert_eq!(read(format!("{HEAD}{BODY}2024-05-16,{name},A4,61.30\n{BODY}")).report.rows, 7, "{name}");
    }
    let account = format!("2024-05-01,Opening balance savings,A0,900\n{BODY}");
    assert_lists(format!("{HEAD}{account}{account}"), "2,6");
}

#[test]
fn a_wrong_total_stops_the_load_though_it_lacks_little() {
    let rows = "2024-05-13,Ash,210.15\n2024-05-14,Beech,64.20\n2024-05-15,Cork,133.30\n";
    for foot in
        ["2024-05-31,TOTAL,417.65", "2024-05-31,Total,9.00", ",Total invoices,17.65", "2024-05-31,Total Q2,417.65"]
    {
        assert_lists(format!("date,text,amount\n{rows}{foot}\n"), "5");
    }
    assert_lists("who,amount\nAsh,210.15\nBeech,64.20\nCork,133.30\nTotal Q2,417.65\n", "5");
    assert_lists(format!("{HEAD}{BODY}2024-05-31,Total for Q2,,450.00\n{BODY}"), "5");
}

#[test]
fn every_subtotal_is_left_out_or_listed_at_once() {
    assert_eq!(read(report("#,2024-05-31,Total #", false, 0)).report.rows, 7);
    for subtotal in ["#,,", "#,N/A,N/A", "#,NULL,NULL", "#,All,All", "#,2024-05-31,"] {
        assert_lists(report(subtotal, false, 0), "4,7,9,12");
        assert_lists(report(subtotal, true, 0), "2,5,8,10");
        assert_lists(report(subtotal, false, 100), "4,7,9,12");
    }
    assert_lists(report("#,2024-05-31,Total", false, 100), "4,7,9,12");
    assert_lists("item,amount\nTotal Fleet,31\nVan,20\nCar,11\nTotal Rent,95\nHall,95\n", "2,5");
    assert_lists("region,product,amount\nN,a,11\nN,b,23\nS,a,5\nS,b,8\nN,,34\nS,,13\n", "6,7");
}

#[test]
fn an_undated_row_at_either_end_stops_the_load_whatever_it_is_called() {
    assert_lists(format!("{HEAD},Siirto,,900.00\n{BODY}"), "2");
    assert_lists(format!("{HEAD}{BODY},Average,,135.88\n,Records,,3\n"), "5,6");
    assert_lists("date,who,amount\n2024-05-13,A,11\n2024-05-14,B,23\n,Total,34\n,VAT,6.80\n", "5");
    assert_eq!(read(format!("{HEAD}{BODY},Fee,,5.00\n,Total,,412.65\n")).report.rows, 4);
    assert_eq!(read(format!("{HEAD}{BODY},Fee,,5.00\n{BODY},Fee,,6.00\n")).report.rows, 8);
}

#[test]
fn a_dated_balance_at_either_end_stops_the_load() {
    assert_lists(format!("{HEAD}2024-05-01,B/F,A0,900.00\n{BODY}2024-05-31,C/F,A9,1307.65\n"), "2,6");
    assert_lists(format!("{HEAD}{BODY}2024-05-31,Available balance,,1307.65\n"), "5");
}

#[test]
fn a_heading_is_left_out_and_a_row_with_only_a_memo_is_not() {
    let headed = ",date,ref,amount\nAsh,,,\n,2024-05-13,A1,11\n,2024-05-14,A2,23\nTotal for Ash,,,34\n";
    assert_eq!(read(headed).report.rows, 2);
    assert_eq!(read("who,area,amount,memo\nA,N,1.00,x\nB,S,2.00,\n,,,note\n").report.rows, 3);
}
