//! The rows that the certified method reads on a large ledger, beside what two ideal samplers would need.
//!
//! Both yardsticks know the true variances and trust a normal interval, so no real sampler of their kind does better.

use ciss::arrow::array::{Array, AsArray, RecordBatch};
use ciss::arrow::datatypes::{Int32Type, Int64Type};
use ciss::{Method, Tolerance};
use ciss_synth::{Ledger, Shape};
use serde::Serialize;

use crate::population::Population;
use crate::synthetic::{amounts, ledger, load_options};
use crate::trials::{open, temporary_folder};
use crate::{Job, Result};

/// One query at one tolerance: a row of `cost.csv`.
#[derive(Debug, Clone, Serialize)]
pub struct Cost {
    /// The ledger's shape, or `own`.
    pub ledger: &'static str,
    /// What is asked.
    pub query: &'static str,
    /// The tolerance.
    pub tolerance: String,
    /// The rows of the table.
    pub rows_total: u64,
    /// The rows that the certified method read.
    pub certified_rows: u64,
    /// The rows that a uniform sample needs.
    pub uniform_rows: u64,
    /// The rows that the best sample over the same strata needs.
    pub oracle_rows: u64,
}

impl Cost {
    pub(crate) fn new(
        job: &Job<'_>,
        (ledger, query): (&'static str, &'static str),
        population: &Population,
        tolerance: Tolerance,
        certified_rows: u64,
    ) -> Self {
        let whole = population.whole();
        let error = tolerance.allowed_error(whole.sum) / job.z();
        Self {
            ledger,
            query,
            tolerance: tolerance.to_string(),
            rows_total: whole.count as u64,
            certified_rows,
            uniform_rows: population.uniform_rows(error).ceil() as u64,
            oracle_rows: population.oracle_rows(error).ceil() as u64,
        }
    }

    /// How many times more rows a uniform sample needs than the certified method read.
    pub fn saving(&self) -> f64 {
        self.uniform_rows.max(1) as f64 / self.certified_rows.max(1) as f64
    }

    /// How many times more rows the certified method read than the oracle needs.
    pub fn overhead(&self) -> f64 {
        self.certified_rows.max(1) as f64 / self.oracle_rows.max(1) as f64
    }
}

/// A query over one policy in `one_in`, which no stored total answers and no block can be skipped for.
pub(crate) struct Query {
    pub name: &'static str,
    one_in: i64,
    kind: Option<&'static str>,
    pub is_count: bool,
}

pub(crate) const QUERIES: [Query; 6] = [
    Query { name: "1/2 of policies", one_in: 2, kind: None, is_count: false },
    Query { name: "1/10 of policies", one_in: 10, kind: None, is_count: false },
    Query { name: "1/100 of policies", one_in: 100, kind: None, is_count: false },
    Query { name: "claims of 1/3", one_in: 3, kind: Some("claim"), is_count: false },
    Query { name: "expenses of 1/3", one_in: 3, kind: Some("expense"), is_count: false },
    Query { name: "count of 1/10", one_in: 10, kind: None, is_count: true },
];

impl Query {
    pub fn sql(&self) -> String {
        let kind = self.kind.map_or_else(String::new, |kind| format!(" AND kind = '{kind}'"));
        let aggregate = if self.is_count { "COUNT(*)" } else { "SUM(amount)" };
        format!("SELECT {aggregate} FROM ledger WHERE policy_id % {} = 0{kind}", self.one_in)
    }

    fn tally(&self, batch: &RecordBatch, amounts: &[f64], population: &mut Population) {
        let kinds = batch["kind"].as_dictionary::<Int32Type>();
        let names = kinds.values().as_string::<i32>();
        let passes: Vec<_> =
            (0..names.len()).map(|code| self.kind.is_none_or(|kind| kind == names.value(code))).collect();
        let policies = batch["policy_id"].as_primitive::<Int64Type>().values();
        for ((&amount, policy), &code) in amounts.iter().zip(policies).zip(kinds.keys().values()) {
            let hit = passes[code as usize] & (policy % self.one_in == 0);
            population.add(amount, f64::from(hit) * if self.is_count { 1.0 } else { amount });
        }
    }
}

pub(crate) fn of_ledger(job: &Job<'_>, shape: Shape, rows: u64) -> Result<Vec<Cost>> {
    job.begin(&format!("{shape} ledger: loading {rows} rows to measure cost"))?;
    let folder = temporary_folder()?;
    let database = ciss::Database::open(folder.path())?;
    let schema = Ledger::schema();
    let columns: Vec<_> = ["policy_id", "kind", "amount"].iter().flat_map(|name| schema.index_of(name)).collect();
    let mut populations = QUERIES.map(|_| Population::new());
    let batches = ledger(shape, rows).batches().map(|batch| {
        let amounts: Vec<f64> = amounts(&batch).collect();
        for (query, population) in QUERIES.iter().zip(&mut populations) {
            query.tally(&batch, &amounts, population);
        }
        batch.project(&columns)
    });
    let schema = schema.project(&columns).map_err(ciss::Error::from)?;
    database.load("ledger", schema.into(), batches, &load_options(job, "policy_id", 1))?;

    let database = open(folder.path())?;
    let mut costs = Vec::new();
    for &tolerance in &job.benchmark.tolerances {
        for (query, population) in QUERIES.iter().zip(&populations) {
            let read = database.query(&query.sql(), &job.options(tolerance, Method::Certified))?.rows_read;
            costs.push(Cost::new(job, (shape.name(), query.name), population, tolerance, read));
        }
    }
    // A cancelled query returns early, with too few rows read.
    job.begin(&format!("{shape} ledger: done"))?;
    Ok(costs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trials::agree;

    #[test]
    fn each_query_is_tallied_as_its_sql_says() {
        let folder = temporary_folder().unwrap();
        let ledger = ledger(Shape::LogNormal, 20_000);
        let database = open(folder.path()).unwrap();
        database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &Default::default()).unwrap();
        let batch = ledger.batches().next().unwrap();
        for query in QUERIES {
            let mut population = Population::new();
            query.tally(&batch, &amounts(&batch).collect::<Vec<_>>(), &mut population);
            let exact = database.query(&query.sql(), &Default::default()).unwrap().estimate(0, 0).unwrap();
            assert!(agree(population.whole().sum, exact.value), "{}", query.name);
        }
    }
}
