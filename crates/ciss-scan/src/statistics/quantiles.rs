//! Exact quantiles.
//!
//! Counts by stratum confine each wanted place to a *window* of keys, and only the strata that reach into one are read.
//! A window with few rows keeps their keys. One with many counts them in buckets, and the next pass takes one bucket.

use std::sync::Arc;

use ciss_plan::{KeyRange, Operand, Predicate, Quantile};

use super::GroupKeys;
use super::window::Window;
use crate::block::{Selection, Visitor};
use crate::passes::RowCount;
use crate::population::Population;
use crate::{Passes, Result, ScanError};

/// The most counts of a group in a stratum, and the most places to search for.
const MOST_COUNTS: usize = 1 << 22;
const MOST_SEARCHES: usize = 1 << 19;

/// Finds the group and the key of each row, with the stratum of each block's.
pub(super) struct KeyLister(pub Operand);

#[derive(Default)]
pub(super) struct ListedKeys {
    keys: Vec<(u32, i64)>,
    /// Each stratum, and where its keys end.
    ends: Vec<(usize, usize)>,
}

impl ListedKeys {
    pub fn by_stratum(&self) -> impl Iterator<Item = (usize, &[(u32, i64)])> {
        let starts = std::iter::once(0).chain(self.ends.iter().map(|end| end.1));
        starts.zip(&self.ends).map(|(start, &(stratum, end))| (stratum, &self.keys[start..end]))
    }
}

impl Visitor for KeyLister {
    type Found = ListedKeys;
    const FINDS_EACH_ROW: bool = true;

    fn visit(&self, rows: &mut Selection<'_, '_>, found: &mut ListedKeys) -> Result<()> {
        rows.for_each(&self.0, |group, key| found.keys.push((group, key)))?;
        found.ends.push((rows.stratum(), found.keys.len()));
        Ok(())
    }
}

/// The search for the key in one place of one group's order.
#[derive(Debug, Clone, Copy)]
struct Search {
    group: u32,
    place: u64,
    /// It lies among these, which at most `rows` rows have.
    keys: KeyRange,
    rows: u64,
}

struct Finder<'a> {
    rows: &'a Population,
    operand: &'a Operand,
    /// The operand's keys in each stratum.
    ranges: Vec<KeyRange>,
    /// In order.
    counts: Vec<RowCount>,
}

/// Each of some quantiles of one operand.
pub(super) fn find(
    rows: &Population,
    operand: &Operand,
    quantiles: &[Quantile],
    passes: &mut Passes,
) -> Result<Vec<GroupKeys>> {
    let ranges = (0..rows.scan.table().strata().len()).map(|stratum| operand.keys(&rows.scan.ranges_in(stratum)));
    let finder = Finder { rows, operand, ranges: ranges.collect(), counts: count(rows, passes)? };
    // Two searches for each group and quantile, and how far it lies from the first key to the second.
    let mut searches = Vec::new();
    let mut shares = Vec::new();
    for counts in finder.counts.chunk_by(|a, b| a.group == b.group) {
        for quantile in quantiles {
            let (place, share) = quantile.place(counts.iter().map(|count| count.rows).sum()).unwrap_or_default();
            searches.extend([place, place + u64::from(share > 0.0)].map(|place| finder.search(counts, place)));
            shares.push(share);
        }
        if searches.len() > MOST_SEARCHES {
            return Err(ScanError::TOO_MANY_GROUPS);
        }
    }
    while searches.iter().any(|search| search.keys.span() > 1) {
        finder.narrow(&mut searches, passes)?;
    }
    let mut found = vec![GroupKeys::new(); quantiles.len()];
    for (at, ([low, high], share)) in searches.as_chunks().0.iter().zip(shares).enumerate() {
        let key = Quantile::between(&operand.kind, low.keys.min.into(), high.keys.min.into(), share);
        found[at % quantiles.len()].push((low.group, key as i64));
    }
    Ok(found)
}

/// The rows of each group in each stratum that has some, in order.
fn count(rows: &Population, passes: &mut Passes) -> Result<Vec<RowCount>> {
    let merge = |counts: &mut Vec<RowCount>| {
        counts.sort_unstable();
        counts.dedup_by(|next, kept| {
            let is_same = (next.group, next.stratum) == (kept.group, kept.stratum);
            kept.rows += if is_same { next.rows } else { 0 };
            is_same
        });
        if counts.len() > MOST_COUNTS { Err(ScanError::TOO_MANY_GROUPS) } else { Ok(()) }
    };
    let mut counts = rows.known.clone();
    passes.count(&rows.scan, rows.whole_strata(|stratum| !rows.stored.covers(stratum))?, |count| {
        counts.push(count);
        if counts.len() > 2 * MOST_COUNTS { merge(&mut counts) } else { Ok(()) }
    })?;
    merge(&mut counts)?;
    Ok(counts)
}

fn overlap(a: KeyRange, b: KeyRange) -> bool {
    a.min <= b.max && b.min <= a.max
}

impl Finder<'_> {
    /// The key would be least if each row had its stratum's least, and greatest likewise.
    fn search(&self, counts: &[RowCount], place: u64) -> Search {
        let if_all_had = |end: fn(KeyRange) -> i64| {
            let mut ends: Vec<(i64, u64)> =
                counts.iter().map(|count| (end(self.ranges[count.stratum]), count.rows)).collect();
            ends.sort_unstable();
            let mut passed = 0;
            for (key, rows) in ends {
                passed += rows;
                if passed > place {
                    return key;
                }
            }
            0
        };
        let keys = KeyRange::of(if_all_had(|range| range.min), if_all_had(|range| range.max));
        let rows =
            counts.iter().filter(|count| overlap(self.ranges[count.stratum], keys)).map(|count| count.rows).sum();
        Search { group: counts[0].group, place, keys, rows }
    }

    fn counts_of(&self, group: u32) -> impl Iterator<Item = &RowCount> {
        let from = &self.counts[self.counts.partition_point(|count| count.group < group)..];
        from.iter().take_while(move |count| count.group == group)
    }

    /// Makes one pass.
    fn narrow(&self, searches: &mut [Search], passes: &mut Passes) -> Result<()> {
        let name = |search: &Search| (search.group, search.keys.min, search.keys.max);
        let mut open: Vec<Search> = searches.iter().copied().filter(|search| search.keys.span() > 1).collect();
        open.sort_unstable_by_key(name);
        open.dedup_by_key(|search| name(search));
        let mut windows: Vec<Window> =
            open.iter().map(|search| Window::new(search.keys, search.rows, open.len())).collect();
        let mut is_read = vec![false; self.ranges.len()];
        let mut windows_of = vec![0..0; open.last().map_or(0, |last| last.group as usize + 1)];
        for (at, (search, window)) in open.iter().zip(&mut windows).enumerate() {
            for count in self.counts_of(search.group) {
                let range = self.ranges[count.stratum];
                is_read[count.stratum] |= overlap(range, search.keys);
                window.below += if range.max < search.keys.min { count.rows } else { 0 };
            }
            let own = &mut windows_of[search.group as usize];
            let first = if own.end == 0 { at } else { own.start };
            *own = first..at + 1;
        }

        let scan = self.rows.scan.for_visitor(Predicate::Constant(true), &[&self.operand.number])?;
        let lister = Arc::new(KeyLister(self.operand.clone()));
        passes.visit(&scan, self.rows.whole_strata(|stratum| is_read[stratum])?, lister, |listed| {
            for (stratum, keys) in listed.by_stratum() {
                let greatest = self.ranges[stratum].max;
                for &(group, key) in keys {
                    let own = windows_of.get(group as usize).cloned().unwrap_or_default();
                    windows[own]
                        .iter_mut()
                        .filter(|window| greatest >= window.keys.min)
                        .for_each(|window| window.add(key));
                }
            }
            Ok(())
        })?;

        for search in searches.iter_mut().filter(|search| search.keys.span() > 1) {
            let window = &mut windows[open.partition_point(|other| name(other) < name(search))];
            let found = window.around(search.place);
            (search.keys, search.rows) =
                found.ok_or_else(|| ScanError::Internal("a quantile lies outside its strata".into()))?;
        }
        Ok(())
    }
}
