//! Generated ledgers, with three filters that differ only in how alike the rows of a block are.
//!
//! Each filter hits 30% of the rows, of all sizes. Its hit rate is higher in the earliest 30% of the ledger than in
//! the rest, and blocks are sorted by date, so that difference is what makes the rows of a block alike.

use std::sync::Arc;

use ciss::LoadOptions;
use ciss::arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use ciss::arrow::datatypes::Decimal128Type;
use ciss_synth::{Ledger, Shape};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::trials::{self, Question, Trial};
use crate::{Job, Result};

const HIT_RATE: f64 = 0.3;

#[derive(Clone, Copy)]
pub(crate) struct Filter {
    pub name: &'static str,
    /// That of two rows of a block.
    pub correlation: f64,
    /// It divides the `mark` of each hit. No stored statistic decides such a test, so a method must read what it samples.
    prime: i64,
}

pub(crate) const FILTERS: [Filter; 3] = [
    Filter { name: "none", correlation: 0.0, prime: 2 },
    Filter { name: "moderate", correlation: 0.02, prime: 3 },
    Filter { name: "strong", correlation: 1.0, prime: 5 },
];

pub(crate) fn ledger(shape: Shape, rows: u64) -> Ledger {
    Ledger { rows, seed: 1, shape }
}

/// A batch's amounts, with 0 for NULL.
pub(crate) fn amounts(batch: &RecordBatch) -> impl Iterator<Item = f64> {
    batch["amount"].as_primitive::<Decimal128Type>().iter().map(|cents| cents.unwrap_or(0) as i64 as f64 / 100.0)
}

pub(crate) fn load_options(job: &Job<'_>, order: &str, seed: u64) -> LoadOptions {
    let measures = vec!["amount".into()];
    let cluster_by = vec![order.into()];
    LoadOptions { measures, cluster_by, seed: Some(seed), control: job.control(), ..LoadOptions::default() }
}

fn mark(is_early: bool, random: &mut Xoshiro256PlusPlus) -> i64 {
    let factor = |Filter { correlation, prime, .. }: Filter| {
        let rate = HIT_RATE + correlation.sqrt() * (f64::from(is_early) - HIT_RATE);
        if random.random::<f64>() < rate { prime } else { 1 }
    };
    // The last factor has none of the primes, and makes the column too wide for totals by value.
    FILTERS.map(factor).iter().product::<i64>() * (1 + 30 * random.random_range(0..256))
}

pub(crate) fn trials(job: &Job<'_>, shape: Shape, rows: u64) -> Result<Vec<Trial>> {
    let mut questions = FILTERS.map(|Filter { name, prime, .. }| Question {
        ledger: shape.name(),
        correlation: name,
        sql: format!("SELECT SUM(amount) FROM ledger WHERE mark % {prime} = 0"),
        terms: Vec::with_capacity(rows as usize),
        truth: 0.0,
    });
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut batches = Vec::new();
    for batch in ledger(shape, rows).batches() {
        job.begin(&format!("{shape} ledger: generating"))?;
        let first = questions[0].terms.len();
        let is_early = |row: usize| ((first + row) as f64) < HIT_RATE * rows as f64;
        let marks: Vec<i64> = (0..batch.num_rows()).map(|row| mark(is_early(row), &mut random)).collect();
        for (question, Filter { prime, .. }) in questions.iter_mut().zip(FILTERS) {
            let term = |(amount, mark): (f64, &i64)| if mark % prime == 0 { amount } else { 0.0 };
            question.terms.extend(amounts(&batch).zip(&marks).map(term));
        }
        let marks: ArrayRef = Arc::new(Int64Array::from(marks));
        let columns = [("posted", &batch["posted"]), ("mark", &marks), ("amount", &batch["amount"])];
        let columns = columns.map(|(name, values)| (name, values.clone(), true));
        batches.push(RecordBatch::try_from_iter_with_nullable(columns).map_err(ciss::Error::from)?);
    }
    for question in &mut questions {
        question.truth = question.terms.iter().sum();
    }
    trials::run(job, &questions, |folder, seed| {
        let database = trials::open(folder)?;
        database.load(
            "ledger",
            batches[0].schema(),
            batches.iter().cloned().map(Ok),
            &load_options(job, "posted", seed),
        )?;
        Ok(database)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_filter_has_its_hit_rate_and_correlation() {
        let random = &mut Xoshiro256PlusPlus::seed_from_u64(1);
        let pairs: Vec<_> = (0..400_000).map(|pair| [(); 2].map(|()| mark(pair % 10 < 3, random))).collect();
        for Filter { name, correlation, prime } in FILTERS {
            let share = |hit: &dyn Fn(&&[i64; 2]) -> bool| pairs.iter().filter(hit).count() as f64 / 4e5;
            let one = share(&|pair| pair[0] % prime == 0);
            let both = share(&|pair| pair.map(|mark| mark % prime) == [0; 2]);
            assert!((one - 0.3).abs() < 0.003, "{name}: {one}");
            assert!(((both - one * one) / (one * (1.0 - one)) - correlation).abs() < 0.008, "{name}: {both}");
        }
    }
}
