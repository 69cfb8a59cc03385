//! The memory that a thread works in.

use crate::kernels::Lanes;
use crate::{Partial, Scan, Tally};

#[derive(Debug)]
#[repr(align(64))]
pub(super) struct Buffer(pub Lanes);

/// Buffers and tallies that are kept from one task to the next.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    pub(super) buffers: Vec<Box<Buffer>>,
    /// By group, then sum.
    pub(super) tallies: Vec<Tally>,
    /// Whether each group has been used, which is kept up only if there are many.
    used: Vec<bool>,
    used_groups: Vec<u32>,
}

impl Scratch {
    pub(super) fn make_room(&mut self, groups: usize, sums: usize) {
        if self.used.is_empty() {
            // Zeroed memory is not even mapped until it is used.
            (self.tallies, self.used) = (bytemuck::zeroed_vec(groups * sums), vec![false; groups]);
        } else if self.used.len() < groups {
            self.tallies.resize(groups * sums, Tally::default());
            self.used.resize(groups, false);
        }
    }

    #[inline]
    pub(super) fn note_used(&mut self, group: u32) {
        if !std::mem::replace(&mut self.used[group as usize], true) {
            self.used_groups.push(group);
        }
    }

    /// The groups that have rows, leaving all tallies at zero.
    pub fn take_tallies(&mut self, scan: &Scan) -> Partial {
        let sums = scan.request().sums.len();
        if !scan.groups.are_many() {
            self.used_groups.clear();
            self.used_groups.extend(0..self.used.len() as u32);
        } else if scan.groups.dense_count().is_some() {
            // Memory is much faster in order. Numbers given on arrival depend on the threads, so those stay as found.
            self.used_groups.sort_unstable();
        }
        let (groups, tallies) =
            (Vec::with_capacity(self.used_groups.len()), Vec::with_capacity(self.used_groups.len() * sums));
        let mut partial = Partial { groups, tallies, ..Partial::default() };
        for group in self.used_groups.drain(..) {
            self.used[group as usize] = false;
            let found = &mut self.tallies[group as usize * sums..][..sums];
            if found.iter().any(|tally| tally.count > 0) {
                partial.groups.push(group);
                partial.tallies.extend(found.iter_mut().map(std::mem::take));
            }
        }
        partial
    }
}
