//! What a bare name means: a column, an alias from the select list, or the shared column of a join.
//!
//! Only the binder knows which columns there are, so such names become calls that [`super::planner`] settles.

use std::collections::HashMap;

use ciss_sql_generics::VisitMut;
use datafusion::sql::sqlparser::ast::{
    Distinct, Expr, GroupByExpr, NamedWindowExpr, OrderBy, OrderByKind, Select, SelectItem,
    SelectItemQualifiedWildcardKind,
};

use super::distinct_on::lead_with;
use super::markers::{COLUMN_OR, IN_PLACE_OF, INNERMOST, STORED_OR};
use super::sharing::{Sharers, bracket_joins};
use super::sort_keys::order_by_selected;
use crate::syntax::tables::Tables;
use crate::syntax::tree::{Aggregates, Copier, call, number_of, take};
use crate::{Result, SqlError};

struct Alias {
    expr: Expr,
    is_aggregate: bool,
}

/// Where a name stands, which decides between a column and an alias that are spelled alike.
#[derive(Clone, Copy)]
enum Place<'a> {
    /// The column wins.
    Row,
    /// Outside aggregates, the alias of an aggregate wins, unless the name is among these keys of GROUP BY.
    Group(&'a [Expr]),
}

struct Scope<'a> {
    aggregates: Aggregates<'a>,
    copier: &'a mut Copier,
    aliases: HashMap<String, Alias>,
    shared: Sharers,
    /// The call that chooses between a column and an alias.
    choice: &'static str,
}

pub(crate) fn resolve(
    select: &mut Select,
    mut order: Option<&mut OrderBy>,
    aggregates: Aggregates<'_>,
    copier: &mut Copier,
) -> Result<()> {
    if let Some(order) = order.as_deref_mut() {
        order_by_selected(select, order);
    }
    let mut scope =
        Scope { aggregates, copier, aliases: HashMap::new(), shared: bracket_joins(select)?, choice: COLUMN_OR };
    scope.shared.mark_in_subqueries(select, scope.copier)?;
    if let Some(order) = order.as_deref_mut() {
        scope.shared.mark_in_subqueries(order, scope.copier)?;
    }
    for condition in Tables::of(&mut select.from).conditions {
        scope.resolve(condition, Place::Row)?;
    }
    let keys = &bare_keys(&select.group_by);
    scope.resolve(&mut select.group_by, Place::Row)?;
    for item in &mut select.projection {
        scope.resolve_item(item)?;
    }
    if let GroupByExpr::Expressions(keys, _) = &mut select.group_by {
        for key in keys {
            if let Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets) = key {
                sets.iter_mut().flatten().try_for_each(|key| scope.resolve_ordinal(key, &select.projection))?;
            }
        }
    }
    scope.resolve(&mut select.selection, Place::Row)?;
    for window in &mut select.named_window {
        if let NamedWindowExpr::WindowSpec(window) = &mut window.1 {
            scope.resolve(&mut window.partition_by, Place::Group(keys))?;
            scope.resolve(&mut window.order_by, Place::Group(keys))?;
        }
    }
    scope.resolve(&mut select.having, Place::Group(keys))?;
    scope.resolve(&mut select.qualify, Place::Group(keys))?;
    if let Some(Distinct::On(distinct_keys)) = &mut select.distinct {
        // Its keys and its order are worked out before the select list.
        scope.choice = STORED_OR;
        for key in distinct_keys {
            scope.resolve_in_result(key, keys)?;
            scope.resolve_ordinal(key, &select.projection)?;
        }
    }
    if let Some(OrderBy { kind: OrderByKind::Expressions(sorts), .. }) = order {
        sorts.iter_mut().try_for_each(|sort| scope.resolve_in_result(&mut sort.expr, keys))?;
        if let Some(Distinct::On(distinct_keys)) = &select.distinct {
            let copies = distinct_keys.iter().map(|key| scope.copier.copy(key));
            lead_with(copies.collect::<Result<_>>()?, sorts);
        }
    }
    Ok(())
}

fn bare_keys(group_by: &GroupByExpr) -> Vec<Expr> {
    let keys = if let GroupByExpr::Expressions(keys, _) = group_by { &keys[..] } else { &[] };
    keys.iter().filter(|key| matches!(key, Expr::Identifier(_))).cloned().collect()
}

/// Where two of a subquery's tables have a name, DataFusion would pass over both and take the outer query's column.
pub(crate) fn keep_names_inside(
    select: &mut Select,
    order: Option<&mut OrderBy>,
    aggregates: Aggregates<'_>,
) -> Result<()> {
    let mut mark = |expr: &mut Expr, _| {
        if matches!(expr, Expr::Identifier(_)) {
            *expr = call(INNERMOST, [take(expr)]);
        }
        Ok(())
    };
    let tables = Tables::of(&mut select.from);
    if tables.factors.len() < 2 {
        return Ok(());
    }
    for condition in tables.conditions {
        aggregates.walk(condition, &mut mark)?;
    }
    // The tables' own arguments are not columns.
    let from = std::mem::take(&mut select.from);
    aggregates.walk(select, &mut mark)?;
    select.from = from;
    order.map_or(Ok(()), |order| aggregates.walk(order, &mut mark))
}

/// DataFusion passes over a `* REPLACE` of a column that is not there, so a slip in its name would go unseen.
fn require_replaced_columns(item: &mut SelectItem) {
    let (table, options) = match item {
        SelectItem::Wildcard(options) => (None, options),
        SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options) => {
            (table.0.last().and_then(|name| name.as_ident()), options)
        }
        _ => return,
    };
    for replaced in options.opt_replace.iter_mut().flat_map(|replace| &mut replace.items) {
        let name = replaced.column_name.clone();
        let column = match table {
            Some(table) => Expr::CompoundIdentifier(vec![table.clone(), name]),
            None => Expr::Identifier(name),
        };
        replaced.expr = call(IN_PLACE_OF, [column, take(&mut replaced.expr)]);
    }
}

impl Scope<'_> {
    /// DataFusion reads no ordinals in ROLLUP, CUBE, GROUPING SETS and DISTINCT ON.
    fn resolve_ordinal(&mut self, key: &mut Expr, items: &[SelectItem]) -> Result<()> {
        let Some(ordinal) = number_of(key).and_then(|digits| digits.parse::<usize>().ok()) else { return Ok(()) };
        let mut named = items.iter().map_while(|item| match item {
            SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
            _ => None,
        });
        let Some(expr) = ordinal.checked_sub(1).and_then(|place| named.nth(place)) else {
            return Err(SqlError::Invalid(format!(
                "the select list names no column at place {ordinal}; write its name"
            )));
        };
        *key = self.copier.copy(expr)?;
        Ok(())
    }

    /// In ORDER BY and DISTINCT ON, a name alone is a column of the result.
    fn resolve_in_result(&mut self, key: &mut Expr, group_keys: &[Expr]) -> Result<()> {
        let is_alias = matches!(key, Expr::Identifier(name) if self.aliases.contains_key(&name.value));
        if is_alias { Ok(()) } else { self.resolve(key, Place::Group(group_keys)) }
    }

    fn resolve_item(&mut self, item: &mut SelectItem) -> Result<()> {
        if let SelectItem::UnnamedExpr(Expr::Identifier(name)) = item
            && self.aliases.contains_key(&name.value)
        {
            *item = SelectItem::ExprWithAlias { expr: Expr::Identifier(name.clone()), alias: name.clone() };
        }
        self.resolve(item, Place::Row)?;
        require_replaced_columns(item);
        if let SelectItem::ExprWithAlias { expr, alias } = item
            && !alias.value.starts_with('#')
        {
            let is_aggregate = self.aggregates.occur_in(expr)?;
            self.aliases.insert(alias.value.clone(), Alias { expr: expr.clone(), is_aggregate });
        }
        Ok(())
    }

    fn resolve(&mut self, node: &mut impl VisitMut, place: Place<'_>) -> Result<()> {
        if self.aliases.is_empty() && self.shared.is_empty() {
            return Ok(());
        }
        self.aggregates.walk(node, &mut |expr, in_aggregate| {
            let Expr::Identifier(name) = &*expr else { return Ok(()) };
            let Some(alias) = self.aliases.get(&name.value) else { return self.shared.mark(expr, self.copier) };
            let meaning = self.copier.copy(&alias.expr)?;
            *expr = match place {
                Place::Group(keys) if alias.is_aggregate && !in_aggregate && !keys.contains(expr) => meaning,
                _ => {
                    self.shared.mark(expr, self.copier)?;
                    call(self.choice, [take(expr), meaning])
                }
            };
            Ok(())
        })
    }
}
