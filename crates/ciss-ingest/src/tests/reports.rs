//! Seeded random reports, which must give the sum of their true rows, at once or by following a message's advice.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::read_with;
use crate::{LineRange, ReadOptions};

struct Report {
    text: String,
    cents: i64,
    total_lines: Vec<u64>,
}

impl Report {
    fn add(&mut self, cells: &str, cents: i64, is_total: bool) {
        self.text += &format!("{cells},{}.{:02}\n", cents / 100, cents % 100);
        if is_total {
            self.total_lines.push(self.text.lines().count() as u64);
        } else {
            self.cents += cents;
        }
    }
}

fn random_report(rng: &mut StdRng) -> Report {
    let subtotals = [
        "#,Result,,",
        "*,,,",
        "Total for #,,,",
        "# Total,,,",
        "#,,,",
        ",,,",
        "#,Yhteensä,,",
        "#,,,Razem",
        ",,Subtotal,",
    ];
    let grand_totals = ["", "Grand Total,,,", "**,,,", ",,,", "Kaikki,,,", "Overall Result,,,"];
    let subtotal = subtotals.choose(rng).unwrap();
    let stands_above = rng.random_bool(0.2);
    let error = if rng.random_bool(0.2) { 700 } else { 0 };
    let mut report = Report { text: "centre,account,date,text,amount\n".into(), cents: 0, total_lines: Vec::new() };
    for group in ["Alder", "Birch", "Cedar", "Dogwood"].into_iter().take(rng.random_range(2..=4)) {
        let amounts: Vec<i64> = (0..rng.random_range(2..6)).map(|_| rng.random_range(1000..900_000)).collect();
        let label = subtotal.replace('#', group);
        if stands_above {
            report.add(&label, amounts.iter().sum(), true);
        }
        for (row, cents) in amounts.iter().enumerate() {
            report.add(&format!("{group},6{row}00,2024-03-1{row},Item {cents}"), *cents, false);
        }
        if !stands_above {
            report.add(&label, amounts.iter().sum(), true);
        }
    }
    if let Some(label) = grand_totals.choose(rng).filter(|label| !label.is_empty()) {
        report.add(label, report.cents + error, true);
    }
    report
}

#[test]
fn a_report_gives_the_sum_of_its_rows_or_advice_that_leads_to_it() {
    let rng = &mut StdRng::seed_from_u64(8);
    let mut at_once = 0;
    for _ in 0..2000 {
        let Report { text, cents, total_lines } = random_report(rng);
        let mut options = ReadOptions::default();
        let loaded = loop {
            let message = match read_with(&text, &options) {
                Ok(loaded) => break loaded,
                Err(error) => super::with_flags(&error),
            };
            let advice = message.split("--skip-lines ").nth(1).unwrap_or_else(|| panic!("{message}\n{text}"));
            for line in advice.split(", ").next().unwrap().split(',').map(|line| line.parse::<LineRange>().unwrap()) {
                assert!(total_lines.contains(&line.first) && !options.skip_lines.contains(&line), "{message}\n{text}");
                options.skip_lines.push(line);
            }
        };
        let found: i64 = loaded.column("amount").iter().map(|cell| cell.replace('.', "").parse::<i64>().unwrap()).sum();
        assert_eq!(found, cents, "{:?}\n{text}", options.skip_lines);
        at_once += usize::from(options.skip_lines.is_empty());
    }
    assert!(at_once > 800, "{at_once}");
}

#[test]
fn a_long_ledger_with_gaps_and_round_amounts_loads_whole() {
    let rng = &mut StdRng::seed_from_u64(9);
    let mut text = "date,supplier,account,amount\n".to_owned();
    for row in 0..30_000 {
        let supplier = if rng.random_bool(0.01) { String::new() } else { format!("S{}", rng.random_range(0..9)) };
        let account = rng.random_range(6000..6005);
        text += &format!("2024-03-{:02},{supplier},{account},{}0.00\n", 1 + row / 1000, rng.random_range(1..40));
    }
    assert_eq!(read_with(&text, &ReadOptions::default()).unwrap().report.rows, 30_000);
}
