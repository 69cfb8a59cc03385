//! The functions that statements on the catalogue can call.

mod lists;
mod objects;
mod session;
mod text;

use std::ops::{Index, RangeInclusive};

pub(super) use self::text::compile_pattern;
use super::Catalog;
use crate::failure::Result;
use crate::values::{Base, Type, Value};

pub(super) struct Function {
    pub name: &'static str,
    /// The types that the first arguments are cast to. `Unknown` leaves one as it is.
    pub parameters: &'static [Base],
    counts: RangeInclusive<usize>,
    pub returns: Returns,
    /// Whether it is NULL if an argument is.
    pub is_strict: bool,
    pub body: Body,
}

type Body = fn(&Call<'_>) -> Result<Value>;

#[derive(Clone, Copy)]
pub(super) enum Returns {
    Value(Base),
    Array(Base),
    /// The type of the first argument.
    Operand,
    /// Rows, which the body gives as a list.
    Set(Base),
    /// The same, of the type of the first argument's items.
    Items,
}

pub(super) struct Call<'a> {
    pub arguments: &'a [Value],
    pub kinds: &'a [Type],
    pub catalog: &'a Catalog,
}

/// An argument that was left out is NULL.
impl Index<usize> for Call<'_> {
    type Output = Value;

    fn index(&self, place: usize) -> &Value {
        self.arguments.get(place).unwrap_or(&Value::Null)
    }
}

impl Call<'_> {
    /// An argument of any type as text.
    fn written(&self, place: usize) -> String {
        self[place].to_text(self.kinds[place], self.catalog.zone)
    }
}

const fn function(name: &'static str, parameters: &'static [Base], returns: Base, body: Body) -> Function {
    let counts = parameters.len()..=parameters.len();
    Function { name, parameters, counts, returns: Returns::Value(returns), is_strict: true, body }
}

impl Function {
    /// It takes from `least` to `most` arguments.
    const fn taking(self, least: usize, most: usize) -> Self {
        Self { counts: least..=most, ..self }
    }

    const fn returning(self, returns: Returns) -> Self {
        Self { returns, ..self }
    }

    const fn seeing_nulls(self) -> Self {
        Self { is_strict: false, ..self }
    }

    pub fn takes(&self, name: &str, arguments: usize) -> bool {
        self.name == name && self.counts.contains(&arguments)
    }
}

/// Those that only the catalogue has.
fn own() -> impl Iterator<Item = &'static Function> {
    [session::FUNCTIONS, objects::FUNCTIONS, lists::FUNCTIONS].into_iter().flatten()
}

pub(super) fn all() -> impl Iterator<Item = &'static Function> {
    own().chain(text::FUNCTIONS)
}

/// Whether the catalogue has a function of this name, and the engine has none.
pub(crate) fn is_own_function(name: &str) -> bool {
    own().any(|function| function.name == name)
}

/// Whether a word calls a function without brackets.
pub(crate) fn is_bare_function(word: &str) -> bool {
    matches!(word, "current_user" | "session_user" | "current_role" | "user" | "current_schema" | "current_catalog")
}
