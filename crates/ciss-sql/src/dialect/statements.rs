//! DuckDB's forms of clauses, rewritten in the syntax tree as ones that DataFusion reads the same way.

use datafusion::sql::sqlparser::ast::{
    Expr, Fetch, Function, FunctionArg, FunctionArgExpr, FunctionArguments, GroupByExpr, JoinOperator, LimitClause,
    Query, Select, SelectItem,
};

use super::distinct_on::shield_order;
use crate::syntax::tables::{Tables, alias_of};
use crate::syntax::tree::{Aggregates, number, text};
use crate::{Result, SqlError};

/// A key of GROUP BY which says that the others are subqueries, and count only if one of them uses the outer row.
pub(crate) const GROUP_BY_ALL: &str = "#group by all";

pub(crate) fn respell_query(query: &mut Query) {
    shield_order(query);
    respell_fetch(query);
}

/// `FETCH FIRST n ROWS ONLY` is a LIMIT.
fn respell_fetch(query: &mut Query) {
    let Some(Fetch { with_ties: false, percent: false, quantity }) = &mut query.fetch else { return };
    let clause = LimitClause::LimitOffset { limit: None, offset: None, limit_by: Vec::new() };
    if let LimitClause::LimitOffset { limit: limit @ None, .. } = query.limit_clause.get_or_insert(clause) {
        *limit = Some(quantity.take().unwrap_or(number(1)));
        query.fetch = None;
    }
}

pub(crate) fn respell_select(select: &mut Select, aggregates: Aggregates<'_>) -> Result<()> {
    for join in select.from.iter_mut().flat_map(|table| &mut table.joins) {
        match &join.join_operator {
            JoinOperator::Semi(on) => join.join_operator = JoinOperator::LeftSemi(on.clone()),
            JoinOperator::Anti(on) => join.join_operator = JoinOperator::LeftAnti(on.clone()),
            _ => {}
        }
    }
    check_counted_rows(select, aggregates)?;
    match &mut select.group_by {
        GroupByExpr::Expressions(keys, modifiers) => {
            let flat = |key| if let Expr::Tuple(keys) = key { keys } else { vec![key] };
            *keys = std::mem::take(keys).into_iter().flat_map(flat).collect();
            let may_add_totals = |key: &Expr| matches!(key, Expr::Rollup(_) | Expr::Cube(_) | Expr::GroupingSets(_));
            if !keys.is_empty() && modifiers.is_empty() && !keys.iter().any(may_add_totals) {
                select.having.take_if(|test| asks_for_any_row(test));
            }
        }
        GroupByExpr::All(_) => spell_out_keys(select, aggregates)?,
    }
    Ok(())
}

/// DataFusion takes `count(t.*)` for `count(*)`, which also counts the rows that an outer join has no `t` for.
fn check_counted_rows(select: &mut Select, aggregates: Aggregates<'_>) -> Result<()> {
    let tables = Tables::of(&mut select.from);
    if !tables.has_left_join && !tables.adds_right_rows {
        return Ok(());
    }
    let in_every_row = alias_of(tables.factors[0]).filter(|_| !tables.adds_right_rows);
    let counts_another = |expr: &Expr| {
        let Expr::Function(Function { args: FunctionArguments::List(list), .. }) = expr else { return false };
        let [FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(table))] = &list.args[..] else { return false };
        table.0.last().and_then(|name| name.as_ident()) != in_every_row.as_ref()
    };
    if aggregates.any(select, counts_another)? {
        return Err(SqlError::unsupported("count(table.*) over an outer join; count one of that table's columns"));
    }
    Ok(())
}

/// Tableau adds this test, which every group passes. Following the count would halve the groups that can be estimated.
fn asks_for_any_row(test: &Expr) -> bool {
    match test {
        Expr::Nested(inner) => asks_for_any_row(inner),
        _ => matches!(test.to_string().to_lowercase().as_str(), "count(1) > 0" | "count(*) > 0"),
    }
}

/// Constants make no groups under GROUP BY ALL, so an empty table still gives its row of totals.
fn spell_out_keys(select: &mut Select, aggregates: Aggregates<'_>) -> Result<()> {
    let is_name = |expr: &Expr| matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_));
    let is_subquery = |expr: &Expr| matches!(expr, Expr::Subquery(_) | Expr::Exists { .. } | Expr::InSubquery { .. });
    let mut keys = Vec::new();
    for (item, ordinal) in select.projection.iter_mut().zip(1..) {
        if aggregates.occur_in(item)? {
            continue;
        }
        let is_wildcard = matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..));
        if is_wildcard || aggregates.any(item, is_name)? {
            return Ok(());
        }
        if aggregates.any(item, is_subquery)? {
            keys.push(number(ordinal));
        }
    }
    if !keys.is_empty() {
        keys.push(text(GROUP_BY_ALL));
    }
    select.group_by = GroupByExpr::Expressions(keys, Vec::new());
    Ok(())
}
