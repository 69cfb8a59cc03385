//! Any Arrow column as text.

use std::{fmt::Write, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, AsArray, StringArray},
    compute::cast,
    datatypes::{DataType, Field},
    error::ArrowError,
    json::writer::{EncoderOptions, make_encoder},
    util::display::{ArrayFormatter, FormatOptions},
};

use crate::{calendar, storable};

/// Values as they are printed, nested ones as JSON, and bytes that are not text as `\xff`.
pub(crate) fn as_text(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    use DataType::*;
    match column.data_type() {
        Utf8 | LargeUtf8 | Utf8View => Ok(column.clone()),
        Dictionary(_, values) => as_text(&cast(column, values)?),
        FixedSizeBinary(_) if storable(column.data_type()).is_some() => {
            Ok(Arc::new(column.as_fixed_size_binary().iter().map(|id| id.map(uuid_text)).collect::<StringArray>()))
        }
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
            let bytes = cast(column, &LargeBinary)?;
            Ok(Arc::new(bytes.as_binary::<i64>().iter().map(|value| value.map(escaped)).collect::<StringArray>()))
        }
        nested if nested.is_nested() => json(column),
        Timestamp(..) => formatted(&cast(column, &storable(column.data_type()).unwrap_or(Null))?, None),
        _ => formatted(column, None),
    }
}

/// Values as they are printed, with times in a zone in `zoned_format` if there is one.
pub(crate) fn formatted(column: &dyn Array, zoned_format: Option<&str>) -> Result<ArrayRef, ArrowError> {
    let options = FormatOptions::new().with_timestamp_tz_format(zoned_format);
    let formatter = ArrayFormatter::try_new(column, &options)?;
    let nulls = column.logical_nulls();
    let infinities = calendar::infinities(column)?;
    let text = |row| {
        if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return Ok(None);
        }
        match infinities.as_ref().and_then(|words| words[row]) {
            Some(word) => Ok(Some(word.to_owned())),
            None => formatter.value(row).try_to_string().map(Some),
        }
    };
    Ok(Arc::new((0..column.len()).map(text).collect::<Result<StringArray, _>>()?))
}

fn json(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let field = Arc::new(Field::new("", column.data_type().clone(), true));
    let options = EncoderOptions::default().with_explicit_nulls(true);
    let Ok(mut encoder) = make_encoder(&field, column, &options) else {
        // JSON has no form for some values, such as a map whose keys are numbers.
        return formatted(column, None);
    };
    let text = |row| {
        if !column.is_valid(row) {
            return None;
        }
        let mut bytes = Vec::new();
        encoder.encode(row, &mut bytes);
        Some(String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok(Arc::new((0..column.len()).map(text).collect::<StringArray>()))
}

fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        let _ = write!(text, "{}{}", chunk.valid(), chunk.invalid().escape_ascii());
    }
    text
}

fn uuid_text(bytes: &[u8]) -> String {
    let hex = format!("{:032x}", bytes.iter().fold(0u128, |all, &byte| all << 8 | u128::from(byte)));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
