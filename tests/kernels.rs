//! Every kernel against a plain loop, on each instruction set that the machine has.

use std::collections::BTreeMap;
use std::sync::Arc;

use ciss::arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch};
use ciss::{Database, InstructionSet, LoadOptions, QueryOptions, Settings, Stop, Tolerance};
use ciss_synth::{Ledger, Shape};
use rand::prelude::*;

const ROWS: usize = 40_000;
/// The bits of columns w0 to w7, which between them take every path of the unpacking.
const WIDTHS: [u32; 8] = [1, 3, 5, 11, 26, 32, 33, 50];

type Row = [Option<i64>; 9];
type Filter = (&'static str, fn(&Row) -> Option<bool>);
type Term = (&'static str, fn(&Row) -> Option<i64>);

const FILTERS: [Filter; 8] = [
    ("w3 BETWEEN -300 AND 500", |row| Some((-300..=500).contains(&row[3]?))),
    ("w2 IN (-9, 0, 3, 4, 15) AND w5 <> 7", |row| Some([-9, 0, 3, 4, 15].contains(&row[2]?) && row[5]? != 7)),
    ("w3 < -900 OR w3 IN (5, 70) OR w3 > 600", |row| {
        Some(row[3]? < -900 || [5, 70].contains(&row[3]?) || row[3]? > 600)
    }),
    ("w3 % 3 = 0 AND w4 > 0", |row| Some(row[3]? % 3 == 0 && row[4]? > 0)),
    ("w6 > 12345 AND w7 <= 0", |row| Some(row[6]? > 12345 && row[7]? <= 0)),
    ("w5 < w6 AND NOT w1 = w2", |row| Some(row[5]? < row[6]? && row[1]? != row[2]?)),
    ("w3 IS NULL OR w4 < 0", |row| Some(row[3].is_none() || row[4]? < 0)),
    ("w5 % 2 <> 5", |row| row[5].map(|_| true)),
];

const TERMS: [Term; 9] = [
    ("amount", |row| row[8]),
    ("-3 * abs(amount)", |row| Some(-3 * row[8]?.abs())),
    ("w4", |row| row[4]),
    ("w5", |row| row[5]),
    ("w7", |row| row[7]),
    ("amount * w3 - w6", |row| Some(row[8]? * row[3]? - row[6]?)),
    ("CASE WHEN w0 = 0 THEN w4 ELSE w5 % 100 END", |row| if row[0] == Some(0) { row[4] } else { Some(row[5]? % 100) }),
    ("greatest(w3, w2, 4)", |row| [row[3], row[2], Some(4)].into_iter().flatten().max()),
    ("whole_float * 2", |row| Some(2 * row[4]?)),
];

fn settings() -> impl Iterator<Item = Settings> {
    let with = |(index, instructions)| Settings {
        instructions,
        threads: 1 + index % 3,
        record_usage: false,
        ..Settings::default()
    };
    InstructionSet::available().into_iter().enumerate().map(with)
}

#[test]
fn exact_sums_agree_with_a_plain_loop() {
    let mut random = StdRng::seed_from_u64(11);
    let mut value = |column: usize| {
        let half = 1i64 << (WIDTHS.get(column).unwrap_or(&8) - 1);
        (column % 4 != 3 && column < 8 || random.random_bool(0.97)).then(|| random.random_range(-half..half))
    };
    let rows: Vec<Row> = (0..ROWS).map(|_| std::array::from_fn(&mut value)).collect();
    let column = |at: usize| Arc::new(rows.iter().map(|row| row[at]).collect::<Int64Array>()) as ArrayRef;
    let floats = Arc::new(rows.iter().map(|row| row[4].map(|value| value as f64)).collect::<Float64Array>());
    let columns = (0..8)
        .map(|at| (format!("w{at}"), column(at)))
        .chain([("amount".into(), column(8)), ("whole_float".into(), floats as _)]);
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let options = LoadOptions {
        measures: vec!["amount".into()],
        cluster_by: vec!["w1".into()],
        seed: Some(1),
        ..LoadOptions::default()
    };
    Database::open(folder.path()).unwrap().load("t", batch.schema(), [Ok(batch)], &options).unwrap();
    let databases: Vec<_> = settings().map(|settings| Database::open_with(folder.path(), settings).unwrap()).collect();

    for ((filter, passes), (term, value)) in
        FILTERS.iter().flat_map(|filter| TERMS.iter().map(move |term| (filter, term)))
    {
        for keys in [&[][..], &[0], &[1], &[2], &[1, 2]] {
            let mut groups = BTreeMap::<Vec<i64>, (i128, i128)>::new();
            for row in rows.iter().filter(|row| passes(row) == Some(true) && value(row).is_some()) {
                let group = groups.entry(keys.iter().map(|&key| row[key].unwrap()).collect()).or_default();
                *group = (group.0 + i128::from(value(row).unwrap()), group.1 + 1);
            }
            let line =
                |(key, (total, count)): (Vec<i64>, _)| key.into_iter().map(i128::from).chain([total, count]).collect();
            let expected: Vec<Vec<i128>> = groups.into_iter().map(line).collect();

            let keys: String = keys.iter().map(|key| format!("w{key}, ")).collect();
            let sql = format!(
                "SELECT {keys} SUM({term}), COUNT({term}) FROM t WHERE {filter} GROUP BY ALL HAVING COUNT({term}) > 0"
            );
            for database in &databases {
                let answer = database.query(&sql, &QueryOptions::default()).unwrap();
                let number = |cell| match cell {
                    ciss::Cell::Exact(text) => text.trim_end_matches(".0").parse::<i128>().unwrap(),
                    other => panic!("{other:?} in {sql}"),
                };
                let line = |row| answer.columns.iter().map(|column| number(column.cell(row))).collect();
                assert_eq!((0..answer.row_count()).map(line).collect::<Vec<Vec<i128>>>(), expected, "{sql}");
            }
        }
    }
}

/// The three spellings of one sum take different kernels, whose Σt² must agree for the intervals to.
#[test]
fn intervals_do_not_depend_on_kernels_or_threads() {
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger { rows: 1_000_000, seed: 2, shape: Shape::LogNormal };
    let options = LoadOptions { seed: Some(1), ..LoadOptions::default() };
    Database::open(folder.path()).unwrap().load("t", Ledger::schema(), ledger.batches().map(Ok), &options).unwrap();
    let filter = "FROM t WHERE kind = 'premium' AND policy_id % 5 < 3";
    for (select, group, tolerance) in [("", "", 0.01), ("channel,", "GROUP BY 1", 0.04)] {
        let sums = ["SUM(amount)", "SUM(CAST(amount AS DOUBLE))", "SUM(amount), COUNT(*) FILTER (WHERE entry_id < 0)"];
        let mut widths = Vec::new();
        for sql in sums.map(|sum| format!("SELECT {select} {sum} {filter} {group}")) {
            let answers = settings().map(|settings| {
                let options = QueryOptions::within(Tolerance::relative(tolerance).unwrap());
                let answer = Database::open_with(folder.path(), settings).unwrap().query(&sql, &options).unwrap();
                assert_eq!(answer.stop, Some(Stop::Tolerance), "{sql}");
                answer.estimate(0, usize::from(!group.is_empty())).unwrap()
            });
            widths.extend(answers.map(|found| (found.value, found.high - found.low)));
        }
        let (value, width) = widths[0];
        assert!(
            widths.iter().all(|other| (other.0 - value).abs() < 1e-3 * width && (other.1 / width - 1.0).abs() < 1e-3),
            "{widths:?}"
        );
    }
}
