//! Earlier versions for queries.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ciss_block_store::Store;
use ciss_scan::Snapshot;
use ciss_sql::{Dated, Moment};

use super::{Archive, Era, Notes};
use crate::{Error, Result};

/// Each holds files open, and perhaps the indexes of joins.
const MOST_SNAPSHOTS: usize = 8;

/// A table's history as of one commit. Each part is read when it is first needed.
#[derive(Debug)]
pub(crate) struct Past {
    pub present: Arc<Snapshot>,
    pub notes: Notes,
    store: Store,
    present_era: Era,
    earlier_eras: OnceLock<Vec<Era>>,
    times: OnceLock<Vec<CommitTime>>,
    /// By the era's first version, and the number of its batches that are left out.
    snapshots: Mutex<HashMap<(u64, usize), Arc<Snapshot>>>,
}

#[derive(Debug)]
struct CommitTime {
    version: u64,
    /// Since 1970.
    micros: i64,
}

fn get_or_read<T>(cell: &OnceLock<T>, read: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => read().map(|found| cell.get_or_init(|| found)),
    }
}

impl Past {
    pub fn new(present: Arc<Snapshot>, store: Store) -> Result<Self> {
        let manifest = present.table().manifest();
        let notes = Notes::of(manifest)?;
        let present_era = notes.present_era(manifest);
        Ok(Self {
            present,
            notes,
            store,
            present_era,
            earlier_eras: OnceLock::new(),
            times: OnceLock::new(),
            snapshots: Mutex::default(),
        })
    }

    fn name(&self) -> &str {
        &self.present.table().manifest().name
    }

    pub fn archive(&self) -> Archive<'_> {
        Archive { store: &self.store, table: self.name() }
    }

    /// The table at each of some moments. Versions of one era share a snapshot, and so one sample.
    pub fn at(&self, moments: &[Moment]) -> Result<Vec<Dated>> {
        let versions = moments.iter().map(|moment| self.version_at(moment)).collect::<Result<Vec<u64>>>()?;
        let dated = |&version: &u64| {
            let era = self.era_of(version)?;
            let earliest = versions.iter().copied().filter(|&other| era.has(other)).min().unwrap_or(version);
            Ok(Dated { snapshot: self.snapshot(era, earliest)?, version })
        };
        versions.iter().map(dated).collect()
    }

    fn version_at(&self, moment: &Moment) -> Result<u64> {
        let manifest = self.present.table().manifest();
        let version = match moment {
            Moment::Latest => manifest.version,
            Moment::Version(version) => *version,
            Moment::Tag(name) => self.notes.tag(name, manifest).map_err(Error::sql)?.version,
            Moment::Time(micros) => self.version_in_force(*micros)?,
        };
        match self.notes.obstacle_to(version, manifest) {
            Some(reason) => Err(Error::sql(reason)),
            None => Ok(version),
        }
    }

    fn version_in_force(&self, micros: i64) -> Result<u64> {
        let times = get_or_read(&self.times, || {
            let commits = self.notes.log.all(self.archive())?;
            Ok(commits.iter().map(|commit| CommitTime { version: commit.version, micros: commit.micros() }).collect())
        })?;
        let name = self.name();
        let shown = |micros| chrono::DateTime::from_timestamp_micros(micros).map_or(String::new(), |at| at.to_string());
        let (made, later) = times.split_at(times.partition_point(|time| time.micros <= micros));
        let Some(latest) = made.last() else {
            let first = later.first().map_or(String::new(), |time| shown(time.micros));
            let reason = format!("table {name:?} has no version at {}; its history begins at {first}", shown(micros));
            return Err(Error::sql(reason));
        };
        if later.first().is_some_and(|next| next.version != latest.version + 1) {
            return Err(Error::sql(format!("table {name:?} has lost the record of its commits at {}", shown(micros))));
        }
        Ok(latest.version)
    }

    fn era_of(&self, version: u64) -> Result<&Era> {
        if self.present_era.has(version) {
            return Ok(&self.present_era);
        }
        let eras = get_or_read(&self.earlier_eras, || self.notes.earlier_eras(self.archive()))?;
        let era = eras.iter().find(|era| era.has(version));
        era.ok_or_else(|| Error::sql(format!("version {version} of table {:?} is no longer kept", self.name())))
    }

    fn snapshot(&self, era: &Era, version: u64) -> Result<Arc<Snapshot>> {
        let snapshots = || self.snapshots.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (era.first, era.batches_until(version));
        if let Some(known) = snapshots().get(&key) {
            return Ok(known.clone());
        }
        let opened = Arc::new(Snapshot::new(self.store.open_state(era.since(self.name(), version))?));
        let mut snapshots = snapshots();
        if snapshots.len() >= MOST_SNAPSHOTS {
            snapshots.clear();
        }
        Ok(snapshots.entry(key).or_insert(opened).clone())
    }
}
