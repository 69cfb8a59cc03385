//! Looking values up in an index.

use crate::index::{ENTRY_BITS, bucket_of, hash_of_bytes, hash_of_key, mark_of};
use crate::segment::format::{IndexPartEntry, SectionEntry, Span};
use crate::{BLOCK_ROWS, Result, Run, Segment, Table};

/// The values to look up.
#[derive(Debug, Clone, Default)]
pub struct Sought {
    /// Their keys in the table, in ascending order.
    pub keys: Vec<i64>,
    /// Their texts, if the column has text that is stored plain.
    pub texts: Vec<String>,
}

/// One hash on its way through one part of an index.
struct Probe<'a> {
    segment: usize,
    part: &'a IndexPartEntry,
    hash: u32,
    /// What it reads next: its bucket's edges, and then its entries.
    next: Span,
}

fn records<T>(section: Span, first: usize, count: usize) -> Span {
    let size = size_of::<T>() as u64;
    Span { offset: section.offset.saturating_add(first as u64 * size), bytes: count as u64 * size }
}

impl Table {
    /// Every block that may hold one of the values in a column, with its stratum, in the order of the strata.
    ///
    /// A segment that has no index of the column gives all its pieces.
    pub fn look_up(&self, column: usize, sought: &Sought) -> Result<Vec<(usize, Run)>> {
        let mut runs = Vec::new();
        let mut probes = Vec::new();
        for (place, segment) in self.segments().iter().enumerate() {
            let Some(parts) = segment.section(column, SectionEntry::INDEX) else {
                for piece in 0..segment.piece_count() {
                    runs.push(Run { segment: place, piece, rows: 0..segment.piece(piece)?.rows as usize });
                }
                continue;
            };
            let hashes = self.hashes(column, place, sought)?;
            for part in segment.file.all::<IndexPartEntry>(parts)? {
                let buckets = (part.buckets.bytes as usize / size_of::<u32>()).saturating_sub(1);
                let edges = |hash| records::<u32>(part.buckets, bucket_of(hash, buckets), 2);
                probes.extend(hashes.iter().map(|&hash| Probe { segment: place, part, hash, next: edges(hash) }));
            }
        }
        self.send_for(&probes)?;
        for probe in &mut probes {
            let edges: &[u32] = self.segments()[probe.segment].file.all(probe.next)?;
            let count = edges[1].saturating_sub(edges[0]);
            probe.next = records::<u16>(probe.part.entries, edges[0] as usize, count as usize);
        }
        self.send_for(&probes)?;
        for probe in &probes {
            probe.add_blocks(&self.segments()[probe.segment], &mut runs)?;
        }
        let placed = |run: Run| Ok((self.place_of(self.segments()[run.segment].piece(run.piece)?.stratum), run));
        let mut runs = runs.into_iter().map(placed).collect::<Result<Vec<_>>>()?;
        runs.sort_unstable_by_key(|(stratum, run)| (*stratum, run.segment, run.piece, run.rows.start));
        runs.dedup();
        Ok(runs)
    }

    fn hashes(&self, column: usize, segment: usize, sought: &Sought) -> Result<Vec<u32>> {
        let codes = match &self.column(column)?.dictionary {
            Some(dictionary) => dictionary.codes_in(segment, &sought.keys),
            None => sought.keys.clone(),
        };
        let of_texts = sought.texts.iter().map(|text| hash_of_bytes(text.as_bytes()));
        Ok(codes.into_iter().map(hash_of_key).chain(of_texts).collect())
    }

    /// Has all the probes wait for the network or for memory at the same time.
    fn send_for(&self, probes: &[Probe<'_>]) -> Result<()> {
        for own in probes.chunk_by(|a, b| a.segment == b.segment) {
            self.segments()[own[0].segment]
                .send_for(own.iter().flat_map(|probe| [probe.next, probe.part.first_blocks]))?;
        }
        Ok(())
    }
}

impl Probe<'_> {
    fn add_blocks(&self, segment: &Segment, runs: &mut Vec<Run>) -> Result<()> {
        let damaged = || segment.file.damaged("an index names a block that is not there");
        let bits = self.part.block_bits;
        if bits >= ENTRY_BITS {
            return Err(damaged());
        }
        let numbers = segment.file.all::<u16>(self.next)?.iter().map(|entry| entry ^ mark_of(self.hash, bits));
        for number in numbers.filter(|number| number >> bits == 0) {
            let first_blocks: &[u16] = segment.file.all(self.part.first_blocks)?;
            let place = first_blocks.partition_point(|&first| first <= number).checked_sub(1).ok_or_else(damaged)?;
            let piece = self.part.first_piece as usize + place;
            let start = usize::from(number.wrapping_sub(first_blocks[place])) * BLOCK_ROWS;
            let end = (start + BLOCK_ROWS).min(segment.piece(piece)?.rows as usize);
            if start >= end {
                return Err(damaged());
            }
            runs.push(Run { segment: self.segment, piece, rows: start..end });
        }
        Ok(())
    }
}
