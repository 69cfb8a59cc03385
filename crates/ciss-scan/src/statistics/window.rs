//! The keys of some rows that lie in a range, or else their counts in buckets.

use ciss_plan::KeyRange;

/// The buckets of all the windows of one pass, and the fewest and most of each.
const ALL_BUCKETS: usize = 1 << 22;
const LEAST_BUCKETS: usize = 16;
const MOST_BUCKETS: usize = 1 << 15;
/// A bucket takes as much memory as this many keys.
const KEYS_PER_BUCKET: usize = 3;
/// Keys too many for a bucket each are kept up to this many in all, since that saves a pass.
const ALL_KEYS: usize = 1 << 23;

pub(super) struct Window {
    pub keys: KeyRange,
    /// How many rows have smaller keys.
    pub below: u64,
    content: Content,
}

enum Content {
    Keys(Vec<i64>),
    /// A key's bucket is its offset without so many low bits.
    Buckets(Vec<Bucket>, u32),
}

#[derive(Clone, Copy)]
struct Bucket {
    rows: u64,
    least: i64,
    greatest: i64,
}

impl Window {
    /// One of so many `windows`, for at most `rows` rows.
    pub fn new(keys: KeyRange, rows: u64, windows: usize) -> Self {
        let buckets = (ALL_BUCKETS / windows).clamp(LEAST_BUCKETS, MOST_BUCKETS);
        let shift = (keys.max.abs_diff(keys.min) / buckets as u64).checked_ilog2().map_or(0, |bits| bits + 1);
        let buckets = (keys.max.abs_diff(keys.min) >> shift) as usize + 1;
        let most_keys = (KEYS_PER_BUCKET * buckets).max(if shift > 0 { ALL_KEYS / windows } else { 0 });
        let content = if rows <= most_keys as u64 {
            Content::Keys(Vec::new())
        } else {
            Content::Buckets(vec![Bucket { rows: 0, least: i64::MAX, greatest: i64::MIN }; buckets], shift)
        };
        Self { keys, below: 0, content }
    }

    #[inline]
    pub fn add(&mut self, key: i64) {
        match &mut self.content {
            _ if key < self.keys.min => self.below += 1,
            _ if key > self.keys.max => {}
            Content::Keys(keys) => keys.push(key),
            Content::Buckets(buckets, shift) => {
                let bucket = &mut buckets[(key.abs_diff(self.keys.min) >> *shift) as usize];
                *bucket =
                    Bucket { rows: bucket.rows + 1, least: bucket.least.min(key), greatest: bucket.greatest.max(key) };
            }
        }
    }

    /// The keys among which the one in this place of all the rows lies, and at most how many rows have those.
    pub fn around(&mut self, place: u64) -> Option<(KeyRange, u64)> {
        let mut place = place.checked_sub(self.below)?;
        match &mut self.content {
            Content::Keys(keys) => {
                if place >= keys.len() as u64 {
                    return None;
                }
                let (_, &mut key, _) = keys.select_nth_unstable(place as usize);
                Some((KeyRange::of(key, key), keys.len() as u64))
            }
            Content::Buckets(buckets, _) => {
                for bucket in buckets {
                    if place < bucket.rows {
                        return Some((KeyRange::of(bucket.least, bucket.greatest), bucket.rows));
                    }
                    place -= bucket.rows;
                }
                None
            }
        }
    }
}
