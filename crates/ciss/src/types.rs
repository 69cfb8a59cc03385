//! Arrow's types as answers and files show them.

use arrow::datatypes::{DataType, TimeUnit};
use ciss_plan::ColumnType;

/// The type that other programs read best.
pub(crate) fn portable(kind: &DataType) -> DataType {
    match kind {
        DataType::Utf8View => DataType::Utf8,
        DataType::Dictionary(_, values) => portable(values),
        DataType::Timestamp(TimeUnit::Second, zone) => DataType::Timestamp(TimeUnit::Millisecond, zone.clone()),
        other => other.clone(),
    }
}

/// Its name in answers, such as `decimal(38,2)`.
pub(crate) fn type_name(kind: &DataType) -> String {
    match portable(kind) {
        DataType::List(item) => format!("{}[]", type_name(item.data_type())),
        kind if kind.is_integer() => ColumnType::Integer.to_string(),
        kind if kind.is_floating() => ColumnType::Float.to_string(),
        kind if kind.is_string() => ColumnType::Text.to_string(),
        kind => ColumnType::of(&kind).map_or_else(|| kind.to_string().to_lowercase(), |kind| kind.to_string()),
    }
}

/// Its name in a CAST, such as `DECIMAL(18,2)`.
pub(crate) fn sql_type(kind: &DataType) -> String {
    match kind {
        DataType::List(item) => format!("{}[]", sql_type(item.data_type())),
        DataType::Timestamp(_, None) => "TIMESTAMP".into(),
        DataType::Timestamp(_, Some(_)) => "TIMESTAMP WITH TIME ZONE".into(),
        DataType::Time32(_) | DataType::Time64(_) => "TIME".into(),
        DataType::Interval(_) | DataType::Duration(_) => "INTERVAL".into(),
        _ if kind.is_integer() => "BIGINT".into(),
        _ if kind.is_floating() => "DOUBLE".into(),
        _ if kind.is_string() => "VARCHAR".into(),
        _ => type_name(kind).to_uppercase(),
    }
}
