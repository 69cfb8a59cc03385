//! DuckDB's forms of clauses, rewritten in the syntax tree as ones that DataFusion reads the same way.

use datafusion::sql::sqlparser::ast::{
    Expr, Fetch, GroupByExpr, JoinOperator, LimitClause, Query, Select, SelectFlavor, SelectItem, Value,
};

use crate::Result;
use crate::parse::tree::Aggregates;

/// `FETCH FIRST n ROWS ONLY` is a LIMIT.
pub(crate) fn respell_query(query: &mut Query) {
    let Some(Fetch { with_ties: false, percent: false, quantity }) = &mut query.fetch else { return };
    let clause = LimitClause::LimitOffset { limit: None, offset: None, limit_by: Vec::new() };
    if let LimitClause::LimitOffset { limit: limit @ None, .. } = query.limit_clause.get_or_insert(clause) {
        *limit = Some(quantity.take().unwrap_or(Expr::value(Value::Number("1".into(), false))));
        query.fetch = None;
    }
}

pub(crate) fn respell_select(select: &mut Select, aggregates: Aggregates<'_>) -> Result<()> {
    if select.flavor == SelectFlavor::FromFirstNoSelect {
        select.projection = vec![SelectItem::Wildcard(Default::default())];
    }
    for join in select.from.iter_mut().flat_map(|table| &mut table.joins) {
        match &join.join_operator {
            JoinOperator::Semi(on) => join.join_operator = JoinOperator::LeftSemi(on.clone()),
            JoinOperator::Anti(on) => join.join_operator = JoinOperator::LeftAnti(on.clone()),
            _ => {}
        }
    }
    match &mut select.group_by {
        GroupByExpr::Expressions(keys, _) => {
            let flat = |key| if let Expr::Tuple(keys) = key { keys } else { vec![key] };
            *keys = std::mem::take(keys).into_iter().flat_map(flat).collect();
        }
        // Constants make no groups, so an empty table still gives its row of totals.
        GroupByExpr::All(_) => {
            let mut has_key = false;
            for item in &mut select.projection {
                let is_name = |expr: &Expr| matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_));
                let is_wildcard = matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..));
                has_key |= is_wildcard || (aggregates.any(item, is_name)? && !aggregates.occur_in(item)?);
            }
            if !has_key {
                select.group_by = GroupByExpr::Expressions(Vec::new(), Vec::new());
            }
        }
    }
    Ok(())
}
