//! Sums and spreads of floats over a window's frame.
//!
//! DataFusion subtracts each row that leaves a frame. A NaN or an outsize value then spoils every later result, so here
//! a result is only ever made of the rows that are in its frame.

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float64Type};
use datafusion::common::{DFSchema, Result, ScalarValue, internal_err};
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, ExprSchemable, Signature, Volatility, WindowFunctionDefinition,
};

use super::types::type_of;

/// What is known of some pairs of values. A function of one value takes it for both.
#[derive(Debug, Clone, Copy, Default)]
struct Moments {
    count: f64,
    sum_x: f64,
    mean_x: f64,
    mean_y: f64,
    /// Sums of the products of distances from the means.
    xx: f64,
    yy: f64,
    xy: f64,
}

impl Moments {
    fn of(y: f64, x: f64) -> Self {
        // The distance from the mean is zero, or NaN for a value that is not finite.
        let (dx, dy) = (x * 0.0, y * 0.0);
        Self { count: 1.0, sum_x: x, mean_x: x, mean_y: y, xx: dx * dx, yy: dy * dy, xy: dx * dy + 0.0 }
    }

    fn and(self, other: Self) -> Self {
        if self.count == 0.0 || other.count == 0.0 {
            return if self.count == 0.0 { other } else { self };
        }
        let count = self.count + other.count;
        let (dx, dy) = (other.mean_x - self.mean_x, other.mean_y - self.mean_y);
        let share = other.count / count;
        let weight = self.count * share;
        Self {
            count,
            sum_x: self.sum_x + other.sum_x,
            mean_x: self.mean_x + dx * share,
            mean_y: self.mean_y + dy * share,
            xx: self.xx + other.xx + dx * dx * weight,
            yy: self.yy + other.yy + dy * dy * weight,
            xy: self.xy + other.xy + dx * dy * weight,
        }
    }
}

/// A function's value on one row or more.
type Statistic = fn(Moments) -> Option<f64>;

fn ratio(above: f64, below: f64) -> Option<f64> {
    (below != 0.0).then(|| above / below)
}

fn statistic_named(name: &str) -> Option<Statistic> {
    Some(match name {
        "sum" => |rows| Some(rows.sum_x),
        "avg" | "regr_avgx" => |rows| ratio(rows.sum_x, rows.count),
        "regr_avgy" => |rows| Some(rows.mean_y),
        "var" | "covar_samp" => |rows| ratio(rows.xy, rows.count - 1.0),
        "var_pop" | "covar_pop" => |rows| ratio(rows.xy, rows.count),
        "stddev" => |rows| ratio(rows.xx, rows.count - 1.0).map(f64::sqrt),
        "stddev_pop" => |rows| ratio(rows.xx, rows.count).map(f64::sqrt),
        "corr" => |rows| ratio(rows.xy, rows.xx.sqrt() * rows.yy.sqrt()),
        "regr_r2" => |rows| ratio(rows.xy * rows.xy, rows.xx * rows.yy),
        "regr_slope" => |rows| ratio(rows.xy, rows.xx),
        "regr_intercept" => |rows| Some(rows.mean_y - ratio(rows.xy, rows.xx)? * rows.mean_x),
        "regr_sxx" => |rows| Some(rows.xx),
        "regr_syy" => |rows| Some(rows.yy),
        "regr_sxy" => |rows| Some(rows.xy),
        _ => return None,
    })
}

/// Has a coerced call worked out here, if it is one of these functions.
pub(super) fn keep_to_frame(call: &mut WindowFunction, schema: &DFSchema) -> Result<()> {
    let name = call.fun.name().to_owned();
    let operands = &mut call.params.args;
    let is_exact =
        matches!(&*name, "sum" | "avg") && operands.iter().all(|operand| type_of(operand, schema) != DataType::Float64);
    if is_exact || call.params.distinct || statistic_named(&name).is_none() {
        return Ok(());
    }
    for operand in operands.iter_mut() {
        *operand = std::mem::take(operand).cast_to(&DataType::Float64, schema)?;
    }
    let signature = Signature::any(operands.len(), Volatility::Immutable);
    call.fun = WindowFunctionDefinition::AggregateUDF(AggregateUDF::new_from_impl(Moving { name, signature }).into());
    Ok(())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Moving {
    name: String,
    signature: Signature,
}

impl Moving {
    fn frame(&self, can_shrink: bool) -> Result<Box<dyn Accumulator>> {
        let Some(statistic) = statistic_named(&self.name) else { return internal_err!("{} cannot move", self.name) };
        Ok(Box::new(Frame {
            statistic,
            can_shrink,
            older: Vec::new(),
            newer: Vec::new(),
            all_newer: Moments::default(),
        }))
    }
}

impl AggregateUDFImpl for Moving {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        self.frame(false)
    }

    fn create_sliding_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        self.frame(true)
    }
}

/// A frame's rows as a queue of two stacks, so that each row takes constant time on average.
#[derive(Debug)]
struct Frame {
    statistic: Statistic,
    can_shrink: bool,
    /// Each row together with those below it. The oldest is on top.
    older: Vec<Moments>,
    /// Each row alone.
    newer: Vec<Moments>,
    all_newer: Moments,
}

impl Frame {
    fn all_older(&self) -> Moments {
        self.older.last().copied().unwrap_or_default()
    }

    fn drop_oldest(&mut self) {
        if self.older.is_empty() {
            while let Some(row) = self.newer.pop() {
                self.older.push(row.and(self.all_older()));
            }
            self.all_newer = Moments::default();
        }
        self.older.pop();
    }
}

impl Accumulator for Frame {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let [ys, xs] = [0, values.len() - 1].map(|at| values[at].as_primitive::<Float64Type>());
        for (y, x) in ys.iter().zip(xs) {
            let row = y.zip(x).map_or_else(Moments::default, |(y, x)| Moments::of(y, x));
            self.all_newer = self.all_newer.and(row);
            if self.can_shrink {
                self.newer.push(row);
            }
        }
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        (0..values[0].len()).for_each(|_| self.drop_oldest());
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        self.can_shrink
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let rows = Some(self.all_older().and(self.all_newer)).filter(|rows| rows.count > 0.0);
        Ok(ScalarValue::Float64(rows.and_then(self.statistic).map(super::arithmetic::one_nan)))
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a frame is never split")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a frame is never split")
    }

    fn size(&self) -> usize {
        size_of::<Self>() + (self.older.capacity() + self.newer.capacity()) * size_of::<Moments>()
    }
}
