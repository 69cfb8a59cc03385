//! Conditions that the intervals may leave open.

use std::sync::Arc;

use ciss_plan::{Interval, Verdict};

use super::Quantity;

/// Whether something is so.
#[derive(Debug, Clone)]
pub(crate) struct Decision {
    pub verdict: Verdict,
    /// Whether it is so at the estimates.
    pub is_likely: bool,
    /// What would decide it, if it is open.
    pub calls: Vec<Call>,
}

/// A question for the next round.
#[derive(Debug, Clone)]
pub(crate) enum Call {
    /// Whether a series has any rows.
    Find { table: usize, series: usize },
    /// On which side of zero a number lies.
    Separate(Arc<Quantity>),
    /// Which entrants take the first so many places.
    Edge(Arc<Contest>, usize),
}

/// Rows that compete for places.
#[derive(Debug)]
pub(crate) struct Contest {
    pub entrants: Vec<Entrant>,
    /// The guessed positions of those that are likely to be rows, in order.
    pub guesses: Vec<f64>,
}

#[derive(Debug)]
pub(crate) struct Entrant {
    /// A number that rises along the order, if the row's key is not NULL.
    pub position: Quantity,
    /// Where it may be, NULL included.
    pub range: Interval,
    /// What would show whether it is a row, and whether its key is NULL.
    pub doubts: Vec<Call>,
}

impl Contest {
    /// A position that is likely to part the first `places` rows from the rest.
    pub fn edge(&self, places: usize) -> Option<f64> {
        let last_inside = self.guesses.get(places.checked_sub(1)?)?;
        // With no row beyond it, the rivals are unseen groups, whose sums are near zero.
        let first_outside = self.guesses.get(places).copied().unwrap_or(0.0);
        let edge = last_inside.midpoint(first_outside);
        edge.is_finite().then_some(edge)
    }
}

impl Decision {
    pub fn known(holds: bool) -> Self {
        Self { verdict: Verdict::of(holds, false), is_likely: holds, calls: Vec::new() }
    }

    pub fn open(is_likely: bool, calls: Vec<Call>) -> Self {
        Self { verdict: Verdict::Some, is_likely, calls }
    }

    /// One that needs `calls` only if the verdict leaves it open.
    pub fn of(verdict: Verdict, is_likely: bool, calls: impl FnOnce() -> Vec<Call>) -> Self {
        match verdict {
            Verdict::Some => Self::open(is_likely, calls()),
            decided => Self::known(decided == Verdict::All),
        }
    }

    pub fn is_open(&self) -> bool {
        self.verdict == Verdict::Some
    }

    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        Self::of(self.verdict.min(other.verdict), self.is_likely && other.is_likely, || {
            self.calls.extend(other.calls);
            self.calls
        })
    }

    #[must_use]
    pub fn or(self, other: Self) -> Self {
        self.negate().and(other.negate()).negate()
    }

    #[must_use]
    pub fn negate(self) -> Self {
        Self { verdict: self.verdict.opposite(), is_likely: !self.is_likely, calls: self.calls }
    }
}
