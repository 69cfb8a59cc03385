//! What the bare name of a shared column means, in its own query and in that one's subqueries.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use ciss_sql_generics::VisitMut;
use datafusion::common::{Column, DFSchema};
use datafusion::logical_expr::Expr as Bound;
use datafusion::sql::sqlparser::ast::{Expr, Ident, Query, Select, TableFactor, VisitorMut};

use super::brackets::names_of;
use super::joins::{MERGED, is_merged, table_of};
use crate::dialect::markers::{LEFTMOST, SHARED_OUTSIDE};
use crate::syntax::tree::{Copier, call, flow, take, text};
use crate::{Result, SqlError};

/// The tables of the joins that share columns, in one SELECT.
#[derive(Default)]
pub(crate) struct Sharers {
    /// By each name after USING. A name that two unrelated joins share has no meaning, and no tables.
    named: BTreeMap<String, Vec<String>>,
    /// Those of a NATURAL join, which may share any name.
    natural: Vec<String>,
}

impl Sharers {
    pub fn is_empty(&self) -> bool {
        self.named.is_empty() && self.natural.is_empty()
    }

    pub(super) fn add_named(&mut self, column: String, tables: &[String]) {
        let is_rival = |earlier: &Vec<String>| earlier.iter().any(|table| !tables.contains(table));
        let has_rival = self.named.get(&column).is_some_and(is_rival);
        self.named.insert(column, if has_rival { Vec::new() } else { tables.to_vec() });
    }

    pub(super) fn add_natural(&mut self, tables: Vec<String>) {
        self.natural = tables;
    }

    fn tables_with(&self, column: &Ident) -> &[String] {
        self.named.get(&column.value).unwrap_or(&self.natural)
    }

    /// Marks a bare name of the query itself, if it may be shared.
    pub fn mark(&self, expr: &mut Expr, copier: &mut Copier) -> Result<()> {
        let Expr::Identifier(name) = expr else { return Ok(()) };
        let tables = self.tables_with(name);
        if !tables.is_empty() {
            *expr = copier.copy(&call(LEFTMOST, std::iter::once(take(expr)).chain(tables.iter().map(text))))?;
        }
        Ok(())
    }

    /// The same for the names in its subqueries, for which DataFusion would pass over all the copies.
    pub fn mark_in_subqueries(&self, node: &mut impl VisitMut, copier: &mut Copier) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let mut inner = InnerNames { sharers: self, copier, queries: 0, tables: Vec::new(), blind_tables: 0 };
        node.visit(&mut inner).break_value().map_or(Ok(()), Err)
    }
}

struct InnerNames<'a> {
    sharers: &'a Sharers,
    copier: &'a mut Copier,
    /// How many subqueries are open, and the tables of each open SELECT in them.
    queries: usize,
    tables: Vec<Vec<String>>,
    /// How many open tables cannot see the shared columns.
    blind_tables: usize,
}

impl InnerNames<'_> {
    fn is_blind(&self, table: &TableFactor) -> bool {
        matches!(table, TableFactor::Table { .. })
            || self.queries == 0 && matches!(table, TableFactor::Derived { lateral: false, .. })
    }

    fn mark(&mut self, expr: &mut Expr) -> Result<()> {
        let Expr::Identifier(name) = &*expr else { return Ok(()) };
        let tables = self.sharers.tables_with(name);
        if tables.is_empty() {
            return Ok(());
        }
        let holders = tables.iter().flat_map(|table| [format!("{MERGED}{table}"), table.clone()]);
        let copies = holders.map(|table| Expr::CompoundIdentifier(vec![Ident::new(table), name.clone()]));
        let nearer_tables = self.tables.iter().flatten().map(text);
        *expr =
            self.copier.copy(&call(SHARED_OUTSIDE, [expr.clone()].into_iter().chain(copies).chain(nearer_tables)))?;
        Ok(())
    }
}

impl VisitorMut for InnerNames<'_> {
    type Break = SqlError;

    fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<SqlError> {
        self.queries += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<SqlError> {
        self.queries -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<SqlError> {
        let chains = if self.queries > 0 { &select.from[..] } else { &[] };
        self.tables.push(chains.iter().flat_map(names_of).collect());
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, _: &mut Select) -> ControlFlow<SqlError> {
        self.tables.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<SqlError> {
        self.blind_tables += usize::from(self.is_blind(table));
        ControlFlow::Continue(())
    }

    fn post_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<SqlError> {
        self.blind_tables -= usize::from(self.is_blind(table));
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<SqlError> {
        flow(if self.queries > 0 && self.blind_tables == 0 { self.mark(expr) } else { Ok(()) })
    }
}

fn texts(operands: &[Bound]) -> impl Iterator<Item = &str> {
    operands.iter().filter_map(|operand| operand.as_literal()?.try_as_str()?)
}

/// The value of [`LEFTMOST`]. For ORDER BY the schema begins with the select list, so its own order is no guide.
pub(crate) fn leftmost(column: &Column, tables: &[Bound], schema: &DFSchema) -> Column {
    let copies = schema.columns_with_unqualified_name(&column.name).into_iter();
    let ranked = copies.filter_map(|copy| {
        let place = texts(tables).position(|table| table == table_of(&copy))?;
        Some(((!is_merged(&copy), place), copy))
    });
    ranked.min().map_or_else(|| column.clone(), |(_, copy)| copy)
}

/// The value of [`SHARED_OUTSIDE`].
pub(crate) fn shared_outside<'a>(name: &'a Bound, others: &'a [Bound], schema: &DFSchema) -> &'a Bound {
    let is_nearer = match name {
        Bound::Column(column) => schema.has_column_with_unqualified_name(&column.name),
        Bound::OuterReferenceColumn(_, column) => texts(others).any(|table| table == table_of(column)),
        _ => true,
    };
    let copy = others.iter().find(|copy| matches!(copy, Bound::OuterReferenceColumn(..)));
    copy.filter(|_| !is_nearer).unwrap_or(name)
}
