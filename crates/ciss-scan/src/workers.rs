//! Reading rounds of rows, on the calling thread or on several.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ciss_block_store::{BLOCK_ROWS, Run};
use crossbeam::channel::{Receiver, Sender, unbounded};

use crate::block;
use crate::{CancelToken, Partial, Result, Scan, ScanError};

/// Fewer rows than this are read before another thread would wake.
const LEAST_SHARED_ROWS: usize = 1 << 16;
/// Finding a run's blocks takes about as long as scanning this many rows.
const RUN_COST: usize = 2048;
const AWAKE_WAIT: Duration = Duration::from_micros(100);
/// The rows that are fetched ahead, and whose results are held, at one time.
const WAVE_ROWS: usize = 1 << 25;
/// The same when nearly every row may give a result of its own.
const CROWDED_WAVE_ROWS: usize = 1 << 21;

/// Tells a scan when to stop.
#[derive(Debug, Clone, Default)]
pub struct Interrupt {
    /// The caller's way to stop it.
    pub cancel: CancelToken,
    /// When its time is up.
    pub deadline: Option<Instant>,
}

impl Interrupt {
    /// Whether it should stop now.
    pub fn is_due(&self) -> bool {
        self.cancel.is_cancelled() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// Rows of one stratum to read.
#[derive(Debug, Clone)]
pub struct Reading {
    /// The stratum.
    pub stratum: usize,
    /// The rows.
    pub runs: Vec<Run>,
    /// Which of the request's sums to work out.
    pub wanted: Vec<bool>,
}

impl Reading {
    /// How many rows.
    pub fn rows(&self) -> usize {
        self.runs.iter().map(|run| run.rows.len()).sum()
    }

    /// About how many rows could be scanned in the time that it takes.
    fn cost(&self) -> usize {
        self.rows() + RUN_COST * self.runs.len()
    }

    /// Splits it at block boundaries into readings of about `rows` rows.
    fn split(self, rows: usize, into: &mut Vec<Self>) {
        if self.rows() <= rows {
            return into.extend(Some(self).filter(|reading| !reading.runs.is_empty()));
        }
        let mut room = 0;
        for mut run in self.runs {
            while !run.rows.is_empty() {
                if room == 0 {
                    into.push(Self { stratum: self.stratum, runs: Vec::new(), wanted: self.wanted.clone() });
                    room = rows;
                }
                let end = run.rows.end.min((run.rows.start + room).next_multiple_of(BLOCK_ROWS));
                room = room.saturating_sub(end - run.rows.start);
                into.last_mut()
                    .into_iter()
                    .for_each(|part| part.runs.push(Run { rows: run.rows.start..end, ..run.clone() }));
                run.rows.start = end;
            }
        }
    }
}

/// Threads that help with large rounds. They start on first use, and end when this is dropped.
#[derive(Debug)]
pub struct Workers {
    helpers: usize,
    waves: OnceLock<Sender<Arc<Wave>>>,
    /// How many callers are reading.
    callers: AtomicUsize,
}

struct Wave {
    scan: Arc<Scan>,
    /// Each is what one thread takes at a time.
    tasks: Vec<Vec<Reading>>,
    sampling: bool,
    interrupt: Interrupt,
    next: AtomicUsize,
    results: Sender<(usize, Result<Vec<Partial>>)>,
}

impl Wave {
    /// Takes tasks until none is left.
    fn work(&self) {
        loop {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(task) = self.tasks.get(index) else { return };
            let read = AssertUnwindSafe(|| {
                let mut scratch = self.scan.spare().pop().unwrap_or_default();
                let partials = block::read(&self.scan, &mut scratch, task, self.sampling)?;
                self.scan.spare().push(scratch);
                Ok(partials)
            });
            let result = match self.interrupt.is_due() {
                true => Err(ScanError::Interrupted),
                false => catch_unwind(read).unwrap_or_else(|_| Err(ScanError::Internal("a scan failed".into()))),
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
        mut found: impl FnMut(Partial) -> Result<()>,
    ) -> Result<()> {
        self.callers.fetch_add(1, Ordering::Relaxed);
        let _caller = Caller(&self.callers);
        let task_cost = (readings.iter().map(Reading::cost).sum::<usize>() / 12).clamp(1 << 15, 1 << 19);
        let mut parts = Vec::with_capacity(readings.len());
        readings.into_iter().for_each(|reading| reading.split(task_cost, &mut parts));

        let (holds, sums) = (block::holds_tallies(scan, sampling), scan.request().sums.len().max(1));
        let crowded = !holds && scan.groups.dense_count().is_none_or(|groups| groups > 1 << 14);
        let wave_cost = if crowded { CROWDED_WAVE_ROWS / sums } else { WAVE_ROWS };
        let mut parts = parts.into_iter().peekable();
        while parts.peek().is_some() {
            let (mut tasks, mut cost) = (Vec::new(), 0);
            while parts.peek().is_some() && cost < wave_cost {
                let full = cost + task_cost;
                let fill = || parts.next_if(|_| cost < full).inspect(|part| cost += part.cost());
                tasks.push(std::iter::from_fn(fill).collect::<Vec<_>>());
            }
            scan.table().prefetch_for_skipping(tasks.iter().flatten().flat_map(|part| &part.runs), &scan.columns)?;
            let (results, arrivals) = unbounded();
            let wave = Arc::new(Wave {
                scan: scan.clone(),
                tasks,
                sampling,
                interrupt: interrupt.clone(),
                next: 0.into(),
                results,
            });
            // Other callers already keep that many processors busy.
            let idle = (self.helpers + 1).saturating_sub(self.callers.load(Ordering::Relaxed));
            for _ in 0..idle.min(cost / LEAST_SHARED_ROWS).min(scan.groups.most_threads(sums) - 1) {
                let _ = self.waves.get_or_init(|| self.start()).send(wave.clone());
            }
            // The caller works too, so a short query never waits for helpers that a long one keeps busy.
            wave.work();
            let mut partials: Vec<Vec<Partial>> = wave.tasks.iter().map(|_| Vec::new()).collect();
            for (index, result) in std::iter::from_fn(|| receive(&arrivals)).take(partials.len()) {
                partials[index] = result?;
            }
            partials.into_iter().flatten().try_for_each(&mut found)?;
        }
        while let Some(mut scratch) = holds.then(|| scan.spare().pop()).flatten() {
            found(scratch.take_tallies(scan))?;
        }
        Ok(())
    }

    fn start(&self) -> Sender<Arc<Wave>> {
        let (waves, queue) = unbounded::<Arc<Wave>>();
        for _ in 0..self.helpers {
            let queue = queue.clone();
            let help = move || std::iter::from_fn(|| receive(&queue)).for_each(|wave| wave.work());
            // Without the thread, callers simply do all the work.
            let _ = std::thread::Builder::new().name("ciss-scan".into()).stack_size(32 << 20).spawn(help);
        }
        waves
    }
}
