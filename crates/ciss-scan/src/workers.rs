//! Reading rounds of rows, on the calling thread or on several.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, Sender, unbounded};

use crate::block::{self, Keeping, Scratch};
use crate::{Interrupt, Partial, Reading, Result, Scan, ScanError};

/// Fewer rows than this are read before another thread would wake.
const LEAST_SHARED_ROWS: usize = 1 << 16;

const AWAKE_WAIT: Duration = Duration::from_micros(100);
/// The rows that are fetched ahead, and whose results are held, at one time.
pub(crate) const WAVE_ROWS: usize = 1 << 25;
/// The same when nearly every row may give a result of its own.
pub(crate) const CROWDED_WAVE_ROWS: usize = 1 << 21;

/// Threads that help with large rounds. They start on first use, and end when this is dropped.
#[derive(Debug)]
pub struct Workers {
    helpers: usize,
    waves: OnceLock<Sender<Arc<dyn Tasks>>>,
    /// How many callers are reading.
    callers: AtomicUsize,
}

/// What is done with each task's rows.
type Work<T> = dyn Fn(&Scan, &mut Scratch, &[Reading]) -> Result<T> + Send + Sync;

struct Wave<T> {
    scan: Arc<Scan>,
    /// Each is what one thread takes at a time.
    tasks: Vec<Vec<Reading>>,
    work: Arc<Work<T>>,
    interrupt: Interrupt,
    next: AtomicUsize,
    results: Sender<(usize, Result<T>)>,
}

trait Tasks: Send + Sync {
    /// Takes tasks until none is left.
    fn work(&self);
}

impl<T: Send> Tasks for Wave<T> {
    fn work(&self) {
        loop {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(task) = self.tasks.get(index) else { return };
            let read = AssertUnwindSafe(|| {
                let mut scratch = self.scan.spare().pop().unwrap_or_default();
                let found = (self.work)(&self.scan, &mut scratch, task)?;
                self.scan.spare().push(scratch);
                Ok(found)
            });
            let result = if self.interrupt.is_due() {
                Err(ScanError::Interrupted)
            } else {
                catch_unwind(read).unwrap_or_else(|_| Err(ScanError::Internal("a scan failed".into())))
            };
            if result.is_err() {
                self.next.store(self.tasks.len(), Ordering::Relaxed);
            }
            let _ = self.results.send((index, result));
        }
    }
}

/// The next message. Rounds follow each other sooner than a sleeping thread wakes, so it is first waited for awake.
fn receive<T>(channel: &Receiver<T>) -> Option<T> {
    let started = Instant::now();
    while channel.is_empty() && started.elapsed() < AWAKE_WAIT {
        std::hint::spin_loop();
    }
    channel.recv().ok()
}

/// Counts a caller for as long as it reads.
struct Caller<'a>(&'a AtomicUsize);

impl Drop for Caller<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Workers {
    /// Workers that let a round use `threads` threads, the caller's included.
    pub fn new(threads: usize) -> Self {
        Self { helpers: threads.saturating_sub(1), waves: OnceLock::new(), callers: AtomicUsize::new(0) }
    }

    /// Reads rows, and hands over what they held in an order that does not depend on the threads.
    ///
    /// With `sampling`, tallies also have what [`Scan::term_sums`] needs.
    pub fn read(
        &self,
        scan: &Arc<Scan>,
        readings: Vec<Reading>,
        sampling: bool,
        interrupt: &Interrupt,
        found: impl FnMut(Partial) -> Result<()>,
    ) -> Result<()> {
        self.read_beside(&[], scan, readings, sampling, interrupt, found)
    }

    /// The same when other rows have already added to some groups.
    pub(crate) fn read_beside(
        &self,
        begun: &[u32],
        scan: &Arc<Scan>,
        readings: Vec<Reading>,
        sampling: bool,
        interrupt: &Interrupt,
        mut found: impl FnMut(Partial) -> Result<()>,
    ) -> Result<()> {
        let holds = block::holds_tallies(scan, sampling);
        let keeping = Keeping::of(scan, sampling);
        let crowded = !holds && scan.groups.dense_count().is_none_or(|groups| groups > 1 << 14);
        let wave_cost = if crowded { CROWDED_WAVE_ROWS / scan.request().sums.len().max(1) } else { WAVE_ROWS };
        let work = move |scan: &Scan, scratch: &mut Scratch, task: &[Reading]| {
            block::read(scan, scratch, task, sampling, keeping)
        };
        self.run(scan, readings, wave_cost, interrupt, Arc::new(work), &mut |partials| {
            partials.into_iter().try_for_each(&mut found)
        })?;
        if !holds {
            return Ok(());
        }
        let mut all = Scratch::default();
        for mut scratch in std::mem::take(&mut *scan.spare()) {
            found(scratch.take_tallies(scan))?;
            all.wide.merge(scratch.wide);
        }
        all.wide.hand_over(scan, begun, &mut found)
    }

    /// Cuts readings into tasks, and hands over what `work` finds in each, in order. It holds a wave's results at most.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        scan: &Arc<Scan>,
        mut readings: Vec<Reading>,
        wave_cost: usize,
        interrupt: &Interrupt,
        work: Arc<Work<T>>,
        found: &mut dyn FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.callers.fetch_add(1, Ordering::Relaxed);
        let _caller = Caller(&self.callers);
        scan.sift(&mut readings)?;
        let task_cost = (readings.iter().map(Reading::cost).sum::<usize>() / 12).clamp(1 << 15, 1 << 19);
        let mut parts = Vec::with_capacity(readings.len());
        for reading in readings {
            reading.split(task_cost, &mut parts);
        }

        let mut parts = parts.into_iter().peekable();
        while parts.peek().is_some() {
            let mut tasks = Vec::new();
            let mut cost = 0;
            while parts.peek().is_some() && cost < wave_cost {
                let full = cost + task_cost;
                let mut task = Vec::new();
                while cost < full
                    && let Some(part) = parts.next()
                {
                    cost += part.cost();
                    task.push(part);
                }
                tasks.push(task);
            }
            scan.table().prefetch_for_skipping(tasks.iter().flatten().flat_map(|part| &part.runs), &scan.columns)?;
            let (results, arrivals) = unbounded();
            let wave = Arc::new(Wave {
                scan: scan.clone(),
                tasks,
                work: work.clone(),
                interrupt: interrupt.clone(),
                next: 0.into(),
                results,
            });
            // Other callers already keep that many processors busy.
            let idle = (self.helpers + 1).saturating_sub(self.callers.load(Ordering::Relaxed));
            let most_threads = scan.groups.most_threads(scan.request().sums.len().max(1));
            let helpers = idle.min(cost / LEAST_SHARED_ROWS).min(most_threads - 1);
            for _ in 0..helpers {
                let _ = self.waves.get_or_init(|| self.start()).send(wave.clone());
            }
            // The caller works too, so a short query never waits for helpers that a long one keeps busy.
            wave.work();
            let mut results: Vec<Option<T>> = wave.tasks.iter().map(|_| None).collect();
            for (index, result) in std::iter::from_fn(|| receive(&arrivals)).take(results.len()) {
                results[index] = Some(result?);
            }
            results.into_iter().flatten().try_for_each(&mut *found)?;
        }
        Ok(())
    }

    fn start(&self) -> Sender<Arc<dyn Tasks>> {
        let (waves, queue) = unbounded::<Arc<dyn Tasks>>();
        for _ in 0..self.helpers {
            let queue = queue.clone();
            let help = move || std::iter::from_fn(|| receive(&queue)).for_each(|wave| wave.work());
            // Without the thread, callers simply do all the work.
            let _ = std::thread::Builder::new().name("ciss-scan".into()).stack_size(32 << 20).spawn(help);
        }
        waves
    }
}
