//! How far out a row must lie to be among the first of its group.
//!
//! Strata are read from the outermost inward, and only while they could still raise a bar.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use ciss_plan::{End, KeyRange, KeySet, NULL_KEY, Number, Operand, Predicate, Verdict, level_bands};

use crate::block::{Selection, Visitor};
use crate::population::Population;
use crate::{Passes, Result, Scan, ScanError};

/// The score of a group that has no bar. Every row's is greater.
pub(crate) const NO_BAR: i64 = NULL_KEY;
/// The first step reads about this many rows, and each further one so many times more.
const FIRST_ROWS: usize = 1 << 10;
const GROWTH: usize = 4;
/// The most scores that are kept of all groups together.
const MOST_LEADERS: usize = 1 << 20;

/// The greatest score so far of each group, which any thread may raise.
#[derive(Debug)]
pub(crate) struct Scores(Vec<AtomicU64>);

impl Scores {
    pub fn new(scan: &Scan) -> Self {
        // Zeroed memory is not even mapped until it is used, so zero stands for no bar.
        Self(bytemuck::zeroed_vec(scan.groups.capacity()))
    }

    #[inline]
    pub fn get(&self, group: u32) -> i64 {
        self.0[group as usize].load(Ordering::Relaxed) as i64 ^ NO_BAR
    }

    #[inline]
    pub fn raise(&self, group: u32, score: i64) {
        if score > self.get(group) {
            self.0[group as usize].fetch_max((score ^ NO_BAR) as u64, Ordering::Relaxed);
        }
    }
}

/// For each group, the score of the row in a given place from one end, if it has so many.
#[derive(Debug)]
pub(crate) struct Bars {
    pub operand: Operand,
    pub end: End,
    pub scores: Scores,
    place: usize,
    /// The best scores so far of each group, unless one is all that is wanted.
    leaders: Mutex<Leaders>,
    /// The lowest bar of any group that can exist, as of the latest step.
    lowest: Scores,
}

#[derive(Debug, Default)]
struct Leaders {
    of_groups: HashMap<u32, BinaryHeap<Reverse<i64>>, foldhash::fast::RandomState>,
    count: usize,
}

impl Bars {
    /// `place` counts from 1.
    pub fn find(
        rows: &Population,
        operand: &Operand,
        end: End,
        place: usize,
        passes: &mut Passes,
    ) -> Result<Arc<Self>> {
        let scan = &rows.scan;
        let bars = Arc::new(Self {
            operand: operand.clone(),
            end,
            scores: Scores::new(scan),
            place,
            leaders: Mutex::default(),
            lowest: Scores(vec![AtomicU64::default()]),
        });
        let mut strata = Vec::new();
        for &stratum in &rows.strata {
            match bars.stored_best(scan, stratum) {
                Some((group, score)) => bars.scores.raise(group, score),
                None => strata.push(stratum),
            }
        }
        strata.sort_by_cached_key(|&stratum| Reverse(bars.best_in(&scan.ranges_in(stratum))));
        let bands = |stratum: usize| level_bands(scan.table().strata()[stratum].rows).map(move |band| (stratum, band));
        let mut steps = strata.into_iter().flat_map(bands);
        let mut step_rows = FIRST_ROWS;
        loop {
            bars.note_lowest(rows);
            let mut readings = Vec::new();
            let mut count = 0;
            while count < step_rows
                && let Some((stratum, levels)) = steps.next()
                && bars.wants(None, &scan.ranges_in(stratum))
            {
                let reading = scan.reading(stratum, levels, Vec::new())?;
                count += reading.rows();
                readings.push(reading);
            }
            if readings.is_empty() {
                return Ok(bars);
            }
            let beyond = scan.for_visitor(bars.reaching(bars.lowest().saturating_add(1)), &[&operand.number])?;
            passes.visit(&beyond, readings, bars.clone(), |()| Ok(()))?;
            step_rows = GROWTH * step_rows.max(count);
        }
    }

    /// The group and the score of a stratum's best row, if its range gives them: all its rows pass and share a group.
    fn stored_best(&self, scan: &Scan, stratum: usize) -> Option<(u32, i64)> {
        let request = scan.request();
        let ranges = scan.ranges_in(stratum);
        let keys = self.operand.keys(&ranges);
        let is_tight = self.operand.number.as_field().is_some_and(|field| request.fields[field].join.is_none())
            && keys.span() < u64::MAX;
        let is_whole = is_tight && self.place == 1 && request.filter.verdict(&ranges) == Verdict::All;
        if !is_whole {
            return None;
        }
        let group = scan.groups.constant(&request.groups, &ranges)?;
        Some((group, self.best_in(&ranges)))
    }

    fn note_lowest(&self, rows: &Population) {
        let lowest = rows.groups.as_ref().and_then(|groups| groups.iter().map(|&group| self.scores.get(group)).min());
        self.lowest.raise(0, lowest.unwrap_or(NO_BAR));
    }

    pub fn lowest(&self) -> i64 {
        self.lowest.get(0)
    }

    /// The bar of a group, or else the lowest.
    #[inline]
    pub fn of(&self, group: Option<u32>) -> i64 {
        group.map_or_else(|| self.lowest(), |group| self.scores.get(group))
    }

    /// The greatest score that a row in these ranges can have.
    #[inline]
    pub fn best_in(&self, ranges: &impl Fn(usize) -> KeyRange) -> i64 {
        let keys = self.operand.keys(ranges);
        if keys.has_values() { self.end.score(self.end.of(keys)) } else { NO_BAR }
    }

    /// A cheap condition that every row with at least this score meets.
    pub fn reaching(&self, score: i64) -> Predicate {
        match (&self.operand.number, self.end) {
            _ if score <= NO_BAR + 1 => Predicate::Constant(true),
            (&Number::Key(field), End::Greatest) => Predicate::test(field, KeySet::between(score, i64::MAX)),
            (&Number::Key(field), End::Least) => Predicate::test(field, KeySet::between(NULL_KEY, -score)),
            _ => Predicate::Constant(true),
        }
    }

    fn admit(&self, contenders: &[(u32, i64)]) -> Result<()> {
        let Leaders { of_groups, count } = &mut *self.leaders.lock().unwrap_or_else(PoisonError::into_inner);
        for &(group, score) in contenders.iter().filter(|(group, score)| *score > self.scores.get(*group)) {
            let leaders = of_groups.entry(group).or_default();
            leaders.push(Reverse(score));
            if leaders.len() > self.place {
                leaders.pop();
            } else {
                *count += 1;
            }
            if leaders.len() == self.place
                && let Some(&Reverse(last)) = leaders.peek()
            {
                self.scores.raise(group, last);
            }
        }
        if *count > MOST_LEADERS { Err(ScanError::TOO_MANY_ROWS) } else { Ok(()) }
    }
}

impl Visitor for Bars {
    type Found = ();

    #[inline]
    fn wants(&self, group: Option<u32>, ranges: &impl Fn(usize) -> KeyRange) -> bool {
        self.best_in(ranges) > self.of(group)
    }

    fn visit(&self, rows: &mut Selection<'_, '_>, (): &mut ()) -> Result<()> {
        if self.place == 1 {
            return rows.for_each(&self.operand, |group, key| self.scores.raise(group, self.end.score(key)));
        }
        let mut contenders = Vec::new();
        rows.for_each(&self.operand, |group, key| {
            if self.end.score(key) > self.scores.get(group) {
                contenders.push((group, self.end.score(key)));
            }
        })?;
        if contenders.is_empty() { Ok(()) } else { self.admit(&contenders) }
    }
}
