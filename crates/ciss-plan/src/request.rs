//! The scan request: a filter, groups and sums over one table and its dimensions.

use std::sync::Arc;

use arrow::array::ArrayRef;

use crate::{End, Field, Join, Number, Opaque, Operand, Predicate, Statistic};

/// Sums and other aggregates by group over the rows that pass a filter.
#[derive(Debug, Clone, Default)]
pub struct ScanRequest {
    /// The columns in use. Expressions name a field by its place here.
    pub fields: Vec<Field>,
    /// The dimensions that fields may come from.
    pub joins: Vec<Join>,
    /// Which rows count.
    pub filter: Predicate,
    /// What they are grouped by.
    pub groups: Vec<GroupKey>,
    /// What is added up.
    pub sums: Vec<Sum>,
    /// The aggregates that are not sums.
    pub statistics: Vec<Statistic>,
    /// What an index can find the rows by, if the filter's own tests do not say so.
    pub sought_texts: Option<SoughtTexts>,
    /// Which groups will be kept, if not all. Others may then be left out of an exact scan's results.
    pub shortlist: Option<Shortlist>,
}

/// The groups that come first by one sum. One that the sum has no row of comes after all those that it has.
#[derive(Debug, Clone, Copy)]
pub struct Shortlist {
    /// The sum.
    pub sum: usize,
    /// Which end comes first.
    pub end: End,
    /// How many groups, which is at least one.
    pub count: usize,
}

/// Texts of which each row that passes has one, in a column whose values have no keys.
#[derive(Debug, Clone)]
pub struct SoughtTexts {
    /// The scanned table's column.
    pub column: usize,
    /// The texts.
    pub texts: Vec<String>,
}

/// The rows of each group that come first by one value, with all that tie with the last of them.
#[derive(Debug, Clone)]
pub struct Ranking {
    /// The value.
    pub operand: Operand,
    /// The rows where it is not NULL.
    pub present: Predicate,
    /// Which end comes first.
    pub end: End,
    /// Whether NULL comes before all values, and not after them.
    pub nulls_first: bool,
    /// How many rows.
    pub count: usize,
}

/// One expression of GROUP BY.
#[derive(Debug, Clone)]
pub enum GroupKey {
    /// A function of one field with few keys.
    Coded {
        /// The field.
        field: usize,
        /// The least key.
        first: i64,
        /// The place in `values` for each key from `first` on, then one for NULL. Without it, places follow keys.
        codes: Option<Arc<[u32]>>,
        /// The distinct results.
        values: ArrayRef,
    },
    /// A choice between constants: each row takes the first condition that it passes, and the last passes all.
    Cases {
        /// The conditions, each with its place in `values`.
        cases: Vec<(Predicate, u32)>,
        /// The distinct results.
        values: ArrayRef,
    },
    /// Anything else.
    Opaque {
        /// The expression.
        expression: Arc<dyn Opaque>,
        /// An upper bound on its distinct results.
        most_values: f64,
    },
}

impl GroupKey {
    /// Every result that is possible, if they are known beforehand.
    pub fn values(&self) -> Option<&ArrayRef> {
        match self {
            Self::Coded { values, .. } | Self::Cases { values, .. } => Some(values),
            Self::Opaque { .. } => None,
        }
    }
}

/// One total for each group.
#[derive(Debug, Clone, PartialEq)]
pub struct Sum {
    /// Which of the filtered rows add to it. Rows whose term is NULL fail here, unless the term is opaque.
    pub condition: Predicate,
    /// What each adds.
    pub term: Term,
}

/// What a row adds to a [`Sum`].
#[derive(Debug, Clone, PartialEq)]
pub enum Term {
    /// Nothing: all that matters is whether any row passes.
    Witness,
    /// One.
    One,
    /// A number.
    Number(Number),
    /// An expression that gives integers, decimals or floats.
    Opaque {
        /// The expression.
        expression: Arc<dyn Opaque>,
        /// Whether it gives floats.
        float: bool,
        /// The same value as a number that may overflow 64 bits, and so serves only for bounds.
        model: Option<Number>,
    },
}

impl Term {
    /// Whether the total is a float.
    pub fn is_float(&self) -> bool {
        match self {
            Self::Witness | Self::One => false,
            Self::Number(number) => number.is_float(),
            Self::Opaque { float, .. } => *float,
        }
    }

    /// The number to take bounds from.
    pub fn model(&self) -> Option<&Number> {
        match self {
            Self::Witness | Self::One => Some(&Number::Exact(1)),
            Self::Number(number) => Some(number),
            Self::Opaque { model, .. } => model.as_ref(),
        }
    }
}
