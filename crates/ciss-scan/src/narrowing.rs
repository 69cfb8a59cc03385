//! The control x·1[test], for a test whose rows have stored totals.
//!
//! If most rows that pass the test pass the whole filter, the term follows that control much more closely than it
//! follows x. Its sum over a layer is not stored, so a second scan of the same layers finds it.

use std::sync::Arc;

use ciss_estimator::hit_rate::ControlSums;
use ciss_exec::{LayersRead, SumBounds, SumKind};
use ciss_plan::{Interval, KeySet, Number, Predicate, ScanRequest, Sum, Term};
use ciss_sampler::certified::{Layers, TermFacts};

use crate::stored::{Superset, TestTotals};
use crate::{Interrupt, Reading, Result, Scan, StoredAnswers, Workers};

/// The second scan costs about as much as the first, so it must promise to cut the variance by this factor.
const LEAST_GAIN: f64 = 2.5;

#[derive(Debug)]
pub(crate) struct NarrowControl {
    /// Its sums are the controls of the leaf's sums, in order.
    scan: Arc<Scan>,
}

impl NarrowControl {
    /// Gives a leaf's sums the narrower control, if whole-stratum statistics say that it pays.
    pub fn choose(scan: &Scan, stored: &StoredAnswers, sums: &mut [SumBounds]) -> Result<Option<Self>> {
        let request = scan.request();
        let is_plain = sums.iter().all(|sum| sum.kind != SumKind::Witness);
        let has_signs = sums.iter().flat_map(|sum| &sum.facts).all(|facts| facts.is_zero() || has_one_sign(facts));
        if !(is_plain && has_signs && request.groups.is_empty()) {
            return Ok(None);
        }
        let Some(first) = stored.sums.first() else { return Ok(None) };
        let gains = first.tests.iter().map(|test| (gain(scan, &sums[0].facts, stored, test), test.field));
        let gains = gains.filter(|(_, field)| request.filter.test_of(*field).is_some());
        let best = gains.filter(|(gain, _)| *gain >= LEAST_GAIN).max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((field, keys)) = best.and_then(|(_, field)| Some((field, request.filter.test_of(field)?))) else {
            return Ok(None);
        };
        let totals_of = |sum: usize| stored.sums[sum].tests.iter().find(|test| test.field == field);
        // The stored totals are those of the sum's own test of the field, which must be the filter's.
        if request.sums.iter().any(|sum| sum.condition.test_of(field).is_some()) {
            return Ok(None);
        }
        let Some(totals) = (0..sums.len()).map(totals_of).collect::<Option<Vec<_>>>() else { return Ok(None) };

        let keys = Arc::new(keys.clone());
        for (sum, totals) in sums.iter_mut().zip(totals) {
            sum.control.test = Some((request.fields[field].column, keys.clone()));
            for (facts, rows) in sum.facts.iter_mut().zip(&totals.strata).filter(|(facts, _)| !facts.is_zero()) {
                *facts = narrowed(*facts, *rows);
            }
        }
        let request = ScanRequest {
            filter: Predicate::Test(field, keys),
            sums: (0..sums.len()).map(|sum| sum_of_control(scan, sum)).collect(),
            fields: request.fields.clone(),
            joins: request.joins.clone(),
            ..ScanRequest::default()
        };

        Ok(Some(Self { scan: Arc::new(Scan::new(request, scan.sources.clone(), scan.instructions)?) }))
    }

    /// Replaces the controls of what has been read.
    pub fn read(
        &self,
        workers: &Workers,
        readings: Vec<Reading>,
        layers: &[Layers],
        interrupt: &Interrupt,
        read: &mut LayersRead,
    ) -> Result<()> {
        let sums = self.scan.request().sums.len();
        read.controls.fill(ControlSums::default());
        let mut rows_read = vec![0u64; self.scan.table().strata().len()];
        workers.read(&self.scan, readings, true, interrupt, |partial| {
            rows_read[partial.stratum] += partial.effort.rows_read;

            let first = sums * layers.partition_point(|layers| layers.stratum < partial.stratum);
            for (sum, tally) in partial.groups().flat_map(|(_, tallies)| tallies.iter().enumerate()) {
                let found = self.scan.term_sums(sum, tally);
                // Σx² errs upward, which can only raise Σy².
                read.controls[first + sum] += ControlSums {
                    rows: tally.count as f64,
                    total: found.total,
                    negative: found.total.min(0.0),
                    squares: found.squares,
                };
            }
            Ok(())
        })?;
        // The two scans mostly touch the same rows, so the one that touches more is counted.
        for partial in &read.partials {
            rows_read[partial.stratum] = rows_read[partial.stratum].saturating_sub(partial.effort.rows_read);
        }
        for partial in &mut read.partials {
            partial.effort.rows_read += std::mem::take(&mut rows_read[partial.stratum]);
        }
        Ok(())
    }
}

/// The sum whose term is another sum's control.
fn sum_of_control(scan: &Scan, sum: usize) -> Sum {
    let Some(control) = scan.controls[sum] else {
        return Sum { condition: Predicate::Constant(true), term: Term::One };
    };
    let number = if control.float { Number::FloatField(control.field) } else { Number::Key(control.field) };
    Sum { condition: Predicate::test(control.field, KeySet::not_null()), term: Term::Number(number) }
}

fn has_one_sign(facts: &TermFacts) -> bool {
    facts.values.is_finite() && (facts.controls.low > 0.0 || facts.controls.high < 0.0)
}

fn narrowed(facts: TermFacts, rows: Superset) -> TermFacts {
    // Only predictions use Σx² over a whole stratum, so it may be a guess.
    let squares = facts.totals.squares * rows.control / facts.totals.total;
    TermFacts {
        values: facts.values.hull(Interval::ZERO),
        ratios: facts.ratios.hull(Interval::ZERO),
        controls: facts.controls.hull(Interval::ZERO),
        totals: ControlSums { rows: rows.rows as f64, total: rows.control, negative: rows.control.min(0.0), squares },
    }
}

/// By how much the narrower control is likely to cut the rows, if the other conditions are independent of the test.
fn gain(scan: &Scan, facts: &[TermFacts], stored: &StoredAnswers, test: &TestTotals) -> f64 {
    let share_of = |condition: &Predicate, stratum: usize| match condition {
        Predicate::Test(field, _) if *field == test.field => 1.0,
        Predicate::Test(field, keys) => stored.share_passing(scan, stratum, *field, keys),
        _ => 0.0,
    };
    let passing = scan.request().filter.clone().and(scan.request().sums[0].condition.clone());
    let (mut wide, mut narrow) = (0.0, 0.0);
    for (stratum, facts) in facts.iter().enumerate().filter(|(_, facts)| !facts.is_zero()) {
        let tested = test.strata[stratum].rows as f64 / facts.totals.rows;
        let rest: f64 = passing.conjuncts().iter().map(|condition| share_of(condition, stratum)).product();
        let size = facts.totals.total.abs();
        wide += size * (tested * rest * (1.0 - tested * rest)).sqrt();
        narrow += size * (tested * rest * (1.0 - rest)).sqrt();
    }
    (wide / narrow).powi(2)
}
