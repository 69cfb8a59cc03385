//! Conditions on rows.

use std::sync::Arc;

use crate::{Field, KeyRange, KeySet, Number, Opaque, Verdict};

/// A condition that each row passes or fails. SQL's third value is resolved before it gets here.
#[derive(Debug, Clone, PartialEq)]
pub enum Predicate {
    /// The same for every row.
    Constant(bool),
    /// The key of a field is in a set.
    Test(usize, Arc<KeySet>),
    /// Two exact numbers compare so.
    Compare(Comparison, Box<(Number, Number)>),
    /// An expression is true, as opposed to false or NULL.
    Opaque(Arc<dyn Opaque>),
    /// The row fails the inner condition.
    Not(Box<Predicate>),
    /// The row passes all, tried in order.
    And(Vec<Predicate>),
    /// The row passes one, tried in order.
    Or(Vec<Predicate>),
}

impl Default for Predicate {
    /// Every row passes.
    fn default() -> Self {
        Self::Constant(true)
    }
}

/// How the left number relates to the right. Other relations follow by swapping and negating.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    /// `=`
    Equal,
    /// `<`
    Less,
}

impl Predicate {
    /// The key of `field` is in `keys`.
    pub fn test(field: usize, keys: KeySet) -> Self {
        Self::Test(field, Arc::new(keys))
    }

    /// Both conditions. Tests of one field merge into one.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        self.join(other, true)
    }

    /// Either condition. Tests of one field merge into one.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        self.join(other, false)
    }

    /// The rows that fail this condition.
    #[must_use]
    pub fn negate(self) -> Self {
        match self {
            Self::Constant(value) => Self::Constant(!value),
            Self::Test(field, keys) => Self::test(field, keys.complement()),
            Self::Not(inner) => *inner,
            Self::And(parts) => Self::Or(parts.into_iter().map(Self::negate).collect()),
            Self::Or(parts) => Self::And(parts.into_iter().map(Self::negate).collect()),
            other => Self::Not(Box::new(other)),
        }
    }

    /// AND if `all`, and otherwise OR.
    fn join(self, other: Self, all: bool) -> Self {
        let flattened = |side: Self| match side {
            Self::And(inner) if all => inner,
            Self::Or(inner) if !all => inner,
            single => vec![single],
        };
        let mut parts: Vec<Self> = Vec::new();
        for part in [self, other].into_iter().flat_map(flattened) {
            if parts.contains(&part) {
                continue;
            }
            let same_field =
                |kept: &&mut Self| matches!((&**kept, &part), (Self::Test(a, _), Self::Test(b, _)) if a == b);
            match (parts.iter_mut().find(same_field), &part) {
                (_, &Self::Constant(value)) if value == all => {}
                (_, Self::Constant(_)) => return part,
                (Some(Self::Test(_, kept)), Self::Test(_, keys)) => {
                    *kept = Arc::new(if all { kept.intersection(keys) } else { kept.union(keys) });
                }
                _ => parts.push(part),
            }
        }
        // Tests are cheap and cannot fail, so they go first and spare the rest most rows.
        parts.sort_by_key(|part| !matches!(part, Self::Test(..)));
        match parts.len() {
            0 => Self::Constant(all),
            1 => parts.swap_remove(0),
            _ if all => Self::And(parts),
            _ => Self::Or(parts),
        }
    }

    /// The same with the tests of the scanned table's own fields first, since one of a dimension costs a look-up.
    #[must_use]
    pub fn own_tests_first(mut self, fields: &[Field]) -> Self {
        if let Self::And(parts) = &mut self {
            parts.sort_by_key(|part| !matches!(part, Self::Test(field, _) if fields[*field].join.is_none()));
        }
        self
    }

    /// The conditions that a row must all pass.
    pub fn conjuncts(&self) -> &[Self] {
        match self {
            Self::And(parts) => parts,
            Self::Constant(true) => &[],
            other => std::slice::from_ref(other),
        }
    }

    /// The keys that a row must have in `field` to pass.
    pub fn test_of(&self, field: usize) -> Option<&KeySet> {
        self.conjuncts().iter().find_map(|part| match part {
            Self::Test(tested, keys) if *tested == field => Some(&**keys),
            _ => None,
        })
    }

    /// What the key ranges of a set of rows prove about this condition.
    pub fn verdict(&self, ranges: &impl Fn(usize) -> KeyRange) -> Verdict {
        let until = |parts: &[Self], start: Verdict, combine: fn(Verdict, Verdict) -> Verdict| {
            let mut verdict = start;
            for part in parts {
                verdict = combine(verdict, part.verdict(ranges));
                if verdict == start.opposite() {
                    break;
                }
            }
            verdict
        };
        match self {
            &Self::Constant(value) => Verdict::of(value, false),
            Self::Test(field, keys) => keys.verdict(ranges(*field)),
            Self::Compare(comparison, sides) => {
                let gap = sides.0.bounds(ranges) - sides.1.bounds(ranges);
                match comparison {
                    Comparison::Equal => Verdict::of(gap.contains(0.0), gap.magnitude() > 0.0),
                    Comparison::Less => Verdict::of(gap.low < 0.0, gap.high >= 0.0),
                }
            }
            Self::Opaque(_) => Verdict::Some,
            Self::Not(inner) => inner.verdict(ranges).opposite(),
            Self::And(parts) => until(parts, Verdict::All, Verdict::min),
            Self::Or(parts) => until(parts, Verdict::None, Verdict::max),
        }
    }

    /// Whether any part of it is opaque, and so may be slow or fail.
    pub fn has_opaque(&self) -> bool {
        match self {
            Self::Constant(_) | Self::Test(..) => false,
            Self::Compare(_, sides) => sides.0.has_opaque() || sides.1.has_opaque(),
            Self::Opaque(_) => true,
            Self::Not(inner) => inner.has_opaque(),
            Self::And(parts) | Self::Or(parts) => parts.iter().any(Self::has_opaque),
        }
    }

    /// Calls `visit` for each use of a field.
    pub fn visit_fields(&self, visit: &mut impl FnMut(usize)) {
        match self {
            Self::Constant(_) => {}
            Self::Test(field, _) => visit(*field),
            Self::Compare(_, sides) => {
                sides.0.visit_fields(visit);
                sides.1.visit_fields(visit);
            }
            Self::Opaque(expression) => expression.fields().iter().copied().for_each(visit),
            Self::Not(inner) => inner.visit_fields(visit),
            Self::And(parts) | Self::Or(parts) => parts.iter().for_each(|part| part.visit_fields(visit)),
        }
    }
}
