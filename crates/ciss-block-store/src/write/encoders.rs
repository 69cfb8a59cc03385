//! Sorts and packs pieces on a pool's threads, and hands them back in order.

use std::sync::Arc;

use ciss_threads::{Pool, Queue};

use super::piece::{Piece, PieceRows, encode};
use crate::Layout;

/// A smaller piece is packed sooner than a thread wakes.
const LEAST_SHARED_ROWS: usize = 1 << 13;
/// The most memory that pieces in the making may hold, beyond one.
const QUEUE_MEMORY: usize = 128 << 20;

pub(super) struct Encoders {
    layout: Arc<Layout>,
    /// Each piece in the making, with the memory that its rows hold.
    queue: Queue<(Piece, usize)>,
    held_bytes: usize,
}

impl Encoders {
    pub fn new(layout: Arc<Layout>, pool: &Pool) -> Self {
        Self { layout, queue: Queue::new(pool), held_bytes: 0 }
    }

    pub fn submit(&mut self, piece: PieceRows) {
        let bytes = piece.cells.iter().map(|(_, cell)| cell.bytes()).sum();
        let rows: usize = piece.cells.iter().map(|(_, cell)| cell.rows()).sum();
        self.held_bytes += bytes;
        let layout = self.layout.clone();
        let job = move || (encode(&layout, &piece), bytes);
        if rows < LEAST_SHARED_ROWS { self.queue.push_done(job()) } else { self.queue.push(job) }
    }

    pub fn is_full(&mut self) -> bool {
        self.held_bytes > QUEUE_MEMORY || self.queue.is_ready()
    }

    /// Waits for the oldest piece in the making.
    pub fn next(&mut self) -> Option<Piece> {
        let (piece, bytes) = self.queue.pop()?;
        self.held_bytes -= bytes;
        Some(piece)
    }
}
