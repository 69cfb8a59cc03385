//! The new segments that stored rows are copied to.

use arrow::array::{BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use ciss_block_store::{Draw, SegmentRef, SegmentWriter, Stamp};
use ciss_ingest::conform;
use ciss_plan::KeyRange;

use super::Rewrite;
use crate::Result;
use crate::columns::ingest_schema;

/// What happens to rows as they are copied, besides the change of layout.
#[derive(Default)]
pub(super) enum Fate {
    #[default]
    Unchanged,
    /// They get new levels.
    Redrawn(Draw),
    /// This version removes them.
    Retired(u64),
    /// They are live again with new levels, and added by this version if there is one.
    Revived(Option<u64>, Draw),
}

pub(super) struct Destination {
    pub writer: SegmentWriter,
    /// The source's columns that are copied: those that the layout has too, and the stamps in which the rows differ.
    pub columns: Vec<usize>,
    /// The schema that they are brought into, if the table has been widened.
    widened: Option<SchemaRef>,
    draw: Option<Draw>,
    added: u64,
    removed: Option<u64>,
}

impl Destination {
    /// One for rows from these segments of the source.
    pub fn new(rewrite: &Rewrite<'_>, segments: &[usize], fate: Fate) -> Result<Self> {
        let source = rewrite.source;
        let range_of = |stamp| {
            segments.iter().try_fold(KeyRange::EMPTY, |all, &segment| {
                source.stamp_range(segment, stamp).map(|range| all.union(range))
            })
        };
        let only = |version: u64| KeyRange::of(version as i64, version as i64);
        let (added, removed, draw) = match fate {
            Fate::Unchanged => (range_of(Stamp::Added)?, range_of(Stamp::Removed)?, None),
            Fate::Redrawn(draw) => (range_of(Stamp::Added)?, range_of(Stamp::Removed)?, Some(draw)),
            Fate::Retired(version) => (range_of(Stamp::Added)?, only(version), None),
            Fate::Revived(Some(version), draw) => (only(version), only(Stamp::NEVER), Some(draw)),
            Fate::Revived(None, draw) => (range_of(Stamp::Added)?, only(Stamp::NEVER), Some(draw)),
        };
        // A stamp that all the rows share needs no column. That of `Removed` can only follow that of `Added`.
        let stored = if removed.span() > 1 { 2 } else { usize::from(added.span() > 1) };
        let layout = rewrite.layout.with_stamps(&Stamp::ALL[..stored]);
        let own = source.layout().own_columns();
        let is_widened = layout.columns[..layout.own_columns()] != source.layout().columns[..own];
        let beside = (rewrite.others_stay && !is_widened).then_some(source);
        let writer = rewrite.transaction.writer(&layout, beside)?.without(&rewrite.unused);
        Ok(Self {
            writer: if is_widened { writer } else { writer.with_room_for(source)? },
            columns: (0..own.min(layout.own_columns())).chain(own..own + stored).collect(),
            widened: is_widened.then(|| ingest_schema(&layout.schema())),
            draw,
            added: if stored == 0 { added.max.max(0) as u64 } else { 0 },
            removed: Some(removed.max.max(0) as u64).filter(|&version| version != Stamp::NEVER),
        })
    }

    pub fn with(self, change: impl FnOnce(SegmentWriter) -> SegmentWriter) -> Self {
        Self { writer: change(self.writer), ..self }
    }

    /// How many of the source's first columns a batch must have.
    pub fn width(&self) -> usize {
        self.columns.last().map_or(0, |last| last + 1)
    }

    pub fn redraws(&self) -> bool {
        self.draw.is_some()
    }

    /// Copies the rows of a piece whose bit is set, or all.
    pub fn push(&mut self, batch: &RecordBatch, levels: &[u8], only: Option<&BooleanBuffer>) -> Result<()> {
        let mut batch = batch.project(&self.columns)?;
        let mut levels = levels.to_vec();
        if let Some(bits) = only {
            batch = filter_record_batch(&batch, &BooleanArray::new(bits.clone(), None))?;
            levels = bits.set_indices().map(|row| levels[row]).collect();
        }
        if let Some(schema) = &self.widened {
            batch = conform(&batch, schema)?;
        }
        match &mut self.draw {
            Some(draw) => Ok(self.writer.push(&batch, draw)?),
            None => Ok(self.writer.push(&batch, &mut levels.into_iter())?),
        }
    }

    pub fn finish(self) -> Result<Vec<SegmentRef>> {
        let stamped = |segment| SegmentRef { added: self.added, removed: self.removed, ..segment };
        Ok(self.writer.finish()?.into_iter().map(stamped).collect())
    }
}
