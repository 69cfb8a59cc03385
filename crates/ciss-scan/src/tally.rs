//! What a scan adds up.

use std::ops::AddAssign;

use bytemuck::Zeroable;
use ciss_block_store::Total;

use crate::{Result, Scan, ScanError};

/// The sums of one term over some rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Zeroable)]
pub struct Tally {
    /// Σt, if the term is an integer or a decimal.
    pub exact: i128,
    /// Σt, if it is a float.
    pub float: f64,
    /// How many rows added to it.
    pub count: u64,
    pub(crate) squares: f64,
    /// Σtx, unless the control x is 1 or the term itself.
    pub(crate) cross: f64,
}

impl Tally {
    pub(crate) fn rows(count: u64) -> Self {
        Self { count, ..Self::default() }
    }

    pub(crate) fn stored(count: u64, total: Total, float: bool) -> Self {
        Self { count, exact: total.exact(), float: if float { total.float } else { 0.0 }, ..Self::default() }
    }

    /// Given the tally of x, that of the term `factor` × x.
    #[inline]
    pub(crate) fn times(self, factor: i64) -> Self {
        let (exact, cross) = (self.exact.wrapping_mul(factor.into()), self.squares * factor as f64);
        Self { exact, squares: cross * factor as f64, cross, ..self }
    }

    #[inline]
    pub(crate) fn add(&mut self, other: &Self) -> Result<()> {
        self.exact = self.exact.checked_add(other.exact).ok_or(ScanError::Overflow)?;
        self.float += other.float;
        self.count += other.count;
        self.squares += other.squares;
        self.cross += other.cross;
        Ok(())
    }
}

/// How much a scan had to read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Effort {
    /// Rows whose column data was touched.
    pub rows_read: u64,
    /// Blocks whose column data was touched.
    pub blocks_read: u64,
    /// Blocks that their statistics answered for.
    pub blocks_skipped: u64,
}

impl AddAssign for Effort {
    fn add_assign(&mut self, other: Self) {
        self.rows_read += other.rows_read;
        self.blocks_read += other.blocks_read;
        self.blocks_skipped += other.blocks_skipped;
    }
}

/// What was found in some rows of one stratum.
#[derive(Debug, Default)]
pub struct Partial {
    /// The stratum.
    pub stratum: usize,
    /// What it took.
    pub effort: Effort,
    pub(crate) groups: Vec<u32>,
    /// By group, then sum.
    pub(crate) tallies: Vec<Tally>,
}

impl Partial {
    /// Each group that was seen, with a tally for each sum.
    pub fn groups(&self) -> impl Iterator<Item = (u32, &[Tally])> {
        self.groups.iter().copied().zip(self.tallies.chunks((self.tallies.len() / self.groups.len().max(1)).max(1)))
    }
}

/// The running totals of every group, in order of first sight.
#[derive(Debug, Clone)]
pub struct Totals {
    sums: usize,
    grouped: bool,
    groups: Vec<u32>,
    /// One more than each group's place, or zero.
    places: Vec<u32>,
    tallies: Vec<Tally>,
}

impl Totals {
    /// Nothing so far. A request without groups has its one group from the start.
    pub fn new(scan: &Scan) -> Self {
        let places = vec![0; scan.groups.dense_count().unwrap_or(0)];
        let (sums, grouped) = (scan.request().sums.len(), !scan.request().groups.is_empty());
        let mut totals = Self { sums, grouped, groups: Vec::new(), places, tallies: Vec::new() };
        if !grouped {
            totals.place(0);
        }
        totals
    }

    /// The place of a group, which is added if it is new.
    #[inline]
    pub fn place(&mut self, group: u32) -> usize {
        if self.places.len() <= group as usize {
            self.places.resize(2 * group as usize + 1, 0);
        }
        let place = &mut self.places[group as usize];
        if *place == 0 {
            self.groups.push(group);
            self.tallies.resize(self.groups.len() * self.sums, Tally::default());
            *place = self.groups.len() as u32;
        }
        *place as usize - 1
    }

    #[inline]
    pub(crate) fn add_one(&mut self, group: u32, sum: usize, tally: &Tally) -> Result<()> {
        self.seen(group)[sum].add(tally)
    }

    /// The tallies of a group that has rows. With groups, the first sum is the witness of that.
    #[inline]
    fn seen(&mut self, group: u32) -> &mut [Tally] {
        let first = self.place(group) * self.sums;
        self.tallies[first].count = self.tallies[first].count.max(self.grouped.into());
        &mut self.tallies[first..][..self.sums]
    }

    /// Adds what a scan found.
    pub fn add(&mut self, partial: &Partial) -> Result<()> {
        for (group, tallies) in partial.groups() {
            self.seen(group).iter_mut().zip(tallies).try_for_each(|(all, some)| all.add(some))?;
        }
        Ok(())
    }

    /// Whether a group has a place.
    pub fn has(&self, group: u32) -> bool {
        self.places.get(group as usize).is_some_and(|&place| place > 0)
    }

    /// The group at each place.
    pub fn groups(&self) -> &[u32] {
        &self.groups
    }

    /// The tallies of the group at `place`.
    #[inline]
    pub fn at(&self, place: usize) -> &[Tally] {
        &self.tallies[place * self.sums..][..self.sums]
    }

    /// Whether the group at `place` is known to exist. The one group of a request without groups always does.
    pub fn is_seen(&self, place: usize) -> bool {
        !self.grouped || self.at(place)[0].count > 0
    }
}
