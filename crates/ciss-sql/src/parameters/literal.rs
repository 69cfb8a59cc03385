//! A value as the literal that SQL would write for it.

use datafusion::sql::sqlparser::ast::{
    self, Array, DataType, Expr, Interval, TimezoneInfo, TypedString, UnaryOperator,
};

use super::Value;
use crate::syntax::tree::{as_double, text};

/// Whether text is a number as SQL spells one, with or without a sign.
pub(super) fn is_number(text: &str) -> bool {
    let is_spelled_out = text.bytes().any(|byte| byte.is_ascii_alphabetic() && !byte.eq_ignore_ascii_case(&b'e'));
    !is_spelled_out && text.parse::<f64>().is_ok()
}

fn number(spelled: &str) -> Expr {
    let digits = Expr::value(ast::Value::Number(spelled.trim_start_matches(['+', '-']).to_owned(), false));
    if spelled.starts_with('-') { Expr::UnaryOp { op: UnaryOperator::Minus, expr: Box::new(digits) } } else { digits }
}

fn typed(data_type: DataType, value: impl ToString) -> Expr {
    let value = ast::Value::SingleQuotedString(value.to_string()).with_empty_span();
    Expr::TypedString(TypedString { data_type, value, uses_odbc_syntax: false })
}

/// The literal, or else what is wrong with the value.
pub(super) fn literal_of(value: &Value) -> Result<Expr, String> {
    Ok(match value {
        Value::Null => Expr::value(ast::Value::Null),
        Value::Boolean(truth) => Expr::value(ast::Value::Boolean(*truth)),
        Value::Integer(whole) => number(&whole.to_string()),
        Value::Number(digits) if is_number(digits) => number(digits),
        Value::Number(_) => return Err("is not a number".into()),
        Value::Float(float) => as_double(text(format!("{float:?}"))),
        Value::Text(words) => text(words),
        Value::Date(date) => typed(DataType::Date, date),
        Value::Time(time) => typed(DataType::Time(None, TimezoneInfo::None), time),
        Value::Timestamp(time) => typed(DataType::Timestamp(precision_of(time), TimezoneInfo::None), time),
        Value::Instant(time) => {
            typed(DataType::Timestamp(precision_of(time), TimezoneInfo::WithTimeZone), time.to_rfc3339())
        }
        Value::Interval { months, days, nanoseconds } => Expr::Interval(Interval {
            value: Box::new(text(format!("{months} months {days} days {nanoseconds} nanoseconds"))),
            leading_field: None,
            leading_precision: None,
            last_field: None,
            fractional_seconds_precision: None,
        }),
        Value::List(items) if items.iter().any(|item| matches!(item, Value::List(_))) => {
            return Err("is a list of lists".into());
        }
        Value::List(items) => {
            Expr::Array(Array { elem: items.iter().map(literal_of).collect::<Result<_, _>>()?, named: false })
        }
    })
}

/// Microseconds are the default, and reach further.
fn precision_of(time: &impl chrono::Timelike) -> Option<u64> {
    (!time.nanosecond().is_multiple_of(1000)).then_some(9)
}
