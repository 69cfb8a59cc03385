//! The keys of ORDER BY that stand for items of the select list.

use datafusion::sql::sqlparser::ast::{Distinct, Expr, Ident, OrderBy, OrderByKind, Select, SelectItem};

/// Spells each key of ORDER BY that is in the select list so that DataFusion finds it there.
pub(super) fn order_by_selected(select: &Select, order: &mut OrderBy) {
    let OrderByKind::Expressions(sorts) = &mut order.kind else { return };
    for sort in sorts {
        let selected = match &sort.expr {
            Expr::Identifier(name) => qualified_item(&select.projection, name),
            Expr::Value(_) => None,
            key if select.distinct == Some(Distinct::Distinct) => alias_for(&select.projection, key),
            _ => None,
        };
        if let Some(selected) = selected {
            sort.expr = selected;
        }
    }
}

/// The item `table.name`, if no other item is a column of that name.
fn qualified_item(items: &[SelectItem], name: &Ident) -> Option<Expr> {
    let has_name = |expr: &Expr| match expr {
        Expr::Identifier(own) => own.value == name.value,
        Expr::CompoundIdentifier(parts) => parts.last().is_some_and(|own| own.value == name.value),
        _ => false,
    };
    let mut named = items.iter().filter(|item| match item {
        SelectItem::UnnamedExpr(expr) => has_name(expr),
        SelectItem::ExprWithAlias { expr, alias } => alias.value.starts_with('#') && has_name(expr),
        _ => false,
    });
    match (named.next()?, named.next()) {
        (SelectItem::UnnamedExpr(column @ Expr::CompoundIdentifier(_)), None) => Some(column.clone()),
        _ => None,
    }
}

fn alias_for(items: &[SelectItem], value: &Expr) -> Option<Expr> {
    items.iter().find_map(|item| match item {
        SelectItem::ExprWithAlias { expr, alias } if expr == value => Some(Expr::Identifier(alias.clone())),
        _ => None,
    })
}
