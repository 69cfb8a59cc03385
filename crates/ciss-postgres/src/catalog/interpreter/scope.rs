//! What names mean while a query is bound, and what they hold while it runs.

use std::cell::{Cell, OnceCell, RefCell};
use std::iter::successors;
use std::rc::Rc;

use super::aggregates::Aggregate;
use super::windows::Window;
use super::{Binder, Origin, Relation, Scalar};
use crate::catalog::Catalog;
use crate::failure::{Result, State};
use crate::values::{Type, Value};

#[derive(Clone)]
pub(super) struct Column {
    pub table: Option<String>,
    pub name: String,
    pub kind: Type,
    /// Whether only its qualified name finds it, as for the second of a pair in `USING`.
    pub is_hidden: bool,
    /// `*` lists columns in the order of this, which `USING` changes.
    pub star_rank: usize,
}

impl Column {
    pub fn new(name: impl Into<String>, kind: impl Into<Type>) -> Self {
        Self { table: None, name: name.into(), kind: kind.into(), is_hidden: false, star_rank: 0 }
    }
}

/// A value that needs more than its own row. Each has a place after the columns of `FROM`.
pub(super) enum Extra {
    Aggregate(Aggregate),
    Window(Window),
    /// A list, for each of whose items the row is repeated.
    Set(Scalar),
}

/// The columns of one query, inside those of the queries around it.
pub(super) struct Scope<'a> {
    pub binder: &'a Binder,
    pub columns: &'a [Column],
    outer: Option<&'a Scope<'a>>,
    pub extras: RefCell<Vec<Extra>>,
    /// How often its columns have been named.
    pub uses: Cell<usize>,
    /// One past the last column that has been named.
    pub reach: Cell<usize>,
}

/// The current row of each of those queries. A row comes in two parts, so that a join can test a pair without copying.
#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    pub left: &'a [Value],
    pub right: &'a [Value],
    pub outer: Option<&'a Frame<'a>>,
    pub catalog: &'a Catalog,
    pub parameters: &'a [Value],
}

impl<'a> Frame<'a> {
    pub fn with(&'a self, row: &'a [Value]) -> Self {
        Self { left: row, right: &[], outer: Some(self), ..*self }
    }

    pub fn further_out(&self, levels: usize) -> &Self {
        successors(Some(self), |frame| frame.outer).nth(levels).unwrap_or(self)
    }

    fn value(&self, levels_out: usize, place: usize) -> Value {
        let frame = self.further_out(levels_out);
        let value = frame.left.get(place).or_else(|| frame.right.get(place - frame.left.len()));
        value.cloned().unwrap_or(Value::Null)
    }
}

impl<'a> Scope<'a> {
    pub fn root(binder: &'a Binder) -> Self {
        Self { binder, columns: &[], outer: None, extras: RefCell::default(), uses: 0.into(), reach: 0.into() }
    }

    /// The scope of the frames that [`Frame::with`] makes.
    pub fn with(&'a self, columns: &'a [Column]) -> Self {
        Self { columns, outer: Some(self), ..Self::root(self.binder) }
    }

    fn and_outer(&self) -> impl Iterator<Item = &Self> {
        successors(Some(self), |scope| scope.outer)
    }

    /// How many scopes lie around it.
    pub fn level(&self) -> usize {
        self.and_outer().count() - 1
    }

    /// A count that grows whenever something is bound whose value comes from this scope or one around it.
    pub fn outside_uses(&self) -> usize {
        let of_columns: usize = self.and_outer().map(|scope| scope.uses.get()).sum();
        of_columns + self.binder.recursions.get() + self.binder.correlated_names.get()
    }

    pub fn column_named(&self, table: Option<&str>, name: &str) -> Result<Scalar> {
        let is_meant = |column: &Column| match table {
            Some(_) => column.name == name && column.table.as_deref() == table,
            None => column.name == name && !column.is_hidden,
        };
        for (levels_out, scope) in self.and_outer().enumerate() {
            let mut places = (0..scope.columns.len()).filter(|&place| is_meant(&scope.columns[place]));
            let Some(place) = places.next() else { continue };
            if places.next().is_some() {
                return Err(State::AmbiguousColumn.because(format!("column reference {name:?} is ambiguous")));
            }
            scope.uses.set(scope.uses.get() + 1);
            scope.reach.set(scope.reach.get().max(place + 1));
            let column = Scalar::new(scope.columns[place].kind, move |frame| Ok(frame.value(levels_out, place)));
            return Ok(if levels_out == 0 { Scalar { origin: Origin::Column(place), ..column } } else { column });
        }
        let qualified = table.map_or(name.to_owned(), |table| format!("{table}.{name}"));
        Err(State::NoColumn.because(format!("column {qualified:?} does not exist")))
    }

    pub fn add_extra(&self, kind: impl Into<Type>, extra: Extra) -> Scalar {
        let mut extras = self.extras.borrow_mut();
        extras.push(extra);
        column_at(self.columns.len() + extras.len() - 1, kind.into())
    }

    /// Refuses extras in a clause that works a row at a time.
    pub fn expect_no_extras(&self, clause: &str) -> Result<()> {
        let reason = || format!("aggregates, windows and functions that return sets are not allowed in {clause}");
        if self.extras.borrow().is_empty() { Ok(()) } else { Err(State::Grouping.because(reason())) }
    }

    /// Binds a relation, which is worked out only once if it uses nothing from outside.
    pub fn cached(&self, bind: impl FnOnce() -> Result<Relation>) -> Result<Relation> {
        let uses_before = self.outside_uses();
        let relation = bind()?;
        if self.outside_uses() != uses_before {
            return Ok(relation);
        }
        let known = OnceCell::new();
        let rows = move |frame: &Frame<'_>| match known.get() {
            Some(rows) => Ok(Rc::clone(rows)),
            None => (relation.rows)(frame).map(|rows| known.get_or_init(|| rows).clone()),
        };
        Ok(Relation { columns: relation.columns, rows: Rc::new(rows) })
    }
}

pub(super) fn column_at(place: usize, kind: Type) -> Scalar {
    Scalar { origin: Origin::Column(place), ..Scalar::new(kind, move |frame| Ok(frame.value(0, place))) }
}
