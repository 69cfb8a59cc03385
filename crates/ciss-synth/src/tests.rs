use std::collections::HashMap;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::compute::concat_batches;
use arrow::datatypes::{Date32Type, Decimal128Type, Int32Type, Int64Type};

use crate::{Ledger, Shape};

fn table(rows: u64, seed: u64, shape: Shape) -> RecordBatch {
    let batches: Vec<_> = Ledger { rows, seed, shape }.batches().collect();
    concat_batches(&Ledger::schema(), &batches).unwrap()
}

fn amounts(table: &RecordBatch) -> impl Iterator<Item = Option<f64>> {
    table["amount"].as_primitive::<Decimal128Type>().iter().map(|cents| cents.map(|cents| cents as f64))
}

fn text<'a>(table: &'a RecordBatch, column: &str, row: usize) -> &'a str {
    let column = table[column].as_dictionary::<Int32Type>();
    column.values().as_string::<i32>().value(column.key(row).unwrap())
}

#[test]
fn entries_are_numbered_and_dated_in_order_across_batches() {
    let table = table(200_001, 1, Shape::LogNormal);
    assert!(table["entry_id"].as_primitive::<Int64Type>().values().iter().copied().eq(1..=200_001));
    let posted = table["posted"].as_primitive::<Date32Type>();
    assert!(posted.values().is_sorted());
    let ends = [0, 200_000].map(|row| posted.value_as_date(row).unwrap().to_string());
    assert_eq!(ends, ["2015-01-01", "2024-12-31"]);
}

#[test]
fn the_seed_decides_the_rows() {
    assert_eq!(table(70_000, 1, Shape::Pareto), table(70_000, 1, Shape::Pareto));
    assert_ne!(&table(1_000, 1, Shape::Pareto)["amount"], &table(1_000, 2, Shape::Pareto)["amount"]);
}

#[test]
fn tiny_ledgers_have_the_rows_asked_for() {
    for shape in Shape::ALL {
        for rows in [0, 1, 26] {
            assert_eq!(table(rows, 1, shape).num_rows() as u64, rows);
        }
    }
}

#[test]
fn every_entry_names_a_policy_that_fixes_its_product_and_region() {
    let ledger = Ledger { rows: 100_000, seed: 3, shape: Shape::LogNormal };
    let policies = ledger.policies().next().unwrap();
    assert!(policies["policy_id"].as_primitive::<Int64Type>().values().iter().copied().eq(1..=4_000));
    let table = table(ledger.rows, ledger.seed, ledger.shape);
    let mut seen = HashMap::new();
    for (row, id) in table["policy_id"].as_primitive::<Int64Type>().values().iter().enumerate() {
        assert!((1..=4_000).contains(id));
        let attributes = (text(&table, "product", row), text(&table, "region", row));
        assert_eq!(*seen.entry(id).or_insert(attributes), attributes);
    }
}

#[test]
fn signs_follow_the_kind_but_for_a_few_reversals_zeros_and_nulls() {
    let table = table(100_000, 4, Shape::LogNormal);
    for (kind, sign) in [("premium", 1.0), ("claim", -1.0), ("expense", -1.0)] {
        let of_kind = amounts(&table).enumerate().filter(|(row, _)| text(&table, "kind", *row) == kind);
        let usual: Vec<_> = of_kind.map(|(_, amount)| amount.is_some_and(|amount| amount * sign > 0.0)).collect();
        let share = usual.iter().filter(|&&usual| usual).count() as f64 / usual.len() as f64;
        assert!((0.96..0.99).contains(&share), "{kind}: {share}");
    }
    assert!((50..200).contains(&table["amount"].null_count()));
    assert!((300..500).contains(&amounts(&table).filter(|&amount| amount == Some(0.0)).count()));
}

#[test]
fn each_shape_lives_up_to_its_name() {
    // The net total and the twenty largest entries, as shares of the money moved.
    let [log_normal, pareto, cancelling, giants, light] = Shape::ALL.map(|shape| {
        let mut amounts: Vec<f64> = amounts(&table(1_000_000, 5, shape)).flatten().collect();
        amounts.select_nth_unstable_by(20, |a, b| b.abs().total_cmp(&a.abs()));
        let moved = |amounts: &[f64]| amounts.iter().map(|amount| amount.abs()).sum::<f64>();
        (amounts.iter().sum::<f64>() / moved(&amounts), moved(&amounts[..20]) / moved(&amounts))
    });
    assert!(log_normal.0 > 0.25 && (0.01..0.1).contains(&log_normal.1), "{log_normal:?}");
    assert!(pareto.1 > log_normal.1, "{pareto:?}");
    assert!(cancelling.0.abs() < 0.05, "{cancelling:?}");
    assert!(giants.1 > 0.2, "{giants:?}");
    assert!(light.1 < 0.001, "{light:?}");
}

#[test]
fn shapes_are_read_by_name() {
    for shape in Shape::ALL {
        assert_eq!(shape.to_string().parse(), Ok(shape));
    }
    let error = "normal".parse::<Shape>().unwrap_err().to_string();
    assert!(error.ends_with("lognormal, pareto, cancelling, giants, light"), "{error}");
}
