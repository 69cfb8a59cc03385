//! Some of a table's stored rows.

use std::collections::{BTreeMap, HashMap};

use arrow::array::{BooleanArray, BooleanBufferBuilder, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use ciss_block_store::{Rows, Run, SegmentRef, Stamp, Table};

use crate::{Control, Result};

/// By the segment's file and then the piece, a bit for each row.
#[derive(Debug, Default)]
pub(crate) struct Selection(HashMap<String, BTreeMap<usize, BooleanBuffer>>);

impl Selection {
    /// The rows that pass a test, among those that `candidates` gives of each piece.
    pub fn find(
        table: &Table,
        control: &Control,
        mut candidates: impl FnMut(&Run) -> Result<Vec<Run>>,
        mut test: impl FnMut(&Run) -> Result<BooleanBuffer>,
    ) -> Result<Self> {
        let mut selection = Self::default();
        let mut step = control.stage("finding rows", Some(table.rows()));
        for piece in table.pieces()? {
            let mut bits = BooleanBufferBuilder::new(0);
            for run in candidates(&piece)? {
                bits.append_n(run.rows.start - bits.len(), false);
                bits.append_buffer(&test(&run)?);
            }
            if !bits.is_empty() {
                table.release(&piece)?;
            }
            if bits.as_slice().iter().any(|&byte| byte != 0) {
                bits.append_n(piece.rows.end - bits.len(), false);
                let file = table.manifest().segments[piece.segment].file.clone();
                selection.0.entry(file).or_default().insert(piece.piece, bits.finish());
            }
            step(piece.rows.len())?;
        }
        Ok(selection)
    }

    /// The rows of a stamped table for which `test` holds of the versions that added and removed them.
    pub fn by_stamps(table: &Table, control: &Control, mut test: impl FnMut(u64, u64) -> bool) -> Result<Self> {
        // The verdict on each segment whose rows all have the same stamps.
        let mut verdicts = Vec::new();
        for (segment, reference) in table.manifest().segments.iter().enumerate() {
            let [added, removed] = Stamp::ALL.map(|stamp| table.stamp_range(segment, stamp));
            verdicts.push(match (added?.constant(), removed?.constant()) {
                _ if reference.rows == 0 => Some(false),
                (Some(added), Some(removed)) => Some(test(added as u64, removed as u64)),
                _ => None,
            });
        }
        let columns = Stamp::ALL.map(|stamp| table.layout().column_of(stamp));
        let candidates = |piece: &Run| match verdicts[piece.segment] {
            Some(false) => Ok(Vec::new()),
            _ => Ok(vec![piece.clone()]),
        };
        Self::find(table, control, candidates, |run| {
            if verdicts[run.segment] == Some(true) {
                return Ok(BooleanBuffer::new_set(run.rows.len()));
            }
            table.read_ahead(run, &columns)?;
            let added = Rows(table).keys(run, columns[0])?;
            let removed = Rows(table).keys(run, columns[1])?;
            Ok(BooleanBuffer::collect_bool(added.len(), |row| test(added[row] as u64, removed[row] as u64)))
        })
    }

    /// Has a segment written again, even if it loses no row.
    pub fn touch(&mut self, segment: &SegmentRef) {
        self.0.entry(segment.file.clone()).or_default();
    }

    pub fn touches(&self, segment: &SegmentRef) -> bool {
        self.0.contains_key(&segment.file)
    }

    pub fn rows(&self) -> u64 {
        self.0.values().flat_map(BTreeMap::values).map(|bits| bits.count_set_bits() as u64).sum()
    }

    pub fn rows_in(&self, segment: &SegmentRef) -> u64 {
        self.0.get(&segment.file).into_iter().flat_map(BTreeMap::values).map(|bits| bits.count_set_bits() as u64).sum()
    }

    /// The bits of one piece, unless none is set.
    pub fn bits(&self, segment: &SegmentRef, piece: usize) -> Option<&BooleanBuffer> {
        self.0.get(&segment.file)?.get(&piece)
    }

    /// Each piece of a table's segment that has some of the rows.
    pub fn pieces_in(&self, table: &Table, segment: usize) -> impl Iterator<Item = (Run, &BooleanBuffer)> + use<'_> {
        let pieces = self.0.get(&table.manifest().segments[segment].file).into_iter().flatten();
        pieces.map(move |(&piece, bits)| (Run { segment, piece, rows: 0..bits.len() }, bits))
    }

    /// These columns of the rows.
    pub fn batches<'a>(
        &'a self,
        table: &'a Table,
        columns: &'a [usize],
    ) -> impl Iterator<Item = Result<RecordBatch>> + 'a {
        let pieces = (0..table.segments().len()).flat_map(|segment| self.pieces_in(table, segment));
        pieces.map(|(run, bits)| {
            Ok(filter_record_batch(&Rows(table).batch(&run, columns)?, &BooleanArray::new(bits.clone(), None))?)
        })
    }
}
