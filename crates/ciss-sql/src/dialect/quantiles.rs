//! Medians, quantiles and the mode. DataFusion's quantiles interpolate to six digits only.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Decimal128Array, Float64Array, Int64Array, RecordBatch, StringViewArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Field, FieldRef, Float64Type, Int64Type, Schema};
use ciss_plan::{ColumnType, Operand, Quantile, key_float};
use datafusion::common::utils::SingleRowListArrayBuilder;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, ColumnarValue, Signature, Volatility};

use super::types::TIMESTAMP;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Pick {
    Median,
    Continuous,
    Discrete,
    Mode,
}

pub(super) fn all() -> [Arc<AggregateUDF>; 4] {
    let function = |pick| Ordered { pick, signature: Signature::user_defined(Volatility::Immutable) };
    [Pick::Median, Pick::Continuous, Pick::Discrete, Pick::Mode].map(|pick| Arc::new(function(pick).into()))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Ordered {
    pick: Pick,
    signature: Signature,
}

impl AggregateUDFImpl for Ordered {
    fn name(&self) -> &str {
        match self.pick {
            Pick::Median => "median",
            Pick::Continuous => "quantile_cont",
            Pick::Discrete => "quantile_disc",
            Pick::Mode => "mode",
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, operands: &[DataType]) -> Result<Vec<DataType>> {
        let shares = usize::from(matches!(self.pick, Pick::Continuous | Pick::Discrete));
        let interpolates = matches!(self.pick, Pick::Median | Pick::Continuous);
        let value = match operands.first().filter(|_| operands.len() == 1 + shares) {
            Some(DataType::Date32) if interpolates => TIMESTAMP,
            Some(kind @ (DataType::Decimal128(..) | DataType::Date32 | DataType::Timestamp(..))) => kind.clone(),
            Some(kind) if kind.is_integer() && !interpolates => DataType::Int64,
            Some(kind) if kind.is_numeric() || kind.is_null() => DataType::Float64,
            Some(kind) if kind.is_string() && self.pick != Pick::Continuous => DataType::Utf8View,
            Some(kind) => return plan_err!("{} needs a number or a date, not {kind}", self.name()),
            None => return plan_err!("{} takes {}", self.name(), ["one argument", "a value and a share"][shares]),
        };
        Ok([value, DataType::Float64][..=shares].to_vec())
    }

    fn return_type(&self, operands: &[DataType]) -> Result<DataType> {
        Ok(operands[0].clone())
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let values = DataType::new_list(call.return_type().clone(), true);
        Ok(vec![Arc::new(Field::new(format!("{}[values]", call.name), values, true))])
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let given = call.exprs.get(1).map(|share| share.evaluate(&RecordBatch::new_empty(Schema::empty().into())));
        let share = match given {
            None => 0.5,
            Some(Ok(ColumnarValue::Scalar(ScalarValue::Float64(Some(share))))) if share.abs() <= 1.0 => share,
            Some(_) => return plan_err!("the share of {} must be a constant from 0 to 1", self.name()),
        };
        let pick = self.pick;
        let kind = call.return_type().clone();
        let distinct = call.is_distinct;
        Ok(match kind {
            DataType::Utf8View => {
                Box::new(Values::<Box<str>> { pick, share, kind, distinct, keys: Vec::new(), bytes: 0 })
            }
            _ => Box::new(Values::<i128> { pick, share, kind, distinct, keys: Vec::new(), bytes: 0 }),
        })
    }
}

/// A value in a form that sorts like it.
trait Key: Ord + Clone + Send + Sync + std::fmt::Debug + 'static {
    fn read(array: &ArrayRef) -> Result<Vec<Self>>;
    fn write(keys: &[Self], kind: &DataType) -> Result<ArrayRef>;
    /// The value a `share` of the way to `next`, if there are values between.
    fn toward(&self, next: &Self, share: f64, kind: &DataType) -> Self;
    fn heap_bytes(&self) -> usize;
}

impl Key for i128 {
    fn read(array: &ArrayRef) -> Result<Vec<Self>> {
        Ok(match array.data_type() {
            DataType::Decimal128(..) => array.as_primitive::<Decimal128Type>().iter().flatten().collect(),
            DataType::Float64 => array
                .as_primitive::<Float64Type>()
                .iter()
                .flatten()
                .map(|value| Operand::key_of_float(value).into())
                .collect(),
            _ => cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().iter().flatten().map(Self::from).collect(),
        })
    }

    fn write(keys: &[Self], kind: &DataType) -> Result<ArrayRef> {
        let narrow = keys.iter().map(|&key| key as i64);
        Ok(match kind {
            DataType::Decimal128(..) => Arc::new(Decimal128Array::from(keys.to_vec()).with_data_type(kind.clone())),
            DataType::Float64 => Arc::new(Float64Array::from_iter_values(narrow.map(key_float))),
            _ => cast(&Int64Array::from_iter_values(narrow), kind)?,
        })
    }

    fn toward(&self, &next: &Self, share: f64, kind: &DataType) -> Self {
        Quantile::between(&ColumnType::of(kind).unwrap_or(ColumnType::Integer), *self, next, share)
    }

    fn heap_bytes(&self) -> usize {
        0
    }
}

impl Key for Box<str> {
    fn read(array: &ArrayRef) -> Result<Vec<Self>> {
        Ok(array.as_string_view().iter().flatten().map(Self::from).collect())
    }

    fn write(keys: &[Self], _: &DataType) -> Result<ArrayRef> {
        Ok(Arc::new(StringViewArray::from_iter_values(keys)))
    }

    fn toward(&self, _: &Self, _: f64, _: &DataType) -> Self {
        self.clone()
    }

    fn heap_bytes(&self) -> usize {
        self.len().next_multiple_of(16)
    }
}

#[derive(Debug)]
struct Values<K> {
    pick: Pick,
    /// A negative share counts from the top.
    share: f64,
    kind: DataType,
    distinct: bool,
    keys: Vec<K>,
    bytes: usize,
}

impl<K: Key> Values<K> {
    fn pick(&self, keys: &mut [K]) -> Option<K> {
        if self.pick == Pick::Mode {
            keys.sort_unstable();
            return keys.chunk_by(K::eq).rev().max_by_key(|run| run.len()).map(|run| run[0].clone());
        }
        let quantile = Quantile { share: self.share, interpolates: self.pick != Pick::Discrete };
        let (place, share) = quantile.place(keys.len() as u64)?;
        let (_, low, above) = keys.select_nth_unstable(place as usize);
        let next = if share > 0.0 { above.iter().min() } else { None };
        Some(next.map_or(low.clone(), |next| low.toward(next, share, &self.kind)))
    }
}

impl<K: Key> Accumulator for Values<K> {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let keys = K::read(&values[0])?;
        self.bytes += keys.iter().map(K::heap_bytes).sum::<usize>();
        self.keys.extend(keys);
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for key in K::read(&values[0])? {
            if let Some(place) = self.keys.iter().position(|kept| *kept == key) {
                self.bytes -= self.keys.swap_remove(place).heap_bytes();
            }
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        !self.distinct
    }

    fn merge_batch(&mut self, state: &[ArrayRef]) -> Result<()> {
        state[0].as_list::<i32>().iter().flatten().try_for_each(|values| self.update_batch(&[values]))
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut keys = std::mem::take(&mut self.keys);
        if self.distinct {
            keys.sort_unstable();
            keys.dedup();
        }
        let picked = self.pick(&mut keys);
        self.keys = keys;
        picked.map_or_else(
            || ScalarValue::try_from(&self.kind),
            |key| ScalarValue::try_from_array(&K::write(&[key], &self.kind)?, 0),
        )
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![SingleRowListArrayBuilder::new(K::write(&self.keys, &self.kind)?).build_list_scalar()])
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.keys.capacity() * size_of::<K>() + self.bytes
    }
}
