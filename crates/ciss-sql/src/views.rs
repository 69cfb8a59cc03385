//! Views, written out in the syntax tree as subqueries. So nothing later knows of them, and every limit counts them.

use std::ops::ControlFlow;
use std::sync::Arc;

use ciss_sql_generics::VisitMut;
use datafusion::sql::sqlparser::ast::{
    Expr, Ident, ObjectName, ObjectNamePart, Query, SelectItem, SetExpr, Statement, TableFactor, VisitorMut,
};

use crate::syntax::MAX_SQL_BYTES;
use crate::syntax::scopes::{OWN_SCHEMAS, TableName, WithScopes};
use crate::syntax::tables::plain_alias;
use crate::syntax::tree::{flow, take};
use crate::{Clauses, Form, Parsed, Result, SqlError, SqlSize};

/// A view that a statement names.
pub(crate) struct NamedView {
    pub name: String,
    pub sql: Arc<str>,
    pub parsed: Parsed,
}

impl Parsed {
    /// Refuses it as the query of a view, unless it is a plain one.
    pub fn check_as_view(&self) -> Result<()> {
        let fault = match () {
            () if self.form != Form::Rows => "be DESCRIBE or EXPLAIN",
            () if !self.slots.names().is_empty() => "have parameters",
            () if self.clauses != Clauses::default() => "set a tolerance, confidence or time limit; its queries do",
            () => return Ok(()),
        };
        Err(SqlError::Invalid(format!("a view cannot {fault}")))
    }
}

/// Writes out each mention of these views, but not the views within them. It says whether there was any.
///
/// `enclosed` gets the query of each that lies in a subquery, where a name that it lacks could bind to an outer row.
pub(crate) fn expand(parsed: &mut Parsed, views: &[NamedView], enclosed: &mut Vec<Arc<str>>) -> Result<bool> {
    let before = parsed.size.bytes;
    let size = &mut parsed.size;
    let mut expander = Expander { views, scopes: WithScopes::default(), size, depth: 0, enclosed };
    if let ControlFlow::Break(error) = parsed.statement.visit(&mut expander) {
        return Err(error);
    }
    parsed.may_use_history |= views.iter().any(|view| view.parsed.may_use_history);
    Ok(parsed.size.bytes > before)
}

struct Expander<'a> {
    views: &'a [NamedView],
    scopes: WithScopes,
    size: &'a mut SqlSize,
    /// How many queries lie around the place that is visited.
    depth: usize,
    enclosed: &'a mut Vec<Arc<str>>,
}

impl Expander<'_> {
    fn write_out(&mut self, table: &mut TableFactor) -> Result<()> {
        let TableFactor::Table { name, alias, args, .. } = table else { return Ok(()) };
        let named = self.scopes.stored(name).and_then(|name| self.views.iter().find(|view| view.name == name));
        let Some(view) = named else { return Ok(()) };
        if args.is_some() {
            return Err(SqlError::Invalid(format!("AT follows a stored table, and {:?} is a view", view.name)));
        }
        *self.size = *self.size + view.parsed.size;
        if self.size.bytes > MAX_SQL_BYTES {
            let reason = format!("the statement is longer than {MAX_SQL_BYTES} bytes with its views written out");
            return Err(SqlError::Limit(reason));
        }
        if self.depth > 1 && !self.enclosed.contains(&view.sql) {
            self.enclosed.push(view.sql.clone());
        }
        let Statement::Query(mut subquery) = view.parsed.statement.clone() else { return Ok(()) };
        let _ = subquery.visit(&mut Qualifier { outer: &self.scopes, own: WithScopes::default() });
        name_columns(&mut subquery.body);
        let own_name = || plain_alias(Ident::new(&view.name));
        let alias = Some(alias.take().unwrap_or_else(own_name));
        *table = TableFactor::Derived { lateral: false, subquery, alias, sample: None };
        Ok(())
    }
}

impl VisitorMut for Expander<'_> {
    type Break = SqlError;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<SqlError> {
        self.scopes.enter(query);
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<SqlError> {
        self.scopes.leave(query);
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn post_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<SqlError> {
        flow(self.write_out(table))
    }
}

/// Lets a query name a view's column as `"SUM(amount)"`, which is how its description spells it.
fn name_columns(body: &mut SetExpr) {
    match body {
        SetExpr::Select(select) => {
            for item in &mut select.projection {
                if let SelectItem::UnnamedExpr(expr) = item
                    && !matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_))
                {
                    let alias = Ident::with_quote('"', expr.to_string());
                    *item = SelectItem::ExprWithAlias { expr: take(expr), alias };
                }
            }
        }
        SetExpr::Query(query) => name_columns(&mut query.body),
        SetExpr::SetOperation { left, .. } => name_columns(left),
        _ => {}
    }
}

/// Keeps the WITH clauses around a view from hiding the tables that it names.
struct Qualifier<'a> {
    outer: &'a WithScopes,
    own: WithScopes,
}

impl VisitorMut for Qualifier<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        self.own.enter(query);
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        self.own.leave(query);
        ControlFlow::Continue(())
    }

    fn pre_visit_relation(&mut self, name: &mut ObjectName) -> ControlFlow<()> {
        if let Some(TableName::Bare(bare)) = TableName::of(name)
            && self.outer.hides(&bare)
            && !self.own.hides(&bare)
        {
            name.0.insert(0, ObjectNamePart::Identifier(Ident::new(OWN_SCHEMAS[0])));
        }
        ControlFlow::Continue(())
    }
}
