//! Building, walking and copying syntax trees.

use std::ops::ControlFlow;

use ciss_sql_generics::VisitMut;
use datafusion::sql::sqlparser::ast::{
    CastKind, DataType, ExactNumberInfo, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentList,
    FunctionArguments, Ident, ObjectName, Query, Value, VisitorMut,
};

use crate::error::{MAX_DEPTH, too_deep};
use crate::{Result, SqlError};

pub(crate) fn as_double(expr: Expr) -> Expr {
    let data_type = DataType::Double(ExactNumberInfo::None);
    Expr::Cast { kind: CastKind::Cast, expr: Box::new(expr), data_type, format: None }
}

/// Moves an expression out of its place.
pub(crate) fn take(expr: &mut Expr) -> Expr {
    std::mem::replace(expr, Expr::value(Value::Null))
}

pub(crate) fn text(value: impl Into<String>) -> Expr {
    Expr::value(Value::SingleQuotedString(value.into()))
}

pub(crate) fn number(value: i64) -> Expr {
    Expr::value(Value::Number(value.to_string(), false))
}

/// The text of a string literal.
pub(crate) fn text_of(expr: &Expr) -> Option<&str> {
    let Expr::Value(literal) = expr else { return None };
    if let Value::SingleQuotedString(text) = &literal.value { Some(text) } else { None }
}

/// The digits of a numeric literal.
pub(crate) fn number_of(expr: &Expr) -> Option<&str> {
    let Expr::Value(literal) = expr else { return None };
    if let Value::Number(digits, _) = &literal.value { Some(digits) } else { None }
}

pub(crate) fn argument(expr: Expr) -> FunctionArg {
    FunctionArg::Unnamed(FunctionArgExpr::Expr(expr))
}

pub(crate) fn call(name: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    let args = arguments.into_iter().map(argument).collect();
    Expr::Function(Function {
        name: ObjectName::from(Ident::new(name)),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList { duplicate_treatment: None, args, clauses: Vec::new() }),
        within_group: Vec::new(),
        filter: None,
        null_treatment: None,
        over: None,
    })
}

/// The name of a function, unless it is qualified.
pub(crate) fn name_of(function: &Function) -> Option<&str> {
    let [name] = &function.name.0[..] else { return None };
    Some(&name.as_ident()?.value)
}

/// Tells the names of aggregate and window functions.
#[derive(Clone, Copy)]
pub(crate) struct Aggregates<'a>(pub &'a dyn Fn(&str) -> bool);

impl Aggregates<'_> {
    /// For walks that do not care.
    pub const NONE: Aggregates<'static> = Aggregates(&|_| false);

    pub fn is_call(self, expr: &Expr) -> bool {
        matches!(expr, Expr::Function(function) if function.over.is_none() && name_of(function).is_some_and(self.0))
    }

    /// Visits expressions from the leaves up, telling whether each is inside an aggregate. Subqueries are left out.
    pub fn walk(self, node: &mut impl VisitMut, visit: &mut dyn FnMut(&mut Expr, bool) -> Result<()>) -> Result<()> {
        let mut walk = Walk { aggregates: self, visit, subqueries: 0, calls: 0 };
        node.visit(&mut walk).break_value().map_or(Ok(()), Err)
    }

    /// Whether any expression outside subqueries is as wanted.
    pub fn any(self, node: &mut impl VisitMut, wanted: impl Fn(&Expr) -> bool) -> Result<bool> {
        let mut found = false;
        self.walk(node, &mut |expr, _| {
            found |= wanted(expr);
            Ok(())
        })?;
        Ok(found)
    }

    pub fn occur_in(self, node: &mut impl VisitMut) -> Result<bool> {
        self.any(node, |expr| self.is_call(expr))
    }
}

struct Walk<'a> {
    aggregates: Aggregates<'a>,
    visit: &'a mut dyn FnMut(&mut Expr, bool) -> Result<()>,
    subqueries: usize,
    calls: usize,
}

impl VisitorMut for Walk<'_> {
    type Break = SqlError;

    fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<SqlError> {
        self.subqueries += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<SqlError> {
        self.subqueries -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<SqlError> {
        self.calls += usize::from(self.aggregates.is_call(expr));
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<SqlError> {
        self.calls -= usize::from(self.aggregates.is_call(expr));
        flow(if self.subqueries == 0 { (self.visit)(expr, self.calls > 0) } else { Ok(()) })
    }
}

pub(crate) fn flow(outcome: Result<()>) -> ControlFlow<SqlError> {
    outcome.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

/// Copies expressions within a budget, since aliases or calls that each use the last one twice double at every step.
pub(crate) struct Copier {
    nodes_left: usize,
    depth: usize,
}

impl Copier {
    pub fn for_length(bytes: usize) -> Self {
        Self { nodes_left: 20_000 + bytes, depth: 0 }
    }

    pub fn copy(&mut self, expr: &Expr) -> Result<Expr> {
        let mut copy = expr.clone();
        copy.visit(self).break_value().map_or(Ok(copy), Err)
    }
}

impl VisitorMut for Copier {
    type Break = SqlError;

    fn pre_visit_expr(&mut self, _: &mut Expr) -> ControlFlow<SqlError> {
        self.depth += 1;
        self.nodes_left = self.nodes_left.saturating_sub(1);
        match self.nodes_left {
            0 => ControlFlow::Break(SqlError::Limit(
                "the statement is too large with its aliases and calls written out".into(),
            )),
            _ if self.depth > 2 * MAX_DEPTH => ControlFlow::Break(too_deep()),
            _ => ControlFlow::Continue(()),
        }
    }

    fn post_visit_expr(&mut self, _: &mut Expr) -> ControlFlow<SqlError> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}
