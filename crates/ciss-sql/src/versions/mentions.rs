//! Finds what each mention of a table asks of its history.

use std::collections::HashSet;
use std::ops::ControlFlow;

use ciss_sql_generics::VisitMut;
use datafusion::sql::sqlparser::ast::{
    Expr, Ident, ObjectName, Query, Select, SetExpr, Statement, TableFactor, VisitorMut,
};

use super::stars::{leave_out_version, write_out_stars};
use crate::syntax::at::{AtClause, VERSION_COLUMN};
use crate::syntax::scopes::WithScopes;
use crate::syntax::tables::{Tables, alias_of, plain_alias};
use crate::syntax::tree::flow;
use crate::{Result, SqlError};

/// One place where a statement reads a stored table.
#[derive(Debug)]
pub(crate) struct Mention {
    pub table: String,
    pub at: Option<AtClause>,
    pub shows_version: bool,
}

impl Mention {
    /// The name that the mention at this place has in the statement from now on.
    pub fn name_of(place: usize) -> String {
        format!("#mention {place}")
    }
}

/// Gives each mention of a stored table a name of its own. `has_own_column` knows those tables, and whether each has a
/// column called `_version`. `has_others` says that the statement also reads a file or a listing.
pub(crate) fn take_mentions(
    statement: &mut Statement,
    has_own_column: &dyn Fn(&str) -> Option<bool>,
    has_others: bool,
) -> Result<Vec<Mention>> {
    let mut finder =
        Finder { has_own_column, has_others, mentions: Vec::new(), scopes: Vec::new(), clauses: WithScopes::default() };
    statement.visit(&mut finder).break_value().map_or(Ok(finder.mentions), Err)
}

struct Finder<'a> {
    has_own_column: &'a dyn Fn(&str) -> Option<bool>,
    has_others: bool,
    mentions: Vec<Mention>,
    /// For each open query, what it asks for.
    scopes: Vec<Scope>,
    clauses: WithScopes,
}

#[derive(Default)]
struct Scope {
    /// Whether it names the column without a table.
    has_bare_name: bool,
    /// The tables that it or its subqueries name the column with.
    qualifiers: HashSet<String>,
}

impl VisitorMut for Finder<'_> {
    type Break = SqlError;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<SqlError> {
        self.scopes.push(Scope::default());
        self.clauses.enter(query);
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<SqlError> {
        match (self.scopes.last_mut(), &*expr) {
            (Some(scope), Expr::Identifier(name)) => scope.has_bare_name |= name.value == VERSION_COLUMN,
            (Some(scope), Expr::CompoundIdentifier(parts)) => {
                if let [.., table, name] = &parts[..]
                    && name.value == VERSION_COLUMN
                {
                    scope.qualifiers.insert(table.value.clone());
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<SqlError> {
        let scope = self.scopes.pop().unwrap_or_default();
        flow(self.body(&mut query.body, &scope))?;
        if let Some(outer) = self.scopes.last_mut() {
            outer.qualifiers.extend(scope.qualifiers);
        }
        self.clauses.leave(query);
        ControlFlow::Continue(())
    }
}

impl Finder<'_> {
    fn body(&mut self, body: &mut SetExpr, scope: &Scope) -> Result<()> {
        match body {
            SetExpr::Select(select) => self.select(select, scope),
            SetExpr::SetOperation { left, right, .. } => self.body(left, scope).and_then(|()| self.body(right, scope)),
            _ => Ok(()),
        }
    }

    /// The stored table that a factor names, and whether it has its own `_version`.
    fn stored(&self, factor: &TableFactor) -> Option<(String, bool)> {
        let TableFactor::Table { name, .. } = factor else { return None };
        let table = self.clauses.stored(name)?;
        (self.has_own_column)(&table).map(|has_own| (table, has_own))
    }

    fn select(&mut self, select: &mut Select, scope: &Scope) -> Result<()> {
        let tables = Tables::of(&mut select.from);
        let aliases: Vec<Ident> = tables.factors.iter().filter_map(|factor| alias_of(factor)).collect();
        let has_own = tables.factors.iter().any(|factor| self.stored(factor).is_some_and(|(_, has_own)| has_own));
        let mut showing = Vec::new();
        for factor in tables.factors {
            let stored = self.stored(factor);
            let Some(own_alias) = alias_of(factor) else { continue };
            let TableFactor::Table { name, alias, args, .. } = factor else { continue };
            let at = args.as_ref().and_then(|arguments| AtClause::of(&arguments.args));
            let Some((table, is_own)) = stored else {
                if at.is_none() {
                    continue;
                }
                if self.clauses.hides(&name.to_string()) {
                    return Err(SqlError::Invalid(format!("AT follows a stored table, and {name} is a WITH clause")));
                }
                if self.has_others {
                    return Err(SqlError::Invalid(format!("AT follows a stored table, and {name} is none")));
                }
                // The binder says that there is no such table.
                *args = None;
                continue;
            };
            if args.is_some() && at.is_none() {
                continue;
            }
            let alias = alias.get_or_insert(plain_alias(own_alias));
            let is_asked_for = scope.has_bare_name && !has_own || scope.qualifiers.contains(&alias.name.value);
            let shows_version = is_asked_for && !is_own && alias.columns.is_empty();
            if shows_version {
                showing.push(alias.name.clone());
            }
            *name = ObjectName::from(Ident::with_quote('"', Mention::name_of(self.mentions.len())));
            *args = None;
            self.mentions.push(Mention { table, at, shows_version });
        }
        let is_shared = showing.len() + usize::from(has_own) > 1;
        if is_shared && tables.has_natural {
            return Err(SqlError::Invalid("a NATURAL join cannot be used with _version; write USING (…)".into()));
        }
        if is_shared {
            write_out_stars(&mut select.projection, &aliases, tables.has_using)?;
        }
        for item in &mut select.projection {
            leave_out_version(item, &showing);
        }
        Ok(())
    }
}
