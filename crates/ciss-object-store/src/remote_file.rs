//! An object that looks like a mapped file: ranges are downloaded into its cached copy before they are read.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use ciss_block_store::Mapped;
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore};

use crate::cache::Cache;
use crate::cache_file::{CacheFile, UNIT_BYTES, units_of};
use crate::client::{Client, abandoned};
use crate::failure::{copy, explain};

/// A gap of up to this many units costs less to download than another request does.
const BRIDGED_UNITS: usize = (64 << 10) / UNIT_BYTES;
/// Longer ranges are split, since one connection carries only a part of what the network can.
const REQUEST_UNITS: usize = (4 << 20) / UNIT_BYTES;

type Outcome = Arc<OnceLock<io::Result<()>>>;

pub(crate) struct RemoteFile {
    client: Arc<Client>,
    shared: Arc<Shared>,
}

/// What the downloads need.
struct Shared {
    bucket: AmazonS3,
    has_keys: bool,
    key: Path,
    cache: Arc<Cache>,
    copy: CacheFile,
    /// The download that will bring each unit.
    coming: Mutex<HashMap<usize, Outcome>>,
}

impl RemoteFile {
    pub fn new(client: Arc<Client>, key: Path, cache: Arc<Cache>, copy: CacheFile) -> Self {
        let bucket = client.bucket.clone();
        let has_keys = client.has_keys;
        Self { client, shared: Arc::new(Shared { bucket, has_keys, key, cache, copy, coming: Mutex::default() }) }
    }

    /// Starts downloading what is neither here nor coming, and gives the downloads that the ranges wait for.
    fn request(&self, ranges: &[Range<usize>]) -> io::Result<Vec<Outcome>> {
        let runtime = self.client.runtime()?;
        let copy = &self.shared.copy;
        let mut coming = self.shared.coming();
        for units in requests(ranges, |unit| !copy.has(unit) && !coming.contains_key(&unit)) {
            let outcome = Outcome::default();
            coming.extend(units.clone().map(|unit| (unit, outcome.clone())));
            let download = Download { shared: self.shared.clone(), units, outcome };
            let turn = self.client.downloads.clone().acquire_owned();
            runtime.spawn(async move {
                let _turn = turn.await;
                download.run().await;
            });
        }
        let mut awaited: Vec<_> = ranges.iter().flat_map(units_of).filter_map(|unit| coming.get(&unit)).collect();
        awaited.dedup_by(|a, b| Arc::ptr_eq(a, b));
        Ok(awaited.into_iter().cloned().collect())
    }
}

/// The runs of units to ask for, so that those of `ranges` that are missing come in few requests.
fn requests(ranges: &[Range<usize>], is_missing: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
    let mut units: Vec<usize> = ranges.iter().flat_map(units_of).filter(|&unit| is_missing(unit)).collect();
    units.sort_unstable();
    units.dedup();
    let mut requests: Vec<Range<usize>> = Vec::new();
    for unit in units {
        let reaches = |last: &&mut Range<usize>| {
            unit - last.end <= BRIDGED_UNITS && unit - last.start < REQUEST_UNITS && (last.end..unit).all(&is_missing)
        };
        match requests.last_mut().filter(reaches) {
            Some(last) => last.end = unit + 1,
            None => requests.push(unit..unit + 1),
        }
    }
    requests
}

impl Shared {
    fn coming(&self) -> MutexGuard<'_, HashMap<usize, Outcome>> {
        self.coming.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn download(&self, range: Range<usize>) -> io::Result<()> {
        let failed = |error| explain(&error, self.has_keys);
        let options =
            GetOptions { range: Some((range.start as u64..range.end as u64).into()), ..GetOptions::default() };
        let object = self.bucket.get_opts(&self.key, options).await.map_err(failed)?;
        let found = object.meta.size;
        let written = self.copy.bytes().len();
        let bytes = object.bytes().await.map_err(failed)?;
        if found != written as u64 || bytes.len() != range.len() {
            let reason = format!("it is damaged: it has {found} bytes where {written} were written");
            return Err(io::Error::new(ErrorKind::InvalidData, reason));
        }
        self.cache.write(&self.copy, range.start, &bytes)
    }

    /// Ends every download that is waiting its turn, so that none has to time out by itself.
    fn give_up(&self, error: &io::Error) {
        for (_, outcome) in self.coming().drain() {
            outcome.get_or_init(|| Err(copy(error)));
        }
    }
}

struct Download {
    shared: Arc<Shared>,
    units: Range<usize>,
    outcome: Outcome,
}

impl Download {
    async fn run(self) {
        if self.outcome.get().is_some() {
            return;
        }
        let end = self.shared.copy.bytes().len().min(self.units.end * UNIT_BYTES);
        match self.shared.download(self.units.start * UNIT_BYTES..end).await {
            Ok(()) => {
                let mut coming = self.shared.coming();
                if self.outcome.set(Ok(())).is_ok() {
                    for unit in self.units.clone() {
                        coming.remove(&unit);
                    }
                }
            }
            Err(error) => self.shared.give_up(&error),
        }
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        // After a panic, too, nobody is left waiting.
        if self.outcome.get().is_none() {
            self.shared.give_up(&abandoned());
        }
    }
}

impl Mapped for RemoteFile {
    fn bytes(&self) -> &[u8] {
        self.shared.copy.bytes()
    }

    fn fetch(&self, ranges: &[Range<usize>]) -> io::Result<()> {
        if ranges.iter().flat_map(units_of).all(|unit| self.shared.copy.has(unit)) {
            return Ok(());
        }
        self.request(ranges)?.iter().try_for_each(|outcome| outcome.wait().as_ref().map_err(copy).copied())
    }

    fn prefetch(&self, ranges: &[Range<usize>]) -> io::Result<()> {
        self.shared.copy.touch();
        self.request(ranges).map(drop)
    }

    fn release(&self, range: Range<usize>) {
        self.shared.copy.release(range);
    }

    fn fetch_again(&self, ranges: &[Range<usize>]) -> io::Result<bool> {
        // Whatever harmed these bytes, such as a power cut, may have harmed others.
        self.evict();
        for range in ranges {
            let shared = self.shared.clone();
            let range = range.clone();
            self.client.start(async move { Ok(shared.download(range).await) })?.wait()??;
        }
        Ok(true)
    }

    fn evict(&self) {
        self.shared.copy.delete();
    }

    fn is_evicted(&self) -> bool {
        self.shared.copy.is_deleted()
    }
}

impl Drop for RemoteFile {
    fn drop(&mut self) {
        // In a forked process, the lock's holder may be gone.
        if self.client.runtime().is_ok() {
            self.shared.give_up(&abandoned());
        }
    }
}

impl std::fmt::Debug for RemoteFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.shared.key.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit(number: usize) -> Range<usize> {
        number * UNIT_BYTES + 5..number * UNIT_BYTES + 6
    }

    #[test]
    fn near_ranges_share_a_request_unless_the_gap_is_here_already() {
        let ranges = [unit(40), unit(3), unit(0), unit(3), 7..7];
        assert_eq!(requests(&ranges, |_| true), [0..4, 40..41]);
        assert_eq!(requests(&ranges, |unit| unit != 1 && unit != 40), [0..1, 3..4]);
    }

    #[test]
    fn a_long_range_is_split() {
        let long = 0..(REQUEST_UNITS + 1) * UNIT_BYTES;
        assert_eq!(requests(&[long], |_| true), [0..REQUEST_UNITS, REQUEST_UNITS..REQUEST_UNITS + 1]);
    }
}
