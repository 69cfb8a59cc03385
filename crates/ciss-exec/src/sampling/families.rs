//! Which sums of a table can be added up as if they were groups of one sum.

use std::sync::Arc;

use ciss_plan::{KeyRange, KeySet, NULL_KEY, Verdict};

use crate::{Control, SumBounds};

type Tests = Vec<(usize, Arc<KeySet>)>;

/// The sums of one table, in families: those of a family have one control, and no row adds to two of them.
#[derive(Debug, Default)]
pub(crate) struct Families(Vec<Family>);

#[derive(Debug)]
struct Family {
    control: Control,
    /// The tests of each of its sums.
    members: Vec<Tests>,
}

impl Families {
    /// Puts a sum into the first family that it fits, and returns that.
    pub fn add(&mut self, sum: &SumBounds) -> usize {
        let fits = |family: &Family| {
            family.control == sum.control && family.members.iter().all(|tests| exclude_each_other(tests, &sum.tests))
        };
        let place = self.0.iter().position(fits).unwrap_or(self.0.len());
        if place == self.0.len() {
            self.0.push(Family { control: sum.control.clone(), members: Vec::new() });
        }
        self.0[place].members.push(sum.tests.clone());
        place
    }
}

fn exclude_each_other(own: &Tests, other: &Tests) -> bool {
    let every_key = KeyRange { nulls: true, ..KeyRange::of(NULL_KEY + 1, i64::MAX) };
    own.iter().any(|(column, keys)| {
        let mut of_column = other.iter().filter(|(tested, _)| tested == column);
        of_column.any(|(_, others)| keys.intersection(others).verdict(every_key) == Verdict::None)
    })
}
