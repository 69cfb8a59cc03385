//! What whole-stratum statistics tell the sampler about the sums that are not settled.

use arrow::array::Array;
use ciss_estimator::hit_rate::ControlSums;
use ciss_plan::{GroupKey, Interval, KeyRange, KeySet, NULL_KEY, Term, Verdict};
use ciss_sampler::certified::TermFacts;

use crate::groups::{Groups, code_of};
use crate::settlement::{Superset, totalled_column};
use crate::{Result, Scan, Settlement};

/// Up to this many possible groups are followed one by one from the start.
const MAX_CANDIDATES: usize = 512;
/// A field with up to this many keys gives each of its groups bounds of its own.
const MAX_PROFILED_KEYS: u64 = 400;

/// Bounds that hold whatever the sample is.
#[derive(Debug)]
pub struct Prospects<'a> {
    scan: &'a Scan,
    settlement: &'a Settlement,
    /// For each sum, then stratum.
    pub facts: Vec<Vec<TermFacts>>,
    /// Every group that can exist, if there are few.
    pub candidates: Option<Vec<u32>>,
    /// An upper bound on the number of groups.
    pub most_groups: f64,
    profiles: Vec<Profile>,
}

/// The rows that have each value of one group key.
#[derive(Debug)]
struct Profile {
    key: usize,
    /// By value, then stratum: the count, then the sum of each measure.
    cells: Vec<f64>,
}

impl<'a> Prospects<'a> {
    /// Works them out.
    pub fn new(scan: &'a Scan, settlement: &'a Settlement) -> Result<Self> {
        let strata = 0..scan.table().strata().len();
        let facts_of =
            |sum| strata.clone().map(|stratum| facts(scan, sum, stratum, settlement.sums[sum].open[stratum])).collect();
        let facts = (0..settlement.sums.len()).map(facts_of).collect();
        let mut prospects = Self { scan, settlement, facts, candidates: None, most_groups: 1.0, profiles: Vec::new() };

        let mut possible = Vec::new();
        for (index, key) in scan.request().groups.iter().enumerate() {
            let codes = prospects.possible_codes(index, key)?;
            prospects.most_groups *= match (key, &codes) {
                (_, Some(codes)) => codes.len() as f64,
                (GroupKey::Opaque { most_values, .. }, _) => *most_values,
                _ => key.values().map_or(1, |values| values.len()) as f64,
            };
            possible.push(codes);
        }
        if let (Groups::Dense { strides, .. }, true) = (&scan.groups, prospects.most_groups <= MAX_CANDIDATES as f64) {
            prospects.candidates = possible.into_iter().zip(strides).try_fold(vec![0], |groups, (codes, stride)| {
                let codes = codes?;
                Some(groups.iter().flat_map(|group| codes.iter().map(move |code| group + code * stride)).collect())
            });
        }
        prospects.most_groups = prospects.most_groups.min(scan.table().rows() as f64).max(1.0);
        Ok(prospects)
    }

    /// The places of the values that a key can have on rows that pass the filter, unless there are very many.
    fn possible_codes(&mut self, index: usize, key: &GroupKey) -> Result<Option<Vec<u32>>> {
        let (scan, every_key) = (self.scan, KeySet::default().complement());
        let mut codes: Vec<u32> = Vec::new();
        match key {
            GroupKey::Coded { field, values, .. } if values.len() <= 1 << 14 => {
                let (range, keys) = (scan.ranges[*field], scan.request().filter.test_of(*field).unwrap_or(&every_key));
                let count: u64 = keys.clipped(range).map(|(low, high)| high.abs_diff(low) + 1).sum();
                if let Some(column) =
                    totalled_column(scan, *field)?.filter(|_| count <= MAX_PROFILED_KEYS && values.len() <= 1024)
                {
                    let (strata, width) = (scan.table().strata().len(), 1 + scan.table().layout().measures.len());
                    let mut cells = vec![0.0; values.len() * strata * width];
                    scan.table().value_totals(column, keys, |found| {
                        let code = code_of(key, found.key);
                        let cell = &mut cells[(code as usize * strata + found.stratum) * width..][..width];
                        cell[0] += found.rows as f64;
                        cell[1..].iter_mut().zip(found.totals).for_each(|(all, some)| *all += some.float);
                        codes.extend(Some(code).filter(|code| codes.last() != Some(code)));
                    })?;
                    self.profiles.push(Profile { key: index, cells });
                } else {
                    let null = (range.nulls && keys.has_null()).then_some(NULL_KEY);
                    codes.extend(
                        keys.clipped(range).flat_map(|(low, high)| low..=high).chain(null).map(|at| code_of(key, at)),
                    );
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
    pub fn caps(&self, sum: usize, candidate: Option<u32>) -> Option<Vec<Interval>> {
        let supersets = &self.settlement.sums[sum].supersets;
        let profiles = if candidate.is_some() { &self.profiles[..] } else { &[] };
        if supersets.is_empty() && profiles.is_empty() {
            return None;
        }
        let (scan, strata) = (self.scan, self.facts[sum].len());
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
            let bounds = supersets.iter().map(|rows| rows[stratum]).chain(of_group).map(|rows| bound(facts, rows));
            bounds.fold(Interval::ALL, Interval::intersect)
        };
        Some(self.facts[sum].iter().enumerate().map(cap).collect())
    }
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

fn facts(scan: &Scan, sum: usize, index: usize, verdict: Verdict) -> TermFacts {
    let (stratum, term, ranges) =
        (&scan.table().strata()[index], &scan.request().sums[sum].term, scan.ranges_in(index));
    if verdict == Verdict::None || *term == Term::Witness {
        return TermFacts::nothing(stratum.rows as f64);
    }
    let values = scan.term_bounds(sum, index);
    let mut facts = TermFacts { values, ratios: values, ..TermFacts::count(stratum.rows as f64) };
    if let (Some(control), Some(number)) = (scan.controls[sum], term.model()) {
        let range: KeyRange = ranges(control.field);
        let controls = range.values(control.float);
        facts.controls = if range.nulls { controls.hull(Interval::ZERO) } else { controls };
        facts.ratios = number.ratio_to(control.field, control.float, &ranges);
        facts.totals = scan.control_sums(sum, stratum.rows, &stratum.moments);
        if !facts.totals.squares.is_finite() {
            // Nothing can be worked out from such a control, so the stratum is read whole.
            (facts.values, facts.ratios) = (Interval::ALL, Interval::ALL);
        }
    }
    let may_add_nothing =
        verdict == Verdict::Some || !scan.request().groups.is_empty() || matches!(term, Term::Opaque { .. });
    if may_add_nothing {
        (facts.values, facts.ratios) = (facts.values.hull(Interval::ZERO), facts.ratios.hull(Interval::ZERO));
    }
    facts
}
