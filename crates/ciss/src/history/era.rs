//! The rows of the versions between two replacements of a table.

use ciss_block_store::{Layout, Manifest, SegmentRef, Transaction};
use ciss_ingest::ColumnFormat;
use serde::{Deserialize, Serialize};

use super::alteration::Alteration;
use crate::rewrite::Rewrite;
use crate::{Control, Result};

/// Batches are merged once the later ones together are this fraction of the one before.
const BATCH_RATIO: u64 = 8;
/// No merge makes a batch larger than this, so that no restatement waits long for one.
const MOST_MERGED_ROWS: u64 = 1 << 21;

/// Versions that share their columns, strata and sample.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Era {
    pub first: u64,
    pub last: u64,
    pub layout: Layout,
    pub formats: Vec<ColumnFormat>,
    #[serde(default)]
    pub alterations: Vec<Alteration>,
    pub order_is_fixed: bool,
    /// The rows of its last version.
    pub segments: Vec<SegmentRef>,
    pub retired: Vec<Batch>,
}

/// All the rows that some consecutive versions removed.
///
/// Which segment a row lies in depends on its level, but which batch does not. So a query may leave out a batch, and
/// never a segment.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Batch {
    /// The last of those versions.
    pub last: u64,
    pub segments: Vec<SegmentRef>,
}

impl Batch {
    fn rows(&self) -> u64 {
        self.segments.iter().map(|segment| segment.rows).sum()
    }
}

impl Era {
    pub fn has(&self, version: u64) -> bool {
        (self.first..=self.last).contains(&version)
    }

    /// The columns as they were before later loads added or widened any.
    pub fn columns_at(&self, version: u64) -> Result<(Layout, Vec<ColumnFormat>)> {
        let mut layout = self.layout.clone();
        let mut formats = self.formats.clone();
        for alteration in self.alterations.iter().rev().take_while(|alteration| alteration.version > version) {
            alteration.take_back(&mut layout, &mut formats)?;
        }
        Ok((layout, formats))
    }

    /// How many batches were removed by this version or before it.
    pub fn batches_until(&self, version: u64) -> usize {
        self.retired.partition_point(|batch| batch.last <= version)
    }

    pub fn all_segments(&self) -> impl Iterator<Item = &SegmentRef> {
        self.segments.iter().chain(self.retired.iter().flat_map(|batch| &batch.segments))
    }

    /// A stamped state with every row of this version and of the era's later ones.
    pub fn since(&self, table: &str, version: u64) -> Manifest {
        let retired = self.retired[self.batches_until(version)..].iter().flat_map(|batch| &batch.segments);
        Manifest::stamped(table, self.last, &self.layout, self.segments.iter().chain(retired).cloned().collect())
    }
}

/// Adds the rows that the manifest's version removes to those that are retired, and keeps the small batches few.
pub(crate) fn retire(
    retired: &mut Vec<Batch>,
    segments: Vec<SegmentRef>,
    manifest: &Manifest,
    transaction: &Transaction,
    control: &Control,
) -> Result<()> {
    if segments.is_empty() {
        return Ok(());
    }
    let mut batch = Batch { last: manifest.version, segments };
    let count = batch.segments.len();
    let open =
        |segments| transaction.open(Manifest::stamped(&manifest.name, manifest.version, &manifest.layout, segments));
    // Damage to the past must not hold up the present.
    let opens = |earlier: &Batch| open(earlier.segments.clone()).is_ok();
    while let Some(earlier) = retired.pop_if(|earlier| {
        earlier.rows() <= BATCH_RATIO * batch.rows()
            && earlier.rows() + batch.rows() <= MOST_MERGED_ROWS
            && opens(earlier)
    }) {
        batch.segments.splice(..0, earlier.segments);
    }
    if batch.segments.len() > count {
        let all = manifest.segments.iter().chain(&batch.segments).cloned().collect();
        let source = open(all)?;
        batch.segments = Rewrite::new(transaction, control, &source).merged(&batch.segments, None)?;
    }
    retired.push(batch);
    Ok(())
}
