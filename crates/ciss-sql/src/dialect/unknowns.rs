//! Parameters that have neither a value nor a type yet.

use arrow::datatypes::DataType;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, Operator, cast};

use super::types::{INTERVAL, TIMESTAMP, type_of};

/// `UNKNOWN(place)` is the parameter at that place.
pub(crate) const UNKNOWN: &str = "#unknown";

/// The place of the parameter that an expression stands for.
pub(crate) fn place_of(expr: &Expr) -> Option<usize> {
    match expr {
        Expr::Alias(alias) => place_of(&alias.expr),
        Expr::ScalarFunction(call) if call.name() == UNKNOWN => match call.args.first()?.as_literal()? {
            ScalarValue::Int64(place) => usize::try_from((*place)?).ok(),
            _ => None,
        },
        _ => None,
    }
}

/// Gives a type to the unknown operands of arithmetic, which need not have that of the other operand.
pub(super) fn settle_arithmetic(operator: Operator, operands: [&mut Expr; 2], schema: &DFSchema) {
    if operands.iter().all(|operand| place_of(operand).is_none()) {
        return;
    }
    let types = operands.each_ref().map(|operand| type_of(operand, schema));
    let is_sum = matches!(operator, Operator::Plus | Operator::Minus);
    for (operand, other) in operands.into_iter().zip(types.into_iter().rev()) {
        let kind = match other {
            DataType::Date32 => DataType::Int64,
            DataType::Timestamp(..) => INTERVAL,
            DataType::Interval(_) if is_sum => TIMESTAMP,
            DataType::Interval(_) => DataType::Int64,
            number if number.is_numeric() => number,
            _ => DataType::Decimal128(18, 3),
        };
        if place_of(operand).is_some() {
            *operand = cast(std::mem::take(operand), kind);
        }
    }
}
