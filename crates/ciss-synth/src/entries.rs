//! The ledger's entries.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Date32Array, Decimal128Array, Decimal128Builder, Int64Array};
use arrow::array::{Int64Builder, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use rand::RngExt;
use rand_distr::Exp1;

use crate::columns::{FIRST_DAY, MONEY, text_column, text_field};
use crate::kind::{Kind, kinds, money_moved};
use crate::policy::{Book, CHANNELS, PRODUCTS, Policy, REGIONS};
use crate::random::{Random, Streams, Weighted, ln_unit_log_normal};
use crate::{Ledger, Shape};

/// Up to and including 2024-12-31.
const DAYS: usize = 3_653;
const RATE: DataType = DataType::Decimal128(9, 4);

/// Premiums per ledger entry, in cents.
const PREMIUM_PER_ENTRY: f64 = 50_000.0;
/// Keeps the Pareto tail inside the column's 18 digits.
const MAX_CENTS: f64 = 1e17;
const PARETO_INDEX: f64 = 1.3;
const GIANTS: f64 = 20.0;
const NULL_SHARE: f64 = 0.001;
const ZERO_SHARE: f64 = 0.004;
const REVERSAL_SHARE: f64 = 0.02;

pub(crate) fn schema() -> SchemaRef {
    Arc::new(Schema::new(vec![
        Field::new("entry_id", DataType::Int64, false),
        Field::new("posted", DataType::Date32, false),
        Field::new("policy_id", DataType::Int64, false),
        text_field("kind"),
        text_field("product"),
        text_field("region"),
        text_field("channel"),
        Field::new("broker_id", DataType::Int64, true),
        Field::new("reconciled", DataType::Boolean, false),
        Field::new("fx_rate", RATE, false),
        Field::new("amount", MONEY, true),
    ]))
}

pub(crate) struct Entries {
    ledger: Ledger,
    streams: Streams,
    book: Book,
    kinds: [Kind; 8],
    kind_choice: Weighted,
    /// Each region's exchange rate on each day, in ten-thousandths.
    rates: Vec<[i32; REGIONS.len()]>,
}

impl Entries {
    pub fn new(ledger: &Ledger) -> Self {
        let kinds = kinds(ledger.shape);
        Self {
            ledger: ledger.clone(),
            streams: Streams::new(ledger.seed, 1),
            book: Book::new(ledger),
            kinds,
            kind_choice: Weighted::new(kinds.iter().map(|kind| kind.frequency)),
            rates: (0..DAYS).map(|day| REGIONS.map(|(_, usual)| exchange_rate(usual, day))).collect(),
        }
    }

    pub fn batch(&self, rows: Range<u64>) -> RecordBatch {
        let random = &mut self.streams.get(rows.start);
        let count = (rows.end - rows.start) as usize;
        let [mut posted, mut kinds, mut products, mut regions, mut channels] =
            std::array::from_fn(|_| Vec::with_capacity(count));
        let mut policies = Vec::with_capacity(count);
        let mut brokers = Int64Builder::with_capacity(count);
        let mut reconciled = Vec::with_capacity(count);
        let mut rates = Vec::with_capacity(count);
        let mut amounts = Decimal128Builder::with_capacity(count);

        let days_per_row = DAYS as f64 / self.ledger.rows as f64;
        for row in rows.clone() {
            let day = ((row as f64 * days_per_row) as usize).min(DAYS - 1);
            let policy_id = random.random_range(1..=self.ledger.policy_count());
            let policy = self.book.policy(policy_id);
            let kind = self.kind_choice.pick(random);
            posted.push(FIRST_DAY + day as i32);
            policies.push(policy_id as i64);
            kinds.push(kind as i32);
            products.push(policy.product as i32);
            regions.push(policy.region as i32);
            channels.push(policy.channel as i32);
            brokers.append_option(policy.broker);
            // The last quarter is still being reconciled.
            reconciled.push(random.random::<f64>() < if day + 92 < DAYS { 0.93 } else { 0.4 });
            rates.push(i128::from(self.rates[day][policy.region]));
            amounts.append_option(self.cents(&self.kinds[kind], &policy, random).map(i128::from));
        }

        let columns: Vec<ArrayRef> = vec![
            Arc::new(Int64Array::from_iter_values(rows.map(|row| row as i64 + 1))),
            Arc::new(Date32Array::from(posted)),
            Arc::new(Int64Array::from(policies)),
            text_column(kinds, self.kinds.map(|kind| kind.name)),
            text_column(products, PRODUCTS),
            text_column(regions, REGIONS.map(|(name, _)| name)),
            text_column(channels, CHANNELS),
            Arc::new(brokers.finish()),
            Arc::new(BooleanArray::from(reconciled)),
            Arc::new(Decimal128Array::from(rates).with_data_type(RATE)),
            Arc::new(amounts.finish().with_data_type(MONEY)),
        ];
        RecordBatch::try_new(schema(), columns).expect("the columns follow the schema")
    }

    fn cents(&self, kind: &Kind, policy: &Policy, random: &mut Random) -> Option<i64> {
        let sign = match random.random::<f64>() {
            u if u < NULL_SHARE => return None,
            u if u < NULL_SHARE + ZERO_SHARE => return Some(0),
            u if u < NULL_SHARE + ZERO_SHARE + REVERSAL_SHARE => -kind.money.signum(),
            _ => kind.money.signum(),
        };
        let rows = self.ledger.rows as f64;
        let magnitude = if self.ledger.shape == Shape::Giants && random.random::<f64>() * rows.max(1e3) < GIANTS {
            random.random_range(0.01..0.05) * rows * PREMIUM_PER_ENTRY * money_moved(&self.kinds)
        } else {
            let mean = PREMIUM_PER_ENTRY * kind.money.abs() / kind.frequency;
            mean * (policy.ln_size + self.ln_noise(kind, random)).exp()
        };
        Some((sign * (magnitude + 1.0).min(MAX_CENTS)) as i64)
    }

    /// The logarithm of an entry's own factor, whose mean is about 1.
    fn ln_noise(&self, kind: &Kind, random: &mut Random) -> f64 {
        match self.ledger.shape {
            Shape::LogNormal | Shape::Cancelling | Shape::Giants => ln_unit_log_normal(kind.sigma, random),
            Shape::Pareto => random.sample::<f64, _>(Exp1) / PARETO_INDEX + (1.0 - 1.0 / PARETO_INDEX).ln(),
            Shape::Light => random.random_range(-0.4..0.4),
        }
    }
}

/// Foreign rates swing slowly about their usual value, each currency in its own phase.
fn exchange_rate(usual: f64, day: usize) -> i32 {
    let swing = if usual == 1.0 { 0.0 } else { 0.08 * (TAU * (day as f64 / 1_400.0 + 37.0 * usual)).sin() };
    (usual * (1.0 + swing) * 1e4).round() as i32
}
