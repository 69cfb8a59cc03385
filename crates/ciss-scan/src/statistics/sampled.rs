//! What the executor may learn of a quantile that it estimates.

use std::sync::Arc;

use ciss_exec::{Distribution, ValuesRead};
use ciss_plan::{Interval, Operand, Predicate, Statistic};
use ciss_sampler::certified::{Layers, ValueFacts};

use super::quantiles::KeyLister;
use crate::population::Population;
use crate::{Passes, Result};

/// With more quantiles in all than this, the exact ones are found about as soon.
const MOST_ESTIMATED: usize = 256;
/// Each row that is read goes to every quantile of its group, so a longer list is found sooner exactly.
const MOST_SHARES: usize = 32;

/// What whole-stratum statistics say of some quantiles of one operand, if they can be estimated.
///
/// Rounds are planned from this, so it must never ask the table about a layer.
pub(super) fn distribution(rows: &Population, all: &[Statistic], indexes: &[usize]) -> Option<Distribution> {
    let scan = &rows.scan;
    let operand = &all[indexes[0]].operand;
    let groups = rows.groups.clone()?;
    let are_few = (1..=MOST_ESTIMATED).contains(&(groups.len() * indexes.len())) && indexes.len() <= MOST_SHARES;
    if !are_few || !operand.kind.is_numeric() {
        return None;
    }
    let facts_of = |&group: &u32| {
        let caps = rows.bounder.caps(scan, &rows.stored, 0, Some(group));
        let of_stratum = |(stratum, about): (usize, &ciss_block_store::Stratum)| {
            let keys = operand.keys(&scan.ranges_in(stratum));
            let most = (about.rows as f64).min(caps.as_ref().map_or(f64::INFINITY, |caps| caps[stratum].high));
            ValueFacts {
                values: Interval::new(operand.float_of(keys.min), operand.float_of(keys.max)),
                count: if rows.stored.covers(stratum) { Interval::ZERO } else { Interval::new(0.0, most) },
            }
        };
        scan.table().strata().iter().enumerate().map(of_stratum).collect::<Vec<_>>()
    };
    let mut facts: Vec<Vec<ValueFacts>> = groups.iter().map(facts_of).collect();
    for known in &rows.known {
        let count = &mut facts[groups.binary_search(&known.group).ok()?][known.stratum].count;
        *count = *count + Interval::point(known.rows as f64);
    }
    let quantiles = indexes.iter().filter_map(|&index| Some((index, all[index].quantile()?))).collect();
    Some(Distribution { quantiles, groups, facts, is_whole: !operand.number.is_float() })
}

/// Reads the values of the strata that want them, and counts the rows of the others unless that is stored.
pub(super) fn read(
    rows: &Population,
    operand: &Operand,
    layers: &[Layers],
    wants_values: &[bool],
    passes: &mut Passes,
) -> Result<ValuesRead> {
    let mut read = ValuesRead::default();
    let mut listed = Vec::new();
    let mut counted = Vec::new();
    for &Layers { stratum, ref levels } in layers {
        let reading = rows.scan.reading(stratum, levels.clone(), vec![true])?;
        read.rows.push(reading.rows() as u64);
        if wants_values[stratum] {
            listed.push(reading);
        } else if !rows.stored.covers(stratum) {
            counted.push(reading);
        }
    }
    passes.count(&rows.scan, counted, |count| {
        read.counts.push((count.stratum, count.group, count.rows));
        Ok(())
    })?;
    let scan = rows.scan.for_visitor(Predicate::Constant(true), &[&operand.number])?;
    passes.visit(&scan, listed, Arc::new(KeyLister(operand.clone())), |found| {
        let floats = |keys: &[(u32, i64)]| keys.iter().map(|&(group, key)| (group, operand.float_of(key))).collect();
        read.values.extend(found.by_stratum().map(|(stratum, keys)| (stratum, floats(keys))));
        Ok(())
    })?;
    Ok(read)
}
