//! Policies. Each is computed from its number, so that no table of them is held in memory.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Date32Array, Decimal128Array, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use rand::RngExt;

use crate::columns::{FIRST_DAY, MONEY, text_column, text_field};
use crate::random::{Random, Streams, Weighted, ln_unit_log_normal};
use crate::{Ledger, Shape};

pub(crate) const PRODUCTS: [&str; 12] =
    ["P00", "P01", "P02", "P03", "P04", "P05", "P06", "P07", "P08", "P09", "P10", "P11"];
pub(crate) const CHANNELS: [&str; 4] = ["broker", "agent", "partner", "direct"];
const CHANNEL_WEIGHTS: [f64; 4] = [0.48, 0.27, 0.10, 0.15];
/// Policies sold directly have no broker.
const DIRECT: usize = 3;
const BROKERS: usize = 2_000;
const SEGMENTS: [&str; 4] = ["personal", "small business", "commercial", "corporate"];

/// Each region, commonest first, with the usual rate of its currency.
pub(crate) const REGIONS: [(&str, f64); 20] = [
    ("London", 1.0),
    ("South East", 1.0),
    ("North West", 1.0),
    ("Midlands", 1.0),
    ("Scotland", 1.0),
    ("Yorkshire", 1.0),
    ("Wales", 1.0),
    ("Ireland", 0.86),
    ("France", 0.86),
    ("Germany", 0.86),
    ("United States", 0.77),
    ("Netherlands", 0.86),
    ("Spain", 0.86),
    ("Canada", 0.58),
    ("Switzerland", 0.83),
    ("Australia", 0.54),
    ("Sweden", 0.08),
    ("Singapore", 0.57),
    ("Norway", 0.085),
    ("Japan", 0.0065),
];

/// What a policy's entries depend on.
pub(crate) struct Policy {
    pub product: usize,
    pub region: usize,
    pub channel: usize,
    pub broker: Option<i64>,
    /// The logarithm of its size, where the mean size is near 1.
    pub ln_size: f64,
}

/// All the policies of one ledger.
pub(crate) struct Book {
    streams: Streams,
    products: Weighted,
    regions: Weighted,
    channels: Weighted,
    brokers: Weighted,
    /// The standard deviation of `ln_size` within a product.
    sigma: f64,
}

impl Book {
    pub fn new(ledger: &Ledger) -> Self {
        Self {
            streams: Streams::new(ledger.seed, 0),
            products: Weighted::zipf(PRODUCTS.len(), 0.5),
            regions: Weighted::zipf(REGIONS.len(), 1.0),
            channels: Weighted::new(CHANNEL_WEIGHTS.into_iter()),
            brokers: Weighted::zipf(BROKERS, 0.9),
            sigma: if ledger.shape == Shape::Light { 0.1 } else { 1.8 },
        }
    }

    pub fn policy(&self, id: u64) -> Policy {
        self.draw(&mut self.streams.get(id))
    }

    fn draw(&self, random: &mut Random) -> Policy {
        let product = self.products.pick(random);
        let channel = self.channels.pick(random);
        let broker = self.brokers.pick(random) as i64 + 1;
        // The rarer products insure larger risks.
        let product_effect = (product as f64 - 5.0) * 0.08 * self.sigma;
        Policy {
            product,
            region: self.regions.pick(random),
            channel,
            broker: (channel != DIRECT).then_some(broker),
            ln_size: product_effect + ln_unit_log_normal(self.sigma, random),
        }
    }

    /// These rows of the dimension table.
    pub fn batch(&self, rows: Range<u64>) -> RecordBatch {
        let ids = rows.start + 1..rows.end + 1;
        let mut segments = Vec::new();
        let mut inceptions = Vec::new();
        let mut ages = Vec::new();
        let mut insured = Vec::new();
        for id in ids.clone() {
            let random = &mut self.streams.get(id);
            let policy = self.draw(random);
            let rank = policy.ln_size + self.sigma * (self.sigma / 2.0 + random.random_range(-0.5..0.5));
            segments.push([0.3, 1.1, 2.0].iter().filter(|&&cut| rank > cut * self.sigma).count() as i32);
            inceptions.push(FIRST_DAY - random.random_range(0..15 * 365));
            ages.push(18 + random.random_range(0..30) + random.random_range(0..40));
            let hundreds = (policy.ln_size + ln_unit_log_normal(0.3, random)).exp() * 5_000.0;
            insured.push(hundreds.ceil() as i128 * 10_000);
        }
        let columns: Vec<ArrayRef> = vec![
            Arc::new(Int64Array::from_iter_values(ids.map(|id| id as i64))),
            text_column(segments, SEGMENTS),
            Arc::new(Date32Array::from(inceptions)),
            Arc::new(Int64Array::from(ages)),
            Arc::new(Decimal128Array::from(insured).with_data_type(MONEY)),
        ];
        RecordBatch::try_new(schema(), columns).expect("the columns follow the schema")
    }
}

pub(crate) fn schema() -> SchemaRef {
    Arc::new(Schema::new(vec![
        Field::new("policy_id", DataType::Int64, false),
        text_field("segment"),
        Field::new("inception", DataType::Date32, false),
        Field::new("holder_age", DataType::Int64, false),
        Field::new("sum_insured", MONEY, false),
    ]))
}
