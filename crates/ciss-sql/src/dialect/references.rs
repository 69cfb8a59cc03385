//! What a bare name means: a column, an alias from the select list, or the shared column of a join.
//!
//! Only the binder knows which columns there are, so such names become calls that [`super::planner`] settles.

use std::collections::HashMap;

use ciss_sql_generics::VisitMut;
use datafusion::sql::sqlparser::ast::{
    Expr, GroupByExpr, NamedWindowExpr, OrderBy, OrderByKind, Select, SelectItem, SelectItemQualifiedWildcardKind,
};

use super::markers::{COLUMN_OR, IN_PLACE_OF, INNERMOST, LEFTMOST};
use super::sharing::{Sharers, bracket_joins, order_tables};
use crate::Result;
use crate::syntax::tables::Tables;
use crate::syntax::tree::{Aggregates, Copier, call, number_of, take, text};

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
}

pub(crate) fn resolve(
    select: &mut Select,
    order: Option<&mut OrderBy>,
    aggregates: Aggregates<'_>,
    copier: &mut Copier,
) -> Result<()> {
    order_tables(select);
    let mut scope = Scope { aggregates, copier, aliases: HashMap::new(), shared: bracket_joins(select)? };
    for condition in Tables::of(&mut select.from).conditions {
        scope.resolve(condition, Place::Row)?;
    }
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
    let keys = if let GroupByExpr::Expressions(keys, _) = &select.group_by { &keys[..] } else { &[] };
    scope.resolve(&mut select.selection, Place::Row)?;
    for window in &mut select.named_window {
        if let NamedWindowExpr::WindowSpec(window) = &mut window.1 {
            scope.resolve(&mut window.partition_by, Place::Group(keys))?;
            scope.resolve(&mut window.order_by, Place::Group(keys))?;
        }
    }
    scope.resolve(&mut select.having, Place::Group(keys))?;
    scope.resolve(&mut select.qualify, Place::Group(keys))?;
    if let Some(OrderBy { kind: OrderByKind::Expressions(sorts), .. }) = order {
        for sort in sorts {
            // A name alone is a column of the result.
            if !matches!(&sort.expr, Expr::Identifier(name) if scope.aliases.contains_key(&name.value)) {
                scope.resolve(&mut sort.expr, Place::Group(keys))?;
            }
        }
    }
    Ok(())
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
    /// DataFusion reads ordinals only outside ROLLUP, CUBE and GROUPING SETS.
    fn resolve_ordinal(&mut self, key: &mut Expr, items: &[SelectItem]) -> Result<()> {
        let item = number_of(key).and_then(|digits| items.get(digits.parse::<usize>().ok()?.checked_sub(1)?));
        if let Some(SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }) = item {
            *key = self.copier.copy(expr)?;
        }
        Ok(())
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
            if let Some(tables) = self.shared.get(&name.value) {
                *expr = call(LEFTMOST, std::iter::once(take(expr)).chain(tables.iter().map(text)));
            } else if let Some(alias) = self.aliases.get(&name.value) {
                let meaning = self.copier.copy(&alias.expr)?;
                *expr = match place {
                    Place::Group(keys) if alias.is_aggregate && !in_aggregate && !keys.contains(expr) => meaning,
                    _ => call(COLUMN_OR, [take(expr), meaning]),
                };
            }
            Ok(())
        })
    }
}
