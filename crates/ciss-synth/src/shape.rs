//! The distributions that amounts can follow.

use std::fmt;
use std::str::FromStr;

/// How a ledger's amounts are distributed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Shape {
    /// Log-normal policy sizes times log-normal entries.
    #[default]
    LogNormal,
    /// Entries with a Pareto tail of index 1.3, and so of infinite variance.
    Pareto,
    /// Log-normal, with claims so high that the expected total is 1% of the money moved.
    Cancelling,
    /// Log-normal, with about twenty entries that each hold a few percent of the money.
    Giants,
    /// Amounts within a small factor of their kind's mean, where a uniform sample does well.
    Light,
}

impl Shape {
    /// Every shape.
    pub const ALL: [Self; 5] = [Self::LogNormal, Self::Pareto, Self::Cancelling, Self::Giants, Self::Light];

    /// The name that `FromStr` reads.
    pub fn name(self) -> &'static str {
        match self {
            Self::LogNormal => "lognormal",
            Self::Pareto => "pareto",
            Self::Cancelling => "cancelling",
            Self::Giants => "giants",
            Self::Light => "light",
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is not one of [`Shape::ALL`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a ledger shape; choose one of {names}", names = Shape::ALL.map(Shape::name).join(", "))]
pub struct UnknownShape(String);

impl FromStr for Shape {
    type Err = UnknownShape;

    fn from_str(name: &str) -> Result<Self, UnknownShape> {
        let found = Self::ALL.into_iter().find(|shape| shape.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| UnknownShape(name.to_owned()))
    }
}
