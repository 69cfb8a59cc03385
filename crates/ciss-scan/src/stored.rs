//! What stored totals answer, so that no row need be read for it.

use ciss_block_store::{Total, ValueTotals};
use ciss_plan::{GroupKey, KeySet, Predicate, Term, Verdict};

use crate::groups::{Groups, code_of};
use crate::{Result, Scan, Tally};

/// Totals by value are worth fetching as mere bounds for a test that passes up to this many keys.
const MAX_BOUNDING_KEYS: u64 = 48;
/// Past this many keys, a sample is quicker than adding up their totals.
const MAX_KEYS_WHEN_SAMPLING: u64 = 400;

/// For each sum and stratum, whether it is settled, and if not what is known of it.
#[derive(Debug)]
pub struct StoredAnswers {
    pub(crate) sums: Vec<StoredSum>,
}

#[derive(Debug)]
pub(crate) struct StoredSum {
    /// For each stratum: the verdict on the filter and the sum's condition, with `None` if it is settled.
    pub open: Vec<Verdict>,
    /// For each of some conditions that a row must pass, the rows that pass it in each stratum.
    pub tests: Vec<TestTotals>,
}

/// The rows whose key of one field passes.
#[derive(Debug)]
pub(crate) struct TestTotals {
    pub field: usize,
    pub strata: Vec<Superset>,
}

/// The count of some rows of a stratum, and their sum of a control.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Superset {
    pub rows: u64,
    pub control: f64,
}

impl StoredAnswers {
    /// Settles what can be, and tells `found`. With `sampling`, it stops where a sample would be quicker.
    pub(crate) fn new(scan: &Scan, sampling: bool, mut found: impl FnMut(Settled) -> Result<()>) -> Result<Self> {
        let sums =
            (0..scan.request().sums.len()).map(|sum| Settler { scan, sum, sampling, found: &mut found }.settle());
        Ok(Self { sums: sums.collect::<Result<_>>()? })
    }

    /// Whether a sum needs the rows of a stratum.
    pub fn is_open(&self, sum: usize, stratum: usize) -> bool {
        self.sums[sum].open[stratum] != Verdict::None
    }

    /// Which sums need the rows of a stratum.
    pub fn wanted(&self, stratum: usize) -> Vec<bool> {
        self.sums.iter().map(|sum| sum.open[stratum] != Verdict::None).collect()
    }

    /// The share of a stratum's rows that are likely to pass a test: that of the stored totals, or else of its keys.
    pub(crate) fn share_passing(&self, scan: &Scan, stratum: usize, field: usize, keys: &KeySet) -> f64 {
        let range = scan.ranges_in(stratum)(field);
        match self.sums.first().and_then(|sum| sum.tests.iter().find(|test| test.field == field)) {
            Some(test) => test.strata[stratum].rows as f64 / scan.table().strata()[stratum].rows as f64,
            None => keys.count_in(range) as f64 / range.span().max(1) as f64,
        }
    }

    /// Whether no row needs reading.
    pub fn covers_all(&self) -> bool {
        self.sums.iter().flat_map(|sum| &sum.open).all(|&verdict| verdict == Verdict::None)
    }

    /// Whether no sum needs the rows of a stratum.
    pub fn covers(&self, stratum: usize) -> bool {
        self.sums.iter().all(|sum| sum.open[stratum] == Verdict::None)
    }
}

/// Part of a sum that needs no reading.
pub(crate) struct Settled {
    pub sum: usize,
    pub stratum: usize,
    pub group: u32,
    pub tally: Tally,
}

struct Settler<'a, F> {
    scan: &'a Scan,
    sum: usize,
    sampling: bool,
    found: &'a mut F,
}

impl<F: FnMut(Settled) -> Result<()>> Settler<'_, F> {
    fn settle(mut self) -> Result<StoredSum> {
        let scan = self.scan;
        let request = scan.request();
        let condition = request.filter.clone().and(request.sums[self.sum].condition.clone());
        let mut settled = StoredSum { open: Vec::new(), tests: Vec::new() };
        for (index, stratum) in scan.table().strata().iter().enumerate() {
            let mut verdict = condition.verdict(&scan.ranges_in(index));
            if verdict == Verdict::All
                && let Some(group) = scan.groups.constant(&request.groups, &scan.ranges_in(index))
                && let Some(tally) = self.stored(index, stratum.rows, |measure| stratum.moments[measure].total)
            {
                (self.found)(Settled { sum: self.sum, stratum: index, group, tally })?;
                verdict = Verdict::None;
            }
            settled.open.push(verdict);
        }
        let every_key = KeySet::default().complement();
        let pivot = self.pivot().map(|field| (field, condition.test_of(field).unwrap_or(&every_key)));
        let tests = condition.conjuncts().iter().filter_map(|part| match part {
            Predicate::Test(field, keys) if Some(*field) != self.pivot() => Some((*field, &**keys)),
            _ => None,
        });
        for (field, keys) in pivot.into_iter().chain(tests).collect::<Vec<_>>() {
            self.settle_by_value(field, keys, &condition, &mut settled)?;
        }
        Ok(settled)
    }

    /// The one field that decides the group, if there is one.
    fn pivot(&self) -> Option<usize> {
        let field_of = |key: &GroupKey| if let GroupKey::Coded { field, .. } = key { Some(*field) } else { None };
        let keys = &self.scan.request().groups;
        let first = field_of(keys.first()?)?;
        (self.scan.groups.dense_count().is_some() && keys.iter().all(|key| field_of(key) == Some(first)))
            .then_some(first)
    }

    /// The sum's tally over rows that all pass, if stored totals give it.
    fn stored(&self, stratum: usize, rows: u64, total_of: impl Fn(usize) -> Total) -> Option<Tally> {
        match (&self.scan.request().sums[self.sum].term, self.scan.controls[self.sum]) {
            (Term::Witness | Term::One, _) => Some(Tally::rows(rows)),
            (_, Some(control)) => {
                let of_control = stored_tally(rows, total_of(control.measure), control.float);
                Some(of_control.times(self.scan.factor(self.sum, stratum)?))
            }
            _ => None,
        }
    }

    /// Uses the totals of the rows whose `field` is among `keys`: as the answer in the strata where the rest of the
    /// condition always holds, and elsewhere as a bound.
    fn settle_by_value(
        &mut self,
        field: usize,
        keys: &KeySet,
        condition: &Predicate,
        settled: &mut StoredSum,
    ) -> Result<()> {
        let scan = self.scan;
        let groups = &scan.request().groups;
        let Some(column) = totalled_column(scan, field)? else { return Ok(()) };
        let is_pivot = self.pivot() == Some(field);
        let rest = || {
            condition.conjuncts().iter().filter(|part| !matches!(part, Predicate::Test(other, _) if *other == field))
        };
        // The group that a stratum's totals go to, if they answer for it; with a pivot, that depends on the key.
        let answered_group = |(stratum, &open): (usize, &Verdict)| {
            let ranges = scan.ranges_in(stratum);
            let answerable = self.stored(stratum, 0, |_| Total::default()).is_some();
            let holds = answerable && open != Verdict::None && rest().all(|part| part.verdict(&ranges) == Verdict::All);
            if !holds {
                return None;
            }
            if is_pivot { Some(0) } else { scan.groups.constant(groups, &ranges) }
        };
        let answered: Vec<Option<u32>> = settled.open.iter().enumerate().map(answered_group).collect();

        let rows_where = |wanted: &dyn Fn(usize) -> bool| -> u64 {
            let strata = scan.table().strata().iter().enumerate();
            strata.filter(|(at, _)| wanted(*at)).map(|(_, stratum)| stratum.rows).sum()
        };
        let saved_rows = rows_where(&|at| answered[at].is_some());
        let open_rows = rows_where(&|at| settled.open[at] != Verdict::None);
        let key_count = keys.count_in(scan.ranges[field]);
        let worth_answering = 16 * saved_rows > open_rows && (!self.sampling || key_count <= MAX_KEYS_WHEN_SAMPLING);
        if open_rows == 0 || !(worth_answering || key_count <= MAX_BOUNDING_KEYS) {
            return Ok(());
        }

        let mut supersets = vec![Superset::default(); answered.len()];
        let mut outcome = Ok(());
        scan.table().value_totals(column, keys, |found: ValueTotals<'_>| {
            let superset = &mut supersets[found.stratum];
            superset.rows = superset.rows.saturating_add(found.rows);
            superset.control +=
                scan.controls[self.sum].map_or(found.rows as f64, |control| found.totals[control.measure].float);
            if let Some(mut group) = answered[found.stratum]
                && let Some(tally) = self.stored(found.stratum, found.rows, |measure| found.totals[measure])
            {
                if is_pivot && let Groups::Dense { strides, .. } = &*scan.groups {
                    group = groups.iter().zip(strides).map(|(key, stride)| code_of(key, found.key) * stride).sum();
                }
                if let Err(error) = (self.found)(Settled { sum: self.sum, stratum: found.stratum, group, tally }) {
                    outcome = Err(error);
                }
            }
        })?;
        for ((open, superset), answered) in settled.open.iter_mut().zip(&supersets).zip(answered) {
            if superset.rows == 0 || answered.is_some() {
                *open = Verdict::None;
            }
        }
        settled.tests.push(TestTotals { field, strata: supersets });
        outcome
    }
}

/// The field's column, if the scanned table stores totals for each of its keys.
pub(crate) fn totalled_column(scan: &Scan, field: usize) -> Result<Option<usize>> {
    let field = scan.request().fields[field];
    Ok((field.join.is_none() && scan.table().column(field.column)?.has_value_totals()).then_some(field.column))
}

/// The tally of so many rows with a stored total.
pub(crate) fn stored_tally(count: u64, total: Total, float: bool) -> Tally {
    Tally { count, exact: total.exact(), float: if float { total.float } else { 0.0 }, ..Tally::default() }
}
