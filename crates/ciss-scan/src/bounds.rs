//! What whole-stratum statistics say of the sums that stored totals leave open.
//!
//! Rounds are planned from this, so it must never ask the table about a layer.

use arrow::array::Array;
use ciss_estimator::hit_rate::ControlSums;
use ciss_exec::{Control, StratumBounds, SumBounds, SumKind};
use ciss_plan::{GroupKey, Interval, KeyRange, KeySet, NULL_KEY, Predicate, Term, Verdict};
use ciss_sampler::certified::TermFacts;

use crate::groups::{Groups, code_of};
use crate::stored::{Superset, totalled_column};
use crate::{Result, Scan, StoredAnswers};

/// A field with up to this many keys gives each of its groups bounds of its own.
const MAX_PROFILED_KEYS: u64 = 400;

/// Works out bounds that hold whatever the sample is.
#[derive(Debug, Default)]
pub(crate) struct Bounder {
    /// For each sum, then stratum.
    facts: Vec<Vec<TermFacts>>,
    profiles: Vec<Profile>,
}

/// The rows that have each value of one group key.
#[derive(Debug)]
struct Profile {
    key: usize,
    /// By value, then stratum: the count, then the sum of each measure.
    cells: Vec<f64>,
}

impl Bounder {
    pub fn bounds(&mut self, scan: &Scan, stored: &StoredAnswers, most_listed: usize) -> Result<StratumBounds> {
        let sums: Vec<SumBounds> = (0..stored.sums.len()).map(|sum| sum_bounds(scan, stored, sum)).collect();
        self.facts = sums.iter().map(|sum| sum.facts.clone()).collect();
        let keys = &scan.request().groups;
        let codes = keys.iter().enumerate().map(|(index, key)| self.possible_codes(scan, index, key));
        let codes = codes.collect::<Result<Vec<_>>>()?;
        let values_of = |(key, codes): (&GroupKey, &Option<Vec<u32>>)| match (key, codes) {
            (_, Some(codes)) => codes.len() as f64,
            (GroupKey::Opaque { most_values, .. }, _) => *most_values,
            _ => key.values().map_or(1, |values| values.len()) as f64,
        };
        let combinations: f64 = keys.iter().zip(&codes).map(values_of).product();
        let most_groups = combinations.min(scan.table().rows() as f64).max(1.0);
        let all_codes: Option<Vec<Vec<u32>>> = codes.into_iter().collect();
        let groups = all_codes.and_then(|codes| possible_groups(scan, &codes, most_listed));
        Ok(StratumBounds { sums, groups, most_groups, exact_rows: exact_rows(scan, stored) })
    }

    /// The places of the values that a key can have on rows that pass the filter, unless there are very many.
    fn possible_codes(&mut self, scan: &Scan, index: usize, key: &GroupKey) -> Result<Option<Vec<u32>>> {
        let every_key = KeySet::default().complement();
        let mut codes: Vec<u32> = Vec::new();
        match key {
            GroupKey::Coded { field, values, .. } if values.len() <= 1 << 14 => {
                let keys = scan.request().filter.test_of(*field).unwrap_or(&every_key);
                let are_few = keys.count_in(scan.ranges[*field]) <= MAX_PROFILED_KEYS && values.len() <= 1024;
                if let Some(column) = totalled_column(scan, *field)?
                    && are_few
                {
                    let strata = scan.table().strata().len();
                    let width = 1 + scan.table().layout().measures.len();
                    let mut cells = vec![0.0; values.len() * strata * width];
                    scan.table().value_totals(column, keys, |found| {
                        let code = code_of(key, found.key);
                        let cell = &mut cells[(code as usize * strata + found.stratum) * width..][..width];
                        cell[0] += found.rows as f64;
                        for (all, some) in cell[1..].iter_mut().zip(found.totals) {
                            *all += some.float;
                        }
                        if codes.last() != Some(&code) {
                            codes.push(code);
                        }
                    })?;
                    self.profiles.push(Profile { key: index, cells });
                } else {
                    codes.extend(passing_keys(scan, *field).map(|at| code_of(key, at)));
                    codes.dedup();
                }
            }
            GroupKey::Cases { cases, .. } => codes.extend(cases.iter().map(|case| case.1)),
            _ => return Ok(None),
        }
        codes.sort_unstable();
        codes.dedup();
        Ok(Some(codes))
    }

    /// Bounds on a sum's unsettled total in each stratum, for one candidate or else for any group.
    pub fn caps(
        &self,
        scan: &Scan,
        stored: &StoredAnswers,
        sum: usize,
        candidate: Option<u32>,
    ) -> Option<Vec<Interval>> {
        let supersets = &stored.sums[sum].tests;
        let profiles = if candidate.is_some() { &self.profiles[..] } else { &[] };
        if supersets.is_empty() && profiles.is_empty() {
            return None;
        }
        let strata = self.facts[sum].len();
        let width = 1 + scan.table().layout().measures.len();
        let control = scan.controls[sum].map_or(0, |control| 1 + control.measure);
        let code = |profile: &Profile| {
            scan.groups.code_in(&scan.request().groups, profile.key, candidate.unwrap_or(0)) as usize
        };
        let cap = |(stratum, facts): (usize, &TermFacts)| {
            let of_group = profiles.iter().map(|profile| {
                let cell = &profile.cells[(code(profile) * strata + stratum) * width..];
                Superset { rows: cell[0] as u64, control: cell[control] }
            });
            let bounds =
                supersets.iter().map(|test| test.strata[stratum]).chain(of_group).map(|rows| bound(facts, rows));
            bounds.fold(Interval::ALL, Interval::intersect)
        };
        Some(self.facts[sum].iter().enumerate().map(cap).collect())
    }
}

/// About how many rows the exact answer reads, since tests of the cluster columns skip the blocks that fail them.
fn exact_rows(scan: &Scan, stored: &StoredAnswers) -> f64 {
    let of_stratum = |(stratum, about): (usize, &ciss_block_store::Stratum)| {
        let share = |condition: &Predicate| match condition {
            Predicate::Test(field, keys) if scan.is_clustered(*field) => {
                stored.share_passing(scan, stratum, *field, keys)
            }
            _ => 1.0,
        };
        about.rows as f64 * scan.request().filter.conjuncts().iter().map(share).product::<f64>()
    };
    scan.table().strata().iter().enumerate().filter(|(stratum, _)| !stored.covers(*stratum)).map(of_stratum).sum()
}

/// The keys of a field that its range and the filter's test of it allow, NULL included.
fn passing_keys(scan: &Scan, field: usize) -> impl Iterator<Item = i64> {
    let every_key = KeySet::default().complement();
    let range = scan.ranges[field];
    let keys = scan.request().filter.test_of(field).unwrap_or(&every_key);
    let runs: Vec<(i64, i64)> = keys.clipped(range).collect();
    runs.into_iter().flat_map(|(low, high)| low..=high).chain((range.nulls && keys.has_null()).then_some(NULL_KEY))
}

/// Every group that the possible codes of each key allow, unless that is more than `most`.
fn possible_groups(scan: &Scan, codes: &[Vec<u32>], most: usize) -> Option<Vec<u32>> {
    let Groups::Dense { strides, .. } = &*scan.groups else { return None };
    let keys = &scan.request().groups;
    let field_of = |index: usize| if let GroupKey::Coded { field, .. } = keys[index] { Some(field) } else { None };
    let mut groups = vec![0];
    for index in 0..keys.len() {
        // Keys of one field, such as a year and its month, go together in only some ways.
        let field = field_of(index);
        let together: Vec<usize> =
            (0..keys.len()).filter(|&other| other == index || field.is_some() && field_of(other) == field).collect();
        let mut offsets: Vec<u32> = match (field, &together[..]) {
            (_, &[first, ..]) if first < index => continue,
            (Some(field), [_, _, ..]) => {
                let offset_in = |key: usize, at: i64| {
                    let code = code_of(&keys[key], at);
                    codes[key].binary_search(&code).ok().map(|_| code * strides[key])
                };
                passing_keys(scan, field)
                    .filter_map(|at| together.iter().map(|&key| offset_in(key, at)).sum::<Option<u32>>())
                    .collect()
            }
            _ => codes[index].iter().map(|code| code * strides[index]).collect(),
        };
        offsets.sort_unstable();
        offsets.dedup();
        if groups.len() * offsets.len() > most {
            return None;
        }
        groups = groups.iter().flat_map(|group| offsets.iter().map(move |offset| group + offset)).collect();
    }
    Some(groups)
}

/// The least and most that any part of these rows can add.
fn bound(facts: &TermFacts, Superset { rows, control }: Superset) -> Interval {
    let rows = rows as f64;
    let all = match facts.controls {
        _ if rows == 0.0 || facts.is_zero() => Interval::ZERO,
        Interval { low: 0.0.., .. } | Interval { high: ..=0.0, .. } => {
            facts.total_of(ControlSums { rows, total: control, negative: control.min(0.0), squares: 0.0 })
        }
        _ => facts.values.times(rows),
    };
    all.hull(Interval::ZERO)
}

fn sum_bounds(scan: &Scan, stored: &StoredAnswers, sum: usize) -> SumBounds {
    let request = scan.request();
    let own = &request.sums[sum];
    let condition = request.filter.clone().and(own.condition.clone());
    let own_test = |part: &Predicate| match part {
        Predicate::Test(field, keys) if request.fields[*field].join.is_none() => {
            Some((request.fields[*field].column, keys.clone()))
        }
        _ => None,
    };
    let can_pair = matches!(own.term, Term::Number(_)) && scan.controls[sum].is_none_or(|control| control.is_term);
    let counts_its_rows =
        |other: &ciss_plan::Sum| can_pair && other.term == Term::One && other.condition == own.condition;
    SumBounds {
        kind: match own.term {
            Term::Witness => SumKind::Witness,
            Term::One => SumKind::Count,
            _ => SumKind::Total,
        },
        facts: stored.sums[sum]
            .open
            .iter()
            .enumerate()
            .map(|(stratum, &verdict)| facts(scan, sum, &condition, stratum, verdict))
            .collect(),
        control: Control { measure: scan.controls[sum].map(|control| control.measure), test: None },
        tests: condition.conjuncts().iter().filter_map(own_test).collect(),
        counted_by: request.sums.iter().position(counts_its_rows),
    }
}

fn facts(scan: &Scan, sum: usize, condition: &Predicate, index: usize, verdict: Verdict) -> TermFacts {
    let stratum = &scan.table().strata()[index];
    let term = &scan.request().sums[sum].term;
    let ranges = scan.ranges_in(index);
    if verdict == Verdict::None || *term == Term::Witness {
        return TermFacts::nothing(stratum.rows as f64);
    }
    // Rows that fail the condition add nothing, so only the keys that pass it matter.
    let values = term
        .model()
        .map_or(Interval::ALL, |number| condition.clipping(number, &ranges, &|passing| number.bounds(&passing)));
    let mut facts = TermFacts { values, ratios: values, ..TermFacts::count(stratum.rows as f64) };
    if let (Some(control), Some(number)) = (scan.controls[sum], term.model()) {
        let range: KeyRange = ranges(control.field);
        let controls = range.values(control.float);
        facts.controls = if range.nulls { controls.hull(Interval::ZERO) } else { controls };
        facts.ratios =
            condition.clipping(number, &ranges, &|passing| number.ratio_to(control.field, control.float, &passing));
        facts.totals = scan.control_sums(sum, stratum.rows, &stratum.moments);
        if !facts.totals.squares.is_finite() {
            // Nothing can be worked out from such a control, so the stratum is read whole.
            facts.values = Interval::ALL;
            facts.ratios = Interval::ALL;
        }
    }
    let may_add_nothing =
        verdict == Verdict::Some || !scan.request().groups.is_empty() || matches!(term, Term::Opaque { .. });
    if may_add_nothing {
        facts.values = facts.values.hull(Interval::ZERO);
        facts.ratios = facts.ratios.hull(Interval::ZERO);
    }
    facts
}
