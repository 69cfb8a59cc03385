//! `min` and `max` of intervals over a window's frame.

use std::collections::BTreeMap;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, IntervalMonthDayNano, IntervalMonthDayNanoType};
use datafusion::common::{Result, ScalarValue, internal_err};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility};

use super::intervals::nanoseconds_in;
use super::types::INTERVAL;

pub(super) fn extreme_in_frame(is_longest: bool) -> AggregateUDF {
    AggregateUDF::new_from_impl(Extreme { is_longest, signature: Signature::any(1, Volatility::Immutable) })
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Extreme {
    is_longest: bool,
    signature: Signature,
}

impl AggregateUDFImpl for Extreme {
    fn name(&self) -> &str {
        if self.is_longest { "longest" } else { "shortest" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(INTERVAL)
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Frame { is_longest: self.is_longest, counts: BTreeMap::new() }))
    }
}

#[derive(Debug)]
struct Frame {
    is_longest: bool,
    /// How many rows have each interval, by its length.
    counts: BTreeMap<(i128, IntervalMonthDayNano), i64>,
}

impl Frame {
    fn change(&mut self, values: &ArrayRef, by: i64) -> Result<()> {
        for span in values.as_primitive::<IntervalMonthDayNanoType>().iter().flatten() {
            let key = (nanoseconds_in(span), span);
            let count = self.counts.entry(key).or_default();
            *count += by;
            if *count == 0 {
                self.counts.remove(&key);
            }
        }
        Ok(())
    }
}

impl Accumulator for Frame {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.change(&values[0], 1)
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.change(&values[0], -1)
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut keys = self.counts.keys();
        let extreme = if self.is_longest { keys.next_back() } else { keys.next() };
        Ok(ScalarValue::IntervalMonthDayNano(extreme.map(|&(_, span)| span)))
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a frame is never split")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a frame is never split")
    }

    fn size(&self) -> usize {
        size_of::<Self>() + 2 * self.counts.len() * size_of::<(i128, IntervalMonthDayNano, i64)>()
    }
}
