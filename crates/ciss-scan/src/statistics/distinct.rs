//! COUNT(DISTINCT …), with a bit for each group and key.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ciss_plan::{KeyRange, KeySet, Number, Operand, Predicate, level_bands};

use super::GroupKeys;
use crate::block::{Selection, Visitor};
use crate::population::Population;
use crate::stored::totalled_column;
use crate::{Passes, Result, ScanError};

const MOST_WORDS: u64 = 1 << 23;
/// Up to this many bits, a pass may well find them all set long before its end.
const FEW_BITS: u64 = 1 << 20;

struct Marks {
    operand: Operand,
    keys: KeyRange,
    /// How many words each group has, and all have.
    width: usize,
    words: usize,
    /// The bits of each thread that is between tasks.
    spare: Mutex<Vec<Vec<u64>>>,
}

impl Marks {
    fn spare(&self) -> MutexGuard<'_, Vec<Vec<u64>>> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The keys found so far in each group.
    fn counts(&self) -> Vec<u64> {
        let mut spare = self.spare();
        let Some((all, others)) = spare.split_first_mut() else { return Vec::new() };
        for some in others {
            all.iter_mut().zip(some).for_each(|(all, some)| *all |= *some);
        }
        all.chunks(self.width).map(|words| words.iter().map(|word| u64::from(word.count_ones())).sum()).collect()
    }
}

impl Visitor for Marks {
    type Found = Option<Vec<u64>>;

    fn visit(&self, rows: &mut Selection<'_, '_>, found: &mut Self::Found) -> Result<()> {
        let words = &mut found.get_or_insert_with(|| self.spare().pop().unwrap_or_else(|| vec![0; self.words]))[..];
        let least = self.keys.min;
        let width = self.width;
        rows.for_each(&self.operand, move |group, key| {
            let offset = key.wrapping_sub(least) as usize;
            words[group as usize * width + offset / 64] |= 1 << (offset % 64);
        })
    }

    fn end(&self, found: &mut Self::Found) {
        self.spare().extend(found.take());
    }
}

pub(super) fn counts(rows: &Population, operand: &Operand, passes: &mut Passes) -> Result<GroupKeys> {
    let scan = &rows.scan;
    let keys = operand.keys(&|field| scan.range(field));
    let width = keys.span().div_ceil(64);
    let groups = scan.groups.dense_count().filter(|&groups| width.saturating_mul(groups as u64) <= MOST_WORDS);
    let groups = groups.ok_or(ScanError::Declined("the values that it counts are spread too widely"))?;
    let possible = Possible::of(rows, operand, keys)?;
    if possible.are_all_there {
        return Ok(vec![(0, possible.keys as i64)]);
    }
    let width = width as usize;
    let marks =
        Arc::new(Marks { operand: operand.clone(), keys, width, words: groups * width, spare: Mutex::default() });
    let mut counts = Vec::new();
    let visited = scan.for_visitor(Predicate::Constant(true), &[&operand.number])?;
    let listed = rows.groups.as_ref().filter(|groups| possible.keys.saturating_mul(groups.len() as u64) <= FEW_BITS);
    // A random part of the rows finds the keys sooner than any other.
    for levels in level_bands(if listed.is_some() { scan.table().rows() } else { 0 }) {
        passes.visit(&visited, rows.readings(rows.strata.iter().copied(), levels)?, marks.clone(), |_| Ok(()))?;
        counts = marks.counts();
        if listed.is_some_and(|groups| groups.iter().all(|&group| counts.get(group as usize) == Some(&possible.keys))) {
            break;
        }
    }
    Ok((0..).zip(counts).filter(|(_, count)| *count > 0).map(|(group, count)| (group, count as i64)).collect())
}

/// The keys that can occur.
struct Possible {
    keys: u64,
    /// Whether stored totals show that each does, in the one group.
    are_all_there: bool,
}

impl Possible {
    fn of(rows: &Population, operand: &Operand, range: KeyRange) -> Result<Self> {
        let scan = &rows.scan;
        let request = scan.request();
        let Number::Key(field) = operand.number else { return Ok(Self { keys: range.span(), are_all_there: false }) };
        let every_key = KeySet::not_null();
        let passing = request.filter.test_of(field).unwrap_or(&every_key);
        let is_own_test = |part: &Predicate| matches!(part, Predicate::Test(tested, _) if *tested == field);
        let are_all_there = request.groups.is_empty() && request.filter.conjuncts().iter().all(is_own_test);
        let Some(column) = totalled_column(scan, field)? else {
            return Ok(Self { keys: passing.count_in(range), are_all_there: false });
        };
        let mut occurs = vec![false; range.span() as usize];
        scan.table().value_totals(column, &passing.intersection(&every_key), |found| {
            occurs[found.key.abs_diff(range.min) as usize] = true
        })?;
        Ok(Self { keys: occurs.into_iter().filter(|&occurs| occurs).count() as u64, are_all_there })
    }
}
