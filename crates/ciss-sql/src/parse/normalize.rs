//! Rewrites a syntax tree so that names match in any letter case and its depth is bounded.

use std::collections::HashMap;
use std::ops::ControlFlow;

use ciss_sql_generics::VisitMut;
use datafusion::sql::sqlparser::ast::{
    BinaryOperator,
    Expr,
    Ident,
    Query,
    Select,
    SelectItem,
    SetExpr,
    Statement,
    Value,
    VisitorMut, // Walk with ciss_sql_generics::VisitMut: sqlparser's own walks cost a minute of compiling for each visitor.
};

use super::{MAX_DEPTH, not_a_query, too_deep};
use crate::dialect::respell;
use crate::{Result, SqlError};

/// How the user wrote each alias and each result column, by the name that it has in the plan.
pub(crate) type Names = HashMap<String, String>;

pub(super) fn normalize(statement: &mut Statement) -> Result<Names> {
    // Nothing may recurse freely over the tree until its depth is known.
    statement.visit(&mut Depth(0)).break_value().map_or(Ok(()), Err)?;
    let mut spelling = Spelling(Names::new());
    if let Statement::Query(query) = statement {
        name_results(&mut query.body, &mut spelling.0);
    }
    statement.visit(&mut spelling).break_value().map_or(Ok(spelling.0), Err)
}

/// Tags the result columns that have no name of their own, or the same as another, which DataFusion refuses.
fn name_results(body: &mut SetExpr, names: &mut Names) {
    let select = match body {
        SetExpr::Select(select) => select,
        SetExpr::Query(query) => return name_results(&mut query.body, names),
        SetExpr::SetOperation { left, .. } => return name_results(left, names),
        _ => return,
    };
    let is_wildcard = |item: &SelectItem| matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..));
    let beside_wildcard = select.projection.iter().any(is_wildcard);
    let mut taken = std::collections::HashSet::new();
    for (position, item) in select.projection.iter_mut().enumerate() {
        let (expr, name, free) = match item {
            SelectItem::ExprWithAlias { expr, alias } => (expr, alias.value.clone(), true),
            SelectItem::UnnamedExpr(expr) => {
                let column = match &*expr {
                    Expr::Identifier(name) => Some(name.value.clone()),
                    Expr::CompoundIdentifier(parts) => parts.last().map(|name| name.value.clone()),
                    _ => None,
                };
                let free = column.is_some() && !beside_wildcard;
                let name = column.unwrap_or_else(|| expr.to_string());
                (expr, name, free)
            }
            _ => continue,
        };
        if !(free && taken.insert(name.to_lowercase())) {
            let tag = format!("#{position}");
            names.insert(tag.clone(), name);
            *item = SelectItem::ExprWithAlias {
                expr: std::mem::replace(expr, Expr::value(Value::Null)),
                alias: Ident::new(tag),
            };
        }
    }
}

struct Depth(usize);

impl Depth {
    fn deepen(&mut self, by: usize) -> ControlFlow<SqlError> {
        self.0 += by;
        if self.0 > MAX_DEPTH { ControlFlow::Break(too_deep()) } else { ControlFlow::Continue(()) }
    }

    fn rise(&mut self, by: usize) -> ControlFlow<SqlError> {
        self.0 -= by;
        ControlFlow::Continue(())
    }
}

fn set_depth(query: &Query) -> usize {
    let (mut deepest, mut pending) = (0, vec![(&*query.body, 1)]);
    while let Some((body, depth)) = pending.pop() {
        deepest = deepest.max(depth);
        if let SetExpr::SetOperation { left, right, .. } = body {
            pending.extend([(&**left, depth + 1), (&**right, depth + 1)]);
        }
    }
    deepest + query.with.as_ref().map_or(0, |with| with.cte_tables.len())
}

fn join_depth(select: &Select) -> usize {
    select.from.iter().map(|table| 1 + table.joins.len()).sum::<usize>().saturating_sub(1)
}

impl VisitorMut for Depth {
    type Break = SqlError;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<SqlError> {
        if matches!(*query.body, SetExpr::Insert(_) | SetExpr::Update(_) | SetExpr::Delete(_) | SetExpr::Merge(_)) {
            return ControlFlow::Break(not_a_query());
        }
        self.deepen(set_depth(query))
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<SqlError> {
        self.rise(set_depth(query))
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<SqlError> {
        if select.into.is_some() { ControlFlow::Break(not_a_query()) } else { self.deepen(join_depth(select)) }
    }

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<SqlError> {
        self.rise(join_depth(select))
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<SqlError> {
        balance(expr);
        self.deepen(1)
    }

    fn post_visit_expr(&mut self, _: &mut Expr) -> ControlFlow<SqlError> {
        self.rise(1)
    }
}

/// Turns a long chain of ANDs or of ORs, as programs write them, into a balanced tree in the same order.
fn balance(expr: &mut Expr) {
    const LONG: usize = 24;
    let Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } = &*expr else { return };
    let op = op.clone();
    let links = std::iter::successors(Some(&*expr), |link| match link {
        Expr::BinaryOp { left, op: inner, .. } if *inner == op => Some(&**left),
        _ => None,
    });
    if links.take(LONG).count() < LONG {
        return;
    }
    let (mut rest, mut operands) = (std::mem::replace(expr, Expr::value(Value::Null)), Vec::new());
    loop {
        match rest {
            Expr::BinaryOp { left, op: inner, right } if inner == op => {
                operands.push(*right);
                rest = *left;
            }
            first => break operands.push(first),
        }
    }
    operands.reverse();
    while operands.len() > 1 {
        let mut pending = std::mem::take(&mut operands).into_iter();
        while let Some(left) = pending.next() {
            operands.push(match pending.next() {
                Some(right) => Expr::BinaryOp { left: Box::new(left), op: op.clone(), right: Box::new(right) },
                None => left,
            });
        }
    }
    operands.into_iter().for_each(|whole| *expr = whole);
}

struct Spelling(Names);

impl VisitorMut for Spelling {
    type Break = SqlError;

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<SqlError> {
        for item in &select.projection {
            if let SelectItem::ExprWithAlias { alias, .. } = item {
                self.0.entry(alias.value.to_lowercase()).or_insert_with(|| alias.value.clone());
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<SqlError> {
        respell(expr).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }

    fn pre_visit_ident(&mut self, ident: &mut Ident) -> ControlFlow<SqlError> {
        ident.value = ident.value.to_lowercase();
        ControlFlow::Continue(())
    }
}
