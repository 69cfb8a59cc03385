//! Totals and balances under unknown names, and the clean ledgers that resemble them.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{assert_refused, read, read_with};
use crate::{LineRange, ReadOptions};

const HEAD: &str = "date,supplier,ref,amount\n";
const BODY: &str = "2024-01-03,Acme,I1,120.10\n2024-01-04,Birch,I2,75.25\n2024-01-05,Cedar,I3,310.40\n";

/// Asserts that the load stops, and that skipping the lines that its messages list leaves this many cents.
#[track_caller]
fn assert_advice_gives(text: &str, cents: i64) {
    let mut options = ReadOptions::default();
    let loaded = loop {
        let message = match read_with(text, &options) {
            Ok(loaded) => break loaded,
            Err(error) => super::with_flags(&error),
        };
        let lines = message.split("--skip-lines ").nth(1).unwrap().split(", ").next().unwrap();
        for line in lines.split(',').map(|line| line.parse::<LineRange>().unwrap()) {
            assert!(!options.skip_lines.contains(&line), "{message}");
            options.skip_lines.push(line);
        }
    };
    let found: i64 = loaded.column("amount").iter().map(|cell| cell.replace('.', "").parse::<i64>().unwrap()).sum();
    assert_eq!(found, cents, "{:?}\n{text}", options.skip_lines);
    assert!(!options.skip_lines.is_empty(), "{text}");
}

/// Departments with a complete subtotal each, of which the second is off by `error`, and the cents of their true rows.
fn report(groups: usize, name: &str, stands_above: bool, error: i64) -> (String, i64) {
    let rng = &mut StdRng::seed_from_u64(3);
    let money = |cents: i64| format!("{}.{:02}", cents / 100, cents % 100);
    let (mut text, mut all) = ("dept,date,supplier,amount\n".to_owned(), 0);
    for group in 0..groups {
        let dept = format!("Dept {}", ["Fleet", "Heat", "Rent", "Post"][group % 4]);
        let amounts: Vec<i64> = (0..[3, 2, 1, 60][group % 4]).map(|_| rng.random_range(100..900_000)).collect();
        let sum: i64 = amounts.iter().sum();
        let rows: String = amounts.iter().map(|cents| format!("{dept},2024-01-13,Ash,{}\n", money(*cents))).collect();
        let stated = money(sum + if group == 1 { error } else { 0 });
        let total = format!("{dept},2024-01-31,{},{stated}\n", name.replace('#', &dept));
        text += &if stands_above { total + &rows } else { rows + &total };
        all += sum;
    }
    (text, all)
}

#[test]
fn complete_subtotals_under_any_name_stop_the_load() {
    for name in ["Dept sum", "Yhteensä", "Razem #", "Σ"] {
        for (groups, stands_above, error) in [(4, false, 0), (4, true, 0), (4, false, 10_000), (4, true, 10_000)] {
            let (text, cents) = report(groups, name, stands_above, error);
            assert_advice_gives(&text, cents);
        }
    }
    let (long, cents) = report(800, "Dept sum", false, 100);
    assert_advice_gives(&long, cents);
    assert_advice_gives(&format!("{HEAD}{BODY}2024-01-31,Razem,X,505.75\n"), 50_575);
}

#[test]
fn a_dated_balance_stops_the_load_by_its_name_or_its_size() {
    for (top, foot) in [
        ("2024-01-01,Opening,,1000.00\n", ""),
        ("2024-01-01,Opening,I0,10.00\n", "2024-01-31,Closing,I9,515.75\n"),
        ("2024-01-01,Devir,,-1000.00\n", ""),
        ("", "2024-01-31,Amount due,,1505.75\n"),
        ("", "2024-01-31,Amount due,I9,15.75\n"),
        ("", "2024-01-31,Please pay,,1505.75\n"),
    ] {
        assert_advice_gives(&format!("{HEAD}{top}{BODY}{foot}"), 50_575);
    }
}

#[test]
fn a_figure_under_a_total_stops_the_load_unless_another_counts_it() {
    let income = "account,amount\nSales,1000.50\nOther income,200.25\nTotal income,1200.75\n";
    let costs = "Rent,300.10\nWages,450.00\nTotal expenses,750.10\n";
    assert_advice_gives(&format!("{income}{costs}Operating profit,450.65\n"), 195_085);
    for name in ["expenses", "overheads"] {
        assert_advice_gives(
            &format!("{income}Margin,77.10\n{}Profit,450.65\n", costs.replace("expenses", name)),
            195_085,
        );
    }
    assert_advice_gives(&format!("{income}{}Profit,450.65\n", costs.replace("750", "760")), 195_085);
    assert_advice_gives(&format!("{HEAD}{BODY},Subtotal,,505.75\n,VAT,,101.15\n,Total,,606.90\n"), 50_575);
    assert_eq!(read(format!("{income}{costs}")).report.rows, 4);
    let items = "item,amount\nA,10.00\nB,21.50\nC,33.25\nD,4.10\n";
    for total in ["68.85", "70.00"] {
        assert_advice_gives(&format!("{items}Total,{total}\nVAT,13.77\nAmount payable,82.62\n"), 8262);
    }
    assert_advice_gives("code,item,amount\nA1,Ash,10.00\nA2,Elm,21.50\n,Total,31.50\n,VAT,6.30\n", 3150);
    assert_eq!(read(format!("{items}Subtotal,68.85\nVAT,13.77\nTotal,82.62\n")).report.rows, 5);
}

#[test]
fn a_last_row_with_a_name_is_not_dropped_for_adding_up() {
    assert_refused(format!("{HEAD}{BODY},Erik,,505.75\n"), &["--keep-lines 5"]);
    let round = "2024-01-03,A,I1,10\n2024-01-04,B,I2,20\n2024-01-05,C,I3,30\n2024-01-06,D,I4,40\n,Erik,,100\n";
    assert_refused(format!("{HEAD}{round}"), &["--keep-lines 6"]);
    assert_refused("who,amount\nA,10\nB,20\nC,30\nD,40\nTotal Energies,100\n", &["--keep-lines 6"]);
}

#[test]
fn clean_ledgers_load_whole() {
    let rng = &mut StdRng::seed_from_u64(4);
    let payees = ["Total Energies", "Opening Ceremony Ltd", "Closing costs", "Amount Ltd", "Lump sum", "Ash", "Elm"];
    let prices: [&[&str]; 3] =
        [&["10", "20", "30", "40", "50"], &["12.99", "25.98", "38.97"], &["30", "30", "15", "60"]];
    for rows in [60, 200, 3000].repeat(25) {
        for prices in prices {
            let mut text = HEAD.to_owned();
            for row in 0..rows {
                let (payee, price) = (payees.choose(rng).unwrap(), prices.choose(rng).unwrap());
                text += &format!("2024-05-{:02},{payee},I{row},{price}\n", 1 + row / 3 % 28);
            }
            let loaded = read_with(&text, &ReadOptions::default()).unwrap_or_else(|error| panic!("{error}\n{text}"));
            assert_eq!(loaded.report.rows, rows);
        }
    }
    let sale = |net: u32| format!("Sales,Cr,{}.50\nVAT,Cr,{net}.10\nBank,Dr,{}.60\n", net * 5, net * 6);
    assert_eq!(read(format!("account,side,amount\n{}{}{}", sale(21), sale(34), sale(17))).report.rows, 9);
    assert_eq!(read(format!("{HEAD}2024-01-01,Opening Ceremony Ltd,,400.00\n{BODY}")).report.rows, 4);
    assert_eq!(read(format!("{HEAD}{BODY}2024-01-31,,7,9000.00\n")).report.rows, 4);
}

#[test]
fn an_infinite_amount_stops_the_load_with_the_flag_that_keeps_it() {
    assert_refused("who,amount\nA,1.5\nB,inf\n", &["line 3", "--type amount=float"]);
}

#[test]
fn complete_totals_of_several_levels_and_running_totals_stop_the_load() {
    let regions = "region,city,amount\nNorth,Leeds,10.10\nNorth,York,22.35\nNorth,North,32.45\nSouth,Bath,41.00\n\
                   South,Hove,17.70\nSouth,Deal,5.15\nSouth,South,63.85\nUK,UK,96.30\n";
    assert_advice_gives(regions, 9630);
    let february = "2024-02-03,Elm,I5,20.10\n2024-02-04,Fir,I6,175.35\n2024-02-29,Year to date,M,701.20\n";
    assert_advice_gives(&format!("{HEAD}{BODY}2024-01-31,Year to date,M,505.75\n{february}"), 70_120);
    let profits = "account,amount\nSales,1000.50\nServices,200.25\nRevenue,1200.75\nMaterials,-300.10\nFreight,-45.00\n\
                   Gross profit,855.65\nRent,-100.00\nWages,-250.30\nEBIT,505.35\n";
    assert_advice_gives(profits, 50_535);
}

#[test]
fn a_common_category_is_no_balance() {
    let shifts =
        (0..90).map(|row| format!("2024-01-05,W{row},{},{}.25\n", ["Opening", "Mid", "Closing"][row % 3], 40 + row));
    assert_eq!(read(format!("date,worker,shift,amount\n{}", shifts.collect::<String>())).report.rows, 90);
}
