//! The choices that decide where each row of a table goes.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema, SchemaRef};
use ciss_plan::{Column, ColumnType, level_of};
use serde::{Deserialize, Serialize};

use crate::Stratification;

/// A table's columns, strata, order and seed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// The columns.
    pub columns: Vec<Column>,
    /// The columns that are stratified and totalled.
    pub measures: Vec<usize>,
    /// The strata.
    pub strata: Stratification,
    /// The order within a layer.
    pub clustering: Clustering,
    /// The columns that have an index.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub indexes: Vec<usize>,
    /// The seed of every row's uniform number.
    pub seed: u64,
    /// How many of the last columns are [stamps](crate::Stamp). A table's own layout has none.
    #[serde(skip)]
    pub stamps: usize,
}

/// The order of rows within a layer, which decides what can be skipped.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clustering {
    /// The columns to sort by, most important first.
    pub columns: Vec<usize>,
    /// Whether their bits take turns (Z-order), so that a filter on any one of them skips blocks.
    pub interleaved: bool,
}

impl Layout {
    /// A layout with the default strata and no clustering.
    pub fn new(columns: Vec<Column>, measures: Vec<usize>, seed: u64) -> Self {
        Self {
            columns,
            measures,
            strata: Stratification::default(),
            clustering: Clustering::default(),
            indexes: Vec::new(),
            seed,
            stamps: 0,
        }
    }

    /// The schema of the batches that reads return.
    pub fn schema(&self) -> SchemaRef {
        let fields = self.columns.iter().map(|column| Field::new(&column.name, column.kind.arrow(), true));
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }

    /// The column of this name, in any letter case.
    pub fn column_named(&self, name: &str) -> Option<usize> {
        let name = name.to_lowercase();
        self.columns.iter().position(|column| column.name.to_lowercase() == name)
    }

    /// The place of `column` among the measures.
    pub fn measure_of(&self, column: usize) -> Option<usize> {
        self.measures.iter().position(|&measure| measure == column)
    }

    /// The random levels for the rows of one partition of one commit.
    pub fn draw(&self, commit: u64, partition: u64) -> Draw {
        let stream = mix(mix(mix(self.seed) ^ commit) ^ partition);
        Draw { counter: stream, key: mix(!stream) }
    }

    pub(crate) fn is_consistent(&self) -> bool {
        let numeric = |&measure: &usize| self.columns.get(measure).is_some_and(|column| column.kind.is_numeric());
        let possible = |column: &Column| match column.kind {
            ColumnType::Decimal { precision, scale } => {
                (1..=38).contains(&precision) && (0..=precision as i8).contains(&scale)
            }
            _ => true,
        };
        self.columns.iter().all(possible)
            && self.measures.iter().all(numeric)
            && self.clustering.columns.iter().chain(&self.indexes).all(|&column| column < self.columns.len())
    }
}

/// A stream of levels that depends on the seed, commit, partition and row number, and never on a row's values.
#[derive(Debug, Clone)]
pub struct Draw {
    counter: u64,
    key: u64,
}

/// The level of each row in turn: a [`Draw`] for new rows, or the level that a stored row already has.
pub trait Levels {
    /// The next row's level.
    fn next_level(&mut self) -> u8;
}

impl Levels for std::vec::IntoIter<u8> {
    fn next_level(&mut self) -> u8 {
        self.next().unwrap_or_default()
    }
}

impl Levels for Draw {
    #[inline]
    fn next_level(&mut self) -> u8 {
        self.counter = self.counter.wrapping_add(GOLDEN_GAMMA);
        level_of(mix(mix(self.counter) ^ self.key))
    }
}

const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// SplitMix64's output function. Two keyed rounds keep streams that overlap in their counters unrelated.
#[inline]
pub(crate) fn mix(bits: u64) -> u64 {
    let bits = bits.wrapping_add(GOLDEN_GAMMA);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_streams_have_the_grid_rates_and_are_independent() {
        let layout = |seed| Layout::new(Vec::new(), Vec::new(), seed);
        for mut other in [layout(2).draw(1, 0), layout(1).draw(2, 0), layout(1).draw(1, 1)] {
            let mut first = layout(1).draw(1, 0);
            let rows = 400_000;
            let both = (0..rows).filter(|_| (first.next_level() >= 3) & (other.next_level() >= 4)).count() as f64;
            let expected = f64::from(rows) * ciss_plan::rate(7);
            assert!((both - expected).abs() < 4.0 * expected.sqrt(), "{both} against {expected}");
        }
    }
}
