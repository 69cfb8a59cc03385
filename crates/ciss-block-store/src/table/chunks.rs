//! The way from a table to its blocks.

use std::cell::OnceCell;
use std::sync::Arc;

use crate::segment::checked_file::CheckedFile;
use crate::{Chunk, Result, Run, Table};

/// A pass over a remote table keeps up to this many pieces on their way.
const PIECES_AHEAD: usize = 16;

/// The start of a chunk that holds its blocks' ranges, for the longest usual piece.
const STATISTICS_BYTES: usize = 4096;

/// A table's chunks, for the length of one task. While it lives, a cache cannot free what it has read.
#[derive(Debug)]
pub struct Chunks<'a> {
    table: &'a Table,
    /// For a remote table, the copy of each segment that has been read.
    copies: Vec<OnceCell<Arc<CheckedFile>>>,
}

impl Chunks<'_> {
    /// The chunk that holds one column of a run's piece.
    #[inline]
    pub fn get(&self, run: &Run, column: usize) -> Result<Chunk<'_>> {
        let segment = &self.table.segments()[run.segment];
        let Some(copy) = &segment.copy else { return segment.chunk(&segment.file, run.piece, column) };
        let held = &self.copies[run.segment];
        let file = match held.get() {
            Some(file) => file,
            None => {
                let file = copy.current()?;
                held.get_or_init(|| file)
            }
        };
        // Normally asked for already; but the copy may be a new one, and each block would then take a round trip.
        file.prefetch(std::iter::once(segment.chunk_range(run.piece, column)?))?;
        segment.chunk(file, run.piece, column)
    }
}

impl Table {
    /// Starts a task that reads blocks.
    #[inline]
    pub fn chunks(&self) -> Chunks<'_> {
        let remote = self.segments().first().is_some_and(|segment| segment.copy.is_some());
        Chunks { table: self, copies: if remote { vec![OnceCell::new(); self.segments().len()] } else { Vec::new() } }
    }

    /// Starts bringing in these columns of the pieces that `runs` lie in.
    pub fn prefetch<'a>(&self, runs: impl Iterator<Item = &'a Run>, columns: &[usize]) -> Result<()> {
        self.prefetch_up_to(runs, columns, |_| usize::MAX)
    }

    /// The same for a scan that skips blocks. Of a long local run it takes only the statistics, and the scan asks for
    /// the blocks that it needs with [`Chunk::prefetch`].
    pub fn prefetch_for_skipping<'a>(&self, runs: impl Iterator<Item = &'a Run>, columns: &[usize]) -> Result<()> {
        let is_local = |run: &Run| self.segments()[run.segment].copy.is_none();
        self.prefetch_up_to(
            runs,
            columns,
            |run| if run.is_long() && is_local(run) { STATISTICS_BYTES } else { usize::MAX },
        )
    }

    /// The same for a few rows here and there, which a local table reads sooner where they lie.
    pub fn prefetch_if_remote<'a>(&self, runs: impl Iterator<Item = &'a Run>, columns: &[usize]) -> Result<()> {
        self.prefetch(runs.filter(|run| self.segments()[run.segment].copy.is_some()), columns)
    }

    fn prefetch_up_to<'a>(
        &self,
        runs: impl Iterator<Item = &'a Run>,
        columns: &[usize],
        bytes: impl Fn(&Run) -> usize,
    ) -> Result<()> {
        let mut ranges = vec![Vec::new(); self.segments().len()];
        for run in runs {
            for &column in columns {
                let chunk = self.segments()[run.segment].chunk_range(run.piece, column)?;
                ranges[run.segment].push(chunk.start..chunk.start + chunk.len().min(bytes(run)));
            }
        }
        for (segment, ranges) in self.segments().iter().zip(ranges) {
            if let Some(copy) = &segment.copy {
                copy.drop_if_evicted();
            }
            if !ranges.is_empty() {
                segment.with_blocks(|file| file.prefetch(ranges.into_iter()))?;
            }
        }
        Ok(())
    }

    /// For a pass through the pieces in order: if they are remote, starts bringing in this one and the next few.
    pub fn read_ahead(&self, run: &Run, columns: &[usize]) -> Result<()> {
        let segment = &self.segments()[run.segment];
        if segment.copy.is_none() {
            return Ok(());
        }
        // The lead grows with the pass, so that one which stops early has fetched little in vain.
        let end = segment.piece_count().min(run.piece + 1 + run.piece.min(PIECES_AHEAD));
        let pieces: Vec<_> = (run.piece..end).map(|piece| Run { piece, ..run.clone() }).collect();
        self.prefetch(pieces.iter(), columns)
    }

    /// Gives back the memory behind a run's piece, so that one pass over a table does not keep it all resident.
    pub fn release(&self, run: &Run) -> Result<()> {
        let segment = &self.segments()[run.segment];
        segment.with_blocks(|file| {
            for column in 0..self.layout().columns.len() {
                file.release(segment.chunk_range(run.piece, column)?);
            }
            Ok(())
        })
    }
}
