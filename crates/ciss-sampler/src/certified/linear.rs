//! Sums and ratios of series.

use std::hash::{Hash, Hasher};

/// A constant plus a multiple of each of some series.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Linear {
    /// The constant.
    pub constant: f64,
    /// Each series once, in order, with its weight.
    terms: Vec<(usize, f64)>,
}

impl Linear {
    /// From terms in any order. The weights of one series are added up.
    pub fn new(constant: f64, mut terms: Vec<(usize, f64)>) -> Self {
        terms.sort_by_key(|&(series, _)| series);
        terms.dedup_by(|later, earlier| {
            let is_repeated = later.0 == earlier.0;
            if is_repeated {
                earlier.1 += later.1;
            }
            is_repeated
        });
        terms.retain(|&(_, weight)| weight != 0.0);
        Self { constant, terms }
    }

    /// Each series with its weight.
    pub fn terms(&self) -> &[(usize, f64)] {
        &self.terms
    }

    /// `self + factor × other`.
    #[must_use]
    pub fn plus(&self, factor: f64, other: &Self) -> Self {
        let scaled = other.terms.iter().map(|&(series, weight)| (series, factor * weight));
        Self::new(self.constant + factor * other.constant, self.terms.iter().copied().chain(scaled).collect())
    }

    /// Its value, given each series'.
    pub fn at(&self, value: impl Fn(usize) -> f64) -> f64 {
        self.constant + self.terms.iter().map(|&(series, weight)| weight * value(series)).sum::<f64>()
    }
}

/// Whoever builds one keeps its numbers finite.
impl Eq for Linear {}

impl Hash for Linear {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.terms.iter().for_each(|&(series, _)| state.write_usize(series));
    }
}

/// A sum of series, or a ratio of two such sums: what can be estimated as one number.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Fraction {
    /// N.
    pub numerator: Linear,
    /// D, unless it is 1.
    pub denominator: Option<Linear>,
}

impl Fraction {
    /// A sum by itself.
    pub fn whole(numerator: Linear) -> Self {
        Self { numerator, denominator: None }
    }

    /// The series that it uses, some perhaps twice.
    pub fn series(&self) -> impl Iterator<Item = usize> {
        let below = self.denominator.iter().flat_map(Linear::terms);
        self.numerator.terms.iter().chain(below).map(|&(series, _)| series)
    }

    /// Its value, given each series'.
    pub fn at(&self, value: impl Fn(usize) -> f64) -> f64 {
        self.numerator.at(&value) / self.denominator.as_ref().map_or(1.0, |denominator| denominator.at(&value))
    }
}
