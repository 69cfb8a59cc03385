//! What a scan adds up.

use std::iter::Sum;
use std::ops::AddAssign;

use bytemuck::Zeroable;

use crate::ScanRequest;

/// An exact total has gone past 128 bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Overflow;

type Result<T> = std::result::Result<T, Overflow>;

/// The sums of one term over some rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Zeroable)]
pub struct Tally {
    /// Σt, if the term is an integer or a decimal.
    pub exact: i128,
    /// Σt, if it is a float.
    pub float: f64,
    /// How many rows added to it.
    pub count: u64,
    /// Σt².
    pub squares: f64,
    /// Σtx, unless the control x is 1 or the term itself.
    pub cross: f64,
}

impl Tally {
    /// That of so many rows that add nothing but their number.
    pub fn rows(count: u64) -> Self {
        Self { count, ..Self::default() }
    }

    /// Given the tally of x, that of the term `factor` × x.
    #[inline]
    #[must_use]
    pub fn times(self, factor: i64) -> Self {
        let exact = self.exact.wrapping_mul(factor.into());
        let cross = self.squares * factor as f64;
        Self { exact, squares: cross * factor as f64, cross, ..self }
    }

    /// Adds the tally of other rows.
    #[inline]
    pub fn add(&mut self, other: &Self) -> Result<()> {
        self.exact = self.exact.checked_add(other.exact).ok_or(Overflow)?;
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

impl Sum for Effort {
    fn sum<I: Iterator<Item = Self>>(efforts: I) -> Self {
        let mut all = Self::default();
        for effort in efforts {
            all += effort;
        }
        all
    }
}

/// What was found in some rows of one stratum.
#[derive(Debug, Default)]
pub struct Partial {
    /// The stratum.
    pub stratum: usize,
    /// What it took.
    pub effort: Effort,
    /// The groups that were seen.
    pub groups: Vec<u32>,
    /// By group, then sum.
    pub tallies: Vec<Tally>,
}

impl Partial {
    /// Each group that was seen, with a tally for each sum.
    pub fn groups(&self) -> impl Iterator<Item = (u32, &[Tally])> {
        let sums = self.tallies.len() / self.groups.len().max(1);
        self.groups.iter().copied().zip(self.tallies.chunks(sums.max(1)))
    }
}

const PAGE_GROUPS: usize = 256;

/// The running totals of every group, in order of first sight.
#[derive(Debug, Clone)]
pub struct Totals {
    sums: usize,
    grouped: bool,
    groups: Vec<u32>,
    /// One more than each group's place, or zero, in pages that are made when they are needed.
    places: Vec<Vec<u32>>,
    tallies: Vec<Tally>,
}

impl Totals {
    /// Nothing so far. A request without groups has its one group from the start.
    pub fn new(request: &ScanRequest) -> Self {
        let sums = request.sums.len();
        let grouped = !request.groups.is_empty();
        let mut totals = Self { sums, grouped, groups: Vec::new(), places: Vec::new(), tallies: Vec::new() };
        if !grouped {
            totals.place(0);
        }
        totals
    }

    /// The place of a group, which is added if it is new.
    #[inline]
    pub fn place(&mut self, group: u32) -> usize {
        let page = group as usize / PAGE_GROUPS;
        if self.places.len() <= page {
            self.places.resize(page + 1, Vec::new());
        }
        self.places[page].resize(PAGE_GROUPS, 0);
        let place = &mut self.places[page][group as usize % PAGE_GROUPS];
        if *place == 0 {
            self.groups.push(group);
            self.tallies.resize(self.groups.len() * self.sums, Tally::default());
            *place = self.groups.len() as u32;
        }
        *place as usize - 1
    }

    /// Adds to one sum of a group that has rows.
    #[inline]
    pub fn add_one(&mut self, group: u32, sum: usize, tally: &Tally) -> Result<()> {
        self.seen(group)[sum].add(tally)
    }

    /// Notes that a group has rows.
    pub fn note_seen(&mut self, group: u32) {
        if self.grouped {
            self.seen(group);
        }
    }

    /// Whether the request has groups.
    pub fn is_grouped(&self) -> bool {
        self.grouped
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
            for (all, some) in self.seen(group).iter_mut().zip(tallies) {
                all.add(some)?;
            }
        }
        Ok(())
    }

    /// The place of a group, if it has one.
    pub fn place_of(&self, group: u32) -> Option<usize> {
        let page = self.places.get(group as usize / PAGE_GROUPS)?;
        let entry = *page.get(group as usize % PAGE_GROUPS)?;
        (entry as usize).checked_sub(1)
    }

    /// How many sums each group has.
    pub fn sums(&self) -> usize {
        self.sums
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
