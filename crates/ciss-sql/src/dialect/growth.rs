//! Text functions whose result can be far larger than their operands, checked before they run.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::compute::kernels::length::length;
use arrow::datatypes::{DataType, FieldRef, Float64Type};
use datafusion::common::{Result, exec_err};
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
};

/// The most text that one call may make of one batch of rows.
const MAX_BYTES: f64 = (1u64 << 30) as f64;

/// The operands whose sizes, multiplied, bound a function's result.
pub(super) fn factors(function: &str) -> Option<&'static [usize]> {
    match function {
        "repeat" => Some(&[0, 1]),
        "lpad" | "rpad" => Some(&[1]),
        "replace" | "regexp_replace" => Some(&[0, 2]),
        _ => None,
    }
}

pub(super) fn bounded(call: ScalarFunction) -> Expr {
    ScalarUDF::new_from_impl(Bounded { name: format!("bounded_{}", call.name()), inner: call.func }).call(call.args)
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Bounded {
    name: String,
    inner: Arc<ScalarUDF>,
}

/// The length of each text, or each count.
fn sizes(operand: &ColumnarValue) -> Result<ArrayRef> {
    let values = operand.to_array_of_size(match operand {
        ColumnarValue::Array(values) => values.len(),
        ColumnarValue::Scalar(_) => 1,
    })?;
    let sizes = if values.data_type().is_string() { length(&values)? } else { values };
    Ok(cast(&sizes, &DataType::Float64)?)
}

impl ScalarUDFImpl for Bounded {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        self.inner.signature()
    }

    fn coerce_types(&self, operands: &[DataType]) -> Result<Vec<DataType>> {
        self.inner.coerce_types(operands)
    }

    fn return_type(&self, operands: &[DataType]) -> Result<DataType> {
        self.inner.return_type(operands)
    }

    fn return_field_from_args(&self, call: ReturnFieldArgs) -> Result<FieldRef> {
        self.inner.return_field_from_args(call)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let mut bytes = vec![1.0; call.number_rows];
        for operand in factors(self.inner.name()).into_iter().flatten().filter_map(|&at| call.args.get(at)) {
            let sizes = sizes(operand)?;
            for (bytes, size) in bytes.iter_mut().zip(sizes.as_primitive::<Float64Type>().values().iter().cycle()) {
                *bytes *= size.max(1.0);
            }
        }
        if bytes.iter().sum::<f64>() > MAX_BYTES {
            return exec_err!("{} could make more than 1 GiB of text at once", self.inner.name());
        }
        self.inner.invoke_with_args(call)
    }
}
