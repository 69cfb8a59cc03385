//! The messages of DataFusion and Arrow, which come as text, as mistakes.

use super::{Mistake, Problem};

/// The first of these that a message holds tells its kind.
const SIGNS: &[(&str, Mistake)] = &[
    ("several rows", Mistake::SeveralRows),
    ("ivide by zero", Mistake::DivisionByZero),
    ("verflow", Mistake::Overflow),
    ("Invalid function", Mistake::UnknownFunction),
    ("mbiguous", Mistake::AmbiguousName),
    ("GROUP BY", Mistake::Grouping),
    ("coerc", Mistake::Type),
];

/// A message as a problem, which is of the kind `otherwise` unless its words show another.
pub fn problem_in(message: &str, otherwise: Mistake) -> Problem {
    let sign = SIGNS.iter().find(|(sign, _)| message.contains(sign));
    sign.map_or(otherwise, |&(_, mistake)| mistake).saying(message)
}
