//! A column of a few rows with unique keys, as a function of the key.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};
use datafusion::common::float_semantics::normalize_floats;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

/// The row of each key.
#[derive(Debug)]
pub(crate) struct LookupIndex {
    converter: RowConverter,
    rows: HashMap<Box<[u8]>, u32, foldhash::fast::RandomState>,
}

impl LookupIndex {
    /// `None` if a key occurs twice.
    pub fn new(keys: &[ArrayRef]) -> crate::Result<Option<Self>> {
        let converter = RowConverter::new(keys.iter().map(|key| SortField::new(key.data_type().clone())).collect())?;
        let converted = converter.convert_columns(&keys.iter().map(normalize_floats).collect::<Vec<_>>())?;
        let mut rows = HashMap::default();
        for (row, key) in converted.iter().enumerate().filter(|(row, _)| keys.iter().all(|key| key.is_valid(*row))) {
            if rows.insert(key.data().into(), row as u32).is_some() {
                return Ok(None);
            }
        }
        Ok(Some(Self { converter, rows }))
    }

    /// The one of `values` at the row that has a key, or NULL.
    pub fn call(self: &Arc<Self>, values: ArrayRef, key: Vec<Expr>) -> Expr {
        let signature = Signature::any(key.len(), Volatility::Immutable);
        ScalarUDF::new_from_impl(Lookup { index: self.clone(), values, signature }).call(key)
    }
}

/// One column of the row that has a key, or NULL.
#[derive(Debug)]
struct Lookup {
    index: Arc<LookupIndex>,
    values: ArrayRef,
    signature: Signature,
}

impl PartialEq for Lookup {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Lookup {}

impl Hash for Lookup {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.values.len().hash(state);
    }
}

impl ScalarUDFImpl for Lookup {
    fn name(&self) -> &str {
        "#lookup"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> datafusion::common::Result<DataType> {
        Ok(self.values.data_type().clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> datafusion::common::Result<ColumnarValue> {
        let keys = call.args.iter().map(|key| key.to_array(call.number_rows).map(|key| normalize_floats(&key)));
        let keys = self.index.converter.convert_columns(&keys.collect::<Result<Vec<_>, _>>()?)?;
        let rows: UInt32Array = keys.iter().map(|key| self.index.rows.get(key.data()).copied()).collect();
        Ok(ColumnarValue::Array(take(&self.values, &rows, None)?))
    }
}

/// All that a function can give, if it is a look-up.
pub(super) fn looked_up_values(function: &ScalarUDF) -> Option<&ArrayRef> {
    function.inner().downcast_ref::<Lookup>().map(|lookup| &lookup.values)
}
