//! Postgres's SQL on the catalogue's small tables.
//!
//! Clients read the catalogue with arrays, set-returning functions, `regclass` casts and Postgres's own rules for types,
//! and check the types of the result. The engine's dialect has none of that, so these statements are bound to closures
//! here and run a row at a time.

mod aggregates;
mod calls;
mod casts;
mod expressions;
mod from;
mod joins;
mod operators;
mod order;
mod query;
mod scope;
mod select;
mod subqueries;
mod windows;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use ciss::datafusion::sql::sqlparser::ast::{Ident, ObjectName, Statement};
use ciss::datafusion::sql::sqlparser::dialect::PostgreSqlDialect;
use ciss::datafusion::sql::sqlparser::parser::Parser;

pub(super) use self::casts::cast;
use self::scope::{Column, Frame, Scope};
use super::{Catalog, Row};
use crate::failure::{Failure, Result, State, excerpt};
use crate::values::{Field, Type, Value};

/// How deep expressions and queries may lie inside one another.
const MAX_DEPTH: usize = 400;

type Rows = Rc<Vec<Row>>;
type Evaluator<T> = Rc<dyn Fn(&Frame<'_>) -> Result<T>>;

/// A bound expression.
#[derive(Clone)]
struct Scalar {
    kind: Type,
    origin: Origin,
    evaluate: Evaluator<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Constant,
    Parameter(usize),
    /// A place in the row of its own query.
    Column(usize),
    Computed,
}

impl Scalar {
    fn new(kind: impl Into<Type>, evaluate: impl Fn(&Frame<'_>) -> Result<Value> + 'static) -> Self {
        Self { kind: kind.into(), origin: Origin::Computed, evaluate: Rc::new(evaluate) }
    }

    fn constant(kind: impl Into<Type>, value: Value) -> Self {
        Self { origin: Origin::Constant, ..Self::new(kind, move |_| Ok(value.clone())) }
    }

    fn at(&self, frame: &Frame<'_>) -> Result<Value> {
        (self.evaluate)(frame)
    }

    /// A function of it that is NULL where it is.
    fn map(self, kind: impl Into<Type>, function: impl Fn(Value, &Catalog) -> Result<Value> + 'static) -> Self {
        Self::new(kind, move |frame| match self.at(frame)? {
            Value::Null => Ok(Value::Null),
            value => function(value, frame.catalog),
        })
    }
}

/// Whether the frame's row meets a condition, if there is one.
fn passes(condition: Option<&Scalar>, frame: &Frame<'_>) -> Result<bool> {
    match condition {
        Some(condition) => Ok(condition.at(frame)?.is_true()),
        None => Ok(true),
    }
}

fn values_at<'a>(scalars: impl IntoIterator<Item = &'a Scalar>, frame: &Frame<'_>) -> Result<Row> {
    scalars.into_iter().map(|scalar| scalar.at(frame)).collect()
}

/// A bound query or table.
#[derive(Clone)]
struct Relation {
    columns: Vec<Column>,
    rows: Evaluator<Rows>,
}

impl Relation {
    fn new(columns: Vec<Column>, rows: impl Fn(&Frame<'_>) -> Result<Vec<Row>> + 'static) -> Self {
        Self { columns, rows: Rc::new(move |frame| rows(frame).map(Rc::new)) }
    }
}

/// The state of binding one statement.
#[derive(Default)]
struct Binder {
    parameters: RefCell<Vec<Type>>,
    /// The WITH clauses in sight, innermost last.
    named_queries: RefCell<Vec<query::NamedQuery>>,
    /// How often a recursive query has named itself.
    recursions: Cell<usize>,
    /// How often a WITH clause has been named whose rows depend on a query around it.
    correlated_names: Cell<usize>,
    depth: Cell<usize>,
}

impl Binder {
    fn deeper<T>(&self, bind: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.depth.get() == MAX_DEPTH {
            return Err(State::TooComplex.because(format!("the statement is nested more than {MAX_DEPTH} deep")));
        }
        self.depth.set(self.depth.get() + 1);
        let bound = bind();
        self.depth.set(self.depth.get() - 1);
        bound
    }
}

/// A statement on the catalogue that is ready to run.
pub(crate) struct Plan {
    pub parameters: Vec<Type>,
    relation: Relation,
}

impl Plan {
    /// The parameters that `declared` leaves unknown take their types from where they stand.
    pub fn new(sql: &str, declared: &[Type]) -> Result<Self> {
        let bad_syntax = |error: &dyn ToString| {
            State::Syntax.because(format!("bad SQL: {}", error.to_string().trim_start_matches("sql parser error: ")))
        };
        let parser = Parser::new(&PostgreSqlDialect {}).with_recursion_limit(MAX_DEPTH / 4).try_with_sql(sql);
        let statements = parser.and_then(|mut parser| parser.parse_statements()).map_err(|error| bad_syntax(&error))?;
        let [Statement::Query(query)] = &statements[..] else { return Err(Failure::read_only()) };
        let binder = Binder { parameters: declared.to_vec().into(), ..Binder::default() };
        let relation = Scope::root(&binder).query(query)?;
        Ok(Self { parameters: binder.parameters.take().into_iter().map(Type::or_text).collect(), relation })
    }

    pub fn fields(&self) -> Vec<Field> {
        self.relation.columns.iter().map(|column| Field::new(&column.name, column.kind.or_text())).collect()
    }

    pub fn run(&self, catalog: &Catalog, parameters: &[Value]) -> Result<Vec<Row>> {
        let frame = Frame { left: &[], right: &[], outer: None, catalog, parameters };
        (self.relation.rows)(&frame).map(Rc::unwrap_or_clone)
    }
}

fn unsupported(what: impl ToString) -> Failure {
    State::Unsupported.because(format!("not supported on the catalogue: {}", excerpt(&what.to_string())))
}

/// A name as Postgres reads it: in lower case, unless it is quoted.
fn folded(name: &Ident) -> String {
    if name.quote_style.is_some() { name.value.clone() } else { name.value.to_lowercase() }
}

/// The last part of a name, and the one before it.
fn split_name(name: &ObjectName) -> (Option<String>, String) {
    let mut parts = name.0.iter().rev().filter_map(|part| part.as_ident()).map(folded);
    let last = parts.next().unwrap_or_default();
    (parts.next(), last)
}
