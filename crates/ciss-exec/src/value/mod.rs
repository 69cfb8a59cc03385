//! Numbers and conditions that depend on estimates.
//!
//! Each has bounds that hold if the intervals of the sums do, a best guess, and a record of what would make it surer.

mod decision;
mod formula;
mod quantity;
mod target;

pub(crate) use self::decision::{Call, Contest, Decision, Entrant};
pub(crate) use self::formula::Operands;
pub(crate) use self::quantity::{Dependence, Quantity};
pub(crate) use self::target::{Form, Lever, Samples, Target};

/// About how many bytes one lever, call or term takes.
pub(crate) const PART_BYTES: usize = 48;

/// A number that may be NULL.
#[derive(Debug, Clone)]
pub(crate) struct Estimate {
    /// Its value, if it is not NULL.
    pub value: Quantity,
    pub is_present: Decision,
    /// Whether `value` is zero if it is NULL or if its group has no rows, as a plain sum's is.
    pub vanishes: bool,
}

impl Estimate {
    pub fn new(value: Quantity, is_present: Decision) -> Self {
        Self { value, is_present, vanishes: false }
    }

    /// An exact value.
    pub fn exact(value: Option<f64>) -> Self {
        Self::new(Quantity::constant(value.unwrap_or(0.0)), Decision::known(value.is_some()))
    }

    /// A value that may be anything until these calls are answered.
    pub fn unknown(calls: Vec<Call>) -> Self {
        Self::new(Quantity::unknown(), Decision::open(false, calls))
    }

    /// About how many bytes it takes, and so how much work it is to make anything of it.
    pub fn bytes(&self) -> usize {
        let targets = match &self.value.dependence {
            Dependence::Constant | Dependence::Place(_) => 0,
            Dependence::Affine { target, .. } => target.terms(),
            Dependence::Levers(levers) => levers.iter().map(|lever| lever.target.terms()).sum(),
        };
        size_of::<Self>() + PART_BYTES * (targets + self.value.calls.len() + self.is_present.calls.len())
    }

    /// The best guess; NaN if that is NULL or undefined.
    pub fn guess(&self) -> f64 {
        if self.is_present.is_likely { self.value.guess } else { f64::NAN }
    }
}
