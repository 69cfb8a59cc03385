//! Indexes from a value to the blocks that may hold it.
//!
//! A segment's index of a column is a hash table for every 4,096 blocks. An entry has a block's number and a few bits
//! of the hash, so it takes two bytes, and about one block in two tables is named in vain.

use crate::layout::mix;

/// The bits of an entry.
pub(crate) const ENTRY_BITS: u32 = u16::BITS;

#[inline]
pub(crate) fn hash_of_key(key: i64) -> u32 {
    (mix(key as u64) >> 32) as u32
}

/// That of a value which is stored plain.
pub(crate) fn hash_of_bytes(bytes: &[u8]) -> u32 {
    hash_of_key(!i64::from(crc32fast::hash(bytes)))
}

#[inline]
pub(crate) fn bucket_of(hash: u32, buckets: usize) -> usize {
    ((u64::from(hash) * buckets as u64) >> 32) as usize
}

/// The entry of a hash in block zero.
#[inline]
pub(crate) fn mark_of(hash: u32, block_bits: u32) -> u16 {
    (hash << block_bits) as u16
}
