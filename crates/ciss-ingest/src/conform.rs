//! Brings a batch into a table's schema without changing a value.

use std::{collections::HashMap, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, AsArray, LargeStringArray, RecordBatch, StringArray, new_null_array},
    buffer::OffsetBuffer,
    compute::{CastOptions, cast_with_options},
    datatypes::{DataType, Decimal128Type, Field, Float32Type, Float64Type, Int32Type, Int64Type, SchemaRef},
    error::ArrowError,
};

use crate::{
    as_text::as_text,
    batching::new_batch,
    error::{IngestError, Result},
    hint::type_hint,
    hint_value, names, storable,
    types::UUID_BYTES,
    widen,
};

/// The columns of `batch` in the order and types of `schema`, matched by name in any letter case.
///
/// A column that the batch lacks is all NULL. Text held as `Utf8View` or `Dictionary(Int32, Utf8)` stays so.
/// Fails, naming the column, if a value would change or if `schema` has no place for a column.
pub fn conform(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let mut unused = HashMap::new();
    for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        if unused.insert(names::key(field.name()), column).is_some() {
            return Err(IngestError::column(field.name(), "appears twice (letter case is ignored); rename one"));
        }
    }
    let mut fields = Vec::new();
    let mut columns = Vec::new();
    for field in schema.fields() {
        let column = match unused.remove(&names::key(field.name())) {
            Some(column) => convert(column, field)?,
            None => new_null_array(field.data_type(), batch.num_rows()),
        };
        fields.push(Field::new(field.name(), column.data_type().clone(), true));
        columns.push(column);
    }
    if let Some(extra) = batch.schema_ref().fields().iter().find(|f| unused.contains_key(&names::key(f.name()))) {
        return Err(IngestError::column(extra.name(), "is not in the table"));
    }
    new_batch(fields, columns, batch.num_rows())
}

fn convert(column: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    use DataType::*;
    let (from, to) = (column.data_type(), field.data_type());
    let refuse =
        |why: String| IngestError::column(field.name(), format!("is {from} and cannot be stored as {to}: {why}"));
    let converted = match (from, to) {
        _ if from == to => Ok(column.clone()),
        (Utf8View, Utf8) => Ok(column.clone()),
        (LargeUtf8, Utf8) => narrow_offsets(column.as_string()),
        // A NULL among a dictionary's values would hide from the keys' validity bits.
        (Dictionary(key, value), Utf8)
            if **key == Int32 && **value == Utf8 && column.as_any_dictionary().values().null_count() == 0 =>
        {
            Ok(column.clone())
        }
        (FixedSizeBinary(UUID_BYTES), Utf8) => as_text(column),
        (Binary | LargeBinary | BinaryView, Utf8) => {
            return cast(column, &Utf8View).map_err(|_| not_text(field.name()));
        }
        (Float32, Float64) => Ok(widen_floats(column)),
        (Int64, Float64) => cast_reversibly(column, to),
        (Int32, Int64) => Ok(Arc::new(column.as_primitive::<Int32Type>().unary::<_, Int64Type>(i64::from)) as _),
        (Decimal128(p, s), Decimal128(wider, scale)) if s == scale && p <= wider => {
            Ok(Arc::new(column.as_primitive::<Decimal128Type>().clone().with_data_type(to.clone())) as _)
        }
        _ if column.logical_null_count() == column.len() => Ok(new_null_array(to, column.len())),
        (Dictionary(_, value), _) => return convert(&cast(column, value).map_err(|e| refuse(e.to_string()))?, field),
        (RunEndEncoded(_, value), _) => {
            return convert(&cast(column, value.data_type()).map_err(|e| refuse(e.to_string()))?, field);
        }
        _ if from != &Date64 && widen(to, from).as_ref() == Some(to) => cast(column, to),
        _ if same_family(from, to) => cast_reversibly(column, to),
        _ => return Err(refuse("convert it first".into())),
    };
    converted.map_err(|error| match error {
        ArrowError::CastError(why) => refuse(why),
        other => refuse(other.to_string()),
    })
}

/// Works on a slice's own text, however much lies around it in the buffer.
fn narrow_offsets(text: &LargeStringArray) -> Result<ArrayRef, ArrowError> {
    let first = text.value_offsets()[0];
    let last = text.value_offsets()[text.len()];
    i32::try_from(last - first).map_err(|_| ArrowError::CastError("one batch holds over 2 GB of text".into()))?;
    let offsets = OffsetBuffer::new(text.value_offsets().iter().map(|offset| (offset - first) as i32).collect());
    let bytes = text.values().slice_with_length(first as usize, (last - first) as usize);
    Ok(Arc::new(StringArray::try_new(offsets, bytes, text.nulls().cloned())?))
}

fn not_text(name: &str) -> IngestError {
    let problem = format!(
        "has bytes that are not UTF-8 text; leave it out with ‹exclude {}›, or escape them with {}",
        hint_value(name),
        type_hint(name, "text")
    );
    IngestError::column(name, problem)
}

/// Each 32-bit float as the number that it prints as, so that the 0.2 in a file is the 0.2 in a query.
pub(crate) fn widen_floats(column: &ArrayRef) -> ArrayRef {
    let widen = |value: f32| ryu::Buffer::new().format(value).parse().unwrap_or(f64::from(value));
    Arc::new(column.as_primitive::<Float32Type>().unary::<_, Float64Type>(widen))
}

/// Whether some values of one type are also values of the other.
fn same_family(from: &DataType, to: &DataType) -> bool {
    (storable(from).is_some_and(|from| from.is_numeric()) && to.is_numeric()) || widen(from, to).is_some()
}

fn cast(column: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(column, to, &CastOptions { safe: false, ..CastOptions::default() })
}

/// Casts to a type that is too narrow for some values, provided that none of those is present.
fn cast_reversibly(column: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    let converted = cast(column, to)?;
    if cast(&converted, column.data_type())?.as_ref() == column.as_ref() {
        Ok(converted)
    } else {
        Err(ArrowError::CastError("some values would be rounded".into()))
    }
}
