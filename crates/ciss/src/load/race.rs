//! An append that another writer has overtaken, which happens only in storage without locks.

use std::time::{Duration, Instant};

use ciss_block_store::{Layout, Manifest, SegmentRef, Table, Transaction};

use super::duplicates::refuse_duplicates;
use super::{LoadOptions, Receipt};
use crate::history::{Archive, Notes, Signature};
use crate::{Error, Result};

/// The longest wait before catching up. It doubles from the first to the last.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LAST_PAUSE: Duration = Duration::from_secs(2);

/// What is needed to put an append's rows on top of a later commit.
pub(super) struct Race<'a> {
    options: &'a LoadOptions,
    layout: Layout,
    added: Vec<SegmentRef>,
    /// The last vacuum before the rows were written. Their dictionaries may have words that a later one erased.
    vacuum: Option<Signature>,
    started: Instant,
    patience: Duration,
    pause: Duration,
}

impl<'a> Race<'a> {
    /// `None` unless `manifest` is `joined` with more segments, whose rows would be a sample of any state of the table.
    pub fn new(
        options: &'a LoadOptions,
        joined: Option<&Table>,
        manifest: &Manifest,
        notes: &Notes,
        patience: Duration,
    ) -> Option<Self> {
        let before = joined.map_or(&[][..], |table| &table.manifest().segments);
        let added = manifest.segments.strip_prefix(before)?.to_vec();
        // With a given seed, the winner may have drawn the same numbers.
        if !options.mode.appends() || options.seed.is_some() {
            return None;
        }
        Some(Self {
            options,
            layout: manifest.layout.clone(),
            added,
            vacuum: notes.last_vacuum.clone(),
            started: Instant::now(),
            patience,
            pause: FIRST_PAUSE,
        })
    }

    /// The latest state of the table with the new rows in it, if they still fit.
    pub fn catch_up(
        &mut self,
        transaction: &mut Transaction,
        receipt: &mut Receipt,
        archive: Archive<'_>,
    ) -> Result<(Manifest, Notes)> {
        let busy = || Error::Busy(receipt.table.clone());
        if self.started.elapsed() >= self.patience {
            return Err(busy());
        }
        // Losers who all came back at once would meet again.
        std::thread::sleep(self.pause.mul_f64(rand::random()));
        self.pause = LAST_PAUSE.min(2 * self.pause);
        transaction.catch_up()?;
        let mut manifest = transaction.manifest()?.filter(|latest| self.fits(&latest.layout)).ok_or_else(busy)?;
        let notes = Notes::of(&manifest)?;
        if notes.last_vacuum != self.vacuum {
            return Err(busy());
        }
        if !self.options.allow_duplicate {
            refuse_duplicates(&receipt.files, Some(&notes), archive)?;
        }
        manifest.version += 1;
        let restamped = |segment: &SegmentRef| SegmentRef { added: manifest.version, ..segment.clone() };
        manifest.segments.extend(self.added.iter().map(restamped));
        receipt.previous = notes.log.latest().cloned();
        receipt.seed = manifest.layout.seed;
        Ok((manifest, notes))
    }

    fn fits(&self, latest: &Layout) -> bool {
        let ours = &self.layout;
        (&ours.columns, &ours.measures, &ours.strata) == (&latest.columns, &latest.measures, &latest.strata)
    }
}
