//! The types of expressions.

use arrow::datatypes::{DataType, IntervalUnit, TimeUnit};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, ExprSchemable};

pub(super) const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
pub(super) const INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);

/// A name that is not bound yet has no type.
pub(super) fn type_of(expr: &Expr, schema: &DFSchema) -> DataType {
    try_type_of(expr, schema).unwrap_or(DataType::Null)
}

/// The commonest expressions are spared DataFusion's way, which spells out their names as it goes.
pub(crate) fn try_type_of(expr: &Expr, schema: &DFSchema) -> Result<DataType> {
    match expr {
        Expr::Literal(value, _) => Ok(value.data_type()),
        Expr::Cast(cast) => Ok(cast.field.data_type().clone()),
        Expr::Column(column) => Ok(schema.field(schema.index_of_column(column)?).data_type().clone()),
        other => other.get_type(schema),
    }
}

/// The type that holds the timestamps among these types: in the first zone that any has, and in microseconds at least.
pub(super) fn common_timestamp(types: &[DataType]) -> Option<DataType> {
    let timestamps = || {
        types
            .iter()
            .filter_map(|kind| if let DataType::Timestamp(unit, zone) = kind { Some((unit, zone)) } else { None })
    };
    let finest = timestamps().map(|(unit, _)| *unit).max()?;
    Some(DataType::Timestamp(finest.max(TimeUnit::Microsecond), timestamps().find_map(|(_, zone)| zone.clone())))
}
