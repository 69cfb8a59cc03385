//! DISTINCT ON, whose ORDER BY both picks each key's row and sorts the result.
//!
//! DataFusion wants that order to begin with the keys, and holds it where no later step looks for an order.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::{Column, Result};
use datafusion::logical_expr::{Distinct, DistinctOn, Expr, LogicalPlan, LogicalPlanBuilder, SortExpr};
use datafusion::sql::sqlparser::ast::{self, LimitClause, OrderByExpr, Query, SetExpr};

use super::lengths::{by_length, sort_by_length};
use crate::syntax::tree::{call, number};

/// A key of ORDER BY that stands between those that were put in front and the statement's own.
pub(super) const THEN: &str = "#then";

/// Puts the keys of DISTINCT ON in front of those of ORDER BY.
pub(super) fn lead_with(keys: Vec<ast::Expr>, sorts: &mut Vec<OrderByExpr>) {
    let leading = keys.into_iter().chain([call(THEN, [number(0)])]);
    sorts.splice(..0, leading.map(|expr| OrderByExpr { expr, options: Default::default(), with_fill: None }));
}

/// An ORDER BY after brackets would take the place of the one inside them, unless some step lies between.
pub(super) fn shield_order(query: &mut Query) {
    if let SetExpr::Query(inner) = &mut *query.body
        && let SetExpr::Select(select) = &*inner.body
        && matches!(select.distinct, Some(ast::Distinct::On(_)))
    {
        let limit = Some(number(i64::MAX));
        inner.limit_clause.get_or_insert(LimitClause::LimitOffset { limit, offset: None, limit_by: Vec::new() });
    }
}

/// A bound DISTINCT ON under a sort of its own.
pub(crate) fn sorted_after(mut distinct: DistinctOn) -> Result<LogicalPlan> {
    by_length(&mut distinct.on_expr, distinct.input.schema());
    let mut keys = HashSet::new();
    distinct.on_expr.retain(|key| keys.insert(key.clone()));
    let Some(mut order) = distinct.sort_expr else { return Ok(LogicalPlan::Distinct(Distinct::On(distinct))) };
    let is_then = |key: &SortExpr| matches!(&key.expr, Expr::ScalarFunction(call) if call.name() == THEN);
    let own_keys = match order.iter().position(is_then) {
        Some(then) => {
            order.remove(then);
            then..
        }
        None => 0..,
    };
    let mut columns = distinct.select_expr;
    let mut result_order = Vec::new();
    for (place, key) in order[own_keys].iter().enumerate() {
        let column = Column::new_unqualified(format!("#order {place}"));
        columns.push(key.expr.clone().alias(&column.name));
        result_order.push(key.with_expr(column.into()));
    }
    sort_by_length(&mut order, distinct.input.schema());
    let mut sort_keys = HashSet::new();
    order.retain(|key| sort_keys.insert(key.expr.clone()));
    let picked = DistinctOn::try_new(distinct.on_expr, columns, Some(order), distinct.input)?;
    sort_by_length(&mut result_order, &picked.schema);
    let sorted = LogicalPlanBuilder::from(Arc::new(LogicalPlan::Distinct(Distinct::On(picked)))).sort(result_order)?;
    sorted.project(distinct.schema.iter().map(Expr::from))?.build()
}
