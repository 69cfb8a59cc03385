//! Columns that Spark, Hive and DuckDB keep in folder names, as in `year=2024/region=EU/part-0.parquet`.

use std::path::{Component, Path};

use arrow::{
    array::{ArrayRef, RecordBatch, StringArray, UInt32Array},
    compute::{CastOptions, cast_with_options, take},
    datatypes::{DataType, TimeUnit},
    error::ArrowError,
};

use crate::{ColumnType, ReadOptions, names};

/// A column that has one value throughout a file.
#[derive(Clone)]
pub(crate) struct Partition {
    pub name: String,
    value: Option<String>,
}

/// The partitions that the folders of `path` name.
pub(crate) fn of(path: &Path) -> Vec<Partition> {
    let partition = |folder: Component<'_>| {
        let (name, value) = folder.as_os_str().to_str()?.split_once('=')?;
        if name.trim().is_empty() {
            return None;
        }
        let is_null = matches!(value, "" | "NULL" | "__HIVE_DEFAULT_PARTITION__");
        let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        Some(Partition { name: decode(name), value: (!is_null).then(|| decode(value)) })
    };
    path.parent().into_iter().flat_map(Path::components).filter_map(partition).collect()
}

/// Makes a file's fingerprint depend on its partitions, since the same bytes elsewhere are other rows.
pub(crate) fn stamp(fingerprint: &mut String, partitions: &[Partition]) {
    for Partition { name, value } in partitions {
        let text = format!("{fingerprint}/{name}={}", value.as_deref().unwrap_or_default());
        *fingerprint = format!("{:032x}", xxhash_rust::xxh3::xxh3_128(text.as_bytes()));
    }
}

/// The type of the column `name`: the one given, or whole numbers or dates if every value is written as one, or text.
pub(crate) fn data_type(name: &str, files: &[Vec<Partition>], options: &ReadOptions) -> DataType {
    let named = || files.iter().flatten().filter(|partition| names::same(&partition.name, name));
    let values = || named().flat_map(|partition| &partition.value);
    if let Some(declared) = options.declared_type(name) {
        let scale = values().filter_map(|value| Some(value.split_once('.')?.1.len())).max().unwrap_or(0);
        return match declared {
            ColumnType::Text => DataType::Utf8,
            ColumnType::Integer => DataType::Int64,
            ColumnType::Decimal => DataType::Decimal128(18, scale.min(18) as i8),
            ColumnType::Float => DataType::Float64,
            ColumnType::Date => DataType::Date32,
            ColumnType::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            ColumnType::Boolean => DataType::Boolean,
        };
    }
    if options.inherited_format(name).is_some_and(|column| column.data_type == DataType::Utf8) {
        DataType::Utf8
    } else if values().all(|value| value.parse::<i64>().is_ok_and(|number| number.to_string() == *value)) {
        DataType::Int64
    } else if values().all(|value| value.parse::<chrono::NaiveDate>().is_ok_and(|day| day.to_string() == *value)) {
        DataType::Date32
    } else {
        DataType::Utf8
    }
}

/// Fills in the columns of `partitions`, which `batch` has as NULLs.
pub(crate) fn fill(batch: RecordBatch, partitions: &[Partition]) -> Result<RecordBatch, ArrowError> {
    if partitions.is_empty() || batch.num_columns() == 0 {
        return Ok(batch);
    }
    let firsts = UInt32Array::from_value(0, batch.num_rows());
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    let mut columns: Vec<ArrayRef> = batch.columns().to_vec();
    for (field, column) in batch.schema_ref().fields().iter().zip(&mut columns) {
        if let Some(partition) = partitions.iter().find(|partition| names::same(&partition.name, field.name())) {
            let text = StringArray::from(vec![partition.value.as_deref()]);
            let value = cast_with_options(&text, field.data_type(), &strict)?;
            *column = take(&value, &firsts, None)?;
        }
    }
    RecordBatch::try_new(batch.schema(), columns)
}
