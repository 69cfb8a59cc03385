//! The memory that a thread works in.

use std::collections::HashMap;

use super::buffers::{Buffer, CodeBuffer};
use super::holds_tallies;
use super::packed::PackedCells;
use super::wide::WideCells;
use crate::{Partial, Result, Scan, Tally};

/// Up to this many dense groups, a pass over all their cells costs little beside a reading.
pub(crate) const MOST_PACKED_GROUPS: usize = 1 << 16;

/// Where a thread keeps the sums of each group.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Keeping {
    /// In tallies by group.
    #[default]
    Tallies,
    /// The same, but where it can it first adds rows to packed cells.
    Packed,
    /// In tallies by order of arrival, since a sample meets few of very many groups.
    Slots,
    /// In one word for each of very many groups, until the scan ends.
    Wide,
}

impl Keeping {
    pub fn of(scan: &Scan, sampling: bool) -> Self {
        // Packed cells are all emptied after each stratum, which can take longer than a small table's rows do.
        let table = scan.table();
        let has_few_rows = |groups: usize| (groups * table.strata().len()) as u64 > table.rows() / 2;
        let can_be_wide = || holds_tallies(scan, sampling) && WideCells::can_hold(scan);
        match scan.groups.dense_count() {
            None => Self::Tallies,
            Some(groups @ ..=MOST_PACKED_GROUPS) if has_few_rows(groups) && can_be_wide() => Self::Wide,
            Some(..=MOST_PACKED_GROUPS) => Self::Packed,
            Some(_) if sampling => Self::Slots,
            Some(_) if WideCells::can_hold(scan) => Self::Wide,
            Some(_) => Self::Tallies,
        }
    }
}

/// Buffers and tallies that are kept from one task to the next.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    pub(super) buffers: Vec<Box<Buffer>>,
    pub(super) code_buffers: Vec<Box<CodeBuffer>>,
    pub(super) keeping: Keeping,
    /// By group or slot, then sum.
    pub(super) tallies: Vec<Tally>,
    pub(super) packed: PackedCells,
    pub(crate) wide: WideCells,
    slots: HashMap<u32, u32, foldhash::fast::RandomState>,
    /// The group in each slot.
    slotted: Vec<u32>,
    /// Whether each place has been used, and those that have.
    used: Vec<bool>,
    used_groups: Vec<u32>,
}

impl Scratch {
    /// Gets ready for a task.
    pub(super) fn prepare(&mut self, scan: &Scan, keeping: Keeping) {
        self.keeping = keeping;
        match keeping {
            Keeping::Slots => {}
            Keeping::Wide => self.wide.make_room(scan),
            _ => self.make_room(scan.groups.dense_count().unwrap_or(0), scan.request().sums.len()),
        }
    }

    pub(super) fn make_room(&mut self, groups: usize, sums: usize) {
        if self.used.len() >= groups {
            return;
        }
        if self.used_groups.is_empty() {
            // Zeroed memory is not even mapped until it is used.
            self.tallies = bytemuck::zeroed_vec(groups * sums);
            self.used = vec![false; groups];
        } else {
            self.tallies.resize(groups * sums, Tally::default());
            self.used.resize(groups, false);
        }
    }

    /// The place among the tallies of a group that has rows.
    #[inline]
    pub(super) fn place_of(&mut self, group: u32, sums: usize) -> u32 {
        let place = if self.keeping == Keeping::Slots { self.slot_of(group, sums) } else { group };
        if !std::mem::replace(&mut self.used[place as usize], true) {
            self.used_groups.push(place);
        }
        place
    }

    fn slot_of(&mut self, group: u32, sums: usize) -> u32 {
        let slot = *self.slots.entry(group).or_insert_with(|| {
            self.slotted.push(group);
            self.slotted.len() as u32 - 1
        });
        if slot as usize >= self.used.len() {
            self.make_room(2 * self.slotted.len(), sums);
        }
        slot
    }

    /// Adds to one of `sums` sums of a group.
    #[inline]
    pub(super) fn add(&mut self, group: u32, sum: usize, sums: usize, tally: &Tally) -> Result<()> {
        if self.keeping == Keeping::Wide {
            self.wide.add(group, sum, tally);
            return Ok(());
        }
        let place = self.place_of(group, sums) as usize;
        Ok(self.tallies[place * sums + sum].add(tally)?)
    }

    /// Whether a sum is known to have a row in a group.
    #[inline]
    pub(super) fn has_rows(&self, group: u32, sum: usize, sums: usize) -> bool {
        matches!(self.keeping, Keeping::Tallies | Keeping::Packed)
            && self.tallies[group as usize * sums + sum].count > 0
    }

    /// The groups that have rows, leaving all tallies at zero.
    pub fn take_tallies(&mut self, scan: &Scan) -> Partial {
        let sums = scan.request().sums.len();
        if scan.groups.dense_count().is_some() {
            // Memory is much faster in order. Numbers given on arrival depend on the threads, so those stay as found.
            self.used_groups.sort_unstable();
        }
        let groups = Vec::with_capacity(self.used_groups.len());
        let tallies = Vec::with_capacity(self.used_groups.len() * sums);
        let mut partial = Partial { groups, tallies, ..Partial::default() };
        for place in self.used_groups.drain(..) {
            self.used[place as usize] = false;
            let found = &mut self.tallies[place as usize * sums..][..sums];
            if found.iter().any(|tally| tally.count > 0) {
                partial.groups.push(self.slotted.get(place as usize).copied().unwrap_or(place));
                partial.tallies.extend(found.iter_mut().map(std::mem::take));
            }
        }
        self.slots.clear();
        self.slotted.clear();
        partial
    }
}
