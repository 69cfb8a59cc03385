//! Whether intervals hold, by simulation over load seeds, through the real store, sampler and stopping rule.

use ciss::arrow::array::{AsArray, RecordBatch};
use ciss::arrow::compute::{cast, concat_batches};
use ciss::arrow::datatypes::{DataType, Float64Type};
use ciss::ingest::{Input, ReadOptions};
use ciss::{Answer, Cell, CompactOptions, Database, LoadMode, LoadOptions};
use ciss_synth::{Ledger, Shape};

use crate::simulation::{Trial, simulate};
use crate::support::real_data;

/// A table in memory, whose sums are worked out row by row.
pub struct Plain(pub RecordBatch);

impl Plain {
    pub fn of(batches: impl Iterator<Item = RecordBatch>) -> Self {
        let batches: Vec<_> = batches.collect();
        Self(concat_batches(&batches[0].schema(), &batches).unwrap())
    }

    /// A column as floats, with dates as days and NULL as NaN.
    pub fn numbers(&self, name: &str) -> Vec<f64> {
        let column = self.0.column_by_name(name).unwrap();
        let column =
            if column.data_type().is_temporal() { cast(column, &DataType::Int32).unwrap() } else { column.clone() };
        let floats = cast(&column, &DataType::Float64).unwrap();
        floats.as_primitive::<Float64Type>().iter().map(|value| value.unwrap_or(f64::NAN)).collect()
    }

    pub fn texts(&self, name: &str) -> Vec<String> {
        let texts = cast(self.0.column_by_name(name).unwrap(), &DataType::Utf8).unwrap();
        texts.as_string::<i32>().iter().map(|text| text.unwrap_or_default().to_owned()).collect()
    }

    /// The sum of the terms that are not NaN, if there are any.
    pub fn sum(&self, term: impl Fn(usize) -> f64) -> Option<f64> {
        (0..self.0.num_rows()).map(term).filter(|term| !term.is_nan()).reduce(|total, term| total + term)
    }

    fn load(&self, database: &Database, seed: u64) {
        let options = LoadOptions { seed: Some(seed), ..LoadOptions::mode(LoadMode::Replace) };
        database.load("t", self.0.schema(), [Ok(self.0.clone())], &options).unwrap();
    }
}

pub fn only_if(passes: bool, term: f64) -> f64 {
    if passes { term } else { f64::NAN }
}

struct Case {
    sql: String,
    /// The true rows: a key, if the query has groups, and a value.
    truth: Vec<(Option<String>, Option<f64>)>,
    /// The most that the median run may read, as a share of the rows.
    most_read: f64,
}

fn case(select: &str, filter: &str, truth: Option<f64>, most_read: f64) -> Case {
    Case { sql: format!("SELECT {select} FROM t WHERE {filter}"), truth: vec![(None, truth)], most_read }
}

impl Trial for Case {
    const TOLERANCE: f64 = 0.05;

    fn sql(&self) -> &str {
        &self.sql
    }

    fn most_read(&self) -> f64 {
        self.most_read
    }

    fn holds_in(&self, answer: &Answer) -> bool {
        let values = answer.columns.last().unwrap();
        let row_of = |key: &Option<String>| {
            (0..answer.row_count())
                .find(|&row| key.is_none() || answer.columns[0].cell(row) == Cell::Exact(key.clone().unwrap()))
        };
        let holds = |(key, truth): &(Option<String>, Option<f64>)| {
            let found = match row_of(key) {
                Some(row) => values.estimate(row),
                None => answer.unlisted_groups.as_ref().and_then(|columns| columns[0].estimate(0)),
            };
            match (found, truth) {
                (Some(found), Some(truth)) => {
                    found.low - 1e-9 * truth.abs() <= *truth && *truth <= found.high + 1e-9 * truth.abs()
                }
                // Until the end, a selection that has shown no row may still turn out to have one.
                (Some(found), None) => answer.stop.is_none() && found.value.is_nan(),
                (None, truth) => truth.is_none(),
            }
        };
        self.truth.iter().all(holds) && (answer.stop.is_none() || answer.row_count() <= self.truth.len())
    }
}

/// Filters that hit only tiny amounts, only huge ones, one row in 10,000, every row and none.
///
/// `number` is a wide column and `texts` two that never agree, so that stored totals cannot answer.
fn hard_cases(table: &Plain, number: (&str, Vec<f64>), texts: [&str; 2], [tiny, huge]: [f64; 2]) -> Vec<Case> {
    let (amounts, (name, numbers), [a, b]) = (table.numbers("amount"), number, texts);
    let sum = |passes: &dyn Fn(usize) -> bool| table.sum(|row| only_if(passes(row), amounts[row]));
    let even = |row: usize| numbers[row] % 2.0 == 0.0;
    let mut sorted = numbers.clone();
    sorted.sort_by(f64::total_cmp);
    let rare: Vec<f64> =
        sorted.chunk_by(f64::eq).filter(|same| same.len() * 10_000 <= numbers.len()).map(|same| same[0]).collect();
    let (low, high) =
        (rare[rare.len() / 2], sorted[sorted.partition_point(|&n| n < rare[rare.len() / 2]) + numbers.len() / 10_000]);
    let total = "SUM(amount)";
    vec![
        case(
            total,
            &format!("amount > 0 AND amount < {tiny} AND {name} % 2 = 0"),
            sum(&|row| amounts[row] > 0.0 && amounts[row] < tiny && even(row)),
            0.1,
        ),
        case(total, &format!("amount > {huge} AND {name} % 2 = 0"), sum(&|row| amounts[row] > huge && even(row)), 0.05),
        case(
            total,
            &format!("{name} >= {low} AND {name} < {high}"),
            sum(&|row| (low..high).contains(&numbers[row])),
            1.0,
        ),
        case(total, &format!("amount > 0 AND {a} IS DISTINCT FROM {b}"), sum(&|row| amounts[row] > 0.0), 0.06),
        case(total, &format!("{a} = {b}"), None, 1.0),
    ]
}

fn ledger_cases(table: &Plain) -> Vec<Case> {
    let [amounts, rates, days, policies] = ["amount", "fx_rate", "posted", "policy_id"].map(|name| table.numbers(name));
    let (kinds, channels) = (table.texts("kind"), table.texts("channel"));
    let recent = |kind: &str, row: usize| kinds[row] == kind && days[row] >= 18_262.0;
    let since = "posted >= DATE '2020-01-01'";
    let sum = |kind: &str, term: &dyn Fn(usize) -> f64| table.sum(|row| only_if(recent(kind, row), term(row)));
    let (claims, premiums) = (sum("claim", &|row| amounts[row]).unwrap(), sum("premium", &|row| amounts[row]).unwrap());
    let count = sum("premium", &|row| only_if(!amounts[row].is_nan(), 1.0)).unwrap();
    let by_kind = |kind| format!("SUM(amount) FILTER (WHERE kind = '{kind}')");

    let mut names = channels.clone();
    names.sort();
    names.dedup();
    let of_channel =
        |name: String| (Some(name.clone()), sum("premium", &|row| only_if(channels[row] == name, amounts[row])));
    let groups: Vec<_> = names.into_iter().map(of_channel).collect();
    let grouped = |key: &str| format!("SELECT {key}, SUM(amount) FROM t WHERE kind = 'premium' AND {since} GROUP BY 1");

    let mut cases = hard_cases(table, ("entry_id", table.numbers("entry_id")), ["kind", "region"], [20.0, 5000.0]);
    cases.extend([
        case("SUM(amount)", &format!("kind = 'claim' AND {since}"), Some(claims), 0.15),
        case(
            "SUM(amount)",
            "policy_id % 3 = 1",
            table.sum(|row| only_if(policies[row] % 3.0 == 1.0, amounts[row])),
            1.0,
        ),
        case(
            "SUM(amount * fx_rate)",
            &format!("kind = 'premium' AND {since}"),
            sum("premium", &|row| amounts[row] * rates[row]),
            0.15,
        ),
        case("COUNT(amount)", &format!("kind = 'premium' AND {since}"), Some(count), 0.15),
        case("AVG(amount)", &format!("kind = 'premium' AND {since}"), Some(premiums / count), 0.3),
        case(&format!("-{} / {}", by_kind("claim"), by_kind("premium")), since, Some(-claims / premiums), 0.4),
        Case { sql: grouped("channel"), truth: groups.clone(), most_read: 0.6 },
        // A key of two columns cannot be listed beforehand, so these groups are found through the phantom.
        Case { sql: grouped("channel || left(region, 0)"), truth: groups, most_read: 0.6 },
    ]);
    cases
}

fn every_shape(seeds: u64) {
    for &shape in Shape::ALL.iter() {
        let table = Plain::of(Ledger { rows: 300_000, seed: 5, shape }.batches());
        simulate(&shape.to_string(), seeds, &ledger_cases(&table), |database, seed| table.load(database, seed));
    }
}

#[test]
fn intervals_hold_on_every_shape() {
    every_shape(20);
}

#[test]
#[ignore = "takes a minute or two"]
fn intervals_hold_on_every_shape_over_200_seeds() {
    every_shape(200);
}

#[test]
fn intervals_hold_after_appends_and_compaction() {
    let table = Plain::of(Ledger { rows: 300_000, seed: 6, shape: Shape::LogNormal }.batches());
    simulate("appended", 20, &ledger_cases(&table), |database, seed| {
        Plain(table.0.slice(0, 100)).load(database, seed);
        for ends in [100, 20_000, 270_000, 297_000, 300_000].windows(2) {
            let part = table.0.slice(ends[0], ends[1] - ends[0]);
            database.load("t", part.schema(), [Ok(part)], &LoadOptions::mode(LoadMode::Append)).unwrap();
        }
        if seed % 2 == 1 {
            database
                .compact(
                    "t",
                    &CompactOptions { reshuffle: seed % 4 == 1, seed: Some(seed), ..CompactOptions::default() },
                )
                .unwrap();
        }
    });
}

#[test]
#[ignore = "needs the real tables"]
fn with_test_data_intervals_hold_over_200_seeds() {
    for (name, date, id, texts, sizes) in [
        ("tfl_spend", "clearing_date", "document_number", ["entity", "fiscal_period"], [600.0, 1e6]),
        ("online_retail", "invoice_date", "invoice_no", ["country", "invoice_no"], [2.0, 500.0]),
    ] {
        let input = Input::open(&[real_data(&format!("real/{name}.parquet"))], &ReadOptions::default()).unwrap();
        let table = Plain::of(input.batches().map(Result::unwrap));
        // Neither table numbers its rows, so the test does.
        let numbers =
            std::sync::Arc::new(ciss::arrow::array::Int64Array::from_iter_values(0..table.0.num_rows() as i64));
        let columns = table
            .0
            .schema_ref()
            .fields()
            .iter()
            .map(|field| field.name().as_str())
            .zip(table.0.columns().iter().cloned());
        let table = Plain(RecordBatch::try_from_iter(columns.chain([("line", numbers as _)])).unwrap());

        let (amounts, days, ids) = (table.numbers("amount"), table.numbers(date), table.texts(id));
        let middle = days[days.len() / 2];
        let late = table
            .sum(|row| only_if(days[row] >= middle && ids[row].ends_with(['0', '1', '2', '3', '4']), amounts[row]));
        let filter =
            format!("{date} >= DATE '1970-01-01' + INTERVAL '{middle} days' AND right({id}, 1) BETWEEN '0' AND '4'");
        let mut cases = hard_cases(&table, ("line", table.numbers("line")), texts, sizes);
        cases.push(case("SUM(amount)", &filter, late, 0.1));
        simulate(name, 200, &cases, |database, seed| table.load(database, seed));
    }
}
