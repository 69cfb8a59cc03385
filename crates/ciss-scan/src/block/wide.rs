//! The exact sums of very many groups, in a word or a bit each.

use ciss_plan::{Shortlist, Term};

use super::{CodeBuffer, Reader};
use crate::mask::Mask;
use crate::{Partial, Result, Scan, Tally};

/// Groups are handed over this many at a time.
const HANDED_GROUPS: usize = 1 << 13;

#[derive(Debug, Default)]
pub(crate) struct WideCells(Vec<Cells>);

#[derive(Debug)]
enum Cells {
    /// A bit for each group that has a row.
    Witnesses(Vec<u64>),
    Counts(Vec<i64>),
    /// Twice the total, and one more if there is a row.
    Totals(Vec<i64>),
}

#[inline(always)]
fn add_total(cell: &mut i64, value: i64) {
    *cell = cell.wrapping_add(value << 1) | 1;
}

impl Cells {
    /// The count or the total, if it has a row.
    #[inline]
    fn get(&self, group: usize) -> Option<i64> {
        match self {
            Self::Witnesses(bits) => (bits[group / 64] >> (group % 64) & 1 == 1).then_some(1),
            Self::Counts(counts) => (counts[group] > 0).then_some(counts[group]),
            Self::Totals(totals) => (totals[group] & 1 == 1).then_some(totals[group] >> 1),
        }
    }

    /// Of a total's count, it tells only that there is a row.
    fn tally(&self, group: usize) -> Tally {
        match (self, self.get(group)) {
            (_, None) => Tally::default(),
            (Self::Totals(_), Some(total)) => Tally { exact: total.into(), ..Tally::rows(1) },
            (_, Some(count)) => Tally::rows(count as u64),
        }
    }
}

impl WideCells {
    /// Whether each sum is exact, and far from overflowing a word.
    pub fn can_hold(scan: &Scan) -> bool {
        let strata = scan.table().strata().iter().enumerate();
        let gross = |sum| {
            strata.clone().map(|(at, stratum)| stratum.rows as f64 * scan.term_bounds(sum, at).magnitude()).sum::<f64>()
        };
        let fits = |(sum, about): (usize, &ciss_plan::Sum)| {
            !matches!(about.term, Term::Opaque { .. }) && !about.term.is_float() && gross(sum) < 4e18
        };
        scan.request().sums.iter().enumerate().all(fits)
    }

    pub(super) fn make_room(&mut self, scan: &Scan) {
        let groups = scan.groups.capacity();
        let cells = |sum: &ciss_plan::Sum| match sum.term {
            Term::Witness => Cells::Witnesses(vec![0; groups.div_ceil(64)]),
            Term::One => Cells::Counts(vec![0; groups]),
            _ => Cells::Totals(vec![0; groups]),
        };
        if self.0.is_empty() {
            self.0 = scan.request().sums.iter().map(cells).collect();
        }
    }

    pub(super) fn add(&mut self, group: u32, sum: usize, tally: &Tally) {
        let group = group as usize;
        match &mut self.0[sum] {
            Cells::Witnesses(bits) => bits[group / 64] |= 1 << (group % 64),
            Cells::Counts(counts) => counts[group] += tally.count as i64,
            Cells::Totals(totals) => add_total(&mut totals[group], tally.exact as i64),
        }
    }

    /// Takes over what another thread has found.
    pub fn merge(&mut self, other: Self) {
        if self.0.is_empty() {
            *self = other;
            return;
        }
        for pair in self.0.iter_mut().zip(other.0) {
            match pair {
                (Cells::Witnesses(all), Cells::Witnesses(some)) => {
                    all.iter_mut().zip(some).for_each(|(all, some)| *all |= some)
                }
                (Cells::Counts(all), Cells::Counts(some)) => {
                    all.iter_mut().zip(some).for_each(|(all, some)| *all += some)
                }
                (Cells::Totals(all), Cells::Totals(some)) => {
                    all.iter_mut().zip(some).for_each(|(all, some)| *all = (*all + (some & !1)) | (some & 1));
                }
                _ => {}
            }
        }
    }

    /// Hands over the groups that have rows, or only those that may be on the request's shortlist.
    ///
    /// Other rows have added to the `begun` groups, so nothing here tells their places.
    pub fn hand_over(&self, scan: &Scan, begun: &[u32], found: &mut dyn FnMut(Partial) -> Result<()>) -> Result<()> {
        let groups = if self.0.is_empty() { 0 } else { scan.groups.capacity() };
        let listed = match scan.request().shortlist {
            Some(shortlist) if groups > 0 => self.shortlisted(shortlist, groups, begun),
            _ => None,
        };
        let mut all = 0..groups as u32;
        let mut listed = listed.map(Vec::into_iter);
        let candidates: &mut dyn Iterator<Item = u32> = if let Some(listed) = &mut listed { listed } else { &mut all };
        let mut partial = Partial::default();
        for group in candidates.filter(|&group| self.0.iter().any(|cells| cells.get(group as usize).is_some())) {
            partial.groups.push(group);
            partial.tallies.extend(self.0.iter().map(|cells| cells.tally(group as usize)));
            if partial.groups.len() == HANDED_GROUPS {
                found(std::mem::take(&mut partial))?;
            }
        }
        found(partial)
    }

    /// The groups that may be among the first, in order, unless too few have a value to rule out any.
    fn shortlisted(&self, Shortlist { sum, end, count }: Shortlist, groups: usize, begun: &[u32]) -> Option<Vec<u32>> {
        let mut begun = begun.to_vec();
        begun.sort_unstable();
        let mut leaders = Vec::new();
        let mut bar = i64::MIN;
        // Keeps the first `count` and their ties, and gives the score of the last.
        let cut = |leaders: &mut Vec<(i64, u32)>| {
            let bar = leaders.select_nth_unstable_by(count - 1, |a, b| b.cmp(a)).1.0;
            leaders.retain(|leader| leader.0 >= bar);
            bar
        };
        let mut room = 2 * count + 1024;
        let (Cells::Counts(cells) | Cells::Totals(cells)) = &self.0[sum] else { return None };
        // The cells sort like their values. A group that the sum has no row of is zero there.
        for (group, &cell) in (0..groups as u32).zip(cells) {
            let score = if cell == 0 { i64::MIN } else { end.score(cell) };
            if score >= bar && cell != 0 && begun.binary_search(&group).is_err() {
                leaders.push((score, group));
                if leaders.len() == room {
                    bar = cut(&mut leaders);
                    room = room.max(2 * leaders.len());
                }
            }
        }
        if leaders.len() < count {
            return None;
        }
        cut(&mut leaders);
        let mut listed: Vec<u32> = leaders.into_iter().map(|leader| leader.1).chain(begun).collect();
        listed.sort_unstable();
        Some(listed)
    }
}

impl Reader<'_> {
    /// Adds the selected rows to a sum.
    pub(super) fn add_wide(&mut self, sum: usize, groups: &CodeBuffer, mask: &Mask) -> Result<()> {
        let values = match &self.scan.request().sums[sum].term {
            Term::Number(number) => self.number(number, mask)?,
            _ => self.buffer(),
        };
        let group = |row: usize| groups.0[row] as usize;
        match &mut self.scratch.wide.0[sum] {
            Cells::Witnesses(bits) => mask.for_each(|row| bits[group(row) / 64] |= 1 << (group(row) % 64)),
            Cells::Counts(counts) => mask.for_each(|row| counts[group(row)] += 1),
            Cells::Totals(totals) => mask.for_each(|row| add_total(&mut totals[group(row)], values.0[row])),
        }
        self.recycle(values);
        Ok(())
    }
}
