//! The files of one writer, as its pieces arrive.

use std::cmp::Reverse;
use std::sync::Arc;

use super::directory::SegmentBuilder;
use super::keys::Coder;
use super::piece::Piece;
use crate::folder::Folder;
use crate::{Layout, Result, SegmentRef};

/// A body is ended at this size, since an object store takes only so many parts of one upload.
const BODY_BYTES: u64 = 128_000_000_000;

/// A body's pieces are written in batches of about this size.
const BATCH_BYTES: usize = 48 << 20;

/// Where the totals by value of the pieces that come next are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TotalsGo {
    InTheFile,
    /// Many bodies with totals of their own would make a table larger, and each query slower.
    InAKeeper,
    /// The caller has a keeper for them.
    Nowhere,
}

pub(super) struct Files {
    folder: Folder,
    layout: Arc<Layout>,
    /// The file that is being written, with where its totals go.
    open: Option<(SegmentBuilder, TotalsGo)>,
    pub body_bytes: u64,
    /// The pieces that it has yet to be given, and their size.
    batch: Vec<Piece>,
    batch_bytes: usize,
    keeper: Option<SegmentBuilder>,
    /// The files that are complete, each with whether the keeper has its totals.
    done: Vec<(SegmentRef, bool)>,
}

impl Files {
    pub fn new(folder: Folder, layout: Arc<Layout>) -> Self {
        Self {
            folder,
            layout,
            open: None,
            body_bytes: BODY_BYTES,
            batch: Vec::new(),
            batch_bytes: 0,
            keeper: None,
            done: Vec::new(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn is_full(&self) -> bool {
        self.open.as_ref().is_some_and(|(file, _)| file.bytes() + self.batch_bytes as u64 >= self.body_bytes)
    }

    /// Takes a piece's totals, and begins a file if none is open. Its blocks must follow.
    pub fn add_totals(&mut self, piece: &mut Piece, totals: TotalsGo) -> Result<()> {
        let create = || SegmentBuilder::create(&self.folder, &self.layout);
        let (file, totals) = match &mut self.open {
            Some(open) => open,
            none => none.insert((create()?, totals)),
        };
        let wanted = if *totals == TotalsGo::Nowhere { 0 } else { self.layout.own_columns() };
        for column in &mut piece.columns[wanted..] {
            column.totals = None;
        }
        if *totals == TotalsGo::InAKeeper {
            match &mut self.keeper {
                Some(keeper) => keeper.add_totals(piece),
                none => none.insert(create()?).add_totals(piece),
            }
        }
        file.add_totals(piece);
        Ok(())
    }

    pub fn add_to_body(&mut self, piece: Piece) -> Result<()> {
        self.batch_bytes += piece.bytes();
        self.batch.push(piece);
        if self.batch_bytes < BATCH_BYTES { Ok(()) } else { self.write_batch() }
    }

    /// A sum samples a stratum at a rate that goes with its size, which doubles with every second stratum as a rate
    /// does with every second level. So in this order the pieces that a query reads lie together in each column.
    fn write_batch(&mut self) -> Result<()> {
        let mut pieces = std::mem::take(&mut self.batch);
        pieces.sort_by_key(|piece| {
            Reverse(piece.stratum + piece.slices.first().map_or(0, |slice| u32::from(slice.level)))
        });
        self.batch_bytes = 0;
        self.open.as_mut().map_or(Ok(()), |(file, _)| file.add_blocks(pieces))
    }

    pub fn add_head(&mut self, pieces: Vec<Piece>) -> Result<()> {
        self.write_batch()?;
        self.open.as_mut().map_or(Ok(()), |(file, _)| file.add_blocks(pieces))
    }

    /// Ends the open file, if there is one.
    pub fn end(&mut self, coders: &[Coder], head: bool, totalled_span: u64) -> Result<()> {
        self.write_batch()?;
        if let Some((file, totals)) = self.open.take() {
            self.done.push((file.finish(coders, head, totalled_span)?, totals == TotalsGo::InAKeeper));
        }
        Ok(())
    }

    pub fn finish(mut self, coders: &[Coder], totalled_span: u64) -> Result<Vec<SegmentRef>> {
        let mut keeper = self.keeper.map(|keeper| keeper.finish(coders, false, totalled_span)).transpose()?;
        if let Some(keeper) = &mut keeper {
            for (body, _) in self.done.iter_mut().filter(|(_, is_kept)| *is_kept) {
                body.keeper = Some(keeper.file.clone());
                keeper.totalled_rows += body.rows;
            }
        }
        Ok(self.done.into_iter().map(|(file, _)| file).chain(keeper).collect())
    }
}
