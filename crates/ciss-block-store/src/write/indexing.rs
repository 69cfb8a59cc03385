//! Writing an index.

use ciss_plan::NULL_KEY;

use super::file::FileWriter;
use crate::index::{bucket_of, hash_of_bytes, hash_of_key, mark_of};
use crate::segment::format::{IndexPartEntry, Span};
use crate::{BLOCK_ROWS, Result};

/// More would leave too few bits of the hash in an entry.
const PART_BLOCKS: usize = 1 << 12;
const ENTRIES_PER_BUCKET: usize = 10;

/// The hashes of each block of a chunk, without most repeats. `plain` has the values, if they have no keys.
pub(crate) fn block_hashes(keys: &[i64], plain: &[&[u8]]) -> Vec<Vec<u32>> {
    const SLOTS: usize = 2 * BLOCK_ROWS;
    let of_block = |(block, keys): (usize, &[i64])| {
        // No hash is equal to what its slot begins with.
        let mut latest: [u32; SLOTS] = std::array::from_fn(|slot| !(slot as u32));
        let mut hashes = Vec::with_capacity(keys.len());
        for (row, &key) in (block * BLOCK_ROWS..).zip(keys).filter(|(_, key)| **key != NULL_KEY) {
            let hash = plain.get(row).map_or_else(|| hash_of_key(key), |value| hash_of_bytes(value));
            if std::mem::replace(&mut latest[hash as usize % SLOTS], hash) != hash {
                hashes.push(hash);
            }
        }
        hashes
    };
    keys.chunks(BLOCK_ROWS).enumerate().map(of_block).collect()
}

/// The index of one column of a segment that is being written.
#[derive(Default)]
pub(crate) struct IndexBuilder {
    parts: Vec<IndexPartEntry>,
    /// The part in the making.
    first_piece: u32,
    first_blocks: Vec<u16>,
    blocks: Vec<Vec<u32>>,
}

impl IndexBuilder {
    /// Adds the next piece.
    pub fn add(&mut self, blocks: Vec<Vec<u32>>, file: &mut FileWriter) -> Result<()> {
        if self.blocks.len() + blocks.len() > PART_BLOCKS {
            self.write_part(file)?;
        }
        self.first_blocks.push(self.blocks.len() as u16);
        self.blocks.extend(blocks);
        Ok(())
    }

    /// Writes what is left, and gives the span of the parts.
    pub fn finish(mut self, file: &mut FileWriter) -> Result<Span> {
        self.write_part(file)?;
        file.append(&self.parts)
    }

    /// A counting sort by bucket.
    fn write_part(&mut self, file: &mut FileWriter) -> Result<()> {
        let blocks = std::mem::take(&mut self.blocks);
        let block_bits = blocks.len().next_power_of_two().ilog2();
        let mut entries = vec![0u16; blocks.iter().map(Vec::len).sum()];
        let buckets = entries.len() / ENTRIES_PER_BUCKET + 1;
        let mut edges = vec![0u32; buckets + 1];
        blocks.iter().flatten().for_each(|&hash| edges[bucket_of(hash, buckets)] += 1);
        let mut end = 0;
        for edge in &mut edges {
            end += *edge;
            *edge = end;
        }
        // Each bucket is filled from its end, which leaves its edge at its start.
        for (block, hashes) in blocks.iter().enumerate() {
            for &hash in hashes {
                let edge = &mut edges[bucket_of(hash, buckets)];
                *edge -= 1;
                entries[*edge as usize] = mark_of(hash, block_bits) | block as u16;
            }
        }
        self.parts.push(IndexPartEntry {
            first_piece: self.first_piece,
            block_bits,
            first_blocks: file.append(&self.first_blocks)?,
            buckets: file.append(&edges)?,
            entries: file.append(&entries)?,
        });
        self.first_piece += std::mem::take(&mut self.first_blocks).len() as u32;
        Ok(())
    }
}
