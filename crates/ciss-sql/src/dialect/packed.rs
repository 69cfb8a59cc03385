//! An interval as one number, for keys that must keep `1 month` apart from `30 days`.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Decimal128Type, IntervalMonthDayNano, IntervalMonthDayNanoType};
use datafusion::common::DFSchema;
use datafusion::logical_expr::Expr;

use super::plain::plain;
use super::types::{INTERVAL, type_of};

const PACKED: DataType = DataType::Decimal128(38, 0);

fn pack(span: IntervalMonthDayNano) -> i128 {
    let months = i128::from(span.months) << 96;
    let days = i128::from(span.days as u32) << 64;
    months | days | i128::from(span.nanoseconds as u64)
}

fn unpack(bits: i128) -> IntervalMonthDayNano {
    IntervalMonthDayNano::new((bits >> 96) as i32, (bits >> 64) as i32, bits as i64)
}

/// A key that is equal only for identical values. Any value but an interval is its own.
pub(crate) fn packed(value: Expr, schema: &DFSchema) -> Expr {
    if type_of(&value, schema) != INTERVAL {
        return value;
    }
    let function = plain("pack_interval", &[INTERVAL], PACKED, |operands| {
        let spans = operands[0].as_primitive::<IntervalMonthDayNanoType>();
        Ok(Arc::new(spans.unary::<_, Decimal128Type>(pack).with_data_type(PACKED)))
    });
    function.call(vec![value])
}

/// The value of type `kind` that a key was [`packed`] from.
pub(crate) fn unpacked(key: Expr, kind: &DataType) -> Expr {
    if *kind != INTERVAL {
        return key;
    }
    let function = plain("unpack_interval", &[PACKED], INTERVAL, |operands| {
        Ok(Arc::new(operands[0].as_primitive::<Decimal128Type>().unary::<_, IntervalMonthDayNanoType>(unpack)))
    });
    function.call(vec![key])
}
