//! A leaf against its rows, added up one by one.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use ciss_block_store::{Layout, LocalStorage, Manifest, Store};
use ciss_estimator::hit_rate::ControlSums;
use ciss_exec::Source;
use ciss_plan::{Column, ColumnType, Field, GroupKey, KeySet, LEVELS, Number, Predicate, ScanRequest, Sum, Term};
use ciss_sampler::certified::Layers;

use crate::{InstructionSet, Interrupt, LeafScan, Scan, Sources, Totals, Workers};

const ROWS: i64 = 60_000;
const AMOUNT: usize = 0;
const KIND: usize = 1;
const SERIAL: usize = 2;

fn row(serial: i64) -> [i64; 3] {
    [(1 + serial * 7919 % 5000) * if serial % 11 == 0 { -1 } else { 1 }, serial % 5, serial]
}

/// A leaf of SUM(amount), and the folder that holds its table.
fn leaf(filter: Predicate, groups: Vec<GroupKey>) -> (LeafScan, Totals, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(Arc::new(LocalStorage::new(folder.path())));
    let names = ["amount", "kind", "serial"];
    let columns = names.map(|name| Column { name: name.into(), kind: ColumnType::Integer });
    let mut manifest = Manifest::new("t", Layout::new(columns.into(), vec![AMOUNT], 7));
    let column =
        |at: usize| Arc::new(Int64Array::from_iter_values((0..ROWS).map(|serial| row(serial)[at]))) as ArrayRef;
    let batch = RecordBatch::try_from_iter(names.into_iter().zip([AMOUNT, KIND, SERIAL].map(column))).unwrap();
    let transaction = store.begin("t", std::time::Duration::ZERO).unwrap();
    let mut writer = transaction.writer(&manifest.layout, None).unwrap();
    writer.push(&batch, &mut manifest.layout.draw(1, 0)).unwrap();
    manifest.segments = writer.finish().unwrap();
    transaction.commit(&manifest).unwrap();

    let fields = (0..3).map(|column| Field { join: None, column }).collect();
    let sums = vec![Sum { condition: Predicate::Constant(true), term: Term::Number(Number::Key(AMOUNT)) }];
    let request = ScanRequest { fields, filter, groups, sums, ..ScanRequest::default() };
    let sources = Sources { fact: Arc::new(store.open("t").unwrap()), dimensions: Vec::new() };
    let scan = Scan::new(request, sources, InstructionSet::best()).unwrap();
    let (leaf, totals) = LeafScan::new(scan, true, Arc::new(Workers::new(1)), Interrupt::default()).unwrap();
    (leaf, totals, folder)
}

fn between(field: usize, low: i64, high: i64) -> Predicate {
    Predicate::test(field, KeySet::between(low, high))
}

fn total_where(passes: impl Fn([i64; 3]) -> bool) -> i128 {
    (0..ROWS).map(row).filter(|&row| passes(row)).map(|row| i128::from(row[AMOUNT])).sum()
}

fn deepest(leaf: &LeafScan, level: usize) -> Vec<Layers> {
    (0..leaf.table().stratum_rows.len()).map(|stratum| Layers { stratum, levels: level..LEVELS }).collect()
}

#[test]
fn stored_totals_answer_one_test_without_reading() {
    let (leaf, totals, _folder) = leaf(between(KIND, 2, 3), Vec::new());
    assert!((0..leaf.table().stratum_rows.len()).all(|stratum| !leaf.is_open(0, stratum)));
    assert_eq!(totals.at(0)[0].exact, total_where(|row| (2..=3).contains(&row[KIND])));
}

#[test]
fn some_layers_and_then_the_rest_are_every_row_once() {
    let (leaf, mut totals, _folder) = leaf(between(KIND, 1, 1).and(between(SERIAL, 20_000, 45_000)), Vec::new());
    let layers = deepest(&leaf, 5);
    leaf.read_layers(&layers, true).unwrap().partials.iter().for_each(|partial| totals.add(partial).unwrap());
    let rest: Vec<Layers> = layers.iter().map(|read| Layers { levels: 0..5, ..read.clone() }).collect();
    leaf.read_exactly(&rest, &[], &mut |partial| Ok(totals.add(&partial)?)).unwrap();
    assert_eq!(totals.at(0)[0].exact, total_where(|row| row[KIND] == 1 && (20_000..=45_000).contains(&row[SERIAL])));
}

#[test]
fn the_narrower_control_over_all_layers_is_its_stored_total() {
    let (mut leaf, _, _folder) = leaf(between(KIND, 1, 1).and(between(SERIAL, 3000, ROWS)), Vec::new());
    let sum = leaf.bounds(1).unwrap().sums.remove(0);
    assert_eq!(sum.control.test.map(|(column, _)| column), Some(KIND));
    let controls: Vec<ControlSums> = leaf.read_layers(&deepest(&leaf, 0), true).unwrap().controls;
    let open = sum.facts.iter().zip(controls).filter(|(facts, _)| !facts.is_zero());
    assert!(open.clone().count() > 10);
    open.for_each(|(facts, read)| assert_eq!((facts.totals.rows, facts.totals.total), (read.rows, read.total)));
}

#[test]
fn keys_of_one_column_are_listed_only_as_they_go_together() {
    let key = |codes: [u32; 6]| {
        let values = Arc::new(Int64Array::from_iter_values(0..4));
        GroupKey::Coded { field: KIND, first: 0, codes: Some(codes.into()), values }
    };
    let halves_and_parities = vec![key([0, 0, 1, 1, 2, 3]), key([0, 1, 0, 1, 0, 3])];
    let (mut leaf, _, _folder) = leaf(between(KIND, 1, 4).and(between(SERIAL, 0, 30_000)), halves_and_parities);
    assert_eq!(leaf.bounds(100).unwrap().groups, Some(vec![1, 4, 5, 8]));
    assert_eq!(leaf.bounds(3).unwrap().groups, None);
}

#[test]
fn keys_in_many_runs_are_tested_like_any_others() {
    let kept = |amount: i64| amount % 3 == 0 || amount % 7 == 0;
    let keys = KeySet::new((1..600).filter(|&amount| kept(amount)).map(|amount| (amount, amount)), false);
    let (leaf, mut totals, _folder) = leaf(Predicate::test(AMOUNT, keys).and(between(SERIAL, 100, 50_000)), Vec::new());
    leaf.read_exactly(&deepest(&leaf, 0), &[], &mut |partial| Ok(totals.add(&partial)?)).unwrap();
    let passes =
        |row: [i64; 3]| (1..600).contains(&row[AMOUNT]) && kept(row[AMOUNT]) && (100..=50_000).contains(&row[SERIAL]);
    assert_eq!(totals.at(0)[0].exact, total_where(passes));
}
