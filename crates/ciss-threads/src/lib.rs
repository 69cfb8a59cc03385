//! A thread pool whose results come back in order.
//!
//! No job waits for another, so the stages of a load can share a pool of any size.
//!
//! ```
//! let squares = ciss_threads::Pool::new(2).flatten((1..4).map(|n| std::iter::once_with(move || n * n)));
//! assert_eq!(squares.collect::<Vec<_>>(), [1, 4, 9]);
//! ```

#![forbid(unsafe_code)]

mod queue;
mod streams;

use std::sync::{Arc, Mutex, PoisonError, Weak};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

pub use self::queue::Queue;

/// More would outrun the one thread that takes their results, and only use memory.
const MOST_THREADS: usize = 12;

/// Threads that run only while a [`Queue`] needs them, so that an idle process can fork. Clones share them.
#[derive(Debug, Clone)]
pub struct Pool {
    threads: usize,
    running: Arc<Mutex<Weak<ThreadPool>>>,
}

/// How many threads the machine can run at once.
pub fn available_threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

impl Default for Pool {
    fn default() -> Self {
        Self::new(available_threads())
    }
}

impl Pool {
    /// A pool of at most so many threads.
    pub fn new(threads: usize) -> Self {
        Self { threads: threads.clamp(1, MOST_THREADS), running: Arc::default() }
    }

    /// The threads, unless the system refuses to start them.
    fn start(&self) -> Option<Arc<ThreadPool>> {
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        running.upgrade().or_else(|| {
            let builder = ThreadPoolBuilder::new().num_threads(self.threads).thread_name(|_| "ciss-pool".into());
            let started = Arc::new(builder.build().ok()?);
            *running = Arc::downgrade(&started);
            Some(started)
        })
    }
}
