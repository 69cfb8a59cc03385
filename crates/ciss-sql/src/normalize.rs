//! Rewrites a syntax tree so that names match in any letter case, and DataFusion reads it as DuckDB would.

use std::collections::HashMap;
use std::ops::ControlFlow;

use ciss_sql_generics::VisitMut;
use datafusion::sql::sqlparser::ast::{
    Distinct, Expr, Ident, OrderBy, OrderByKind, Query, Select, SelectItem, SetExpr, Statement, TableFactor, VisitorMut,
};

use crate::dialect::{TableOrder, keep_names_inside, resolve, respell, respell_query, respell_select};
use crate::parameters::Filler;
use crate::syntax::at::as_written;
use crate::syntax::tables::plain_alias;
use crate::syntax::tree::{Aggregates, Copier, flow, take};
use crate::{Result, SqlError};

/// How the user wrote each alias and each result column, by the name that it has in the plan.
pub(crate) type Spellings = HashMap<String, String>;

pub(crate) fn normalize(
    statement: &mut Statement,
    aggregates: Aggregates<'_>,
    copier: Copier,
    filler: Filler<'_>,
) -> Result<Spellings> {
    let mut normalizer = Normalizer {
        names: Spellings::new(),
        aggregates,
        copier,
        filler,
        queries: 0,
        open_expressions: 0,
        has_lateral: false,
        table_order: TableOrder::default(),
    };
    statement.visit(&mut normalizer).break_value().map_or(Ok(normalizer.names), Err)
}

/// Tags the result columns that have no name of their own, or the same as another, which DataFusion refuses.
fn name_results(body: &mut SetExpr, order: Option<&mut OrderBy>, names: &mut Spellings, outermost: bool) {
    let select = match body {
        SetExpr::Select(select) => select,
        SetExpr::Query(query) => return name_results(&mut query.body, query.order_by.as_mut(), names, outermost),
        // Its ORDER BY takes the first column of a name, alias or not.
        SetExpr::SetOperation { left, .. } => return name_results(left, None, names, outermost),
        _ => return,
    };
    let is_wildcard = |item: &SelectItem| matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..));
    let beside_wildcard = outermost && select.projection.iter().any(is_wildcard);
    let mut result_keys = keys_of_result(&mut select.distinct, order);
    let mut taken = std::collections::HashSet::new();
    for item in &mut select.projection {
        let is_alias = matches!(item, SelectItem::ExprWithAlias { .. });
        let (expr, name, free) = match item {
            SelectItem::ExprWithAlias { expr, alias } => (expr, alias.value.clone(), true),
            SelectItem::UnnamedExpr(expr) => {
                let column = match &*expr {
                    Expr::Identifier(name) => Some(name.value.clone()),
                    Expr::CompoundIdentifier(parts) => parts.last().map(|name| name.value.clone()),
                    _ => None,
                };
                let free = column.is_some() && !beside_wildcard;
                let name = column.unwrap_or_else(|| as_written(expr.to_string()));
                (expr, name, free)
            }
            _ => continue,
        };
        if !(free && taken.insert(name.to_lowercase())) {
            let tag = format!("#{}", names.len());
            if is_alias {
                follow_alias(&mut result_keys, &name, &tag);
            }
            names.insert(tag.clone(), name);
            *item = SelectItem::ExprWithAlias { expr: take(expr), alias: Ident::new(tag) };
        }
    }
}

/// The keys of DISTINCT ON and ORDER BY, in which an alias comes before a column of its name.
fn keys_of_result<'a>(distinct: &'a mut Option<Distinct>, order: Option<&'a mut OrderBy>) -> Vec<&'a mut Expr> {
    let mut keys = Vec::new();
    if let Some(Distinct::On(own)) = distinct {
        keys.extend(own);
    }
    if let Some(OrderBy { kind: OrderByKind::Expressions(sorts), .. }) = order {
        keys.extend(sorts.iter_mut().map(|sort| &mut sort.expr));
    }
    keys
}

/// Has keys name an alias by the tag that it has become.
fn follow_alias(keys: &mut [&mut Expr], alias: &str, tag: &str) {
    for key in keys {
        if matches!(key, Expr::Identifier(name) if name.value.to_lowercase() == alias.to_lowercase()) {
            **key = Expr::Identifier(Ident::new(tag));
        }
    }
}

struct Normalizer<'a> {
    names: Spellings,
    aggregates: Aggregates<'a>,
    copier: Copier,
    filler: Filler<'a>,
    /// How many have been entered.
    queries: usize,
    /// How many expressions lie around the place that is visited.
    open_expressions: usize,
    /// Whether a LATERAL subquery has been entered, after which any query may be inside one.
    has_lateral: bool,
    table_order: TableOrder,
}

impl Normalizer<'_> {
    /// Resolves the names in each SELECT of a body, except those in brackets, which are queries of their own.
    fn resolve(&mut self, body: &mut SetExpr, mut order: Option<&mut OrderBy>) -> Result<()> {
        match body {
            SetExpr::Select(select) => {
                self.table_order.mark(select);
                resolve(select, order.as_deref_mut(), self.aggregates, &mut self.copier)?;
                let may_have_outer_query = self.open_expressions > 0 || self.has_lateral;
                if may_have_outer_query { keep_names_inside(select, order, self.aggregates) } else { Ok(()) }
            }
            SetExpr::SetOperation { left, right, .. } => {
                self.resolve(left, None).and_then(|()| self.resolve(right, None))
            }
            _ => Ok(()),
        }
    }
}

impl VisitorMut for Normalizer<'_> {
    type Break = SqlError;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<SqlError> {
        name_results(&mut query.body, query.order_by.as_mut(), &mut self.names, self.queries == 0);
        self.queries += 1;
        flow(Filler::check_order(query))
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<SqlError> {
        respell_query(query);
        flow(self.resolve(&mut query.body, query.order_by.as_mut()))
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<SqlError> {
        for item in &select.projection {
            if let SelectItem::ExprWithAlias { alias, .. } = item {
                self.names.entry(alias.value.to_lowercase()).or_insert_with(|| alias.value.clone());
            }
        }
        flow(Filler::check_groups(select))
    }

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<SqlError> {
        flow(respell_select(select, self.aggregates))
    }

    /// With a name for every subquery, a column without a table is always an alias.
    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<SqlError> {
        self.filler.fill_table(table);
        self.has_lateral |= matches!(table, TableFactor::Derived { lateral: true, .. });
        if let TableFactor::Derived { alias: alias @ None, .. } = table {
            let name = Ident::new(format!("subquery {}", self.queries));
            *alias = Some(plain_alias(name));
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<SqlError> {
        self.open_expressions += 1;
        flow(self.filler.fill(expr))
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<SqlError> {
        self.open_expressions -= 1;
        flow(respell(expr, self.aggregates, &mut self.copier))
    }

    fn pre_visit_ident(&mut self, ident: &mut Ident) -> ControlFlow<SqlError> {
        ident.value = ident.value.to_lowercase();
        ControlFlow::Continue(())
    }
}
