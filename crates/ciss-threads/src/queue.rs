//! Jobs in the making.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;

use rayon_core::ThreadPool;

use crate::Pool;

/// Jobs that run on a pool, and whose results are taken in order. If one panics, so does whoever takes its result.
pub struct Queue<T> {
    pool: Pool,
    threads: OnceLock<Option<Arc<ThreadPool>>>,
    places: VecDeque<Place<T>>,
}

enum Place<T> {
    Running(mpsc::Receiver<thread::Result<T>>),
    Done(thread::Result<T>),
}

impl<T: Send + 'static> Queue<T> {
    /// An empty queue, which starts no thread yet.
    pub fn new(pool: &Pool) -> Self {
        Self { pool: pool.clone(), threads: OnceLock::new(), places: VecDeque::new() }
    }

    /// Starts a job whose result comes after all the others.
    pub fn push(&mut self, job: impl FnOnce() -> T + Send + 'static) {
        self.places.push_back(self.start(job));
    }

    /// Starts a job whose result comes before them.
    pub(crate) fn push_first(&mut self, job: impl FnOnce() -> T + Send + 'static) {
        self.places.push_front(self.start(job));
    }

    /// Adds a result that needed no thread.
    pub fn push_done(&mut self, result: T) {
        self.places.push_back(Place::Done(Ok(result)));
    }

    pub(crate) fn len(&self) -> usize {
        self.places.len()
    }

    /// Whether the first result can be taken without waiting.
    pub fn is_ready(&mut self) -> bool {
        let Some(place) = self.places.front_mut() else { return false };
        if let Place::Running(arrival) = place
            && let Ok(result) = arrival.try_recv()
        {
            *place = Place::Done(result);
        }
        matches!(place, Place::Done(_))
    }

    /// Waits for the first result.
    pub fn pop(&mut self) -> Option<T> {
        let result = match self.places.pop_front()? {
            Place::Running(arrival) => arrival.recv().expect("every job sends its outcome"),
            Place::Done(result) => result,
        };
        Some(result.unwrap_or_else(|panic| resume_unwind(panic)))
    }

    fn start(&self, job: impl FnOnce() -> T + Send + 'static) -> Place<T> {
        let Some(threads) = self.threads.get_or_init(|| self.pool.start()) else { return Place::Done(Ok(job())) };
        let (sender, arrival) = mpsc::sync_channel(1);
        // The queue may have been dropped, and then nobody needs the result.
        threads.spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(job)))));
        Place::Running(arrival)
    }
}
