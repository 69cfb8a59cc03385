//! A function of rows, from a closure.

use std::hash::{Hash, Hasher};

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, exec_err};
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};

pub(super) type Body = fn(&[ArrayRef]) -> Result<ArrayRef>;

/// A function with one result type. Its operands are cast to `operands`, or taken as they are if that is empty.
#[derive(Debug)]
struct Plain {
    name: &'static str,
    operands: Vec<DataType>,
    result: DataType,
    body: Body,
    signature: Signature,
}

pub(super) fn plain(name: &'static str, operands: &[DataType], result: DataType, body: Body) -> ScalarUDF {
    let signature = Signature::user_defined(Volatility::Immutable);
    ScalarUDF::new_from_impl(Plain { name, operands: operands.to_vec(), result, body, signature })
}

impl PartialEq for Plain {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.result == other.result
    }
}

impl Eq for Plain {}

impl Hash for Plain {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Plain {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        match self.operands.len() {
            0 => Ok(given.to_vec()),
            count if count == given.len() => Ok(self.operands.clone()),
            count => exec_err!("{} takes {count} arguments", self.name),
        }
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.result.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let result = (self.body)(&ColumnarValue::values_to_arrays(&call.args)?)?;
        Ok(match call.args.iter().all(|operand| matches!(operand, ColumnarValue::Scalar(_))) {
            true => ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?),
            false => ColumnarValue::Array(result),
        })
    }
}
