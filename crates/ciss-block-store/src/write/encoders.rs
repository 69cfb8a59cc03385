//! Worker threads that sort and pack pieces, and hand them back in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;

use crossbeam::channel::{Receiver, Sender, bounded, unbounded};

use super::piece::{Piece, PieceRows, encode};
use crate::{Layout, Result, StoreError};

/// More would only wait for the one thread that deals rows.
const MAX_WORKERS: usize = 4;
/// A smaller piece is packed sooner than a thread wakes.
const LEAST_SHARED_ROWS: usize = 1 << 13;
/// The most memory that pieces in the making may hold, beyond one.
const QUEUE_MEMORY: usize = 128 << 20;

type Job = Box<dyn FnOnce() + Send>;

pub(super) struct Encoders {
    layout: Arc<Layout>,
    jobs: Option<Sender<Job>>,
    /// Each piece in the making, with the memory that it holds.
    pending: VecDeque<(Receiver<Piece>, usize)>,
}

impl Encoders {
    pub fn new(layout: Arc<Layout>) -> Self {
        Self { layout, jobs: None, pending: VecDeque::new() }
    }

    pub fn submit(&mut self, piece: PieceRows) {
        let (done, result) = bounded(1);
        self.pending.push_back((result, piece.cells.iter().map(|(_, cell)| cell.bytes()).sum()));
        let rows: usize = piece.cells.iter().map(|(_, cell)| cell.rows()).sum();
        let layout = self.layout.clone();
        // A send that fails shows up in `next` as a piece that never comes.
        let job = move || drop(done.send(encode(&layout, &piece)));
        if rows < LEAST_SHARED_ROWS {
            job();
        } else {
            let _ = self.jobs.get_or_insert_with(start_workers).send(Box::new(job));
        }
    }

    pub fn is_full(&self) -> bool {
        let held: usize = self.pending.iter().map(|job| job.1).sum();
        held > QUEUE_MEMORY || self.pending.front().is_some_and(|job| !job.0.is_empty())
    }

    /// Waits for the oldest piece in the making.
    pub fn next(&mut self) -> Result<Option<Piece>> {
        let stopped = |_| StoreError::Invalid("a thread that packs blocks has stopped".into());
        self.pending.pop_front().map(|job| job.0.recv().map_err(stopped)).transpose()
    }
}

fn start_workers() -> Sender<Job> {
    let (jobs, queue) = unbounded::<Job>();
    for _ in 0..thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS) {
        let queue = queue.clone();
        thread::spawn(move || queue.into_iter().for_each(|job| job()));
    }
    jobs
}
