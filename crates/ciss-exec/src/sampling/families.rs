//! Which sums of a table can be added up as if they were groups of one sum.

use std::sync::Arc;

use ciss_plan::{KeyRange, KeySet, NULL_KEY, Verdict};

use crate::{Control, SumBounds};

type Tests = Vec<(usize, Arc<KeySet>)>;

/// The sums of one table, in families: those of a family have one control, and no row adds to two of them.
#[derive(Debug, Default)]
pub(crate) struct Families(Vec<(Control, Vec<Tests>)>);

impl Families {
    /// Puts a sum into the first family that it fits, and returns that.
    pub fn add(&mut self, sum: &SumBounds) -> usize {
        let fits = |(control, members): &(Control, Vec<Tests>)| {
            *control == sum.control && members.iter().all(|tests| exclude_each_other(tests, &sum.tests))
        };
        let family = self.0.iter().position(fits).unwrap_or_else(|| {
            self.0.push((sum.control.clone(), Vec::new()));
            self.0.len() - 1
        });
        self.0[family].1.push(sum.tests.clone());
        family
    }
}

fn exclude_each_other(own: &Tests, other: &Tests) -> bool {
    let every_key = KeyRange { nulls: true, ..KeyRange::of(NULL_KEY + 1, i64::MAX) };
    own.iter().any(|(column, keys)| {
        let of_column = other.iter().filter(|(tested, _)| tested == column);
        of_column.into_iter().any(|(_, others)| keys.intersection(others).verdict(every_key) == Verdict::None)
    })
}
