//! What can be wrong with a statement.

use serde::{Deserialize, Serialize};

/// What is wrong with a statement, or with a value that it met.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mistake {
    /// It is not well formed.
    Syntax,
    /// It names a table that does not exist.
    UnknownTable,
    /// It names a column that does not exist.
    UnknownColumn,
    /// It names a function that does not exist.
    UnknownFunction,
    /// A name could mean two things.
    AmbiguousName,
    /// A column is neither grouped by nor aggregated, or an aggregate is out of place.
    Grouping,
    /// An operator, function or clause is given a type that it does not take.
    Type,
    /// A parameter has no value, or a value has no parameter.
    Parameter,
    /// It is SQL that CISS does not have.
    Unsupported,
    /// It would change something.
    ReadOnly,
    /// It is wrong in some other way.
    Statement,
    /// A value cannot be read as its type, or is not one that a function takes.
    BadValue,
    /// A number is divided by zero.
    DivisionByZero,
    /// A value is too large for its type.
    Overflow,
    /// A subquery that stands for one value has several rows.
    SeveralRows,
}

/// What the plan may put before a name of the user's, and messages leave out.
pub(crate) const UNSHOWN: &str = "#unshown ";
/// The start of a schema that the plan gives a table, which messages leave out up to its dot.
pub(crate) const UNSHOWN_SCHEMA: &str = "#schema ";

fn without_schemas(message: &str) -> String {
    let mut parts = message.split(UNSHOWN_SCHEMA);
    let start = parts.next();
    let rests = parts.map(|part| part.split_once('.').map_or(part, |(_, rest)| rest));
    start.into_iter().chain(rests).collect()
}

impl Mistake {
    /// This mistake, in these words.
    pub fn saying(self, message: impl Into<String>) -> Problem {
        Problem { mistake: self, message: without_schemas(&message.into()).replace(UNSHOWN, "") }
    }
}

/// A mistake, with its cause and place in words.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    /// Its kind.
    pub mistake: Mistake,
    /// The words.
    pub message: String,
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Mistake::Statement.saying(message)
    }
}
