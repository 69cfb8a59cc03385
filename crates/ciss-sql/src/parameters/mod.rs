//! Parameters: `?`, `$1` and `$name`.
//!
//! Each value becomes a literal of the syntax tree, after the statement is parsed and before it is bound. So a value can
//! never be read as SQL, and every later step treats it just as it would a literal.

mod filling;
mod hints;
mod inference;
mod literal;
mod reading;
mod slots;
mod value;

pub(crate) use self::filling::Filler;
pub(crate) use self::hints::{Hint, hints_of};
pub(crate) use self::inference::types_in;
pub(crate) use self::reading::{read_as, stand_in};
pub use self::slots::Slots;
pub use self::value::{Parameters, Value};
use crate::{Mistake, SqlError};

/// The error for values that do not fit the statement's parameters.
pub(crate) fn misfit(reason: String) -> SqlError {
    Mistake::Parameter.saying(reason).into()
}
