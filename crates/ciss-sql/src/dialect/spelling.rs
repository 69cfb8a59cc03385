//! DuckDB's expressions, rewritten in the syntax tree as ones that DataFusion reads the same way.

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, DataType, DateTimeField, ExactNumberInfo, Expr, Interval, TimezoneInfo, TypedString, UnaryOperator,
    Value,
};

use super::casts::ANY_DECIMAL;
use super::functions::{BACKSLASH_ESCAPED, backslash_escaped};
use super::macros::{expand, fill};
use super::markers::{AS_ANY_DECIMAL, AT_TIME_ZONE, IN_LONG_LIST, NAMED_CAST};
use super::sets::ListText;
use crate::syntax::scopes::OWN_SCHEMAS;
use crate::syntax::tree::{Aggregates, Copier, as_double, call, number, number_of, take, text, text_of};
use crate::{Result, SqlError};

/// Rewrites one node, whose operands have been.
pub(crate) fn respell(expr: &mut Expr, aggregates: Aggregates<'_>, copier: &mut Copier) -> Result<()> {
    respell_compared_tuples(expr);
    match expr {
        Expr::Value(literal) => {
            if let Value::Number(digits, _) = &literal.value
                && digits.contains(['e', 'E'])
            {
                *expr = as_double(text(digits));
            }
        }
        // The table may have another schema in the plan.
        Expr::CompoundIdentifier(parts) if parts.len() == 3 && is_schema(&parts[0].value) => {
            parts.remove(0);
        }
        Expr::TypedString(TypedString { data_type, .. }) => respell_type(data_type),
        Expr::Cast { data_type: DataType::Custom(name, _), expr: operand, .. } if name.to_string() == ANY_DECIMAL => {
            *expr = call(AS_ANY_DECIMAL, [take(operand)]);
        }
        Expr::Cast { data_type, .. } => {
            respell_type(data_type);
            *expr = call(NAMED_CAST, [take(expr)]);
        }
        Expr::BinaryOp { left, op: BinaryOperator::BitwiseXor, right } => {
            *expr = call("power", [take(left), take(right)])
        }
        Expr::SimilarTo { negated, expr: subject, pattern, escape_char: None } => {
            let template = if *negated { "NOT $1" } else { "$1" };
            let mut matches = call("regexp_full_match", [take(subject), take(pattern)]);
            respell(&mut matches, aggregates, copier)?;
            *expr = fill(template, &[&matches], None, copier)?;
        }
        Expr::Like { pattern, escape_char, .. } | Expr::ILike { pattern, escape_char, .. } => {
            **pattern = with_backslash_escapes(take(pattern), escape_char.take())?;
        }
        Expr::Substring { expr: subject, substring_from, substring_for, .. } => {
            let is_positive = |part: &Expr| number_of(part).is_some_and(|digits| !digits.starts_with('0'));
            if !substring_from.iter().chain(&*substring_for).all(|part| is_positive(part)) {
                let part = |part: &mut Option<Box<Expr>>, or: i64| part.take().map_or(number(or), |part| *part);
                let span = [part(substring_from, 1), part(substring_for, u32::MAX.into())];
                *expr = call("substring_from_either_end", [take(subject)].into_iter().chain(span));
            }
        }
        Expr::Extract { field: DateTimeField::Decade, expr: date, .. } => {
            *expr = call("decade", [take(date)]);
            respell(expr, aggregates, copier)?;
        }
        Expr::Interval(interval) => {
            if let Some(count) = separate_count(interval) {
                use DateTimeField::{Millisecond, Milliseconds, Second, Seconds};
                let keeps_fraction =
                    matches!(interval.leading_field, Some(Second | Seconds | Millisecond | Milliseconds));
                let template = match keeps_fraction {
                    true => "$1 * CAST($2 AS DOUBLE)",
                    false => "repeat_interval($1, trunc(CAST($2 AS DOUBLE)))",
                };
                *expr = fill(template, &[expr, &count], None, copier)?;
            }
        }
        Expr::InList { expr: value, list, negated } => {
            if let [Expr::Value(only)] = &mut list[..]
                && let Value::Placeholder(items) = &mut only.value
                && ListText::is_list(items)
            {
                let test = call(IN_LONG_LIST, [take(value), text(std::mem::take(items))]);
                *expr = if *negated { Expr::UnaryOp { op: UnaryOperator::Not, expr: Box::new(test) } } else { test };
            }
        }
        Expr::AtTimeZone { timestamp, time_zone } => {
            *expr = call(AT_TIME_ZONE, [take(time_zone), take(timestamp), call("now", [])]);
        }
        Expr::Function(function) => {
            if let Some(expanded) = expand(function, aggregates, copier)? {
                *expr = expanded;
            }
        }
        _ => {}
    }
    Ok(())
}

/// DataFusion reads a tuple only if it starts with a bare name or literal. In GROUP BY and before a subquery it
/// needs the brackets as they are.
fn respell_compared_tuples(comparison: &mut Expr) {
    let operands: Vec<&mut Expr> = match comparison {
        Expr::BinaryOp { left, right, .. }
        | Expr::IsDistinctFrom(left, right)
        | Expr::IsNotDistinctFrom(left, right) => {
            vec![left, right]
        }
        Expr::Between { expr, low, high, .. } => vec![expr, low, high],
        Expr::InList { expr, list, .. } => list.iter_mut().chain([&mut **expr]).collect(),
        _ => return,
    };
    for operand in operands {
        if let Expr::Tuple(items) = operand {
            *operand = call("struct", std::mem::take(items));
        }
    }
}

fn is_schema(name: &str) -> bool {
    OWN_SCHEMAS.contains(&name) || name == "information_schema"
}

fn respell_type(kind: &mut DataType) {
    use DataType::*;
    *kind = match &*kind {
        Decimal(ExactNumberInfo::None) | Numeric(ExactNumberInfo::None) => {
            Decimal(ExactNumberInfo::PrecisionAndScale(18, 3))
        }
        HugeInt => Decimal(ExactNumberInfo::PrecisionAndScale(38, 0)),
        Int64 => BigInt(None),
        Float(_) | Real | Float4 | Float32 | Float64 => Double(ExactNumberInfo::None),
        // Nanoseconds, DataFusion's default, do not reach the year 9999 that marks an open end.
        &Timestamp(None, zone) => Timestamp(Some(6), zone),
        Datetime(None) => Timestamp(Some(6), TimezoneInfo::None),
        _ => return,
    }
}

fn with_backslash_escapes(pattern: Expr, escape: Option<Box<Expr>>) -> Result<Expr> {
    let character = |escape: Box<Expr>| {
        let character = text_of(&escape).and_then(|escape| escape.parse::<char>().ok());
        character.ok_or_else(|| SqlError::Invalid("ESCAPE needs one character in quotes".into()))
    };
    let escape = escape.map(character).transpose()?;
    Ok(match (text_of(&pattern), escape) {
        (_, Some('\\')) => pattern,
        (Some(literal), _) => text(backslash_escaped(literal, escape)),
        (None, None) => call("replace", [pattern, text(r"\"), text(r"\\")]),
        (None, Some(escape)) => call(BACKSLASH_ESCAPED, [pattern, text(escape.to_string())]),
    })
}

/// Leaves an interval that DataFusion can read, and gives how often it is repeated, unless that is once.
fn separate_count(interval: &mut Interval) -> Option<Expr> {
    if let Some(digits) = number_of(&interval.value) {
        *interval.value = text(digits);
    }
    let unit = match interval.leading_field.as_mut()? {
        quarter @ DateTimeField::Quarter => {
            *quarter = DateTimeField::Month;
            // A window's frame takes only a literal.
            if let Some(quarters) = text_of(&interval.value).and_then(|count| count.parse::<i32>().ok()) {
                *interval.value = text((3 * i64::from(quarters)).to_string());
                return None;
            }
            "3"
        }
        _ if text_of(&interval.value).is_some() => return None,
        _ => "1",
    };
    Some(std::mem::replace(&mut *interval.value, text(unit)))
}
