//! The size and depth past which a statement is refused, before anything recurses over it.

use std::collections::HashMap;
use std::ops::ControlFlow;

use ciss_sql_generics::VisitMut;
use datafusion::sql::sqlparser::ast::{
    Expr, GroupByExpr, ObjectName, OrderBy, OrderByKind, Query, Select, SetExpr, Statement, TableFactor, VisitorMut,
};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::balance::balance;
use super::{not_a_query, unsupported};
use crate::error::{MAX_DEPTH, too_deep};
use crate::syntax::grammar::is_word;
use crate::syntax::scopes::{TableName, WithScopes};
use crate::syntax::tree::{flow, name_of};
use crate::{Result, SqlError};

/// The deepest nesting of steps that work through an operand twice, each of which doubles the time.
const MAX_DOUBLINGS: usize = 12;
/// Planning takes time in the square of these.
const MAX_OPERATORS: usize = 20_000;
const MAX_COLUMNS: usize = 4096;
/// WITH clauses that each use the last twice would otherwise double the plan at every step.
const MAX_TABLES: usize = 1000;
/// A plan is dropped on its owner's stack, which may be small.
const MAX_LEVELS: usize = 1000;
const MAX_GROUPING_SETS: usize = 4096;
/// A small statement has no more operators and calls, tables and subqueries, and doublings than these.
const SMALL_STEPS: usize = 1000;
const SMALL_TABLES: usize = 32;
const SMALL_DOUBLINGS: usize = 5;

fn check_doublings(doublings: usize) -> Result<()> {
    at_most(doublings, MAX_DOUBLINGS, "comparisons, subqueries or calls such as coalesce nested in one another")
}

fn at_most(count: usize, limit: usize, what: &str) -> Result<()> {
    if count > limit { Err(SqlError::Limit(format!("the statement has more than {limit} {what}"))) } else { Ok(()) }
}

/// The parser backtracks within brackets, CASE and NOT, so they are checked first. It reads `position(…)` twice.
pub(super) fn check_brackets(tokens: &[TokenWithSpan]) -> Result<()> {
    // For each open bracket, how many of those up to it are read twice.
    let mut doublings: Vec<usize> = Vec::new();
    let mut cases = 0usize;
    let mut negations = 0;
    for (at, token) in tokens.iter().enumerate() {
        match token.token {
            Token::LParen | Token::LBracket | Token::LBrace => {
                let here =
                    doublings.last().unwrap_or(&0) + usize::from(is_word(tokens, at.wrapping_sub(1), "position"));
                check_doublings(here)?;
                doublings.push(here);
            }
            Token::RParen | Token::RBracket | Token::RBrace => _ = doublings.pop(),
            _ if is_word(tokens, at, "case") => cases += 1,
            _ if is_word(tokens, at, "end") => cases = cases.saturating_sub(1),
            _ => {}
        }
        negations = if is_word(tokens, at, "not") { negations + 1 } else { 0 };
        if doublings.len() + cases + negations > MAX_DEPTH {
            return Err(too_deep());
        }
    }
    Ok(())
}

/// What a statement is made of.
#[derive(Debug, Clone)]
pub(crate) struct Outline {
    /// The names after FROM and JOIN that no WITH clause gives.
    pub table_names: Vec<TableName>,
    /// Whether it is so small that binding and lowering it are sure to be quick.
    pub is_small: bool,
}

/// Also refuses what would write or be passed over, and balances long chains of AND and OR.
pub(super) fn check_tree(statement: &mut Statement) -> Result<Outline> {
    let mut extent = Extent::default();
    if let ControlFlow::Break(error) = statement.visit(&mut extent) {
        return Err(error);
    }
    let is_small = extent.steps <= SMALL_STEPS
        && extent.tables + extent.queries <= SMALL_TABLES
        && extent.most_doublings <= SMALL_DOUBLINGS
        && !extent.has_grouping_sets;
    Ok(Outline { table_names: extent.table_names, is_small })
}

#[derive(Default)]
struct Extent {
    depth: usize,
    doublings: usize,
    most_doublings: usize,
    operators: usize,
    /// The expressions other than constants.
    steps: usize,
    queries: usize,
    has_grouping_sets: bool,
    table_names: Vec<TableName>,
    scopes: WithScopes,
    /// The tables named so far, with WITH clauses written out.
    tables: usize,
    open_queries: Vec<OpenQuery>,
    /// The name of each WITH clause, by the address of its query, and then its size.
    clause_names: HashMap<*const Query, String>,
    clause_sizes: HashMap<String, ClauseSize>,
}

struct OpenQuery {
    tables_before: usize,
    /// How deep the queries in it go, with WITH clauses written out.
    levels_below: usize,
}

#[derive(Clone, Copy)]
struct ClauseSize {
    tables: usize,
    levels: usize,
}

impl Extent {
    fn add_levels(&mut self, levels: usize) -> Result<()> {
        if let Some(query) = self.open_queries.last_mut() {
            query.levels_below = query.levels_below.max(levels);
        }
        at_most(levels, MAX_LEVELS, "queries inside one another, with its WITH clauses written out")
    }

    fn deepen(&mut self, by: usize) -> Result<()> {
        self.depth += by;
        if self.depth > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
    }
}

impl VisitorMut for Extent {
    type Break = SqlError;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<SqlError> {
        if matches!(*query.body, SetExpr::Insert(_) | SetExpr::Update(_) | SetExpr::Delete(_) | SetExpr::Merge(_)) {
            return ControlFlow::Break(not_a_query());
        }
        for clause in query.with.iter().flat_map(|with| &with.cte_tables) {
            self.clause_names.insert(&raw const *clause.query, clause.alias.name.value.to_lowercase());
        }
        self.scopes.enter(query);
        self.open_queries.push(OpenQuery { tables_before: self.tables, levels_below: 0 });
        self.queries += 1;
        flow(unsupported::check_query(query))?;
        flow(self.deepen(set_depth(query)))
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<SqlError> {
        self.scopes.leave(query);
        self.depth -= set_depth(query);
        let Some(OpenQuery { tables_before, levels_below }) = self.open_queries.pop() else { return flow(Ok(())) };
        let levels = levels_below + 1;
        if let Some(name) = self.clause_names.remove(&&raw const *query) {
            self.clause_sizes.insert(name, ClauseSize { tables: (self.tables - tables_before).max(1), levels });
            self.tables = tables_before;
        }
        flow(self.add_levels(levels))
    }

    fn pre_visit_relation(&mut self, name: &mut ObjectName) -> ControlFlow<SqlError> {
        match TableName::of(name) {
            Some(TableName::Bare(name)) if self.scopes.defines(&name) => {
                let size = self.clause_sizes.get(&name).copied().unwrap_or(ClauseSize { tables: 1, levels: 1 });
                self.tables += size.tables;
                flow(self.add_levels(size.levels))?;
            }
            name => {
                self.tables += 1;
                self.table_names.extend(name.filter(|name| !self.table_names.contains(name)));
            }
        }
        flow(at_most(self.tables, MAX_TABLES, "tables, with its WITH clauses written out"))
    }

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<SqlError> {
        flow(unsupported::check_table(table))
    }

    fn pre_visit_order_by(&mut self, order: &mut OrderBy) -> ControlFlow<SqlError> {
        let keys = if let OrderByKind::Expressions(keys) = &order.kind { &keys[..] } else { &[] };
        flow(keys.iter().try_for_each(unsupported::check_sort))
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<SqlError> {
        if select.into.is_some() {
            return ControlFlow::Break(not_a_query());
        }
        flow(unsupported::check_select(select))?;
        let keys = if let GroupByExpr::Expressions(keys, _) = &select.group_by { &keys[..] } else { &[] };
        flow(at_most(select.projection.len().max(keys.len()), MAX_COLUMNS, "columns in a list"))?;
        let sets = keys.iter().map(grouping_sets).fold(1, usize::saturating_mul);
        self.has_grouping_sets |= sets > 1;
        flow(at_most(sets, MAX_GROUPING_SETS, "grouping sets, with its ROLLUPs and CUBEs written out"))?;
        flow(self.deepen(join_depth(select)))
    }

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<SqlError> {
        self.depth -= join_depth(select);
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<SqlError> {
        balance(expr);
        if let Expr::Function(function) = expr {
            flow(unsupported::check_function(function))?;
        }
        self.steps += usize::from(!is_constant(expr));
        self.doublings += usize::from(doubles(expr));
        self.most_doublings = self.most_doublings.max(self.doublings);
        self.operators += usize::from(matches!(expr, Expr::BinaryOp { .. }));
        flow(at_most(self.operators, MAX_OPERATORS, "operators; write a long chain of ORs as IN (…)"))?;
        flow(check_doublings(self.doublings).and_then(|()| self.deepen(1)))
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<SqlError> {
        self.doublings -= usize::from(doubles(expr));
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}

fn is_constant(expr: &Expr) -> bool {
    match expr {
        Expr::UnaryOp { expr, .. } => matches!(**expr, Expr::Value(_)),
        _ => matches!(expr, Expr::Value(_) | Expr::TypedString(_)),
    }
}

fn grouping_sets(key: &Expr) -> usize {
    match key {
        Expr::Cube(parts) => 2usize.saturating_pow(parts.len().try_into().unwrap_or(u32::MAX)),
        Expr::Rollup(parts) => parts.len() + 1,
        Expr::GroupingSets(sets) => sets.len(),
        _ => 1,
    }
}

fn doubles(expr: &Expr) -> bool {
    match expr {
        Expr::Between { .. } | Expr::InList { .. } | Expr::IsNull(_) | Expr::IsNotNull(_) => true,
        Expr::Subquery(_) | Expr::InSubquery { .. } | Expr::Exists { .. } => true,
        Expr::Function(function) => name_of(function).is_some_and(|name| {
            ["coalesce", "ifnull", "nvl", "nvl2", "nullif"].iter().any(|known| known.eq_ignore_ascii_case(name))
        }),
        _ => false,
    }
}

fn set_depth(query: &Query) -> usize {
    let mut deepest = 0;
    let mut pending = vec![(&*query.body, 1)];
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
