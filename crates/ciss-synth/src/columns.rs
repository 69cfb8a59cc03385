//! What the columns of entries and of policies have in common.

use std::sync::Arc;

use arrow::array::{ArrayRef, DictionaryArray, Int32Array, StringArray};
use arrow::datatypes::{DataType, Field};

/// 2015-01-01, in days since 1970.
pub(crate) const FIRST_DAY: i32 = 16_436;
pub(crate) const MONEY: DataType = DataType::Decimal128(18, 2);

pub(crate) fn text_field(name: &str) -> Field {
    Field::new_dictionary(name, DataType::Int32, DataType::Utf8, false)
}

pub(crate) fn text_column(codes: Vec<i32>, values: impl IntoIterator<Item = &'static str>) -> ArrayRef {
    Arc::new(DictionaryArray::new(Int32Array::from(codes), Arc::new(StringArray::from_iter_values(values))))
}
