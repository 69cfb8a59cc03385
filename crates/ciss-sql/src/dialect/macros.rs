//! Rewrites a call in the syntax tree as calls that DataFusion has.

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, DuplicateTreatment, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentClause,
    FunctionArguments, Ident, NullTreatment, ObjectName, OrderBySort, UnaryOperator, Value,
};
use datafusion::sql::sqlparser::parser::Parser;

use super::definitions::{aggregate_definition, date_difference, date_part, definition, synonym};
use super::functions::JOINED;
use crate::syntax::grammar::Grammar;
use crate::syntax::tree::{Aggregates, Copier, argument, as_double, call, name_of, take, text, text_of};
use crate::{Result, SqlError};

/// A format of `strftime` as chrono spells it.
fn chrono_format(format: &str) -> Expr {
    const RESPELLINGS: [(&str, &str); 6] =
        [("%f", "%6f"), ("%g", "%3f"), ("%n", "%9f"), ("%c", "%F %T"), ("%x", "%F"), ("%X", "%T")];
    let respelled = |part: &str| RESPELLINGS.iter().fold(part.to_owned(), |part, (from, to)| part.replace(from, to));
    text(format.split("%%").map(respelled).collect::<Vec<_>>().join("%%"))
}

/// Renames a function, and gives what replaces the whole call, if anything does.
pub(super) fn expand(function: &mut Function, aggregates: Aggregates<'_>, copier: &mut Copier) -> Result<Option<Expr>> {
    match name_of(function) {
        Some("any_value") => respell_any_value(function, copier)?,
        Some("approx_distinct" | "approx_count_distinct") => count_distinct(function),
        Some("bool_and") if function.over.is_some() => as_extreme(function, "min", copier)?,
        Some("bool_or") if function.over.is_some() => as_extreme(function, "max", copier)?,
        Some("approx_percentile_cont") => drop_sketch_size(function),
        _ => {}
    }
    if let Some(name) = name_of(function).and_then(synonym) {
        function.name = ObjectName::from(Ident::new(name));
    }
    if let Some(list) = list_of_quantiles(function, aggregates, copier)? {
        return Ok(Some(list));
    }
    complete_arguments(function);
    check_modifiers(function, aggregates)?;
    let Some(name) = name_of(function) else { return Ok(None) };
    let FunctionArguments::List(list) = &function.args else {
        return definition(name, 0).map(|template| fill(template, &[], None, copier)).transpose();
    };
    if name == "string_agg" {
        return Ok(joined_list(function));
    }
    let plain = list.args.iter().map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
        _ => None,
    });
    let is_simple = list.duplicate_treatment.is_none() && list.clauses.is_empty();
    if !is_simple {
        return Ok(None);
    }
    let Some(arguments) = plain.collect::<Option<Vec<_>>>() else { return Ok(None) };
    let mut fill = |template: &str, arguments: &[&Expr]| fill(template, arguments, Some(function), copier).map(Some);
    let literal = |at: usize| arguments.get(at).and_then(|argument| text_of(argument));
    match (name, &arguments[..], literal(0), literal(1)) {
        ("date_diff" | "datediff", [_, _, _], Some(unit), _) => fill(&date_difference(unit)?, &arguments),
        ("strftime", &[time, _], _, Some(format)) | ("strftime", &[_, time], Some(format), _) => {
            let written = match format.contains("%z") || format.contains("%Z") {
                true => {
                    r##"to_char("#timestamp_beside"($1, $1), "#format_with_zone"("#timestamp_beside"($1, $1), $2))"##
                }
                false => r##"to_char("#timestamp_beside"($1, $1), $2)"##,
            };
            fill(written, &[time, &chrono_format(format)])
        }
        ("strptime", &[time, _], _, Some(format)) => {
            let read = if format.contains("%Z") {
                "to_timestamp_micros($1, $2)"
            } else if format.contains("%z") {
                r##""#at_time_zone"('UTC', "#parse_timestamp"($1, $2), now())"##
            } else {
                r##""#parse_timestamp"($1, $2)"##
            };
            let format = &format.replace("%z", "%#z");
            fill(read, &[time, &chrono_format(format)])
        }
        _ => match (date_part(name), &arguments[..]) {
            (Some(part), &[date]) => Ok(Some(call("date_part", [text(part), copier.copy(date)?]))),
            _ => definition(name, arguments.len()).map_or(Ok(None), |template| fill(template, &arguments)),
        },
    }
}

fn is_quantile(function: &Function) -> bool {
    matches!(name_of(function), Some("quantile_cont" | "quantile_disc"))
}

/// A quantile with a list of shares, as the list of a quantile for each.
fn list_of_quantiles(function: &mut Function, aggregates: Aggregates<'_>, copier: &mut Copier) -> Result<Option<Expr>> {
    if !is_quantile(function) {
        return Ok(None);
    }
    let FunctionArguments::List(list) = &mut function.args else { return Ok(None) };
    let Some(FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Array(shares)))) = list.args.last_mut() else {
        return Ok(None);
    };
    let shares = std::mem::take(&mut shares.elem);
    if shares.is_empty() || shares.iter().any(|share| matches!(share, Expr::Array(_))) {
        return Err(SqlError::Invalid("the list of a quantile needs one or more shares from 0 to 1".into()));
    }
    list.args.pop();
    let bare = Expr::Function(function.clone());
    let mut items = Vec::new();
    for share in shares {
        let mut item = copier.copy(&bare)?;
        if let Expr::Function(own) = &mut item {
            if let FunctionArguments::List(list) = &mut own.args {
                list.args.push(argument(share));
            }
            expand(own, aggregates, copier)?;
        }
        items.push(item);
    }
    Ok(Some(call(super::lists::LIST, items)))
}

/// `any_value` is the first value that is not NULL. Where no order is given, the least is as good and cheaper.
fn respell_any_value(function: &mut Function, copier: &mut Copier) -> Result<()> {
    let FunctionArguments::List(list) = &mut function.args else { return Ok(()) };
    if list.clauses.is_empty() && function.over.is_none() {
        function.name = ObjectName::from(Ident::new("min"));
        return Ok(());
    }
    function.name = ObjectName::from(Ident::new("first_value"));
    function.null_treatment = Some(NullTreatment::IgnoreNulls);
    list.duplicate_treatment = None;
    // As a window, `first_value` takes no FILTER.
    if let [FunctionArg::Unnamed(FunctionArgExpr::Expr(value))] = &mut list.args[..]
        && let Some(condition) = function.filter.take()
    {
        *value = fill("CASE WHEN $1 THEN $2 END", &[&condition, value], None, copier)?;
    }
    Ok(())
}

/// DataFusion's `bool_and` and `bool_or` cannot slide. The AND has anything but a condition refused.
fn as_extreme(function: &mut Function, name: &str, copier: &mut Copier) -> Result<()> {
    if let FunctionArguments::List(list) = &mut function.args
        && let [FunctionArg::Unnamed(FunctionArgExpr::Expr(condition))] = &mut list.args[..]
    {
        *condition = fill("$1 AND true", &[condition], None, copier)?;
        function.name = ObjectName::from(Ident::new(name));
    }
    Ok(())
}

fn count_distinct(function: &mut Function) {
    let FunctionArguments::List(list) = &mut function.args else { return };
    list.duplicate_treatment = Some(DuplicateTreatment::Distinct);
    function.name = ObjectName::from(Ident::new("count"));
}

/// An exact quantile has no use for the count of centroids that may follow its share.
fn drop_sketch_size(function: &mut Function) {
    let FunctionArguments::List(list) = &mut function.args else { return };
    let needed = if function.within_group.is_empty() { 2 } else { 1 };
    if list.args.len() == needed + 1 {
        list.args.pop();
    }
}

/// `string_agg` as the texts of a list, since DataFusion's cannot have an order other than its neighbours'.
fn joined_list(function: &mut Function) -> Option<Expr> {
    let FunctionArguments::List(list) = &mut function.args else { return None };
    let separator = match &mut list.args[..] {
        [_] => text(","),
        [_, FunctionArg::Unnamed(FunctionArgExpr::Expr(separator))] => take(separator),
        _ => return None,
    };
    list.args.truncate(1);
    if !function.within_group.is_empty() {
        list.clauses.push(FunctionArgumentClause::OrderBy(std::mem::take(&mut function.within_group)));
    }
    function.name = ObjectName::from(Ident::new("array_agg"));
    Some(call(JOINED, [Expr::Function(function.clone()), separator]))
}

/// Refuses the clauses of an aggregate or a window on any other function, where DataFusion would pass over them.
fn check_modifiers(function: &Function, aggregates: Aggregates<'_>) -> Result<()> {
    let (Some(name), FunctionArguments::List(list)) = (name_of(function), &function.args) else { return Ok(()) };
    let is_modified = function.filter.is_some()
        || function.over.is_some()
        || function.null_treatment.is_some()
        || !function.within_group.is_empty()
        || list.duplicate_treatment.is_some()
        || !list.clauses.is_empty();
    if is_modified && !aggregates.0(name) && aggregate_definition(name, list.args.len()).is_none() {
        let clauses = "DISTINCT, ORDER BY, FILTER or OVER";
        return Err(SqlError::Invalid(format!("{name} is no aggregate or window function, so it takes no {clauses}")));
    }
    Ok(())
}

/// Moves the column of `WITHIN GROUP (ORDER BY …)` among the arguments. A descending order, there or in the call,
/// becomes a negative share.
fn complete_arguments(function: &mut Function) {
    let is_quantile = is_quantile(function);
    let is_ordered = is_quantile || name_of(function) == Some("mode");
    let FunctionArguments::List(list) = &mut function.args else { return };
    let order = if is_ordered && let Some(sort) = function.within_group.pop() {
        list.args.insert(0, argument(sort.expr));
        sort.options.sort
    } else if is_quantile && let [FunctionArgumentClause::OrderBy(sorts)] = &mut list.clauses[..] {
        let order = sorts.first_mut().and_then(|first| first.options.sort.take());
        list.clauses.clear();
        order
    } else {
        None
    };
    if let ([_, FunctionArg::Unnamed(FunctionArgExpr::Expr(share))], Some(OrderBySort::Desc)) =
        (&mut list.args[..], order)
    {
        let positive = as_double(share.clone());
        *share = Expr::UnaryOp { op: UnaryOperator::Minus, expr: Box::new(positive) };
    }
}

/// A template with arguments in place of `$1`, `$2` and so on. Its aggregates get the FILTER and OVER of `outer`.
pub(super) fn fill(template: &str, arguments: &[&Expr], outer: Option<&Function>, copier: &mut Copier) -> Result<Expr> {
    let mut expr = Parser::new(&Grammar).try_with_sql(template)?.parse_expr()?;
    Aggregates::NONE.walk(&mut expr, &mut |expr, _| {
        match (&mut *expr, outer) {
            (Expr::Value(literal), _) => {
                if let Value::Placeholder(name) = &literal.value
                    && let Some(argument) = name[1..].parse::<usize>().ok().and_then(|place| arguments.get(place - 1))
                {
                    *expr = copier.copy(argument)?;
                }
            }
            (Expr::Function(inner), Some(call)) if matches!(name_of(inner), Some("sum" | "avg" | "first_value")) => {
                let given = call.filter.as_ref().map(|filter| copier.copy(filter).map(Box::new)).transpose()?;
                let both = |left, right| Box::new(Expr::BinaryOp { left, op: BinaryOperator::And, right });
                inner.filter = inner.filter.take().into_iter().chain(given).reduce(both);
                inner.over.clone_from(&call.over);
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(expr)
}
